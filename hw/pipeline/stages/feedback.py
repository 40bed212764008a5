"""The shortest interval at which every feedback loop closes in time, and the loop that allows no shorter."""

import graphlib
from collections import defaultdict
from typing import NamedTuple

from bittrue.hw.pipeline.circuit.circuit import Circuit, Store
from bittrue.hw.pipeline.circuit.nets import Net
from bittrue.hw.pipeline.stages.delays import Delays
from bittrue.hw.pipeline.stages.placement import Placement

# A loop that fits settles in a pass for each store that it crosses, and a few in which its sums find their order.
# To give up too early only makes the interval longer.
_SPARE_PASSES, _MOST_PASSES = 6, 32


class _Group(NamedTuple):
    """Nets and stores that all depend on each other; or one by itself."""

    nets: list[Net]
    stores: list[Store]


def fastest(circuit: Circuit, delays: Delays) -> tuple[Placement, list[Net]]:
    """With the nets of the loop that sets the interval, in order, from one that reads a store. At 1 there are none."""
    groups, loop = _groups(circuit), []
    best, too_short, interval = None, 0, 1
    while best is None or best.interval > too_short + 1:
        placement = Placement(circuit, delays, interval)
        if late := next((group for group in groups if not _settles(placement, group)), None):
            too_short, loop = interval, _slowest_loop(placement, late)
        else:
            best = placement
        interval = (too_short + best.interval) // 2 if best else 2 * interval
    return best, loop


def _settles(placement: Placement, group: _Group) -> bool:
    """Places the group, and reads its stores later and later until the sample before has written them by then."""
    for _ in range(min(len(group.stores) + _SPARE_PASSES, _MOST_PASSES)):
        for net in group.nets:
            placement.place(net)
        for load in (load for store in group.stores if store.length for load in store.readers):
            placement.place(load)  # a memory is written no earlier than it is read
        needed = {store: placement.written(store) + 1 - placement.interval for store in group.stores}
        later = {store: stage for store, stage in needed.items() if stage > placement.readable.get(store, 1)}
        placement.readable |= later
        if not later or not group.nets:
            return True
    return False


def _needs(vertex: Net | Store) -> list[Net | Store]:
    if isinstance(vertex, Store):
        return list(vertex.sources)
    return [*vertex.args, vertex.detail] if isinstance(vertex.detail, Store) else list(vertex.args)


def _groups(circuit: Circuit) -> list[_Group]:
    """The strongly connected components, each after those that it needs."""
    from scipy.sparse import coo_array, csgraph  # slow to load

    vertices: list[Net | Store] = [*circuit.nets, *circuit.stores]
    number = {vertex: k for k, vertex in enumerate(vertices)}
    edges = [(k, number[needed]) for k, vertex in enumerate(vertices) for needed in (vertex, *_needs(vertex))]
    matrix = coo_array(([1] * len(edges), tuple(zip(*edges, strict=True))))
    labels = csgraph.connected_components(matrix, connection="strong")[1].tolist()
    groups: dict[int, _Group] = defaultdict(lambda: _Group([], []))
    for vertex, label in zip(vertices, labels, strict=True):
        if isinstance(vertex, Store):
            groups[label].stores.append(vertex)
        else:
            groups[label].nets.append(vertex)
    order = graphlib.TopologicalSorter[int]()
    for a, b in edges:
        order.add(labels[a], *{labels[b]} - {labels[a]})
    return [groups[label] for label in order.static_order()]


def _slowest_loop(placement: Placement, group: _Group) -> list[Net]:
    """Goes back from a store, always to the operand that comes last, until it meets its own path."""
    inside: set[Net | Store] = {*group.nets, *group.stores}

    def lateness(vertex: Net | Store) -> tuple[float, ...]:
        return (placement.readable.get(vertex, 1), 0.0) if isinstance(vertex, Store) else placement.timings[vertex][:2]

    path: dict[Net | Store, int] = {}
    vertex: Net | Store = max(group.stores, key=lateness)
    while vertex not in path:
        path[vertex] = len(path)
        vertex = max((needed for needed in _needs(vertex) if needed in inside), key=lateness)
    loop = [one for one in reversed(list(path)[path[vertex] :]) if isinstance(one, Net)]
    first = next(k for k, net in enumerate(loop) if isinstance(net.detail, Store))
    return loop[first:] + loop[:first]
