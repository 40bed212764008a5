"""Fewer multipliers than products, at the price of a longer interval.

A shared multiplier has registers for its operands, with the multiplexers before them. All its products lie within one
interval, so two samples never meet in it, however far apart they start.
"""

import math
from collections import defaultdict

from bittrue.hw.pipeline.circuit.circuit import Circuit
from bittrue.hw.pipeline.circuit.nets import LUT_INPUTS, Kind, Net
from bittrue.hw.pipeline.fabric import Fabric
from bittrue.hw.pipeline.stages.delays import Delays, Timing, is_in_ram
from bittrue.hw.pipeline.stages.placement import Placement


def shareable(circuit: Circuit) -> list[Net]:
    return [net for net in circuit.nets if net.kind is Kind.PRODUCT and not net.tuned]


def factors(product: Net, fabric: Fabric) -> list[Net]:
    """In the order of a multiplier's operands. One that only the first can hold goes there."""
    return sorted(product.args, key=lambda net: net.signed_width <= fabric.factor_bits[1])


def with_multipliers(circuit: Circuit, delays: Delays, count: int) -> Placement:
    """Each product takes the first free multiplier, and those with the most work after them choose first."""
    placement, fabric = Placement(circuit, delays), delays.fabric
    units: list[dict[int, Net]] = [{} for _ in range(count)]  # by the stage in which each takes its operands
    most = math.ceil(len(shareable(circuit)) / count) + 1
    setup = fabric.lut * math.ceil(math.log(2 * most, LUT_INPUTS))
    for net in _longest_first(circuit, delays):
        if net.kind is not Kind.PRODUCT or net.tuned:
            placement.place(net)
            continue
        earliest = placement.sampled(net.args, setup)
        slots = [(_free(unit, earliest), _new_operands(unit, net), len(unit), k) for k, unit in enumerate(units)]
        stage, *_, k = min(slot for slot in slots if slot[2] < most)
        units[k][stage] = net
        placement.timings[net] = Timing(stage + 1, fabric.multiplier, fabric.multiplier)
    placement.shared = [list(unit.values()) for unit in units if len(unit) > 1]
    spans = [max(unit) - min(unit) + 1 for unit in units if unit]
    placement.interval = max([*spans, *map(placement.written, circuit.stores)])
    return placement


def _free(unit: dict[int, Net], stage: int) -> int:
    while stage in unit:
        stage += 1
    return stage


def _new_operands(unit: dict[int, Net], product: Net) -> int:
    """The inputs that its multiplexers would gain. Constants share theirs."""
    taken = {(side, arg.constant or arg) for other in unit.values() for side, arg in enumerate(other.args)}
    return sum((side, arg.constant or arg) not in taken for side, arg in enumerate(product.args)) if unit else 0


def _longest_first(circuit: Circuit, delays: Delays) -> list[Net]:
    """It is an order of evaluation too."""
    fabric = delays.fabric
    after: dict[Net, float] = defaultdict(float)
    for net in reversed(circuit.nets):
        own = {Kind.SUM: fabric.adder, Kind.SHIFT: 0.0, Kind.WRAP: 0.0}.get(net.kind, fabric.lut)
        own = 1.5 * delays.budget if net.kind is Kind.PRODUCT or is_in_ram(net) else own
        for arg in net.args:
            after[arg] = max(after[arg], after[net] + own)
    return sorted(circuit.nets, key=lambda net: (-after[net], net.number))
