"""Holds each leg against the bit-true model, and measures its distance from the reference."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bittrue.host.legs.base import LegOutputs
from bittrue.host.legs.model_legs import REFERENCE
from bittrue.host.results.findings import Comparison, Mismatch, PortUse, Value, format_options
from bittrue.host.setup.format_advice import FEW_BITS, bits_used, suited_format
from bittrue.host.setup.job import Inputs
from bittrue.host.setup.options import Tolerance
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import Array, Encoded, Flags, Port, decode_rows, encode_rows, spans

_LARGE_ERROR = 0.01  # of a port's peak


def distance(values: Array, reference: Array) -> Array:
    """Zero between two NaNs or two equal infinities, and infinite where only one side is a number."""
    with np.errstate(invalid="ignore", over="ignore"):
        gap = np.abs(values - reference)
    same = (values == reference) | (np.isnan(values) & np.isnan(reference))
    return np.where(same, 0.0, np.where(np.isnan(gap), np.inf, gap))


def _peak(values: Array) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0.0))


@dataclass
class _Activity:
    """What a port has done so far."""

    peak: float = 0.0
    rounding: float = 0.0
    computed_any: bool = False
    seen_any: bool = False
    first: Array | None = None
    moved: bool = False


class Comparator:
    """Takes a run's samples in order. A leg may have fewer of them than the run."""

    def __init__(self, graph: Graph, tolerance: Tolerance, *, through_ports: bool) -> None:
        self._graph, self._tolerance, self._through_ports = graph, tolerance, through_ports
        self._seen, self._inputs = 0, set(graph.inputs)
        self._found: dict[tuple[int, str], Comparison] = {}
        self._activity = {port: _Activity() for port in (*graph.inputs, *graph.outputs)}

    @property
    def comparisons(self) -> list[Comparison]:
        return [self._found[key] for key in sorted(self._found, key=lambda key: key[0])]

    def add(self, inputs: Inputs, expected: Array, legs: Mapping[str, LegOutputs]) -> None:
        reference = legs[REFERENCE].values
        whole = _Stretch(self._graph, self._seen, inputs, expected, reference)
        for name, answers in legs.items():
            if count := len(answers.values):
                shortened = self._graph, self._seen, inputs[:count], expected[:count], reference[:count]
                stretch = whole if count == len(inputs) else _Stretch(*shortened)
                for number in range(len(self._graph.outputs)):
                    found = stretch.compare(number, name, answers, self._tolerance)
                    self._found[number, name] = _together(self._found.get((number, name)), found)
        self._watch(inputs, expected, whole.converted if self._through_ports else expected, reference)
        self._seen += len(inputs)

    @property
    def port_uses(self) -> list[PortUse]:
        return [self._use(port) for port in self._activity]

    def weaknesses(self, troubled: set[str]) -> Iterator[str]:
        worst: dict[str, float] = {}
        for c in self._found.values():
            worst[c.output] = max(worst.get(c.output, 0.0), c.worst_error)
        for port, did in self._activity.items():
            use, name, peak = self._use(port), port.name, did.peak
            if name in troubled:
                continue
            few_bits = self._few_bits(use) if did.rounding else ""
            also = few_bits and f"; it {few_bits}"
            if use.direction == "input" and (moved := did.rounding) > _LARGE_ERROR * peak:
                yield f"input {name} is rounded by up to {moved:.3g} in {port.format}, and its peak is {peak:.3g}{also}"
            elif did.computed_any and not did.seen_any:
                yield f"output {name} rounds wholly to zero in {port.format}: its peak is {peak:.3g}{also}"
            elif use.direction == "output" and self._seen > 1 and not did.moved:
                yield f"output {name} never moves, so this run proves little about it"
            elif not self._tolerance.given and worst.get(name, 0.0) > _LARGE_ERROR * peak:
                yield f"output {name} is up to {worst[name]:.3g} from the reference, whose peak is {peak:.3g}{also}"
            elif few_bits:
                yield f"{use.direction} {name} peaks at {peak:.3g}, and {few_bits}"

    def _use(self, port: Port) -> PortUse:
        peak, fixed = self._activity[port].peak, port.fixed
        return PortUse(
            port.name,
            "input" if port in self._inputs else "output",
            port.unit,
            port.format,
            peak,
            fixed.width if fixed else None,
            bits_used(fixed, peak) if fixed else None,
            suited_format(fixed, peak) if port.type is Type.FLOAT else None,
        )

    def _few_bits(self, use: PortUse) -> str:
        if use.bits is None or use.bits_used is None or use.bits_used >= FEW_BITS or use.bits_used > use.bits / 2:
            return ""
        advice = f"{use.suited_format} suits it ({format_options({use.port: str(use.suited_format)})})"
        return f"uses only {use.bits_used} of the {use.bits} bits of {use.format}; {advice}"

    def _watch(self, inputs: Inputs, computed: Array, seen: Array, reference: Array) -> None:
        for port, columns in spans(self._graph.inputs):
            did, given = self._activity[port], inputs.given[:, columns]
            did.peak = max(did.peak, _peak(given))
            did.rounding = max(did.rounding, float(distance(inputs.doubles[:, columns], given).max()))
        for port, columns in spans(self._graph.outputs):
            did = self._activity[port]
            did.peak = max(did.peak, _peak(reference[:, columns]))
            did.rounding = max(did.rounding, float(distance(seen[:, columns], computed[:, columns]).max()))
            did.computed_any |= bool(computed[:, columns].any())
            did.seen_any |= bool(seen[:, columns].any())
            did.first = seen[0, columns] if did.first is None else did.first
            did.moved |= not (seen[:, columns] == did.first).all()


def _together(earlier: Comparison | None, later: Comparison) -> Comparison:
    if earlier is None:
        return later
    return Comparison(
        later.output,
        later.leg,
        None if later.differing is None else (earlier.differing or 0) + later.differing,
        max(earlier.worst_error, later.worst_error),
        earlier.saturated + later.saturated,
        earlier.first_mismatch or later.first_mismatch,
        earlier.first_inaccurate or later.first_inaccurate,
    )


class _Stretch:
    def __init__(self, graph: Graph, first: int, inputs: Inputs, expected: Array, reference: Array) -> None:
        self._graph, self._first_sample, self._inputs = graph, first, inputs
        self._expected, self._reference = expected, reference
        self._encoded = encode_rows(graph.outputs, expected, graph.fmt)
        self.converted = decode_rows(graph.outputs, self._encoded.words, graph.fmt, into=BINARY64)
        self._outputs: Sequence[tuple[Port, slice]] = list(spans(graph.outputs))

    def compare(self, number: int, leg: str, answers: LegOutputs, tolerance: Tolerance) -> Comparison:
        port, columns = self._outputs[number]
        values, reference = answers.values[:, columns], self._reference[:, columns]
        must_match = leg != REFERENCE or self._graph.fmt == BINARY64
        differing, mismatch = self._differences(number, answers) if must_match else (None, None)
        errors = distance(values, reference)
        inaccurate = None
        if tolerance.given:
            beyond = tolerance.exceeded(errors, reference)
            inaccurate = self._first(port, beyond, lambda at: (Value(float(reference[at])), Value(float(values[at]))))
        saturated = int(answers.encoded.saturated[:, number].sum()) if answers.encoded else 0
        return Comparison(port.name, leg, differing, float(errors.max()), saturated, mismatch, inaccurate)

    def _differences(self, number: int, answers: LegOutputs) -> tuple[int, Mismatch | None]:
        port, columns = self._outputs[number]
        values, got, wanted = answers.values[:, columns], answers.encoded, self._encoded
        expected = (self.converted if got else self._expected)[:, columns]
        differs = BINARY64.to_words(values) != BINARY64.to_words(expected)
        if got and port.fixed:  # a word may have more bits than a double
            differs = got.words[:, columns] != wanted.words[:, columns]
        if got:
            differs[:, 0] |= (got.saturated != wanted.saturated)[:, number] | (got.nan != wanted.nan)[:, number]

        def value(numbers: Array, encoded: Encoded, at: tuple[int, int]) -> Value:
            flags = tuple(flag for flag in ("saturated", "nan") if getattr(encoded, flag)[at[0], number])
            return Value(float(numbers[at]), int(encoded.words[:, columns][at]), flags)

        def describe(at: tuple[int, int]) -> tuple[Value, Value]:
            if got:
                return value(expected, wanted, at), value(values, got, at)
            return Value(float(expected[at])), Value(float(values[at]))

        return int(differs.any(axis=1).sum()), self._first(port, differs, describe)

    def _first(
        self, port: Port, where: Flags, describe: Callable[[tuple[int, int]], tuple[Value, Value]]
    ) -> Mismatch | None:
        if not where.any():
            return None
        sample, column = divmod(int(where.argmax()), port.size)
        names = [name for port in self._graph.inputs for name in port.columns]
        inputs = dict(zip(names, self._inputs.doubles[sample].tolist(), strict=True))
        return Mismatch(self._first_sample + sample, port.columns[column], *describe((sample, column)), inputs)
