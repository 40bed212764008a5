"""exp and tanh."""

import math

from bittrue.model.signals.elementary.coefficients import EXP_SERIES, LN2, LOG2_E, TANH_REACH, TANH_SERIES
from bittrue.model.signals.elementary.toolkit import (
    for_format,
    nearest_multiple,
    polynomial,
    sum_and_error,
    with_sign_of,
)
from bittrue.model.signals.functions import function
from bittrue.model.signals.primitives import exponent_of, power_of_two, where
from bittrue.model.signals.signal import Signal

# Beyond these, exp is zero or infinite, and tanh rounds to 1.
EXP_SATURATION = {32: 104.0, 64: 746.0}
_TANH_SATURATION = {32: 10.0, 64: 20.0}


def exp_parts(rough: Signal, head: Signal, tail: Signal | float = -0.0) -> tuple[Signal, Signal]:
    """m near 1 and an integer n, such that exp(head + tail) = m * 2**n. `rough` is close to head + tail."""
    ln2_head, ln2_tail = for_format(LN2)
    octaves = nearest_multiple(rough * for_format(LOG2_E))
    reduced_head = head - octaves * ln2_head
    reduced_tail = tail - octaves * ln2_tail
    reduced = reduced_head + reduced_tail
    linear, linear_error = sum_and_error(1.0, reduced_head)
    curve = (reduced * reduced) * polynomial(reduced, EXP_SERIES)
    mantissa = linear + ((linear_error + reduced_tail) + curve)
    return mantissa, octaves.astype(int)


def scaled(mantissa: Signal, exponent: Signal) -> Signal:
    """mantissa * 2**exponent, rounded once, even where that power is not a normal number."""
    scale = power_of_two(exponent)
    excess = power_of_two(exponent - exponent_of(scale))
    return (mantissa * excess) * scale


@function
def exp(x: Signal) -> Signal:
    """e to the power x, within 1 ULP.

    Args:
        x: A signal, number or array.
    """
    saturates = abs(x) > for_format(EXP_SATURATION)
    return where(saturates, where(x > 0.0, math.inf, 0.0), scaled(*exp_parts(x, x)))


@function
def tanh(x: Signal) -> Signal:
    """The hyperbolic tangent, within 2 ULP.

    Args:
        x: A signal, number or array.
    """
    size = abs(x)
    square = x * x
    near_zero = size + (size * square) * polynomial(square, TANH_SERIES)
    twice = size + size
    mantissa, exponent = exp_parts(twice, twice)
    near_one = 1.0 - 2.0 / (mantissa * power_of_two(exponent) + 1.0)
    return with_sign_of(
        x, where(size < TANH_REACH, near_zero, where(size < for_format(_TANH_SATURATION), near_one, 1.0))
    )
