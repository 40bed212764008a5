"""The pipeline's engine: the datapath, and the bits that say which of its stages have a sample."""

from amaranth import Const, Module, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from bittrue.base.identifiers import ascii_name
from bittrue.hw.design import Design
from bittrue.hw.pipeline.datapath import Control, Datapath
from bittrue.hw.pipeline.stages.placement import Placement
from bittrue.model.ir.ports import element_ports


def draining_cycles(placement: Placement) -> int:
    """From a start until the sample before it reads no tunable any more."""
    return max(placement.stages - placement.interval, 1)


class Engine(wiring.Component):
    """As `hw.design.Design.engine` describes it, with direct inputs and outputs.

    A sample that comes with new tunables waits in the input registers until those before it have left, and what
    follows from the tunables has settled.
    """

    def __init__(self, design: Design, placement: Placement) -> None:
        self._design, self._placement = design, placement
        self._slot = max((port.width(design.fmt) for port in design.inputs), default=0)
        results = Out(max(port.width(design.fmt) for port in design.outputs)).array(len(design.output_sources))
        members = {"start": In(1), "tune": In(1), "stall": In(1), "ready": Out(1), "done": Out(1)}
        members |= {"words": In(self._slot * len(placement.circuit.inputs)), "results": results}
        super().__init__(members | {"saturated": Out(len(design.outputs)), "nan": Out(len(design.outputs))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, placement, interval = self._design, self._placement, self._placement.interval
        stages = range(max(placement.stages, interval - 1) + 1)
        valid = [Signal(name=f"valid_{k}") for k in stages]
        advance = [Signal(name=f"advance_{k}") for k in stages]
        taking, busy, moving = (Signal(name=name) for name in ("taking", "busy", "moving"))
        m.d.comb += [moving.eq(~self.stall), self.ready.eq(moving & ~busy), taking.eq(self.start & self.ready)]
        m.d.comb += [advance[k].eq(valid[k] & moving) for k in stages]
        m.d.comb += self.done.eq(advance[placement.last_stage])
        with m.If(moving):
            m.d.sync += [valid[k].eq(valid[k - 1]) for k in stages[1:]]

        retuning, drained, settled = self._wait_for_tunables(m, taking, moving)
        m.d.comb += valid[0].eq((taking & ~retuning) | settled)
        if interval > 1 or design.tune_cycles:
            with m.If(advance[interval - 1]):
                m.d.sync += busy.eq(0)
            with m.Elif(taking):
                m.d.sync += busy.eq(1)

        inputs = []
        names = [name for port in design.inputs for name in port.columns]
        for k, (port, name) in enumerate(zip(element_ports(design.inputs), names, strict=True)):
            shape, name = Shape(port.width(design.fmt), port.type.signed), ascii_name(name)
            inputs.append(Signal(shape, name=f"{name}_in", reset_less=True))
            with m.If(retuning if port.tunable else taking):
                m.d.sync += inputs[-1].eq(self.words.word_select(k, self._slot))
            if port.tunable:
                coming, inputs[-1] = inputs[-1], Signal(shape, name=name, reset_less=True)
                with m.If(drained):
                    m.d.sync += inputs[-1].eq(coming)

        datapath = Datapath(m, placement, inputs, Control(valid, advance, moving))
        for net, port, result in zip(
            placement.circuit.results, element_ports(design.outputs), self.results, strict=True
        ):
            register = Signal(port.width(design.fmt), name=f"{ascii_name(port.name)}_out", reset_less=True)
            datapath.load(register, net, placement.last_stage)
            m.d.comb += result.eq(register)
        return m

    def _wait_for_tunables(self, m: Module, taking: Value, moving: Value) -> tuple[Value, Value, Value]:
        """Strobes: a sample comes with new tunables, they may take effect, and the sample may go on."""
        if not (cycles := self._design.tune_cycles):
            return Const(0), Const(0), Const(0)
        retuning = Signal()
        tuned = Signal()
        waited = Signal(range(cycles + 1))
        m.d.comb += retuning.eq(taking & (self.tune | ~tuned))
        with m.If(moving & (waited == cycles)):
            m.d.sync += waited.eq(0)
        with m.Elif(retuning | (moving & waited.any())):
            m.d.sync += [waited.eq(waited + 1), tuned.eq(1)]
        return retuning, moving & (waited == draining_cycles(self._placement)), waited == cycles
