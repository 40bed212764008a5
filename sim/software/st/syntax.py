"""The program as it was written: names are not yet resolved, and nothing has a type."""

from __future__ import annotations

from typing import NamedTuple


class Name(NamedTuple):
    line: int
    text: str

    @property
    def key(self) -> str:
        return self.text.upper()


class Literal(NamedTuple):
    line: int
    text: str
    sign: str = ""  # only in a declaration; in an expression a sign is an operator


class Reference(NamedTuple):
    line: int
    name: Name
    member: Name | None
    indices: list[Expression]


class Argument(NamedTuple):
    name: Name | None
    value: Expression


class Call(NamedTuple):
    line: int
    name: Name
    arguments: list[Argument]


class Unary(NamedTuple):
    line: int
    operator: str
    operand: Expression


class Binary(NamedTuple):
    line: int
    operator: str
    left: Expression
    right: Expression


class Assignment(NamedTuple):
    line: int
    target: Reference
    value: Expression


class Branch(NamedTuple):
    line: int
    condition: Expression | None  # None for ELSE
    body: list[Statement]


class Conditional(NamedTuple):
    line: int
    branches: list[Branch]


class Loop(NamedTuple):
    line: int
    counter: Name
    start: Expression
    stop: Expression
    step: Expression | None
    body: list[Statement]


class Declaration(NamedTuple):
    names: list[Name]
    bounds: list[tuple[Literal, Literal]]
    type: Name
    initial: Literal | list[Literal] | None


class VarSection(NamedTuple):
    line: int
    kind: str
    declarations: list[Declaration]


class Pou(NamedTuple):
    """A function, or a function block if it has no result."""

    name: Name
    result: Name | None
    sections: list[VarSection]
    body: list[Statement]


Expression = Literal | Reference | Call | Unary | Binary
Statement = Assignment | Call | Conditional | Loop
