"""The pipeline for a graph, a chip and a goal."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from bittrue.hw.design import Design
from bittrue.hw.link.stepper import Stepper
from bittrue.hw.pipeline.circuit.circuit import Store
from bittrue.hw.pipeline.circuit.nets import BITWISE, Kind, Net
from bittrue.hw.pipeline.circuit.translation import circuit_of
from bittrue.hw.pipeline.engine import Engine, draining_cycles
from bittrue.hw.pipeline.fabric import ECP5_FABRIC, Fabric
from bittrue.hw.pipeline.stages.delays import Delays, chain_start, is_concatenation, is_in_ram
from bittrue.hw.pipeline.stages.feedback import fastest
from bittrue.hw.pipeline.stages.placement import Placement
from bittrue.hw.pipeline.stages.sharing import shareable, with_multipliers
from bittrue.hw.schedule.goals import AREA, BALANCED, SPEED
from bittrue.hw.schedule.profile import Profile, UnitProfile
from bittrue.model.ir.fingerprint import fingerprint
from bittrue.model.ir.graph import Graph, SourceLine

_USABLE = 0.9  # of dt, for sharing: the routed clock may fall short of the one that was asked for
_SLACK = 1.06


class LoopStep(NamedTuple):
    name: str | None  # the user's
    source: SourceLine | None


@dataclass(frozen=True)
class PipelineDesign(Design):
    fabric: Fabric
    graph_hash: bytes
    spare_cycles: float  # the longest interval for which multipliers are shared to save area
    placement: Placement = field(repr=False, compare=False)  # the fields above decide it
    loop: tuple[LoopStep, ...] = field(repr=False)  # the feedback that sets the interval, if any does

    @property
    def direct_outputs(self) -> bool:
        return True

    @property
    def interval(self) -> int:
        return self.placement.interval

    @property
    def mhz(self) -> float:
        """By the delay model. It is under the fabric's if a multiplier or a RAM alone is too slow for that."""
        return round(1000 / (self.placement.delays.budget + self.fabric.register), 2)

    @property
    def multipliers(self) -> int:
        return self.placement.multipliers

    @property
    def luts(self) -> int:
        """A rough count."""
        shared = sum(arg.bits for some in self.placement.shared for product in some for arg in product.args)
        return shared + sum(map(_luts, self.placement.parts))

    def engine(self) -> Engine:
        return Engine(self, self.placement)

    def stepper(self) -> Stepper:
        return Stepper(self)

    def profile(self) -> Profile:
        placement, starts = self.placement, defaultdict(list)
        for net in placement.parts:
            if not net.tuned and (unit := _unit_of(net)):
                starts[unit].append((placement.timings[net].stage, net.kind.name.lower()))
        counts = {"multiplier": len(shareable(placement.circuit)) - sum(len(some) - 1 for some in placement.shared)}
        units = [
            UnitProfile(name, len(some), len(some) / counts.get(name, len(some)) / self.interval, sorted(some))
            for name, some in sorted(starts.items())
        ]
        return Profile(self.lone_cycles, self.cycles, self.cycles, placement.stages + 1, [], units)


def pipeline_of(graph: Graph, goal: str = BALANCED, fabric: Fabric = ECP5_FABRIC) -> PipelineDesign:
    circuit = circuit_of(graph, fabric)
    delays = Delays(fabric, circuit.nets)
    placement, loop = fastest(circuit, delays)
    spare_cycles = _USABLE * graph.dt * 1e9 / (delays.budget + fabric.register) if goal == AREA else 0.0
    if goal != SPEED and (shared := _shared(placement, spare_cycles)):
        placement, loop = shared, loop if shared.feedback == shared.interval else []
    has_tunables = any(port.tunable for port in graph.inputs)
    return PipelineDesign(
        fmt=graph.fmt,
        inputs=graph.inputs,
        outputs=graph.outputs,
        cycles=placement.last_stage + 1,
        tune_cycles=draining_cycles(placement) + placement.settling if has_tunables else 0,
        reset_cycles=0,
        direct_inputs=True,
        output_sources=tuple(range(len(graph.results))),
        fabric=fabric,
        graph_hash=fingerprint(graph),
        spare_cycles=spare_cycles,
        placement=placement,
        loop=_steps(loop),
    )


def _shared(unshared: Placement, spare_cycles: float) -> Placement | None:
    """The fewest multipliers that keep the interval within `spare_cycles`.

    If the chip has too few to go round, the fewest that are about as fast as all of them, which lie far apart.
    """
    products = len(shareable(unshared.circuit))
    on_chip = max(unshared.delays.fabric.multipliers - (unshared.multipliers - products), 1)
    if products > on_chip:
        spare_cycles = max(spare_cycles, _SLACK * with_multipliers(unshared, on_chip).interval)
    for count in (count for count in range(1, min(products, on_chip + 1)) if products / count <= spare_cycles):
        if (placement := with_multipliers(unshared, count)).interval <= spare_cycles:
            return placement
    return None


def _unit_of(net: Net) -> str | None:
    if net.kind is Kind.ADD:
        return None if is_concatenation(net) else "adder"
    return "memory" if is_in_ram(net) else {Kind.PRODUCT: "multiplier", Kind.SELECT: "selector"}.get(net.kind)


def _luts(net: Net) -> int:
    if net.kind is Kind.ADD:
        return 0 if is_concatenation(net) else max(net.bits - chain_start(net), 0)
    if net.kind in (Kind.AT_LEAST, Kind.EQUAL):
        return net.args[0].width // 3 if net.detail != 0 else 0
    if net.kind is Kind.SELECT and any(arg.kind is Kind.STATE for arg in net.args[:2]):
        return 1  # as a rule it is the register's enable
    if net.kind in BITWISE and net.args[1].constant:
        return 0
    is_free = not net.args or net.kind in (Kind.SHIFT, Kind.WRAP, Kind.PRODUCT) or is_in_ram(net)
    return 0 if is_free else net.bits


def _steps(loop: list[Net]) -> tuple[LoopStep, ...]:
    """Each state, and each line or named value on the way."""
    steps: list[LoopStep] = []
    for net in loop:
        if isinstance(net.detail, Store):
            steps.append(LoopStep(net.detail.name, None))
        elif net.origin and net.origin.source:
            step = LoopStep(net.origin.name, net.origin.source)
            if steps[-1].source != step.source:
                steps.append(step)
            elif step.name:
                steps[-1] = step
    return tuple(steps)
