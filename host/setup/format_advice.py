"""Port formats that suit the values of a run."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import numpy as np

from bittrue.base.errors import InputError, unknown
from bittrue.base.progress import Progress
from bittrue.base.spool import Rows, stretches
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.interpreter import Interpreter
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import (
    DEFAULT_FORMAT,
    MAX_WIDTH,
    Port,
    QFormat,
    decode_rows,
    encode_rows,
    number_rows,
    port_format,
    spans,
)
from bittrue.model.tracing.tracer import EVERY_PORT

AUTO = "auto"
FEW_BITS = 12
_HEADROOM = 2.0
_FEWEST_CHOSEN = 16  # bits that a peak fills, where the port has them


def is_auto(format_: object) -> bool:
    return isinstance(format_, str) and format_.strip().lower() == AUTO


def bits_used(fixed: QFormat, peak: float) -> int:
    """With the sign."""
    steps = round(min(peak, 2.0**MAX_WIDTH) / fixed.resolution)
    return min(steps.bit_length() + 1, fixed.width) if steps else 0


def suited_format(fixed: QFormat | None, peak: float) -> str:
    """It holds twice the peak. It is as wide as `fixed`, or wider by whole bytes if that cannot resolve the peak."""
    fixed = fixed or DEFAULT_FORMAT
    if peak == 0:
        return str(fixed)
    if peak < 2.0**MAX_WIDTH:
        integer_bits = max(math.frexp(_HEADROOM * peak)[1] + 1, 1)
        for width in (fixed.width, *range(fixed.width // 8 * 8 + 8, MAX_WIDTH + 1, 8)):
            found = QFormat(integer_bits, width - integer_bits)
            if integer_bits <= width and bits_used(found, peak) >= min(_FEWEST_CHOSEN, fixed.width - 2):
                return str(found)
    return "float"


def chosen_formats(graph: Graph, samples: Rows, wanted: Mapping[str, str]) -> dict[str, str]:
    """For the float ports whose format is `auto`. The model runs on the inputs as their new formats round them."""

    def choose(ports: Sequence[Port], peaks: np.ndarray) -> dict[str, str]:
        return {
            port.name: suited_format(port.fixed, float(peaks[columns].max()))
            for port, columns in spans(ports)
            if port.type is Type.FLOAT and not port.tunable and is_auto(wanted.get(port.name, wanted.get(EVERY_PORT)))
        }

    floats = [port.name for port in (*graph.inputs, *graph.outputs) if port.type is Type.FLOAT and not port.tunable]
    for name in sorted(wanted.keys() - {EVERY_PORT, *floats}):
        raise InputError(f"a format is given for an {unknown('float port', name, floats)}")
    width = len(graph.arguments) + len(graph.results)
    peaks = np.zeros(len(graph.arguments))
    for rows in stretches(len(samples), width):
        peaks = np.maximum(peaks, np.abs(samples[rows]).max(axis=0))  # a NaN stays, and only `float` holds it
    chosen = choose(graph.inputs, peaks)
    inputs = [
        dataclasses.replace(p, fixed=port_format(chosen[p.name])) if p.name in chosen else p for p in graph.inputs
    ]
    model, peaks = Interpreter(graph), np.zeros(len(graph.results))
    with Progress("choosing formats", len(samples)) as progress:
        for rows in stretches(len(samples) if choose(graph.outputs, peaks) else 0, width):
            words = encode_rows(inputs, samples[rows], graph.fmt).words
            rounded = decode_rows(inputs, words, graph.fmt, into=graph.fmt)
            results = np.array([model.step(row) for row in number_rows(inputs, rounded)], np.float64)
            peaks = np.maximum(peaks, np.abs(results).max(axis=0))
            progress.reached(rows.stop)
    return chosen | choose(graph.outputs, peaks)
