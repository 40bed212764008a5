"""An exported top as its users see it."""

from collections.abc import Iterator
from typing import NamedTuple

from bittrue.hw.design import Design
from bittrue.hw.tops.hdl_names import FLAGS, HANDSHAKE, bus_names, module_name, strobes
from bittrue.hw.tops.parallel_top import default_bits, patience
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import Port, spans

PREFIX = "dut_"


class PortBus(NamedTuple):
    name: str
    port: Port
    element_width: int
    first: int  # the place of its first element among those of all inputs, or of all outputs

    @property
    def is_float(self) -> bool:
        return self.port.type is Type.FLOAT and not self.port.fixed

    @property
    def width(self) -> int:
        return self.element_width * self.port.size

    @property
    def flags(self) -> list[str]:
        """An output's."""
        return [f"{self.name}_{flag}" for flag in FLAGS]


class Interface:
    def __init__(self, graph: Graph, design: Design) -> None:
        self.graph = graph
        self.name = module_name(graph)
        self.names = names = bus_names(graph.inputs, graph.outputs)
        self.inputs, self.outputs = (
            [PortBus(names[port.name], port, port.width(graph.fmt), columns.start) for port, columns in spans(ports)]
            for ports in (graph.inputs, graph.outputs)
        )
        self.strobes = strobes(graph.inputs)
        self.defaults = {bus.name: default_bits(bus.port, graph.fmt) for bus in self.inputs if bus.port.tunable}
        self.latency, self.tune_cycles = design.cycles, design.tune_cycles
        self.interval, self.pipelined = design.interval, design.direct_outputs
        self.patience = patience(design)

    def data_signals(self) -> Iterator[tuple[str, int]]:
        """The name and width of each bus and flag."""
        yield from ((bus.name, bus.width) for bus in self.inputs)
        for bus in self.outputs:
            yield bus.name, bus.width
            yield from ((flag, 1) for flag in bus.flags)

    def prefixed_names(self) -> dict[str, str]:
        """What a bench calls each signal. The prefix keeps users' names apart from all others."""
        own = {name: name for name in ("clk", "rst", *HANDSHAKE, *self.strobes)}
        return own | {name: PREFIX + name for name, _ in self.data_signals()}
