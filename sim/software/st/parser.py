"""Tokens to a syntax tree."""

import functools
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedToken

from bittrue.sim.software.st import syntax
from bittrue.sim.software.st.diagnostics import StError
from bittrue.sim.software.st.lexer import tokenize
from bittrue.sim.software.st.names import UNSUPPORTED_KEYWORDS

_Children = list[Any]
_TERMINAL_WORDS = {"NAME": "a name", "LITERAL": "a literal", "$END": "the end of the text"}


def parse(text: str) -> list[syntax.Pou]:
    grammar = _grammar()
    terminals = {terminal.pattern.value: terminal.name for terminal in grammar.terminals}
    parser = grammar.parse_interactive("")
    previous = Token("START", "", line=1)
    try:
        for token in tokenize(text, terminals):
            parser.feed_token(token)
            previous = token
        units: list[syntax.Pou] = parser.feed_token(Token("$END", "", line=previous.line))
    except UnexpectedToken as error:
        words = _TERMINAL_WORDS | {name: repr(spelling) for spelling, name in terminals.items()}
        raise _explain(previous, error.token, {words[name] for name in error.expected}) from None
    return units


@functools.cache
def _grammar() -> Lark:
    source = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(source, parser="lalr", lexer="basic", transformer=_TreeBuilder())


def _explain(previous: Token, found: Token, expected: set[str]) -> StError:
    for token in (previous, found):
        if token.upper() in UNSUPPORTED_KEYWORDS:
            return StError(_line(token), f"{token.upper()} is outside the portable subset")
    if previous in ("END_IF", "END_FOR"):
        return StError(_line(previous), f"{previous} needs a ';' after it")
    if previous.type == "LITERAL" and found == "(" and previous.isdigit():
        return StError(_line(found), f"a repeat count, as in [{previous}(...)], is not portable; write every value")
    if found == "[" and previous in ("[", ","):
        return StError(_line(found), "a nested array initialiser is not portable; write one flat row-major list")
    if found == ";" and previous in (";", "THEN", "ELSE", "DO"):
        return StError(_line(found), "an empty statement is not portable")
    if found in ("-", "NOT") and previous in ("-", "NOT"):
        return StError(_line(found), f"'{found}' cannot follow '{previous}' without parentheses")

    cause = "the text ends too early" if found.type == "$END" else f"unexpected '{found}'"
    if previous:
        cause += f" after '{previous}'"
    if "a name" in expected and found.type != "NAME" and found.isidentifier():
        cause += f" ({found} is reserved)"
    if "';'" in expected and len(expected) > 6:
        return StError(_line(found), f"{cause}; is a ';', a bracket or an operator missing?")
    return StError(_line(found), f"{cause}; expected {' or '.join(sorted(expected))}")


def _line(token: Token) -> int:
    assert token.line is not None
    return token.line


def _name(token: Token) -> syntax.Name:
    return syntax.Name(_line(token), token.value)


def _optional_name(token: Token | None) -> syntax.Name | None:
    return None if token is None else _name(token)


class _TreeBuilder(Transformer[Token, list[syntax.Pou]]):
    """One method for each rule of the grammar. Lark calls them as it parses, so deep nesting costs no stack."""

    def start(self, children: _Children) -> _Children:
        return children

    sections = bounds = initials = block = start

    def function(self, children: _Children) -> syntax.Pou:
        name, result, sections, body = children
        return syntax.Pou(_name(name), _name(result), sections, body)

    def function_block(self, children: _Children) -> syntax.Pou:
        name, sections, body = children
        return syntax.Pou(_name(name), None, sections, body)

    def section(self, children: _Children) -> syntax.VarSection:
        keywords, *declarations = children
        return syntax.VarSection(keywords[0].line, " ".join(keywords), declarations)

    section_kind = start

    def declaration(self, children: _Children) -> syntax.Declaration:
        names, bounds, type_name, initial = children
        return syntax.Declaration(names, bounds, _name(type_name), initial)

    def names(self, children: _Children) -> list[syntax.Name]:
        return [_name(token) for token in children]

    def bound(self, children: _Children) -> tuple[syntax.Literal, syntax.Literal]:
        low, high = children
        return low, high

    def initial(self, children: _Children) -> syntax.Literal:
        sign, token = children
        return syntax.Literal(token.line, token.value, str(sign or ""))

    def assignment(self, children: _Children) -> syntax.Assignment:
        target, value = children
        return syntax.Assignment(target.line, target, value)

    def conditional(self, children: _Children) -> syntax.Conditional:
        return syntax.Conditional(children[0].line, [branch for branch in children if branch is not None])

    def branch(self, children: _Children) -> syntax.Branch:
        keyword, condition, _, body = children
        return syntax.Branch(keyword.line, condition, body)

    def else_branch(self, children: _Children) -> syntax.Branch:
        keyword, body = children
        return syntax.Branch(keyword.line, None, body)

    def loop(self, children: _Children) -> syntax.Loop:
        counter, start, stop, step, body = children
        return syntax.Loop(counter.line, _name(counter), start, stop, step, body)

    def binary(self, children: _Children) -> syntax.Binary:
        left, operator, right = children
        return syntax.Binary(operator.line, operator.value, left, right)

    def unary(self, children: _Children) -> syntax.Unary:
        operator, operand = children
        return syntax.Unary(operator.line, operator.value, operand)

    def literal(self, children: _Children) -> syntax.Literal:
        (token,) = children
        return syntax.Literal(token.line, token.value)

    def reference(self, children: _Children) -> syntax.Reference:
        name, member, *indices = children
        return syntax.Reference(name.line, _name(name), _optional_name(member), indices)

    def call(self, children: _Children) -> syntax.Call:
        name, *arguments = children
        return syntax.Call(name.line, _name(name), arguments)

    def argument(self, children: _Children) -> syntax.Argument:
        name, value = children
        return syntax.Argument(_optional_name(name), value)
