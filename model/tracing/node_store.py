"""What the previous sample left, as the leaves of a graph."""

import functools
from collections.abc import Iterable

import numpy as np

from bittrue.model.evaluation.parameter_builder import ParameterBuilder
from bittrue.model.ir.builder import Builder
from bittrue.model.ir.graph import Memory, Node, Register
from bittrue.model.ir.ops import Number, Op, Type
from bittrue.model.ir.ports import element_names
from bittrue.model.signals import scalars
from bittrue.model.signals.primitives import where
from bittrue.model.signals.signal import Signal, data_of, elements_of, shaped, type_of_signal
from bittrue.model.signals.tuned import is_tuned
from bittrue.model.tracing.sample import StateCell


class NodeStore:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._leaves: dict[str, Signal] = {}
        self._firsts: dict[str, Signal] = {}

    def read(self, key: str, initial: Signal) -> Signal:
        self._firsts[key] = initial
        stored = self._leaves[key] = leaves(self._builder, Op.STATE, key, initial.shape, type_of_signal(initial))
        if not is_tuned(initial):
            return stored
        # A register starts at a number, so an initial value that is made of tunables is taken in the first sample.
        follows = np.reshape([isinstance(element, Node) for element in elements_of(initial)], initial.shape)
        return where(Signal(self.started) | ~follows, stored, initial)

    @functools.cached_property
    def started(self) -> Node:
        return self._builder.leaf(Op.STATE, Type.BOOL, "#started")

    def registers(self, cells: Iterable[StateCell], *, tunable: bool = False) -> list[Register]:
        """Once the sample has run."""
        registers = [
            Register(node.detail, initial, node, update)
            for cell in cells
            for initial, node, update in zip(
                numbers_in(self._firsts[cell.key]),
                nodes_of(self._leaves[cell.key]),
                nodes_of(cell.final()),
                strict=True,
            )
        ]
        if tunable or "started" in vars(self):
            registers.append(Register(self.started.detail, False, self.started, self._builder.constant(True)))
        return registers

    def load(self, memory: Memory, index: Signal) -> Signal:
        return Signal(self._builder.load(memory, scalars.node_of(data_of(index))))


def numbers_in(initial: Signal) -> list[Number]:
    """With the tunables at their defaults."""
    elements = elements_of(initial)
    tuned = [one for one in elements if isinstance(one, Node) and isinstance(one.owner, ParameterBuilder)]
    found = dict(zip(tuned, tuned[0].owner.at_defaults(tuned), strict=True)) if tuned else {}  # type: ignore[attr-defined]
    return [found[one] if one in found else _number(one) for one in elements]


def _number(element: scalars.Element) -> Number:
    number: Number = scalars.node_of(element).detail if scalars.active_builder() else scalars.number_of(element)
    return number


def leaves(builder: Builder, op: Op, name: str, shape: tuple[int, ...], type_: Type) -> Signal:
    return shaped([builder.leaf(op, type_, element) for element in element_names(name, shape)], shape)


def nodes_of(*signals: Signal) -> tuple[Node, ...]:
    return tuple(scalars.node_of(element) for signal in signals for element in elements_of(signal))
