"""Division by a constant as a product that rounds exactly as the quotient does.

With p bits of precision, let X and C be the significands as whole numbers, and R = ceil(2**(3p + 1) / C). Then X R
exceeds the scaled quotient by less than X, and a quotient that is not a rounding boundary is further than that from
one. So both lie on the same side of every boundary. R has 2p + 2 bits, and takes two passes of the multiplier.

A quotient can be a tie only when it is subnormal. There the excess lies wholly in the p + 1 bits that the first
pass drops, so the tie shows. Elsewhere those bits may be all that tells a quotient from a tie, and count as set.
"""

from typing import NamedTuple

from bittrue.model.ir.floats import FloatFormat


class Half(NamedTuple):
    """p + 1 bits of a reciprocal: a float's word, and one more bit below it."""

    word: int
    last_bit: int


def reciprocal(divisor: int, fmt: FloatFormat) -> tuple[Half, Half] | None:
    """The low and the high half, for a divisor's word. None for a power of two, and unless both numbers are normal."""
    bits = fmt.fraction_bits
    sign, magnitude = divmod(divisor, 1 << (fmt.width - 1))
    field, fraction = divmod(magnitude, 1 << bits)
    inverse_field = 2 * fmt.bias - 1 - field
    if not (field and fraction and inverse_field > 0):
        return None
    high, low = divmod(-(-(1 << (3 * bits + 4)) // (1 << bits | fraction)), 1 << (bits + 2))
    # The low half's top bit lands in the exponent, and so becomes its leading bit.
    return Half(*divmod(low, 2)), Half(sign << (fmt.width - 1) | (inverse_field - 1 << bits) + (high >> 1), high & 1)
