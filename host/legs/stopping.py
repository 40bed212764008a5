"""Keeps the samples of a run that ends early."""

import contextlib
from collections.abc import Iterator

from bittrue.base.errors import BittrueError
from bittrue.base.spool import Spool, stretches
from bittrue.host.legs.recording import Recording
from bittrue.host.results.trace import Trace
from bittrue.host.setup.job import Job


@contextlib.contextmanager
def keeping(job: Job, recording: Recording) -> Iterator[None]:
    """An error or Ctrl-C leaves with the trace so far as its `partial`. No model runs for it, so it has no probes."""
    try:
        yield
    except (BittrueError, KeyboardInterrupt) as stop:
        if len(recording):
            graph = job.traced.graph
            inputs = Spool(len(graph.arguments))
            for rows in stretches(len(recording), job.width):
                inputs.append(job.inputs(rows).doubles)
            trace = Trace(graph.dt, (*graph.inputs, *graph.outputs), (inputs, recording.values))
            trace.ok, trace.warnings = False, (f"the run stopped with {len(recording):,} of {len(job):,} samples",)
            vars(stop)["partial"] = trace
        raise
