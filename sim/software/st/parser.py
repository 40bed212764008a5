"""Tokens to a syntax tree."""

import functools
from pathlib import Path
from typing import Any

from lark import Lark, Tree, UnexpectedToken

from bittrue.sim.software.st.diagnostics import StError
from bittrue.sim.software.st.lexer import Lexeme, tokenize
from bittrue.sim.software.st.names import UNSUPPORTED_KEYWORDS

_TERMINAL_WORDS = {"NAME": "a name", "LITERAL": "a literal", "$END": "the end of the text"}


class Node(Tree[Any]):
    """A match of one rule of grammar.lark, which says what its children are. Names are not yet resolved."""

    children: list[Any]

    @property
    def line(self) -> int:
        """That of its first lexeme, such as its operator, or else that of its first child."""
        leader: Lexeme | Node = next((child for child in self.children if isinstance(child, Lexeme)), self.children[0])
        return leader.line


def parse(text: str) -> list[Node]:
    """The functions and function blocks."""
    grammar = _grammar()
    terminals = {terminal.pattern.value: terminal.name for terminal in grammar.terminals}
    parser = grammar.parse_interactive("")
    previous = Lexeme("START", "", line=1)
    try:
        for token in tokenize(text, terminals):
            parser.feed_token(token)
            previous = token
        start: Node = parser.feed_token(Lexeme("$END", "", line=previous.line))
    except UnexpectedToken as error:
        assert isinstance(error.token, Lexeme)
        words = _TERMINAL_WORDS | {name: repr(spelling) for spelling, name in terminals.items()}
        raise _explain(previous, error.token, {words[name] for name in error.expected}) from None
    return start.children


@functools.cache
def _grammar() -> Lark:
    source = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(source, parser="lalr", lexer="basic", tree_class=Node)


def _explain(previous: Lexeme, found: Lexeme, expected: set[str]) -> StError:
    for token in (previous, found):
        if token.key in UNSUPPORTED_KEYWORDS:
            return StError(token.line, f"{token.key} is outside the portable subset")
    if previous in ("END_IF", "END_CASE", "END_FOR"):
        return StError(previous.line, f"{previous} needs a ';' after it")
    if previous.type == "LITERAL" and found == "(" and previous.isdigit():
        return StError(found.line, f"a repeat count, as in [{previous}(...)], is not portable; write every value")
    if found == "[" and previous in ("[", ","):
        return StError(found.line, "a nested array initialiser is not portable; write one flat row-major list")
    if found == ";" and previous in (";", "THEN", "ELSE", "DO"):
        return StError(found.line, "an empty statement is not portable")
    if found in ("-", "NOT") and previous in ("-", "NOT"):
        return StError(found.line, f"'{found}' cannot follow '{previous}' without parentheses")

    cause = "the text ends too early" if found.type == "$END" else f"unexpected '{found}'"
    if previous:
        cause += f" after '{previous}'"
    if "a name" in expected and found.type != "NAME" and found.isidentifier():
        cause += f" ({found} is reserved)"
    if "';'" in expected and len(expected) > 6:
        return StError(found.line, f"{cause}; is a ';', a bracket or an operator missing?")
    return StError(found.line, f"{cause}; expected {' or '.join(sorted(expected))}")
