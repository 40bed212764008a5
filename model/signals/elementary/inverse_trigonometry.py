"""asin, acos, atan and atan2."""

from bittrue.model.signals.elementary.coefficients import ASIN_SERIES, ATAN_HEADS, ATAN_SERIES, ATAN_TAILS, HALF_PI
from bittrue.model.signals.elementary.toolkit import (
    for_format,
    largest,
    negated_if,
    polynomial,
    sum_and_error,
    with_sign_of,
)
from bittrue.model.signals.functions import function
from bittrue.model.signals.primitives import look_up, sqrt, where
from bittrue.model.signals.signal import Signal


def _offset_arcsine(size: Signal, outer: Signal, quarters: Signal, factor: Signal) -> Signal:
    """quarters * pi/2 + factor * asin(s), where s is `size`, or sqrt((1 - size) / 2) if `outer`."""
    half_pi_head, half_pi_tail = for_format(HALF_PI)
    square = where(outer, 0.5 - 0.5 * size, size * size)
    linear = factor * where(outer, sqrt(square), size)
    head, head_error = sum_and_error(quarters * half_pi_head, linear)
    return head + (head_error + (quarters * half_pi_tail + linear * (square * polynomial(square, ASIN_SERIES))))


@function
def asin(x: Signal) -> Signal:
    """The arcsine, within 2 ULP.

    Args:
        x: From -1 to 1. Any other value gives NaN.
    """
    size = abs(x)
    outer = size > 0.5
    return with_sign_of(x, _offset_arcsine(size, outer, where(outer, 1.0, 0.0), where(outer, -2.0, 1.0)))


@function
def acos(x: Signal) -> Signal:
    """The arccosine, within 2 ULP.

    Args:
        x: From -1 to 1. Any other value gives NaN.
    """
    size = abs(x)
    outer, negative = size > 0.5, x < 0.0
    quarters = where(outer, where(negative, 2.0, 0.0), 1.0)
    return _offset_arcsine(size, outer, quarters, negated_if(negative, where(outer, 2.0, -1.0)))


def _direction(short: Signal, long: Signal, steep: Signal, leftward: Signal | bool) -> Signal:
    """The angle, from 0 to pi, of a vector with these sides. It is `steep` if the longer side is the upright one."""
    # Turning back by atan(1/2) needs only exact products, and leaves a slope within 1/3 of zero.
    turned = 3.0 * short > long
    rise = where(turned, (short + short) - long, short)
    run = where(turned, (long + long) + short, long)
    slope = negated_if(steep ^ leftward, rise) / run
    row = turned.astype(int) + where(steep, 2, 0) + where(leftward, 4, 0)
    head, head_error = sum_and_error(look_up(for_format(ATAN_HEADS), row, "atan_heads"), slope)
    tail = head_error + look_up(for_format(ATAN_TAILS), row, "atan_tails")
    square = slope * slope
    return head + (tail + (slope * square) * polynomial(square, ATAN_SERIES))


@function
def atan(x: Signal) -> Signal:
    """The arctangent, within 2 ULP.

    Args:
        x: A signal, number or array.
    """
    size = abs(x)
    steep = size > 1.0
    return with_sign_of(x, _direction(where(steep, 1.0, size), where(steep, size, 1.0), steep, False))


@function
def atan2(y: Signal, x: Signal) -> Signal:
    """The angle of the point (x, y), from -pi to pi, within 2 ULP.

    The sign of a zero is not read: atan2(-0.0, -1.0) is pi, and atan2(y, -0.0) is y if y is a zero.

    Args:
        y: The point's ordinate.
        x: Its abscissa.
    """
    width, height = abs(x), abs(y)
    steep, leftward = height > width, x < 0.0
    shorter, longer = where(steep, width, height), where(steep, height, width)
    scale = where(longer > largest() / 4.0, 0.25, 1.0)
    diagonal = shorter == longer  # two infinities have no quotient
    angle = _direction(where(diagonal, 1.0, shorter * scale), where(diagonal, 1.0, longer * scale), steep, leftward)
    return where((y == 0.0) & (x >= 0.0), y, negated_if(y < 0.0, angle))
