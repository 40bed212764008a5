"""An order in which a diagram's parts can run, found element by element."""

import math
from collections import defaultdict, deque
from collections.abc import Mapping
from typing import NamedTuple

from bittrue.base.errors import BlockError
from bittrue.model.diagrams.flattening import Flat, Member, Tap
from bittrue.model.diagrams.survey import Survey
from bittrue.model.diagrams.wires import RESET

Element = tuple[Tap, int]


class Turn(NamedTuple):
    """A part runs. Until all its inputs are known it only rehearses, for the outputs that need none of the rest."""

    leaf: Member
    real: bool
    gives: list[Element]


class AlgebraicLoop(BlockError):
    def __init__(self, members: list[Member]) -> None:
        self.paths = [member.plan.path for member in members]
        super().__init__(
            f"algebraic loop: {' -> '.join(member.plan.title for member in members)}. "
            "Each passes its input on within the sample; put a delay or an integrator in the loop"
        )


class ExecutionOrder:
    def __init__(self, flat: Flat, surveys: Mapping[Member, Survey]) -> None:
        self._top, self._surveys = flat.top, surveys
        self.needs: dict[Element, list[Element]] = {}  # within the sample
        for leaf in flat.leaves:
            gates = [(tap, 0) for tap in _gates(leaf) if tap.owner is not flat.top]
            # An enable around it stops only its state, unless a reset depends on that enable.
            resets = any(RESET in member.gates for member in leaf.lineage)
            gates = [gate for gate in gates if resets or gate[0] in leaf.gates.values()]
            for name, elements in surveys[leaf].through.items():
                for k, inputs in enumerate(elements):
                    through = [
                        (leaf.sources[port], j) for port, j in inputs if leaf.sources[port].owner is not flat.top
                    ]
                    self.needs[Tap(leaf, name), k] = list(dict.fromkeys([*through, *gates]))
        self.turns = self._turns(flat.leaves)

    def inputs(self, leaf: Member) -> list[Element]:
        return [element for tap in leaf.sources.values() for element in self._elements(tap)]

    def _elements(self, tap: Tap) -> list[Element]:
        if tap.owner is self._top:
            return []
        return [(tap, k) for k in range(math.prod(self._surveys[tap.owner].outputs[tap.port].shape))]

    def _turns(self, leaves: list[Member]) -> list[Turn]:
        awaited: dict[Element | Member, list[Element]] = dict(self.needs.items())
        for leaf in leaves:
            gates = [element for tap in _gates(leaf) for element in self._elements(tap)]
            awaited[leaf] = list(dict.fromkeys([*self.inputs(leaf), *gates]))
        waiting = {waiter: len(elements) for waiter, elements in awaited.items()}
        waiters: dict[Element, list[Element | Member]] = defaultdict(list)
        for waiter, elements in awaited.items():
            for element in elements:
                waiters[element].append(waiter)
        complete: deque[Member] = deque()
        partial: deque[Member] = deque()
        ready: dict[Member, list[Element]] = defaultdict(list)

        def release(waiter: Element | Member) -> None:
            if isinstance(waiter, Member):
                complete.append(waiter)
            else:
                partial.append(waiter[0].owner)
                ready[waiter[0].owner].append(waiter)

        for waiter in (waiter for waiter, count in waiting.items() if not count):
            release(waiter)
        turns = []
        while complete or partial:
            real = bool(complete)
            leaf = (complete or partial).popleft()
            gives = ready.pop(leaf, [])
            if real or gives:
                turns.append(Turn(leaf, real, gives))
            for waiter in (waiter for element in gives for waiter in waiters[element]):
                waiting[waiter] -= 1
                if not waiting[waiter]:
                    release(waiter)
        if stuck := {element: None for element in self.needs if waiting[element]}:
            raise AlgebraicLoop(self._loop(stuck))
        return turns

    def _loop(self, stuck: dict[Element, None]) -> list[Member]:
        walked: dict[Element, int] = {}
        element = next(iter(stuck))
        while element not in walked:
            walked[element] = len(walked)
            element = next(need for need in self.needs[element] if need in stuck)
        against_the_flow = [tap.owner for tap, _ in list(walked)[walked[element] :]]
        members = [against_the_flow[0], *against_the_flow[:0:-1]]
        members = [member for member in members if not member.is_port] or members
        return [*members, members[0]]


def _gates(leaf: Member) -> list[Tap]:
    return [tap for member in leaf.lineage for tap in member.gates.values()]
