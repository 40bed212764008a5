"""A diagram and those inside it, as one list of ordinary blocks."""

import functools
from dataclasses import dataclass, field
from typing import NamedTuple

from bittrue.base.errors import BlockError
from bittrue.model.definition.block import Block, inside
from bittrue.model.definition.declarations import Input, Output, PortDeclaration, Probe
from bittrue.model.diagrams.wires import ENABLE, RESET, End, read_wires
from bittrue.model.tracing.forcing import faults_at
from bittrue.model.tracing.plan import Plan, SignalType

_IN, _OUT = "#in", "#out"


class Tap(NamedTuple):
    """A port of a leaf or of a diagram. The sources that remain are leaves' outputs and the top diagram's inputs."""

    owner: "Member"
    port: str


@dataclass(eq=False)
class Member:
    plan: Plan
    scope: "Member | None"  # the diagram around it
    sources: dict[str, Tap] = field(default_factory=dict)  # of a leaf's inputs
    gates: dict[str, Tap] = field(default_factory=dict)
    is_port: bool = False  # it stands for a port of an inner diagram

    @functools.cached_property
    def domain(self) -> "Member":
        """The nearest with a period of its own. What shares a domain is integrated together."""
        return self if self.scope is None or self.plan.block.sample_time > 0 else self.scope.domain

    @functools.cached_property
    def lineage(self) -> list["Member"]:
        """Itself, and the diagrams around it."""
        return [self, *(self.scope.lineage if self.scope else ())]


class Flat:
    def __init__(self, plan: Plan) -> None:
        self.top = Member(plan, None)
        self.leaves: list[Member] = []
        self._links: dict[Tap, Tap] = {}
        self.members: list[Member] = []
        self._open(self.top)
        for member in self.members:
            member.gates = {
                gate: self.source(tap) for gate in (ENABLE, RESET) if (tap := Tap(member, gate)) in self._links
            }
        for leaf in self.leaves:
            leaf.sources = {name: self.source(Tap(leaf, name)) for name in leaf.plan.inputs}
        self.outputs = {name: self.source(Tap(self.top, name)) for name in plan.outputs}
        self.input_kinds = {Tap(self.top, name): SignalType(p.shape, p.type) for name, p in plan.inputs.items()}

    def source(self, tap: Tap) -> Tap:
        passed: dict[Tap, None] = {}
        while tap in self._links:
            if tap in passed:
                raise BlockError(f"algebraic loop: {tap.owner.plan.title} passes its input on, and is wired to itself")
            passed[tap] = None
            tap = self._links[tap]
        self._links.update(dict.fromkeys(passed, tap))
        return tap

    def _open(self, diagram: Member) -> None:
        plan, inner = diagram.plan, diagram.scope is not None
        parts = {name: self._add(part, diagram) for name, part in plan.parts.items()}
        inputs = {name: self._entry(diagram, name) if inner else Tap(diagram, name) for name in plan.inputs}

        def tap(end: End) -> Tap:
            return inputs[end.port] if end.part is None else Tap(parts[end.part], end.port)

        for destination, source in read_wires(plan).items():
            if destination.part is not None:
                self._links[tap(destination)] = tap(source)
            else:
                exit_ = self._exit(diagram, destination.port, tap(source)) if inner else tap(source)
                self._links[Tap(diagram, destination.port)] = exit_
        for part in parts.values():
            if part.plan.wired:
                self._open(part)

    def _add(self, plan: Plan, scope: Member | None, *, is_port: bool = False) -> Member:
        self.members.append(member := Member(plan, scope, is_port=is_port))
        if not plan.wired:
            self.leaves.append(member)
        return member

    def _entry(self, diagram: Member, name: str) -> Tap:
        plan, declaration = diagram.plan, diagram.plan.declared_inputs[name]
        if declaration.inherit and plan.type(declaration) is None and not faults_at(plan, name):
            return Tap(diagram, name)
        port = plan.inputs[name]
        dtype = plan.type(declaration) if declaration.inherit else port.type
        own = Input(shape=port.shape, dtype=dtype, inherit=declaration.inherit)
        passing = inside(_passing(own.renamed(name, port.name), Output().renamed(_OUT))(), plan.block)
        leaf = self._add(Plan(passing, plan.period, plan.ticks, plan.path), diagram, is_port=True)
        self._links[Tap(leaf, name)] = Tap(diagram, name)
        return Tap(leaf, _OUT)

    def _exit(self, diagram: Member, name: str, source: Tap) -> Tap:
        """A diagram that does not run in every sample holds its outputs, through a leaf that is gated as it is."""
        plan, declaration = diagram.plan, diagram.plan.outputs[name]
        assert diagram.scope
        gates = [gate for gate in (ENABLE, RESET) if Tap(diagram, gate) in self._links]
        shape, type_ = plan.shape(declaration), plan.type(declaration)
        plain = shape is None and type_ is None and not isinstance(declaration, Probe) and not faults_at(plan, name)
        if plain and ENABLE not in gates and plan.block.sample_time <= 0:
            return source
        unit = plan.setting(declaration.unit)
        own = type(declaration)(shape=shape, dtype=type_, unit=unit).renamed(name, declaration.name)
        passing = _passing(Input(inherit=True).renamed(_IN), own)(sample_time=plan.block.sample_time)
        outer = diagram.scope.plan
        leaf = self._add(
            Plan(inside(passing, plan.block), outer.period, outer.ticks, plan.path), diagram.scope, is_port=True
        )
        self._links |= {Tap(leaf, _IN): source} | {Tap(leaf, gate): Tap(diagram, gate) for gate in gates}
        return Tap(leaf, name)


def _passing(entry: PortDeclaration, exit_: PortDeclaration) -> type[Block]:
    def step(self: Block) -> None:
        setattr(self, exit_.attribute, getattr(self, entry.attribute))

    return type(Block)("Port", (Block,), {entry.attribute: entry, exit_.attribute: exit_, "step": step})  # type: ignore[misc, no-any-return]
