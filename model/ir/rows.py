"""Whole samples: rows of the ports' cells, as words, as the graph's numbers, and as users see them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.ops import Number, Type
from bittrue.model.ir.ports import Array, Encoded, Port, Words, spans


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


def number_rows(ports: Sequence[Port], cells: Array) -> Iterator[list[Any]]:
    """Rows of the Python numbers that the graph takes."""
    typed = [(port, columns) for port, columns in spans(ports) if port.type is not Type.FLOAT]
    for start in range(0, len(cells), 4096):
        chunk = cells[start : start + 4096]
        rows = chunk.astype(object) if typed else chunk
        for port, columns in typed:
            rows[:, columns] = port.numbers(chunk[:, columns])
        yield from rows.tolist()


def cell_rows(ports: Sequence[Port], numbers: Sequence[Sequence[Number]]) -> Array:
    """The cells for rows of the Python numbers that the graph gives."""
    cells = np.array(numbers, np.float64).reshape(len(numbers), sum(port.size for port in ports))
    for port, columns in spans(ports):
        if (port.wide or port.raw) and len(numbers):
            cells[:, columns] = port.cells([row[columns] for row in numbers])
    return cells


def as_doubles(ports: Sequence[Port], cells: Array) -> Array:
    """Rows to compute with or to plot: a wide word becomes the nearest double."""
    wide = [(port, columns) for port, columns in spans(ports) if port.wide]
    doubles = cells.copy() if wide else cells
    for port, columns in wide:
        doubles[:, columns] = port.values(cells[:, columns])
    return doubles


def named_values(ports: Sequence[Port], row: Array) -> dict[str, Any]:
    """One sample by port: a Python number of the port's type, or an array."""
    arrays = {port: port.values(row[columns]).reshape(port.shape).copy() for port, columns in spans(ports)}
    return {port.name: array if port.shape else array.item() for port, array in arrays.items()}
