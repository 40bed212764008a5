"""A linear system's frequency response, and the margins of a loop that has it as its gain."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bittrue.model.ir.ports import Array

Gains = NDArray[np.complex128]
_MOST_DENSE = 40  # states. More are mostly those of delay lines, whose matrix is sparse


class Matrices(NamedTuple):
    a: Array
    b: Array
    c: Array
    d: Array
    dt: float | None  # None if it is continuous


class Margins(NamedTuple):
    """Of negative feedback around a response. Of several crossings, each takes the one nearest to instability.

    Attributes:
        gain: The factor at which the loop is on the edge of stability, or infinity.
        gain_hz: The frequency at which it would then swing, or NaN.
        phase: The lag in degrees at which it is on that edge, or infinity.
        phase_hz: The frequency at which the gain is 1, or NaN.
    """

    gain: float
    gain_hz: float
    phase: float
    phase_hz: float


def channel(system: Any, input: str, output: str) -> Matrices:
    """Of what `linearize` returns, without the states off its path, which may well be unstable or slow."""
    column, row = [system.input_names.index(input)], [system.output_names.index(output)]
    linked, b, c = system.A != 0, system.B[:, column], system.C[row]

    def spread(found: Any, links: Any) -> Any:
        while not np.array_equal(found, more := found | links[:, found].any(axis=1)):
            found = more
        return found

    kept = spread(b[:, 0] != 0, linked) & spread(c[0] != 0, linked.T)
    return Matrices(system.A[np.ix_(kept, kept)], b[kept], c[:, kept], system.D[np.ix_(row, column)], system.dt)


def response(system: Matrices, hertz: ArrayLike) -> Gains:
    """A matrix for each frequency. On a pole it is NaN."""
    a, b, c, d, dt = system
    points = 2j * np.pi * np.atleast_1d(hertz)
    if len(a) > _MOST_DENSE:
        from scipy.sparse import csc_array, eye_array
        from scipy.sparse.linalg import splu

        identity, sparse = eye_array(len(a), format="csc"), csc_array(a)

    def at(point: complex) -> Any:
        try:
            if len(a) > _MOST_DENSE:
                return c @ splu(point * identity - sparse).solve(b.astype(complex)) + d
            return c @ np.linalg.solve(point * np.eye(len(a)) - a, b) + d
        except (np.linalg.LinAlgError, RuntimeError):
            return np.full(d.shape, math.nan)

    return np.array(list(map(at, np.exp(points * dt) if dt else points)), complex).reshape(len(points), *d.shape)


def poles_of(system: Matrices) -> Gains:
    return np.linalg.eigvals(system.a).astype(complex)


def corners(system: Matrices) -> Array:
    """The frequencies of the poles and zeros of a system with one input and one output, but for those at 0."""
    from scipy.linalg import eigvals

    a, b, c, d, dt = system
    roots = poles_of(system)
    with np.errstate(all="ignore"):
        if 0 < len(a) <= _MOST_DENSE:
            zeros = eigvals(np.block([[a, b], [c, d]]), np.diag([1.0] * len(a) + [0.0]))
            roots = np.append(roots, zeros[np.abs(zeros) < 1e8 * max(np.abs(roots).max(), 1.0)])
        speeds = np.abs(np.log(roots) / dt if dt else roots)
    speeds = speeds[np.isfinite(speeds)]
    # Rounding moves a double integrator's poles about this far.
    least = 1e-7 * (1.0 / dt if dt else np.abs(np.diag(a)).max(initial=0.0) * 1e-2)
    hertz: Array = np.unique(speeds[speeds > least]) / (2 * np.pi)
    return hertz


def margins(system: Matrices) -> Margins:
    """Of a system with one input and one output."""

    def gain(hertz: float) -> complex:
        return complex(response(system, hertz).item())

    grid = _grid(system, gain)
    gains = response(system, grid).ravel()
    # A gain that stays at 1, as in a flat pass band, crosses nothing.
    off_one = np.where(np.abs(np.abs(gains) - 1.0) > 1e-9, np.abs(gains) - 1.0, 0.0)
    at_one = _roots(lambda hertz: abs(gain(hertz)) - 1.0, grid, off_one)
    lags = [(math.degrees(np.angle(-gain(hertz))), hertz) for hertz in at_one]
    # Nor does a phase that stays on the axis, as a double integrator's does.
    off_axis = np.where(np.abs(gains.imag) > 1e-11 * np.abs(gains), gains.imag, 0.0)
    real = [0.0, *_roots(lambda hertz: gain(hertz).imag, grid, off_axis), *([grid[-1]] if system.dt else [])]
    values = [(gain(hertz), float(hertz)) for hertz in real]
    peak = np.nanmax(np.abs(gains), initial=0.0)
    factors = [
        (-1.0 / value.real, hertz)
        for value, hertz in values
        if abs(value.imag) < -1e-6 * value.real and min(1e-12 * peak, 1e-9) < abs(value) < 1e10  # at no pole or zero
    ]
    return Margins(
        *min(factors, key=lambda found: abs(math.log(found[0])), default=(math.inf, math.nan)),
        *min(lags, key=lambda found: abs(found[0]), default=(math.inf, math.nan)),
    )


def _grid(system: Matrices, gain: Callable[[float], complex]) -> Array:
    """Frequencies so close together that no two crossings share a gap."""
    own, nyquist = corners(system), 0.5 / system.dt if system.dt else math.inf
    low, high = min(own.min(initial=nyquist), 1.0) / 100, nyquist if system.dt else own.max(initial=1.0) * 100

    def widened(end: float, factor: float) -> float:
        """Beyond all corners the gain is a straight line, which may have yet to reach 1."""
        for _ in range(20):
            here, beyond = abs(gain(end)), abs(gain(end * factor))
            if not (here > 1.0 and beyond < 0.5 * here) and not (here < 1.0 and beyond > 2.0 * here):
                break
            end *= factor
        return end

    low, high = widened(low, 0.1), high if system.dt else widened(high, 10.0)
    parts = [np.geomspace(low, high, round(50 * math.log10(high / low)))]
    if len(own) <= 2 * _MOST_DENSE:  # a resonance or a notch may be narrow
        parts += [np.outer(own, 1.0 + side * np.geomspace(1e-6, 0.1, 11)).ravel() for side in (1, -1)]
    if system.dt:  # a delay turns the phase evenly
        parts.append(np.linspace(low, high, 4 * len(system.a)))
    grid = np.unique(np.concatenate(parts))
    found: Array = grid[grid <= high]
    return found


def _roots(function: Callable[[float], float], grid: Array, values: Array) -> list[float]:
    from scipy.optimize import brentq

    known = np.isfinite(values) & (values != 0)
    grid, signs = grid[known], np.sign(values[known])
    gaps = np.flatnonzero(signs[:-1] != signs[1:])
    # A sign also changes through a pole, where there is no value.
    return [brentq(lambda x: np.nan_to_num(function(x)), grid[k], grid[k + 1], xtol=1e-300, disp=False) for k in gaps]
