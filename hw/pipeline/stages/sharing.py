"""Fewer multipliers than products, at the price of a longer interval.

A shared multiplier has registers for its operands, with the multiplexers before them. All its products lie within one
interval, so two samples never meet in it, however far apart they start.
"""

import math
from collections import defaultdict
from collections.abc import Collection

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


def with_multipliers(unshared: Placement, count: int) -> Placement:
    """Each product takes the first free multiplier, and those with the most work after them choose first."""
    circuit, fabric = unshared.circuit, unshared.delays.fabric
    placement = Placement(circuit, unshared.delays, readable=unshared.readable)
    units: list[dict[int, Net]] = [{} for _ in range(count)]  # by the stage in which each takes its operands
    left = len(shareable(circuit))
    most = math.ceil(left / count) + 1
    setup = fabric.lut * math.ceil(math.log(2 * most, LUT_INPUTS))
    for net in _longest_first(circuit, unshared.delays):
        if net.kind is not Kind.PRODUCT or net.tuned:
            placement.place(net)
            continue
        earliest, is_short = placement.sampled(net.args, setup), left > units.count({})
        slots = [
            # While they are short, an empty one is kept for a product that no other can take as soon.
            (stage, _span([stage, *unit]) > unshared.interval, bool(unit) != is_short, _mux_bits(unit, net), k)
            for k, unit in enumerate(units)
            if len(unit) < most and (stage := _free(unit, earliest))
        ]
        stage, *_, k = min(slots)
        units[k][stage], left = net, left - 1
        placement.timings[net] = Timing(stage + 1, fabric.multiplier, fabric.multiplier)
    placement.shared = [list(unit.values()) for unit in units if len(unit) > 1]
    placement.interval = max([*(_span(unit) for unit in units if unit), placement.feedback])
    return placement


def _free(unit: dict[int, Net], stage: int) -> int:
    while stage in unit:
        stage += 1
    return stage


def _span(stages: Collection[int]) -> int:
    return max(stages) - min(stages) + 1


def _mux_bits(unit: dict[int, Net], product: Net) -> int:
    """About what its multiplexers would gain. Constants share theirs."""
    bits = 0
    for side, arg in enumerate(product.args):
        others = [other.args[side] for other in unit.values()]
        if others and arg not in others and not (arg.constant and any(other.constant for other in others)):
            bits += max(net.width for net in (arg, *others))
    return bits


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
