"""The float reference: a block's own Python, run eagerly on doubles, with no graph."""

from collections.abc import Sequence

from bittrue.model.definition.block import Block
from bittrue.model.ir.graph import Memory
from bittrue.model.ir.ops import Number
from bittrue.model.ir.ports import Port, spans
from bittrue.model.passes.snapshot import Snapshot
from bittrue.model.signals import scalars
from bittrue.model.signals.signal import Signal, data_of, elements_of, shaped
from bittrue.model.signals.user_code import pointing_at_the_user
from bittrue.model.tracing.activation import run_sample
from bittrue.model.tracing.plan import Plan
from bittrue.model.tracing.sample import Sample, with_elements
from bittrue.model.tracing.substeps import DefaultSolver
from bittrue.model.tracing.tunables import Values


class Reference:
    def __init__(self, block: Block, dt: float, ports: Sequence[Port] = ()) -> None:
        """`ports` are the inputs of its graph, if there may be tunables among them."""
        self._dt = dt
        self._tunables = [port for port in ports if port.tunable]
        self._count = sum(port.size for port in self._tunables)
        self.replace(block)
        self.reset()

    def replace(self, block: Block) -> None:
        """Goes on with another block, and keeps the state by name."""
        self._block, self._tuned_to = block, ""
        self._plan, self._solver = Plan(block, self._dt), DefaultSolver(block, self._dt)
        self._defaults = self._plan.blocks
        self._inputs = list(zip(self._plan.inputs, spans(self._plan.inputs.values()), strict=True))

    def reset(self) -> None:
        self._state: dict[str, Signal] = {}
        self._entries: dict[tuple[str, int], Signal] = {}
        self._assigned = Snapshot()

    def assign(self, state: Snapshot) -> None:
        """In place of its own, before the next sample."""
        self._assigned = self._assigned.updated(state)
        self._entries = {key: entry for key, entry in self._entries.items() if key[0] not in state.memories}

    def read(self, key: str, initial: Signal) -> Signal:
        return with_elements(key, self._state.get(key, initial), self._assigned.registers)

    def load(self, memory: Memory, index: Signal) -> Signal:
        assigned = self._assigned.memories.get(memory.name)
        unwritten = scalars.constant(assigned[data_of(index)] if assigned else memory.type.zero, memory.type)
        return self._entries.get((memory.name, data_of(index)), Signal(unwritten))

    def _tune(self, values: Sequence[Number]) -> None:
        """The block is given the plain numbers, and keeps the substeps of its defaults, as its graph does."""
        if repr(values) != self._tuned_to:
            with pointing_at_the_user(self._plan.title):
                self._plan = Plan(self._block, self._dt, tuning=Values(self._tunables, values, self._defaults))
            self._tuned_to = repr(values)

    def step(self, inputs: Sequence[Number]) -> list[Number]:
        if self._tunables:
            self._tune(inputs[-self._count :])
        sample = Sample(self._dt, self, self._solver)
        signals = {
            name: shaped([scalars.constant(number, port.type) for number in inputs[columns]], port.shape)
            for name, (port, columns) in self._inputs
        }
        with pointing_at_the_user(self._plan.title), scalars.building(None):
            outputs = run_sample(self._plan, sample, signals)
            self._state = {key: cell.final() for key, cell in sample.cells.items()}
        self._assigned = Snapshot(memories=self._assigned.memories)
        self._entries.update(((memory.name, data_of(index)), value) for memory, index, value in sample.writes)
        return [scalars.number_of(one) for name in self._plan.output_ports for one in elements_of(outputs[name])]
