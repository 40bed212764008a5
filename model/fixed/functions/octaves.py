"""Range reduction by powers of two: shifting a value up to a mantissa, and a result back down."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from bittrue.model.fixed import value
from bittrue.model.fixed.functions.curves import Real
from bittrue.model.fixed.functions.estimates import Estimate, Goal, bits_for, is_zero, nearest_integer
from bittrue.model.fixed.value import Fixed
from bittrue.model.ir.builder import Builder
from bittrue.model.ir.graph import Node


class Stage(NamedTuple):
    places: int
    shifts: Node


class Normalized(NamedTuple):
    """x is mantissa * 2^exponent, shifted down by each stage that shifts. If x is 0, the mantissa means nothing."""

    mantissa: Fixed
    exponent: int
    stages: list[Stage]
    companion: Fixed  # scaled as x was


def normalized(builder: Builder, x: Fixed, stride: int = 1, companion: Fixed | None = None) -> Normalized:
    """The mantissa is from 1 to 2^stride. x is not below 0, and `companion` has its step and lies from 0 to x."""
    x = value.rounded(builder, x, x.fraction_bits + x.fraction_bits % stride)
    point, least = ((max(end, 1).bit_length() - 1) // stride * stride for end in (x.high, x.low))
    values, stages, left = [x, companion or x], [], point - least
    while left:
        places = (left // stride + 1) // 2 * stride
        room = point + stride - places
        shifts = is_zero(builder, value.rounded(builder, values[0], x.fraction_bits - room))
        for k, one in enumerate(values):
            raised = value.scaled(value.assumed(builder, one, 0, (1 << room) - 1), places)
            values[k] = value.select(builder, raised, one, shifts)
        stages.append(Stage(places, shifts))
        left -= places
    exponent = point - x.fraction_bits
    mantissa = value.assumed(builder, values[0], 1 << point, (1 << (point + stride)) - 1)
    return Normalized(value.scaled(mantissa, -exponent), exponent, stages, value.scaled(values[1], -exponent))


def shifted_down(builder: Builder, x: Estimate, stages: Sequence[Stage], goal: Goal) -> Estimate:
    """And rounded. One spare bit is enough for the shifts to lose nothing that the rounding would see."""
    shifted = value.rounded(builder, x.value, goal.bits + 1)
    for places, shifts in stages:
        lower = value.rounded(builder, value.scaled(shifted, -places), goal.bits + 1)
        shifted = value.select(builder, lower, shifted, shifts)
    return Estimate(value.rounded(builder, shifted, goal.bits, nearest=True), x.error + goal.half_step)


def of_exponent(builder: Builder, name: str, x: Normalized, function: Callable[[int], Real], slack: float) -> Estimate:
    """A function of the mantissa's whole exponent, from a table."""
    index, exponents = value.integer(builder, 0), [x.exponent]
    for places, shifts in x.stages:
        digit = value.select(builder, value.integer(builder, len(exponents)), value.integer(builder, 0), shifts)
        index = value.add(builder, index, digit)
        exponents += [exponent - places for exponent in exponents]
    bits = bits_for(2 * slack)
    entries = [nearest_integer(function(exponent), bits) for exponent in exponents]
    found = value.looked_up(builder, name, entries, index, bits)
    return Estimate(found, found.step / 2)
