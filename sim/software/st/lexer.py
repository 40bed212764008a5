"""Text to tokens. Lark's own lexer could only say "unexpected character" where this one names the cause."""

import re
from collections.abc import Iterator, Mapping

from lark import Token

from bittrue.sim.software.st.diagnostics import StError

# A literal is matched generously, so that a malformed one is reported whole.
_TOKEN = re.compile(
    r"""[ \t\r]*(?:
      (?P<word>[A-Za-z_]\w*+(?!\#))
    | (?P<newline>\n|\Z)
    | (?P<comment>\(\*.*?\*\))
    | (?P<literal>(?:\w+\#(?:16\#)?[+-]?\w|\d)\w*(?:\.(?!\.)\w*)?(?:(?<=[\d.][eE])[+-]\d+)?)
    | (?P<symbol>\(\*|\*\*|//|/\*|:=|=>|<=|>=|<>|==|!=|\.\.|.)
    )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)

_REFUSED_SYMBOLS = {
    "(*": "this comment is never closed",
    "//": "'//' comments are not portable; write (* ... *)",
    "/*": "'/*' comments are not portable; write (* ... *)",
    "{": "pragmas are not portable",
    "**": "'**' is not portable, since math libraries differ between PLCs; write your own",
    "=>": "'=>' is outside the portable subset; read the output as instance.name after the call",
    "&": "'&' is outside the portable subset; write AND",
    "==": "'==' is not Structured Text; write '='",
    "!=": "'!=' is not Structured Text; write '<>'",
}


class Lexeme(Token):
    """A name, literal, keyword or symbol. Unlike Lark's tokens, it always has a line."""

    line: int

    @property
    def text(self) -> str:
        return str(self)

    @property
    def key(self) -> str:
        """What a name is looked up by, since case does not count."""
        return self.upper()


def tokenize(text: str, terminals: Mapping[str, str]) -> Iterator[Lexeme]:
    """`terminals` gives the grammar's name for each keyword and symbol. Keywords come out in upper case."""
    line = 1
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup or ""
        spelling = match[kind]
        if kind == "word":
            upper = spelling.upper()
            if upper in terminals:
                yield Lexeme(terminals[upper], upper, line=line)
            else:
                yield Lexeme("LITERAL" if upper in ("TRUE", "FALSE") else "NAME", spelling, line=line)
        elif kind == "symbol":
            if spelling not in terminals:
                raise StError(line, _why_refused(spelling))
            yield Lexeme(terminals[spelling], spelling, line=line)
        elif kind == "literal":
            yield Lexeme("LITERAL", spelling, line=line)
        else:
            if (nested := spelling.find("(*", 2)) >= 0:
                raise StError(line + spelling.count("\n", 0, nested), "nested comments are not portable")
            line += spelling.count("\n")


def _why_refused(symbol: str) -> str:
    if not symbol.isascii():
        return f"the non-ASCII character {symbol!r} is allowed only in a comment"
    return _REFUSED_SYMBOLS.get(symbol, f"unexpected character {symbol!r}")
