"""Port formats that suit the values of a run."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import numpy as np

from bittrue.base.errors import InputError, unknown
from bittrue.base.progress import Progress
from bittrue.base.spool import Rows, stretches
from bittrue.model.evaluation.interpreter import Interpreter
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import DEFAULT_FORMAT, MAX_WIDTH, Port, QFormat, port_format, spans
from bittrue.model.ir.rows import as_doubles, decode_rows, encode_rows, number_rows
from bittrue.model.tracing.tracer import EVERY_PORT

AUTO = "auto"
FEW_BITS = 12
_HEADROOM = 2.0
_FEWEST_CHOSEN = 16  # bits that a peak fills, where the port has them


def is_auto(format_: object) -> bool:
    return isinstance(format_, str) and format_.strip().lower() == AUTO


def bits_used(fixed: QFormat, peak: float) -> int:
    """With any sign."""
    steps = round(min(peak, 2.0**MAX_WIDTH) / fixed.resolution)
    return min(steps.bit_length() + fixed.signed, fixed.width) if steps else 0


def signed_for(fixed: QFormat | None, lowest: float) -> QFormat | None:
    """With a sign in place of one bit, if it has none and the values need one."""
    if not fixed or fixed.signed or lowest >= -fixed.resolution / 2:
        return fixed
    integer_bits = max(fixed.integer_bits, 1)
    return QFormat(integer_bits, fixed.width - integer_bits)


def suited_format(fixed: QFormat | None, peak: float) -> str:
    """It holds twice the peak. It is as wide as `fixed`, or wider by whole bytes if that cannot resolve the peak."""
    fixed = fixed or DEFAULT_FORMAT
    if peak == 0:
        return str(fixed)
    if peak < 2.0**MAX_WIDTH:
        integer_bits = max(math.frexp(_HEADROOM * peak)[1], 0) + fixed.signed
        for width in (fixed.width, *range(fixed.width // 8 * 8 + 8, MAX_WIDTH + 1, 8)):
            found = QFormat(integer_bits, width - integer_bits, fixed.signed)
            if integer_bits <= width and bits_used(found, peak) >= min(_FEWEST_CHOSEN, fixed.width - 2):
                return str(found)
    return "float"


def _widened(ends: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The least and the greatest of each column. A NaN stays, and only `float` holds it."""
    return np.array([np.minimum(ends[0], rows.min(axis=0)), np.maximum(ends[1], rows.max(axis=0))])


def chosen_formats(graph: Graph, samples: Rows, wanted: Mapping[str, str]) -> dict[str, str]:
    """For the float ports whose format is `auto`. The model runs on the inputs as their new formats round them."""

    def choose(ports: Sequence[Port], ends: np.ndarray) -> dict[str, str]:
        return {
            port.name: suited_format(signed_for(port.fixed, ends[0, columns].min()), float(abs(ends[:, columns]).max()))
            for port, columns in spans(ports)
            if port.type is Type.FLOAT and not port.tunable and is_auto(wanted.get(port.name, wanted.get(EVERY_PORT)))
        }

    floats = [port.name for port in (*graph.inputs, *graph.outputs) if port.type is Type.FLOAT and not port.tunable]
    for name in sorted(wanted.keys() - {EVERY_PORT, *floats}):
        raise InputError(f"a format is given for an {unknown('float port', name, floats)}")
    width = len(graph.arguments) + len(graph.results)
    ends = np.zeros((2, len(graph.arguments)))
    for rows in stretches(len(samples), width):
        ends = _widened(ends, as_doubles(graph.inputs, samples[rows]))
    chosen = choose(graph.inputs, ends)
    inputs = [
        dataclasses.replace(p, fixed=port_format(chosen[p.name])) if p.name in chosen else p for p in graph.inputs
    ]
    model, ends = Interpreter(graph), np.zeros((2, len(graph.results)))
    with Progress("choosing formats", len(samples)) as progress:
        for rows in stretches(len(samples) if choose(graph.outputs, ends) else 0, width):
            words = encode_rows(inputs, samples[rows], graph.fmt).words
            rounded = decode_rows(inputs, words, graph.fmt, into=graph.fmt)
            results = np.array([model.step(row) for row in number_rows(inputs, rounded)], np.float64)
            ends = _widened(ends, results)
            progress.reached(rows.stop)
    return chosen | choose(graph.outputs, ends)
