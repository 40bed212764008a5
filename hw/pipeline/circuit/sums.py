"""Sums and products. A sum stays a list of terms for as long as it can, before it becomes logic."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from bittrue.hw.pipeline.circuit.nets import LUT_INPUTS, Kind, Net, Netlist, deciders, trailing_zeros, weighted_range
from bittrue.hw.pipeline.fabric import Fabric

Term = tuple[Net, int]

_MULTIPLIER_LUTS = 38  # a product by a constant is shifts and adds if they take no more
_MOST_ROWS = 2  # bits of a factor that is taken bit by bit, to spare a multiplier


@dataclass(frozen=True)
class Sum:
    terms: dict[Net, int] = field(default_factory=dict)  # with their coefficients, none of them 0
    constant: int = 0

    @staticmethod
    def of(terms: Iterable[Term], constant: int = 0) -> "Sum":
        merged: dict[Net, int] = defaultdict(int)
        for net, coefficient in terms:
            if net.constant:
                constant += net.low * coefficient
            elif net.kind is Kind.SHIFT and net.detail > 0:
                merged[net.args[0]] += coefficient << net.detail
            else:
                merged[net] += coefficient
        return Sum({net: coefficient for net, coefficient in merged.items() if coefficient}, constant)

    @property
    def range(self) -> tuple[int, int]:
        return weighted_range(list(self.terms.items()), self.constant)

    def __add__(self, other: "Sum") -> "Sum":
        return Sum.of([*self.terms.items(), *other.terms.items()], self.constant + other.constant)

    def __sub__(self, other: "Sum") -> "Sum":
        return self + other * -1

    def __mul__(self, factor: int) -> "Sum":
        return Sum.of([(net, coefficient * factor) for net, coefficient in self.terms.items()], self.constant * factor)


def just(net: Net) -> Sum:
    return Sum.of([(net, 1)])


def signed_digits(number: int) -> list[int]:
    """The fewest signed powers of two that add up to it."""
    digits = []
    while number:
        power = number & -number
        digits.append(-power if number & 2 * power else power)
        number -= digits[-1]
    return digits


class Arithmetic(Netlist):
    def __init__(self, fabric: Fabric) -> None:
        super().__init__()
        self._fabric = fabric

    def built(self, total: Sum) -> Net:
        terms, constant = self._with_cases_merged(total)
        parts = Sum.of(term for net, factor in self._factored(terms) for term in self._times_constant(net, factor))
        weighted = [(net, digit) for net, weight in parts.terms.items() for digit in signed_digits(weight)]
        return self._sum(weighted, constant + parts.constant, *total.range)

    def times(self, a: Net, b: Net) -> Sum:
        """In as many multipliers as their widths need."""
        if a.constant or b.constant:
            return just(b) * a.low if a.constant else just(a) * b.low
        a, b = sorted((a, b), key=lambda net: -net.signed_width)
        if deciders((a, b)):
            return just(self.product(a, b))
        if b.width <= _MOST_ROWS or not self._fabric.multipliers:
            weights = [-1 << k if b.low < 0 and k == b.width - 1 else 1 << k for k in range(b.width)]
            return Sum.of((self.select(a, self.constant(0), self.bit(b, k)), one) for k, one in enumerate(weights))
        for wide, other, bits in ((a, b, self._fabric.factor_bits[0]), (b, a, self._fabric.factor_bits[1])):
            if wide.signed_width > bits:
                low, high = self._halves(wide, bits)
                return self.times(low, other) + self.times(high, other) * (1 << bits - 1)
        return just(self.product(a, b))

    def floored(self, total: Sum, places: int) -> Sum:
        """Divided by 2^places. The terms that lose no bits stay terms, and a half to round with becomes a carry."""
        unit = 1 << places
        kept = [(net, coefficient >> places) for net, coefficient in total.terms.items() if not coefficient % unit]
        cut = {net: coefficient for net, coefficient in total.terms.items() if coefficient % unit}
        whole, part = divmod(total.constant, unit)
        if whole and part:  # one constant, and not two
            whole, part = 0, total.constant
        if 2 * part == unit and len(cut) == 1:
            net = self.built(Sum(cut))
            return Sum.of([*kept, (self.shift(net, -places), 1), (self.bit(net, places - 1), 1)], whole)
        return Sum.of([*kept, (self.shift(self.built(Sum(cut, part)), -places), 1)], whole)

    def _sum(self, terms: list[Term], constant: int, low: int, high: int) -> Net:
        if not terms:
            return self.constant(constant)
        if len(terms) == 1 and terms[0][1] > 0 and not constant:
            return self.shift(terms[0][0], trailing_zeros(terms[0][1]))
        nets, weights = zip(*sorted(terms, key=lambda term: (term[0].number, term[1])), strict=True)
        return self.operation(Kind.SUM, nets, (weights, constant), low, high)

    def _with_cases_merged(self, total: Sum) -> tuple[list[Term], int]:
        """Terms that a few Booleans decide become one, which takes the constant too."""
        merged: list[Term] = []
        others: list[Term] = []
        for net, coefficient in total.terms.items():
            is_cases = net.kind is Kind.CASES or (net.boolean and coefficient.bit_count() > 1)
            (merged if is_cases and deciders([net, *dict(merged)]) else others).append((net, coefficient))
        if not merged:
            return others, total.constant
        nets, weights = zip(*merged, strict=True)
        cases = self.operation(Kind.SUM, nets, (weights, total.constant), *weighted_range(merged, total.constant))
        return [*others, (cases, 1)], 0

    def _factored(self, terms: list[Term]) -> Iterator[Term]:
        """c a + c b as c (a + b), while a + b fits a multiplier."""
        groups: dict[int, list[list[Term]]] = defaultdict(list)
        for net, coefficient in terms:
            odd = abs(coefficient) >> trailing_zeros(coefficient)
            term = net, coefficient // odd
            if odd > 1 and groups[odd] and self._fits([*groups[odd][-1], term]):
                groups[odd][-1].append(term)
            else:
                groups[odd].append([term])
        for odd, group in ((odd, group) for odd, some in groups.items() for group in some):
            inner, common = _without_common_factor(group)
            yield self._sum(inner, 0, *weighted_range(inner)), odd * common

    def _fits(self, terms: list[Term]) -> bool:
        low, high = weighted_range(_without_common_factor(terms)[0])
        return not self._fabric.multipliers or max(~low, high).bit_length() < self._fabric.factor_bits[0]

    def _times_constant(self, net: Net, factor: int) -> list[Term]:
        """Terms whose weights are left to shifts and adds."""
        power = 1 << trailing_zeros(factor)
        odd, (wide, narrow) = factor // power, self._fabric.factor_bits
        if abs(odd) > 1 and deciders([net]):
            return [(self.product(net, self.constant(odd)), power)]
        digits = signed_digits(odd)
        adders = len(digits) - 1
        if adders > 1 and net.width <= LUT_INPUTS:
            numbers = [k if k <= net.high else max(k - (1 << net.width), net.low) for k in range(1 << net.width)]
            return [(self.table([odd * number for number in numbers], self.wrap(net, net.width, False)), power)]
        luts = (adders + (max(digits) < 0)) * (net.width + 2)  # a sum with no positive term is taken from 0
        if adders <= 1 or luts <= _MULTIPLIER_LUTS or not self._fabric.multipliers:
            return [(net, factor)]
        if net.signed_width > wide:
            low, high = self._halves(net, wide)
            return [*self._times_constant(low, factor), *self._times_constant(high, factor << wide - 1)]
        bits = wide if net.signed_width <= narrow else narrow
        if odd.bit_length() >= bits:
            half = 1 << bits - 1
            rest = (odd + half) % (2 * half) - half
            return [*self._times_constant(net, rest * power), *self._times_constant(net, (odd - rest) * power)]
        return [(self.product(net, self.constant(odd)), power)]

    def _halves(self, net: Net, bits: int) -> tuple[Net, Net]:
        """The low bits that a signed factor of `bits` can hold, and the rest."""
        return self.wrap(net, bits - 1, signed=False), self.shift(net, 1 - bits)


def _without_common_factor(terms: list[Term]) -> tuple[list[Term], int]:
    """The weights are signed powers of two, and at least one stays positive."""
    common = min(abs(weight) for _, weight in terms) * (1 if any(weight > 0 for _, weight in terms) else -1)
    return [(net, weight // common) for net, weight in terms], common
