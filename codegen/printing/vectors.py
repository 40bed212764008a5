"""The samples that a test bench holds."""

import functools
from collections.abc import Iterator

import numpy as np

from bittrue.model.ir.graph import Graph
from bittrue.model.ir.interpreter import Interpreter
from bittrue.model.ir.ops import Number, Type
from bittrue.model.ir.ports import Array, element_ports

_PYTHON_TYPES = {Type.FLOAT: float, Type.INT: int, Type.BOOL: bool}


class Vectors:
    """A row for each sample: the inputs' elements, and the bit-true model's answers. The model runs at most once."""

    def __init__(self, graph: Graph, samples: Array) -> None:
        self._graph, self.samples = graph, samples

    @functools.cached_property
    def inputs(self) -> list[list[Number]]:
        types = [port.type for port in element_ports(self._graph.inputs)]
        rounded = np.where([type_ is Type.FLOAT for type_ in types], self._graph.fmt.round(self.samples), self.samples)
        return [[_PYTHON_TYPES[type_](x) for type_, x in zip(types, row, strict=True)] for row in rounded.tolist()]

    @functools.cached_property
    def outputs(self) -> list[list[Number]]:
        return list(map(Interpreter(self._graph).step, self.inputs))

    def __len__(self) -> int:
        return len(self.samples)

    def rows(self) -> Iterator[list[float]]:
        """Inputs and then outputs, all as doubles, which hold every type exactly."""
        for inputs, outputs in zip(self.inputs, self.outputs, strict=True):
            yield list(map(float, (*inputs, *outputs)))
