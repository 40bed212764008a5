"""A leg's answers to a job, kept in bounded memory."""

import time
from collections.abc import Iterator

import numpy as np

from bittrue.base.progress import Progress
from bittrue.base.spool import Spool, chunk_rows
from bittrue.host.legs.base import Leg, LegOutputs
from bittrue.host.setup.job import Inputs, Job
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ports import Encoded

_BRISK = 0.2  # seconds; chunks grow until one takes this long, so that slow legs still show progress


class Recording:
    def __init__(self, graph: Graph, *, hardware: bool) -> None:
        elements, ports = len(graph.results), len(graph.outputs)
        self.values = Spool(elements)
        self._encoded = [Spool(elements, np.uint64), Spool(ports, bool), Spool(ports, bool)] if hardware else []

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice) -> LegOutputs:
        encoded = Encoded(*(part[rows] for part in self._encoded)) if self._encoded else None
        return LegOutputs(self.values[rows], encoded)

    def append(self, answers: LegOutputs) -> None:
        """An interrupted append leaves nothing behind, since `values` grows last."""
        for spool, rows in zip(self._encoded, answers.encoded or (), strict=True):
            spool.truncate(len(self))
            spool.append(rows)
        self.values.append(answers.values)


def record(name: str, leg: Leg, job: Job, into: Recording | None = None) -> Recording:
    """Runs the samples of the job that `into` still lacks. If the run stops early, `into` has all that arrived."""
    recording = Recording(job.traced.graph, hardware=leg.hardware) if into is None else into
    if (stretch := leg.stretch(len(job))) is not None:
        recording.append(leg.run(job.inputs(slice(stretch))))
        return recording
    first = len(recording)
    with Progress(name, len(job) - first) as progress:
        for change, rows in job.segments(first):
            if change:
                leg.change(change)
            for answers in leg.stream(_chunks(job, rows)):
                recording.append(answers)
                progress.reached(len(recording) - first)
    return recording


def _chunks(job: Job, rows: range) -> Iterator[Inputs]:
    start, size = rows.start, 64
    while start < rows.stop:
        size = min(size, chunk_rows(job.width), rows.stop - start)
        began = time.monotonic()
        yield job.inputs(slice(start, start + size))
        start += size
        size *= 2 if time.monotonic() - began < _BRISK else 1
