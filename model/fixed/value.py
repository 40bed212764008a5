"""Fixed-point values in a graph of words. Each operation is exact unless it says so, and takes the narrowest word."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from bittrue.base.errors import BlockError
from bittrue.model.ir.builder import Builder
from bittrue.model.ir.graph import Node, Table
from bittrue.model.ir.ops import Op, Type
from bittrue.model.ir.ports import MAX_WIDTH


class TooWide(BlockError):
    """A value needs more bits than a word has."""


class Fixed(NamedTuple):
    """A word whose integer lies in low..high, and stands for integer x 2^-fraction_bits."""

    node: Node
    fraction_bits: int  # may be negative, or more than the word has
    low: int
    high: int

    @property
    def width(self) -> int:
        return width_of(self.low, self.high)

    @property
    def step(self) -> float:
        return math.ldexp(1.0, -self.fraction_bits)

    @property
    def interval(self) -> tuple[float, float]:
        """The least and the greatest value that it stands for."""
        return self.low * self.step, self.high * self.step


def width_of(low: int, high: int) -> int:
    if low < 0:
        return 1 + max((~low).bit_length(), max(high, 0).bit_length())
    return max(high.bit_length(), 1)


def word_for(low: int, high: int) -> Type:
    """The narrowest word that holds them. It is signed only if it must be."""
    width = width_of(low, high)
    if width > MAX_WIDTH:
        raise TooWide(f"a value needs {width} bits, and a word has at most {MAX_WIDTH}")
    return Type.word(width, low < 0)


def integer(builder: Builder, whole: int, fraction_bits: int = 0) -> Fixed:
    """The constant whole x 2^-fraction_bits."""
    return Fixed(builder.constant(whole, word_for(whole, whole)), fraction_bits, whole, whole)


def constant(builder: Builder, value: float | Fraction, fraction_bits: int) -> Fixed:
    """The nearest multiple of 2^-fraction_bits."""
    return integer(builder, round(Fraction(value) * Fraction(2) ** fraction_bits), fraction_bits)


def scaled(x: Fixed, exponent: int) -> Fixed:
    """x times 2^exponent, which takes no logic."""
    return x._replace(fraction_bits=x.fraction_bits - exponent)


def assumed(builder: Builder, x: Fixed, low: int, high: int) -> Fixed:
    """x, whose integer the caller knows to lie in low..high. It takes no logic, and wraps if that is untrue."""
    low, high = min(max(low, x.low), x.high), max(min(high, x.high), x.low)
    if low == high:
        return integer(builder, low, x.fraction_bits)
    return Fixed(builder.cast(x.node, word_for(low, high)), x.fraction_bits, low, high)


def add(builder: Builder, a: Fixed, b: Fixed) -> Fixed:
    a, b = aligned(builder, a, b)
    return _apply(builder, Op.IADD, a, b, a.fraction_bits, a.low + b.low, a.high + b.high)


def subtract(builder: Builder, a: Fixed, b: Fixed) -> Fixed:
    a, b = aligned(builder, a, b)
    return _apply(builder, Op.ISUB, a, b, a.fraction_bits, a.low - b.high, a.high - b.low)


def negated(builder: Builder, x: Fixed) -> Fixed:
    return subtract(builder, integer(builder, 0, x.fraction_bits), x)


def multiply(builder: Builder, a: Fixed, b: Fixed) -> Fixed:
    corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
    low = max(min(corners), 0) if a.node is b.node else min(corners)
    return _apply(builder, Op.IMUL, a, b, a.fraction_bits + b.fraction_bits, low, max(corners))


def rounded(builder: Builder, x: Fixed, fraction_bits: int, *, nearest: bool = False) -> Fixed:
    """With that many fraction bits: down, which takes no logic, or to the nearest with ties up, which takes a sum."""
    drop = x.fraction_bits - fraction_bits
    if drop == 0:
        return x
    if drop < 0:
        low, high = x.low << -drop, x.high << -drop
        if low == high:
            return integer(builder, low, fraction_bits)
        wide = builder.cast(x.node, word_for(low, high))
        return Fixed(builder.apply(Op.SHL, wide, builder.constant(-drop)), fraction_bits, low, high)
    if nearest:
        x = add(builder, rounded(builder, x, fraction_bits + 1), integer(builder, 1, fraction_bits + 1))
        drop = 1
    low, high = x.low >> drop, x.high >> drop
    if low == high:
        return integer(builder, low, fraction_bits)
    shifted = builder.apply(Op.SHR, x.node, builder.constant(min(drop, x.width - 1)))
    return Fixed(builder.cast(shifted, word_for(low, high)), fraction_bits, low, high)


def less(builder: Builder, a: Fixed, b: Fixed, *, or_equal: bool = False) -> Node:
    """The Boolean a < b, or a <= b. It is a constant where the ranges decide it."""
    if a.fraction_bits > b.fraction_bits:
        return builder.apply(Op.NOT, less(builder, b, a, or_equal=not or_equal))
    if or_equal:  # the bits that a lacks decide nothing
        b = rounded(builder, b, a.fraction_bits)
    elif b.low == b.high or a.width + b.fraction_bits - a.fraction_bits >= MAX_WIDTH:
        b = negated(builder, rounded(builder, negated(builder, b), a.fraction_bits))
    a, b = aligned(builder, a, b)
    always, ever = a.high < b.low + or_equal, a.low < b.high + or_equal
    if always == ever:
        return builder.constant(always)
    if a.low == a.high:  # c < x is not x <= c
        return builder.apply(Op.NOT, less(builder, b, a, or_equal=not or_equal))
    if b.low == b.high:  # the bits of a below the limit's lowest 1 cannot matter
        limit = b.low + or_equal
        drop = (limit & -limit).bit_length() - 1 if limit else 0
        a, b, or_equal = rounded(builder, a, a.fraction_bits - drop), integer(builder, limit >> drop), False
    return builder.apply(Op.ILE if or_equal else Op.ILT, *_in_one_word(builder, a, b))


def equal(builder: Builder, a: Fixed, b: Fixed) -> Node:
    a, b = aligned(builder, a, b)
    if a.high < b.low or b.high < a.low:
        return builder.constant(False)
    return builder.apply(Op.IEQ, *_in_one_word(builder, a, b))


def select(builder: Builder, if_true: Fixed, if_false: Fixed, condition: Node) -> Fixed:
    a, b = aligned(builder, if_true, if_false)
    if condition.op is Op.CONST:
        return a if condition.detail else b
    node = builder.apply(Op.SELECT, *_in_one_word(builder, a, b), condition)
    return Fixed(node, a.fraction_bits, min(a.low, b.low), max(a.high, b.high))


def outside(builder: Builder, x: Fixed, low: int, high: int) -> tuple[Node, Node]:
    """The Booleans that say that x's integer is below `low`, and that it is above `high`."""
    ends = [integer(builder, end, x.fraction_bits) for end in (low, high)]
    return less(builder, x, ends[0]), less(builder, ends[1], x)


def saturated(builder: Builder, x: Fixed, low: int, high: int) -> Fixed:
    """The nearest value whose integer lies in low..high. A side that x cannot pass takes no logic."""
    below, above = outside(builder, x, low, high)
    result = assumed(builder, x, low, high)
    for end, passed in ((low, below), (high, above)):
        result = select(builder, integer(builder, end, x.fraction_bits), result, passed)
    return result


def looked_up(builder: Builder, name: str, entries: Sequence[int], index: Fixed, fraction_bits: int) -> Fixed:
    """The entry at the integer of `index`, which lies within the table."""
    reached = entries[index.low : index.high + 1]
    low, high = min(reached), max(reached)
    if low == high:
        return integer(builder, low, fraction_bits)
    table = Table(name, word_for(low, high), tuple(min(max(entry, low), high) for entry in entries[: index.high + 1]))
    return Fixed(builder.look_up(table, builder.cast(index.node, Type.INT)), fraction_bits, low, high)


def aligned(builder: Builder, a: Fixed, b: Fixed) -> tuple[Fixed, Fixed]:
    fraction_bits = max(a.fraction_bits, b.fraction_bits)
    return rounded(builder, a, fraction_bits), rounded(builder, b, fraction_bits)


def _in_one_word(builder: Builder, a: Fixed, b: Fixed) -> tuple[Node, Node]:
    word = word_for(min(a.low, b.low), max(a.high, b.high))
    return builder.cast(a.node, word), builder.cast(b.node, word)


def _apply(builder: Builder, op: Op, a: Fixed, b: Fixed, fraction_bits: int, low: int, high: int) -> Fixed:
    """An operand may wrap in the result's word, and the result is still right."""
    if low == high:
        return integer(builder, low, fraction_bits)
    word = word_for(low, high)
    return Fixed(builder.apply(op, builder.cast(a.node, word), builder.cast(b.node, word)), fraction_bits, low, high)
