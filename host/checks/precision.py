"""Whether binary32 would do where a run was made in binary64."""

import dataclasses

import numpy as np

from bittrue.base.spool import Rows, stretches
from bittrue.host.checks.comparator import distance
from bittrue.host.legs.model_legs import REFERENCE, ModelLeg, ReferenceLeg
from bittrue.host.legs.recording import Recording, record
from bittrue.host.results.findings import Binary32
from bittrue.host.setup.job import Job
from bittrue.host.setup.options import Tolerance
from bittrue.model.ir.floats import BINARY32, BINARY64
from bittrue.model.ir.ports import decode_rows, element_ports, encode_rows


def in_binary32(job: Job, reference: Rows, tolerance: Tolerance) -> Binary32:
    """Runs the bit-true model, which every leg would equal."""
    traced = job.traced.again(float=BINARY32.name)
    graph, job = traced.graph, dataclasses.replace(job, traced=traced)
    if job.through_ports and any(port.format == "float" for port in graph.inputs):  # which round the reference's too
        reference = record(REFERENCE, ReferenceLeg(traced), job).values
    results = record(BINARY32.name, ModelLeg(traced), job, Recording(traced.watched, hardware=False)).values
    worst = np.zeros(len(graph.results))
    first: tuple[int, int] | None = None
    for rows in stretches(len(job), job.width):
        values = results[rows][:, : len(worst)]
        errors = distance(values, reference[rows])
        if job.through_ports:
            words = encode_rows(graph.outputs, values, BINARY32).words
            converted = decode_rows(graph.outputs, words, BINARY32, into=BINARY64)
            errors = np.maximum(errors, distance(converted, reference[rows]))
        worst = np.maximum(worst, errors.max(axis=0))
        if first is None and (beyond := tolerance.exceeded(errors, reference[rows])).any():
            row, column = divmod(int(beyond.argmax()), len(worst))
            first = rows.start + row, column
    port = element_ports(graph.outputs)[first[1] if first else int(worst.argmax())]
    of_port = worst[[one is port for one in element_ports(graph.outputs)]]
    return Binary32(first is None, port.name, float(of_port.max()), first[0] if first else None)
