"""The exported top: one bus for each port, and valid/ready handshakes."""

from collections.abc import Sequence

import numpy as np
from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from bittrue.base.errors import InputError
from bittrue.hw.design import Design
from bittrue.hw.tops.hdl_names import FLAGS, bus_names, strobes
from bittrue.hw.units.selection import choose
from bittrue.hw.units.stage import Stage
from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.ports import Port, Words

MAX_BITS = 64_000  # Amaranth's netlists end just short of 2**16


class ParallelTop(wiring.Component):
    """Takes a sample when `in_valid` and `in_ready` are both high, and raises `out_valid` `cycles` cycles later.

    The outputs and their flags then hold until `out_ready`, and the next sample can enter in that same cycle.
    A pipeline takes a sample every `interval` cycles, and stands still while outputs wait to be taken.
    An array is one bus, row by row, with its first element in the lowest bits.

    In any cycle with `tune` high, the tunables' buses are copied, all together. The copies apply from the next sample
    to enter, which may be in that same cycle. They start as the defaults, and a reset leaves them alone. The first
    sample after `tune` or a reset takes `tune_cycles` more.
    """

    def __init__(self, design: Design) -> None:
        self._design = design
        self._names = names = bus_names(design.inputs, design.outputs)
        members = {"in_valid": In(1), "in_ready": Out(1), "out_valid": Out(1), "out_ready": In(1)}
        members |= dict.fromkeys(strobes(design.inputs), In(1))
        for port in design.inputs:
            # A tunable's bus that is left unconnected shows the default.
            initial = default_bits(port, design.fmt) if port.tunable else 0
            members[names[port.name]] = In(port.size * port.width(design.fmt), init=initial)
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

        sampled = [getattr(self, names[port.name]) for port in design.inputs if not port.tunable]
        tunables = self._tunables(m, engine) if design.tunables else []
        if design.direct_inputs and design.inputs:
            words = self._elements(design.inputs, [*sampled, *tunables])
            width = len(engine.words) // len(words)
            m.d.comb += [engine.words.word_select(k, width).eq(word) for k, word in enumerate(words)]
        elif design.inputs:
            held = [Signal(len(bus), name=f"{bus.name}_held", reset_less=True) for bus in sampled]
            with m.If(engine.start):
                m.d.sync += [copy.eq(bus) for copy, bus in zip(held, sampled, strict=True)]
            element = Signal.like(engine.read_element, name="element_read")
            with m.If(engine.read):
                m.d.sync += element.eq(engine.read_element)
            m.d.comb += engine.read_word.eq(choose(element, self._elements(design.inputs, [*held, *tunables])))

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

    def _tunables(self, m: Module, engine: wiring.Component) -> list[Value]:
        """Their words, as the engine is to see them."""
        waiting = Signal(name="tune_waiting", init=1)
        m.d.comb += engine.tune.eq(self.tune | waiting)
        m.d.sync += waiting.eq(engine.tune & ~engine.start)
        taking = Signal(name="tune_taking")
        m.d.sync += taking.eq(engine.tune & engine.start)
        words: list[Value] = []
        for port in self._design.tunables:
            bus = getattr(self, self._names[port.name])
            latest = Signal(len(bus), name=f"{bus.name}_latest", init=bus.init, reset_less=True)
            with m.If(self.tune):
                m.d.sync += latest.eq(bus)
            if self._design.direct_outputs:
                words.append(Stage(m, bus.name).wire("now", Mux(self.tune, bus, latest)))
            else:  # a second copy, since the next strobe may come while the engine still reads
                words.append(Stage(m, bus.name, taking).keep("in_use", latest))
        return words

    def _elements(self, ports: Sequence[Port], buses: Sequence[Value]) -> list[Value]:
        pairs = zip(ports, buses, strict=True)
        return [bus.word_select(k, port.width(self._design.fmt)) for port, bus in pairs for k in range(port.size)]


def default_words(port: Port, fmt: FloatFormat) -> Words:
    assert port.default is not None
    return port.encode(port.cells(port.default) if port.wide else np.array(port.default, np.float64), fmt).words


def default_bits(port: Port, fmt: FloatFormat) -> int:
    """A tunable's default, as it stands on the bus."""
    return sum(word << k * port.width(fmt) for k, word in enumerate(default_words(port, fmt).tolist()))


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
    return design.lone_cycles + design.tune_cycles + design.reset_cycles + 10
