"""Finds the tunable tables of a graph, which reads them through trees of selects.

Any target can run those. It does better to store the entries when the tunables change, and to load one in a step.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from bittrue.model.ir.graph import Graph, Memory, Node, reachable
from bittrue.model.ir.ops import Op, Type
from bittrue.model.ir.simplify import bounds

_PREFIX = "#table"
_FEWEST_SELECTS = 7  # that cost more than an address and a load
_MOST_REPEATS = 8  # entries for each select, where equal neighbours have merged


class Lookup(NamedTuple):
    """The indices from `first` to `last` give the entries from `start` on, and any other the nearer end."""

    memory: Memory
    start: int
    key: Node  # the index
    first: int
    last: int

    def address(self, index: Node, apply: Callable[..., Node], constant: Callable[[int], Node]) -> Node:
        """From a copy of the index. `apply` takes an operation and its operands."""
        (low, high), address = bounds(self.key), index
        if low < self.first:
            address = apply(Op.SELECT, least := constant(self.first), address, apply(Op.ILT, index, least))
        if high > self.last:
            address = apply(Op.SELECT, most := constant(self.last), address, apply(Op.ILT, most, index))
        return address if self.start == self.first else apply(Op.IADD, address, constant(self.start - self.first))


class TunedTables(NamedTuple):
    entries: dict[Memory, list[Node]]
    lookups: dict[Node, Lookup]  # by the root of the tree that each stands for


def is_tuned_table(memory: Memory) -> bool:
    return memory.name.startswith(_PREFIX)


def tuned_tables(graph: Graph, held: Sequence[Node]) -> TunedTables:
    """`held` are the nodes that are computed when a tunable changes."""
    trees = _trees(graph, set(held)) if held else {}
    contents: list[list[Node]] = []
    places = {root: _place(entries, contents) for root, (_, entries) in trees.items()}
    memories = [Memory(f"{_PREFIX}{k}", len(entries), entries[0].type) for k, entries in enumerate(contents)]
    lookups = {}
    for root, (first, entries) in trees.items():
        number, start = places[root]
        lookups[root] = Lookup(memories[number], start, root.args[2].args[0], first, first + len(entries) - 1)
    return TunedTables(dict(zip(memories, contents, strict=True)), lookups)


def _trees(graph: Graph, held: Collection[Node]) -> dict[Node, tuple[int, list[Node]]]:
    """For each tree's root, its first index and the entries from there on. Other indices give the nearer end."""
    found, inner = {}, set(reachable(held))
    for node in reversed(reachable(graph.roots)):
        if node not in inner and node.type in (Type.FLOAT, Type.INT) and _threshold(node) is not None:
            selects: list[Node] = []
            leaves = _leaves(node, node.args[2].args[0], held, Type.INT.low, Type.INT.high + 1, selects)
            if leaves and len(selects) >= _FEWEST_SELECTS:
                first, last = leaves[1][0] - 1, leaves[-1][0]
                if last - first <= _MOST_REPEATS * len(selects):
                    starts = [first, *(start for start, _ in leaves[1:]), last + 1]
                    entries = [leaf for k, (_, leaf) in enumerate(leaves) for _ in range(starts[k], starts[k + 1])]
                    found[node] = first, entries
                    inner.update(selects)
    return dict(reversed(found.items()))


def _threshold(node: Node) -> int | None:
    if node.op is not Op.SELECT or (condition := node.args[2]).op is not Op.ILT:
        return None
    bound = condition.args[1]
    return bound.detail if bound.op is Op.CONST and bound.type is Type.INT else None


def _leaves(
    node: Node, index: Node, held: Collection[Node], start: int, stop: int, selects: list[Node]
) -> list[tuple[int, Node]] | None:
    """Each with the first index that gives it, for the indices from `start` up to `stop`. It adds to `selects`."""
    if node in held or node.op is Op.CONST:
        return [(start, node)]
    middle = _threshold(node)
    if middle is None or node.args[2].args[0] is not index or not start < middle < stop:
        return None
    selects.append(node)
    lower = _leaves(node.args[0], index, held, start, middle, selects)
    upper = lower and _leaves(node.args[1], index, held, middle, stop, selects)
    return lower + upper if lower and upper else None


def _place(entries: list[Node], contents: list[list[Node]]) -> tuple[int, int]:
    """A memory and a start in it. Tables that overlap share one, as the four corners of an interpolation do."""
    for number, stored in enumerate(contents):
        for start in (k for k, entry in enumerate(stored) if entry is entries[0]):
            shared = stored[start : start + len(entries)]
            if shared == entries[: len(shared)]:
                stored += entries[len(shared) :]
                return number, start
    contents.append(list(entries))
    return len(contents) - 1, 0
