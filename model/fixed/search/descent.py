"""Finds the words that minimise logic plus weighted error, one word at a time."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from bittrue.model.fixed.equations.sheet import FEEDBACK, Kind, Sheet, Value
from bittrue.model.fixed.search.pricing import Logic, Pricing
from bittrue.model.fixed.search.weighing import Gains
from bittrue.model.fixed.words import ANY, Precision, Word, exact_bits
from bittrue.model.ir.ports import Array, QFormat

Words = dict[Value, Word]
_SWEEPS = 4
_LONG_SUM = 24  # terms
_FORBIDDEN = 1e8  # LUTs


class Descent:
    """`settled` has the words that it may not change, and `exact` the inputs that need no rounding."""

    def __init__(
        self,
        sheet: Sheet,
        pricing: Pricing,
        gains: Gains,
        settled: Mapping[Value, Word],
        ports: Mapping[str, QFormat],
        exact: Collection[Value],
    ) -> None:
        self._sheet, self._pricing, self._settled = sheet, pricing, settled
        self._gains = {value: gain for value, gain in gains.items() if value not in exact}
        self._free = [value for value in gains if value not in settled]
        self._free.sort(key=lambda value: value.number)
        self._most = _most_bits(sheet, ports)
        self.keeps_zero = False  # a block at rest stays exactly at rest
        self._weights: dict[Value, list[float]] = {}
        self._affected: dict[Value, list[Value]] = {}

    def weigh(self, worth: Array) -> None:
        """`worth` has the LUTs that the whole tolerance of each port is worth."""
        self._weights = {value: (gain @ worth).tolist() for value, gain in self._gains.items()}

    def cheapest(self, worth: Array) -> Words:
        self.weigh(worth)
        words = dict(self._settled)
        for value in self._free:
            bias, noise, relative = self._weights[value]
            word = self._pricing.first_word(value, (bias + noise) / 2, relative)
            words[value] = word._replace(
                fraction_bits=min(word.fraction_bits, self._most.get(value, word.fraction_bits))
            )
        precision, pending = Precision(self._sheet, words), set(self._free)
        for _ in range(_SWEEPS):
            for value in self._free:
                if value in pending:
                    pending.remove(value)
                    if self._improve(value, precision):
                        pending.update(near for one in self._around(value, precision) for near in (one, *one.args))
        return precision.words

    def _around(self, value: Value, precision: Precision) -> list[Value]:
        """Those whose logic or error depends on its word."""
        if value not in self._affected:
            followers = precision.followers[value]
            readers = (reader for one in followers for reader in self._sheet.readers[one])
            # One term changes little in a long sum, and pricing that again for each would take the most time.
            short = (reader for reader in readers if len(reader.args) <= _LONG_SUM)
            self._affected[value] = list(dict.fromkeys([*followers, *short]))
        return self._affected[value]

    def _error(self, value: Value, precision: Precision) -> float:
        if not (weights := self._weights.get(value)):
            return 0.0
        bias, spread, relative = self._pricing.noise(value, precision)
        return bias * weights[0] + spread * weights[1] + relative * weights[2]

    def _tried(self, value: Value, precision: Precision) -> Iterator[tuple[Word, float, float]]:
        """Its own word first, and then others, each with the logic and the error near it."""
        own, around = precision.words[value], self._around(value, precision)
        for word in dict.fromkeys([own, *self._pricing.neighbours(value, precision, self._most)]):
            precision.set(value, word)
            logic = sum(self._pricing.logic(one, precision).score for one in around)
            logic += _FORBIDDEN * sum(map(precision.moves_zero, around)) if self.keeps_zero else 0.0
            yield word, logic, sum(self._error(one, precision) for one in around)
        precision.set(value, own)

    def _improve(self, value: Value, precision: Precision) -> bool:
        own = precision.words[value]
        best = min(self._tried(value, precision), key=lambda tried: round(tried[1] + tried[2], 6))[0]
        precision.set(value, best)
        return best != own

    def savings(self, words: Words, worth: Array) -> list[tuple[Value, Word]]:
        """For each value, the change that saves the most logic for its error; the best first."""
        self.weigh(worth)
        precision, found = Precision(self._sheet, words), []
        for value in self._free:
            (_, logic, error), *others = self._tried(value, precision)
            cheaper = [((more - error) / (logic - less), word) for word, less, more in others if less < logic - 0.6]
            if cheaper:
                found.append((*min(cheaper), value.number))
        return [(self._sheet.values[number], word) for _, word, number in sorted(found)]

    def logic(self, precision: Precision) -> Logic:
        parts = [self._pricing.logic(value, precision) for value in self._sheet.values]
        return Logic(sum(part.luts for part in parts), sum(part.dsps for part in parts))

    def shares(self, value: Value, precision: Precision) -> Array:
        """Of each port's tolerance, that its error takes in the model."""
        if value not in self._gains:
            return np.zeros(1)
        return np.asarray(np.array(self._pricing.noise(value, precision)) @ self._gains[value])

    def errors_near(self, value: Value, precision: Precision) -> Array:
        return sum((self.shares(one, precision) for one in self._around(value, precision)), np.zeros(1))


def _most_bits(sheet: Sheet, ports: Mapping[str, QFormat]) -> dict[Value, int]:
    """A sum that only goes to a port, past clips and selects, is rounded once: to the port's bits."""
    most = {value: exact_bits(value.constant) for value in sheet.values if value.kind is Kind.CONSTANT and value.real}
    for port, values in sheet.outputs():
        pending = list(values) if port.name in ports else []
        while pending:
            value = pending.pop()
            most[value] = min(ports[port.name].fraction_bits, most.get(value, ANY))
            is_wire = value.kind is Kind.SUM and value.weights == (1.0,) and not value.constant
            passed = value.args if is_wire else () if value.kind in FEEDBACK else value.passed
            pending += [arg for arg in passed if arg.real and len(sheet.readers[arg]) == 1]
    return most
