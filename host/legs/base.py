"""What every way of executing a block looks like from outside."""

import abc
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bittrue.host.setup.job import Change, Inputs, TracedBlock
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ops import Number
from bittrue.model.ir.ports import Array, Encoded
from bittrue.model.ir.rows import cell_rows, decode_rows, number_rows


@dataclass(frozen=True)
class LegOutputs:
    values: Array
    encoded: Encoded | None = None  # from hardware

    @classmethod
    def joined(cls, parts: Sequence["LegOutputs"]) -> "LegOutputs":
        batches = [part.encoded for part in parts if part.encoded]
        encoded = Encoded(*map(np.concatenate, zip(*batches, strict=True))) if batches else None
        return cls(np.concatenate([part.values for part in parts]), encoded)


class Leg(abc.ABC):
    """Its state carries over from one `run` to the next."""

    hardware = False

    def __init__(self, traced: TracedBlock) -> None:
        self._traced = traced
        self._graph = traced.graph

    @abc.abstractmethod
    def run(self, inputs: Inputs) -> LegOutputs: ...

    def reset(self) -> None:  # noqa: B027
        """For a leg that keeps state, and has no `change` of its own."""

    def stream(self, chunks: Iterable[Inputs]) -> Iterator[LegOutputs]:
        """The answers as they come, in batches of any size."""
        return map(self.run, chunks)

    def stretch(self, steps: int) -> int | None:
        """A leg that cannot go on from one `run` to the next says how many of a job's first samples it takes."""
        return None

    def change(self, change: Change) -> None:
        """Every leg takes a reset. One that cannot take other parameters is wrapped in a `ReopeningLeg`."""
        assert change.traced is self._traced and change.start is None
        self.reset()

    def warnings(self) -> list[str]:
        return []

    def facts(self) -> dict[str, Any]:
        """What the report says about how the leg ran. `how` says it in a line."""
        return {}

    def close(self) -> None:  # noqa: B027
        pass

    def _each_sample(
        self, step: Callable[[list[Any]], Sequence[Number]], values: Array, graph: Graph | None = None
    ) -> LegOutputs:
        """`step` takes and gives the numbers of the ports of `graph`, which by default is the leg's own."""
        graph = graph or self._graph
        return LegOutputs(cell_rows(graph.outputs, [step(row) for row in number_rows(graph.inputs, values)]))

    def _from_words(self, encoded: Encoded) -> LegOutputs:
        return LegOutputs(decode_rows(self._graph.outputs, encoded.words, self._graph.fmt, into=BINARY64), encoded)
