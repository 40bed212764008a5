"""One sample of a chart, as selects on a mode."""

import functools
import math
import numbers
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from bittrue.base.errors import BlockError
from bittrue.base.identifiers import pascal_case
from bittrue.model.charts.states import Action, ChartState, Region, Transition, check_reachable, target_of
from bittrue.model.evaluation.coverage import STATE, TRANSITION
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.graph import Node, Refusal
from bittrue.model.ir.ops import INT_MAX, Type
from bittrue.model.ir.outline import ChartOutline, StateOutline, TransitionOutline
from bittrue.model.signals import scalars
from bittrue.model.signals.dtypes import Sized, mode_type
from bittrue.model.signals.primitives import where
from bittrue.model.signals.signal import Signal, as_python_int, as_signal, data_of
from bittrue.model.signals.user_code import Call
from bittrue.model.tracing import marks
from bittrue.model.tracing.activation import Activation
from bittrue.model.tracing.branches import Branch
from bittrue.model.tracing.sample import Gate, StateCell, both


class RunningChart:
    """Its state is the innermost active state, and a timer for each depth of nesting."""

    def __init__(self, running: Activation, name: str, top: Region) -> None:
        self._running, self._name, self._gate = running, name, running.sample.gate
        self._states: dict[str, ChartState] = {}
        self._taken: dict[Transition, Signal | None] = {}  # where each is
        self._stepped = False
        self.top = top

    def check_open(self) -> None:
        if self._stepped:
            raise BlockError(f"{self.top.name} has been stepped already; step it once, after its last transition")

    def add(self, state: ChartState) -> None:
        if "_mode" in vars(self):
            raise BlockError("add all of a chart's states before it is stepped, and before .active or .samples is read")
        if state.name in self._states:
            raise BlockError(f"{self.top.name} has two states named {state.name}; rename one")
        self._states[state.name] = state

    def is_in(self, state: ChartState) -> Signal:
        return self._holds(self._mode.value, state)

    def samples_in(self, state: ChartState) -> Signal:
        return as_python_int(where(self.is_in(state), self._timer(state).value, 0))

    def step(self) -> Signal:
        self.check_open()
        if self._running.sample.gate is not self._gate:
            raise BlockError(f"{self.top.name} is stepped in an action, so it must be made in that action too")
        self._stepped, mode, branches = True, self._mode, self._running.branches
        if scalars.active_builder():
            check_reachable(self.top, self._states)
            self._running.sample.charts.append(self._outline())
        # Actions see the state that the sample began in, whose tests generated code then shares.
        self._next = StateCell(mode.key, mode.initial, mode.value, Gate())
        own = [self._next, *self._timers]
        branches.cells += own
        branches.first_of([(self._started.value, lambda: self._run_inside(self.top))], self._start)
        del branches.cells[-len(own) :]
        self._started.assign(True)
        mode.assign(self._next.value)
        result = mode.value
        self._running.end_chart(self._name, mode.final())
        if marks.is_marking():
            self._mark()
        return result

    @functools.cached_property
    def _type(self) -> Type:
        leaves = list(self.top.leaves())
        kinds = {type(leaf.member) for leaf in leaves}
        if len(kinds) > 1:
            raise Refusal("the innermost states must all be members of one enum, or none", self.top.call.source)
        if leaves and leaves[0].member is not None:
            return mode_type(type(leaves[0].member))
        return Type.mode(pascal_case(self._name), [(leaf.name, k) for k, leaf in enumerate(leaves)])

    @functools.cached_property
    def _mode(self) -> StateCell:
        first = self.top.settled()
        self._started = self._cell("started", Signal(False))
        depth = max(len(state.lineage) for state in self._states.values())
        self._timers = [self._cell(f"{'inner_' * k}samples", Signal(-1)) for k in range(depth)]
        for timer in self._timers:
            timer.assign(where(timer.value < INT_MAX, timer.value + 1, timer.value))
            if isinstance(node := data_of(timer.value), Node):
                node.name = f"{timer.key.rpartition('#')[2]}_in_{self._name}"
        return self._cell("now", self._member(first))

    def _cell(self, name: str, initial: Signal) -> StateCell:
        return self._running.sample.cell(self._running.plan.key(f"{self._name}#{name}"), initial, self._gate)

    def _timer(self, state: ChartState) -> StateCell:
        return self._timers[len(state.lineage) - 1]

    def _member(self, leaf: ChartState) -> Signal:
        return Signal(Sized(dict(self._type.members)[leaf.name], self._type))

    def _holds(self, mode: Signal, state: ChartState) -> Signal:
        tests = (mode == self._member(leaf) for leaf in (state.leaves() if state.children else [state]))
        return functools.reduce(operator.or_, tests)

    def _switch(self, states: Sequence[ChartState], branch: Callable[[ChartState], None]) -> None:
        """One of them is active. The last is tested too, so that generated code names it."""
        if len(states) == 1:
            return branch(states[0])
        cases = ((self.is_in(state), functools.partial(branch, state)) for state in states)
        self._running.branches.first_of(cases, lambda: None)

    def _start(self) -> None:
        self._enter(self.top.settled().lineage)

    def _run_inside(self, region: Region) -> None:
        if region.children:
            self._switch(region.children, self._run)
        else:
            self._next.assign(self._member(region.lineage[-1]))

    def _run(self, state: ChartState) -> None:
        def stay() -> None:
            self._act(state.during, state.call)
            self._run_inside(state)

        self._running.branches.first_of(self._ways_out(state), stay)

    def _ways_out(self, state: ChartState) -> Iterator[tuple[Signal, Branch]]:
        for transition in state.transitions:
            when = self._running.call_in_branch(transition.when) if callable(transition.when) else transition.when
            condition = Signal(True) if transition.when is None else _single(when, "when", transition).astype(bool)
            if transition.after is not None:
                condition = self._is_due(transition) & condition
            yield condition, functools.partial(self._take, transition)

    def _is_due(self, transition: Transition) -> Signal:
        timer, seconds, period = self._timer(transition.source).value, transition.after, self._running.plan.period
        # A little less, so that 0.3 s is 3 samples of 0.1 s however they round.
        if not isinstance(seconds, numbers.Real):
            less = 1e-12 if scalars.current_format() == BINARY64 else 2.0**-22
            return timer >= _single(seconds, "after", transition) * ((1 - less) / period)
        samples = float(seconds) * ((1 - 1e-12) / period)
        if not 0 <= samples <= INT_MAX:
            limit = f"from 0 to {INT_MAX * period:g} s, which is {INT_MAX:,} samples"
            raise Refusal(f"after must be {limit}, and not {seconds!r}", transition.call.source)
        return timer >= math.ceil(samples)

    def _take(self, transition: Transition) -> None:
        source, target = transition.source, target_of(transition, self._states)
        self._taken[transition] = self._running.sample.gate.enable
        kept = sum(a is b for a, b in zip(source.lineage[:-1], target.lineage[:-1], strict=False))
        self._leave(source)
        for state in reversed(source.lineage[kept:-1]):
            self._act(state.exit, state.call)
        self._act(transition.action, transition.call)
        self._enter(target.settled().lineage[kept:])

    def _leave(self, state: ChartState) -> None:
        if any(inner.exit for leaf in state.leaves() for inner in leaf.lineage[len(state.lineage) :]):
            self._switch(state.children, self._leave)
        self._act(state.exit, state.call)

    def _enter(self, states: Sequence[ChartState]) -> None:
        for state in states:
            self._timer(state).assign(0)
            self._act(state.entry, state.call)
        self._next.assign(self._member(states[-1]))

    def _act(self, action: Action, call: Call) -> None:
        if isinstance(action, Mapping):
            try:
                self._running.assign(action)
            except BlockError as error:
                raise Refusal(str(error), call.source) from None
        elif action is not None and self._running.call_in_branch(action) is not None:
            raise Refusal("an action returns a value; assign it to an output or a state instead", call.source)

    def _transitions(self) -> Iterable[tuple[Transition, TransitionOutline]]:
        for transition in (one for state in self._states.values() for one in state.transitions):
            words = [] if transition.when is None else [transition.call.argument(1, "when") or "a condition"]
            if transition.after is not None:
                time = transition.call.argument(2, "after") or "a time"
                words.insert(0, f"after {time}{' s' if time.replace('.', '').isdigit() else ''}")
            target = target_of(transition, self._states)
            yield transition, TransitionOutline(transition.source.name, target.name, ", ".join(words))

    def _outline(self) -> ChartOutline:
        states = (
            StateOutline(name, state.lineage[-2].name if state.lineage[1:] else None, state.initial)
            for name, state in self._states.items()
        )
        transitions = (outline for _, outline in self._transitions())
        return ChartOutline(self._running.plan.key(self._name), tuple(states), tuple(transitions))

    def _mark(self) -> None:
        mode, chart = self._mode, self._running.plan.key(self._name)
        sites = [
            (marks.Site(STATE, chart, name, state.call.source, k), both(self._gate.enable, self.is_in(state)))
            for k, (name, state) in enumerate(self._states.items())
        ]
        sites += [
            (marks.Site(TRANSITION, chart, str(outline), one.call.source, k), self._taken[one])
            for k, (one, outline) in enumerate(self._transitions())
        ]
        for site, condition in sites:
            assert condition is not None
            mode.assign(marks.marked(mode.value, site, condition))


def _single(value: object, what: str, transition: Transition) -> Signal:
    try:
        signal = as_signal(value)  # type: ignore[arg-type]
    except BlockError as error:
        raise Refusal(f"{what}: {error}", transition.call.source) from None
    if signal.shape:
        raise Refusal(f"{what} takes a single value, and has shape {signal.shape}", transition.call.source)
    return signal
