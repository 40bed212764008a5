"""The same job at another precision: with no rounding, which gives the true outputs, or in binary32."""

import dataclasses

from bittrue.base.spool import Rows, Spool, stretches
from bittrue.host.checks.tolerance import Band
from bittrue.host.legs.model_legs import outputs_of
from bittrue.host.results.findings import Binary32
from bittrue.host.setup.job import Job
from bittrue.model.ir.floats import BINARY32, BINARY64
from bittrue.model.ir.rows import decode_rows, encode_rows


def unrounded(job: Job) -> Job:
    """In binary64, on the stimulus as the user gave it."""
    changes = [dataclasses.replace(change, traced=change.traced.in_binary64) for change in job.changes]
    return Job(job.traced.in_binary64, job.samples, through_ports=False, changes=changes)


def true_outputs(job: Job, model: Rows) -> Rows:
    """Those of the model in binary64. `model` has the job's own, which serve where nothing was rounded."""
    if job.traced.plan:
        return with_flag(job, outputs_of(unrounded(job)))
    chunks = (job.inputs(rows) for rows in stretches(len(job) if job.through_ports else 0, job.width))
    if job.traced.graph.fmt == BINARY64 and all(one.given.tobytes() == one.doubles.tobytes() for one in chunks):
        return model
    return outputs_of(unrounded(job))


def with_flag(job: Job, floats: Rows) -> Rows:
    """The float block's outputs, in the columns of the job's own."""
    if not job.traced.plan:
        return floats
    rows = Spool(len(job.traced.graph.results))
    for some in stretches(len(floats), job.width):
        rows.append(job.traced.with_flag(floats[some]))
    return rows


def through_outputs(job: Job, values: Rows) -> Rows:
    """As the output ports round them, if the job has any."""
    if not job.through_ports:
        return values
    graph = job.traced.graph
    rounded = Spool(len(graph.results))
    for rows in stretches(len(values), job.width):
        words = encode_rows(graph.outputs, values[rows][:, : len(graph.results)], graph.fmt).words
        rounded.append(decode_rows(graph.outputs, words, graph.fmt, into=BINARY64))
    return rounded


def in_binary32(job: Job, band: Band) -> Binary32:
    """Runs the bit-true model, which every leg would equal."""
    job = dataclasses.replace(job, traced=job.traced.again(float=BINARY32.name))
    results = outputs_of(job)
    errors = [*band.errors(results), *band.errors(through_outputs(job, results))]
    outside = [(error.first, error.port) for error in errors if error.first]
    first, port = min(outside, key=lambda one: one[0]) if outside else (None, max(errors, key=lambda e: e.worst).port)
    worst = max(error.worst for error in errors if error.port is port)
    return Binary32(first is None, port.name, worst, first[0] if first else None)
