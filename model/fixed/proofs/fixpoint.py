"""Finds intervals that a block's variables never leave: guesses grow until one more sample stays within them."""

import abc
import bisect
import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from bittrue.model.fixed.equations.sheet import Kind, Literal, Sheet, Value
from bittrue.model.fixed.proofs.intervals import common, hull, within
from bittrue.model.fixed.proofs.peak_gain import Response, as_arrays
from bittrue.model.fixed.words import Interval

_PATIENCE = 3  # times that an end may grow before it jumps to the next threshold
_UNBOUNDED = 2.0**62
_TIGHTENINGS = 40


def gated_states(sheet: Sheet) -> dict[tuple[Literal, ...], dict[Value, Value]]:
    """The real states, with what they become, by the conditions under which they do not hold still."""
    groups: dict[tuple[Literal, ...], dict[Value, Value]] = {(): {}}
    for state in sheet.values:
        if state.kind is Kind.STATE and state.real:
            update, gate = state.args[1], []
            while update.kind is Kind.SELECT and state in update.args[:2]:
                moves = update.args[1] is state
                gate.append((update.args[2], moves))
                update = update.args[0 if moves else 1]
            groups.setdefault(tuple(gate), {})[state] = update
    return groups


class Fixpoint(abc.ABC):
    """Its variables are numbered in order of evaluation, but for those in `feedback`."""

    boxes: list[Interval]
    feedback: set[int]
    own: dict[int, Interval]  # what each linear variable adds to its combination
    responses: Sequence[Response]
    thresholds: Sequence[float] = ()  # in order

    @abc.abstractmethod
    def step(self, variable: int) -> Interval:
        """From the boxes of its args."""

    def on_grid(self, variable: int, box: Interval) -> Interval:
        """The part of the box that it can reach."""
        return box

    def solve(self, variables: Iterable[int]) -> None:
        """The boxes of `feedback` hold their first values."""
        forward = [variable for variable in variables if variable not in self.feedback]
        self._grow(forward)
        self._tighten(forward)

    def _linear_bounds(self) -> list[list[Interval]]:
        sources = as_arrays([self.own.get(variable, box) for variable, box in enumerate(self.boxes)])
        return [list(map(tuple, np.transpose(response.bounds(*sources)).tolist())) for response in self.responses]

    def _grow(self, forward: list[int]) -> None:
        boxes, growths = self.boxes, Counter[tuple[int, int]]()
        response_of = {state: k for k, response in enumerate(self.responses) for state in response.states}
        while True:
            for variable in forward:
                boxes[variable] = self.step(variable)
            linear, grown = self._linear_bounds() if response_of else [], {}
            for variable in self.feedback:
                k = response_of.get(variable)
                new = self.step(variable) if k is None else self.on_grid(variable, linear[k][variable])
                if not within(new, old := boxes[variable]):
                    low, high = hull(old, new)
                    growths.update({(variable, 0): low < old[0], (variable, 1): high > old[1]})
                    low = -self._widened(-low, -1) if low < old[0] and growths[variable, 0] > _PATIENCE else low
                    high = self._widened(high, 1) if high > old[1] and growths[variable, 1] > _PATIENCE else high
                    grown[variable] = hull(old, new, self.on_grid(variable, (low, high)))
            if not grown:
                return
            for variable, box in grown.items():
                boxes[variable] = box

    def _widened(self, end: float, side: int) -> float:
        """An upper end. One below a power of two stops just short of it, as a word does."""
        if end >= _UNBOUNDED:
            return math.inf
        power = math.ldexp(1.0, math.frexp(end)[1]) if end > 0 else 0.0
        ends = self.thresholds if side > 0 else [-threshold for threshold in reversed(self.thresholds)]
        nearer = ends[bisect.bisect_left(ends, end) :][:1]
        return min([math.nextafter(power, 0.0) if side > 0 else power, *nearer])

    def _tighten(self, forward: list[int]) -> None:
        boxes = self.boxes
        for _ in range(_TIGHTENINGS):
            before, linear = list(boxes), self._linear_bounds()
            for variable in [*self.feedback, *forward]:
                box = common(boxes[variable], self.step(variable))
                for response, bounds in zip(self.responses, linear, strict=True):
                    if response.covers and (variable in self.own or variable in response.states):
                        box = common(box, bounds[variable])
                box = self.on_grid(variable, box)
                boxes[variable] = box if box[0] <= box[1] else boxes[variable]
            if all(new[1] - new[0] >= 0.98 * (old[1] - old[0]) for new, old in zip(boxes, before, strict=True)):
                return
