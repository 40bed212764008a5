"""Removes what cannot reach the top's outputs, and fixes what nothing drives."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator

from bittrue.codegen.hdl.netlist import expressions as ex
from bittrue.codegen.hdl.netlist.circuit import Expr, HdlMemory, HdlModule, Net, assignments, only


def sources(roots: Iterable[Expr], seen: set[Expr] | None = None) -> Iterator[Net | HdlMemory]:
    """What the expressions read, from left to right. Parts that are already in `seen` are passed over."""
    seen = set() if seen is None else seen
    pending = list(roots)[::-1]
    while pending:
        if (expr := pending.pop()) not in seen:
            seen.add(expr)
            pending += reversed(expr.args)
            if expr.source:
                yield expr.source


def prune(top: HdlModule) -> None:
    needs: dict[Net | HdlMemory, list[Expr]] = defaultdict(list)
    for module in top.tree():
        for net, value in module.wires.items():
            needs[net].append(value)
        for process in module.processes:
            for assign, conditions in assignments(process.body):
                needed = (assign.value, assign.address, process.clock, process.reset, *conditions)
                needs[assign.target] += filter(None, needed)

    pending: list[Net | HdlMemory] = list(top.outputs)
    live, seen = set(pending), set[Expr]()
    while pending:
        found = list(sources(needs[pending.pop()], seen))
        live.update(found)
        pending += found

    for module in top.tree():
        module.wires = {net: value for net, value in module.wires.items() if net in live}
        module.memories = [memory for memory in module.memories if memory in live]
        processes = (dataclasses.replace(one, body=only(one.body, live.__contains__)) for one in module.processes)
        module.processes = [process for process in processes if process.body]
        module.children = [child for child in module.children if child.wires or child.processes or child.children]

    # These are assigned only in branches that can never run.
    undriven = [net for net in needs if isinstance(net, Net) and not needs[net] and net not in top.inputs]
    top.wires |= {net: ex.constant(net.initial or 0, net.width) for net in undriven}
