"""Whether a run's outputs are near enough to the true ones."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bittrue.base.spool import Rows, stretches
from bittrue.host.setup.options import DEFAULT_SHARE, Tolerance
from bittrue.model.ir.ports import Array, Flags, Port, element_ports, spans
from bittrue.model.ir.rows import as_doubles

_REACH = 2  # samples on each side that tell an edge from an error
_STANDS_OUT = 8  # times the error of the samples beside it
_LEAST_EDGE = 1 / 64  # of the change from one sample to the next


def distance(values: Array, truth: Array) -> Array:
    """Zero between two NaNs or two equal infinities, and infinite where only one side is a number."""
    with np.errstate(invalid="ignore", over="ignore"):
        gap = np.abs(values - truth)
    same = (values == truth) | (np.isnan(values) & np.isnan(truth))
    return np.where(same, 0.0, np.where(np.isnan(gap), np.inf, gap))


def port_distance(port: Port, cells: Array, truth: Array) -> Array:
    """Zero only where two words are equal in every bit. Any two modes are 1 apart."""
    if port.wide:
        a, b = port.values(cells), port.values(truth)
        return np.asarray((np.maximum(a, b) - np.minimum(a, b)).view(np.uint64), np.float64)
    return (cells != truth).astype(np.float64) if port.type.members else distance(cells, truth)


def discrete_allowance(tolerance: Tolerance, port: Port) -> float:
    """A word may be a code, so no share of its size is allowed: only the steps that `atol` gives. A mode has none."""
    atol = tolerance.atol or 0.0
    return 0.0 if port.type.members and atol < math.inf else atol


def allowance(tolerance: Tolerance, truth: Array) -> Array:
    return (tolerance.atol or 0.0) + (tolerance.rtol or 0.0) * np.where(np.isfinite(truth), np.abs(truth), 0.0)


class PortError(NamedTuple):
    port: Port
    worst: float
    first: tuple[int, int] | None  # the sample and the column of the first value outside the band
    moved_edges: int  # samples that are outside it only because an edge came a sample early or late


class Band:
    """The tolerance round the true outputs of a whole run. Columns past those of the ports are ignored."""

    def __init__(
        self,
        ports: Sequence[Port],
        truth: Rows,
        tolerance: Tolerance,
        share: float = 1.0,
        *,
        partial_edges: bool = True,
        exact_words: bool = True,
    ) -> None:
        """`share` narrows it. A partial edge stops between its two levels, as a sign does at 0.

        Without `exact_words`, a word is judged as a quantity, as a float is.
        """
        self._share, self._partial_edges = share, partial_edges
        self._ports, self.truth, self._tolerance = list(spans(ports)), truth, tolerance
        self._width = sum(port.size for port in ports)
        self._discrete = [(p, columns) for p, columns in self._ports if p.discrete and (exact_words or p.type.members)]
        low, high = self._extremes(truth)
        peaks = np.maximum(np.maximum(-low, high), 0.0)
        self.peaks = {port.name: float(peaks[columns].max()) for port, columns in self._ports}
        self._default = DEFAULT_SHARE * np.repeat(list(self.peaks.values()), [port.size for port in ports])
        # A plan's tolerance stands in for the default.
        own = [port.tolerance or (DEFAULT_SHARE * self.peaks[port.name], 0.0) for port in element_ports(ports)]
        self._atol, self._rtol = np.array(own).T

    def errors(self, values: Rows, start: int = 0) -> list[PortError]:
        """Of each port, from the sample `start` on. `values` may end before the truth does."""
        found = [PortError(port, 0.0, None, 0) for port, _ in self._ports]
        for part in stretches(len(values) - start, self._width):
            rows = slice(start + part.start, start + part.stop)
            errors, outside, moved = self.judged(values, rows)
            for k, (port, columns) in enumerate(self._ports):
                _, worst, first, edges = found[k]
                if first is None and outside[:, columns].any():
                    sample, column = divmod(int(outside[:, columns].argmax()), port.size)
                    first = rows.start + sample, columns.start + column
                edges += int(moved[:, columns].any(axis=1).sum())
                found[k] = PortError(port, max(worst, float(errors[:, columns].max())), first, edges)
        return found

    def holds(self, values: Rows) -> bool:
        return not any(error.first for error in self.errors(values))

    def judged(self, values: Rows, rows: slice) -> tuple[Array, Flags, Flags]:
        """For each value in `rows`: its error, whether it is outside the band, and whether a moved edge excuses it."""
        start, stop, _ = rows.indices(len(values))
        around = slice(max(start - _REACH, 0), min(stop + _REACH, len(values)))
        got, true = values[around][:, : self._width], self.truth[around][:, : self._width]
        cells, (got, true) = (got, true), (self._doubles(got), self._doubles(true))
        errors = distance(got, true)
        usual = (
            self._atol + self._rtol * np.where(np.isfinite(true), abs(true), 0.0) if self._rtol.any() else self._atol
        )
        allowed = self._share * (allowance(self._tolerance, true) if self._tolerance.given else usual)
        for port, columns in self._discrete:
            errors[:, columns] = port_distance(port, *(side[:, columns] for side in cells))
            allowed[..., columns] = self._share * discrete_allowance(self._tolerance, port)
        outside = errors > allowed
        moved = np.zeros_like(outside)
        if outside.any() and len(values) > _REACH:
            with np.errstate(invalid="ignore", over="ignore"):
                early, late = self._passes(true, got, allowed), self._passes(got, true, allowed)
                crossed = early & late
                # At an end the other half of an edge lies outside the run, but its level must show somewhere in it.
                for end in self._ends(around, len(values)):
                    if outside[end].any():
                        crossed[end] |= early[end] & self._reaches(values, true[end], self._default)
                        crossed[end] |= late[end] & self._reaches(self.truth, got[end], self._default)
                steps = np.fmax(abs(true - _shifted(true, -1)), abs(true - _shifted(true, 1)))
                moved = outside & crossed & _isolated(errors) & (errors >= _LEAST_EDGE * steps)
            for port, columns in self._discrete:  # a double cannot tell a wide word's moved edge from an error
                moved[:, columns] &= not port.wide
        own = slice(start - around.start, max(stop - around.start, 0))
        return errors[own], (outside & ~moved)[own], moved[own]

    def _passes(self, signal: Array, values: Array, allowed: Array) -> Flags:
        """Whether the signal has each value a sample earlier or later. Its slope goes on a little, as a sawtooth's."""
        sides = []
        for side in (-1, 1):
            near = _shifted(signal, side)
            sides.append([near, near + 1.5 * (near - _shifted(signal, 2 * side))])
        passes = np.zeros(values.shape, bool)
        for levels in [[*sides[0], signal, *sides[1]]] if self._partial_edges else sides:
            passes |= (np.fmin.reduce(levels) - allowed <= values) & (values <= np.fmax.reduce(levels) + allowed)
        for _, columns in self._discrete:  # it passes through no values on its way
            gaps = [abs(near[:, columns] - values[:, columns]) for near, _ in sides]
            passes[:, columns] = np.fmin(*gaps) <= allowed[..., columns]
        return passes

    def _doubles(self, rows: Array) -> Array:
        return as_doubles([port for port, _ in self._ports], rows)

    @staticmethod
    def _ends(around: slice, count: int) -> Iterator[int]:
        if around.start == 0:
            yield 0
        if around.stop == count:
            yield -1

    def _reaches(self, values: Rows, levels: Array, margin: Array) -> Flags:
        low, high = self._extremes(values)
        return (low - margin <= levels) & (levels <= high + margin)

    def _extremes(self, values: Rows) -> tuple[Array, Array]:
        low, high = np.full(self._width, np.inf), np.full(self._width, -np.inf)
        for rows in stretches(len(values), self._width):
            chunk = self._doubles(values[rows][:, : self._width])
            low = np.minimum(low, chunk.min(axis=0, where=np.isfinite(chunk), initial=np.inf))
            high = np.maximum(high, chunk.max(axis=0, where=np.isfinite(chunk), initial=-np.inf))
        return low, high


def _shifted(values: Array, by: int) -> Array:
    """Each sample's neighbour `by` samples on, and NaN where there is none."""
    padded = np.pad(values, ((_REACH, _REACH), (0, 0)), constant_values=np.nan)
    return padded[_REACH + by : _REACH + by + len(values)]


def _isolated(errors: Array) -> Flags:
    """A moved edge spoils one sample, and a moved pulse two. Errors that last or that are everywhere are no edges."""
    quiet = {by: ~(_STANDS_OUT * _shifted(errors, by) > errors) for by in (-2, -1, 1, 2)}
    return (quiet[-1] & (quiet[1] | quiet[2])) | (quiet[-2] & quiet[1])
