"""Samples as the rows of numbers that test benches hold, and that drivers read and write.

A row has the inputs' elements. Where there are tunables, a flag follows that says whether any has changed, and then
their elements. A bench's row ends with the outputs'. A word that a double cannot hold is two numbers: the high and the
low 32 bits of its 64.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bittrue.model.evaluation.interpreter import Interpreter
from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ops import Number, Type
from bittrue.model.ir.ports import Array, Port, dtype_of, element_ports, spans
from bittrue.model.ir.rows import number_rows

_DOUBLE_DIGITS = 53
_HALF = np.uint64(32)


def in_halves(type_: Type) -> bool:
    return type_.integer and type_.bits > _DOUBLE_DIGITS


def defaults(port: Port, fmt: FloatFormat) -> list[Number]:
    """A tunable's, in the graph's format. Any other port has none."""
    values = list(port.default or ())
    if port.raw:  # its default is a value, and the graph takes the word
        values = port.numbers(np.array(values, float)).tolist()
    return fmt.round(np.array(values, float)).tolist() if port.type is Type.FLOAT else values


def row_length(ports: Sequence[Port]) -> int:
    """Without the flag."""
    return sum(port.size * (1 + in_halves(port.type)) for port in ports)


def row_layout(graph: Graph) -> str:
    """What a bench says of its rows."""
    tuning = ", whether the tunables change, the tunables," if any(port.tunable for port in graph.inputs) else ""
    halved = any(in_halves(port.type) for port in (*graph.inputs, *graph.outputs))
    halves = f" A word of over {_DOUBLE_DIGITS} bits is in two halves." if halved else ""
    return f"For each sample, the inputs{tuning} and then the outputs.{halves}"


def _columns(port: Port, numbers: NDArray[Any]) -> Array:
    if not in_halves(port.type):
        return numbers.astype(np.float64)
    words = numbers.astype(np.uint64)
    halves = np.stack([words >> _HALF, words & np.uint64(0xFFFF_FFFF)], axis=-1)
    return halves.reshape(len(words), 2 * port.size).astype(np.float64)


def _side_by_side(parts: Sequence[Array], samples: int) -> Array:
    return np.column_stack([np.empty((samples, 0)), *parts])


class InputRows:
    """Makes the rows for one run, a stretch at a time."""

    def __init__(self, graph: Graph) -> None:
        self._ports = list(spans(graph.inputs))
        tunables = [port for port in graph.inputs if port.tunable]
        parts = [_columns(port, np.array([defaults(port, graph.fmt)], dtype_of(port.type))) for port in tunables]
        self._tuned = _side_by_side(parts, 1)

    def __call__(self, cells: Array) -> Array:
        plain: list[Array] = []
        tunable: list[Array] = []
        for port, columns in self._ports:
            (tunable if port.tunable else plain).append(_columns(port, port.numbers(cells[:, columns])))
        if tunable:
            history = np.concatenate([self._tuned, np.column_stack(tunable)])
            bits, self._tuned = history.view(np.uint64), history[-1:]
            plain.append((bits[1:] != bits[:-1]).any(axis=1))
        return _side_by_side([*plain, *tunable], len(cells))


def output_cells(ports: Sequence[Port], rows: Array) -> Array:
    parts, start = [], 0
    for port in ports:
        numbers: NDArray[Any] = rows[:, start : (start := start + row_length([port]))]
        if in_halves(port.type):
            halves = numbers.astype(np.uint64)
            numbers = (halves[:, ::2] << _HALF | halves[:, 1::2]).view(dtype_of(port.type))
        parts.append(port.cells(numbers))
    return _side_by_side(parts, len(rows))


class Vectors:
    """A row for each sample: the inputs' elements, and the bit-true model's answers. The model runs at most once."""

    def __init__(self, graph: Graph, samples: Array) -> None:
        self._graph, self.samples = graph, samples

    @functools.cached_property
    def _cells(self) -> Array:
        floats = [port.type is Type.FLOAT for port in element_ports(self._graph.inputs)]
        return np.where(floats, self._graph.fmt.round(self.samples), self.samples)

    @functools.cached_property
    def inputs(self) -> list[list[Number]]:
        return list(number_rows(self._graph.inputs, self._cells))

    @functools.cached_property
    def outputs(self) -> list[list[Number]]:
        return list(map(Interpreter(self._graph).step, self.inputs))

    def __len__(self) -> int:
        return len(self.samples)

    def rows(self) -> Iterator[list[float]]:
        parts = [InputRows(self._graph)(self._cells)]
        for port, columns in spans(self._graph.outputs):
            parts.append(_columns(port, np.array([row[columns] for row in self.outputs], dtype_of(port.type))))
        yield from np.column_stack(parts).tolist()
