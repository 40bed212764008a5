"""Turns the host's stream of requests into steps of the engine, and their outputs into the board's stream."""

import itertools
from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out

from bittrue.hw.design import Design
from bittrue.hw.link.frames import Command
from bittrue.hw.link.layout import flag_bytes
from bittrue.hw.units.selection import choose, port_of_element
from bittrue.model.ir.ports import Port


class Stepper(wiring.Component):
    """Takes one request at a time. Both streams take back-pressure, and the engine never waits on them mid-step."""

    requests: In(stream.Signature(8))
    results: Out(stream.Signature(8))
    busy: Out(1)
    replying: Out(1)

    def __init__(self, design: Design) -> None:
        self._design = design
        self._input_count = sum(port.size for port in design.inputs)
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, requests, results = self._design, self.requests, self.results
        inputs, outputs = self._input_count, len(design.output_sources)
        sampled = sum(port.size for port in design.inputs if not port.tunable)
        reset = Signal()
        engine = design.engine()
        m.submodules.engine = ResetInserter(reset)(engine)

        element = Signal(range(max(inputs, outputs, 2)))
        byte = Signal(range(max(8, flag_bytes(design.outputs))))
        taking = Signal()
        self._hold_inputs(m, engine, element, Mux(taking, 1 << byte[:3], 0))

        fetching = Signal()
        output = self._hold_outputs(m, engine, element, fetching)

        def count_bytes(ports: Sequence[Port], elements: int, next_word: str, after: str) -> None:
            m.d.sync += byte.eq(byte + 1)
            with m.If(byte == self._last_byte(ports, element)):
                m.d.sync += [byte.eq(0), element.eq(Mux(element == elements - 1, 0, element + 1))]
                with m.If(element == elements - 1):
                    m.next = after
                with m.Else():
                    m.next = next_word

        def take_words(state: str, end: int, after: str) -> None:
            with m.State(state):
                m.d.comb += requests.ready.eq(1)
                with m.If(requests.valid):
                    m.d.comb += taking.eq(1)
                    count_bytes(design.inputs, end, state, after)

        m.d.sync += reset.eq(0)
        if inputs > sampled:
            with m.If(engine.start & engine.ready):
                m.d.sync += engine.tune.eq(0)
        with m.FSM():
            with m.State("command"):
                m.d.comb += requests.ready.eq(1)
                with m.If(requests.valid & (requests.payload == Command.RESET)):
                    m.d.sync += reset.eq(1)
                with m.If(requests.valid & (requests.payload == Command.STEP)):
                    m.next = "inputs" if sampled else "start"
                if inputs > sampled:
                    with m.If(requests.valid & (requests.payload == Command.TUNE)):
                        m.d.sync += [element.eq(sampled), engine.tune.eq(1)]
                        m.next = "tunables"
            if sampled:
                take_words("inputs", sampled, "start")
            if inputs > sampled:
                take_words("tunables", inputs, "command")
            with m.State("start"):
                m.d.comb += [engine.start.eq(1), self.busy.eq(1)]
                with m.If(engine.ready):
                    m.next = "step"
            with m.State("step"):
                m.d.comb += self.busy.eq(1)
                with m.If(engine.done):
                    m.next = "fetch"
            with m.State("fetch"):
                m.d.comb += [fetching.eq(1), self.replying.eq(1)]
                m.next = "outputs"
            with m.State("outputs"):
                m.d.comb += [results.valid.eq(1), results.payload.eq(output.word_select(byte[:3], 8))]
                m.d.comb += self.replying.eq(1)
                with m.If(results.ready):
                    count_bytes(design.outputs, outputs, "fetch", "flags")
            with m.State("flags"):
                m.d.comb += [results.valid.eq(1), self.replying.eq(1)]
                m.d.comb += results.payload.eq(Cat(engine.saturated, engine.nan) >> Cat(Const(0, 3), byte))
                with m.If(results.ready):
                    m.d.sync += byte.eq(byte + 1)
                    with m.If(byte == flag_bytes(design.outputs) - 1):
                        m.d.sync += byte.eq(0)
                        m.next = "command"
        return m

    def _hold_inputs(self, m: Module, engine: wiring.Component, element: Value, bytes_taken: Value) -> None:
        count, arriving = self._input_count, self.requests.payload
        if self._design.direct_inputs:
            bits = len(engine.words) // max(count, 1)
            for number, low in itertools.product(range(count), range(0, bits, 8)):
                with m.If((element == number) & bytes_taken[low // 8]):
                    m.d.sync += engine.words.word_select(number, bits)[low : low + 8].eq(arriving)
            return
        size = -(-len(engine.read_word) // 8)
        m.submodules.inputs = ram = memory.Memory(shape=8 * size, depth=max(count, 2), init=[])
        take, read = ram.write_port(granularity=8), ram.read_port()
        m.d.comb += [take.en.eq(bytes_taken), take.addr.eq(element), take.data.eq(arriving.replicate(size))]
        m.d.comb += [read.en.eq(engine.read), read.addr.eq(engine.read_element), engine.read_word.eq(read.data)]

    def _hold_outputs(self, m: Module, engine: wiring.Component, element: Value, fetching: Value) -> Value:
        """The word of `element`, from the cycle after `fetching`."""
        design = self._design
        bits = 8 * max(port.word_bytes(design.fmt) for port in design.outputs)
        if design.direct_outputs:
            output = Signal(bits, reset_less=True)
            with m.If(fetching):
                m.d.sync += output.eq(choose(element, [engine.results[k] for k in design.output_sources]))
            return output
        m.submodules.outputs = ram = memory.Memory(shape=bits, depth=max(len(design.output_sources), 2), init=[])
        write, give = ram.write_port(), ram.read_port()
        m.d.comb += [write.en.eq(engine.write), write.addr.eq(engine.write_element), write.data.eq(engine.write_word)]
        m.d.comb += [give.addr.eq(element), give.en.eq(fetching)]
        for number, source in enumerate(design.output_sources):
            if source != number:
                with m.If(element == number):
                    m.d.comb += give.addr.eq(source)
        return give.data

    def _last_byte(self, ports: Sequence[Port], element: Value) -> Value:
        last = [port.word_bytes(self._design.fmt) - 1 for port in ports]
        return Const(last[0]) if len(set(last)) == 1 else choose(port_of_element(ports, element), [*map(Const, last)])
