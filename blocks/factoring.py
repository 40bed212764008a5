"""Splits a transfer function into sections of first and second order, in plain floats: the same bits on any machine."""

import decimal
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bittrue.blocks.common import ever
from bittrue.model.language import Array, array
from bittrue.model.signals.tuned import is_tuned

_MOST_ROOTS = 40
# The direct form may amplify rounding this much, which leaves binary32 about four digits.
MOST_AMPLIFICATION = 2.0**10


class Section(NamedTuple):
    """A ratio of polynomials of one length, the highest power first. It has an output for each row."""

    rows: Array
    denominator: Array

    @property
    def order(self) -> int:
        return len(self.denominator) - 1


def _padded(values: Any, before: int, after: int) -> Any:
    """With zeros along its last axis."""
    zeros = [np.zeros((*values.shape[:-1], count)) for count in (before, after)]
    return np.concatenate([zeros[0], values, zeros[1]], axis=-1)


def _array(values: Any) -> Any:
    return array(values, float) if is_tuned(values) else np.array(values, float)


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Section:
    if is_tuned([numerator, denominator]):  # they are checked as numbers
        rows, below = np.atleast_2d(_array(numerator)), _array(denominator)
        below = below[next(k for k, entry in enumerate(below) if ever(entry)) :]
        return Section(_padded(rows, max(len(below) - rows.shape[1], 0), 0)[:, -len(below) :], below)
    rows, below = np.atleast_2d(np.array(numerator, float)), np.trim_zeros(np.array(denominator, float), "f")
    if not len(below) or rows.ndim != 2 or not rows.size:
        raise ValueError("it needs a numerator, and a denominator that is not 0")
    if not np.isfinite(rows).all() or not np.isfinite(below).all():
        raise ValueError("its coefficients must be finite")
    if rows[:, : -len(below)].any():
        raise ValueError("its numerator has a higher order than its denominator, so it cannot be realized")
    rows = rows[:, -len(below) :]
    return Section(_padded(rows, len(below) - rows.shape[1], 0), below)


def ratio_of_delays(numerator: ArrayLike, denominator: ArrayLike) -> Section:
    """Of polynomials in 1/z."""
    rows, below = np.atleast_2d(_array(numerator)), _array(denominator)
    if rows.ndim != 2 or not rows.size:
        raise ValueError("its numerator must be a list of coefficients")
    if not below.size or not ever(below[0]):
        raise ValueError("the denominator's first coefficient must not be 0")
    length = max(rows.shape[1], len(below))
    return ratio(_padded(rows, 0, length - rows.shape[1]), _padded(below, 0, length - len(below)))


def in_series(sections: Sequence[Section], *, discrete: bool, like: Sequence[Section] = ()) -> list[Section]:
    """In an order that keeps their digits, and with the gain shared out: 1e-50 in one section is 0 in binary32.

    The shares are powers of two, which change no bit. Tunable sections take both from those that they are `like`, so
    that the states keep their meaning when the coefficients change.
    """
    order = _order(like or sections, discrete)
    if like and not is_tuned(list(sections)) and _order(sections, discrete) != order:
        raise ValueError("these coefficients need another order of the sections than the defaults have")
    usual = [(like or sections)[k] for k in order]
    exponents = [_exponent(section.rows) - _exponent(section.denominator[:1]) for section in usual]
    share, rest = divmod(sum(exponents), len(sections))
    return [
        sections[own]._replace(rows=_scaled(sections[own].rows, share + (k < rest) - exponent))
        for k, (own, exponent) in enumerate(zip(order, exponents, strict=True))
    ]


def _scaled(rows: Array, exponent: int) -> Array:
    return rows * math.ldexp(1.0, exponent) if is_tuned(rows) else np.ldexp(rows, exponent)


@functools.lru_cache(maxsize=256)
def _levels(polynomial: tuple[float, ...], discrete: bool) -> Array:
    """Its power at frequencies half an octave apart, in whole powers of two."""
    points = [complex(0.0, math.ldexp(fraction, octave)) for octave in range(-20, 32) for fraction in (1.0, 1.4)]
    if discrete:
        points = [(1 + point) / (1 - point) for point in points]
    return np.array([math.frexp(_squared(_value(list(polynomial), at)) or 2.0**-106)[1] for at in points])


def _order(sections: Sequence[Section], discrete: bool) -> list[int]:
    """Rounding between two sections is as large as the peak gain before it, and grows by the peak gain after it."""
    levels = [
        _levels(tuple(rows[0].tolist()), discrete) - _levels(tuple(denominator.tolist()), discrete)
        for rows, denominator in sections
    ]
    whole = np.sum(levels, axis=0)

    def growth(order: list[int]) -> float:
        before = np.sum([levels[k] for k in order], axis=0)
        return float(before.max() + (whole - before).max() - whole.max()) / 2

    given = list(range(len(sections)))
    if all(growth(given[: k + 1]) <= math.log2(MOST_AMPLIFICATION) for k in given):
        return given
    order: list[int] = []
    while len(order) < len(given):
        order = min(([*order, k] for k in given if k not in order), key=growth)
    return order


def _exponent(values: Array) -> int:
    return math.frexp(np.abs(values).max())[1]


def from_roots(
    zeros: Sequence[complex], poles: Sequence[complex], gain: float, *, discrete: bool, usual_gain: float | None = None
) -> list[Section]:
    """Each zero goes with the nearest pole that has room for it. `usual_gain` is the default of one that is tunable."""
    real_zeros, zero_pairs = _grouped(zeros, "zeros")
    real_poles, pole_pairs = _grouped(poles, "poles")
    if len(zeros) > len(poles):
        raise ValueError("it has more zeros than poles, so it cannot be realized")
    if len(poles) <= 2:
        return [ratio(gain * _polynomial(zeros), _polynomial(poles))]
    while len(pole_pairs) < len(zero_pairs):
        pole_pairs.append(real_poles.pop() + real_poles.pop())
    groups = sorted(real_poles + pole_pairs, key=lambda group: _sharpness(group[0], discrete))
    above: list[list[complex]] = [[] for _ in groups]
    for waiting in (zero_pairs, real_zeros):
        placed = set()
        distances = (
            (_squared(zero[0] - group[0]), -k, n) for k, group in enumerate(groups) for n, zero in enumerate(waiting)
        )
        for _, k, n in sorted(distances):
            if n not in placed and len(above[-k]) + len(waiting[n]) <= len(groups[-k]):
                above[-k] += waiting[n]
                placed.add(n)
    first, *rest = (ratio(_polynomial(own), _polynomial(group)) for own, group in zip(above, groups, strict=True))
    like = [] if usual_gain is None else [ratio(usual_gain * first.rows, first.denominator), *rest]
    return in_series([ratio(gain * first.rows, first.denominator), *rest], discrete=discrete, like=like)


def _grouped(roots: Sequence[complex], what: str) -> tuple[list[list[complex]], list[list[complex]]]:
    """The real ones, each alone, and the conjugate pairs."""
    if not np.isfinite(roots).all():
        raise ValueError(f"{what} must be finite")
    upper, lower = ([root for root in roots if side * root.imag > 0] for side in (1, -1))
    for root in upper:
        partner = next((other for other in lower if abs(other.conjugate() - root) <= 1e-12 * abs(root)), None)
        if partner is None:
            break
        lower.remove(partner)
    else:
        if not lower:
            return [[root] for root in roots if not root.imag], [[root, root.conjugate()] for root in upper]
    raise ValueError(f"complex {what} must come in conjugate pairs")


def _squared(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


def _size(z: complex) -> float:
    return abs(z.real) + abs(z.imag)


def _sharpness(pole: complex, discrete: bool) -> float:
    if discrete:
        return _squared(pole)
    return pole.imag * pole.imag / _squared(pole) if pole.imag else 0.0


def _polynomial(roots: Sequence[complex]) -> Array:
    """Of up to two roots."""
    if len(roots) < 2:
        return np.array([1.0, *(-root.real for root in roots)])
    a, b = roots
    if a.imag:
        return np.array([1.0, -2.0 * a.real, _squared(a)])
    return np.array([1.0, -a.real - b.real, a.real * b.real])


def needs_factoring(whole: Section, *, discrete: bool) -> bool:
    """Whether its direct form is much worse than sections would be. That of a comb is not, whatever its order."""
    below = np.trim_zeros(whole.denominator, "b") / whole.denominator[0]
    if not 3 < len(below) <= _MOST_ROOTS + 1 or (discrete and np.count_nonzero(below) <= 3):
        return False
    if not discrete and not 2.0**-20 < abs(below[-1]) < 2.0**20:  # the ratio of its first state to its last
        return True
    poles = np.roots(below)
    nearest = np.exp(1j * np.angle([*poles, 1, -1])) if discrete else 1j * np.abs(poles)
    terms = np.polyval(np.abs(below), np.abs(nearest))
    return bool((terms > MOST_AMPLIFICATION * np.abs(np.polyval(below, nearest))).any())


def factored(row: Array, denominator: Array, *, discrete: bool) -> list[Section]:
    poles, above = _roots(tuple(denominator)), np.trim_zeros(row, "f")
    if discrete:
        _check_rounding(denominator, poles)
    if discrete and len(row) > _MOST_ROOTS + 1:  # a long numerator stays whole, as an FIR filter in front
        poles = tuple(pole for pole in poles if pole)
        recursion = from_roots((0j,) * len(poles), poles, 1.0 / denominator[0], discrete=True)
        return [ratio_of_delays(row, [1.0]), *recursion]
    if not len(above):
        return [ratio([0.0], [1.0])]
    return from_roots(_roots(tuple(above)), poles, above[0] / denominator[0], discrete=discrete)


def _check_rounding(denominator: Array, poles: Sequence[complex]) -> None:
    """Refuses a filter that is unstable only in the last bits of its coefficients: a narrow one, multiplied out."""
    outermost = max(poles, key=abs)
    if abs(outermost) > 1.0 + 1e-6:
        on_circle = _value(denominator.tolist(), outermost / abs(outermost))
        if abs(on_circle) < 2.0**-50 * np.abs(denominator).sum():
            raise ValueError(
                f"its poles lie so close together that rounding the denominator has put one at |z| = "
                f"{abs(outermost):.6g}, which is unstable; give the design itself to second_order_sections or "
                'discrete_zero_pole (in SciPy, output="sos" or "zpk")'
            )


@functools.lru_cache(maxsize=64)
def _roots(coefficients: tuple[float, ...]) -> tuple[complex, ...]:
    """By Durand and Kerner's iteration. With exact residuals it resolves close roots, which np.roots cannot."""
    kept = np.trim_zeros(np.array(coefficients), "b").tolist()
    count = len(kept) - 1
    radius = 2.0 ** (math.frexp(kept[-1] / kept[0])[1] // max(count, 1))
    roots = [radius * (0.4 + 0.9j) ** (k + 1) for k in range(count)]
    for _ in range(2000):
        settled = True
        for k, root in enumerate(roots):
            step = _value(kept, root) / math.prod((root - other for other in roots if other != root), start=kept[0])
            roots[k] = root - step * min(1.0, 0.5 * _size(root) / _size(step)) if step else root  # no wild leaps
            settled &= abs(step) <= 1e-13 * abs(root)
        if settled:
            real = [complex(_tidied(root.real)) for root in roots if abs(root.imag) <= 1e-10 * abs(root)]
            upper = [root for root in roots if root.imag > 1e-10 * abs(root)]
            if len(real) + 2 * len(upper) == count:
                return (*real, *upper, *(root.conjugate() for root in upper), *(0j,) * (len(coefficients) - len(kept)))
    raise ValueError('its roots could not be found; give its zeros and poles, or structure="direct"')


def _tidied(root: float) -> float:
    """A repeated root is found to about twelve digits, and an integrator's must be 1 exactly."""
    return float(round(root)) if math.isclose(root, round(root), rel_tol=1e-11) else root


def _value(coefficients: list[float], at: complex) -> complex:
    """Of a polynomial, with digits enough for any cancellation."""
    with decimal.localcontext(decimal.Context(prec=20 * len(coefficients))):
        x, y = decimal.Decimal(at.real), decimal.Decimal(at.imag)
        real = imaginary = decimal.Decimal(0)
        for coefficient in coefficients:
            real, imaginary = real * x - imaginary * y + decimal.Decimal(coefficient), real * y + imaginary * x
    return complex(real, imaginary)
