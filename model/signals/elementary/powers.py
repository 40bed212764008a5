"""pow and hypot."""

import math

from bittrue.model.signals import scalars
from bittrue.model.signals.elementary.exponential import EXP_SATURATION, exp_parts, scaled
from bittrue.model.signals.elementary.logarithm import has_finite_log, long_log
from bittrue.model.signals.elementary.toolkit import for_format, largest, negated_if, upper_half
from bittrue.model.signals.functions import function
from bittrue.model.signals.primitives import clip, floor, maximum, sqrt, where
from bittrue.model.signals.signal import Signal

# This power of any number but 1 is zero or infinite.
_SATURATING_POWER = 2.0**64


def _unsigned_power(base: Signal, y: Signal) -> Signal:
    power = clip(y, -_SATURATING_POWER, _SATURATING_POWER)
    power_head = upper_half(power)
    rough_log, log_head, log_tail = long_log(base)
    rough_product = power * rough_log
    product_head = power_head * log_head
    product_tail = (power - power_head) * log_head + power * log_tail
    unsaturated = scaled(*exp_parts(rough_product, product_head, product_tail))
    saturated = where((base > 1.0) ^ (y < 0.0), math.inf, 0.0)
    return where(
        has_finite_log(base), where(abs(rough_product) > for_format(EXP_SATURATION), saturated, unsaturated), saturated
    )


@function
def pow(x: Signal, y: Signal) -> Signal:
    """x to the power y, within 2 ULP.

    Args:
        x: The base.
        y: The exponent. With a negative base it must be whole, or the result is NaN.
    """
    base = abs(x)
    whole = floor(y) == y
    half = 0.5 * y
    negative = (x < 0.0) & whole & (floor(half) != half)
    undefined = (x != x) | (y != y) | ((x < 0.0) & has_finite_log(base) & ~whole)
    return where(
        (y == 0.0) | (x == 1.0), 1.0, where(undefined, math.nan, negated_if(negative, _unsigned_power(base, y)))
    )


@function
def hypot(x: Signal, y: Signal) -> Signal:
    """sqrt(x^2 + y^2), within 2 ULP, even where the squares are out of range.

    Args:
        x: One side of the right triangle.
        y: The other.
    """
    max_exponent = scalars.current_format().max_exponent
    safe, shift = 2.0 ** (max_exponent // 2 - 10), 2.0 ** (3 * max_exponent // 4)
    longer = maximum(abs(x), abs(y))
    huge, tiny = longer > safe, longer < 1.0 / safe
    scale = where(huge, 1.0 / shift, where(tiny, shift, 1.0))
    unscale = where(huge, shift, where(tiny, 1.0 / shift, 1.0))
    across, up = x * scale, y * scale
    infinite = (abs(x) > largest()) | (abs(y) > largest())
    return where(infinite, math.inf, sqrt(across * across + up * up) * unscale)
