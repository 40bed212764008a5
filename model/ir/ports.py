"""Ports, and the formats of the words that cross them in hardware.

The host keeps samples as rows of cells, one double for each element. A cell holds the element's value, but for a `wide`
port, whose cell has the bits of its int64 or uint64. Such a cell may be copied, and is no number to compute with.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bittrue.base.errors import InputError
from bittrue.model.ir.floats import BINARY64, FloatFormat
from bittrue.model.ir.members import members_of
from bittrue.model.ir.ops import Number, Type

Array = NDArray[np.float64]
Words = NDArray[np.uint64]
Flags = NDArray[np.bool_]

MAX_WIDTH = 64
_DOUBLE_DIGITS = 53
_DTYPES: dict[Type, type] = {Type.FLOAT: np.float64, Type.INT: np.int32, Type.BOOL: np.bool_}


def dtype_of(type_: Type) -> np.dtype[Any]:
    """The narrowest NumPy type that holds it."""
    if type_ in _DTYPES:
        return np.dtype(_DTYPES[type_])
    size = next(size for size in (1, 2, 4, 8) if type_.bits <= 8 * size)
    return np.dtype(f"{'i' if type_.signed else 'u'}{size}")


def _extended(words: Words, word: Type) -> NDArray[Any]:
    """The integers that the low bits of `words` stand for, in 64 bits."""
    spare = MAX_WIDTH - word.bits
    top = words << np.uint64(spare)
    return top.view(np.int64) >> np.int64(spare) if word.signed else top >> np.uint64(spare)


@dataclass(frozen=True)
class QFormat:
    """Qm.n, with the sign counted among the integer bits, or UQm.n, which has no sign."""

    integer_bits: int
    fraction_bits: int
    signed: bool = True

    def __str__(self) -> str:
        return f"{'Q' if self.signed else 'UQ'}{self.integer_bits}.{self.fraction_bits}"

    @property
    def width(self) -> int:
        return self.integer_bits + self.fraction_bits

    @property
    def word(self) -> Type:
        return Type.word(self.width, self.signed)

    @property
    def resolution(self) -> float:
        return 2.0**-self.fraction_bits

    def encode(self, values: Array) -> tuple[Words, Flags]:
        """Words, rounded to nearest even and then saturated, and where they saturated. NaN gives 0."""
        with np.errstate(over="ignore", invalid="ignore"):
            steps = np.rint(np.ldexp(values, self.fraction_bits))
        word = self.word
        above, below = steps >= float(word.high + 1), steps < float(word.low)
        whole = np.where(above | below | np.isnan(steps), 0.0, steps).astype(np.int64 if self.signed else np.uint64)
        whole[above], whole[below] = word.high, word.low
        return whole.view(np.uint64) & np.uint64(2**self.width - 1), above | below

    def decode(self, words: Words, fmt: FloatFormat) -> Array:
        """The nearest values of `fmt`, in one rounding."""
        whole = _extended(words, self.word)
        return np.ldexp(whole.astype(f"f{fmt.width // 8}").astype(np.float64), -self.fraction_bits)

    def widened_for(self, values: Array) -> "QFormat | None":
        """The nearest format that holds all of `values`: of the same width if that leaves it any fraction."""
        values = values[~np.isnan(values)]
        extremes = np.array([values.min(initial=0.0), values.max(initial=0.0)])
        signed = self.signed or bool(self.encode(extremes)[1][0])
        for integer_bits in range(max(self.integer_bits, signed), MAX_WIDTH + 1):
            width = self.width if integer_bits < self.width else min(integer_bits + self.fraction_bits, MAX_WIDTH)
            candidate = QFormat(integer_bits, width - integer_bits, signed)
            if not candidate.encode(extremes)[1].any():
                return candidate
        return None


DEFAULT_FORMAT = QFormat(16, 16)
_FORMS = "Qm.n, as in Q16.16, UQm.n for one with no sign, or float"


def _as_in_simulink(spelling: str) -> str | None:
    """Our name for sfix16_En13, ufix16_En13 or fixdt(1,16,13)."""
    compact = "".join(spelling.split())
    match = re.fullmatch(r"([su])fix(\d\d?)(?:_en(\d\d?))?|fixdt\(([01]),(\d\d?),(\d\d?)\)", compact, re.ASCII)
    if not match:
        return None
    sign, width, fraction = match.groups("0")[:3] if match[1] else match.groups()[3:]
    signed = sign in "s1"
    fixed = QFormat(max(int(width) - int(fraction), int(signed)), int(fraction), signed)
    return f"{fixed}, which holds the same values" if 2 <= fixed.width <= MAX_WIDTH else None


def port_format(text: str) -> QFormat | None:
    """None stands for `float`."""
    spelling = text.strip().lower() if isinstance(text, str) else ""
    if spelling == "float":
        return None
    match = re.fullmatch(r"(u?)q([0-9]{1,4})\.([0-9]{1,4})", spelling)
    if not match:
        raise InputError(f"{text!r} is not a port format; write {_as_in_simulink(spelling) or _FORMS}")
    fixed = QFormat(int(match[2]), int(match[3]), signed=not match[1])
    if fixed.signed and fixed.integer_bits < 1:
        raise InputError(f"{fixed} has no sign: m in Qm.n counts the sign bit, so it is at least 1; or write U{fixed}")
    if not 2 <= fixed.width <= MAX_WIDTH:
        raise InputError(f"{fixed} has {fixed.width} bits; a port has 2 to {MAX_WIDTH}")
    return fixed


class Encoded(NamedTuple):
    words: Words
    saturated: Flags
    nan: Flags


@dataclass(frozen=True)
class Port:
    name: str
    shape: tuple[int, ...] = ()
    type: Type = Type.FLOAT
    fixed: QFormat | None = None  # None where the word crosses unconverted
    unit: str = ""
    description: str = ""
    default: tuple[Number, ...] | None = None  # a tunable's elements
    range: tuple[float, float] | None = None  # of an input, where it is declared
    tolerance: tuple[float, float] | None = None  # an output's atol and rtol, from a fixed-point plan
    alarm: bool = False  # a Boolean output that says that the others cannot be trusted

    @property
    def tunable(self) -> bool:
        return self.default is not None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def format(self) -> str:
        return str(self.fixed or self.type)

    @property
    def columns(self) -> list[str]:
        return element_names(self.name, self.shape)

    def width(self, fmt: FloatFormat) -> int:
        """Bits of one element."""
        return (self.fixed or self.type).width or fmt.width

    def word_bytes(self, fmt: FloatFormat) -> int:
        return -(-self.width(fmt) // 8)

    @property
    def raw(self) -> bool:
        """Whether the graph sees the word of its fixed-point format, where the host sees what that stands for."""
        return self.fixed is not None and self.type.integer

    @property
    def converted(self) -> QFormat | None:
        """Its format, if hardware must convert between that and the graph's floats."""
        return None if self.raw else self.fixed

    @property
    def wide(self) -> bool:
        """Whether a double cannot hold all its values, so that its cells hold their 64 bits instead."""
        return self.type.integer and not self.fixed and self.type.bits > _DOUBLE_DIGITS

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of its values, as users see them."""
        return np.dtype(object) if self.type.members else dtype_of(Type.FLOAT if self.fixed else self.type)

    @property
    def real(self) -> bool:
        """Whether users see floats in it."""
        return self.type is Type.FLOAT or self.fixed is not None

    @property
    def discrete(self) -> bool:
        """Whether users see a word or a mode in it, of which one value is no nearer right than another."""
        return self.type.kind in ("word", "mode") and not self.fixed

    def values(self, cells: Array) -> NDArray[Any]:
        """What users see in its cells."""
        if self.type.members:
            return members_of(self.type, cells)
        return cells.view(self.dtype) if self.wide else cells.astype(self.dtype, copy=False)

    def numbers(self, cells: Array) -> NDArray[Any]:
        """What the graph sees in its cells."""
        if self.fixed and self.raw:
            return _extended(self.fixed.encode(cells)[0], self.type).astype(dtype_of(self.type))
        return cells.astype(dtype_of(self.type)) if self.type.members else self.values(cells)

    def cells(self, numbers: ArrayLike) -> Array:
        """The cells for the graph's numbers."""
        if self.wide:
            return np.asarray(numbers, self.dtype).view(np.float64)
        doubles = np.asarray(numbers, np.float64)
        return np.ldexp(doubles, -self.fixed.fraction_bits) if self.fixed and self.raw else doubles

    def encode(self, cells: Array, fmt: FloatFormat) -> Encoded:
        if self.wide:
            unflagged = np.zeros(cells.shape, bool)
            return Encoded(cells.view(np.uint64) & np.uint64(2**self.type.bits - 1), unflagged, unflagged)
        nan = np.isnan(cells)
        if self.type is Type.BOOL:
            return Encoded((cells != 0).astype(np.uint64), np.zeros_like(nan), nan)
        if self.type is Type.FLOAT and not self.fixed:
            return Encoded(fmt.to_words(cells), np.zeros_like(nan), nan)
        return Encoded(*(self.fixed or QFormat(self.type.bits, 0, self.type.signed)).encode(cells), nan)

    def decode(self, words: Words, fmt: FloatFormat, *, into: FloatFormat) -> Array:
        """The cells for words from a core that computes in `fmt`. What it takes as a float is rounded to `into`."""
        if self.fixed:
            return self.fixed.decode(words, BINARY64 if self.raw else into)
        if self.type is Type.FLOAT:
            return fmt.from_words(words)
        return self.cells(_extended(words, Type.INT if self.type is Type.BOOL else self.type))


def element_names(name: str, shape: tuple[int, ...]) -> list[str]:
    return [name + "".join(f"[{i}]" for i in index) for index in np.ndindex(shape)]


def spans(ports: Iterable[Port]) -> Iterator[tuple[Port, slice]]:
    """Each port with its columns, in a row that holds the elements of them all."""
    start = 0
    for port in ports:
        yield port, slice(start, start + port.size)
        start += port.size


def element_ports(ports: Sequence[Port]) -> list[Port]:
    """The port of each column."""
    return [port for port in ports for _ in range(port.size)]
