"""exp, tanh, logarithms and powers."""

from bittrue.model.fixed import value
from bittrue.model.fixed.functions import algebraic, curves
from bittrue.model.fixed.functions.costs import cheapest
from bittrue.model.fixed.functions.curves import LN2, Real, mp
from bittrue.model.fixed.functions.estimates import (
    Estimate,
    Goal,
    bit,
    bounded,
    finished,
    is_constant,
    is_zero,
    low_bits,
    number,
    product,
    size_of,
    span_of,
    total,
    zero_if,
)
from bittrue.model.fixed.functions.octaves import Stage, normalized, of_exponent, shifted_down
from bittrue.model.fixed.functions.piecewise import piecewise
from bittrue.model.fixed.functions.ranges import behaviour
from bittrue.model.fixed.value import Fixed
from bittrue.model.ir.builder import Builder

_SMALL = 1 / 16  # an error in an exponent that changes the power's slope but little


def exp(builder: Builder, x: Fixed, goal: Goal, error: float = 0.0) -> Estimate:
    """`error` is that of x."""
    tail = goal.slack / 8
    least = int(mp.floor(mp.ldexp(mp.log(tail) - error, x.fraction_bits)))
    if least >= x.high:
        return Estimate(value.integer(builder, 0, goal.bits), tail)
    x, tail = (value.saturated(builder, x, least, x.high), tail) if least > x.low else (x, 0.0)
    return cheapest(builder, (_exp_directly, _exp_by_octaves), x, goal.less(tail), error).off_by(tail)


def _exp_directly(builder: Builder, x: Fixed, goal: Goal, error: float) -> Estimate:
    return piecewise(builder, curves.exponential(mp.one, mp.one), x, goal, error)


def _exp_by_octaves(builder: Builder, x: Fixed, goal: Goal, error: float) -> Estimate:
    slack = min(float(goal.slack / 8 / mp.exp(span_of(x).high)), _SMALL)
    octaves, error = product(builder, Estimate(x, error), number(builder, 1 / LN2), slack)
    whole = value.rounded(builder, octaves, 0)
    fraction = low_bits(builder, octaves, max(octaves.fraction_bits, 0))
    curve = curves.exponential(LN2, mp.ldexp(1, whole.high))
    greatest = piecewise(builder, curve, fraction, Goal.within(goal.slack), error)
    below = value.subtract(builder, value.integer(builder, whole.high), whole)
    stages = [Stage(1 << place, bit(builder, below, place)) for place in range(below.high.bit_length())]
    return shifted_down(builder, greatest, stages, goal)


def tanh(builder: Builder, x: Fixed, goal: Goal) -> Estimate:
    tail = min(goal.slack / 8, _SMALL)
    reach = int(mp.ceil(mp.ldexp(mp.atanh(mp.one - tail), x.fraction_bits)))
    if -reach <= x.low and x.high <= reach:
        return piecewise(builder, curves.TANH, x, goal)
    low, high = (min(max(end, -reach), reach) for end in (x.low, x.high))
    limited = value.integer(builder, low, x.fraction_bits) if low == high else value.saturated(builder, x, low, high)
    return piecewise(builder, curves.TANH, limited, goal.less(tail)).off_by(tail)


def log(builder: Builder, x: Fixed, goal: Goal, scale: Real = mp.one) -> Estimate:
    return cheapest(builder, (_log_directly, _log_of_mantissa), x, goal, scale)


def log10(builder: Builder, x: Fixed, goal: Goal) -> Estimate:
    return log(builder, x, goal, 1 / mp.log(10))


def _log_directly(builder: Builder, x: Fixed, goal: Goal, scale: Real) -> Estimate:
    return piecewise(builder, curves.logarithm(scale), x, goal)


def _log_of_mantissa(builder: Builder, x: Fixed, goal: Goal, scale: Real) -> Estimate:
    parts = normalized(builder, x)
    octaves = of_exponent(builder, "log_octaves", parts, lambda exponent: exponent * LN2 * scale, goal.slack / 4)
    rest = piecewise(builder, curves.logarithm(scale), parts.mantissa, Goal.within(goal.slack - octaves.error))
    return finished(builder, total(builder, octaves, rest), goal)


def power(builder: Builder, x: Fixed, y: Fixed, goal: Goal) -> Estimate:
    if is_constant(y):
        return algebraic.power(builder, x, span_of(y).low, goal)
    if not x.high:
        return Estimate(x)
    base = value.assumed(builder, x, 1, x.high)
    greatest = behaviour("pow", span_of(base), span_of(y)).values.high
    slack = min(float(goal.slack / 16 / greatest), _SMALL)
    logarithm = log(builder, base, Goal.within(slack / 2 / size_of(y)))
    logarithm = bounded(builder, logarithm, *map(mp.log, span_of(base)))
    exponent, error = product(builder, logarithm, Estimate(y), slack / 2)
    return zero_if(builder, is_zero(builder, x), exp(builder, exponent, goal, error))
