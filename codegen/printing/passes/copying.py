"""Copies of a graph that keep its shape, for the passes to build on."""

import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bittrue.model.ir.graph import Function, Graph, Loop, Memory, Node, Register, Table, Write, reachable
from bittrue.model.ir.ops import Number, Op, Type
from bittrue.model.passes.tuned_tables import Lookup


@dataclass(eq=False, slots=True, repr=False)
class NamedConstant(Node):
    """A CONST that is printed by its `name`."""

    origin: str = ""  # where its value comes from, as in "ki * dt"


class NamedMember(NamedConstant):
    """A member of a mode that is held in a word."""

    __slots__ = ()


class Copier:
    """A pass overrides `type`, `argument` or `node`."""

    def __init__(self) -> None:
        self.new: dict[Node, Node] = {}
        self._details: dict[object, Any] = {}
        self._numbers = itertools.count()

    def type(self, old: Type) -> Type:
        return old

    def argument(self, old: Node, leaf: Node) -> Node:
        """What the readers of a port's element read, given its copy."""
        return leaf

    def node(self, old: Node, args: tuple[Node, ...]) -> Node:
        return self.like(old, args)

    def graph(self, graph: Graph) -> Graph:
        new, leaves = self.new, tuple(map(self.like, graph.arguments))
        for old, leaf in zip(graph.arguments, leaves, strict=True):
            new[old] = self.argument(old, leaf)
        self._copy([*(register.node for register in graph.registers), *graph.roots])
        return dataclasses.replace(
            graph,
            arguments=leaves,
            results=tuple(new[node] for node in graph.results),
            registers=tuple(Register(old.name, old.initial, new[old.node], new[old.update]) for old in graph.registers),
            writes=tuple(Write(self.detail(old.memory), new[old.index], new[old.value]) for old in graph.writes),
            monitors=(),
        )

    def like(self, old: Node, args: tuple[Node, ...] = ()) -> Node:
        loops = frozenset(map(self.detail, old.loops)) if old.loops else old.loops
        detail, type_ = self.detail(old.detail), self.type(old.type)
        return dataclasses.replace(old, type=type_, args=args, detail=detail, number=next(self._numbers), loops=loops)

    def added(self, op: Op, type_: Type, args: Sequence[Node], detail: Any = None) -> Node:
        """A node of the pass's own, on the line of its first operand."""
        loops = frozenset(loop for arg in args for loop in arg.loops)
        return Node(op, type_, tuple(args), detail, next(self._numbers), loops, self, args[0].source if args else None)

    def constant(self, value: Number, type_: Type) -> Node:
        return self.added(Op.CONST, type_, (), value)

    def named(self, value: Number, type_: Type, name: str, origin: str = "") -> NamedConstant:
        return NamedConstant(Op.CONST, type_, (), value, next(self._numbers), frozenset(), self, None, name, origin)

    def member(self, value: int, word: Type, name: str) -> NamedMember:
        return NamedMember(Op.CONST, word, (), value, next(self._numbers), frozenset(), self, None, name)

    def _copy(self, roots: Iterable[Node]) -> None:
        for node in reachable(roots):
            if node.op in (Op.INDEX, Op.CARRY):
                self.detail(node.detail)
            elif node not in self.new:
                self.new[node] = self.node(node, tuple(self.new[arg] for arg in node.args))

    def detail(self, old: Any) -> Any:
        if not isinstance(old, Loop | Table | Memory | Function):
            return old
        if old in self._details:
            return self._details[old]
        match old:
            case Loop():
                loop = self._details[old] = Loop(old.trips, old.number)
                self.new |= {leaf: self.like(leaf) for leaf in (old.index, *old.carries)}
                loop.index, loop.carries = self.new[old.index], [self.new[carry] for carry in old.carries]
            case Function():
                self._copy([*old.arguments, old.result])
                arguments = tuple(self.new[node] for node in old.arguments)
                self._details[old] = Function(old.name, old.description, arguments, self.new[old.result])
            case _:
                self._details[old] = dataclasses.replace(old, type=self.type(old.type))
        return self._details[old]


class _Cutter(Copier):
    def __init__(self, cut: Iterable[Node], lookups: Mapping[Node, Lookup]) -> None:
        super().__init__()
        self._cut, self._lookups = set(cut), lookups
        self._addresses: dict[object, Node] = {}

    def detail(self, old: Any) -> Any:
        """Both sides of the cut share its tables and functions."""
        return super().detail(old) if isinstance(old, Loop) else old

    def node(self, old: Node, args: tuple[Node, ...]) -> Node:
        if lookup := self._lookups.get(old):
            address = lookup.address(self.new[lookup.key], self._applied, lambda n: self.constant(n, Type.INT))
            return dataclasses.replace(self.like(old, (address,)), op=Op.LOAD, detail=lookup.memory)
        return self.added(Op.INPUT, old.type, ()) if old in self._cut else self.like(old, args)

    def _applied(self, op: Op, *args: Node) -> Node:
        """Tables that are read at one index share its address."""
        key = op, *(arg.detail if arg.op is Op.CONST else arg for arg in args)
        if key not in self._addresses:
            self._addresses[key] = self.added(op, Type.BOOL if op is Op.ILT else Type.INT, args)
        return self._addresses[key]


def cut_at(graph: Graph, nodes: Sequence[Node], lookups: Mapping[Node, Lookup]) -> tuple[Graph, dict[Node, Node]]:
    """The graph with a leaf in place of each of the nodes, and a load for each lookup; and the leaves that it reads."""
    if not nodes and not lookups:
        return graph, {}
    cutter = _Cutter(nodes, lookups)
    cut = cutter.graph(graph)
    read = set(reachable(cut.roots))
    return cut, {node: cutter.new[node] for node in nodes if cutter.new[node] in read}
