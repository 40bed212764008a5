"""A sum as a tree of adders, in which the terms that come last pass through the fewest."""

import heapq
import itertools
from typing import NamedTuple

from bittrue.hw.pipeline.circuit.nets import Kind, Net, trailing_zeros, weighted_range
from bittrue.hw.pipeline.stages.delays import STILL, Delays, Timing

_MOST_LENGTHENING = 2**4  # of a carry chain at its low end, to reach a constant's bit


class _Term(NamedTuple):
    """Of those that are ready together the smallest are added first, which keeps the adders narrow."""

    ready: tuple[int, float]
    size: int
    order: int
    net: Net
    weight: int


class AdderTree:
    """It adds the timing of its adders to `timings`."""

    def __init__(self, total: Net, delays: Delays, timings: dict[Net, Timing], seen: list[Timing]) -> None:
        """`seen` is the timing of each term, as this sum sees it."""
        self._total, self._delays, self._timings = total, delays, timings
        self._seen = dict(zip(total.args, seen, strict=True))
        self._order = itertools.count()
        self.adders: list[Net] = []
        # A small constant, such as a rounding's, goes in through the carries. If they are too few, it is a term.
        self._to_carry = constant = total.detail[1]
        self.root, self.weight = self._summed(0)
        if self._to_carry or self.weight < 0:
            self._to_carry, self.adders = 0, []
            self.root, self.weight = self._summed(constant)

    def _summed(self, constant: int) -> tuple[Net, int]:
        weights = self._total.detail[0]
        terms = sorted(self._term(net, weight) for net, weight in zip(self._total.args, weights, strict=True))
        words = [term for term in terms if not term.net.boolean]
        carries = [term for term in terms if term.net.boolean]
        if constant or (max(weights) < 0 and not self._to_carry):
            power = 1 << trailing_zeros(constant) if constant else -max(weights)
            term = self._term(self._constant(constant // power), power)
            roomy = next((word for word in words if 0 < constant < word.weight), None)
            if roomy:  # it takes no logic, under that term's lowest bit
                words.remove(roomy)
                term = self._added(roomy, term, [])
            words.append(term)
        while carries and len(carries) >= len(words):
            words.append(carries.pop())
        heapq.heapify(words)
        while len(words) > 1 or carries:
            if len(words) == 1:
                heapq.heappush(words, carries.pop(0))
            first = heapq.heappop(words)
            if first.ready < words[0].ready:  # it has to wait anyway, so two others may be the better pair
                heapq.heappush(words, first._replace(ready=words[0].ready))
            else:
                heapq.heappush(words, self._added(first, heapq.heappop(words), carries))
        return words[0].net, words[0].weight

    def _added(self, a: _Term, b: _Term, carries: list[_Term]) -> _Term:
        """It takes a carry from the list if one suits it. The sum of two negative terms stays negative."""
        a, b = (b, a) if a.weight < 0 < b.weight else (a, b)
        highest = abs(b.weight) if a.weight * b.weight < 0 else max(abs(a.weight), abs(b.weight))
        suited = (one for one in carries if one.weight * b.weight > 0 and abs(one.weight) <= highest)
        terms = [a, b]
        if carry := next((one for one in suited if one.ready <= max(a.ready, b.ready)), None):
            carries.remove(carry)
            terms.append(carry)
        elif self._to_carry * b.weight > 0:
            power = min(highest, 1 << abs(self._to_carry).bit_length() - 1) * (1 if b.weight > 0 else -1)
            if abs(power) * _MOST_LENGTHENING >= highest:
                self._to_carry -= power
                terms.append(self._term(self._constant(1), power))
        common = min(abs(term.weight) for term in terms) * (-1 if a.weight < 0 else 1)
        pairs = [(term.net, term.weight // common) for term in terms]
        total, (args, weights) = self._total, zip(*pairs, strict=True)
        adder = Net(Kind.ADD, args, weights, *weighted_range(pairs), total.origin, total.tuned, total.number)
        adder.bits = max(min(adder.width, total.bits - trailing_zeros(common)), 1)
        self._seen[adder] = self._timings[adder] = self._delays.after(adder, [self._seen[arg] for arg in args])
        self.adders.append(adder)
        return self._term(adder, common)

    def _constant(self, value: int) -> Net:
        net = Net(Kind.CONST, (), value, value, value)
        self._seen[net] = STILL
        return net

    def _term(self, net: Net, weight: int) -> _Term:
        fabric = self._delays.fabric
        stage, time, *_ = self._delays.with_room(self._seen[net], fabric.adder + net.bits * fabric.carry / 2)
        return _Term((stage, time), max(-net.low, net.high) * abs(weight), next(self._order), net, weight)
