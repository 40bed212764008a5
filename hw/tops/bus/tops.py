"""The tops themselves: the parallel top behind registers, or between two streams."""

from typing import Any

from amaranth import Cat, ClockDomain, Const, Module, ResetInserter, Signal, Value
from amaranth.lib import fifo, wiring
from amaranth.lib.wiring import In, Out

from bittrue.base.errors import InputError
from bittrue.hw.design import Design
from bittrue.hw.tops.bus import protocols
from bittrue.hw.tops.bus.beats import Beat
from bittrue.hw.tops.bus.controller import Controller
from bittrue.hw.tops.bus.kinds import AXI_STREAM, WISHBONE
from bittrue.hw.tops.bus.register_file import RegisterFile
from bittrue.hw.tops.bus.register_map import BUSY, COMMIT, RESET, Kind, RegisterMap, is_signed, register_map
from bittrue.hw.tops.hdl_names import FLAGS, bus_names
from bittrue.hw.tops.parallel_top import MAX_BITS, parallel_top, patience
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ports import Port


def timing_registers(design: Design) -> dict[str, int]:
    return {"TIMEOUT": patience(design), "MIN_PERIOD": design.longest_interval}


class BusTop(wiring.Component):
    """`clocked` gives it its bus's clock and reset as ports, for an export. Otherwise it is in the domain `sync`."""

    def __init__(
        self, design: Design, bus: str, registers: RegisterMap | None, members: dict[str, wiring.Member], clocked: bool
    ) -> None:
        self.design, self.bus, self.registers = design, bus, registers
        self.clocking = () if not clocked else ("wb_clk_i", "wb_rst_i") if bus == WISHBONE else ("aclk", "aresetn")
        self._core, self._names = parallel_top(design), bus_names(design.inputs, design.outputs)
        if registers:
            of_bus = protocols.wishbone_members if bus == WISHBONE else protocols.axi_lite_members
            members = of_bus(registers.address_bits) | members
        super().__init__(dict.fromkeys(self.clocking, In(1)) | members)

    def _module(self) -> Module:
        m = Module()
        if self.clocking:
            clock, reset = (getattr(self, name) for name in self.clocking)
            m.domains.sync = domain = ClockDomain("sync")
            domain.clk = clock  # a copy would come a delta cycle late in VHDL
            m.d.comb += domain.rst.eq(reset if self.bus == WISHBONE else ~reset)
        return m

    def _register_file(self, m: Module, registers: RegisterMap) -> RegisterFile:
        """Behind its bus, and wired to the core's tunables."""
        m.submodules.registers = file = RegisterFile(registers, timing_registers(self.design))
        (protocols.serve_wishbone if self.bus == WISHBONE else protocols.serve_axi_lite)(m, self, file.port)
        if tunables := registers.ports(Kind.TUNABLE):
            tune = Signal(reset_less=True)  # a cycle on, when inputs that the same write applies reach the core
            m.d.sync += tune.eq(file.commands[COMMIT.position])
            m.d.comb += [self._core.tune.eq(tune), *(self._of(port).eq(file.of(one)) for one, port in tunables)]
        return file

    def _of(self, port: Port) -> Any:
        return getattr(self._core, self._names[port.name])

    def _flags(self) -> list[Value]:
        """A bit for each output that saturated, and one for each that was NaN."""
        names = [self._names[port.name] for port in self.design.outputs]
        return [Cat(getattr(self._core, f"{name}_{flag}") for name in names) for flag in FLAGS]


class RegisterTop(BusTop):
    """The block as the registers of its map, on AXI4-Lite or Wishbone. `irq` is a level.

    Inputs have a second register, which takes them all at once, and outputs have two: so neither is ever torn.
    """

    def __init__(self, design: Design, bus: str, registers: RegisterMap, *, clocked: bool) -> None:
        super().__init__(design, bus, registers, {"irq": Out(1)}, clocked)

    def elaborate(self, platform: object) -> Module:
        m, core, registers = self._module(), self._core, self.registers
        assert registers
        file, restart = self._register_file(m, registers), Signal(name="restart")
        m.d.sync += restart.eq(file.commands[RESET.position])
        controller = Controller(self.design.in_flight)
        m.submodules.controller, m.submodules.core = ResetInserter(restart)(controller), ResetInserter(restart)(core)
        for name in ("commands", "clears", "refused", "irq_enable", "period"):
            m.d.comb += getattr(controller, name).eq(getattr(file, name))
        m.d.comb += [file.status.eq(controller.status), file.busy.eq(controller.status[BUSY.position])]
        m.d.comb += [file.pause.eq(controller.asked), self.irq.eq(controller.irq)]
        m.d.comb += [core.in_valid.eq(controller.start), controller.ready.eq(core.in_ready), core.out_ready.eq(1)]
        alarms = [self._of(port) for port in self.design.outputs if port.alarm]
        m.d.comb += [controller.finish.eq(core.out_valid), controller.flagged.eq(Cat(self._flags(), alarms).any())]

        for register, port in registers.ports(Kind.INPUT):
            applied = Signal.like(file.of(register), name=f"{register.name.lower()}_applied", reset_less=True)
            with m.If(controller.apply):
                m.d.sync += applied.eq(file.of(register))
            m.d.comb += self._of(port).eq(applied)
        flags, taken = Cat(self._flags()), 0
        for register in registers.of_kind(Kind.RESULT):
            if register.port:
                result = self._of(register.port)
            else:
                result, taken = flags[taken : taken + register.width], taken + register.width
            queued = Signal(len(result), name=f"{register.name.lower()}_queued", reset_less=True)
            with m.If(core.out_valid):
                m.d.sync += queued.eq(result)
            with m.If(restart):
                m.d.sync += file.of(register).eq(0)
            with m.Elif(controller.publish):
                m.d.sync += file.of(register).eq(queued)
        return m


class StreamTop(BusTop):
    """A beat in gives a beat out, with its TLAST, and its flags in TUSER. Tunables are set over AXI4-Lite.

    Two results can wait for the sink while the core goes on, and TREADY never follows the sink's directly.
    """

    def __init__(self, design: Design, registers: RegisterMap | None, *, clocked: bool) -> None:
        self.taken, self.given = Beat.of(design.inputs, design.fmt), Beat.of(design.outputs, design.fmt)
        if (widest := max(self.taken.width, self.given.width)) > MAX_BITS:
            raise InputError(f"a stream's TDATA has up to {MAX_BITS:,} bits, and this block needs {widest:,}")
        source = {"tdata": In(self.taken.width), "tlast": In(1), "tvalid": In(1), "tready": Out(1)}
        sink = {"tdata": Out(self.given.width), "tuser": Out(2 * len(design.outputs)), "tlast": Out(1)}
        members = {f"s_axis_{name}": member for name, member in source.items()}
        members |= {f"m_axis_{name}": member for name, member in (sink | {"tvalid": Out(1), "tready": In(1)}).items()}
        super().__init__(design, AXI_STREAM, registers, members, clocked)

    def elaborate(self, platform: object) -> Module:
        m = self._module()
        m.submodules.core = core = self._core
        if self.registers:
            self._register_file(m, self.registers)
        m.d.comb += [core.in_valid.eq(self.s_axis_tvalid), self.s_axis_tready.eq(core.in_ready)]
        for port, low, width, pitch in self.taken.lanes:
            m.d.comb += self._of(port).eq(Cat(self.s_axis_tdata[low + k * pitch :][:width] for k in range(port.size)))
        # One place to spare, since a sample enters in the cycle that another leaves.
        m.submodules.lasts = lasts = fifo.SyncFIFO(width=1, depth=self.design.in_flight + 1)
        m.d.comb += [lasts.w_data.eq(self.s_axis_tlast), lasts.w_en.eq(core.in_valid & core.in_ready)]
        m.d.comb += lasts.r_en.eq(core.out_valid & core.out_ready)

        words = []
        for port, _, width, pitch in self.given.lanes:
            for element in (self._of(port).word_select(k, width) for k in range(port.size)):
                words += [element, (element[-1] if is_signed(port) else Const(0, 1)).replicate(pitch - width)]
        self._skid(m, {"tdata": Cat(words), "tuser": Cat(self._flags()), "tlast": lasts.r_data})
        return m

    def _skid(self, m: Module, results: dict[str, Value]) -> None:
        core, spare_valid = self._core, Signal(name="spare_valid")
        moves = ~self.m_axis_tvalid | self.m_axis_tready
        m.d.comb += core.out_ready.eq(~spare_valid)
        m.d.sync += spare_valid.eq((spare_valid | core.out_valid) & ~moves)
        with m.If(moves):
            m.d.sync += self.m_axis_tvalid.eq(spare_valid | core.out_valid)
        for name, result in results.items():
            shown, spare = getattr(self, f"m_axis_{name}"), Signal(len(result), name=f"spare_{name}", reset_less=True)
            with m.If(core.out_valid & ~spare_valid):
                m.d.sync += spare.eq(result)
            with m.If(moves & spare_valid):
                m.d.sync += shown.eq(spare)
            with m.Elif(moves & core.out_valid):
                m.d.sync += shown.eq(result)


def bus_top(graph: Graph, design: Design, bus: str, *, clocked: bool = False) -> BusTop:
    registers = register_map(graph, bus)
    if bus == AXI_STREAM:
        return StreamTop(design, registers, clocked=clocked)
    assert registers
    return RegisterTop(design, bus, registers, clocked=clocked)
