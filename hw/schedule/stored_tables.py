"""Tunable tables in RAM.

The graph reads one through a tree of selects, of which software takes one path. A machine would run them all. So it
stores the entries when the tunables change, and a step loads the one that it needs.
"""

import dataclasses
from collections.abc import Collection

from bittrue.model.ir.builder import Builder
from bittrue.model.ir.graph import Graph, Memory, Node, Write, reachable
from bittrue.model.ir.ops import Op, Type
from bittrue.model.ir.rewrite import pruned, rebuilt
from bittrue.model.ir.simplify import bounds
from bittrue.model.ir.tuning import derived

_PREFIX = "#table"
_FEWEST_SELECTS = 7  # that cost more than an address and a load
_MOST_REPEATS = 8  # entries for each select, where equal neighbours have merged


def is_stored_table(memory: Memory) -> bool:
    """Its writes belong to the work on tunables, and come before the step that reads it."""
    return memory.name.startswith(_PREFIX)


def with_stored_tables(graph: Graph) -> Graph:
    """Only for the scheduler, since its loads see the writes of the same sample."""
    if not _tables(graph):
        return graph
    builder = Builder(graph.fmt)
    graph = rebuilt(graph, builder)  # a copy, whose trees are then changed in place
    nodes, tables = reachable(graph.roots), _tables(graph)
    contents: list[list[Node]] = []
    places = {root: _place(entries, contents) for root, (_, entries) in tables.items()}
    memories = [Memory(f"{_PREFIX}{k}", len(entries), entries[0].type) for k, entries in enumerate(contents)]
    for root, (first, entries) in tables.items():
        number, start = places[root]
        index = _clamped(builder, root.args[2].args[0], first, first + len(entries) - 1)
        address = builder.apply(Op.IADD, index, builder.constant(start - first))
        root.op, root.args, root.detail = Op.LOAD, (address,), memories[number]
    ordered = dict.fromkeys(one for node in nodes for one in (*reachable(node.args if node in tables else ()), node))
    for number, node in enumerate(ordered):  # each address comes before its load
        node.number = number
    writes = [
        Write(memory, builder.constant(k), entry)
        for memory, entries in zip(memories, contents, strict=True)
        for k, entry in enumerate(entries)
    ]
    return pruned(dataclasses.replace(graph, writes=(*graph.writes, *writes)))


def _tables(graph: Graph) -> dict[Node, tuple[int, list[Node]]]:
    """For each tree's root, its first index and the entries from there on. Other indices give the nearer end."""
    if not (held := set(derived(graph))):
        return {}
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


def _clamped(builder: Builder, index: Node, first: int, last: int) -> Node:
    low, high = bounds(index)
    least, most, clamped = builder.constant(first), builder.constant(last), index
    if low < first:
        clamped = builder.apply(Op.SELECT, least, clamped, builder.apply(Op.ILT, index, least))
    if high > last:
        clamped = builder.apply(Op.SELECT, most, clamped, builder.apply(Op.ILT, most, index))
    return clamped
