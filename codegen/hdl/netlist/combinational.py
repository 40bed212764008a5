"""Turns combinational statements into one expression for each net.

An `always @*` block stays at X until one of its inputs moves, and may imply a latch. A plain assignment does neither.
"""

from collections import ChainMap

from bittrue.codegen.hdl.netlist import expressions as ex
from bittrue.codegen.hdl.netlist.circuit import Assign, Body, Expr, Net


def settle(body: Body) -> dict[Net, Expr]:
    return _changes(body, ChainMap())


def _changes(body: Body, before: ChainMap[Net, Expr]) -> dict[Net, Expr]:
    changed: dict[Net, Expr] = {}
    values = before.new_child(changed)

    def current(net: Net) -> Expr:
        return values.get(net) or ex.constant(net.initial or 0, net.width)

    for statement in body:
        if isinstance(statement, Assign):
            net, stop = statement.target, statement.low + statement.value.width
            assert isinstance(net, Net)
            below, above = ex.bits(current(net), 0, statement.low), ex.bits(current(net), stop, net.width - stop)
            changed[net] = ex.concat([below, statement.value, above])
            continue
        branches = [(condition, _changes(branch, values)) for condition, branch in statement.branches]
        otherwise = _changes(statement.otherwise, values)
        for net in dict.fromkeys([*(net for _, branch in branches for net in branch), *otherwise]):
            old = current(net)
            options = [(condition, branch.get(net, old)) for condition, branch in branches]
            changed[net] = ex.choice(options, otherwise.get(net, old))
    return changed
