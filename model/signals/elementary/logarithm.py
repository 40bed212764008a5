"""log and log10, and the longer logarithm that pow needs."""

import math

from bittrue.model.signals import scalars
from bittrue.model.signals.elementary.coefficients import (
    LN2,
    LOG10_E,
    LOG_HEADS,
    LOG_INTERVALS,
    LOG_INVERSES,
    LOG_SERIES,
    LOG_TAILS,
    POW_SERIES,
)
from bittrue.model.signals.elementary.toolkit import (
    digits,
    for_format,
    largest,
    nearest_multiple,
    polynomial,
    sum_and_error,
    upper_half,
)
from bittrue.model.signals.functions import function
from bittrue.model.signals.primitives import exponent_of, look_up, power_of_two, where
from bittrue.model.signals.signal import Signal


def has_finite_log(x: Signal) -> Signal:
    return (x > 0.0) & (x <= largest())


def _reduce(x: Signal) -> tuple[Signal, Signal, Signal]:
    """A head, a tail and r, such that ln x = head + tail + ln(1 + r). r is exact, and |r| < 1 / LOG_INTERVALS."""
    exponent = exponent_of(x)
    subnormal = x < 2.0 ** scalars.current_format().min_exponent
    lifted = where(subnormal, x * 2.0 ** digits(), x)
    # From 2 to 4, since every normal number is brought there by a normal power of two.
    mantissa = lifted * power_of_two(where(subnormal, 1 - digits(), 1) - exponent)
    position = mantissa * (LOG_INTERVALS / 2) - (LOG_INTERVALS - 0.5)
    row = where(has_finite_log(x), position.astype(int), 0)
    inverse = look_up(for_format(LOG_INVERSES), row, "log_inverses")
    centre = nearest_multiple(mantissa, 2 / LOG_INTERVALS)
    reduced = (centre * inverse - 1.0) + (mantissa - centre) * inverse
    ln2_head, ln2_tail = for_format(LN2)
    octaves = exponent.astype(float)
    table_head = octaves * ln2_head + look_up(for_format(LOG_HEADS), row, "log_heads")
    table_tail = octaves * ln2_tail + look_up(for_format(LOG_TAILS), row, "log_tails")
    return table_head, table_tail, reduced


def _log_parts(x: Signal) -> tuple[Signal, Signal]:
    table_head, table_tail, reduced = _reduce(x)
    head, head_error = sum_and_error(table_head, reduced)
    tail = (head_error + table_tail) + (reduced * reduced) * polynomial(reduced, LOG_SERIES)
    return head, tail


def long_log(x: Signal) -> tuple[Signal, Signal, Signal]:
    """ln x roughly, and to about ten more bits than the format has, as a head of half the digits and a tail."""
    table_head, table_tail, reduced = _reduce(x)
    coarse = nearest_multiple(reduced, 2.0 ** -(digits() // 2) / LOG_INTERVALS)
    square_head = (-0.5 * coarse) * coarse
    square_tail = (0.5 * (coarse - reduced)) * (coarse + reduced)
    rest = (table_tail + square_tail) + (reduced * (reduced * reduced)) * polynomial(reduced, POW_SERIES)
    rough_log = ((table_head + reduced) + square_head) + rest
    log_head = upper_half(rough_log)
    # From the largest term down, so that each sum cancels and loses next to nothing.
    log_tail = (((table_head - log_head) + reduced) + square_head) + rest
    return rough_log, log_head, log_tail


def _with_special_values(x: Signal, logarithm: Signal) -> Signal:
    return where(has_finite_log(x), logarithm, where(x == 0.0, -math.inf, where(x < 0.0, math.nan, x)))


@function
def log(x: Signal) -> Signal:
    """The natural logarithm, within 1 ULP.

    Args:
        x: A signal, number or array.
    """
    head, tail = _log_parts(x)
    return _with_special_values(x, head + tail)


@function
def log10(x: Signal) -> Signal:
    """The logarithm to base 10, within 1 ULP.

    Args:
        x: A signal, number or array.
    """
    head, tail = _log_parts(x)
    factor_head, factor_tail = for_format(LOG10_E)
    upper = upper_half(head)
    lower = (head - upper) + tail
    return _with_special_values(x, upper * factor_head + (lower * factor_head + (head + tail) * factor_tail))
