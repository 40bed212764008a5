"""Runs one sample of a diagram, for tracing and for the float reference alike."""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from bittrue.base.errors import BlockError
from bittrue.model.definition.block import DEFAULT_SOLVER, solver_of
from bittrue.model.diagrams.flattening import Flat, Member, Tap
from bittrue.model.diagrams.ordering import Element, ExecutionOrder, Turn
from bittrue.model.diagrams.shapes import surveys
from bittrue.model.diagrams.survey import fed
from bittrue.model.diagrams.wires import ENABLE, RESET
from bittrue.model.ir.graph import Integration
from bittrue.model.signals.loops import conformed, zero
from bittrue.model.signals.primitives import where
from bittrue.model.signals.signal import Signal
from bittrue.model.tracing.activation import Activation, current
from bittrue.model.tracing.plan import Plan
from bittrue.model.tracing.sample import DryRun, Gate, Sample, both


@dataclass(frozen=True)
class Domain:
    """Parts whose continuous states are integrated together."""

    head: Member
    members: list[Member]
    again: list[Member]  # those that run again in each stage, in order
    following: set[Member]  # those with an input that moves within the sample
    integration: Integration


class Network:
    def __init__(self, plan: Plan) -> None:
        self.flat = Flat(plan)
        self.surveys = surveys(self.flat)
        self.kinds = {Tap(leaf, name): kind for leaf, one in self.surveys.items() for name, kind in one.outputs.items()}
        self.kinds |= self.flat.input_kinds
        for member in (member for leaf in self.flat.leaves for member in leaf.lineage):
            for gate, tap in member.gates.items():
                if self.kinds[tap].shape:
                    raise BlockError(f"{gate[1:]} of {member.plan.title} is a single condition, not an array")
        self.order = ExecutionOrder(self.flat, self.surveys)
        # What a rehearsal is given for an input that is not known yet, and that its outputs do not need.
        self.blanks = {tap: conformed(zero(kind.type), *kind, "") for tap, kind in self.kinds.items()}
        turns = defaultdict(list)
        for turn in self.order.turns:
            if turn.leaf.domain is not turn.leaf:  # with its own sample_time, a part holds, and integrates itself
                turns[turn.leaf.domain].append(turn)
        self.domains = [domain for head, own in turns.items() if (domain := self._domain(head, own)).members]

    def _domain(self, head: Member, turns: list[Turn]) -> Domain:
        members = [turn.leaf for turn in turns if turn.real and self.surveys[turn.leaf].continuous]
        needs = self.order.needs
        moving: set[Element] = set()
        for leaf, _, gives in turns:
            survey = self.surveys[leaf]
            if survey.continuous or survey.says_between or (survey.reads_time and not survey.discrete):
                moving.update(gives)
            elif not survey.discrete:
                moving.update(element for element in gives if not moving.isdisjoint(needs[element]))
        needed = {element for leaf in members for element in self.order.inputs(leaf)} & moving
        again = []
        for leaf, _, gives in reversed(turns):
            if wanted := needed.intersection(gives):
                again.append(leaf)
                needed.update(need for element in wanted for need in needs[element] if need in moving)
        following = {leaf for leaf in (*members, *again) if not needed.isdisjoint(self.order.inputs(leaf))}
        return Domain(head, members, again[::-1], following, _integration(head, members))

    def run(self, sample: Sample, inputs: Mapping[str, Signal]) -> dict[str, Signal]:
        run = _Run(self, sample, inputs)
        for leaf, real, _ in self.order.turns:
            if real:
                run.step(leaf)
            else:
                run.values.update(run.rehearse(leaf, run.values))
        for domain in () if sample.rehearsed else self.domains:
            run.integrate(domain)
        sample.gate = run.outer
        return {name: run.values[tap] for name, tap in self.flat.outputs.items()}


def _integration(head: Member, members: list[Member]) -> Integration:
    """It takes the most substeps that any part, or a diagram around one, asks for, and the solver that any names."""
    named = {solver: leaf.plan.title for leaf in members if (solver := solver_of(leaf.plan.block))}
    if len(named) > 1:
        parts = " and ".join(f'{title} has solver="{solver}"' for solver, title in named.items())
        raise BlockError(
            f"{parts}, but their states are integrated together; give them one solver, "
            "or give a part its own sample_time to integrate it alone"
        )
    solver = next(iter(named), DEFAULT_SOLVER)
    asked = [[member.plan.integration for member in leaf.lineage if member.domain is head] for leaf in members]
    return replace(
        head.plan.integration,
        substeps=max((one.substeps for own in asked for one in own), default=1),
        automatic=any(all(one.automatic for one in own) for own in asked),
        fixed=all(any(one.fixed and one.solver == solver for one in own) for own in asked),
        solver=solver,
    )


class _Run:
    def __init__(self, network: Network, sample: Sample, inputs: Mapping[str, Signal]) -> None:
        self._surveys = network.surveys
        self._sample = sample
        self._activations: dict[Member, Activation] = {}
        self.outer = sample.gate
        self.values = network.blanks | {Tap(network.flat.top, name): value for name, value in inputs.items()}

    def step(self, leaf: Member) -> None:
        activation = self._activations[leaf] = self._activation(leaf, self._sample)
        outputs = activation.run(self._inputs(leaf, self.values), integrate=leaf.domain is leaf)
        self.values.update(_tapped(leaf, outputs))

    def rehearse(
        self,
        leaf: Member,
        values: Mapping[Tap, Signal],
        elapsed: Callable[[], Signal] | None = None,
        pinned: Mapping[str, Signal] | None = None,
    ) -> dict[Tap, Signal]:
        dry_run = DryRun(self._sample)
        dry_run.elapsed = elapsed or dry_run.elapsed
        with current(dry_run):
            return _tapped(leaf, self._activation(leaf, dry_run, pinned).run(self._inputs(leaf, values)))

    def integrate(self, domain: Domain) -> None:
        sample = self._sample
        activations = {leaf: self._activations[leaf] for leaf in domain.members}
        start = []
        for activation in activations.values():
            sample.gate = activation.gate
            start += [cell.value.astype(float) for cell in activation.continuous_cells()]

        def move(states: list[Signal]) -> dict[Member, dict[str, Signal]]:
            remaining = iter(states)
            moved = {leaf: {name: next(remaining) for name in self._surveys[leaf].continuous} for leaf in activations}
            for leaf, own in moved.items():
                activations[leaf].move(list(own.values()))
            return moved

        def rates(states: list[Signal], elapsed: Callable[[], Signal]) -> list[Signal]:
            moved, values = move(states), ChainMap[Tap, Signal]({}, self.values)

            def following(leaf: Member) -> Activation:
                if leaf in domain.following:
                    self._activations[leaf].follow(self._inputs(leaf, values))
                return self._activations[leaf]

            for leaf in domain.again:
                survey = self._surveys[leaf]
                if survey.says_between or survey.only_outputs:
                    held = {name: self.values[Tap(leaf, name)] for name in leaf.plan.outputs}
                    values.update(
                        _tapped(leaf, following(leaf).between(held, elapsed, by_step=not survey.says_between))
                    )
                else:
                    values.update(self.rehearse(leaf, values, elapsed, moved.get(leaf)))
            found = []
            for leaf in domain.members:
                own = following(leaf).rates(elapsed)
                enable = activations[leaf].gate.enable
                # What stands still must not look stiff; but it needs its substeps for when it runs.
                gated = any(ENABLE in member.gates for member in leaf.lineage[: leaf.lineage.index(domain.head)])
                if enable is not None and gated and not sample.linearizing:
                    own = [where(enable, rate, 0.0) for rate in own]
                found += own
            return found

        sample.gate = self._gate(domain.head)
        move(sample.integrate(domain.integration, rates, start, sample.gate))

    def _activation(self, leaf: Member, sample: Sample, pinned: Mapping[str, Signal] | None = None) -> Activation:
        assert leaf.scope
        sample.gate = self._gate(leaf.scope)
        return Activation(self._surveys[leaf].plan, sample, self._own_gate(leaf), pinned)

    def _inputs(self, leaf: Member, values: Mapping[Tap, Signal]) -> dict[str, Signal]:
        plan = self._surveys[leaf].plan
        return {name: fed(values[tap], plan, name) for name, tap in leaf.sources.items()}

    def _own_gate(self, member: Member) -> Gate:
        return Gate(
            *(self.values[member.gates[g]].astype(bool) if g in member.gates else None for g in (ENABLE, RESET))
        )

    def _gate(self, diagram: Member) -> Gate:
        if diagram.scope is None:
            return self.outer
        own, plan = self._own_gate(diagram), diagram.plan
        enable = both(own.enable, self._sample.every(plan.ticks) if plan.slower > 1 else None)
        return Gate(enable, own.reset).within(self._gate(diagram.scope))


def _tapped(leaf: Member, outputs: Mapping[str, Signal]) -> dict[Tap, Signal]:
    return {Tap(leaf, name): value for name, value in outputs.items()}
