"""A block as functions without state, which is how Simulink can hold one that it has no counterpart of.

Each takes one vector: some inputs, the time, and the state, which a Unit Delay or an Integrator keeps.
"""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

import bittrue.model.language as bt
from bittrue.base.errors import InputError
from bittrue.codegen.printing.printer import header_line, one_line
from bittrue.codegen.software.matlab import MatlabFunction
from bittrue.model.diagrams.survey import fed, survey
from bittrue.model.ir.builder import Builder
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.graph import Memory
from bittrue.model.ir.ops import Op, Type
from bittrue.model.ir.ports import Port
from bittrue.model.signals import scalars
from bittrue.model.tracing.activation import Activation, current
from bittrue.model.tracing.node_store import NodeStore, leaves
from bittrue.model.tracing.plan import Plan, SignalType
from bittrue.model.tracing.sample import Gate, Sample
from bittrue.model.tracing.substeps import DefaultSolver
from bittrue.model.tracing.tracer import trace

MAX_STATE = 4096  # numbers; an entry of a delay line costs a choice wherever the line is read or written


class _Sample(Sample):
    """Its time comes from outside."""

    time_given: Callable[[], bt.Signal]
    reads_time = False

    def start(self) -> bt.Signal:
        self.reads_time = True
        return self.time_given()


@dataclasses.dataclass
class _Store:
    cells: dict[str, bt.Signal]
    memories: dict[Memory, bt.Signal]

    def read(self, key: str, initial: bt.Signal) -> bt.Signal:
        return self.cells.get(key, initial)

    def load(self, memory: Memory, index: bt.Signal) -> bt.Signal:
        return bt.take(self.memories[memory], index).astype(memory.type)


def _flat(signals: Sequence[bt.Signal]) -> bt.Signal:
    return bt.array([entry for signal in signals for entry in signal.T.flatten().astype(float)])


class PureFunctions:
    def __init__(self, plan: Plan, given: Mapping[str, SignalType], *, may_share_integration: bool) -> None:
        self._plan = Plan(plan.block, plan.period).fitted(given)
        self._given = given
        self._solver = DefaultSolver(plan.block, plan.period, given)
        facts = survey(self._plan, given)
        self.outputs = facts.outputs
        builder = Builder(BINARY64)
        with scalars.building(builder):
            sample = _Sample(plan.period, NodeStore(builder), self._solver)
            sample.time_given = lambda: leaves(builder, Op.INPUT, "t", (), Type.FLOAT)
            inputs = {name: leaves(builder, Op.INPUT, name, *kind) for name, kind in given.items()}
            self._run(sample, inputs, integrate=False)
        # An Integrator can keep only states that nothing but their rates changes.
        only_rates = bool(facts.continuous) and facts.only_outputs and not facts.says_between
        self.integrated_outside = may_share_integration and only_rates
        self.moves_between_samples = bool(facts.continuous) or facts.says_between
        self.reads_time = sample.reads_time
        self._cells = {key: cell.initial for key, cell in sample.cells.items() if not key.endswith("#stiffness")}
        self._memories = list(dict.fromkeys(memory for memory, _, _ in sample.writes))
        kinds = (*given.values(), *self.outputs.values(), *map(SignalType.of, self._cells.values()))
        for type_ in (*(kind.type for kind in kinds), *(memory.type for memory in self._memories)):
            if Port("", (), type_).wide:
                raise InputError(f"{plan.title} has a port or state of {type_}, which Simulink's doubles cannot carry")
        lines = [0.0] * min(sum(memory.length for memory in self._memories), MAX_STATE + 1)
        self.initial = [*(np.asarray(_flat(list(self._cells.values()))).tolist() if self._cells else []), *lines]
        if len(self.initial) > MAX_STATE:
            raise InputError(
                f"{plan.title} has no Simulink block, and over {MAX_STATE:,} numbers of state for a function"
            )
        # Outputs that the same inputs reach share a function, so that Simulink sees no loop where there is none.
        self.groups: dict[tuple[str, ...], list[str]] = {}
        for name, elements in facts.through.items():
            if not isinstance(self._plan.outputs[name], bt.Probe):
                reached = {port for element in elements for port, _ in element}
                self.groups.setdefault(tuple(port for port in given if port in reached), []).append(name)

    def _run(
        self, sample: Sample, inputs: Mapping[str, bt.Signal], *, integrate: bool
    ) -> tuple[Activation, dict[str, bt.Signal]]:
        with current(sample):
            activation = Activation(self._plan, sample, Gate())
            taken = {name: fed(value, self._plan, name) for name, value in inputs.items()}
            return activation, activation.run(taken, integrate=integrate)

    def source(self, name: str, inputs: Sequence[str], outputs: Sequence[str] | None) -> str:
        """The MATLAB file that gives these outputs, or with None, the next state or the state's rates."""
        shapes = [self._given[port].shape for port in inputs]
        if self.reads_time:
            shapes.append(())
        shapes += [cell.shape for cell in self._cells.values()] + [(memory.length,) for memory in self._memories]

        def step(block: bt.Block) -> None:
            entries = iter(block.u)
            pieces = (bt.array([next(entries) for _ in range(math.prod(s))]).reshape(s[::-1]).T for s in shapes)
            given = {port: bt.zeros(kind.shape) for port, kind in self._given.items()}
            given |= {port: next(pieces) for port in inputs}
            time = next(pieces) if self.reads_time else bt.array(0.0)
            cells = {key: next(pieces).astype(initial.dtype) for key, initial in self._cells.items()}
            store = _Store(cells, {memory: next(pieces) for memory in self._memories})
            sample = _Sample(self._plan.period, store, self._solver)
            sample.time_given = lambda: time
            typed = {port: value.astype(self._given[port].type) for port, value in given.items()}
            activation, results = self._run(sample, typed, integrate=outputs is None and not self.integrated_outside)
            block.y = _flat([results[port] for port in outputs] if outputs else self._state(activation, store))

        members = {"u": bt.Input(shape=max(sum(map(math.prod, shapes)), 1)), "y": bt.Output(), "step": step}
        graph = trace(type(bt.Block)(type(self._plan.block).__name__, (bt.Block,), members)(), self._plan.period).graph  # type: ignore[misc]
        module = MatlabFunction(graph)
        result = ", ".join(outputs) if outputs else "the state's rates" if self.integrated_outside else "the next state"
        held = [*inputs, "the time"] if self.reads_time else [*inputs]
        if self.initial:
            held.append("the state")
        layout = one_line(
            f"u holds {', '.join(held) or 'nothing'}, and y holds {result}. Matrices go column by column."
        )
        return module.render("function", name=name, top=module.comment([header_line(graph), "", layout]))

    def _state(self, activation: Activation, store: _Store) -> list[bt.Signal]:
        sample = activation.sample
        if self.integrated_outside:
            cells = activation.continuous_cells()
            rates = dict(zip((cell.key for cell in cells), activation.rates(lambda: bt.array(0.0)), strict=True))
            return [rates[key] for key in self._cells]
        memories = dict(store.memories)
        for memory, index, value in sample.writes:
            memories[memory] = bt.where(index == np.arange(memory.length), value, memories[memory])
        return [*(sample.cells[key].final() for key in self._cells), *memories.values()]
