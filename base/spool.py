"""Rows that may outgrow memory."""

import tempfile
import weakref
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bittrue.base.errors import ToolError

_IN_MEMORY = 4 << 20  # bytes
_CHUNK_VALUES = 1 << 17


class Rows(Protocol):
    """An array, or anything that gives stretches of one."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> NDArray[Any]: ...


def chunk_rows(width: int) -> int:
    """How many rows of this width to handle at once."""
    return max(1, min(8192, _CHUNK_VALUES // max(width, 1)))


def stretches(count: int, width: int) -> Iterator[slice]:
    size = chunk_rows(width)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


class Spool:
    """Grows at its end, and moves to a temporary file once it is large."""

    def __init__(self, width: int, dtype: DTypeLike = np.float64) -> None:
        self._width, self._dtype = width, np.dtype(dtype)
        self._count = 0
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY, prefix="bittrue-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._count

    def append(self, rows: NDArray[Any]) -> None:
        try:
            self._seek(self._count)
            self._file.write(np.ascontiguousarray(rows, self._dtype).tobytes())
        except OSError as error:
            folder = tempfile.gettempdir()
            raise ToolError(f"cannot keep a long run in {folder}: {error.strerror}. TMPDIR chooses another") from error
        self._count += len(rows)

    def truncate(self, count: int) -> None:
        self._count = min(self._count, count)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        wanted = range(self._count)[rows]
        self._seek(wanted.start)
        data = self._file.read(len(wanted) * self._width * self._dtype.itemsize)
        return np.frombuffer(data, self._dtype).reshape(len(wanted), self._width)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.array, (self[:],)

    def _seek(self, row: int) -> None:
        self._file.seek(row * self._width * self._dtype.itemsize)
