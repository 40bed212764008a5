"""Integer and REAL arithmetic, where Python's own differs."""

from array import array

DINT_MIN = -(2**31)
DINT_MAX = 2**31 - 1


def wrap(number: int, low: int = DINT_MIN, high: int = DINT_MAX) -> int:
    return ((number - low) & (high - low)) + low


def quotient(dividend: int, divisor: int) -> int:
    """Rounds toward zero."""
    magnitude = abs(dividend) // abs(divisor)
    return magnitude if (dividend < 0) == (divisor < 0) else -magnitude


def remainder(dividend: int, divisor: int) -> int:
    """Has the sign of the dividend."""
    magnitude = abs(dividend) % abs(divisor)
    return -magnitude if dividend < 0 else magnitude


def to_real(number: float) -> float:
    return array("f", (number,))[0]
