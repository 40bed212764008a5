"""Nets in stages, each as early as its operands allow.

Stage 0 is the cycle of `start`, at whose end the inputs are registered. A store that is written at the end of stage w
holds a sample's value from that sample's stage w + 1 - interval through its stage w. Nets that only tunables move have
stages of their own, which begin when the tunables change.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from bittrue.hw.pipeline.circuit.circuit import Circuit, Store
from bittrue.hw.pipeline.circuit.nets import Kind, Net
from bittrue.hw.pipeline.stages.adders import AdderTree
from bittrue.hw.pipeline.stages.delays import STILL, Delays, Timing, is_in_ram


@dataclass
class Placement:
    circuit: Circuit
    delays: Delays
    interval: int = 1
    timings: dict[Net, Timing] = field(default_factory=dict)
    trees: dict[Net, AdderTree] = field(default_factory=dict)  # of each sum
    readable: dict[Store, int] = field(default_factory=dict)  # the first stage in which each is read
    shared: list[list[Net]] = field(default_factory=list)  # the products of each multiplier that has several

    @property
    def last_stage(self) -> int:
        """At whose end the outputs are registered."""
        return self._stage_of(self.circuit.results)

    @property
    def stages(self) -> int:
        """The state may be written after the outputs."""
        return max([self.last_stage, *map(self.written, self.circuit.stores)])

    @property
    def feedback(self) -> int:
        """The most stages from the first in which a store is read through that in which it is written."""
        return max([1, *(self.written(store) + 1 - self.readable.get(store, 1) for store in self.circuit.stores)])

    @property
    def settling(self) -> int:
        """The stages of the work that follows from the tunables."""
        return max((self.timings[net].stage for net in self.circuit.nets if net.tuned), default=0)

    @property
    def multipliers(self) -> int:
        products = sum(net.kind is Kind.PRODUCT for net in self.circuit.nets)
        return products - sum(len(some) - 1 for some in self.shared)

    @property
    def parts(self) -> list[Net]:
        """The circuit's nets, with each sum's adders in its place."""
        return [part for net in self.circuit.nets for part in (self.trees[net].adders if net in self.trees else [net])]

    def seen(self, net: Net, by: Net | None = None) -> Timing:
        return STILL if net.constant or (net.tuned and not (by and by.tuned)) else self.timings[net]

    def written(self, store: Store) -> int:
        if not store.length:
            return self._stage_of(store.values)
        reads = (self.timings[load].stage - 1 for load in store.readers)
        return max(self.sampled([*store.values, *store.addresses], self.delays.fabric.lut), *reads)

    def sampled(self, nets: Iterable[Net], setup: float, by: Net | None = None) -> int:
        """The first stage at whose end they can all enter a cell that has its own registers."""
        return max(self.delays.with_room(self.seen(net, by), setup).stage for net in nets)

    def place(self, net: Net) -> None:
        fabric, seen = self.delays.fabric, [self.seen(arg, net) for arg in net.args]
        if net.kind is Kind.SUM:
            tree = self.trees[net] = AdderTree(net, self.delays, self.timings, seen)
            self.timings[net] = self.timings[tree.root]
        elif is_in_ram(net):
            earliest = self.readable.get(net.detail, 1) if net.kind is Kind.LOAD else 1
            self.timings[net] = Timing(
                max(self.sampled(net.args, fabric.lut, net), earliest) + 1, fabric.ram, fabric.ram
            )
        elif net.args:
            self.timings[net] = self.delays.after(net, seen)
        else:
            self.timings[net] = Timing(self.readable.get(net.detail, 1) if net.kind is Kind.STATE else 1)

    def _stage_of(self, nets: Iterable[Net]) -> int:
        return max([1, *(self.seen(net).stage for net in nets)])
