"""The small machine's core."""

from dataclasses import dataclass

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from bittrue.hw.schedule.description import INT_BITS
from bittrue.hw.small.commander import Commander
from bittrue.hw.small.instructions import OPCODE_BITS, ROUNDINGS, SENDS, WITHOUT_RESULT, Memories, Opcode
from bittrue.hw.small.recipes import unit_cycles
from bittrue.hw.small.shared_unit import SharedUnit
from bittrue.hw.units.fields import Fields
from bittrue.hw.units.stage import Stage
from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.ports import MAX_WIDTH


@dataclass(frozen=True)
class SmallDesign:
    """The small machine's `hw.design.LinkDesign`. One with no `code` is loadable."""

    fmt: FloatFormat
    memories: Memories
    opcodes: tuple[Opcode, ...] = tuple(Opcode)
    wide_bits: int = MAX_WIDTH  # of the widest integer, which is a port's
    code: tuple[int, ...] = ()
    data: tuple[int, ...] = ()
    data_style: str | None = None  # asks synthesis for a kind of RAM
    tunable: bool = True  # whether it has a routine for tunables

    @property
    def loadable(self) -> bool:
        return not self.code

    @property
    def word_bits(self) -> int:
        return max(self.fmt.width, self.wide_bits)

    def stepper(self) -> Commander:
        return Commander(Processor(self), loadable=self.loadable, tunable=self.tunable)


def instruction_cycles(opcode: Opcode, fmt: FloatFormat) -> int:
    """With no wait for a word's stream."""
    if opcode in WITHOUT_RESULT:
        return 3
    return 4 + (opcode is Opcode.LOAD) + unit_cycles(opcode, fmt)


class Processor(wiring.Component):
    """Runs the routine at `address` when it is `ready` and given `start`. Only its two streams can stall it.

    `size` is one less than the bytes of the word that either stream is about to carry, and `unsigned` says that an
    input has no sign to extend. A loadable one, while `ready`, writes `inputs.payload` to `address` on `put_code` or
    `put_data`, and shows the data there, two cycles late, as `outputs.payload`. Data is in one RAM with one port.
    """

    def __init__(self, design: SmallDesign) -> None:
        self._design = design
        words = stream.Signature(design.word_bits)
        largest = max(design.memories.program_words, design.memories.data_words if design.loadable else 2)
        control = {"start": In(1), "ready": Out(1), "address": In(range(largest)), "put_code": In(1), "put_data": In(1)}
        super().__init__(control | {"inputs": In(words), "outputs": Out(words), "size": Out(3), "unsigned": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, sizes = self._design, self._design.memories
        m.submodules.unit = unit = SharedUnit(design.fmt, design.opcodes, wide_bits=design.wide_bits, int_bits=INT_BITS)
        layout = data.StructLayout({"opcode": OPCODE_BITS} | dict.fromkeys(("target", "b", "a"), sizes.field_bits))
        m.submodules.program = program = memory.Memory(shape=layout.size, depth=sizes.program_words, init=design.code)
        attrs = {"ram_style": design.data_style} if design.data_style else {}
        m.submodules.data = ram = memory.Memory(
            shape=design.word_bits, depth=sizes.data_words, init=design.data, attrs=attrs
        )
        fetch, write, read = program.read_port(), ram.write_port(), ram.read_port()
        instruction = layout(fetch.data)
        a, b = (Signal(design.word_bits, name=name, reset_less=True) for name in "ab")
        following = Signal.like(fetch.addr, name="following")
        opcode = Signal(OPCODE_BITS, reset_less=True)
        condition, saturated, nan = Signal(), Signal(), Signal()

        m.d.sync += opcode.eq(instruction.opcode)
        m.d.comb += [fetch.en.eq(0), fetch.addr.eq(following), self.size.eq(instruction.b), self.outputs.payload.eq(a)]
        if Opcode.UNSIGNED_TO_FLOAT in design.opcodes:
            m.d.comb += self.unsigned.eq(instruction.a[0] & self.inputs.ready)
        m.d.comb += [unit.opcode.eq(instruction.opcode), unit.a.eq(a), unit.b.eq(b)]
        m.d.comb += [write.addr.eq(read.addr), write.data.eq(unit.result), read.en.eq(~write.en)]
        with m.If(fetch.en):
            m.d.sync += following.eq(fetch.addr + 1)
        flags = {Opcode.SELECT: condition, Opcode.IF_SATURATED: saturated, Opcode.IF_NAN: nan}
        m.d.sync += unit.condition.eq(Cat((opcode == reader) & flag for reader, flag in flags.items()).any())

        def go_on() -> None:
            m.d.comb += fetch.en.eq(1)
            m.next = "read a"

        def execute() -> None:
            m.d.comb += unit.start.eq(1)
            m.next = "execute"

        with m.FSM():
            with m.State("ready"):
                m.d.comb += [self.ready.eq(1), fetch.addr.eq(self.address)]
                if design.loadable:
                    put = program.write_port()
                    m.d.comb += [put.en.eq(self.put_code), put.addr.eq(fetch.addr), put.data.eq(self.inputs.payload)]
                    m.d.comb += [
                        read.addr.eq(self.address),
                        write.en.eq(self.put_data),
                        write.data.eq(self.inputs.payload),
                    ]
                    m.d.sync += a.eq(read.data)
                with m.If(self.start & ~self.put_code):
                    go_on()
            with m.State("read a"):
                m.d.comb += read.addr.eq(instruction.a)
                m.next = "read b"
            with m.State("read b"):
                m.d.comb += read.addr.eq(instruction.b)
                m.d.sync += a.eq(read.data)
                m.next = "decode"
            with m.State("decode"):
                m.d.comb += read.addr.eq(a)
                m.d.sync += b.eq(Mux(opcode == Opcode.RECEIVE, self.inputs.payload, read.data))
                with m.Switch(opcode):
                    with m.Case(Opcode.STOP):
                        m.next = "ready"
                    with m.Case(Opcode.REPEAT):
                        with m.If(a[:INT_BITS].any()):
                            m.d.comb += fetch.addr.eq(Cat(instruction.target, instruction.b))
                        go_on()
                    with m.Case(*SENDS):
                        m.d.comb += self.outputs.valid.eq(1)
                        with m.If((opcode == Opcode.SEND_FLOAT) & Fields(Stage(m, "sent"), "a", design.fmt, a).is_nan):
                            m.d.sync += nan.eq(1)
                        with m.If(self.outputs.ready):
                            go_on()
                    with m.Case(Opcode.RECEIVE):
                        m.d.comb += self.inputs.ready.eq(1)
                        with m.If(self.inputs.valid):
                            execute()
                    with m.Case(Opcode.LOAD):
                        m.next = "load"
                    with m.Default():
                        execute()
            with m.State("load"):
                m.d.sync += b.eq(read.data)
                execute()
            with m.State("execute"):
                m.d.comb += [read.addr.eq(Mux(opcode == Opcode.STORE, a, instruction.target)), write.en.eq(unit.done)]
                with m.If(unit.done):
                    rounding = opcode.matches(*(one for one in ROUNDINGS if one in design.opcodes))
                    m.d.sync += [
                        condition.eq(Mux(opcode == Opcode.SELECT, condition, unit.result[0])),
                        saturated.eq((saturated & (opcode != Opcode.IF_SATURATED)) | (rounding & unit.saturated)),
                        nan.eq((nan & (opcode != Opcode.IF_NAN)) | (rounding & unit.nan)),
                    ]
                    go_on()
        return m
