"""Division, square root, hypot and powers with a constant exponent."""

import math

from bittrue.model.fixed import value
from bittrue.model.fixed.functions import curves
from bittrue.model.fixed.functions.costs import cheapest
from bittrue.model.fixed.functions.curves import Real, mp
from bittrue.model.fixed.functions.estimates import (
    Estimate,
    Goal,
    bounded,
    cut,
    finished,
    is_constant,
    is_negative,
    is_zero,
    magnitude,
    negated_if,
    number,
    product,
    size_of,
    span_of,
    zero_if,
)
from bittrue.model.fixed.functions.octaves import Stage, normalized, of_exponent, shifted_down
from bittrue.model.fixed.functions.piecewise import piecewise
from bittrue.model.fixed.value import Fixed
from bittrue.model.ir.builder import Builder
from bittrue.model.ir.ops import Op

_HALF, _MINUS_ONE = mp.mpf(0.5), mp.mpf(-1)


def divide(builder: Builder, a: Fixed, b: Fixed, goal: Goal) -> Estimate:
    return cheapest(builder, (_divide_directly, _divide_by_mantissa), a, b, goal)


def quotient(builder: Builder, a: Fixed, b: Fixed, slack: float) -> Estimate:
    """By the reciprocal, and not rounded. The range of b is narrow."""
    if not size_of(a):
        return Estimate(a)
    if is_constant(b):
        reciprocal = number(builder, 1 / span_of(b).low)
    else:
        reciprocal = piecewise(builder, curves.power(_MINUS_ONE), b, Goal.within(0.6 * slack / size_of(a)))
    return product(builder, Estimate(a), reciprocal, slack - reciprocal.error * size_of(a))


def _divide_directly(builder: Builder, a: Fixed, b: Fixed, goal: Goal) -> Estimate:
    if is_constant(a):
        return piecewise(builder, curves.power(_MINUS_ONE, span_of(a).low), b, goal)
    return finished(builder, quotient(builder, a, b, goal.slack), goal)


def _divide_by_mantissa(builder: Builder, a: Fixed, b: Fixed, goal: Goal) -> Estimate:
    if b.high < 0:
        a, b = value.negated(builder, a), value.negated(builder, b)
    mantissa, exponent, stages, _ = normalized(builder, b)
    # The quotient of the least divisor, which each shift that the divisor did not need brings down.
    greatest = value.scaled(a, sum(stage.places for stage in stages) - exponent)
    unused = [Stage(places, builder.apply(Op.NOT, shifts)) for places, shifts in stages]
    return shifted_down(builder, quotient(builder, greatest, mantissa, goal.slack), unused, goal)


def sqrt(builder: Builder, x: Fixed, goal: Goal) -> Estimate:
    return cheapest(builder, (_sqrt_directly, _sqrt_of_mantissa), x, goal)


def _sqrt_directly(builder: Builder, x: Fixed, goal: Goal) -> Estimate:
    return piecewise(builder, curves.power(_HALF), x, goal)


def _sqrt_of_mantissa(builder: Builder, x: Fixed, goal: Goal) -> Estimate:
    x, lost = cut(builder, Estimate(x), goal.slack * goal.slack / 64)
    lost = math.sqrt(lost)  # two roots differ by no more than the root of the difference
    mantissa, exponent, stages, _ = normalized(builder, x, stride=2)
    curve = curves.power(_HALF, mp.ldexp(1, exponent // 2))
    root = piecewise(builder, curve, mantissa, Goal.within(goal.slack - lost))
    root = shifted_down(builder, root, [Stage(places // 2, shifts) for places, shifts in stages], goal)
    return zero_if(builder, is_zero(builder, x), root).off_by(lost)


def hypot(builder: Builder, x: Fixed, y: Fixed, goal: Goal) -> Estimate:
    sides = [cut(builder, Estimate(side), goal.slack / 6) for side in (x, y)]
    squares = []
    for side, _ in sides:
        least = max(side.low, -side.high, 0)
        square = value.multiply(builder, side, side)
        squares.append(value.assumed(builder, square, least * least, square.high))
    lost = sum(side.error for side in sides)
    return sqrt(builder, value.add(builder, *squares), goal.less(lost)).off_by(lost)


def power(builder: Builder, x: Fixed, exponent: Real, goal: Goal) -> Estimate:
    if exponent == 0:
        return finished(builder, number(builder, mp.one), goal)
    if exponent == _HALF:
        return sqrt(builder, x, goal)
    return cheapest(builder, (_power_directly, _power_of_mantissa), x, exponent, goal)


def _power_directly(builder: Builder, x: Fixed, exponent: Real, goal: Goal) -> Estimate:
    return piecewise(builder, curves.power(exponent), x, goal)


def _power_of_mantissa(builder: Builder, x: Fixed, exponent: Real, goal: Goal) -> Estimate:
    parts, share = normalized(builder, magnitude(builder, x)), goal.slack / 3
    least, most = sorted(end**exponent for end in span_of(parts.mantissa))
    scale = of_exponent(builder, "power_scales", parts, lambda e: mp.power(2, e * exponent), share / 2 / float(most))
    # Each factor's error is multiplied by the other's size, which holds an error too.
    tolerance = min(share / scale.size, float(most) / 4)
    raised = bounded(
        builder, piecewise(builder, curves.power(exponent), parts.mantissa, Goal.within(tolerance)), least, most
    )
    result = zero_if(builder, is_zero(builder, x), finished(builder, product(builder, scale, raised, share), goal))
    if exponent % 2 != 1:
        return result
    return Estimate(negated_if(builder, is_negative(builder, x), result.value), result.error)
