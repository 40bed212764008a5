"""Tunables as a function block's inputs."""

import math

from bittrue.codegen.plc.st_support import is_literal
from bittrue.codegen.printing.passes.copying import Copier
from bittrue.codegen.printing.statements import hazards
from bittrue.codegen.printing.vectors import defaults
from bittrue.model.ir.arithmetic import to_binary32
from bittrue.model.ir.graph import Graph, Node, reachable
from bittrue.model.ir.ops import Number, Op, Type
from bittrue.model.passes.tuning import derived, tunable_arguments

_STAND_IN = to_binary32(3.39e38)


def initial_value(default: Number) -> Number:
    """An infinity has no literal, nor has a tiny number on every compiler. Such a default has a stand-in."""
    return default if is_literal(default) else math.copysign(_STAND_IN, default)


class _StandIns(Copier):
    def __init__(self, meant: dict[Node, Number]) -> None:
        super().__init__()
        self._meant = meant

    def argument(self, old: Node, leaf: Node) -> Node:
        if old not in self._meant:
            return leaf
        default = self._meant[old]
        untouched = self.added(Op.EQ, Type.BOOL, [leaf, self.constant(initial_value(default), Type.FLOAT)])
        meant = self.added(Op.SELECT, Type.FLOAT, [self.constant(default, Type.FLOAT), leaf, untouched])
        meant.name = f"{old.detail}_meant"
        return meant


def with_stand_ins(graph: Graph) -> Graph:
    """It reads a tunable's stand-in as the default."""
    values = (value for port in graph.inputs for value in defaults(port, graph.fmt))
    meant = {node: value for node, value in zip(tunable_arguments(graph), values, strict=True) if not is_literal(value)}
    return _StandIns(meant).graph(graph) if meant else graph


def safely_derived(graph: Graph) -> list[Node]:
    """A PLC may stop at a division by zero, so one that the step guards stays in the step, under its guard."""
    pending, seen = derived(graph), set()
    guarded = hazards(reachable(graph.roots), graph.roots, (Op.SQRT, Op.CALL), wary=False) if pending else set()
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            pending += node.args if node in guarded or node.loops or node.op is Op.LOOP else ()
    safe = (node for node in seen - guarded if not node.loops and node.op not in (Op.CONST, Op.LOOP))
    return sorted(safe, key=lambda node: node.number)
