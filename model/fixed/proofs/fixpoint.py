"""Finds intervals that a block's variables never leave: guesses grow until one more sample stays within them."""

import abc
import bisect
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bittrue.model.fixed.equations.sheet import Kind, Sheet, Value
from bittrue.model.fixed.proofs.intervals import common, hull, within
from bittrue.model.fixed.proofs.peak_gain import Response, as_arrays
from bittrue.model.fixed.words import Interval, Precision

_PATIENCE = 3  # times that an end may grow before it jumps to the next threshold
_UNBOUNDED = 2.0**62
_TIGHTENINGS = 40


class Member(NamedTuple):
    """A state, as a part of a linear system that runs in some samples, and may start afresh."""

    state: Value
    start: Value  # as the sample reads it: after any reset
    update: Value  # in the samples in which it runs
    between: list[Value]  # the selects that pass the update on


def linear_groups(sheet: Sheet) -> dict[tuple[tuple[str, Value], ...], list[Member]]:
    """The real states, by the conditions under which they are reset and hold still."""
    groups: dict[tuple[tuple[str, Value], ...], list[Member]] = {(): []}
    for state in (value for value in sheet.values if value.kind is Kind.STATE and value.real):
        start, update, between, conditions = state, state.args[1], [], []
        readers = sheet.readers[state]
        if len(readers) == 1 and readers[0].kind is Kind.SELECT and set(readers[0].args[:2]) == {state.args[0], state}:
            start = readers[0]
            conditions.append(("reset" if start.args[1] is state else "kept", start.args[2]))
        while update.kind is Kind.SELECT and start in update.args[:2]:
            runs = update.args[1] is start
            between.append(update)
            conditions.append(("runs" if runs else "holds", update.args[2]))
            update = update.args[0 if runs else 1]
        groups.setdefault(tuple(conditions), []).append(Member(state, start, update, between))
    return groups


def unchanged(member: Member, precision: Precision | None) -> bool:
    """Whether nothing is rounded on its way round."""
    way = [member.state, member.start, *member.between]
    return not precision or all(precision.final_loss(value) == 0 for value in way)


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
