"""What a piece of graph costs on a chip with 18x18 DSPs and 18-kbit RAMs, and the choice among ways to build it.

The figures are rough, and are the same for every chip: a plan must give the same bits on all. They are short binary
fractions, whose sums are exact however Python adds them.
"""

import functools
import math
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from bittrue.model.fixed import value
from bittrue.model.fixed.functions.estimates import TOO_PRECISE, Estimate, is_constant
from bittrue.model.fixed.value import Fixed, TooWide
from bittrue.model.ir.builder import Builder
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.graph import Node, reachable
from bittrue.model.ir.ops import Op

_DSP_WIDTH, _RAM_BITS = 18, 18 * 1024
_LUTS_A_BLOCK, _LUTS_A_NANOSECOND = 100, 8  # what a DSP or a RAM is worth, and a shorter chain

Way = Callable[..., Estimate]


class Cost(NamedTuple):
    luts: float = 0.0
    dsps: int = 0
    rams: int = 0
    depth: float = 0.0  # nanoseconds, along the longest path

    @property
    def score(self) -> float:
        return self.luts + _LUTS_A_BLOCK * (self.dsps + self.rams) + _LUTS_A_NANOSECOND * self.depth


class Sketch(Builder):
    """A builder whose graph is only measured, so that its tables need not be filled in."""


class Unbuilt(NamedTuple):
    """A `Fixed` without its node."""

    fraction_bits: int
    low: int
    high: int

    @classmethod
    def of(cls, x: Fixed) -> "Unbuilt":
        return cls(x.fraction_bits, x.low, x.high)

    def on(self, builder: Builder) -> Fixed:
        x = Fixed(builder.leaf(Op.INPUT, value.word_for(self.low, self.high)), *self)
        return value.integer(builder, self.low, self.fraction_bits) if is_constant(x) else x


def in_series(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(sum, zip(Cost(), *costs, strict=True)))


def cost_of_sum(width: int) -> Cost:
    return Cost(width, depth=1.5 + width / 32)


def cost_of_product(first: int, second: int) -> Cost:
    """Of signed factors of these widths."""
    dsps = math.ceil(first / _DSP_WIDTH) * math.ceil(second / _DSP_WIDTH)
    on_dsps = Cost((dsps - 1) * 2 * _DSP_WIDTH, dsps, depth=5.0 + 2 * (dsps - 1).bit_length())
    return _cheaper(on_dsps, Cost(2 * first * second, depth=2.0 * min(first, second).bit_length()))


def cost_of_table(rows: int, width: int) -> Cost:
    in_logic = Cost(width * max(rows * 5 / 64, 1), depth=max((rows - 1).bit_length() - 3, 1))
    return _cheaper(in_logic, Cost(rams=math.ceil((width << (rows - 1).bit_length()) / _RAM_BITS), depth=6.0))


def cheapest(builder: Builder, ways: tuple[Way, ...], *arguments: Hashable) -> Estimate:
    """Calls the way that costs least with the builder and the arguments."""
    costs = {way: cost for way in ways if (cost := cost_of_way(way, *arguments))}
    if not costs:
        raise TooWide(TOO_PRECISE)
    return min(costs, key=lambda way: costs[way].score)(builder, *arguments)


def cost_of_way(way: Way, *arguments: Hashable) -> Cost | None:
    """None if it does not fit in words."""
    return _sketched(way, *(Unbuilt.of(one) if isinstance(one, Fixed) else one for one in arguments))


@functools.lru_cache(maxsize=8192)
def _sketched(way: Way, *arguments: Hashable) -> Cost | None:
    sketch = Sketch(BINARY64)
    try:
        result = way(sketch, *(one.on(sketch) if isinstance(one, Unbuilt) else one for one in arguments))
    except TooWide:
        return None
    costs = {node: _cost_of_node(node) for node in reachable([result.value.node])}
    depths: dict[Node, float] = {}
    for node, cost in costs.items():
        depths[node] = cost.depth + max((depths[arg] for arg in node.args), default=0.0)
    return in_series(costs.values())._replace(depth=depths[result.value.node])


def _cheaper(*costs: Cost) -> Cost:
    return min(costs, key=lambda cost: cost.score)


def _signed_width(node: Node) -> int:
    if node.op is Op.CONST:
        return value.width_of(min(node.detail, -1), node.detail)
    own = (node.type.width or 0) + (not node.type.signed)
    return min(own, _signed_width(node.args[0])) if node.op is Op.CAST else own


def _cost_of_node(node: Node) -> Cost:
    match node.op:
        case Op.IADD | Op.ISUB | Op.ILT | Op.ILE:
            return cost_of_sum(max(map(_signed_width, node.args)))
        case Op.IMUL:
            general = cost_of_product(*map(_signed_width, node.args))
            other, factor = sorted(node.args, key=lambda arg: arg.op is Op.CONST)
            if factor.op is not Op.CONST:
                return general
            sums = (abs(factor.detail) * 3 ^ abs(factor.detail)).bit_count() - 1  # between its signed digits
            return _cheaper(general, Cost(sums * _signed_width(other), depth=2.0 * sums.bit_length()))
        case Op.TABLE:
            return cost_of_table(len(node.detail.values), node.type.width or 0)
        case Op.SELECT:
            return Cost(node.type.width or 0, depth=1.0)
        case Op.IEQ:
            return Cost(_signed_width(node.args[0]) * 3 / 8, depth=1.0)
    return Cost()
