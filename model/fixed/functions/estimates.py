"""Fixed-point values with a bound on their error, and arithmetic that drops the bits that do not matter."""

import math
from typing import NamedTuple

from bittrue.model.fixed import value
from bittrue.model.fixed.functions.curves import Real, mp
from bittrue.model.fixed.functions.ranges import Span
from bittrue.model.fixed.value import Fixed, TooWide
from bittrue.model.ir.builder import Builder
from bittrue.model.ir.graph import Node
from bittrue.model.ir.ports import MAX_WIDTH

# Bounds are added up in floats. This is far more than those can lose.
MARGIN = 1 + 2.0**-40
TOO_PRECISE = f"that precision needs more than a word's {MAX_WIDTH} bits"


class Estimate(NamedTuple):
    value: Fixed
    error: float = 0.0

    @property
    def size(self) -> float:
        """Of the value, and of what it stands for, at most."""
        return size_of(self.value) + self.error

    def off_by(self, error: float) -> "Estimate":
        return Estimate(self.value, self.error + error)


class Goal(NamedTuple):
    """A result with no more than so many fraction bits. Its error is that of rounding to them, and the slack."""

    bits: int
    slack: float

    @classmethod
    def within(cls, tolerance: float) -> "Goal":
        bits = bits_for(tolerance / 2)
        return cls(bits, tolerance - math.ldexp(0.5, -bits))

    @property
    def half_step(self) -> float:
        return math.ldexp(0.5, -self.bits)

    def less(self, error: float) -> "Goal":
        return Goal(self.bits, self.slack - error)


def bits_for(step: float) -> int:
    """The fewest fraction bits with a step no larger."""
    if not 0 < step < math.inf:
        raise TooWide(TOO_PRECISE)
    return 1 - math.frexp(step)[1]


def size_of(x: Fixed) -> float:
    return max(-x.low, x.high) * x.step


def span_of(x: Fixed) -> Span:
    return Span(mp.ldexp(x.low, -x.fraction_bits), mp.ldexp(x.high, -x.fraction_bits))


def is_constant(x: Fixed) -> bool:
    return x.low == x.high


def nearest_integer(number: Real, fraction_bits: int) -> int:
    return int(mp.nint(mp.ldexp(number, fraction_bits)))


def number(builder: Builder, exact: Real, fraction_bits: int | None = None) -> Estimate:
    """A constant with at most so many fraction bits, or else with as many as a word holds."""
    bits = MAX_WIDTH - 2 - mp.frexp(exact)[1] if fraction_bits is None else fraction_bits
    whole = nearest_integer(exact, bits)
    zeros = (whole & -whole).bit_length() - 1 if whole else 0
    error = abs(mp.ldexp(whole, -bits) - exact)
    return Estimate(value.integer(builder, whole >> zeros, bits - zeros), float(error))


def cut(builder: Builder, x: Estimate, slack: float) -> Estimate:
    """Without the low bits that are worth no more than `slack`."""
    bits = bits_for(slack)
    if bits >= x.value.fraction_bits:
        return x
    if is_constant(x.value):
        return number(builder, span_of(x.value).low, bits - 1).off_by(x.error)
    short = value.rounded(builder, x.value, bits)
    return Estimate(short, x.error + (short.step - x.value.step))


def finished(builder: Builder, x: Estimate, goal: Goal) -> Estimate:
    if x.value.fraction_bits <= goal.bits:
        return x
    return Estimate(value.rounded(builder, x.value, goal.bits, nearest=True), x.error + goal.half_step)


def bounded(builder: Builder, x: Estimate, low: Real, high: Real) -> Estimate:
    """In the narrowest word, given that what it stands for lies between these."""
    bits, error = x.value.fraction_bits, x.error * MARGIN
    least, most = mp.ceil(mp.ldexp(mp.fsub(low, error), bits)), mp.floor(mp.ldexp(mp.fadd(high, error), bits))
    return Estimate(value.assumed(builder, x.value, int(least), int(most)), x.error)


def total(builder: Builder, a: Estimate, b: Estimate) -> Estimate:
    return Estimate(value.add(builder, a.value, b.value), a.error + b.error)


def product(builder: Builder, a: Estimate, b: Estimate, slack: float) -> Estimate:
    """It adds at most `slack` to the error that its factors bring."""
    if not a.size or not b.size:
        return Estimate(value.integer(builder, 0))
    largest = b.size
    a = cut(builder, a, slack / 3 / largest)
    b = cut(builder, b, slack / 3 / (size_of(a.value) or a.size))
    error = a.error * largest + b.error * size_of(a.value)
    if a.value.width + b.value.width <= MAX_WIDTH:
        return Estimate(value.multiply(builder, a.value, b.value), error)
    narrow, wide = sorted((a.value, b.value), key=lambda factor: factor.width)
    half = wide.width // 2
    halves = value.rounded(builder, wide, wide.fraction_bits - half), low_bits(builder, wide, half)
    upper, lower = (
        cut(builder, product(builder, Estimate(narrow), Estimate(part), slack / 12), slack / 12) for part in halves
    )
    return total(builder, upper, lower).off_by(error)


def low_bits(builder: Builder, x: Fixed, count: int) -> Fixed:
    """Its integer modulo 2^count. That holds even if x has left its range, so it is safe as an index."""
    mask = (1 << count) - 1
    if is_constant(x) or not count:
        return value.integer(builder, x.low & mask, x.fraction_bits)
    return Fixed(builder.cast(x.node, value.word_for(0, mask)), x.fraction_bits, 0, mask)


def bit(builder: Builder, x: Fixed, place: int) -> Node:
    """Of its integer, as a condition."""
    alone = low_bits(builder, value.rounded(builder, x, x.fraction_bits - place), 1)
    return value.equal(builder, alone, value.integer(builder, 1, alone.fraction_bits))


def is_zero(builder: Builder, x: Fixed) -> Node:
    return value.equal(builder, x, value.integer(builder, 0, x.fraction_bits))


def is_negative(builder: Builder, x: Fixed) -> Node:
    return value.less(builder, x, value.integer(builder, 0, x.fraction_bits))


def negated_if(builder: Builder, condition: Node, x: Fixed) -> Fixed:
    return value.select(builder, value.negated(builder, x), x, condition)


def magnitude(builder: Builder, x: Fixed) -> Fixed:
    unsigned = negated_if(builder, is_negative(builder, x), x)
    return value.assumed(builder, unsigned, max(x.low, -x.high, 0), max(-x.low, x.high))


def zero_if(builder: Builder, condition: Node, x: Estimate) -> Estimate:
    return Estimate(
        value.select(builder, value.integer(builder, 0, x.value.fraction_bits), x.value, condition), x.error
    )
