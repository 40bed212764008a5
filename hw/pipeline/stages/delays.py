"""The delay model: when a net settles, given when its operands do."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from bittrue.hw.pipeline.circuit.nets import LUT_INPUTS, Kind, Net, trailing_zeros
from bittrue.hw.pipeline.fabric import Fabric

MOST_LOGIC_ENTRIES = 32  # of a table in LUTs
_FANOUT = 0.35  # of a LUT's delay, for a condition that goes to every bit of a word
_LARGE, _FAR = (
    3000,
    1.25,
)  # a circuit with more bits of arithmetic spreads out, and its multipliers are that much slower


class Timing(NamedTuple):
    """Times are in nanoseconds from the stage's registers."""

    stage: int
    last: float = 0.0  # of the top bit
    first: float = 0.0  # of the lowest, at which a next carry chain can begin
    inputs: int = 0  # of the LUT that gives it, which may have room for more logic


STILL = Timing(0)  # known before any sample comes


def is_in_ram(net: Net) -> bool:
    return net.kind is Kind.LOAD or (net.kind is Kind.TABLE and len(net.detail) > MOST_LOGIC_ENTRIES)


def chain_start(adder: Net) -> int:
    """The bit at which its carry chain begins. Those below pass straight through."""
    a, b, *carry = map(trailing_zeros, adder.detail)
    return carry[0] if carry else b if adder.detail[1] < 0 else max(a, b)


def is_concatenation(adder: Net) -> bool:
    """Whether one operand lies wholly under the other."""
    start, pairs = chain_start(adder), zip(adder.args, adder.detail, strict=True)
    is_plain = len(adder.args) == 2 and adder.detail[1] > 0
    return is_plain and any(arg.low >= 0 and arg.high * weight < 1 << start for arg, weight in pairs)


class Delays:
    def __init__(self, fabric: Fabric, nets: Sequence[Net]) -> None:
        """No stage is cut shorter than the slowest of the nets that cannot be cut."""
        if sum(net.bits for net in nets if net.kind in (Kind.SUM, Kind.SELECT, Kind.PRODUCT)) > _LARGE:
            fabric = dataclasses.replace(fabric, multiplier=_FAR * fabric.multiplier)
        self.fabric = fabric
        whole = [fabric.multiplier for net in nets if net.kind is Kind.PRODUCT]
        whole += [fabric.ram for net in nets if is_in_ram(net)]
        self.budget = max([1000 / fabric.mhz - fabric.register, fabric.adder, *whole])

    def after(self, net: Net, operands: Sequence[Timing]) -> Timing:
        """In the stage of its last operand if it fits there, and else in the next."""
        stage = max(1, *(one.stage for one in operands))
        fresh = Timing(stage)
        timing = self._within(net, stage, [one if one.stage == stage else fresh for one in operands])
        # A new stage is no help to wiring, nor to a net that has a whole one already.
        if timing.last > self.budget and 0 < max(operands).last < timing.last:
            return self._within(net, stage + 1, [fresh] * len(operands))
        return timing

    def with_room(self, operand: Timing, delay: float) -> Timing:
        """As it is if its stage has that much time left, and else from the next stage's register."""
        if operand.stage and operand.last and operand.last + delay > self.budget:
            return Timing(operand.stage + 1)
        return max(operand, Timing(1))

    def _within(self, net: Net, stage: int, operands: list[Timing]) -> Timing:
        fabric, last = self.fabric, max(operands).last
        match net.kind:
            case Kind.WRAP:
                return operands[0]
            case Kind.SHIFT:
                return operands[0]._replace(first=min(last, operands[0].first + max(-net.detail, 0) * fabric.carry))
            case Kind.ADD if is_concatenation(net):
                return Timing(stage, last, last)
            case Kind.ADD:
                first = max(one.first for one in operands) + fabric.adder
                return Timing(
                    stage, max(first + (net.bits - chain_start(net)) * fabric.carry, last + fabric.adder), first
                )
            case Kind.PRODUCT:
                return Timing(stage, last + fabric.multiplier, last + fabric.multiplier)
        varying = [one for arg, one in zip(net.args, operands, strict=True) if not arg.constant]
        inputs, levels = _logic(net, len(varying))
        if inputs == 1:  # an inverter is part of the next LUT
            return varying[0]._replace(first=last)
        if net.kind is Kind.SELECT and not net.boolean:
            varying[-1] = Timing(stage, varying[-1].last + _FANOUT * fabric.lut)
        *others, latest = sorted(varying)
        if levels == 1 and latest.inputs and latest.inputs + inputs - 1 <= LUT_INPUTS:
            last, inputs = max([latest.last, *(one.last + fabric.lut for one in others)]), latest.inputs + inputs - 1
        else:
            last = latest.last + levels * fabric.lut
        return Timing(stage, last, last, min(inputs, LUT_INPUTS))


def _logic(net: Net, varying: int) -> tuple[int, int]:
    """On how many bits each of its own depends, and through how many LUTs."""
    width = max(arg.width for arg in net.args)
    if net.kind is Kind.TABLE:
        return width, max(width - LUT_INPUTS + 1, 1)
    if net.kind is Kind.AT_LEAST:
        inputs = width - trailing_zeros(net.detail) if net.detail else 1
        runs = len(list(itertools.groupby(f"{abs(net.detail) >> trailing_zeros(net.detail):b}")))
        return inputs, _levels(inputs) + (runs > LUT_INPUTS)
    inputs = varying * width if net.kind is Kind.EQUAL else varying
    return inputs, _levels(inputs)


def _levels(inputs: int) -> int:
    return max(math.ceil(math.log(inputs, LUT_INPUTS) - 1e-9), 1)
