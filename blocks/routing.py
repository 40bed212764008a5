"""Blocks that join, split and rearrange arrays. They cost nothing in generated code."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

import bittrue.model.language as bt
from bittrue.base.errors import BlockError
from bittrue.blocks.common import Combining, check_count, signal
from bittrue.matlab.functions import is_vector


def _plain(value: bt.Signal) -> bt.Signal:
    return value.reshape(()) if value.size == 1 else value


class Mux(Combining):
    """Joins its inputs into one vector.

    A matrix goes in column by column.

    Args:
        inputs: How many inputs it has.
    """

    inputs: int = 2

    def step(self) -> None:
        self.y = _plain(bt.array([entry for u in self.u for entry in u.T.flatten()]))


class Demux(bt.Block):
    """Splits a vector.

    Args:
        outputs: How many parts there are, of equal length where that can be, and else with the first ones longer. Or a
            list of their lengths, in which those of -1 share the rest.
    """

    outputs: int | Sequence[int] = 2

    u = signal(shape=lambda self: sum(map(abs, self.lengths)))
    y = bt.Numbered(bt.Output(), lambda self: len(self.lengths))

    @property
    def lengths(self) -> Sequence[int]:
        return (-1,) * self.outputs if isinstance(self.outputs, int) else self.outputs

    def validate(self) -> None:
        if isinstance(self.outputs, int):
            check_count(self, "outputs")
        if not self.lengths or any(length < -1 or not length for length in self.lengths):
            raise ValueError(f"outputs is a count, or lengths that are above 0 or -1, not {self.outputs}")

    def step(self) -> None:
        entries, free = self.u.T.flatten(), self.lengths.count(-1)
        spare = len(entries) - sum(length for length in self.lengths if length > 0)
        if spare < free or (spare and not free):
            raise BlockError(f"{len(entries)} entries cannot be split as outputs={self.outputs} says")
        shares = (spare // free + (k < spare % free) for k in itertools.count())
        ends = list(itertools.accumulate(length if length > 0 else next(shares) for length in self.lengths))
        self.y = [_plain(entries[start:end]) for start, end in zip([0, *ends], ends, strict=False)]


class Selector(bt.Block):
    """Picks entries of a vector, or rows and columns of a matrix.

    Args:
        indices: The entries, or a matrix's rows. They count from 0, and may repeat. None picks all.
        columns: A matrix's columns, likewise.
    """

    indices: Sequence[int] | None = (0, 2)
    columns: Sequence[int] | None = None

    u = signal(shape=lambda self: tuple(max(picks or (0,)) + 1 for picks in self.picks[: 2 if self.columns else 1]))
    y = bt.Output()

    @property
    def picks(self) -> list[Sequence[int] | None]:
        return [self.indices, self.columns]

    def validate(self) -> None:
        if any(picks is not None and (not picks or min(picks) < 0) for picks in self.picks):
            raise ValueError("indices and columns are lists of numbers from 0 up, or None for all")

    def step(self) -> None:
        u = self.u
        if self.columns is not None:
            u = u.reshape(u.shape + (1,) * (2 - u.ndim))
        elif u.ndim != 2 or is_vector(u.shape):
            u = u.T.flatten()
        for axis, picks in enumerate(self.picks):
            if picks is not None:
                if max(picks) >= u.shape[axis]:
                    raise BlockError(f"an input of shape {self.u.shape} has no entry {max(picks)}, counted from 0")
                u = u[:, list(picks)] if axis else u[list(picks)]
        if u.ndim == 1 and self.u.ndim == 2:
            u = u.reshape((1, -1) if len(self.u) == 1 else (-1, 1))
        self.y = _plain(u)


class Concatenate(Combining):
    """Joins matrices along an axis.

    A vector counts as a column.

    Args:
        inputs: How many inputs it has.
        axis: 0 stacks their rows, and 1 sets their columns side by side.
    """

    inputs: int = 2
    axis: int = 0

    def validate(self) -> None:
        super().validate()
        check_count(self, "axis", 0, 7)

    def step(self) -> None:
        axes = max(2, self.axis + 1, *(u.ndim for u in self.u))
        pieces = [u.reshape(u.shape + (1,) * (axes - u.ndim)) for u in self.u]
        if len({piece.shape[: self.axis] + piece.shape[self.axis + 1 :] for piece in pieces}) > 1:
            shapes = ", ".join(str(piece.shape) for piece in pieces)
            raise BlockError(f"shapes {shapes} cannot be joined along axis {self.axis}")
        self.y = np.concatenate(pieces, self.axis)


class Reshape(bt.Block):
    """Gives an array another shape.

    Entries are read and written column by column, as in MATLAB.

    Args:
        shape: The new lengths. One may be -1, for the rest.
    """

    shape: Sequence[int] = (-1,)

    u = signal(shape=lambda self: math.prod(map(abs, self.shape)) if self.shape != (-1,) else (2, 2))
    y = bt.Output()

    def validate(self) -> None:
        if not self.shape or self.shape.count(-1) > 1 or any(length < -1 or not length for length in self.shape):
            raise ValueError(f"shape is lengths above 0, of which one may be -1, not {self.shape}")

    def step(self) -> None:
        known = math.prod(map(abs, self.shape))
        if self.u.size % known if -1 in self.shape else self.u.size != known:
            raise BlockError(f"{self.u.size} entries do not fill the shape {self.shape}")
        self.y = _plain(self.u.T.reshape(self.shape[::-1]).T)


class Transpose(bt.Block):
    """Swaps a matrix's rows and columns.

    A vector counts as a column, and so becomes a row.
    """

    u = signal(shape=(2, 2))
    y = bt.Output()

    def step(self) -> None:
        self.y = self.u.reshape(1, -1) if self.u.ndim == 1 else self.u.T
