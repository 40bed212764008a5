"""The word lengths of a sheet, and the rounding that follows from them."""

import functools
import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

from bittrue.model.fixed.equations.sheet import OPERAND, Kind, Sheet, Value, exponent_of

Interval = tuple[float, float]
ANY = 4096  # more fraction bits than anything has
SWITCHES_AT_ONCE = 4  # the inputs of a LUT
_OF_ZERO = -64
_SHORT = 2**16  # a constant whose mantissa is a whole number of these parts is never rounded


class Word(NamedTuple):
    fraction_bits: int = ANY  # of the value. Only those with a precision of their own need say
    operands: tuple[int, ...] = ()  # the fraction bits that it keeps of each; a sum has one number for all its terms
    coefficient_bits: int = 0  # a gain's significant ones
    nearest: bool = False  # a sum adds a constant that centres its rounding error


def exact_bits(number: float) -> int:
    """The fraction bits that hold it."""
    numerator, denominator = number.as_integer_ratio()
    return denominator.bit_length() - (numerator & -numerator).bit_length() if number else _OF_ZERO


def nearest(number: float, bits: int) -> float:
    return math.ldexp(round(math.ldexp(number, bits)), -bits)


def down(number: float, bits: int) -> float:
    return math.ldexp(math.floor(math.ldexp(number, bits)), -bits) if abs(number) < 1e200 and bits < 300 else number


def up(number: float, bits: int) -> float:
    return -down(-number, bits)


def loss(had: int, kept: int) -> float:
    """The most that dropping fraction bits takes off a number."""
    return math.ldexp(1.0, -kept) - math.ldexp(1.0, -had) if kept < had else 0.0


def has_own_precision(value: Value) -> bool:
    """Any other is exact: it has as many fraction bits as its args give it."""
    if value.kind is Kind.CONSTANT:
        is_short = math.frexp(value.constant)[0] * _SHORT % 1 == 0 and not 0 < abs(value.constant) < 1 / _SHORT
        return value.real and value.detail != OPERAND and not is_short
    return value.real and not value.is_whole and value.kind in (Kind.SUM, Kind.TABLE, Kind.FUNCTION, Kind.INPUT)


class Levels(NamedTuple):
    """The constant that a sum adds, for each setting of a few of its Booleans, of which the last changes fastest."""

    switches: list[Value]
    exact: list[float]
    rounded: list[float]


class Precision:
    """`words` may be changed in place, one at a time through `set`."""

    def __init__(self, sheet: Sheet, words: Mapping[Value, Word]) -> None:
        self.sheet, self.words = sheet, dict(words)
        self.bits: dict[Value, int] = {value: _OF_ZERO if value.real else 0 for value in sheet.values}
        self._spread([value for value in sheet.values if value.real])

    def set(self, value: Value, word: Word) -> None:
        self.words[value] = word
        followers = self.followers[value]
        self.bits.update(dict.fromkeys(followers, _OF_ZERO))
        self._spread(followers)

    @functools.cached_property
    def followers(self) -> dict[Value, list[Value]]:
        """For each value with a word: itself, and the exact ones that take their fraction bits from it."""
        found = {}
        for value in self.words:
            seen, pending = {value}, [value]
            while pending:
                for reader in self.sheet.readers[pending.pop()]:
                    if reader.real and not has_own_precision(reader) and reader not in seen:
                        seen.add(reader)
                        pending.append(reader)
            found[value] = sorted(seen, key=lambda one: one.number)
        return found

    def _spread(self, values: list[Value]) -> None:
        changed = True
        while changed:  # a state comes before its update
            changed = False
            for value in values:
                word = self.words.get(value)
                bits = word.fraction_bits if word and word.fraction_bits != ANY else self.natural_bits(value)
                if bits != self.bits[value]:
                    self.bits[value], changed = bits, len(values) > 1

    def natural_bits(self, value: Value) -> int:
        """Those that it has before it is cut to its word."""
        match value.kind:
            case Kind.SUM:
                return self.words[value].operands[0]
            case Kind.GAIN:
                return self.operand_bits(value, 0) + self.coefficient(value)[1]
            case Kind.PRODUCT:
                return self.operand_bits(value, 0) + self.operand_bits(value, 1)
            case Kind.WHOLE if value.detail == "fraction":
                return max(self.bits[value.args[0]], 0)
            case Kind.CONSTANT if value.real and not has_own_precision(value):
                return exact_bits(value.constant)
        if value.passed:
            return max(self.bits[arg] for arg in value.passed)
        return self.words[value].fraction_bits if has_own_precision(value) else 0

    def operand_bits(self, value: Value, position: int) -> int:
        return min(self.words[value].operands[position], self.bits[value.args[position]])

    def operand_loss(self, value: Value, position: int) -> float:
        return loss(self.bits[value.args[position]], self.words[value].operands[position])

    def final_loss(self, value: Value) -> float:
        return loss(self.natural_bits(value), self.bits[value]) if value.real else 0.0

    def coefficient(self, gain: Value) -> tuple[int, int]:
        """An odd integer or 0, and its fraction bits."""
        return coefficient(gain.weights[0], self.words[gain].coefficient_bits)

    def factor(self, gain: Value) -> float:
        whole, bits = self.coefficient(gain)
        return math.ldexp(whole, -bits)

    def term_bits(self, weight: float, term: Value) -> int:
        return self.bits[term] - exponent_of(weight)

    def cuts(self, total: Value) -> Interval:
        """What cutting its terms and its result adds to a sum."""
        bits = self.words[total].operands[0]
        low, high = -loss(bits, self.bits[total]), 0.0
        for weight, term in total.terms:
            lost = loss(self.term_bits(weight, term), bits)
            low, high = (low - lost, high) if weight > 0 else (low, high + lost)
        return low, high

    def gains_bias(self, total: Value) -> float:
        """What the gains among a sum's terms add on average, by cutting their operands."""
        gains = [(weight, term) for weight, term in total.terms if term.kind is Kind.GAIN]
        return -sum(weight * self.factor(gain) * self.operand_loss(gain, 0) for weight, gain in gains) / 2

    def levels(self, total: Value) -> list[Levels]:
        """A sum adds one from each of these. The first includes its constant."""
        word, switches = self.words[total], total.switches
        bits, found = word.operands[0], []
        for start in range(0, max(len(switches), 1), SWITCHES_AT_ONCE):
            some = switches[start : start + SWITCHES_AT_ONCE]
            base = 0.0 if start else total.constant
            bias = -sum(self.cuts(total)) / 2 - self.gains_bias(total) if word.nearest and not start else 0.0
            exact = [math.fsum((base, *on)) for on in itertools.product(*((0.0, weight) for weight, _ in some))]
            found.append(Levels([switch for _, switch in some], exact, [nearest(x + bias, bits) for x in exact]))
        return found

    def moves_zero(self, value: Value) -> bool:
        """Whether it is a sum that centres its error so far that terms of 0 do not give 0."""
        if value.kind is not Kind.SUM or value.constant or not self.words[value].nearest:
            return False
        return down(self.levels(value)[0].rounded[0], self.bits[value]) != 0

    def rounding(self, value: Value) -> Interval:
        """What it adds to the exact result of its operation on its operands, as it has cut them."""
        bits = self.bits[value]
        if not value.real:
            return 0.0, 0.0
        if value.kind is Kind.SUM:
            low, high = self.cuts(value)
            for levels in self.levels(value):
                errors = [rounded - exact for rounded, exact in zip(levels.rounded, levels.exact, strict=True)]
                low, high = low + min(errors), high + max(errors)
            return low, high
        if value.kind is Kind.CONSTANT:
            return (nearest(value.constant, bits) - value.constant,) * 2
        if value.kind is Kind.TABLE:
            return _table_errors(value, bits)
        if value.kind in (Kind.FUNCTION, Kind.INPUT) and not value.is_whole:
            most = math.ldexp(1.0 if value.kind is Kind.FUNCTION else 0.5, -bits)
            return -most, most
        return -self.final_loss(value), 0.0


@functools.lru_cache(maxsize=4096)
def coefficient(exact: float, significant_bits: int) -> tuple[int, int]:
    rounded = nearest(exact, significant_bits - 1 - exponent_of(exact)) if significant_bits > 0 else 0.0
    bits = exact_bits(rounded) if rounded else 0
    return round(math.ldexp(rounded, bits)), bits


@functools.lru_cache(maxsize=4096)
def _table_errors(table: Value, bits: int) -> Interval:
    errors = [nearest(entry, bits) - entry for entry in table.detail]
    return min(errors), max(errors)
