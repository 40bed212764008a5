"""Nets: integers of any size, each with its range. Nothing wraps but a WRAP, and a Boolean is 0 or 1."""

import enum
import operator
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from bittrue.model.ir.graph import Node

LUT_INPUTS = 4


class Kind(enum.Enum):
    CONST = enum.auto()
    INPUT = enum.auto()
    STATE = enum.auto()
    LOAD = enum.auto()  # (index)
    TABLE = enum.auto()  # (index), with its entries
    CASES = enum.auto()  # (Booleans...), with an entry for each number that they spell, lowest bit first
    SUM = enum.auto()  # (terms...), with their weights, each a signed power of two, and a constant
    ADD = enum.auto()  # (a, b) or (a, b, carry), with such weights: one adder of a SUM
    PRODUCT = enum.auto()  # one multiplier
    SHIFT = enum.auto()  # left by a constant, or right if that is negative
    WRAP = enum.auto()  # the low bits, with their number and whether they are signed
    AT_LEAST = enum.auto()  # a constant
    EQUAL = enum.auto()
    AND = enum.auto()
    OR = enum.auto()
    XOR = enum.auto()
    SELECT = enum.auto()  # (if true, if false, condition)

    __hash__ = object.__hash__


BITWISE = {Kind.AND: operator.and_, Kind.OR: operator.or_, Kind.XOR: operator.xor}


def width_of(low: int, high: int) -> int:
    """It has a sign bit only if it must."""
    return max(~low, high, 0).bit_length() + 1 if low < 0 else max(high.bit_length(), 1)


def word_range(width: int, signed: bool) -> tuple[int, int]:
    return (-(1 << width - 1), (1 << width - 1) - 1) if signed else (0, (1 << width) - 1)


def trailing_zeros(number: int) -> int:
    return max((number & -number).bit_length() - 1, 0)


def weighted_range(terms: Sequence[tuple["Net", int]], constant: int = 0) -> tuple[int, int]:
    ends = [sorted((net.low * weight, net.high * weight)) for net, weight in terms]
    return constant + sum(low for low, _ in ends), constant + sum(high for _, high in ends)


@dataclass(eq=False, slots=True, repr=False)
class Net:
    kind: Kind
    args: tuple["Net", ...]
    detail: Any
    low: int
    high: int
    origin: Node | None = None
    tuned: bool = False  # it changes only when a tunable does
    number: int = 0  # order of creation, so also an order of evaluation
    bits: int = 0  # how many of its low bits anything reads

    def __repr__(self) -> str:
        return f"<{self.kind.name} {self.number}>"

    @property
    def width(self) -> int:
        return width_of(self.low, self.high)

    @property
    def signed_width(self) -> int:
        return self.width + (self.low >= 0)

    @property
    def constant(self) -> bool:
        return self.kind is Kind.CONST

    @property
    def boolean(self) -> bool:
        return self.low >= 0 and self.high <= 1


def _shifted(number: int, places: int) -> int:
    return number << places if places >= 0 else number >> -places


def _wrapped(number: int, width: int, signed: bool) -> int:
    low = word_range(width, signed)[0]
    return (number - low) % (1 << width) + low


_MEANINGS: dict[Kind, Callable[..., int]] = {
    Kind.TABLE: lambda entries, index: entries[index],
    Kind.SUM: lambda detail, *terms: sum(map(operator.mul, detail[0], terms)) + detail[1],
    Kind.PRODUCT: lambda _, a, b: a * b,
    Kind.SHIFT: lambda places, a: _shifted(a, places),
    Kind.WRAP: lambda word, a: _wrapped(a, *word),
    Kind.AT_LEAST: lambda least, a: int(a >= least),
    Kind.EQUAL: lambda _, a, b: int(a == b),
    Kind.AND: lambda _, a, b: a & b,
    Kind.OR: lambda _, a, b: a | b,
    Kind.XOR: lambda _, a, b: a ^ b,
    Kind.SELECT: lambda _, a, b, condition: a if condition else b,
}


def deciders(nets: Sequence[Net]) -> list[Net] | None:
    """The few Booleans that decide all of them, if there are such."""
    found: dict[Net, None] = {}
    for net in nets:
        if not (net.constant or net.boolean or net.kind is Kind.CASES):
            return None
        found |= dict.fromkeys(net.args if net.kind is Kind.CASES else () if net.constant else (net,))
    return list(found) if len(found) <= LUT_INPUTS else None


def _in_case(net: Net, case: dict[Net, int]) -> int:
    if net.kind is Kind.CASES:
        return int(net.detail[sum(case[arg] << k for k, arg in enumerate(net.args))])
    return net.low if net.constant else case[net]


class Netlist:
    """Makes each distinct net once, and none whose range or operands show it to be needless."""

    def __init__(self) -> None:
        self.origin: Node | None = None  # of the nets that are made now
        self._nets: dict[Hashable, Net] = {}

    def constant(self, value: int) -> Net:
        return self.net(Kind.CONST, (), value, value, value)

    def net(self, kind: Kind, args: tuple[Net, ...], detail: Any, low: int, high: int) -> Net:
        """Just as it is asked for."""
        key = kind, args, detail
        if key not in self._nets:
            tuned = bool(args) and kind is not Kind.LOAD and all(arg.tuned or arg.constant for arg in args)
            self._nets[key] = Net(kind, args, detail, low, high, self.origin, tuned, len(self._nets))
        return self._nets[key]

    def operation(self, kind: Kind, args: tuple[Net, ...], detail: Any, low: int, high: int) -> Net:
        """Whatever a few Booleans decide is one LUT for each bit, however it was written."""
        if low == high:
            return self.constant(low)
        is_logic = (low, high) == (0, 1) and all(arg.kind is not Kind.CASES for arg in args)
        if (few := deciders(args)) is None or (few and is_logic):
            return self.net(kind, args, detail, low, high)
        cases = [{net: number >> k & 1 for k, net in enumerate(few)} for number in range(1 << len(few))]
        entries = tuple(_MEANINGS[kind](detail, *(_in_case(arg, case) for arg in args)) for case in cases)
        if len(set(entries)) == 1:
            return self.constant(entries[0])
        return self.net(Kind.CASES, tuple(few), entries, min(entries), max(entries))

    def table(self, entries: Sequence[int], index: Net) -> Net:
        index = self.index(index, len(entries))
        entries = (*entries[: index.high + 1], *[entries[-1]] * (index.high + 1 - len(entries)))
        return self.operation(Kind.TABLE, (index,), entries, min(entries[index.low :]), max(entries[index.low :]))

    def index(self, index: Net, length: int) -> Net:
        """The bits that count, of one that is known to be under `length`."""
        return self.wrap(index, width_of(0, length - 1), signed=False)

    def shift(self, a: Net, places: int) -> Net:
        if a.kind is Kind.SHIFT and (a.detail > 0 or places < 0):
            a, places = a.args[0], a.detail + places
        if not places:
            return a
        return self.operation(Kind.SHIFT, (a,), places, _shifted(a.low, places), _shifted(a.high, places))

    def wrap(self, a: Net, width: int, signed: bool) -> Net:
        low, high = word_range(width, signed)
        if low <= a.low and a.high <= high:
            return a
        if a.kind is Kind.WRAP and a.detail[0] >= width:
            return self.wrap(a.args[0], width, signed)
        return self.operation(Kind.WRAP, (a,), (width, signed), low, high)

    def bit(self, a: Net, position: int) -> Net:
        return self.wrap(self.shift(a, -position), 1, signed=False)

    def product(self, a: Net, b: Net) -> Net:
        corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
        low = max(min(corners), 0) if a is b else min(corners)
        return self.operation(Kind.PRODUCT, _ordered(a, b), None, low, max(corners))

    def at_least(self, a: Net, least: int, depth: int = 2) -> Net:
        if not a.low < least <= a.high:
            return self.constant(int(least <= a.low))
        if a.boolean:
            return a
        if a.kind is Kind.SHIFT and a.detail > 0:
            return self.at_least(a.args[0], -(-least >> a.detail), depth)
        if depth and a.kind is Kind.SELECT and any(side.constant for side in a.args[:2]):
            # So both ends of a clip are tested at once.
            if_true, if_false = (self.at_least(side, least, depth - 1) for side in a.args[:2])
            return self.select(if_true, if_false, a.args[2])
        return self.operation(Kind.AT_LEAST, (a,), least, 0, 1)

    def equal(self, a: Net, b: Net) -> Net:
        if a is b or a.high < b.low or b.high < a.low:
            return self.constant(int(a is b))
        a, b = _ordered(a, b)
        if b.constant and a.boolean:
            return a if b.low else self.inverse(a)
        if b.constant and a.kind is Kind.SHIFT and a.detail > 0 and not b.low % (1 << a.detail):
            return self.equal(a.args[0], self.constant(b.low >> a.detail))
        return self.operation(Kind.EQUAL, (a, b), None, 0, 1)

    def inverse(self, a: Net) -> Net:
        return _inverted(a) or self.bitwise(Kind.XOR, a, self.constant(1))

    def bitwise(self, kind: Kind, a: Net, b: Net) -> Net:
        a, b = _ordered(a, b)
        if b.constant and not b.low:
            return b if kind is Kind.AND else a
        if b.constant and kind is Kind.AND and (zeros := trailing_zeros(b.low)):
            return self.shift(self.bitwise(kind, self.shift(a, -zeros), self.constant(b.low >> zeros)), zeros)
        if b.constant and kind is Kind.AND and b.low > 0 and not b.low & b.low + 1:
            return self.wrap(a, b.width, signed=False)
        lowest = min(a.low, b.low)
        low, high = word_range(width_of(lowest, max(a.high, b.high)), lowest < 0)
        if kind is Kind.AND and max(a.low, b.low) >= 0:
            low, high = 0, min(side.high for side in (a, b) if side.low >= 0)
        return self.operation(kind, (a, b), None, low, high)

    def select(self, if_true: Net, if_false: Net, condition: Net) -> Net:
        if condition.constant or if_true is if_false:
            return if_true if condition.low else if_false
        if (if_true.low, if_false.high) == (1, 0) and if_true.boolean and if_false.boolean:
            return condition
        if opposite := _inverted(condition):
            return self.select(if_false, if_true, opposite)
        true_low, false_high = if_true.low, if_false.high
        if condition.kind is Kind.AT_LEAST and if_true is condition.args[0]:
            true_low = condition.detail
        if condition.kind is Kind.AT_LEAST and if_false is condition.args[0]:
            false_high = condition.detail - 1
        low, high = min(true_low, if_false.low), max(if_true.high, false_high)
        return self.operation(Kind.SELECT, (if_true, if_false, condition), None, low, high)


def _ordered(a: Net, b: Net) -> tuple[Net, Net]:
    """A constant comes last."""
    return (a, b) if (a.constant, a.number) <= (b.constant, b.number) else (b, a)


def _inverted(a: Net) -> Net | None:
    """The Boolean of which it is the inverse."""
    is_inverse = a.kind is Kind.XOR and a.args[0].boolean and a.args[1].constant and a.args[1].low == 1
    return a.args[0] if is_inverse else None
