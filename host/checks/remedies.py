"""Why an output is not accurate, and what to change. It tries its advice on the model before it gives it."""

import dataclasses
import math
from collections.abc import Iterator, Sequence

from bittrue.base.spool import Rows, stretches
from bittrue.host.checks.precision import through_outputs, unrounded
from bittrue.host.checks.tolerance import Band
from bittrue.host.legs.model_legs import outputs_of
from bittrue.host.results.findings import Comparison, format_options
from bittrue.host.setup.format_advice import suited_format
from bittrue.host.setup.job import Job
from bittrue.host.setup.options import DEFAULT_SHARE, Tolerance
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import MAX_WIDTH, Port, port_format, spans

_CHAOTIC = "If the model is chaotic or unstable, any rounding grows: give --atol inf"


def remedies(job: Job, model: Rows, band: Band, tolerance: Tolerance, found: Sequence[Comparison]) -> tuple[str, ...]:
    """`model` has the bit-true model's outputs, before any port rounds them. No format mends a leg that is wrong."""
    if any(c.differing for c in found) or not any(c.first_inaccurate for c in found):
        return ()
    if job.traced.plan:
        return ("the words are too short for this stimulus and tolerance; run `bittrue fix` with them",)
    return tuple(_remedies(job, model, band, tolerance))


def _remedies(job: Job, model: Rows, band: Band, tolerance: Tolerance) -> Iterator[str]:
    graph = job.traced.graph
    inside = {error.port.name for error in band.errors(model) if not error.first}
    for error in band.errors(model):
        if error.first and error.port.discrete and not error.port.type.members:
            steps = f"if it is a quantity that may be {error.worst:g} off, give --atol {error.worst:g}"
            yield f"the output {error.port.name} is a word, and so must equal the reference's; {steps}"
    if len(inside) < len(graph.outputs):
        yield from _before_the_outputs(job, band)
    for error in band.errors(through_outputs(job, model)):
        port = error.port
        if error.first and port.name in inside:
            peak = band.peaks[port.name]
            finer = _finer(port, peak, tolerance.atol if tolerance.given else DEFAULT_SHARE * peak)
            yield (
                f"the output {port.name} peaks at {peak:.3g}, and {port.format} is too coarse for it; "
                f"use {format_options({port.name: finer})}"
            )


def _before_the_outputs(job: Job, band: Band) -> Iterator[str]:
    wide = dataclasses.replace(unrounded(job), through_ports=job.through_ports)
    coarse = _rounded_inputs(wide)
    if job.traced.graph.fmt != BINARY64 and (not coarse or band.holds(outputs_of(wide))):
        yield f"binary32 is too coarse for this block; use --float binary64. {_CHAOTIC}"
    elif coarse:
        suited = {port.name: suited_format(port.fixed, peak) for port, peak in coarse}
        trial = dataclasses.replace(wide, traced=wide.traced.again(format={**wide.traced.options.formats, **suited}))
        names = ", ".join(f"{port.name} ({port.format})" for port, _ in coarse)
        if not job.changes and band.holds(outputs_of(trial)):
            yield f"the ports round the input {names} too much; use {format_options(suited)}"
        else:
            exact = format_options(dict.fromkeys(suited, "float"))
            yield f"the block magnifies the rounding of the input {names}; use {exact}. {_CHAOTIC}"


def _rounded_inputs(job: Job) -> Sequence[tuple[Port, float]]:
    """Each with its peak."""
    ports = [(port, columns) for port, columns in spans(job.traced.graph.inputs) if port.type == Type.FLOAT]
    peaks, rounded = dict.fromkeys((port for port, _ in ports), 0.0), set()
    for rows in stretches(len(job), job.width):
        inputs = job.inputs(rows)
        for port, columns in ports:
            peaks[port] = max(peaks[port], float(abs(inputs.given[:, columns]).max()))
            if (inputs.given[:, columns] != inputs.doubles[:, columns]).any():
                rounded.add(port)
    return [(port, peak) for port, peak in peaks.items() if port in rounded]


def _finer(port: Port, peak: float, atol: float | None) -> str:
    """A format that suits the peak, and whose step is within `atol`."""
    suited = port_format(suited_format(port.fixed, peak))
    if not suited or not atol:
        return "float"
    finer = dataclasses.replace(suited, fraction_bits=max(suited.fraction_bits, math.ceil(-math.log2(atol))))
    return str(finer) if finer.width <= MAX_WIDTH else "float"
