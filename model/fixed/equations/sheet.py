"""A block's equations, regrouped for fixed point. They equal its graph in real numbers, though not in floats."""

import enum
import functools
import hashlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from bittrue.model.ir.graph import Graph, Loop, Memory, SourceLine
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import Port, spans


class Kind(enum.Enum):
    CONSTANT = enum.auto()
    INPUT = enum.auto()  # `detail` is its port
    STATE = enum.auto()  # (initial, update); `detail` is the register's name
    CARRY = enum.auto()  # (initial, update); `detail` is its loop
    INDEX = enum.auto()  # `detail` is its loop
    RESULT = enum.auto()  # (carry), after the last trip
    MEMORY = enum.auto()  # (zero, the values written...): any entry. `detail` is the graph's memory
    LOAD = enum.auto()  # (memory, index)
    TABLE = enum.auto()  # (index); `detail` is the entries
    SUM = enum.auto()  # constant + weights . args. A weight is a power of two, or that of a Boolean
    GAIN = enum.auto()  # weights[0] * arg
    PRODUCT = enum.auto()
    FUNCTION = enum.auto()  # `detail` is its name
    SELECT = enum.auto()  # (if true, if false, condition)
    FINITE = enum.auto()  # (value, condition): the block has a NaN or an infinity where the condition holds
    MINIMUM = enum.auto()
    MAXIMUM = enum.auto()
    CLIP = enum.auto()  # (value, low, high), with constant limits in order
    ABS = enum.auto()
    WHOLE = enum.auto()  # `detail` is "floor", "trunc", or "fraction" for what the floor drops
    COMPARE = enum.auto()  # `detail` is a key of RELATIONS. With one arg, it is compared with `constant`
    LOGIC = enum.auto()  # `detail` is the graph's operation on Booleans
    INTEGER = enum.auto()  # `detail` is the graph's operation on integers

    __hash__ = object.__hash__


FEEDBACK = frozenset({Kind.STATE, Kind.CARRY, Kind.MEMORY})  # their args may come after them
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
OPERAND, OUTPUT = "operand", "output"  # the `detail` of a sum that only functions read, and of one that is an output


@dataclass(eq=False, repr=False, slots=True)
class Value:
    kind: Kind
    type: Type  # FLOAT stands for a real number
    args: tuple["Value", ...] = ()
    detail: Any = None
    weights: tuple[float, ...] = ()
    constant: Any = 0.0
    loops: frozenset[Loop] = frozenset()
    name: str = ""
    scale: float = 1.0  # it is this many times the user's variable of that name
    source: SourceLine | None = None
    number: int = 0

    def __repr__(self) -> str:
        return f"<{self.kind.name} {self.name or self.number}>"

    @property
    def real(self) -> bool:
        return self.type is Type.FLOAT

    @property
    def is_whole(self) -> bool:
        """Whether it rounds a real number to a whole one."""
        return self.kind in (Kind.WHOLE, Kind.FUNCTION) and self.detail in ("floor", "trunc", "round", "floor_divide")

    @property
    def terms(self) -> list[tuple[float, "Value"]]:
        """Those of a sum or a gain that are numbers."""
        return [(w, arg) for w, arg in zip(self.weights, self.args, strict=True) if arg.type is not Type.BOOL]

    @property
    def switches(self) -> list[tuple[float, "Value"]]:
        """The terms of a sum that are Booleans: each adds its weight where it holds."""
        return [(w, arg) for w, arg in zip(self.weights, self.args, strict=True) if arg.type is Type.BOOL]

    @property
    def passed(self) -> tuple["Value", ...]:
        """The args of which it is always one, but for its sign. So it has their fraction bits."""
        match self.kind:
            case Kind.SELECT:
                return self.args[:2]
            case Kind.LOAD | Kind.FINITE | Kind.ABS | Kind.RESULT:
                return self.args[:1]
            case Kind.STATE | Kind.CARRY | Kind.MEMORY | Kind.MINIMUM | Kind.MAXIMUM | Kind.CLIP:
                return self.args
        return ()


Literal = tuple[Value, bool]  # a condition, and what it is


@dataclass(eq=False)
class Sheet:
    graph: Graph  # that it was made from
    values: list[Value]  # in order of evaluation; `number` is the position
    arguments: list[Value]
    results: list[Value]
    writes: list[tuple[Memory, Value, Value]]  # with the index and the value

    def inputs(self) -> Iterator[tuple[Port, list[Value]]]:
        return ((port, self.arguments[columns]) for port, columns in spans(self.graph.inputs))

    def outputs(self) -> Iterator[tuple[Port, list[Value]]]:
        return ((port, self.results[columns]) for port, columns in spans(self.graph.outputs))

    @functools.cached_property
    def readers(self) -> dict[Value, list[Value]]:
        found: dict[Value, list[Value]] = {value: [] for value in self.values}
        for value in self.values:
            for arg in value.args:
                found[arg].append(value)
        return found

    @functools.cached_property
    def needed_when(self) -> dict[Value, frozenset[Literal]]:
        """Conditions that all hold whenever a value matters: those of the sides of `where` that it is on."""
        always: frozenset[Literal] = frozenset()
        kept = [arg for value in self.values if value.kind in FEEDBACK for arg in value.args]
        found = dict.fromkeys([*self.results, *kept, *(index for _, index, _ in self.writes)], always)
        for value in reversed(self.values):
            own = found[value] = frozenset(one for one in found.get(value, always) if one[0].loops <= value.loops)
            for position, arg in enumerate(() if value.kind in FEEDBACK else value.args):
                side = own | {(value.args[2], position == 0)} if value.kind is Kind.SELECT and position < 2 else own
                found[arg] = found[arg] & side if arg in found else side
        return found

    @functools.cached_property
    def digest(self) -> str:
        """Of what it computes. It leaves out the last digits of constants, in which math libraries differ."""

        def short(number: Any) -> str:
            return f"{number:.9e}"

        def detail(value: Value) -> object:
            if value.kind is Kind.TABLE:
                return list(map(short, value.detail))
            if value.kind in (Kind.CARRY, Kind.INDEX):
                return value.detail.trips
            if value.kind is Kind.INPUT:
                return value.detail.name
            return value.detail.length if value.kind is Kind.MEMORY else str(value.detail)

        facts = [
            [(v.kind.name, str(v.type), [arg.number for arg in v.args], detail(v)) for v in self.values],
            [list(map(short, (*value.weights, value.constant))) for value in self.values],
            [value.number for value in self.results],
        ]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def ancestors(roots: Iterable[Value], writes: Iterable[tuple[Memory, Value, Value]] = ()) -> set[Value]:
    """The roots and all that they depend on, in this sample or an earlier one."""
    seen, writes = set(roots), list(writes)
    pending = list(seen)
    while pending:
        value = pending.pop()
        indices = [index for memory, index, _ in writes if memory is value.detail] if value.kind is Kind.MEMORY else []
        for arg in (*value.args, *indices):
            if arg not in seen:
                seen.add(arg)
                pending.append(arg)
    return seen


def is_power_of_two(number: float) -> bool:
    return abs(math.frexp(number)[0]) == 0.5


def exponent_of(number: float) -> int:
    """floor(log2 |number|)."""
    return math.frexp(number)[1] - 1


def signed_digits(whole: int) -> int:
    """The fewest powers of two that add and subtract to it."""
    return (abs(whole) ^ (3 * abs(whole))).bit_count()
