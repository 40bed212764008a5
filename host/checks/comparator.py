"""Holds a leg against the bit-true model, and against the band round the true outputs."""

from collections.abc import Iterator

from bittrue.base.spool import Rows, stretches
from bittrue.host.checks.tolerance import Band
from bittrue.host.legs.base import LegOutputs
from bittrue.host.legs.recording import Recording
from bittrue.host.results.findings import Comparison, Mismatch, Value
from bittrue.host.setup.job import Job
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ports import Array, Flags, Port, element_ports, spans
from bittrue.model.ir.rows import decode_rows, encode_rows


def comparisons(job: Job, leg: str, recording: Recording, model: Rows | None, band: Band) -> list[Comparison]:
    """One for each output. With no `model`, the leg need equal nothing. It may have fewer samples than the job."""
    graph = job.traced.graph
    count = len(graph.outputs)
    differing, saturated, firsts = [0] * count, [0] * count, dict[int, Mismatch]()

    def mismatch(sample: int, column: int, expected: Value, got: Value) -> Mismatch:
        names, elements = ([name for port in ports for name in port.columns] for ports in (graph.inputs, graph.outputs))
        row, ports = job.inputs(slice(sample, sample + 1)).doubles[0], element_ports(graph.inputs)
        inputs = {name: _shown(port, row, k) for k, (name, port) in enumerate(zip(names, ports, strict=True))}
        return Mismatch(sample, elements[column], expected, got, inputs)

    for rows in stretches(len(recording), job.width):
        if model is None:
            break
        got = recording[rows]
        wanted = _as_the_leg_gives(graph, model[rows][:, : len(graph.results)], hardware=got.encoded is not None)
        for number, (columns, differs) in enumerate(_differences(graph, wanted, got)):
            differing[number] += int(differs.any(axis=1).sum())
            saturated[number] += int(got.encoded.saturated[:, number].sum()) if got.encoded else 0
            if number not in firsts and differs.any():
                row, offset = divmod(int(differs.argmax()), differs.shape[1])
                column = columns.start + offset
                values = (_value(graph.outputs[number], one, row, column, number) for one in (wanted, got))
                firsts[number] = mismatch(rows.start + row, column, *values)

    found = []
    for number, (port, worst, first, edges) in enumerate(band.errors(recording.values)):
        inaccurate = None
        if first:
            sample, column = first
            values = (
                Value(_shown(port, one[sample : sample + 1][0], column)) for one in (band.truth, recording.values)
            )
            inaccurate = mismatch(sample, column, *values)
        differ = None if model is None else differing[number]
        found.append(
            Comparison(port.name, leg, differ, worst, saturated[number], firsts.get(number), inaccurate, edges)
        )
    return found


def _as_the_leg_gives(graph: Graph, values: Array, *, hardware: bool) -> LegOutputs:
    if not hardware:
        return LegOutputs(values)
    encoded = encode_rows(graph.outputs, values, graph.fmt)
    return LegOutputs(decode_rows(graph.outputs, encoded.words, graph.fmt, into=BINARY64), encoded)


def _differences(graph: Graph, wanted: LegOutputs, got: LegOutputs) -> Iterator[tuple[slice, Flags]]:
    for number, (port, columns) in enumerate(spans(graph.outputs)):
        differs = BINARY64.to_words(got.values[:, columns]) != BINARY64.to_words(wanted.values[:, columns])
        if port.wide:
            differs = port.values(got.values[:, columns]) != port.values(wanted.values[:, columns])
        if got.encoded and wanted.encoded:
            if port.fixed:  # a word may have more bits than a double
                differs = got.encoded.words[:, columns] != wanted.encoded.words[:, columns]
            differs[:, 0] |= got.encoded.saturated[:, number] != wanted.encoded.saturated[:, number]
            differs[:, 0] |= got.encoded.nan[:, number] != wanted.encoded.nan[:, number]
        yield columns, differs


def _shown(port: Port, row: Array, column: int) -> float | str:
    shown: float | str = port.values(row[column : column + 1]).item() if port.discrete else float(row[column])
    return shown


def _value(port: Port, outputs: LegOutputs, row: int, column: int, port_number: int) -> Value:
    number = _shown(port, outputs.values[row], column)
    if not (encoded := outputs.encoded):
        return Value(number)
    flags = tuple(flag for flag in ("saturated", "nan") if getattr(encoded, flag)[row, port_number])
    return Value(number, int(encoded.words[row, column]), flags)
