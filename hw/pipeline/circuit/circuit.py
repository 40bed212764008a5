"""A whole step as nets, and how many bits of each are read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from bittrue.hw.pipeline.circuit.nets import BITWISE, Kind, Net, trailing_zeros


@dataclass(eq=False)
class Store:
    """What one sample leaves for the next: a register, or a memory. It is the detail of the nets that read it."""

    name: str
    width: int
    initial: int = 0
    length: int = 0  # of a memory
    values: list[Net] = field(default_factory=list)  # a register's one update, or what each write writes
    addresses: list[Net] = field(default_factory=list)  # of each write
    readers: list[Net] = field(default_factory=list)

    @property
    def sources(self) -> list[Net]:
        """All that it waits for before it is written. A memory is read first."""
        return [*self.values, *self.addresses, *(arg for reader in self.readers for arg in reader.args)]


@dataclass(frozen=True)
class Circuit:
    inputs: list[Net]  # every element, read or not
    results: list[Net]
    stores: list[Store]
    nets: list[Net]  # those that are read, in order of evaluation


def circuit_from(inputs: list[Net], results: list[Net], widths: Iterable[int]) -> Circuit:
    """`widths` are those of the results' ports."""
    stores: dict[Store, None] = {}
    live, pending = set(), list(results)
    while pending:
        if (net := pending.pop()) not in live:
            live.add(net)
            pending += net.args
            if isinstance(store := net.detail, Store):
                store.readers.append(net)
                stores[store] = None
                pending += [*store.values, *store.addresses]
    nets = sorted(live, key=lambda net: net.number)

    def read(net: Net, bits: int) -> None:
        net.bits = max(net.bits, min(bits, net.width), 1)

    for net, width in zip(results, widths, strict=True):
        read(net, width)
    for store in stores:
        store.readers.sort(key=lambda net: net.number)
        for net, width in (*((value, store.width) for value in store.values), *((a, a.width) for a in store.addresses)):
            read(net, width)
    for net in reversed(nets):
        for arg, bits in zip(net.args, _bits_read(net), strict=True):
            read(arg, bits)
    return Circuit(inputs, results, sorted(stores, key=lambda store: store.readers[0].number), nets)


def _bits_read(net: Net) -> Iterator[int]:
    """Of each operand. The low bits of a sum or a product depend on no higher ones."""
    for k, arg in enumerate(net.args):
        if net.kind is Kind.SUM:
            yield net.bits - trailing_zeros(net.detail[0][k])
        elif net.kind is Kind.SHIFT:
            yield net.bits - net.detail
        elif net.kind in (Kind.PRODUCT, Kind.WRAP, Kind.SELECT, *BITWISE):
            yield net.bits
        else:
            yield arg.width
