"""The exported top: one bus for each port, and valid/ready handshakes."""

from collections.abc import Sequence

from amaranth import Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from bittrue.base.errors import InputError
from bittrue.hw.design import Design
from bittrue.hw.tops.hdl_names import FLAGS, bus_names
from bittrue.hw.units.selection import choose
from bittrue.model.ir.ports import Port

MAX_BITS = 64_000  # Amaranth's netlists end just short of 2**16


class ParallelTop(wiring.Component):
    """Takes a sample when `in_valid` and `in_ready` are both high, and raises `out_valid` `cycles` cycles later.

    The outputs and their flags then hold until `out_ready`, and the next sample can enter in that same cycle.
    A pipeline takes a sample every `interval` cycles, and stands still while outputs wait to be taken.
    An array is one bus, row by row, with its first element in the lowest bits.
    """

    def __init__(self, design: Design) -> None:
        self._design = design
        self._names = names = bus_names(design.inputs, design.outputs)
        members = {"in_valid": In(1), "in_ready": Out(1), "out_valid": Out(1), "out_ready": In(1)}
        members |= {names[port.name]: In(port.size * port.width(design.fmt)) for port in design.inputs}
        for port in design.outputs:
            members[names[port.name]] = Out(port.size * port.width(design.fmt))
            members |= {f"{names[port.name]}_{flag}": Out(1) for flag in FLAGS}
        super().__init__(members)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, names = self._design, self._names
        m.submodules.engine = engine = design.engine()
        m.d.comb += self.in_ready.eq(engine.ready & (~self.out_valid | self.out_ready))
        m.d.comb += engine.start.eq(self.in_valid & self.in_ready)
        with m.If(engine.done | self.out_ready):
            m.d.sync += self.out_valid.eq(engine.done)

        if design.direct_inputs and design.inputs:
            words = self._elements(design.inputs, [getattr(self, names[port.name]) for port in design.inputs])
            width = len(engine.words) // len(words)
            m.d.comb += [engine.words.word_select(k, width).eq(word) for k, word in enumerate(words)]
        elif design.inputs:
            held = []
            for port in design.inputs:
                bus = getattr(self, names[port.name])
                held.append(Signal(len(bus), name=f"{names[port.name]}_held", reset_less=True))
                with m.If(engine.start):
                    m.d.sync += held[-1].eq(bus)
            element = Signal.like(engine.read_element, name="element_read")
            with m.If(engine.read):
                m.d.sync += element.eq(engine.read_element)
            m.d.comb += engine.read_word.eq(choose(element, self._elements(design.inputs, held)))

        buses = [getattr(self, names[port.name]) for port in design.outputs]
        if design.direct_outputs:
            m.d.comb += engine.stall.eq(self.out_valid & ~self.out_ready)
        for source, word in zip(design.output_sources, self._elements(design.outputs, buses), strict=True):
            if design.direct_outputs:
                m.d.comb += word.eq(engine.results[source])
                continue
            with m.If(engine.write & (engine.write_element == source)):
                m.d.sync += word.eq(engine.write_word)
        for number, port in enumerate(design.outputs):
            for flag in FLAGS:
                m.d.comb += getattr(self, f"{names[port.name]}_{flag}").eq(getattr(engine, flag)[number])
        return m

    def _elements(self, ports: Sequence[Port], buses: Sequence[Signal]) -> list[Value]:
        pairs = zip(ports, buses, strict=True)
        return [bus.word_select(k, port.width(self._design.fmt)) for port, bus in pairs for k in range(port.size)]


def parallel_top(design: Design) -> ParallelTop:
    taken = sum(port.size * port.width(design.fmt) for port in design.inputs)
    widest = max(port.size * port.width(design.fmt) for port in design.outputs)
    if max(taken, widest) > MAX_BITS:
        raise InputError(
            f"an exported top takes {MAX_BITS:,} bits of inputs in all, and as many in each output; "
            f"this one has {taken:,}, and {widest:,} in its widest output"
        )
    return ParallelTop(design)


def patience(design: Design) -> int:
    """Cycles within which the top answers, even just after a reset."""
    return design.cycles + design.tune_cycles + design.reset_cycles + 10
