"""Steps through the program ROM. Its path depends on no data, so it can fetch any number of rows ahead."""

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from bittrue.hw.fast.microcode import Microcode
from bittrue.hw.rom import Remarks, Rom
from bittrue.hw.schedule.program import Program

_NAMES = ("row", "next_row", "later_row")


def _row_names(microcode: Microcode) -> tuple[str, ...]:
    lead = max((2 if path.blocks else int(path.has_rom) for path in microcode.paths), default=0)
    return _NAMES[: lead + 1]


def tune_cycles(program: Program) -> int:
    """Those of the tunables' rows, and before them one to jump, one for the ROM, and one for each row's register."""
    return program.tune_cycles + 2 + len(_row_names(Microcode(program))) if program.tune_cycles else 0


class Sequencer(wiring.Component):
    """`row` runs in each cycle that `advance` is high. `next_row` and `later_row` follow it, as far as RAMs need them.

    A step's first row waits, with `ready` high, and runs in the very cycle of `start`. `done` marks its last row.
    But a step that must read the tunables drops what was fetched, and goes through their rows, with `tuning` high,
    and on into its first.
    """

    def __init__(self, microcode: Microcode, remarks: Remarks) -> None:
        self._microcode, self._remarks = microcode, remarks
        self._layout = data.StructLayout(microcode.widths)
        members = {"start": In(1), "tune": In(1), "ready": Out(1), "advance": Out(1), "tuning": Out(1), "done": Out(1)}
        super().__init__(members | dict.fromkeys(_row_names(microcode), Out(self._layout.size)))
        self._rows = [getattr(self, name) for name in _row_names(microcode)]

    def field(self, name: str, *, ahead: int = 0) -> Value:
        """A field that is zero throughout the program is not stored."""
        return self._layout(self._rows[ahead])[name] if name in self._microcode.widths else Const(0, 1)

    def order(self, name: str, *codes: int) -> Value:
        """Whether the row that runs has one of these codes in a field. Only the first row can be kept waiting."""
        matches = self.field(name).matches(*codes)
        waits = self._microcode.rows[self._microcode.program.entry].get(name, 0) in codes
        return matches & self.advance if waits else matches

    def elaborate(self, platform: object) -> Module:
        m = Module()
        program = self._microcode.program
        offsets = {name: field.offset for name, field in self._layout}
        words = [sum(value << offsets[name] for name, value in row.items() if value) for row in self._microcode.rows]
        attrs = {"rom_style": "block"} if self._microcode.in_block_ram else {}
        m.submodules.program = rom = Rom(self._layout.size, words, attrs, self._remarks)
        port = rom.read_port()
        address = Signal(range(len(words)), init=0 if program.tune_entry else program.entry)
        primed = Signal()
        depths = sorted({repeat.depth for repeat in program.repeats})
        trips = [
            Signal(range(max(r.trips for r in program.repeats if r.depth == depth)), name=f"trip_{depth}")
            for depth in depths
        ]

        end_of_reset = [program.tune_entry - 1] if 0 < program.tune_entry < program.entry else []
        stale = Signal(init=1)  # nothing is kept of the tunables
        must_tune = self.tune | stale if program.tune_cycles else Const(0)

        m.d.comb += [
            self.ready.eq(self.field("first") & ~self.tuning),
            self.advance.eq(~self.ready | (self.start & ~must_tune)),
            self.done.eq(self.order("last", 1)),
            port.addr.eq(address),
            port.en.eq(self.advance),
        ]
        with m.If(self.advance):
            following = [*self._rows[1:], Mux(primed, port.data, 0)]
            m.d.sync += [row.eq(after) for row, after in zip(self._rows, following, strict=True)]
            m.d.sync += [primed.eq(1), address.eq(address + 1)]
            with m.Switch(address):
                with m.Case(len(words) - 1, *end_of_reset):
                    m.d.sync += address.eq(program.entry)
                for repeat in program.repeats:
                    with m.Case(repeat.last):
                        trip = trips[repeat.depth]
                        with m.If(trip == repeat.trips - 1):
                            m.d.sync += trip.eq(0)
                        with m.Else():
                            m.d.sync += [trip.eq(trip + 1), address.eq(repeat.first)]
        if program.tune_cycles:
            with m.If(self.ready & self.start & must_tune):
                m.d.sync += [fetched.eq(0) for fetched in (*self._rows, *trips, primed)]
                m.d.sync += [address.eq(program.tune_entry), stale.eq(0), self.tuning.eq(1)]
            with m.Elif(self.field("first")):
                m.d.sync += self.tuning.eq(0)
        return m
