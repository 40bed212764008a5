"""How well a run used its ports' formats."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from bittrue.base.spool import Rows, stretches
from bittrue.host.checks.precision import through_outputs
from bittrue.host.checks.tolerance import Band, distance
from bittrue.host.results.findings import PortUse, format_options
from bittrue.host.setup.format_advice import FEW_BITS, bits_used, signed_for, suited_format
from bittrue.host.setup.job import Job
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import Array, Port, spans
from bittrue.model.ir.rows import as_doubles

_COARSE = 0.01  # of an input's peak


@dataclass
class _Activity:
    """What a port has done so far."""

    peak: float = 0.0
    lowest: float = 0.0
    rounding: float = 0.0
    computed_any: bool = False
    seen_any: bool = False
    first: Array | None = None
    moved: bool = False


class PortUses:
    """`model` has the bit-true model's outputs, before any port rounds them."""

    def __init__(self, job: Job, model: Rows, band: Band) -> None:
        graph, converted = job.traced.graph, through_outputs(job, model)
        self._flags = graph.outputs[len(job.traced.floating.graph.outputs) :] if job.traced.plan else ()
        self._steps, self._inputs = len(job), set(graph.inputs)
        self._activity = {port: _Activity(band.peaks.get(port.name, 0.0)) for port in (*graph.inputs, *graph.outputs)}
        for rows in stretches(len(job), job.width):
            inputs, computed, seen = job.inputs(rows), model[rows], converted[rows]
            for port, columns in spans(graph.inputs):
                did, given = self._activity[port], as_doubles([port], inputs.given[:, columns])
                did.lowest = min(did.lowest, float(np.nanmin(given, initial=0.0)))
                did.peak = max(did.peak, float(np.abs(given[np.isfinite(given)]).max(initial=0.0)))
                if port.real:
                    did.rounding = max(did.rounding, float(distance(inputs.doubles[:, columns], given).max()))
            for port, columns in spans(graph.outputs):
                did = self._activity[port]
                before, after = (port.values(side[:, columns]) for side in (computed, seen))
                if port.real:
                    did.lowest = min(did.lowest, float(np.nanmin(before, initial=0.0)))
                    did.rounding = max(did.rounding, float(distance(after, before).max()))
                    did.computed_any |= bool(before.any())
                    did.seen_any |= bool(after.any())
                did.first = after[0] if did.first is None else did.first
                did.moved |= not (after == did.first).all()

    def __iter__(self) -> Iterator[PortUse]:
        return (self._use(port) for port in self._activity if not port.tunable)

    def warnings(self, troubled: Collection[str]) -> Iterator[str]:
        """Of the ports that no finding names already."""
        for port, did in self._activity.items():
            use, name, peak = self._use(port), port.name, did.peak
            if name in troubled or port in self._flags or (port.tunable and not port.fixed):
                continue
            few_bits = self._few_bits(use) if did.rounding and not port.raw else ""
            also = few_bits and f"; it {few_bits}"
            if use.direction == "input" and not port.raw and (moved := did.rounding) > _COARSE * peak:
                yield f"input {name} is rounded by up to {moved:.3g} in {port.format}, and its peak is {peak:.3g}{also}"
            elif did.computed_any and not did.seen_any:
                yield f"output {name} rounds wholly to zero in {port.format}: its peak is {peak:.3g}{also}"
            elif use.direction == "output" and self._steps > 1 and not did.moved:
                yield f"output {name} never moves, so this run proves little about it"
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
            suited_format(signed_for(fixed, self._activity[port].lowest), peak) if port.type is Type.FLOAT else None,
        )

    def _few_bits(self, use: PortUse) -> str:
        if use.bits is None or use.bits_used is None or use.bits_used >= FEW_BITS or use.bits_used > use.bits / 2:
            return ""
        advice = f"{use.suited_format} suits it ({format_options({use.port: str(use.suited_format)})})"
        return f"uses only {use.bits_used} of the {use.bits} bits of {use.format}; {advice}"
