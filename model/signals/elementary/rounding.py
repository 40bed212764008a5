"""ceil, round and sign. Integers stay integers."""

from bittrue.model.signals.elementary.toolkit import digits, is_float, with_sign_of
from bittrue.model.signals.functions import function, inlined
from bittrue.model.signals.primitives import floor, where
from bittrue.model.signals.signal import Signal


@inlined
def ceil(x: Signal) -> Signal:
    """The least whole number that is not below x.

    Args:
        x: A signal, number or array.
    """
    return -floor(-x) if is_float(x) else x


@function
def _round_half_even(x: Signal) -> Signal:
    """The nearest whole number, and of two the even one."""
    all_whole = 2.0 ** (digits() - 1)
    size = abs(x)
    return with_sign_of(x, where(size < all_whole, (size + all_whole) - all_whole, size))


@inlined
def round(x: Signal) -> Signal:
    """The nearest whole number, and of two the even one.

    Args:
        x: A signal, number or array.
    """
    return _round_half_even(x) if is_float(x) else x


@inlined
def sign(x: Signal) -> Signal:
    """1 above zero and -1 below. A zero or NaN passes unchanged.

    Args:
        x: A signal, number or array.
    """
    return where(x > 0, 1, x if x.dtype.kind == "u" else where(x < 0, -1, x))
