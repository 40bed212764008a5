"""round, floor_divide and mod. Each jumps at just the operand at which the exact function does."""

import math
from collections.abc import Callable
from fractions import Fraction

from bittrue.model.fixed import value
from bittrue.model.fixed.functions import algebraic
from bittrue.model.fixed.functions.estimates import (
    Estimate,
    Goal,
    bits_for,
    finished,
    is_constant,
    is_negative,
    low_bits,
)
from bittrue.model.fixed.value import Fixed
from bittrue.model.ir.builder import Builder
from bittrue.model.ir.graph import Node
from bittrue.model.ir.ops import Op

_MOST_COMPARISONS = 3  # in place of a division, as where an angle wraps


def round_half_even(builder: Builder, x: Fixed, goal: Goal) -> Estimate:
    if (bits := x.fraction_bits) > 0:
        odd = value.scaled(low_bits(builder, value.rounded(builder, x, 0), 1), -bits)
        nearly_half = value.integer(builder, (1 << (bits - 1)) - 1, bits)
        x = value.rounded(builder, value.add(builder, value.add(builder, x, nearly_half), odd), 0)
    return finished(builder, Estimate(x), goal)


def floor_divide(builder: Builder, a: Fixed, b: Fixed, goal: Goal) -> Estimate:
    if b.high < 0:
        a, b = value.negated(builder, a), value.negated(builder, b)
    if (exponent := _exponent_of(b)) is not None:
        times = value.rounded(builder, value.scaled(a, -exponent), 0)
    else:
        times = _by_comparing(builder, a, b, lambda k: value.integer(builder, k)) or _divided(builder, a, b)[0]
    return finished(builder, Estimate(times), goal)


def mod(builder: Builder, a: Fixed, b: Fixed, goal: Goal) -> Estimate:
    if b.high < 0:
        left, error = mod(builder, value.negated(builder, a), value.negated(builder, b), goal)
        return Estimate(value.negated(builder, left), error)
    if (exponent := _exponent_of(b)) is not None:
        if a.low >= 0 and a.high.bit_length() <= a.fraction_bits + exponent:
            return finished(builder, Estimate(a), goal)
        return finished(builder, Estimate(low_bits(builder, a, max(a.fraction_bits + exponent, 0))), goal)
    bits = goal.bits if a.fraction_bits <= goal.bits else max(a.fraction_bits, bits_for(2 * goal.slack))
    if multiple := _by_comparing(builder, a, b, lambda k: value.constant(builder, k * _exact(b.low, b), bits)):
        error = multiple.step / 2 if b.fraction_bits > bits else 0.0
        return finished(builder, Estimate(value.subtract(builder, a, multiple), error), goal)
    return finished(builder, Estimate(_divided(builder, a, b)[1]), goal)


def _exact(whole: int, like: Fixed) -> Fraction:
    return whole / Fraction(2) ** like.fraction_bits


def _exponent_of(b: Fixed) -> int | None:
    """If it is a constant power of two."""
    return b.low.bit_length() - 1 - b.fraction_bits if is_constant(b) and b.low.bit_count() == 1 else None


def _by_comparing(builder: Builder, a: Fixed, b: Fixed, of_quotient: Callable[[int], Fixed]) -> Fixed | None:
    """A function of the quotient, if the divisor is a constant that goes into `a` in only a few ways."""
    first, last = (_exact(end, a) // _exact(b.low, b) for end in (a.low, a.high))
    if not is_constant(b) or last - first > _MOST_COMPARISONS:
        return None
    result = of_quotient(first)
    for k in range(first + 1, last + 1):
        threshold = value.integer(builder, math.ceil(k * _exact(b.low, b) / _exact(1, a)), a.fraction_bits)
        result = value.select(builder, result, of_quotient(k), value.less(builder, a, threshold))
    return result


def _divided(builder: Builder, a: Fixed, b: Fixed) -> tuple[Fixed, Fixed]:
    """The exact quotient and remainder, from a quotient that may be 1 too large. b is above 0."""
    times = value.rounded(builder, algebraic.divide(builder, a, b, Goal(0, 0.49)).value, 0)
    bits = max(a.fraction_bits, b.fraction_bits)
    b = value.rounded(builder, b, bits)
    # What is left is smaller than b, so its terms may wrap in its own word.
    word, shift = value.word_for(-b.high, b.high), bits - a.fraction_bits

    def wrapped(x: Fixed) -> Node:
        return builder.cast(x.node, word)

    dividend = builder.apply(Op.IMUL, wrapped(a), builder.constant(word.wrap(1 << shift), word))
    difference = builder.apply(Op.ISUB, dividend, builder.apply(Op.IMUL, wrapped(times), wrapped(b)))
    left = Fixed(difference, bits, -b.high, b.high)
    over = is_negative(builder, left)
    fewer = value.subtract(builder, times, value.integer(builder, 1))
    left = value.select(builder, value.add(builder, left, b), left, over)
    return value.select(builder, fewer, times, over), value.assumed(builder, left, 0, b.high - 1)
