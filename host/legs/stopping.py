"""Keeps the samples of a run that ends early."""

import contextlib
from collections.abc import Iterator, Mapping

from bittrue.base.errors import BittrueError
from bittrue.base.spool import Spool, stretches
from bittrue.host.legs.recording import Recording
from bittrue.host.results.trace import Trace
from bittrue.host.setup.job import Job
from bittrue.host.setup.options import FPGA


@contextlib.contextmanager
def keeping(job: Job, recordings: Mapping[str, Recording]) -> Iterator[None]:
    """An error or Ctrl-C leaves with a trace as its `partial`: that of the board, or else of the leg that got furthest.

    No model runs for it, so it has no probes.
    """
    try:
        yield
    except (BittrueError, KeyboardInterrupt) as stop:
        if counts := {name: len(recording) for name, recording in recordings.items() if len(recording)}:
            leg = FPGA if FPGA in counts else max(counts, key=counts.__getitem__)
            count = counts[leg]
            graph = job.traced.graph
            inputs = Spool(len(graph.arguments))
            for rows in stretches(count, job.width):
                inputs.append(job.inputs(rows).doubles)
            trace = Trace(graph.dt, (*graph.inputs, *graph.outputs), (inputs, recordings[leg].values))
            trace.ok, trace.warnings = False, (f"the run stopped with {count:,} of {len(job):,} samples",)
            vars(stop).update(partial=trace, leg=leg)
        raise
