"""The times of a stimulus: its period if they are even, and else its values on an even grid."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bittrue.base.errors import InputError
from bittrue.base.spool import Rows
from bittrue.model.ir.ops import INT_MAX
from bittrue.model.ir.ports import Array

RESAMPLING = ("hold", "linear")
_JITTER = 0.02  # of a step: times in files are often rounded
_ON_A_SAMPLE = 1e-6  # of a step
_LONGEST_READ = 1 << 16  # rows


@dataclass(frozen=True)
class Times:
    seconds: Array
    place: Callable[[int], str]  # of a sample, for messages

    def __post_init__(self) -> None:
        for sample in np.flatnonzero(~np.isfinite(self.seconds))[:1]:
            raise InputError(f"{self.place(sample)}: a time cannot be {self.seconds[sample]}")
        self._refuse(np.diff(self.seconds) < 0, "times must not fall", "")

    def period(self) -> float | None:
        """None for a single sample. Uneven times are refused."""
        times = self.seconds
        if len(times) < 2:
            return None
        counts, gaps = np.arange(len(times)), np.diff(times)
        usual, mean = np.median(gaps), (times[-1] - times[0]) / len(gaps)
        rule = "times must rise in equal steps"
        advice = "; --resample hold or --resample linear puts them on an even grid"
        self._refuse((np.abs(gaps - usual) > _JITTER * usual) | (gaps == 0), rule, advice)
        self._refuse(np.abs(times - times[0] - counts * mean)[1:] > mean / 2, f"{rule} without drifting", advice)
        if np.array_equal(times, counts * times[1]):
            return float(times[1])
        return _shortest(float(mean), max(self.noise / len(gaps), 1e-9 * mean))

    def usual_gap(self) -> float | None:
        gaps = np.diff(self.seconds)
        gaps = gaps[gaps > self.noise]
        if not len(gaps):
            return None
        usual = float(np.median(gaps))
        return _shortest(usual, max(self.noise, 1e-3 * usual))

    @property
    def noise(self) -> float:
        """What rounding to doubles may do to a difference of two times."""
        return 2 * math.ulp(max(abs(self.seconds[0]), abs(self.seconds[-1])))

    def slack(self, dt: float) -> float:
        return max(self.noise, _ON_A_SAMPLE * dt)

    def steps_at(self, dt: float) -> int:
        steps = float(self.seconds[-1] - self.seconds[0] + self.slack(dt)) / dt + 1
        if steps > INT_MAX:
            raise InputError(f"{self.place(len(self.seconds) - 1)}: at dt = {dt:g} s, this is {steps:.3g} samples on")
        return int(steps)

    def _refuse(self, bad_gaps: np.ndarray, rule: str, advice: str) -> None:
        for sample in np.flatnonzero(bad_gaps)[:1] + 1:
            before, at = self.seconds[sample - 1 : sample + 1]
            raise InputError(
                f"{self.place(sample)}: {rule}, and sample {sample} is at {at:.15g} s, after {before:.15g} s{advice}"
            )


def _shortest(number: float, within: float) -> float:
    shorter = (float(f"{number:.{digits}g}") for digits in range(1, 18))
    return next(short for short in shorter if abs(short - number) <= within)


@dataclass(frozen=True)
class Resampled:
    """Rows at steps of `dt` from the first time. Of two rows at one time, the later counts from then on."""

    rows: Rows
    seconds: Array
    slack: float
    dt: float
    steps: int
    linear: bool

    @classmethod
    def of(cls, rows: Rows, times: Times, dt: float, *, linear: bool) -> "Resampled":
        return cls(rows, times.seconds - times.seconds[0], times.slack(dt), dt, times.steps_at(dt), linear)

    def __len__(self) -> int:
        return self.steps

    def __getitem__(self, rows: slice) -> Array:
        wanted = range(self.steps)[rows]
        at = np.arange(wanted.start, wanted.stop) * self.dt
        before = np.searchsorted(self.seconds, at + self.slack, side="right") - 1
        held = self._take(before)
        if not self.linear:
            return held
        after = np.minimum(before + 1, len(self.seconds) - 1)
        since, following = (at - self.seconds[before])[:, None], self._take(after)
        with np.errstate(all="ignore"):
            between = held + (following - held) * (since / (self.seconds[after] - self.seconds[before])[:, None])
        return np.where((since <= self.slack) | (held == following), held, between)

    def _take(self, rising: np.ndarray) -> Array:
        """A coarse grid skips most rows, so they are read a stretch at a time."""
        cuts = np.flatnonzero(np.diff(rising // _LONGEST_READ)) + 1
        parts = [self.rows[part[0] : part[-1] + 1][part - part[0]] for part in np.split(rising, cuts) if len(part)]
        return np.concatenate([self.rows[:0], *parts])
