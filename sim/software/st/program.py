"""The checked program: every name is resolved, and every expression has a type."""

from __future__ import annotations

import enum
import itertools
from dataclasses import dataclass, field
from typing import NamedTuple

from bittrue.sim.software.st.lexer import Lexeme

Value = float | int | bool


class DataType(enum.StrEnum):
    BOOL = "BOOL"
    SINT = "SINT"
    INT = "INT"
    DINT = "DINT"
    LINT = "LINT"
    USINT = "USINT"
    UINT = "UINT"
    UDINT = "UDINT"
    ULINT = "ULINT"
    BYTE = "BYTE"
    WORD = "WORD"
    DWORD = "DWORD"
    LWORD = "LWORD"
    REAL = "REAL"
    LREAL = "LREAL"


FLOATS = (DataType.REAL, DataType.LREAL)
_BITS = (8, 16, 32, 64)
_SIGNED = (DataType.SINT, DataType.INT, DataType.DINT, DataType.LINT)
_UNSIGNED = (DataType.USINT, DataType.UINT, DataType.UDINT, DataType.ULINT)
BIT_STRINGS = (DataType.BYTE, DataType.WORD, DataType.DWORD, DataType.LWORD)
INTEGERS = (*_SIGNED, *_UNSIGNED)
NUMBERS = (*INTEGERS, *FLOATS)
# The least and the greatest value of each integer and bit string.
LIMITS = {
    **{type_: (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for type_, bits in zip(_SIGNED, _BITS, strict=True)},
    **{type_: (0, 2**bits - 1) for type_, bits in zip((*_UNSIGNED, *BIT_STRINGS), _BITS * 2, strict=True)},
}
# Between two integers, and between an integer and the bit string of its width.
_PAIRS = [*itertools.combinations(INTEGERS, 2), *zip(INTEGERS, BIT_STRINGS * 2, strict=True)]
INTEGER_CONVERSIONS = {f"{a}_TO_{b}": (a, b) for pair in _PAIRS for a, b in (pair, pair[::-1])}


class Role(enum.StrEnum):
    INPUT = "VAR_INPUT"
    OUTPUT = "VAR_OUTPUT"
    LOCAL = "VAR"
    CONSTANT = "VAR CONSTANT"
    TEMPORARY = "VAR_TEMP"


@dataclass(eq=False)
class Variable:
    name: Lexeme
    number: int  # unique in its unit
    role: Role
    type: DataType
    bounds: tuple[range, ...]  # empty for a scalar
    initial: tuple[Value, ...]  # row-major
    read_before_written: bool = False  # if not, neither its initial value nor its last one matters

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.bounds))

    @property
    def size(self) -> int:
        return len(self.initial)

    def describe_bad_index(self, index: int, bounds: range) -> str:
        return f"the index {index} is outside the bounds {bounds[0]}..{bounds[-1]} of {self.name.text!r}"


@dataclass(eq=False)
class Pou:
    """A function, or a function block if it has no result."""

    name: Lexeme
    number: int
    result: Variable | None = None
    variables: dict[str, Variable] = field(default_factory=dict)
    children: dict[str, Child] = field(default_factory=dict)
    body: list[Statement] = field(default_factory=list)

    def having(self, role: Role) -> list[Variable]:
        return [variable for variable in self.variables.values() if variable.role is role]


class Child(NamedTuple):
    """An instance of a function block, inside another."""

    name: Lexeme
    number: int
    block: Pou


class Constant(NamedTuple):
    type: DataType
    value: Value


class Location(NamedTuple):
    """A scalar, or one entry of an array."""

    type: DataType
    line: int
    child: Child | None
    variable: Variable
    indices: list[Expression]


class Operation(NamedTuple):
    """An operator or a standard function, by its spelling. Unary minus is NEG."""

    type: DataType
    line: int
    operator: str
    operands: list[Expression]


class FunctionCall(NamedTuple):
    type: DataType
    function: Pou
    operands: list[Expression]  # in the order of the function's inputs


class Assignment(NamedTuple):
    target: Location
    value: Expression


class ChildCall(NamedTuple):
    child: Child


class Conditional(NamedTuple):
    branches: list[tuple[Expression, list[Statement]]]
    otherwise: list[Statement]


class Loop(NamedTuple):
    line: int
    counter: Variable
    start: Expression
    stop: Expression
    step: Expression
    body: list[Statement]


Expression = Constant | Location | Operation | FunctionCall
Statement = Assignment | ChildCall | Conditional | Loop
