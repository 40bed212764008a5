"""Starts steps, by command or by a period, and keeps their results for a processor to read."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from bittrue.hw.tops.bus import register_map as bits
from bittrue.hw.tops.bus.register_map import WORD_BITS, Bit


class Controller(wiring.Component):
    """The logic behind CONTROL and STATUS. The data pass it by: `apply` and `publish` say when they move.

    A result is queued in the cycle of `finish`, and is published as soon as DONE is clear. So the core never waits.
    """

    commands: In(len(bits.COMMANDS))
    clears: In(len(bits.EVENTS))
    refused: In(1)
    irq_enable: In(len(bits.EVENTS))
    period: In(WORD_BITS)
    status: Out(WORD_BITS)
    irq: Out(1)

    start: Out(1)
    ready: In(1)
    finish: In(1)
    flagged: In(1)  # with `finish`

    apply: Out(1)
    publish: Out(1)
    asked: Out(1)  # a command's step waits for the core, as after a reset; later writes must not overtake it

    def __init__(self, in_flight: int) -> None:
        self._in_flight = in_flight
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        running = Signal()
        queued = Signal()
        latched = {bit: Signal(name=bit.name.lower()) for bit in bits.EVENTS}
        under_way = Signal(range(self._in_flight + 2))
        period = Signal(WORD_BITS, name="period_taken", reset_less=True)
        clocks = Signal(WORD_BITS, reset_less=True)

        def given(command: Bit) -> Signal:
            return self.commands[command.position]

        begin, due = given(bits.START) | given(bits.RUN), running & (clocks == period)
        m.d.comb += [self.apply.eq(begin | given(bits.APPLY)), self.publish.eq(queued & ~latched[bits.DONE])]
        with m.If(self.ready):
            m.d.sync += [self.start.eq(0), self.asked.eq(0)]
        with m.If(begin):
            m.d.sync += [self.start.eq(1), self.asked.eq(1), running.eq(given(bits.RUN)), period.eq(self.period)]
        with m.If(due):
            m.d.sync += self.start.eq(1)
        with m.If(given(bits.STOP)):
            m.d.sync += running.eq(0)
        # The first period counts from the cycle in which the core takes the first step.
        with m.If(~running | due | (self.asked & ~self.ready)):
            m.d.sync += clocks.eq(1)
        with m.Else():
            m.d.sync += clocks.eq(clocks + 1)
        with m.If((self.start & self.ready) != self.finish):
            m.d.sync += under_way.eq(under_way + Cat(1, self.finish.replicate(len(under_way) - 1)))

        events = {
            bits.DONE: self.publish,
            bits.OVERRUN: self.refused | (self.start & ~self.asked & ~self.ready),
            bits.MISSED: self.finish & queued & latched[bits.DONE],
            bits.FLAGGED: self.finish & self.flagged,
        }
        m.d.sync += [flag.eq(events[bit] | (flag & ~self.clears[bit.position])) for bit, flag in latched.items()]
        m.d.sync += queued.eq(self.finish | (queued & latched[bits.DONE]))
        with m.If(begin):
            m.d.sync += [latched[bits.DONE].eq(0), queued.eq(0)]

        busy = self.start | running | under_way.any() | self.publish
        states = {bits.BUSY: busy, bits.RUNNING: running, bits.QUEUED: queued & latched[bits.DONE]}
        m.d.comb += [self.status[bit.position].eq(value) for bit, value in (latched | states).items()]
        m.d.sync += self.irq.eq((Cat(latched.values()) & self.irq_enable).any())
        return m
