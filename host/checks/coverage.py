"""Measures coverage in a run of its own, so that no other run pays for it."""

import warnings

from bittrue.base.errors import BittrueWarning
from bittrue.base.spool import stretches
from bittrue.host.checks.precision import unrounded
from bittrue.host.results.coverage import Coverage, Outcome
from bittrue.host.setup.job import Job
from bittrue.model.evaluation.coverage import WHERE, Counting
from bittrue.model.ir.rows import number_rows
from bittrue.model.tracing.marks import marking


def coverage_of(job: Job) -> Coverage | None:
    """If the job asks for it. It is that of the bit-true model, or in fixed point, of the block in binary64."""
    if not job.traced.options.coverage:
        return None
    job = unrounded(job) if job.traced.plan else job
    with marking() as marks, warnings.catch_warnings(action="ignore", category=BittrueWarning):
        graph = job.traced.again(require=None).whole
    model = Counting(graph)
    for rows in stretches(len(job), job.width):
        for row in number_rows(graph.inputs, job.inputs(rows).floats):
            model.step(row)
    outcomes = [
        Outcome(kind, owner, name, side, *source, position, model.count(mark, side is not False))
        for (kind, owner, name, source, position), mark in marks.items()
        for side in ((True, False) if kind == WHERE else (None,))
    ]
    outcomes.sort(key=lambda one: one.kind == WHERE)
    return Coverage(tuple(outcomes), graph.charts)
