"""Turns the host's stream of requests into work for the small machine, and its words into the board's stream."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from bittrue.hw.link.frames import ADDRESS_BYTES, WORD_BYTES, Command
from bittrue.hw.small.instructions import RESET_ENTRY, STEP_ENTRY, TUNE_ENTRY


class Commander(wiring.Component):
    """Takes one request at a time, with back-pressure on both streams. The program reads and writes the ports."""

    requests: In(stream.Signature(8))
    results: Out(stream.Signature(8))
    busy: Out(1)
    replying: Out(1)

    def __init__(self, processor: wiring.Component, *, loadable: bool, tunable: bool) -> None:
        self._processor, self._loadable = processor, loadable
        self._entries = {Command.STEP: STEP_ENTRY, Command.RESET: RESET_ENTRY}
        if tunable:
            self._entries[Command.TUNE] = TUNE_ENTRY
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        loadable, requests, results = self._loadable, self.requests, self.results
        m.submodules.processor = processor = self._processor
        word, size, byte = Signal(len(processor.inputs.payload), reset_less=True), Signal(3), Signal(3)
        address = Signal.like(processor.address, init=RESET_ENTRY)
        wanting, whole, giving, given = Signal(), Signal(), Signal(), Signal()
        m.d.comb += [processor.address.eq(address), processor.inputs.payload.eq(word)]

        # Each byte fills the lanes above its own with its sign, until the next takes their place.
        taking = requests.valid & wanting & ~whole
        m.d.comb += requests.ready.eq(wanting & ~whole)
        m.d.sync += whole.eq(taking & (byte == size))
        for lane in range(-(-len(word) // 8)):
            with m.If(taking & (byte <= lane)):
                value = Mux(byte == lane, requests.payload, (requests.payload[7] & ~processor.unsigned).replicate(8))
                m.d.sync += word[8 * lane : 8 * lane + 8].eq(value)
        m.d.comb += [results.valid.eq(giving), results.payload.eq(processor.outputs.payload.word_select(byte, 8))]
        m.d.comb += given.eq(giving & results.ready & (byte == size))
        with m.If(taking | (giving & results.ready)):
            m.d.sync += byte.eq(Mux(byte == size, 0, byte + 1))

        has_replied = Signal()
        with m.FSM(init="command" if loadable else "start"):
            with m.State("command"):
                m.d.comb += [wanting.eq(1), size.eq(0)]
                with m.If(whole), m.Switch(word[:8]):
                    for command, entry in self._entries.items():
                        with m.Case(command):
                            m.d.sync += address.eq(entry)
                            m.next = "start"
                    if loadable:
                        for command in (Command.SEEK, Command.PUT_CODE, Command.PUT_DATA, Command.GET_DATA):
                            with m.Case(command):
                                m.next = command.name
            with m.State("start"):
                m.d.comb += [processor.start.eq(1), self.busy.eq(1)]
                m.d.sync += has_replied.eq(0)
                m.next = "run"
            with m.State("run"):
                m.d.comb += [size.eq(processor.size), wanting.eq(processor.inputs.ready)]
                m.d.comb += [processor.inputs.valid.eq(whole), giving.eq(processor.outputs.valid)]
                m.d.comb += [processor.outputs.ready.eq(given), self.busy.eq(~wanting & ~giving)]
                m.d.comb += self.replying.eq(has_replied)
                m.d.sync += has_replied.eq(has_replied | giving)
                with m.If(processor.ready):
                    m.next = "command"
            if loadable:
                with m.State(Command.SEEK.name):
                    m.d.comb += [wanting.eq(1), size.eq(ADDRESS_BYTES - 1)]
                    with m.If(whole):
                        m.d.sync += address.eq(word)
                        m.next = "command"
                for command, put in ((Command.PUT_CODE, processor.put_code), (Command.PUT_DATA, processor.put_data)):
                    with m.State(command.name):
                        m.d.comb += [wanting.eq(1), size.eq(WORD_BYTES - 1), put.eq(whole)]
                        with m.If(whole):
                            m.d.sync += address.eq(address + 1)
                            m.next = "command"
                with m.State(Command.GET_DATA.name):  # the command's own cycles have let the word arrive
                    m.d.comb += [giving.eq(1), size.eq(WORD_BYTES - 1)]
                    with m.If(given):
                        m.d.sync += address.eq(address + 1)
                        m.next = "command"
        return m
