"""Ports, and the formats of the words that cross them in hardware."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bittrue.base.errors import InputError
from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.ops import Type

Array = NDArray[np.float64]
Words = NDArray[np.uint64]
Flags = NDArray[np.bool_]

MAX_WIDTH = 64
DTYPES: dict[Type, type] = {Type.FLOAT: np.float64, Type.INT: np.int32, Type.BOOL: np.bool_}


@dataclass(frozen=True)
class QFormat:
    """Qm.n: signed, with the sign counted among the integer bits."""

    integer_bits: int
    fraction_bits: int

    def __str__(self) -> str:
        return f"Q{self.integer_bits}.{self.fraction_bits}"

    @property
    def width(self) -> int:
        return self.integer_bits + self.fraction_bits

    @property
    def resolution(self) -> float:
        return 2.0**-self.fraction_bits

    def encode(self, values: Array) -> tuple[Words, Flags]:
        """Words, rounded to nearest even and then saturated, and where they saturated. NaN gives 0."""
        with np.errstate(over="ignore", invalid="ignore"):
            steps = np.rint(np.ldexp(values, self.fraction_bits))
        end = 2 ** (self.width - 1)
        above, below = steps >= float(end), steps < -float(end)
        whole = np.where(above | below | np.isnan(steps), 0.0, steps).astype(np.int64)
        whole[above], whole[below] = end - 1, -end
        return whole.view(np.uint64) & np.uint64(2**self.width - 1), above | below

    def decode(self, words: Words, fmt: FloatFormat) -> Array:
        """The nearest values of `fmt`, in one rounding."""
        spare = MAX_WIDTH - self.width
        whole = (words << np.uint64(spare)).view(np.int64) >> np.int64(spare)
        return np.ldexp(whole.astype(f"f{fmt.width // 8}").astype(np.float64), -self.fraction_bits)

    def widened_for(self, values: Array) -> "QFormat | None":
        """The nearest format that holds all of `values`: of the same width if that leaves it any fraction."""
        values = values[~np.isnan(values)]
        extremes = np.array([values.min(initial=0.0), values.max(initial=0.0)])
        for integer_bits in range(self.integer_bits, MAX_WIDTH + 1):
            width = self.width if integer_bits < self.width else min(integer_bits + self.fraction_bits, MAX_WIDTH)
            candidate = QFormat(integer_bits, width - integer_bits)
            if not candidate.encode(extremes)[1].any():
                return candidate
        return None


DEFAULT_FORMAT = QFormat(16, 16)
INTEGER_FORMAT = QFormat(32, 0)
_FORMS = "Qm.n, as in Q16.16, or float"


def _as_in_simulink(spelling: str) -> str | None:
    """Our name for sfix16_En13 or fixdt(1,16,13). Ports are signed, so an unsigned type needs one more bit."""
    compact = "".join(spelling.split())
    match = re.fullmatch(r"([su])fix(\d\d?)(?:_en(\d\d?))?|fixdt\(([01]),(\d\d?),(\d\d?)\)", compact, re.ASCII)
    if not match:
        return None
    sign, width, fraction = match.groups("0")[:3] if match[1] else match.groups()[3:]
    fixed = QFormat(max(int(width) + (sign in "u0") - int(fraction), 1), int(fraction))
    return f"{fixed}, which holds the same values" if 2 <= fixed.width <= MAX_WIDTH else None


def port_format(text: str) -> QFormat | None:
    """None stands for `float`."""
    spelling = text.strip().lower() if isinstance(text, str) else ""
    if spelling == "float":
        return None
    match = re.fullmatch(r"q([0-9]{1,4})\.([0-9]{1,4})", spelling)
    if not match:
        raise InputError(f"{text!r} is not a port format; write {_as_in_simulink(spelling) or _FORMS}")
    fixed = QFormat(int(match[1]), int(match[2]))
    if fixed.integer_bits < 1:
        raise InputError(f"{fixed} has no sign: m in Qm.n counts the sign bit, so it is at least 1")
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

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def format(self) -> str:
        return str(self.fixed or self.type.kind)

    @property
    def columns(self) -> list[str]:
        return element_names(self.name, self.shape)

    def width(self, fmt: FloatFormat) -> int:
        """Bits of one element."""
        return (self.fixed or self.type).width or fmt.width

    def word_bytes(self, fmt: FloatFormat) -> int:
        return -(-self.width(fmt) // 8)

    def encode(self, values: Array, fmt: FloatFormat) -> Encoded:
        nan = np.isnan(values)
        if self.type is Type.BOOL:
            return Encoded((values != 0).astype(np.uint64), np.zeros_like(nan), nan)
        if self.type is Type.FLOAT and not self.fixed:
            return Encoded(fmt.to_words(values), np.zeros_like(nan), nan)
        return Encoded(*(self.fixed or INTEGER_FORMAT).encode(values), nan)

    def decode(self, words: Words, fmt: FloatFormat, *, into: FloatFormat) -> Array:
        """The values of words from a core that computes in `fmt`, rounded to `into`."""
        if self.fixed:
            return self.fixed.decode(words, into)
        if self.type is Type.FLOAT:
            return fmt.from_words(words)
        return words.astype(np.uint32).view(np.int32).astype(np.float64)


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


def encode_rows(ports: Sequence[Port], values: Array, fmt: FloatFormat) -> Encoded:
    """The words of whole samples, with a column of flags for each port, as hardware raises them."""
    words = np.empty(values.shape, np.uint64)
    saturated, nan = np.empty((2, len(values), len(ports)), bool)
    for k, (port, columns) in enumerate(spans(ports)):
        encoded = port.encode(values[:, columns], fmt)
        words[:, columns], saturated[:, k], nan[:, k] = encoded.words, encoded.saturated.any(1), encoded.nan.any(1)
    return Encoded(words, saturated, nan)


def decode_rows(ports: Sequence[Port], words: Words, fmt: FloatFormat, *, into: FloatFormat) -> Array:
    values = np.empty(words.shape)
    for port, columns in spans(ports):
        values[:, columns] = port.decode(words[:, columns], fmt, into=into)
    return values


def named_values(ports: Sequence[Port], row: Array) -> dict[str, Any]:
    """One sample by port: a Python number of the port's type, or an array."""
    arrays: dict[Port, NDArray[Any]] = {
        port: row[columns].astype(DTYPES[port.type]).reshape(port.shape) for port, columns in spans(ports)
    }
    return {port.name: array if port.shape else array.item() for port, array in arrays.items()}
