"""A curve as a table of polynomials over equal segments. The operand's high bits choose the row.

Each polynomial meets the curve at the Chebyshev points of its segment. Of degree d, on a segment that reaches r to
either side, it is then off by at most max|f^(d+1)| r^(d+1) / (2^d (d+1)!).
"""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

from bittrue.model.fixed import value
from bittrue.model.fixed.functions.costs import (
    Cost,
    Sketch,
    Unbuilt,
    cost_of_product,
    cost_of_sum,
    cost_of_table,
    in_series,
)
from bittrue.model.fixed.functions.curves import PI, Curve, Real, mp
from bittrue.model.fixed.functions.estimates import (
    TOO_PRECISE,
    Estimate,
    Goal,
    bits_for,
    low_bits,
    nearest_integer,
    product,
    span_of,
)
from bittrue.model.fixed.value import Fixed, TooWide
from bittrue.model.ir.builder import Builder
from bittrue.model.ir.ops import Op, Type

_MOST_DEGREE = 9
_MOST_ROWS, _MOST_POLYNOMIALS = 4096, 512
_FOR_THE_FIT = 0.75  # of the slack, at most. The rest is for the arithmetic
_SKETCHED_ROWS = 7


class _Layout(NamedTuple):
    degree: int
    segment: int  # the operand's bits below the row
    dropped: int  # the lowest of those, which are not read
    bits: int  # the fraction bits of the coefficients
    error: float  # of the exact polynomials, with that of the dropped bits
    cost: Cost


def piecewise(builder: Builder, curve: Curve, x: Fixed, goal: Goal, error: float = 0.0) -> Estimate:
    """`error` is that of x. What it does to the result comes out of the goal's slack."""
    low, high = span_of(x)
    inherited = error and error * _derivative(curve, 1, low - error, high + error)
    layout = _layout(curve, Unbuilt.of(x), goal.less(inherited))
    columns = _columns(builder, curve, x, layout, 0 if layout.degree == 0 else 1 << (layout.bits - goal.bits - 1))
    if layout.degree == 0:
        return Estimate(columns[0], inherited + layout.error + goal.half_step)
    offset, unit = Estimate(_offset(builder, x, layout)), math.ldexp(1.0, -layout.bits)
    partial = Estimate(columns.pop(), unit / 2)
    while columns:
        term = product(builder, partial, offset, unit / 2)
        summed = value.add(builder, columns.pop(), value.rounded(builder, term.value, layout.bits))
        # The last sum is rounded down again, so rounding its term down first changes nothing.
        partial = Estimate(summed, term.error + unit / 2 + (unit if columns else 0.0))
    result = value.rounded(builder, partial.value, goal.bits)
    return Estimate(result, inherited + layout.error + partial.error + goal.half_step)


def _offset(builder: Builder, x: Fixed, layout: _Layout) -> Fixed:
    """The place in the segment, from -1 to 1."""
    count = layout.segment - layout.dropped
    word, half = Type.word(count, True), 1 << (count - 1)
    kept = value.rounded(builder, x, x.fraction_bits - layout.dropped)
    centred = builder.apply(Op.IXOR, builder.cast(kept.node, word), builder.constant(-half, word))
    return Fixed(centred, count - 1, -half, half - 1)


def _columns(builder: Builder, curve: Curve, x: Fixed, layout: _Layout, bias: int) -> list[Fixed]:
    """The row's coefficients, from the constant one up, to which `bias` is added."""
    row = value.rounded(builder, x, x.fraction_bits - layout.segment)
    count = row.high - row.low + 1
    rows = list(range(row.low, row.high + 1))
    if isinstance(builder, Sketch) and count > _SKETCHED_ROWS:
        rows = [rows[k % _SKETCHED_ROWS * (count - 1) // (_SKETCHED_ROWS - 1)] for k in range(count)]
    # Rows wrap round a table whose length is a power of two: that spares a subtraction, and no index can miss it.
    width = (count - 1).bit_length()
    rows += rows[-1:] * ((1 << width) - count)
    rows = [rows[(place - row.low) % len(rows)] for place in range(len(rows))]
    fits = {k: _coefficients(curve, x.fraction_bits, *layout[:4], k) for k in set(rows)}
    index = low_bits(builder, row, width)
    names = [f"{curve.name}_{power}" for power in range(layout.degree + 1)] if layout.degree else [curve.name]
    return [
        value.looked_up(builder, name, [fits[k][power] + (0 if power else bias) for k in rows], index, layout.bits)
        for power, name in enumerate(names)
    ]


@functools.lru_cache(maxsize=1 << 16)
def _coefficients(
    curve: Curve, fraction_bits: int, degree: int, segment: int, dropped: int, bits: int, row: int
) -> tuple[int, ...]:
    # The bits that are read stand for the middle of all that the dropped ones could add.
    twice_origin = (row << (segment + 1)) + (1 << segment if degree else 0) + (1 << dropped) - 1
    origin, reach = mp.ldexp(twice_origin, -fraction_bits - 1), mp.ldexp(1, segment - fraction_bits - 1)
    points, weights = _interpolation(degree)
    values = [curve.value(origin + reach * point) for point in points]
    return tuple(nearest_integer(mp.fdot(own, values), bits) for own in weights)


@functools.cache
def _interpolation(degree: int) -> tuple[list[Real], list[list[Real]]]:
    """The Chebyshev points, and for each coefficient the weights of the values there."""
    points = [mp.sin(PI * (2 * k - degree) / (2 * degree + 2)) for k in range(degree + 1)]
    inverse = mp.matrix([[point**power for power in range(degree + 1)] for point in points]) ** -1
    return points, inverse.tolist()


@functools.lru_cache(maxsize=1 << 14)
def _derivative(curve: Curve, order: int, low: Real, high: Real) -> float:
    return float(curve.derivative(order, low, high))


@functools.lru_cache(maxsize=4096)
def _layout(curve: Curve, x: Unbuilt, goal: Goal) -> _Layout:
    if not goal.slack > 0:
        raise TooWide(TOO_PRECISE)
    ends = [curve.value(mp.ldexp(end, -x.fraction_bits)) for end in (x.low, (x.low + x.high) // 2, x.high)]
    size, best = float(max(map(abs, ends))), None
    for degree in range(_MOST_DEGREE + 1):
        own = min(_layouts(curve, x, goal, degree, size), key=lambda layout: layout.cost.score, default=None)
        if best and own and own.cost.score >= best.cost.score:
            break
        best = own or best
    if not best:
        raise TooWide(TOO_PRECISE)
    return best


def _layouts(curve: Curve, x: Unbuilt, goal: Goal, degree: int, size: float) -> Iterator[_Layout]:
    """The few with the longest segments that will do. `size` is about that of the curve."""
    step, left = math.ldexp(1.0, -x.fraction_bits), 3 if degree else 1
    for segment in reversed(range(1 if degree else 0, (x.high - x.low).bit_length() + 1)):
        first, last, length = x.low >> segment, x.high >> segment, 1 << segment
        if not left or last - first >= (_MOST_POLYNOMIALS if degree else _MOST_ROWS):
            return
        # A polynomial's points lie to the right by half of what is dropped, and so by up to a quarter of a segment.
        end = 4 * (last + 1) * length + (length if degree else -4)
        span = mp.ldexp(first * length, -x.fraction_bits), mp.ldexp(end, -x.fraction_bits - 2)
        reach = (length if degree else length - 1) * step / 2

        def term(order: int, span: tuple[Real, Real] = span, reach: float = reach) -> float:
            """Of Taylor's series, at most."""
            return reach and math.prod([_derivative(curve, order, *span), *[reach] * order]) / math.factorial(order)

        misfit = math.ldexp(term(degree + 1), -degree)
        if not misfit <= goal.slack * (_FOR_THE_FIT if degree else 1.0):
            continue
        left -= 1
        rows = last - first + 1
        if degree == 0:
            yield _Layout(0, segment, segment, goal.bits, misfit, cost_of_table(rows, _width(size, goal.bits)))
            continue
        slope, rest = _derivative(curve, 1, *span), goal.slack - misfit
        dropped = min(max(x.fraction_bits - bits_for(rest / slope), 0), segment - 1) if slope else segment - 1
        error = misfit + slope * ((1 << dropped) - 1) * step / 2
        # In steps of the coefficients: a half for each of them and for each product, and one for each inner sum.
        bits = max(bits_for((goal.slack - error) / (2 * degree - 0.5)), goal.bits + 1)
        widths = [_width(size, bits), *(_width(term(order), bits) for order in range(1, degree + 1))]
        costs = [*(cost_of_table(rows, width) for width in widths), *map(cost_of_sum, widths[:-1])]
        costs += [cost_of_product(width, min(width + 2, segment - dropped)) for width in widths[1:]]
        yield _Layout(degree, segment, dropped, bits, error, in_series(costs))


def _width(size: float, fraction_bits: int) -> int:
    return max(math.frexp(size)[1] + fraction_bits + 1, 1) if size else 1
