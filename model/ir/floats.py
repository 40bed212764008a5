"""IEEE 754 binary formats."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bittrue.base.errors import InputError, unknown


@dataclass(frozen=True)
class FloatFormat:
    """Hardware takes any widths, so that tiny formats can be tested exhaustively. Software takes the two below."""

    exponent_bits: int
    fraction_bits: int

    @property
    def width(self) -> int:
        return 1 + self.exponent_bits + self.fraction_bits

    @property
    def bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1

    @property
    def max_exponent(self) -> int:
        return self.bias

    @property
    def min_exponent(self) -> int:
        """The exponent of the smallest normal number."""
        return 1 - self.bias

    @property
    def largest(self) -> float:
        return math.ldexp(2.0 - 2.0**-self.fraction_bits, self.max_exponent)

    @property
    def name(self) -> str:
        return f"binary{self.width}"

    def round(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        with np.errstate(over="ignore", invalid="ignore"):
            return values.astype(f"f{self.width // 8}").astype(np.float64)

    def to_words(self, values: NDArray[np.float64]) -> NDArray[np.uint64]:
        """Bit patterns. Every NaN gets the same one, so that equal words mean equal values."""
        size = self.width // 8
        with np.errstate(over="ignore", invalid="ignore"):
            narrow = np.where(np.isnan(values), np.nan, values).astype(f"f{size}")
        return narrow.view(f"u{size}").astype(np.uint64)

    def from_words(self, words: NDArray[np.uint64]) -> NDArray[np.float64]:
        size = self.width // 8
        with np.errstate(invalid="ignore"):
            return words.astype(f"u{size}").view(f"f{size}").astype(np.float64)


BINARY32 = FloatFormat(8, 23)
BINARY64 = FloatFormat(11, 52)


def float_format(name: str) -> FloatFormat:
    formats = {candidate.name: candidate for candidate in (BINARY32, BINARY64)}
    if name not in formats:
        raise InputError(unknown("float format", str(name), formats))
    return formats[name]
