"""Interval arithmetic. Ends may be infinite, and zero times anything is zero."""

import math

from bittrue.model.fixed.words import Interval

ZERO: Interval = (0.0, 0.0)
EVERYTHING: Interval = (-math.inf, math.inf)
NOTHING: Interval = (math.inf, -math.inf)


def plus(a: Interval, b: Interval) -> Interval:
    return _sum(a[0], b[0], -math.inf), _sum(a[1], b[1], math.inf)


def _sum(a: float, b: float, outward: float) -> float:
    total = a + b
    if total != total:
        return outward
    return total if (total - a == b and total - b == a) or math.isinf(total) else math.nextafter(total, outward)


def negative(a: Interval) -> Interval:
    return -a[1], -a[0]


def minus(a: Interval, b: Interval) -> Interval:
    return plus(a, negative(b))


def shifted(a: Interval, power_of_two: float) -> Interval:
    low, high = a[0] * power_of_two, a[1] * power_of_two
    return (low, high) if power_of_two > 0 else (high, low)


def times(a: Interval, b: Interval) -> Interval:
    corners = [x * y if x and y else 0.0 for x in a for y in b]
    return _outward(min(corners), -math.inf), _outward(max(corners), math.inf)


def _outward(product: float, direction: float) -> float:
    return math.nextafter(product, direction) if product and math.isfinite(product) else product


def absolute(a: Interval) -> Interval:
    return max(a[0], -a[1], 0.0), peak(a)


def hull(*some: Interval) -> Interval:
    return min(one[0] for one in some), max(one[1] for one in some)


def common(a: Interval, b: Interval) -> Interval:
    """Its ends are out of order if they have nothing in common."""
    return max(a[0], b[0]), min(a[1], b[1])


def clamped(a: Interval, limits: Interval) -> Interval:
    return min(max(a[0], limits[0]), limits[1]), min(max(a[1], limits[0]), limits[1])


def within(a: Interval, b: Interval) -> bool:
    return b[0] <= a[0] and a[1] <= b[1]


def peak(a: Interval) -> float:
    return max(-a[0], a[1])
