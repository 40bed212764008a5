"""A run's outputs against those that its user expects."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bittrue.base.formatting import plain
from bittrue.host.checks.tolerance import allowance, discrete_allowance, distance, port_distance
from bittrue.host.results.findings import FAILED, NOT_TESTED, PASSED, Requirement
from bittrue.host.results.trace import Trace
from bittrue.host.setup.options import DEFAULT_SHARE, Tolerance
from bittrue.host.stimuli.expectations import ON_A_SAMPLE, Expectation
from bittrue.model.ir.ports import Array
from bittrue.model.ir.rows import as_doubles


class Corridor(NamedTuple):
    """The part of a recording that lies in the run, with the tolerance of each value."""

    at: Array
    cells: Array
    allowed: Array


def corridor(expected: Expectation, tolerance: Tolerance, steps: int) -> Corridor:
    port, at, cells = expected.port, expected.at, expected.cells
    inside = (at >= 0) & (at <= steps - 1)
    values = as_doubles([port], cells)
    peak = np.abs(values[inside]).max(where=np.isfinite(values[inside]), initial=0.0)
    allowed: Array | float
    if port.type.members or (port.discrete and not expected.allowed):
        allowed = discrete_allowance(tolerance, port)
    elif expected.allowed:
        allowed = expected.allowed[0] + expected.allowed[1] * peak
    else:
        allowed = allowance(tolerance, values[inside]) if tolerance.given or expected.exact else DEFAULT_SHARE * peak
    return Corridor(at[inside], cells[inside], np.broadcast_to(allowed, cells[inside].shape))


def edges(expected: Expectation, band: Corridor) -> tuple[Array, Array, Array]:
    """To draw: the recording, and the lower and upper edges of its band."""
    values = as_doubles([expected.port], expected.cells)
    low = high = middle = as_doubles([expected.port], band.cells)
    if expected.leeway:
        low, high = _extremes(expected.at, values, band.at - expected.leeway, band.at + expected.leeway)
    with np.errstate(invalid="ignore"):
        return middle, low - band.allowed, high + band.allowed


def judged_output(expected: Expectation, traces: Mapping[str, Trace], tolerance: Tolerance) -> Requirement:
    """On the leg that is worst. The margin is what is left of the tolerance."""
    port, name = expected.port, expected.name
    found = []
    for leg, trace in traces.items():
        band, got = corridor(expected, tolerance, trace.steps), trace._cells(port.name)
        errors = _discrete_errors(expected, band, got) if port.discrete else _errors(expected, band, got)
        with np.errstate(invalid="ignore"):
            margins = np.where(errors == band.allowed, 0.0, band.allowed - errors)
        if not (expected.exact or port.wide):
            margins[np.isnan(band.cells)] = np.nan  # a gap in the recording
        if np.isnan(margins).all():
            continue
        samples, worst = np.rint(band.at).astype(int), np.nanargmin(margins)
        least, sample = float(margins.flat[worst]), int(samples[worst // port.size])
        margin, at = (least, sample) if math.isfinite(least) and not port.type.members else (None, None)
        if not len(beyond := np.argwhere(margins < 0)):
            found.append((least, Requirement(name, PASSED, margin, at)))
            continue
        row, column = beyond[0]
        values = got[samples[row]], band.cells[row].copy()
        value, wanted = (plain(port.values(cells[column : column + 1]).item()) for cells in values)
        message = (
            f"{leg} is not as expected in {port.columns[column]} at sample {samples[row]}: "
            f"got {value!r}, expected {wanted!r}"
        )
        if not expected.exact and not port.type.members:
            message += f" within {band.allowed[row, column]:.3g}, at {band.at[row] * trace.dt:.8g} s"
        failures = len(np.unique(samples[beyond[:, 0]]))
        found.append((least, Requirement(name, FAILED, margin, at, int(samples[row]), failures, message)))
    if not found:
        return Requirement(name, NOT_TESTED, message=f"the recording has no value of {port.name} within the run")
    return min(found, key=lambda one: one[0])[1]


def _errors(expected: Expectation, band: Corridor, got: Array) -> Array:
    """The recording must be in the run's band, and the run in the recording's, so that neither hides a spike."""

    def gap(low: Array, high: Array, other_low: Array, other_high: Array) -> Array:
        overlap = (low <= other_high) & (other_low <= high)
        return np.where(overlap, 0.0, np.minimum(distance(low, other_high), distance(other_low, high)))

    before, after = got[np.floor(band.at).astype(int)], got[np.ceil(band.at).astype(int)]
    now = np.minimum(before, after), np.maximum(before, after)
    if not expected.leeway:
        return gap(*now, band.cells, band.cells)
    samples = np.arange(float(len(got)))
    of_run = _extremes(samples, got, *_around(samples, band.at, expected.leeway))
    recorded = _extremes(expected.at, expected.cells, *_around(expected.at, band.at, expected.leeway))
    return np.maximum(gap(*of_run, band.cells, band.cells), gap(*now, *recorded))


def _discrete_errors(expected: Expectation, band: Corridor, got: Array) -> Array:
    """A word or a mode passes through no values on its way, so each must be met by one of the other's own."""

    def nearest(times: Array, cells: Array, wanted: Array) -> Array:
        start, end = _around(times, band.at, expected.leeway)
        first, last = np.searchsorted(times, start), np.searchsorted(times, end, "right") - 1
        errors = np.full(wanted.shape, np.inf)
        for k in range(int((last - first).max(initial=0)) + 1):
            errors = np.fmin(errors, port_distance(expected.port, cells[np.minimum(first + k, last)], wanted))
        return errors

    sides = (got[side(band.at).astype(int)] for side in (np.floor, np.ceil))
    of_run = np.minimum(*(nearest(expected.at, expected.cells, side) for side in sides))
    return np.maximum(of_run, nearest(np.arange(float(len(got))), got, band.cells))


def _around(times: Array, at: Array, reach: float) -> tuple[Array, Array]:
    """The times that enclose each stretch. Between two of them a signal may have the value of either."""
    first = np.searchsorted(times, np.minimum(at - reach + ON_A_SAMPLE, at), "right") - 1
    last = np.searchsorted(times, np.maximum(at + reach - ON_A_SAMPLE, at))
    return times[np.maximum(first, 0)], times[np.minimum(last, len(times) - 1)]


def _extremes(times: Array, values: Array, start: Array, end: Array) -> tuple[Array, Array]:
    """Of the line through the values, over each stretch. Each has one of the times in it."""
    ends = [np.column_stack([np.interp(side, times, one) for one in values.T]) for side in (start, end)]
    cuts = np.column_stack([np.searchsorted(times, start), np.searchsorted(times, end, "right")]).ravel()
    padded = np.pad(values, ((0, 1), (0, 0)), "edge")
    low, high = (extreme.reduce([*ends, extreme.reduceat(padded, cuts)[::2]]) for extreme in (np.fmin, np.fmax))
    return low, high
