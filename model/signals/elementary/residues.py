"""The exact remainder of a division whose quotient has more digits than a float.

With x = m * 2**e and y = n * 2**f for whole mantissas m and n, the remainder is (m * 2**(e - f) mod n) * 2**f. The
arithmetic modulo n is done on floats that hold whole numbers, far from both underflow and overflow.
"""

from collections.abc import Callable

from bittrue.model.signals import scalars
from bittrue.model.signals.elementary.toolkit import digits, for_format, nearest_multiple, product_and_error
from bittrue.model.signals.loops import loop
from bittrue.model.signals.primitives import clip, exponent_of, floor, look_up, maximum, power_of_two, where
from bittrue.model.signals.signal import Signal

# The fewest that leave 2**strides within the reach of `Modulus.residue`, for exponents 276 and 2097 apart.
_SQUARINGS = {32: 3, 64: 5}


class Modulus:
    """A whole number of exactly `digits` bits. Residues take either sign, and are at most about half of it in size."""

    def __init__(self, value: Signal) -> None:
        self.value = value
        self._inverse = 1.0 / value

    def residue(self, high: Signal, low: Signal | float = 0.0) -> Signal:
        """Of the whole number high + low, which is no larger than a product of two residues."""
        times = floor(high * self._inverse)  # less than 2 from the true quotient
        product, error = product_and_error(times, self.value)
        upper, lower = high - product, low - error
        # Both parts are exact, but their sum may need a digit more until the last multiples are gone.
        return (upper - nearest_multiple((upper + lower) * self._inverse) * self.value) + lower

    def product(self, a: Signal, b: Signal) -> Signal:
        return self.residue(*product_and_error(a, b))


# Gives the residue of 2**(stride * strides), for an integer `strides`.
Powers = Callable[[Modulus, Signal], Signal]


def powers_by_squaring(modulus: Modulus, strides: Signal) -> Signal:
    first = modulus.residue(power_of_two(strides))
    return loop(for_format(_SQUARINGS), lambda _, power: modulus.product(power, power), first)


def powers_from_table(divisor: float) -> Powers:
    """For a constant divisor above zero, which the current format holds exactly."""
    numerator, denominator = divisor.as_integer_ratio()
    exponent = numerator.bit_length() - denominator.bit_length()
    mantissa = (numerator << digits()) >> numerator.bit_length()
    shifts = range(0, scalars.current_format().max_exponent - exponent + 1, _stride())
    residues = [float((pow(2, shift, mantissa) + mantissa // 2) % mantissa - mantissa // 2) for shift in shifts]
    return lambda _, strides: look_up(residues, strides, "power_residues")


def far_remainder(dividend: Signal, divisor: Signal, powers: Powers) -> Signal:
    """Exact for finite arguments with 0 < divisor <= dividend."""
    dividend_exponent, divisor_exponent = exponent_of(dividend), exponent_of(divisor)
    point = digits() - 1
    modulus = Modulus(_scaled(divisor, point - divisor_exponent))
    gap = maximum(dividend_exponent - divisor_exponent, 0)  # a table is read on the side not taken as well
    strides = floor(gap.astype(float) / _stride())
    shifted = _scaled(dividend, point - dividend_exponent) * power_of_two(gap - (strides * _stride()).astype(int))
    left = modulus.product(modulus.residue(shifted), powers(modulus, strides.astype(int)))
    return _scaled(where(left < 0.0, left + modulus.value, left), divisor_exponent - point)


def _stride() -> int:
    return 1 << for_format(_SQUARINGS)


def _scaled(x: Signal, exponent: Signal) -> Signal:
    """x * 2**exponent, in two steps, since no one normal factor spans from a subnormal number to a whole mantissa."""
    fmt = scalars.current_format()
    normal = clip(exponent, fmt.min_exponent, fmt.max_exponent)
    return x * power_of_two(exponent - normal) * power_of_two(normal)
