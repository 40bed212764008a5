"""Lookup tables."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

import bittrue.model.language as bt
from bittrue.blocks.common import Numbers, alike, check_finite, numbers, signal
from bittrue.model.definition.block import input_names
from bittrue.model.signals.tuned import is_tuned


class Table(bt.Block):
    """What tables of all dimensions share."""

    method: Literal["linear", "flat", "nearest"] = "linear"
    extrapolate: bool = False
    table: Numbers

    y = bt.Output()

    @property
    def axes(self) -> Sequence[Sequence[float]]:
        raise NotImplementedError

    def validate(self) -> None:
        check_finite(self, "table")
        for points in self.axes:
            if len(points) < 2 or not np.isfinite(points).all() or not (np.diff(points) > 0).all():
                raise ValueError("breakpoints are two or more finite numbers, strictly increasing")
        if self.table.shape != (wanted := tuple(map(len, self.axes))):
            raise ValueError(f"these breakpoints need a table of shape {wanted}, and it has {self.table.shape}")

    def look_up(self, *inputs: bt.Signal) -> bt.Signal:
        at, axes = alike(*inputs), self.axes
        if self.method == "linear" and len(axes) == 1:
            return bt.interp(at[0], axes[0], self.table, extrapolate=self.extrapolate)
        if self.method == "linear" and len(axes) == 2:
            return bt.interp2(at[0], at[1], axes[0], axes[1], self.table, extrapolate=self.extrapolate)
        entries, strides = self.table.ravel(), [int(np.prod(self.table.shape[k + 1 :])) for k in range(len(axes))]
        cells, fractions = zip(*map(self._locate, at, axes), strict=True)
        corner = functools.reduce(np.add, (cell * stride for cell, stride in zip(cells, strides, strict=True)))
        if self.method != "linear":
            return bt.where(functools.reduce(np.logical_or, map(np.isnan, at)), np.nan, bt.take(entries, corner))
        offsets = (int(np.dot(strides, side)) for side in itertools.product((0, 1), repeat=len(axes)))
        values = [bt.take(entries, corner + offset) for offset in offsets]
        for fraction in fractions:
            half = len(values) // 2
            values = [low + fraction * (high - low) for low, high in zip(values[:half], values[half:], strict=True)]
        return values[0]

    def _locate(self, x: bt.Signal, axis: Sequence[float]) -> tuple[bt.Signal, bt.Signal]:
        """A breakpoint, and the fraction of the way from it to the next."""
        points: Any = bt.array(axis) if is_tuned(axis) else np.array(axis)
        starts = {"linear": points[1:-1], "flat": points[1:], "nearest": (points[:-1] + points[1:]) / 2}[self.method]
        cell, remaining = bt.array(0), len(starts) + 1
        while remaining > 1:
            probe = cell + remaining // 2
            cell = bt.where(x >= bt.take(starts, probe - 1), probe, cell)
            remaining -= remaining // 2
        inside = x if self.extrapolate else bt.clip(x, axis[0], axis[-1])
        return cell, (inside - bt.take(points, cell)) / bt.take(np.diff(points), cell)

    def stimulus(self) -> bt.Stimulus:
        """Each input crosses its axis, and goes a little past both ends."""
        phase = np.linspace(0.0, np.pi, 60)
        return {
            name: (points[0] + points[-1]) / 2 - 0.6 * (points[-1] - points[0]) * np.cos((k + 1) * phase)
            for k, (name, points) in enumerate(zip(input_names(self), self.axes, strict=True))
        }


class LookupTable(Table):
    """A function of one input, from a table.

    A NaN gives NaN.

    Args:
        breakpoints: Inputs, in increasing order.
        table: The output at each breakpoint.
        method: `linear` interpolates, `flat` takes the entry at or below the input, and `nearest` the nearest, or of
            two the upper.
        extrapolate: Beyond its ends, a `linear` table continues its end intervals. Otherwise it holds the end values.
    """

    breakpoints: Sequence[float] = (-2.0, -1.0, 0.0, 1.0, 2.0)
    table: Numbers = numbers([-1.0, -0.75, 0.0, 0.75, 1.0])

    u = signal()

    @property
    def axes(self) -> Sequence[Sequence[float]]:
        return [self.breakpoints]

    def step(self) -> None:
        self.y = self.look_up(self.u)


class LookupTable2D(Table):
    """A function of two inputs, from a table.

    A NaN gives NaN.

    Args:
        rows: The breakpoints of u1, in increasing order.
        columns: The breakpoints of u2.
        table: `table[i][j]` stands at `rows[i]` and `columns[j]`.
        method: `linear` interpolates, `flat` takes the entry at or below the input, and `nearest` the nearest, or of
            two the upper.
        extrapolate: Beyond its ends, a `linear` table continues its end intervals. Otherwise it holds the end values.
    """

    rows: Sequence[float] = (0.0, 1.0, 2.0)
    columns: Sequence[float] = (0.0, 1.0)
    table: Numbers = numbers([[0.0, 1.0], [1.0, 3.0], [4.0, 5.0]])

    u1 = signal()
    u2 = signal()

    @property
    def axes(self) -> Sequence[Sequence[float]]:
        return [self.rows, self.columns]

    def step(self) -> None:
        self.y = self.look_up(self.u1, self.u2)


class LookupTableND(Table):
    """A function of up to six inputs, from a table.

    A NaN gives NaN.

    Args:
        breakpoints: A list for each input, in increasing order.
        table: The outputs, with an axis for each input.
        method: `linear` interpolates, `flat` takes the entry at or below the input, and `nearest` the nearest, or of
            two the upper.
        extrapolate: Beyond its ends, a `linear` table continues its end intervals. Otherwise it holds the end values.
    """

    breakpoints: Sequence[Sequence[float]] = ((0.0, 1.0), (0.0, 1.0), (0.0, 1.0, 2.0))
    table: Numbers = numbers(np.arange(12).reshape(2, 2, 3))

    u = bt.Numbered(signal(), lambda self: len(self.breakpoints))

    @property
    def axes(self) -> Sequence[Sequence[float]]:
        return self.breakpoints

    def validate(self) -> None:
        if not 1 <= len(self.breakpoints) <= 6:
            raise ValueError(f"a table has 1 to 6 dimensions, not {len(self.breakpoints)}")
        super().validate()

    def step(self) -> None:
        self.y = self.look_up(*self.u)
