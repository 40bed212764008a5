"""Bounds on the linear part of a block, from the sums of its impulse responses: the worst-case peak gain.

Variables are numbered in order of evaluation. A linear one is a combination of earlier ones, plus a source of its own.
Each other one is a source, unless it is among the system's states.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from bittrue.model.fixed.words import Interval
from bittrue.model.ir.ports import Array

Terms = Mapping[int, Sequence[tuple[float, int]]]

_MARGINAL = 1 - 1e-11  # a pole that is no nearer 0 has no useful bound
_WORK = 3_000_000  # entries of impulse responses that are summed one by one; the rest is bounded by doubling
_SLACK = 1e-7  # for the rounding of these sums
_HUGE = 1e200  # stands for infinity, which would turn a zero gain into NaN


class Response:
    """`states` gives for each the variable that it is after any reset, and the one that it becomes.

    `nominal` has each source's usual value, or a state's first. A reset only starts the same responses afresh.
    """

    def __init__(self, count: int, terms: Terms, states: Mapping[int, tuple[int, int]], nominal: Array) -> None:
        starts = {start: state for state, (start, _) in states.items() if start != state}
        mixes = _mixes(count, terms, starts)
        kept = _stable(mixes, {state: update for state, (_, update) in states.items()})
        if len(kept) < len(states) and starts:
            mixes = _mixes(count, terms, {start: state for start, state in starts.items() if state in kept})
        self.states, self._nominal = kept, nominal
        read = mixes[:, kept]
        own = np.isin(np.arange(count), kept)
        direct = sparse.csr_array(mixes.multiply(~own))
        updates = [states[state][1] for state in kept]
        a, b = read[updates].toarray(), direct[updates]
        self._driving = np.unique(b.indices[b.data != 0])  # the sources that reach a state
        b = b[:, self._driving].toarray()
        rest = np.linalg.solve(np.eye(len(kept)) - a, b)
        settled = rest @ nominal[self._driving]
        with np.errstate(all="ignore"):
            self._rises, self._falls, low, high, sound = _sums(a, b, read, nominal[kept] - settled, rest)
        centre, slack = read @ settled, _SLACK * (abs(read) @ abs(settled) + high - low)
        self._low, self._high = centre + low - slack, centre + high + slack
        self._direct = direct
        self._up, self._down = direct.maximum(0), (-direct).maximum(0)
        self.covers = set(range(count)) if sound else set()
        if not sound:
            self.states = []

    def bounds(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Of each variable, where each source lies from `low` to `high`."""
        low, high = np.maximum(low, -_HUGE), np.minimum(high, _HUGE)
        nominal = self._nominal[self._driving]
        below, above = np.maximum(nominal - low[self._driving], 0), np.maximum(high[self._driving] - nominal, 0)
        slack = 2.0**-40 * ((self._up + self._down) @ np.minimum(abs(low), abs(high)))
        least = self._low - self._rises @ below - self._falls @ above + self._up @ low - self._down @ high - slack
        most = self._high + self._rises @ above + self._falls @ below + self._up @ high - self._down @ low + slack
        least, most = least - 2.0**-40 * abs(least), most + 2.0**-40 * abs(most)
        return np.where(least < -1e100, -np.inf, least), np.where(most > 1e100, np.inf, most)


def as_arrays(intervals: Sequence[Interval]) -> tuple[Array, Array]:
    both = np.array(intervals, dtype=float)
    return both[:, 0], both[:, 1]


def _mixes(count: int, terms: Terms, aliases: Mapping[int, int]) -> Any:
    """Each variable as a combination of sources and states, within one sample: its affine form."""
    rows: list[dict[int, float]] = []
    for variable in range(count):
        row = {aliases.get(variable, variable): 1.0}
        for weight, arg in terms.get(variable, ()):
            for source, gain in rows[arg].items():
                row[source] = row.get(source, 0.0) + weight * gain
        rows.append(row)
    starts = np.cumsum([0, *map(len, rows)])
    gains, sources = [gain for row in rows for gain in row.values()], [source for row in rows for source in row]
    return sparse.csr_array((gains, sources, starts), shape=(count, count))


def _stable(mixes: Any, states: Mapping[int, int]) -> list[int]:
    """The states, but for those in loops that do not decay."""
    names = np.array(list(states), int)
    if not len(names):
        return []
    a = mixes[list(states.values())][:, names].toarray()
    _, labels = csgraph.connected_components(sparse.csr_array(a != 0), connection="strong")
    kept = np.zeros(len(names), bool)
    for label in set(labels):
        members = np.flatnonzero(labels == label)
        loop = a[np.ix_(members, members)]
        kept[members] = abs(loop[0] if len(members) == 1 else np.linalg.eigvals(loop)).max() < _MARGINAL
    return list(map(int, names[kept]))


def _sums(a: Array, b: Array, read: Any, start: Array, rest: Array) -> tuple[Array, Array, Array, Array, bool]:
    """The sums of the positive and of the negative parts of read a^k b, and the extremes of read a^k start."""
    (count, _), (states, sources) = read.shape, b.shape
    if not states:
        return np.zeros((count, 0)), np.zeros((count, 0)), np.zeros(count), np.zeros(count), True
    steps, power = np.hstack([b, start[:, None]])[:, None, :], a  # by state, step and source
    while abs(power).max() > 1e-10 and 2 * steps.size * max(count / states, 1) <= _WORK:
        later = (power @ steps.reshape(states, -1)).reshape(steps.shape)
        steps, power = np.concatenate([steps, later], axis=1), power @ power
    seen = (read @ steps.reshape(states, -1)).reshape(count, -1, sources + 1)
    size, net = abs(seen[:, :, :-1]).sum(axis=1), seen[:, :, :-1].sum(axis=1)
    so_far, highest = abs(steps[:, :, :-1]).sum(axis=1), abs(steps[:, :, -1]).max(axis=1)
    # Squaring an ill-conditioned matrix goes astray, and then misses the gain at rest.
    missed = steps[:, :, :-1].sum(axis=1) + power @ rest - rest
    sound = bool((abs(missed) <= _SLACK * (so_far + abs(rest)) + 1e-12 * so_far.max(initial=0.0)).all())
    tail, late = np.zeros_like(so_far), np.zeros_like(highest)
    for _ in range(64):
        if not abs(power).max() > 1e-100:
            break
        tail += abs(power) @ (so_far + tail)
        late = np.maximum(late, abs(power) @ np.maximum(highest, late))
        power = power @ power
    tail, late = abs(read) @ tail + _SLACK * size, abs(read) @ late
    sound = sound and bool(np.isfinite(tail).all() and np.isfinite(late).all() and abs(power).max() <= 1e-100)
    low, high = np.minimum(seen[:, :, -1].min(axis=1), -late), np.maximum(seen[:, :, -1].max(axis=1), late)
    rises, falls = (
        np.where(part > 0, part + tail, tail - _SLACK * size) for part in ((size + net) / 2, (size - net) / 2)
    )
    return np.maximum(rises, 0), np.maximum(falls, 0), low, high, sound
