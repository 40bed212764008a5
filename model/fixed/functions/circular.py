"""The trigonometric functions and their inverses."""

from collections.abc import Callable

from bittrue.model.fixed import value
from bittrue.model.fixed.functions import algebraic, curves
from bittrue.model.fixed.functions.costs import cheapest
from bittrue.model.fixed.functions.curves import HALF_PI, TURN, mp
from bittrue.model.fixed.functions.estimates import (
    Estimate,
    Goal,
    bit,
    bits_for,
    bounded,
    cut,
    finished,
    is_negative,
    low_bits,
    magnitude,
    nearest_integer,
    negated_if,
    number,
    product,
    span_of,
)
from bittrue.model.fixed.functions.octaves import normalized
from bittrue.model.fixed.functions.piecewise import piecewise
from bittrue.model.fixed.functions.ranges import behaviour
from bittrue.model.fixed.value import Fixed
from bittrue.model.ir.builder import Builder
from bittrue.model.ir.graph import Node
from bittrue.model.ir.ops import Op

_COARSEST = 1 / 8  # of a slack, so that an error cannot carry a value far from where it should be


def sin(builder: Builder, x: Fixed, goal: Goal, quarters: int = 0) -> Estimate:
    """The sine, so many quarter turns ahead."""
    return cheapest(builder, (_sin_directly, _sin_of_whole_wave, _sin_of_quarter_wave), x, goal, quarters)


def cos(builder: Builder, x: Fixed, goal: Goal) -> Estimate:
    return sin(builder, x, goal, 1)


def _sin_directly(builder: Builder, x: Fixed, goal: Goal, quarters: int) -> Estimate:
    return piecewise(builder, curves.sine(mp.one, quarters), x, goal)


def _phase(builder: Builder, x: Fixed, goal: Goal) -> Estimate:
    """As a share of a turn. The sine and the cosine of one angle share it."""
    slack = min(goal.slack, _COARSEST) / float(TURN)
    turns, error = product(builder, Estimate(x), number(builder, 1 / TURN), slack / 4)
    bits = bits_for(slack / 64)
    turns = value.rounded(builder, turns, bits)
    return Estimate(low_bits(builder, turns, bits), error + turns.step)


def _sin_of_whole_wave(builder: Builder, x: Fixed, goal: Goal, quarters: int) -> Estimate:
    phase, error = _phase(builder, x, goal)
    return piecewise(builder, curves.sine(TURN, quarters), phase, goal, error)


def _sin_of_quarter_wave(builder: Builder, x: Fixed, goal: Goal, quarters: int) -> Estimate:
    phase, error = _phase(builder, x, goal)
    inner = phase.fraction_bits - 2
    falling, negative = bit(builder, phase, inner), bit(builder, phase, inner + 1)
    if quarters:
        falling, negative = builder.apply(Op.NOT, falling), builder.apply(Op.XOR, falling, negative)
    rising = low_bits(builder, phase, inner)
    # Inverting the bits mirrors the phase to within a step, and needs no carry.
    mask = (1 << inner) - 1
    word = value.word_for(0, mask)
    inverted = builder.apply(Op.IXOR, builder.cast(rising.node, word), builder.constant(mask, word))
    folded = value.select(builder, Fixed(inverted, rising.fraction_bits, 0, mask), rising, falling)
    size, error = piecewise(builder, curves.sine(TURN, 0), folded, goal, error + phase.step)
    return Estimate(negated_if(builder, negative, size), error)


def tan(builder: Builder, x: Fixed, goal: Goal) -> Estimate:
    return cheapest(builder, (_tan_directly, _tan_as_quotient), x, goal)


def _tan_directly(builder: Builder, x: Fixed, goal: Goal) -> Estimate:
    return piecewise(builder, curves.TAN, x, goal)


def _tan_as_quotient(builder: Builder, x: Fixed, goal: Goal) -> Estimate:
    cosines = behaviour("cos", span_of(x)).values
    least, slack = float(cosines.nearest), min(goal.slack, _COARSEST)
    sine = sin(builder, x, Goal.within(slack * least / 4))
    cosine = bounded(builder, cos(builder, x, Goal.within(slack * least * least / 4)), *cosines)
    inherited = (sine.error + cosine.error / least) / (least - cosine.error)
    return algebraic.divide(builder, sine.value, cosine.value, goal.less(inherited)).off_by(inherited)


def asin(builder: Builder, x: Fixed, goal: Goal) -> Estimate:
    return cheapest(builder, (_arc_directly, _arc_by_halving), x, goal, False)


def acos(builder: Builder, x: Fixed, goal: Goal) -> Estimate:
    return cheapest(builder, (_arc_directly, _arc_by_halving), x, goal, True)


def _arc_directly(builder: Builder, x: Fixed, goal: Goal, of_cosine: bool) -> Estimate:
    return piecewise(builder, curves.arcsine(-1, 1) if of_cosine else curves.arcsine(1, 0), x, goal)


def _arc_by_halving(builder: Builder, x: Fixed, goal: Goal, of_cosine: bool) -> Estimate:
    """acos |x| is 2 asin sqrt((1 - |x|) / 2), in which the root takes the upright tangent."""
    slack, negative = min(goal.slack, _COARSEST), is_negative(builder, x)
    square = value.scaled(value.subtract(builder, value.integer(builder, 1), magnitude(builder, x)), -1)
    root = algebraic.sqrt(builder, square, Goal.within(slack / 10))
    root = bounded(builder, root, *map(mp.sqrt, span_of(square)))
    angle = piecewise(builder, curves.arcsine(2, 0), root.value, Goal.within(0.75 * slack), root.error)
    backward, (left, right) = (negative, (2, 0)) if of_cosine else (builder.apply(Op.NOT, negative), (-1, 1))
    return _turned(
        builder, angle, backward, lambda axis: value.select(builder, axis(left), axis(right), negative), goal
    )


def atan(builder: Builder, x: Fixed, goal: Goal) -> Estimate:
    return atan2(builder, x, value.integer(builder, 1), goal)


def atan2(builder: Builder, y: Fixed, x: Fixed, goal: Goal) -> Estimate:
    return cheapest(builder, (_atan_of_quotient, _atan_by_octants) if x.low > 0 else (_atan_by_octants,), y, x, goal)


def _atan_of_quotient(builder: Builder, y: Fixed, x: Fixed, goal: Goal) -> Estimate:
    slope = Estimate(y) if span_of(x) == (1, 1) else algebraic.divide(builder, y, x, Goal.within(goal.slack / 2))
    return piecewise(builder, curves.ATAN, slope.value, goal, slope.error)


def _atan_by_octants(builder: Builder, y: Fixed, x: Fixed, goal: Goal) -> Estimate:
    slack, below, leftward = min(goal.slack, _COARSEST), is_negative(builder, y), is_negative(builder, x)
    sides, lost = [Estimate(magnitude(builder, side)) for side in (y, x)], 0.0
    if radius := float(mp.hypot(span_of(y).nearest, span_of(x).nearest)):
        # Away from the origin, low bits matter little.
        sides = [cut(builder, side, slack * radius / 32) for side in sides]
        lost = 2 * sum(side.error for side in sides) / radius
    height, width = value.aligned(builder, *(side.value for side in sides))
    steep = value.less(builder, width, height)
    longer, shorter = value.select(builder, height, width, steep), value.select(builder, width, height, steep)
    longer = value.assumed(builder, longer, max(height.low, width.low), longer.high)
    parts = normalized(builder, longer, companion=shorter)
    slope = algebraic.quotient(builder, parts.companion, parts.mantissa, slack / 3)  # 0 at the origin
    slope = bounded(builder, slope, 0, 1)
    angle = piecewise(builder, curves.ATAN, slope.value, Goal.within(0.75 * slack - lost), slope.error)

    def nearest_axis(axis: Callable[[int], Fixed]) -> Fixed:
        upright, left = (value.select(builder, axis(-count), axis(count), below) for count in (1, 2))
        return value.select(builder, upright, value.select(builder, left, axis(0), leftward), steep)

    backward = builder.apply(Op.XOR, builder.apply(Op.XOR, steep, leftward), below)
    return _turned(builder, angle.off_by(lost), backward, nearest_axis, goal)


def _turned(
    builder: Builder, angle: Estimate, backward: Node, start: Callable[[Callable[[int], Fixed]], Fixed], goal: Goal
) -> Estimate:
    """The angle, measured from an axis. `start` chooses that, given the angle of so many quarter turns."""
    bits = bits_for(goal.slack / 2)
    axis = start(lambda quarters: value.integer(builder, nearest_integer(quarters * HALF_PI, bits), bits))
    summed = value.add(builder, axis, negated_if(builder, backward, angle.value))
    return finished(builder, Estimate(summed, angle.error + axis.step / 2), goal)
