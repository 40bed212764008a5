"""Smooth functions of one variable, with bounds on their derivatives."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import mpmath

mp = mpmath.MPContext()
mp.prec = 192  # so far beyond a word that its own rounding is covered by the margin of every bound
Real: TypeAlias = Any  # a number of `mp`
PI, HALF_PI, TURN, LN2 = +mp.pi, mp.pi / 2, 2 * mp.pi, +mp.ln2


@dataclass(frozen=True, eq=False)
class Curve:
    name: str
    value: Callable[[Real], Real]
    # Takes n > 0 and the ends of an interval. The nth derivative is no larger there; infinite at a singularity.
    derivative: Callable[[int, Real, Real], Real]


def nearest_and_farthest(low: Real, high: Real) -> tuple[Real, Real]:
    """The least and the greatest size of the numbers between."""
    return max(low, -high, mp.zero), max(-low, high)


def holds_multiple(low: Real, high: Real, offset: Real, period: Real) -> bool:
    """Some offset + k * period lies between them."""
    return not high - low < period or bool(mp.ceil((low - offset) / period) * period + offset <= high)


@functools.cache
def sine(rate: Real, quarters: int) -> Curve:
    """sin(rate * x), so many quarter turns ahead."""
    return Curve(("sin", "cos")[quarters], lambda x: (mp.sin, mp.cos)[quarters](rate * x), lambda n, *_: rate**n)


@functools.lru_cache(maxsize=256)
def exponential(rate: Real, scale: Real) -> Curve:
    return Curve("exp", lambda x: scale * mp.exp(rate * x), lambda n, _, high: scale * rate**n * mp.exp(rate * high))


@functools.cache
def logarithm(scale: Real) -> Curve:
    def derivative(n: int, low: Real, _: Real) -> Real:
        return scale * mp.factorial(n - 1) / low**n if low > 0 else mp.inf

    return Curve("log", lambda x: scale * mp.log(x), derivative)


@functools.lru_cache(maxsize=256)
def power(exponent: Real, scale: Real = mp.one) -> Curve:
    def derivative(n: int, low: Real, high: Real) -> Real:
        factor = abs(scale * mp.fprod(exponent - k for k in range(n)))
        nearest, farthest = nearest_and_farthest(low, high)
        if not factor or exponent >= n:
            return factor and factor * farthest ** (exponent - n)
        return factor * nearest ** (exponent - n) if nearest else mp.inf

    name = {-1: "reciprocal", 0.5: "sqrt"}.get(float(exponent), "power")
    return Curve(name, lambda x: scale * x**exponent, derivative)


@functools.cache
def arcsine(scale: int, quarters: int) -> Curve:
    """scale * asin(x), and so many quarter turns."""

    def derivative(n: int, low: Real, high: Real) -> Real:
        # No Taylor coefficient is negative, so every derivative is largest at the farthest point.
        _, x = nearest_and_farthest(low, high)
        if x >= 1:
            return mp.inf
        before, last = mp.zero, 1 / mp.sqrt(1 - x * x)
        for k in range(n - 1):
            before, last = last, ((2 * k + 1) * x * last + k * k * before) / (1 - x * x)
        return abs(scale) * last

    return Curve("asin", lambda x: scale * mp.asin(x) + quarters * HALF_PI, derivative)


@functools.cache
def _tan_polynomial(n: int) -> tuple[int, ...]:
    """The nth derivative of tan, in rising powers of tan."""
    if n == 0:
        return 0, 1
    slope = [k * coefficient for k, coefficient in enumerate(_tan_polynomial(n - 1))][1:]
    return tuple(a + b for a, b in zip([*slope, 0, 0], [0, 0, *slope], strict=True))


def _tan_derivative(n: int, low: Real, high: Real) -> Real:
    if holds_multiple(low, high, HALF_PI, PI):
        return mp.inf
    _, tangent = nearest_and_farthest(mp.tan(low), mp.tan(high))
    return mp.fsum(coefficient * tangent**k for k, coefficient in enumerate(_tan_polynomial(n)))


def _tanh_derivative(n: int, low: Real, high: Real) -> Real:
    # From its poles, at odd multiples of i pi / 2; and from its polynomial, which is that of tan but for the signs.
    by_poles = 2 * mp.factorial(n) / HALF_PI ** (n + 1) * (1 + 2.2 / 3 ** (n + 1))
    nearest, _ = nearest_and_farthest(low, high)
    return min(by_poles, sum(_tan_polynomial(n)) / 2 / mp.cosh(nearest) ** 2)


def _atan_derivative(n: int, low: Real, high: Real) -> Real:
    nearest, _ = nearest_and_farthest(low, high)
    return mp.factorial(n - 1) / mp.hypot(1, nearest) ** n


TAN = Curve("tan", mp.tan, _tan_derivative)
TANH = Curve("tanh", mp.tanh, _tanh_derivative)
ATAN = Curve("atan", mp.atan, _atan_derivative)
