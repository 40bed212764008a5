"""The bit-true model: the graph, evaluated in its own float format."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bittrue.model.ir import arithmetic
from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.graph import Function, Graph, Loop, Memory, Node, bodies, reachable
from bittrue.model.ir.ops import INT_MAX, INT_MIN, Number, Op
from bittrue.model.ir.snapshot import Snapshot

Step = Callable[[], None]
# Takes a node and its operation, and gives what is to run in the operation's place.
Observer = Callable[[Node, Callable[..., Any]], Callable[..., Any]]


class _Evaluator:
    """Holds a value for each node, and the steps that refresh them."""

    def __init__(
        self,
        roots: Sequence[Node],
        fmt: FloatFormat,
        memories: Mapping[Memory, list[float]],
        observer: Observer | None = None,
    ) -> None:
        nodes = reachable(roots)
        self.values: dict[Node, Any] = {node: node.detail for node in nodes if node.op is Op.CONST}
        self.wrapped: set[Node] = set()
        self._fmt = fmt
        self._memories = memories
        self._observer = observer
        self._bodies = bodies(node for node in nodes if node.args)
        self.steps = [self._step(node) for node in self._bodies[None]]

    def _step(self, node: Node) -> Step:
        if node.op is Op.LOOP:
            return self._loop(node, node.detail)
        values, operation, args = self.values, self._operation(node), node.args
        operation = self._observer(node, operation) if self._observer else operation
        a, b = args[0], args[-1]

        def unary() -> None:
            values[node] = operation(values[a])

        def binary() -> None:
            values[node] = operation(values[a], values[b])

        def general() -> None:
            values[node] = operation(*[values[arg] for arg in args])

        return {1: unary, 2: binary}.get(len(args), general)

    def _operation(self, node: Node) -> Callable[..., Any]:
        match node.op:
            case Op.TABLE | Op.LOAD:
                entries = node.detail.values if node.op is Op.TABLE else self._memories[node.detail]
                return functools.partial(_entry, entries)
            case Op.CALL:
                return evaluator_of(node.detail, self._fmt)
            case Op.RESULT:
                return lambda carried: carried[node.detail]
        if (operation := arithmetic.OPERATIONS[node.op]).wraps:
            return functools.partial(self._wrapping, node, operation.meaning)
        return arithmetic.operations(self._fmt)[node.op]

    def _wrapping(self, node: Node, operation: Callable[[int, int], int], a: int, b: int) -> int:
        exact = operation(a, b)
        if not INT_MIN <= exact <= INT_MAX:
            self.wrapped.add(node)
        return arithmetic.wrap(exact)

    def _loop(self, node: Node, loop: Loop) -> Step:
        values, initials, updates = self.values, loop.initials(node), loop.updates(node)
        body = [self._step(inner) for inner in self._bodies[loop]]

        def run() -> None:
            carried = [values[initial] for initial in initials]
            for trip in range(loop.trips):
                values[loop.index] = trip
                values.update(zip(loop.carries, carried, strict=True))
                for step in body:
                    step()
                carried = [values[update] for update in updates]
            values[node] = carried

        return run


def _entry(entries: Sequence[Number], index: int) -> Number:
    if index < 0:
        raise IndexError(f"negative index {index}")
    return entries[index]


def evaluator_of(function: Function, fmt: FloatFormat) -> Callable[..., Number]:
    evaluator = _Evaluator([function.result], fmt, {})
    values = evaluator.values

    def call(*arguments: Number) -> Number:
        values.update(zip(function.arguments, arguments, strict=True))
        for step in evaluator.steps:
            step()
        result: Number = values[function.result]
        return result

    return call


@dataclass
class Alarm:
    """Something that needs a look, such as a monitor that tripped."""

    message: str
    sample: int
    diverges: bool = False
    level: float = 0.0

    def __str__(self) -> str:
        return f"{self.message} (first at sample {self.sample})"


class Interpreter:
    def __init__(self, graph: Graph, observer: Observer | None = None) -> None:
        self._sample = 0
        self._observer = observer
        self.alarms: dict[object, Alarm] = {}
        self.replace(graph)

    def replace(self, graph: Graph) -> None:
        """Goes on with another graph, from its initial state."""
        self._graph = graph
        self._memories = {memory: [0.0] * memory.length for memory in graph.memories}
        self._evaluator = _Evaluator(graph.roots, graph.fmt, self._memories, self._observer)
        self.reset()

    def reset(self, state: Snapshot | None = None) -> None:
        """Returns to the initial state, or to `state` where that has a value."""
        state = state or Snapshot()
        self._evaluator.values.update((r.node, state.registers.get(r.name, r.initial)) for r in self._graph.registers)
        for memory, entries in self._memories.items():
            entries[:] = state.memories.get(memory.name, entries)

    def snapshot(self) -> Snapshot:
        registers = {register.name: self._evaluator.values[register.node] for register in self._graph.registers}
        return Snapshot(registers, {memory.name: tuple(entries) for memory, entries in self._memories.items()})

    def step(self, inputs: Sequence[Number]) -> list[Number]:
        """`inputs` are already of the ports' types, and rounded to the graph's format."""
        graph, values = self._graph, self._evaluator.values
        values.update(zip(graph.arguments, inputs, strict=True))
        for step in self._evaluator.steps:
            step()
        outputs = [values[result] for result in graph.results]
        for monitor in graph.monitors:
            if (level := values[monitor.level]) > monitor.limit:
                alarm = self.alarms.setdefault(monitor.describe, Alarm("", self._sample, monitor.diverges))
                alarm.level = max(alarm.level, level)
                alarm.message = monitor.describe(alarm.level)
        while self._evaluator.wrapped:
            node = self._evaluator.wrapped.pop()
            place = f" in {node.source.file}, line {node.source.line}" if node.source else ""
            message = f"an integer passes 32 bits and wraps{place}; if a float was meant, write 2.0 for 2"
            self.alarms.setdefault(message, Alarm(message, self._sample))
        for write in graph.writes:
            self._memories[write.memory][values[write.index]] = values[write.value]
        values.update([(register.node, values[register.update]) for register in graph.registers])
        self._sample += 1
        return outputs
