"""Bounds on how far each fixed-point value is from the real one, for all inputs in range.

The real values and the errors are the variables of one system, so that the error of a rounded coefficient is weighed
with the signal that it multiplies: a linear block's bound is the peak gain of the difference of two filters.
"""

import math
from collections.abc import Collection, Mapping

import numpy as np

from bittrue.model.fixed.equations.sheet import FEEDBACK, OPERAND, Kind, Sheet, Value
from bittrue.model.fixed.functions import DomainError, slopes
from bittrue.model.fixed.proofs import intervals as iv
from bittrue.model.fixed.proofs.fixpoint import Fixpoint, linear_groups, unchanged
from bittrue.model.fixed.proofs.peak_gain import Response
from bittrue.model.fixed.proofs.ranges import Ranges, closed_domain
from bittrue.model.fixed.words import Interval, Precision

_FLIPS: Interval = (-1.0, 1.0)


class Errors(Fixpoint):
    """Variable n is the real value n, and count + n its error. With no `precision`, nothing rounds.

    The bounds hold as long as no value in `real.limits` saturates. `exact` has inputs that need no rounding.
    """

    def __init__(self, sheet: Sheet, real: Ranges, precision: Precision | None, exact: Collection[Value] = ()) -> None:
        self._sheet, self._real, self._precision = sheet, real, precision
        count = self._count = len(sheet.values)
        self.feedback = {count + value.number for value in sheet.values if value.kind in FEEDBACK}
        self._rounding = {
            value: precision.rounding(value) if precision and value not in exact else iv.ZERO for value in sheet.values
        }
        self._terms: dict[int, list[tuple[float, int]]] = {}
        self._own: dict[int, Interval] = {}
        nominal = np.zeros(2 * count)
        for value in sheet.values:
            self._note_if_linear(value)
            nominal[value.number] = value.constant if value.number in self._own else iv.clamped(iv.ZERO, real[value])[0]
            if value.kind is Kind.STATE:
                nominal[value.number] = value.args[0].constant
                nominal[count + value.number] = self._rounding[value.args[0]][0]
        self._gated, self._updates = [], dict[Value, Value]()
        for conditions, group in linear_groups(sheet).items():
            self._updates |= {value: one.update for one in group for value in (one.start, *one.between)}
            states = {
                offset + one.state.number: (offset + one.start.number, offset + one.update.number)
                for one in group
                for offset in (0, count)
                if unchanged(one, precision)
            }
            if states or not conditions:
                self._gated.append((conditions, Response(2 * count, self._terms, states, nominal)))

    def _note_if_linear(self, value: Value) -> None:
        number, error, precision = value.number, self._count + value.number, self._precision
        if value.kind is Kind.SUM and value.detail != OPERAND:
            self._terms[number] = [(w, arg.number) for w, arg in zip(value.weights, value.args, strict=True)]
            self._terms[error] = [(w, self._count + arg) for w, arg in self._terms[number]]
            self._own[number], self._own[error] = (value.constant,) * 2, self._rounding[value]
        elif value.kind is Kind.GAIN:
            exact, arg = value.weights[0], value.args[0].number
            factor, lost = (precision.factor(value), precision.operand_loss(value, 0)) if precision else (exact, 0.0)
            self._terms[number] = [(exact, arg)]
            self._terms[error] = [(factor, self._count + arg), (factor - exact, arg)]
            self._own[number] = iv.ZERO
            self._own[error] = iv.plus(iv.times((factor, factor), (-lost, 0.0)), self._rounding[value])

    def of_outputs(self, injected: Mapping[Value, Interval] | None = None) -> list[float]:
        """A bound for each element. `injected` has further errors, which are added to some values."""
        # The linear system passes over the selects round a state, so an error in one is put into the update too.
        count, self._injected = self._count, dict(injected or {})
        self._injected |= {self._updates[v]: extra for v, extra in self._injected.items() if v in self._updates}
        self.own = dict(self._own)
        for value, extra in self._injected.items():
            if count + value.number in self.own:
                self.own[count + value.number] = iv.plus(self.own[count + value.number], extra)
        gated = self._gated
        while True:
            self.boxes, self.responses = [*self._real.boxes, *[iv.ZERO] * count], [response for _, response in gated]
            self.solve(range(count, 2 * count))
            # States that move at other times than the real ones do are no linear system.
            in_step = [one for one in gated if all(self[condition] == iv.ZERO for _, condition in one[0])]
            if len(in_step) == len(gated):
                return [iv.peak(self[value]) for value in self._sheet.results]
            gated = in_step

    def __getitem__(self, value: Value) -> Interval:
        return self.boxes[self._count + value.number]

    def step(self, variable: int) -> Interval:
        value = self._sheet.values[variable - self._count]
        if variable in self.own:
            total = self.own[variable]
            for weight, arg in self._terms[variable]:
                total = iv.plus(total, iv.times((weight, weight), self.boxes[arg]))
            return total
        return iv.plus(iv.plus(self._passed_on(value), self._rounding[value]), self._injected.get(value, iv.ZERO))

    def _passed_on(self, value: Value) -> Interval:
        errors, real = [self[arg] for arg in value.args], [self._real[arg] for arg in value.args]
        if value.kind is Kind.PRODUCT:
            if self._precision:
                errors = [iv.plus(one, (-self._precision.operand_loss(value, k), 0.0)) for k, one in enumerate(errors)]
            return iv.plus(iv.times(errors[0], iv.plus(real[1], errors[1])), iv.times(errors[1], real[0]))
        if value.kind is Kind.MEMORY:
            moved = any(self[index] != iv.ZERO for memory, index, _ in self._sheet.writes if memory == value.detail)
            return iv.EVERYTHING if moved else iv.hull(*errors)
        if value.kind is Kind.SUM:  # an operand, which may saturate towards the real value
            total = self._rounding[value]
            for weight, error in zip(value.weights, errors, strict=True):
                total = iv.plus(total, iv.times((weight, weight), error))
            return iv.hull(iv.ZERO, (-iv.peak(total), iv.peak(total)))
        if all(error == iv.ZERO for error in errors):
            return iv.ZERO
        match value.kind:
            case Kind.SELECT if errors[2] != iv.ZERO:
                jump = iv.peak(iv.minus(real[0], real[1]))
                return iv.plus(iv.hull(*errors[:2]), (-jump, jump))
            case Kind.LOAD if errors[1] != iv.ZERO:
                return iv.EVERYTHING
            case Kind.ABS:
                return -iv.peak(errors[0]), iv.peak(errors[0])
            case Kind.FUNCTION:
                return self._through_function(value, real, errors)
        if value.passed:
            return iv.hull(*errors[: len(value.passed)])
        return _FLIPS if value.kind in (Kind.COMPARE, Kind.LOGIC) else iv.EVERYTHING

    def _through_function(self, value: Value, real: list[Interval], errors: list[Interval]) -> Interval:
        reached = [
            iv.clamped(iv.plus(box, iv.hull(error, iv.ZERO)), closed_domain(self._sheet, arg))
            for arg, box, error in zip(value.args, real, errors, strict=True)
        ]
        try:
            steepest = slopes(value.detail, *reached)
        except DomainError:
            return iv.EVERYTHING
        most = sum(slope * iv.peak(error) for slope, error in zip(steepest, errors, strict=True) if error != iv.ZERO)
        most = min(most, math.sqrt(iv.peak(errors[0]))) if value.detail == "sqrt" else most
        return -most * (1 + 2.0**-40), most * (1 + 2.0**-40)
