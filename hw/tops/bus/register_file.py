"""The registers, behind a port that is simpler than any bus."""

from collections.abc import Iterator, Mapping

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from bittrue.hw.tops.bus.register_map import (
    COMMANDS,
    COMMIT,
    EVENTS,
    RESET,
    RUN,
    START,
    WORD_BITS,
    WORD_BYTES,
    Kind,
    Register,
    RegisterMap,
)
from bittrue.hw.units.selection import choose

_HELD = (Kind.SETTING, Kind.INPUT, Kind.TUNABLE)
_LIVE = (Kind.STATUS, Kind.RESULT)
_CYCLES_A_WORD = 3


def access_port(registers: RegisterMap) -> wiring.Signature:
    """A request is taken when `valid` and `ready` are high. `done` then marks the one cycle that has its answer.

    The answer is `read_data` and `error`. `address` counts words.
    """
    request = {"write": Out(1), "address": Out(registers.address_bits - 2), "write_data": Out(WORD_BITS)}
    answer = {"done": In(1), "error": In(1), "read_data": In(WORD_BITS)}
    return wiring.Signature({"valid": Out(1), "ready": In(1), **request, "strobes": Out(WORD_BYTES), **answer})


def bits_named(names: str) -> list[Signal]:
    """Amaranth cannot tell the names of signals that are made in one statement."""
    return [Signal(name=name) for name in names.split()]


def copying_cycles(registers: RegisterMap) -> int:
    """The longest that the registers keep a request waiting: for a commit, and for a reset just after it."""
    return 2 * (_CYCLES_A_WORD * registers.span(*_HELD).stop + 2)


class RegisterFile(wiring.Component):
    """Answers a request three cycles after it takes it. Each register is a member, with its elements side by side.

    Reading back from flip-flops would take a multiplexer larger than all the rest, so a memory has a copy of each word
    that can be written. It also serves to merge a partial write into the word. Its second half has what a reset
    restores: the tunables of the last commit, so that a half-written set is gone, and every other word's first value.

    `commands` and `clears` are pulses, for the bits written to CONTROL and STATUS. START and RUN are `refused` while
    `busy`, and `pause` keeps writes waiting.
    """

    def __init__(self, registers: RegisterMap, constants: Mapping[str, int]) -> None:
        """`constants` has the values that the map leaves to the machine."""
        self._map, self._constants = registers, constants
        members = {"port": In(access_port(registers)), "busy": In(1), "pause": In(1)}
        members |= {"commands": Out(len(COMMANDS)), "clears": Out(len(EVENTS)), "refused": Out(1)}
        members |= {one.name.lower(): Out(one.size * one.width) for one in registers.of_kind(*_HELD)}
        members |= {one.name.lower(): In(one.size * one.width) for one in registers.of_kind(*_LIVE)}
        super().__init__(members)

    def of(self, register: Register) -> Signal:
        return getattr(self, register.name.lower())

    def elaborate(self, platform: object) -> Module:
        m = Module()
        port, held, tunables = self.port, self._map.span(*_HELD), self._map.span(Kind.TUNABLE)
        index_bits = (held.stop - 1).bit_length()
        image = self._image(index_bits)
        m.submodules.copies = copies = memory.Memory(shape=WORD_BITS, depth=2 << index_bits, init=image)
        old, new = copies.read_port(), copies.write_port()

        reading, merging, storing = bits_named("reading merging storing")  # the stages of a word; one at a time
        copying = Signal()  # from one half of the memory to the other
        must_save = Signal(reset_less=True)  # no reset may undo a commit; the copy starts again after it
        must_restore = Signal(init=1)
        saving, write = bits_named("saving write")
        address = Signal.like(port.address, name="address", reset_less=True)
        kept = Signal(WORD_BYTES, reset_less=True)  # the bytes that come from the memory
        given, live, word = (Signal(WORD_BITS, name=name, reset_less=True) for name in ("given", "live", "word"))
        index = address[:index_bits]

        idle = ~(reading | merging | storing)
        m.d.comb += port.ready.eq(idle & ~must_save & ~must_restore & ~(self.pause & port.write))
        m.d.sync += [reading.eq(0), merging.eq(reading), storing.eq(merging)]
        with m.If(idle):
            m.d.sync += [copying.eq(must_save | must_restore), saving.eq(must_save), write.eq(port.write)]
            m.d.sync += address.eq(Mux(must_save, tunables.start, Mux(must_restore, held.start, port.address)))
            for k in range(WORD_BYTES):
                strobed = ~must_save & ~must_restore & port.write & port.strobes[k]
                m.d.sync += given.word_select(k, 8).eq(Mux(strobed, port.write_data.word_select(k, 8), 0))
                m.d.sync += kept[k].eq(~strobed)
            with m.If(must_save | must_restore | (port.valid & port.ready)):
                m.d.sync += reading.eq(1)

        is_held, is_control, is_status = bits_named("is_held is_control is_status")
        m.d.comb += [old.addr.eq(Cat(index, copying & ~saving)), old.en.eq(~new.en)]  # so no collision needs logic
        with m.If(reading):
            m.d.sync += is_held.eq(_within(address, held))
            m.d.sync += is_control.eq(_within(address, self._map.span(Kind.CONTROL)))
            m.d.sync += is_status.eq(_within(address, self._map.span(Kind.STATUS)))
            m.d.sync += live.eq(Mux(~write & ~copying, self._live_word(address), 0))
            with m.If(~_within(address, range(held.stop))):
                m.d.sync += kept.eq(0)

        refusal = is_control & self.busy & ~given[RESET.position] & (given[START.position] | given[RUN.position])
        m.d.sync += [self.commands.eq(0), self.clears.eq(0), self.refused.eq(0)]
        with m.If(merging):
            # Each part is zero where it has no say, so that a bit takes one LUT.
            copy = Cat(Mux(keep, old.data.word_select(k, 8), 0) for k, keep in enumerate(kept))
            m.d.sync += word.eq(copy | given | live)
            readable = _within(address, range(self._map.word_count))
            m.d.sync += port.error.eq(Mux(write, ~(is_held | is_control | is_status) | refusal, ~readable))
            m.d.sync += self.refused.eq(refusal)
            with m.If(is_control & ~refusal):
                known = sum(bit.mask for bit in self._map["CONTROL"].bits)
                m.d.sync += self.commands.eq(Mux(given[RESET.position] & self._map.steps, RESET.mask, given & known))
            with m.If(is_status):
                m.d.sync += self.clears.eq(given)

        m.d.comb += [port.done.eq(storing & ~copying), port.read_data.eq(word)]
        m.d.comb += [new.addr.eq(Cat(index, saving)), new.data.eq(word)]
        m.d.comb += new.en.eq(storing & is_held & (write | copying))
        targets = list(self._held_words(m))
        with m.If(new.en):
            for number, target in targets:
                with m.If(index == number):
                    m.d.sync += target.eq(word)
        with m.If(storing & copying):
            with m.If(index != held.stop - 1):
                m.d.sync += [reading.eq(1), index.eq(index + 1)]
            with m.Else():
                with m.If(saving):
                    m.d.sync += must_save.eq(0)
                with m.If(~saving):
                    m.d.sync += must_restore.eq(0)
        if tunables:
            with m.If(self.commands[COMMIT.position]):
                m.d.sync += must_save.eq(1)
        with m.If(self.commands[RESET.position]):
            m.d.sync += must_restore.eq(1)
        return m

    def _image(self, index_bits: int) -> list[int]:
        stored = [one for one in self._map.registers if one.kind is not Kind.RESULT]
        words = [word for one in stored for word in one.initial or [self._constants[one.name]]]
        return [*words, *[0] * (2**index_bits - len(words)), *words]

    def _held_words(self, m: Module) -> Iterator[tuple[int, Value]]:
        for register in self._map.of_kind(*_HELD):
            held = Signal(len(self.of(register)), name=f"{register.name.lower()}_held", reset_less=True)
            m.d.comb += self.of(register).eq(held)
            elements = (held.word_select(k, register.width) for k in range(register.size))
            words = (one[low : low + WORD_BITS] for one in elements for low in range(0, register.width, WORD_BITS))
            yield from zip(register.indices, words, strict=True)

    def _live_word(self, address: Value) -> Value:
        """Zero at any other address."""
        if not self._map.steps:
            return Const(0)
        words = [word for register in self._map.of_kind(Kind.RESULT) for word in self._words_of(register)]
        first, bits = self._map.span(Kind.RESULT).start, (len(words) - 1).bit_length()
        by_low_bits = {(first + k) % 2**bits: word for k, word in enumerate(words)}
        result = choose(address, [by_low_bits.get(k, Const(0)) for k in range(2**bits)])
        in_results = _within(address, self._map.span(Kind.RESULT))
        return Mux(in_results, result, 0) | Mux(_within(address, self._map.span(Kind.STATUS)), self.status, 0)

    def _words_of(self, register: Register) -> Iterator[Value]:
        for k in range(register.size):
            element = self.of(register).word_select(k, register.width)
            fill = element[-1] if register.signed else Const(0, 1)
            whole = Cat(element, fill.replicate(-register.width % WORD_BITS))
            yield from (whole.word_select(n, WORD_BITS) for n in range(register.element_words))


def _within(address: Value, span: range) -> Value:
    """By aligned blocks, since a comparison would be built as a carry chain."""
    patterns, first = [], span.start
    while first < span.stop:
        free = min((span.stop - first).bit_length(), (first & -first or span.stop).bit_length()) - 1
        patterns.append(f"{first:0{len(address)}b}"[: len(address) - free] + "-" * free)
        first += 2**free
    return address.matches(*patterns)
