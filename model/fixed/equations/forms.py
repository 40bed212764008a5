"""Linear combinations, and how one becomes sums and gains with the fewest products."""

import math
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from bittrue.model.fixed.equations.sheet import Kind, Value, is_power_of_two
from bittrue.model.ir.graph import SourceLine
from bittrue.model.ir.ops import Type

_NOISE = 2.0**-46  # coefficients that differ by less, relatively, are taken as equal
NEAR = 1 / 8  # a state's coefficient that is this near 1 or 2 becomes a shift and a small gain
_SMALL_TABLE = 64  # entries, of a table that is worth a copy to save a product


class Form(NamedTuple):
    """constant + the sum of coefficient x value. A Boolean counts as 0 or 1."""

    terms: dict[Value, float]
    constant: float = 0.0

    def times(self, factor: float) -> "Form":
        terms = {value: _snapped(c * factor) for value, c in self.terms.items()} if factor else {}
        return Form(terms, self.constant * factor)

    def plus(self, other: "Form") -> "Form":
        terms = dict(self.terms)
        for value, c in other.terms.items():
            terms[value] = terms.get(value, 0.0) + c
            if abs(terms[value]) <= _NOISE * abs(c):
                del terms[value]
        return Form(terms, self.constant + other.constant)

    @property
    def alone(self) -> tuple[Value, float] | None:
        """Its only term, if that is all there is to it and is a number."""
        if len(self.terms) != 1 or self.constant:
            return None
        ((value, coefficient),) = self.terms.items()
        return None if value.type is Type.BOOL else (value, coefficient)

    @property
    def factor(self) -> float:
        """What to divide it by, so that the most terms need no product."""
        groups = _groups((value, c) for value, c in self.terms.items() if value.type is not Type.BOOL)
        if not groups or any(is_power_of_two(group[0][1]) for group in groups):
            return self.alone[1] if self.alone else 1.0
        return max(groups, key=len)[0][1]


def _snapped(coefficient: float) -> float:
    """Without the rounding noise that scaling there and back leaves on a short number."""
    mantissa, exponent = math.frexp(coefficient)
    short = round(mantissa * 4096) / 4096 if math.isfinite(mantissa) else mantissa
    return math.ldexp(short, exponent) if abs(short - mantissa) <= _NOISE else coefficient


def _mantissa(coefficient: float) -> int:
    return round(abs(math.frexp(coefficient)[0]) * 2**42)


def _groups(terms: Iterable[tuple[Value, float]]) -> list[list[tuple[Value, float]]]:
    """Terms whose coefficients differ only by a sign and a power of two."""
    groups: dict[int, list[tuple[Value, float]]] = {}
    for value, coefficient in terms:
        groups.setdefault(_mantissa(coefficient), []).append((value, _snapped(coefficient)))
    return list(groups.values())


def _ratio(a: float, b: float) -> float:
    """a / b, which is a power of two but for noise."""
    return math.copysign(2.0 ** round(math.log2(abs(a / b))), a / b)


class Maker:
    """Makes values, each distinct one once."""

    def __init__(self) -> None:
        self.values: list[Value] = []
        self.source: SourceLine | None = None  # of those that it makes next
        self._made: dict[Hashable, Value] = {}

    def new(self, kind: Kind, type_: Type = Type.FLOAT, args: tuple[Value, ...] = (), **fields: Any) -> Value:
        loops = fields.pop("loops", frozenset().union(*(arg.loops for arg in args)))
        self.values.append(Value(kind, type_, args, loops=loops, source=self.source, number=len(self.values), **fields))
        return self.values[-1]

    def shared(self, kind: Kind, type_: Type = Type.FLOAT, args: tuple[Value, ...] = (), **fields: Any) -> Value:
        key = kind, type_, args, *sorted(fields.items())
        if key not in self._made:
            self._made[key] = self.new(kind, type_, args, **fields)
        return self._made[key]

    def product(self, a: Value, b: Value) -> Value:
        return self.shared(Kind.PRODUCT, args=(a, b) if a.number <= b.number else (b, a))

    def held(self, form: Form) -> Value:
        """A real value that equals the form, with a precision of its own: no bare product, whose bits only grow."""
        if not form.terms:
            return self.shared(Kind.CONSTANT, constant=form.constant)
        if form.alone:
            value, coefficient = form.alone
            if coefficient == 1 and value.real and value.kind not in (Kind.GAIN, Kind.PRODUCT):
                return value
        return self.sum(form)

    def sum(self, form: Form, role: str | None = None, *, feeds_back: Iterable[Value] = ()) -> Value:
        """`feeds_back` has states whose coefficients set a pole, and so must be precise."""
        weights = {value: c for value, c in form.terms.items() if value.type is Type.BOOL}
        numbers = {value: c for value, c in form.terms.items() if value.type is not Type.BOOL}
        for state in feeds_back:
            c = numbers.get(state, 0.0)
            if round(abs(c)) in (1, 2) and 0 < abs(c - round(c)) < NEAR:
                weights[state], numbers[state] = float(round(c)), c - round(c)
        subtract = False
        for group in _groups(numbers.items()):
            if is_power_of_two(group[0][1]):
                for value, c in group:
                    weights[value] = weights.get(value, 0.0) + _ratio(c, 1.0)
                continue
            if all(scaled := [self._absorbed(value, abs(c)) for value, c in group]):
                for value, (_, c) in zip(filter(None, scaled), group, strict=True):
                    weights[value] = weights.get(value, 0.0) + math.copysign(1.0, c)
                continue
            operand, coefficient = self._factored(group)
            # Each product is cut downward. Subtracting every other one cancels the bias of that, at no cost.
            value, weight = self._gain(operand, coefficient, -1.0 if subtract else 1.0)
            weights[value], subtract = weights.get(value, 0.0) + weight, weight > 0
        if any(value.type is not Type.BOOL and w and not is_power_of_two(w) for value, w in weights.items()):
            return self.sum(Form(weights, form.constant), role)  # two terms have become one
        args = tuple(sorted((value for value in weights if weights[value]), key=lambda value: value.number))
        in_order = tuple(weights[arg] for arg in args)
        return self.shared(Kind.SUM, args=args, weights=in_order, constant=form.constant, detail=role)

    def _factored(self, group: list[tuple[Value, float]]) -> tuple[Value, float]:
        if len(group) == 1:
            return group[0]
        group.sort(key=lambda term: term[0].number)
        coefficient = math.copysign(min(abs(c) for _, c in group), group[0][1])
        return self.sum(Form({value: _ratio(c, coefficient) for value, c in group})), coefficient

    def _gain(self, operand: Value, coefficient: float, sign: float) -> tuple[Value, float]:
        """A value, and the power of two by which it gives coefficient x operand."""
        key = Kind.GAIN, operand, _mantissa(coefficient)
        if key not in self._made:
            self._made[key] = self.new(Kind.GAIN, args=(operand,), weights=(sign * coefficient,))
        return self._made[key], _ratio(coefficient, self._made[key].weights[0])

    def _absorbed(self, value: Value, factor: float) -> Value | None:
        """factor x value, where that takes only other constants."""
        if value.kind is Kind.TABLE and len(value.detail) <= _SMALL_TABLE:
            return self.shared(Kind.TABLE, args=value.args, detail=tuple(factor * entry for entry in value.detail))
        if value.kind is Kind.SUM and not value.terms:
            return self.sum(Form(dict(zip(value.args, value.weights, strict=True)), value.constant).times(factor))
        if value.kind is Kind.PRODUCT:
            for one, other in (value.args, value.args[::-1]):
                if one.kind is not Kind.PRODUCT and (scaled := self._absorbed(one, factor)):
                    return self.product(scaled, other)
        return None
