"""A block as a function of its state and inputs, with its slopes."""

import functools
import itertools
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from bittrue.base.errors import InputError
from bittrue.model.definition.block import Block
from bittrue.model.definition.declarations import Probe
from bittrue.model.evaluation.derivatives import Differentiator, Dual, combined, slopes_of, value_of
from bittrue.model.evaluation.evaluator import evaluator
from bittrue.model.evaluation.named_states import (
    Elements,
    elements_in,
    given_elements,
    is_hidden,
    snapshot_of,
    state_ports,
)
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.graph import Integration, Node, operations_run
from bittrue.model.ir.ops import Op, Type
from bittrue.model.ir.ports import Port
from bittrue.model.passes.snapshot import Snapshot
from bittrue.model.signals import scalars
from bittrue.model.signals.signal import Signal
from bittrue.model.tracing.node_store import leaves, nodes_of
from bittrue.model.tracing.plan import Plan
from bittrue.model.tracing.sample import Derivative, Solver, StateCell, States
from bittrue.model.tracing.tracer import run_period, trace_plan

# Before a name, for the variable that is a continuous state as the solver's stages move it, and not as it was sampled.
MOVING = "#moving "
INPUT = "#input "  # likewise, since an input's name may be a state's too
_MOST_TRIPS, _MOST_OPERATIONS = 10_000, 1_000_000  # in the search for a counter's cycle


class Step(NamedTuple):
    outputs: Elements
    state: Elements
    rates: Elements  # of the continuous states


def float_names(ports: Collection[Port]) -> list[str]:
    return [name for port in ports if port.type is Type.FLOAT for name in port.columns]


def varying(values: Elements, names: Collection[str], prefix: str = "") -> Elements:
    """With each of `names` a variable."""
    return values | {name: Dual(values[name], {prefix + name: 1.0}) for name in names}


class Dynamics:
    """In binary64. With no `solver`, a step leaves the continuous states where `step()` put them, and gives rates."""

    def __init__(self, block: Block, dt: float | None, solver: Solver | None = None) -> None:
        self.block, self.dt = block, run_period(block, dt)
        self._nudges: list[Node] = []
        self._rates: list[Node] = []
        planned = functools.cache(functools.partial(Plan, block, self.dt))
        graph = self.graph = trace_plan(block, planned, solver or self._expose)
        self.outputs = graph.outputs[: sum(not isinstance(one, Probe) for one in planned().outputs.values())]
        self.states = state_ports(graph)
        self.differentiator = Differentiator()
        self._input_names = [name for port in graph.inputs for name in port.columns]
        self._output_names = [name for port in graph.outputs for name in port.columns]
        self._memories: dict[Any, list[Any]] = {memory: [] for memory in graph.memories}
        stored = [register.node for register in graph.registers]
        updates = [one.node if one.name.endswith("#stiffness") else one.update for one in graph.registers]
        written = [node for write in graph.writes for node in (write.index, write.value)]
        given, wanted = [*graph.arguments, *stored, *self._nudges], [*graph.results, *updates, *written, *self._rates]
        self._run = evaluator(given, wanted, BINARY64, self._memories, self.differentiator)

    def _expose(self, integration: Integration, rates: Derivative, states: States, memo: StateCell) -> States:
        """Each state gets a nudge of 0, whose slope tells the register that it ends in."""
        nudges = [leaves(scalars.require_builder(), Op.INPUT, "nudge", state.shape, Type.FLOAT) for state in states]
        moved = [state + nudge for state, nudge in zip(states, nudges, strict=True)]
        self._nudges += nodes_of(*nudges)
        self._rates += nodes_of(*rates(moved, lambda: Signal(0.0)))
        return moved

    def inputs_at(self, given: Mapping[str, Any] | None) -> Elements:
        """One that is not given is 0, or a mode's first member."""
        rest = {
            name: port.type.members[0][1] if port.type.members else port.type.zero
            for port in self.graph.inputs
            for name in port.columns
        }
        return rest | given_elements(self.graph.inputs, given, "input")

    def initial(self) -> Elements:
        return elements_in(self.graph, Snapshot())

    def step(self, inputs: Elements, state: Elements) -> Step:
        graph, before = self.graph, snapshot_of(self.graph, state)
        for memory, entries in self._memories.items():
            entries[:] = before.memories[memory.name]
        given = [*map(inputs.__getitem__, self._input_names), *before.registers.values()]
        values = iter(self._run([*given, *(Dual(0.0, {f"#{k}": 1.0}) for k in range(len(self._nudges)))]))
        outputs = {name: next(values) for name in self._output_names}
        registers = {register.name: next(values) for register in graph.registers}
        for write in graph.writes:
            index = next(values)
            self._memories[write.memory][index] = next(values)
        rates = {f"#{k}": rate for k, rate in enumerate(values)}
        # The nudge of a part that is disabled ends nowhere.
        owners = {key: name for name, value in registers.items() for key in slopes_of(value) if key in rates}
        for key, name in owners.items():
            registers[name] = Dual(registers[name].value, combined([(1.0, registers[name].slopes), (-1.0, {key: 1.0})]))

        def renamed(rate: Any) -> Dual:
            slopes = slopes_of(rate).items()
            return Dual(value_of(rate), {MOVING + owners.get(k, k) if k in rates else k: s for k, s in slopes})

        after = Snapshot(registers, {memory.name: tuple(entries) for memory, entries in self._memories.items()})
        return Step(outputs, elements_in(graph, after), {name: renamed(rates[key]) for key, name in owners.items()})

    def differentiated(self, inputs: Elements, state: Elements) -> Step:
        """By all the float inputs and declared states."""
        return self.step(
            varying(inputs, float_names(self.graph.inputs), INPUT), varying(state, float_names(self.states))
        )

    def settled(self, inputs: Elements, state: Elements, kept: Collection[str]) -> Elements:
        """Past its start-up: flags, modes and counters run on while all else is held, if they come to a stop."""
        now, changing = state, []
        trips = 4 + max((memory.length for memory in self._memories), default=0)
        for after in itertools.islice(self._counting(inputs, state, kept), trips):
            changing, now = [name for name in self._registers if after[name] != now[name]], after
        return now | {name: state[name] for name in changing}

    def check_is_constant(self, inputs: Elements, state: Elements, kept: Collection[str]) -> None:
        """Refuses a block that makes a slower rate out of a counter of its own."""
        trips = min(_MOST_TRIPS, _MOST_OPERATIONS // (operations_run(self.graph.roots) + len(state)))
        moments = [state, *itertools.islice(self._counting(inputs, state, kept), trips)]

        def pattern(moment: Elements) -> list[set[str]]:
            return [set(slopes_of(value)) for part in self.differentiated(inputs, moment) for value in part.values()]

        for name in sorted(self._registers):
            values = [moment[name] for moment in moments]
            returns = (k for k in range(2, len(values)) if values[k] == values[0] != values[k - 1])
            if (period := next(returns, 0)) and any(
                a != b for a, b in itertools.pairwise(map(pattern, moments[:period]))
            ):
                raise InputError(
                    f"{self.graph.name} has no single linear model, since it changes as {name} cycles every {period} "
                    f"samples. Give the slow work to a part with a sample_time, or choose a moment in `states`"
                )

    def _counting(self, inputs: Elements, state: Elements, kept: Collection[str]) -> Iterator[Elements]:
        """The state after each sample in which only flags, modes and counters move, up to one in which none does."""
        first = self.differentiated(inputs, state)
        names = (name for name in self._registers if name not in kept and name not in first.rates)
        loose = [name for name in names if only_counts(name, first.state[name])]
        while True:
            after = self.step(inputs, state).state
            before, state = state, state | {name: value_of(after[name]) for name in loose}
            yield state
            if state == before:
                return

    @functools.cached_property
    def _registers(self) -> set[str]:
        return {register.name for register in self.graph.registers if not is_hidden(register.name)}

    def check_size(self, most: int) -> None:
        if (count := sum(port.size for port in self.states)) > most:
            raise InputError(f"{self.graph.name} has {count:,} states, and the limit is {most:,}; try a longer dt")


def only_counts(name: str, update: Any) -> bool:
    """Whether a state's next value follows nothing smoothly, but at most adds to its own."""
    return slopes_of(update) in ({}, {name: 1.0})
