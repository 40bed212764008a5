"""Other parameters for a leg whose own are compiled in."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bittrue.host.legs.base import Leg, LegOutputs
from bittrue.host.setup.job import Change, Inputs, TracedBlock
from bittrue.model.ir.snapshot import resumed


class ReopeningLeg(Leg):
    """At each change it opens the leg anew, on code that starts from the state which the change brings."""

    def __init__(self, traced: TracedBlock, open_leg: Callable[[TracedBlock], Leg]) -> None:
        super().__init__(traced)
        self._open, self._opened_for = open_leg, traced
        self._leg = open_leg(traced)
        self._earlier_warnings: list[str] = []

    def run(self, inputs: Inputs) -> LegOutputs:
        return self._leg.run(inputs)

    def reset(self) -> None:
        self.change(Change(0, self._traced))

    def change(self, change: Change) -> None:
        traced, filling = change.traced, 0
        if change.state is None and traced is self._opened_for:
            return self._leg.reset()
        if change.state is not None:
            graph, filling = resumed(traced.graph, change.state)
            traced = traced.with_graph(graph)
        leg = self._open(traced)
        if filling:
            leg.run(Inputs.of(traced.graph, np.zeros((filling, len(traced.graph.arguments))), through_ports=False))
        self._earlier_warnings = self.warnings()
        self._leg.close()
        self._leg, self._traced, self._opened_for = leg, change.traced, traced

    def warnings(self) -> list[str]:
        return list(dict.fromkeys([*self._earlier_warnings, *self._leg.warnings()]))

    def facts(self) -> dict[str, Any]:
        return self._leg.facts()

    def close(self) -> None:
        self._leg.close()
