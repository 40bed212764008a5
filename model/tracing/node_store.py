"""What the previous sample left, as the leaves of a graph."""

from bittrue.model.ir.builder import Builder
from bittrue.model.ir.graph import Memory, Node
from bittrue.model.ir.ops import Op, Type
from bittrue.model.ir.ports import element_names
from bittrue.model.signals import scalars
from bittrue.model.signals.signal import Signal, data_of, elements_of, shaped, type_of_signal


class NodeStore:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder

    def read(self, key: str, initial: Signal) -> Signal:
        return leaves(self._builder, Op.STATE, key, initial.shape, type_of_signal(initial))

    def load(self, memory: Memory, index: Signal) -> Signal:
        return Signal(self._builder.load(memory, scalars.node_of(data_of(index))))


def leaves(builder: Builder, op: Op, name: str, shape: tuple[int, ...], type_: Type) -> Signal:
    return shaped([builder.leaf(op, type_, element) for element in element_names(name, shape)], shape)


def nodes_of(*signals: Signal) -> tuple[Node, ...]:
    return tuple(scalars.node_of(element) for signal in signals for element in elements_of(signal))
