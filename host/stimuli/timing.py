"""The times of a stimulus: its period if they are even, and else its values on an even grid."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bittrue.base.errors import InputError
from bittrue.base.spool import Rows
from bittrue.model.ir.ops import INT_MAX
from bittrue.model.ir.ports import Array

RESAMPLING = ("hold", "linear")
RESAMPLING_ADVICE = "--resample hold or --resample linear puts them on an even grid"
_JITTER = 0.02  # of a step
_ON_A_SAMPLE = 1e-6  # of a step
_LONGEST_READ = 1 << 16  # rows


@dataclass(frozen=True)
class Times:
    seconds: Array
    place: Callable[[int], str]  # of a sample, for messages

    def __post_init__(self) -> None:
        for sample in np.flatnonzero(~np.isfinite(self.seconds))[:1]:
            raise InputError(f"{self.place(sample)}: a time cannot be {self.seconds[sample]}")
        advice = "; if these are no times, say --stimulus t=none"
        self._refuse(np.diff(self.seconds) < 0, "times must not fall", advice)

    def period(self) -> float | None:
        """None for a single sample. Uneven times are refused."""
        times = self.seconds
        if len(times) < 2 or self._even_period:
            return self._even_period
        counts, gaps = np.arange(len(times)), np.diff(times)
        usual, mean = np.median(gaps), (times[-1] - times[0]) / len(gaps)
        rule, advice = "times must rise in equal steps", f"; {RESAMPLING_ADVICE}"
        self._refuse((np.abs(gaps - usual) > _JITTER * usual) | (gaps == 0), rule, advice)
        self._refuse(np.abs(times - times[0] - counts * mean)[1:] > mean / 2, f"{rule} without drifting", advice)
        within = max(self.noise / len(gaps), 1e-9 * mean)
        return next(period for period in _periods_near(float(mean)) if abs(period - mean) <= within)

    def usual_gap(self) -> float | None:
        gaps = np.diff(self.seconds)
        gaps = gaps[gaps > self.noise]
        if not len(gaps) or self._even_period:
            return self._even_period
        usual = float(np.median(gaps))
        return next(gap for gap in _periods_near(usual) if abs(gap - usual) <= max(self.noise, 1e-3 * usual))

    def unrounded(self) -> "Times":
        """As they were before they were printed."""
        period = self._even_period
        return Times(self.seconds[0] + np.arange(len(self.seconds)) * period, self.place) if period else self

    @property
    def noise(self) -> float:
        """What rounding to doubles may do to a difference of two times."""
        return 2 * math.ulp(max(abs(self.seconds[0]), abs(self.seconds[-1])))

    @functools.cached_property
    def _even_period(self) -> float | None:
        """The simplest step that gives these very times, if need be after rounding to the digits that they have."""
        times = self.seconds
        counts, gaps = np.arange(float(len(times))), np.diff(times)
        if not len(gaps) or gaps.min() <= 0:
            return None
        if np.array_equal(times, counts * times[1]):
            return float(times[1])
        rounding = self._last_digit() if np.ptp(gaps) > 2 * self.noise else 0.0
        # With a coarser last digit, or few samples, a lost sample or an uneven step would pass for rounding.
        if np.ptp(gaps) > rounding + 2 * self.noise or gaps.min() < rounding * (1.99 if len(gaps) >= 8 else 10):
            return None
        counts -= counts.mean()
        since = times - times[0]
        slope, allowed = float((counts * since).sum() / (counts**2).sum()), 1.05 * rounding + 2 * self.noise
        return next((period for period in _periods_near(slope) if np.ptp(since - counts * period) <= allowed), None)

    def _last_digit(self) -> float:
        """What one in the last digit of the largest times is worth, in print or in binary32."""
        sizes = np.abs(self.seconds)
        top = 10.0 ** math.floor(math.log10(sizes.max() * (1 - 1e-12)))
        decades = top / 10.0 ** np.floor(np.log10(np.where(sizes > 0, sizes, top)))
        for digits in range(14):
            scaled = sizes * decades * (10.0**digits / top)
            if (np.abs(scaled - np.rint(scaled)) <= 2e-15 * scaled).all():
                return top / 10.0**digits
        return float(np.spacing(np.float32(sizes.max()))) if (sizes == sizes.astype(np.float32)).all() else 0.0

    def _refuse(self, bad_gaps: np.ndarray, rule: str, advice: str) -> None:
        for sample in np.flatnonzero(bad_gaps)[:1] + 1:
            before, at = self.seconds[sample - 1 : sample + 1]
            raise InputError(
                f"{self.place(sample)}: {rule}, and sample {sample} is at {at:.15g} s, after {before:.15g} s{advice}"
            )


def _periods_near(period: float) -> Iterator[float]:
    """Those that are round numbers, or whose rates are, the roundest first."""
    for digits in range(1, 18):
        yield float(f"{period:.{digits}g}")
        if digits <= 6:
            yield 1 / float(f"{1 / period:.{digits}g}")


@dataclass(frozen=True)
class EvenGrid:
    """Steps of `dt` from the first time of any signal to the last."""

    start: float
    dt: float
    steps: int
    slack: float

    @classmethod
    def over(cls, timelines: Sequence[Times], dt: float) -> "EvenGrid":
        start = float(min(times.seconds[0] for times in timelines))
        last = max(timelines, key=lambda times: times.seconds[-1])
        slack = max(_ON_A_SAMPLE * dt, *(2 * times.noise for times in timelines))
        steps = float(last.seconds[-1] - start + slack) / dt + 1
        if steps > INT_MAX:
            raise InputError(f"{last.place(len(last.seconds) - 1)}: at dt = {dt:g} s, this is {steps:.3g} samples on")
        return cls(start, dt, int(steps), slack)


class Resampled:
    """Of two rows at one time, the later counts from then on. The first and the last row hold beyond their times."""

    def __init__(self, rows: Rows, times: Times, grid: EvenGrid, *, linear: bool) -> None:
        self._rows, self._seconds, self._grid, self._linear = rows, times.seconds - grid.start, grid, linear

    def __len__(self) -> int:
        return self._grid.steps

    def __getitem__(self, rows: slice) -> Array:
        wanted, seconds, slack = range(len(self))[rows], self._seconds, self._grid.slack
        at = np.arange(wanted.start, wanted.stop) * self._grid.dt
        before = np.maximum(np.searchsorted(seconds, at + slack, side="right") - 1, 0)
        held = self._take(before)
        if not self._linear:
            return held
        after = np.minimum(before + 1, len(seconds) - 1)
        since, following = (at - seconds[before])[:, None], self._take(after)
        with np.errstate(all="ignore"):
            between = held + (following - held) * (since / (seconds[after] - seconds[before])[:, None])
        return np.where((since <= slack) | (held == following), held, between)

    def _take(self, rising: np.ndarray) -> Array:
        """A coarse grid skips most rows, so they are read a stretch at a time."""
        cuts = np.flatnonzero(np.diff(rising // _LONGEST_READ)) + 1
        parts = [self._rows[part[0] : part[-1] + 1][part - part[0]] for part in np.split(rising, cuts) if len(part)]
        return np.concatenate([self._rows[:0], *parts])
