"""The mass properties of a body that arrives cell by cell."""

import numpy as np

import bittrue.model.language as bt
from bittrue.blocks.common import in_binary64


class MassProperties(bt.Block):
    """Running mass, centre of mass and inertia tensor of a stream of cuboid cells.

    Each sample adds one cell, whose edges lie along the axes. While reset is true, that cell starts a new body.
    A negative density cuts a hole. If that leaves no mass, the centre is NaN until the next reset.
    """

    position = bt.Input(shape=(3,), unit="m", format="Q4.44")
    size = bt.Input(shape=(3,), unit="m", format="Q4.44")
    density = bt.Input(unit="kg/m^3", format="Q16.32")
    reset = bt.Input(dtype=bool)
    mass = bt.Output(unit="kg", format="Q16.24")
    center = bt.Output(unit="m", format="Q4.28")
    inertia = bt.Output(unit="kg m^2", format="Q16.32")

    total = bt.State(0.0)
    mean = bt.State(np.zeros(3))
    squares = bt.State(np.zeros(3))  # second moments about the mean: xx, yy, zz
    products = bt.State(np.zeros(3))  # xy, yz, zx

    def step(self) -> None:
        before, mean, squares, products = (
            bt.where(self.reset, 0.0, state) for state in (self.total, self.mean, self.squares, self.products)
        )
        cell = self.density * np.prod(self.size)
        self.total = before + cell
        empty = self.total == 0.0

        # Moments about the running mean lose no digits to a body that lies far from the origin.
        share = cell / bt.where(empty, 1.0, self.total)
        arm = self.position - mean
        weighted = before * share * arm
        cancelled = abs(self.total) < abs(cell) * (2.0**-30 if in_binary64() else 2.0**-14)
        bt.warn_if(cancelled, "a cell cancels all the mass so far, which leaves no centre; add holes after their body")
        self.mean = bt.where(cancelled, np.nan, bt.where(empty, 0.0, mean + share * arm))
        self.squares = squares + (weighted * arm + cell / 12.0 * (self.size * self.size))
        self.products = products + weighted * np.roll(arm, -1)

        (xx, yy, zz), (xy, yz, zx) = self.squares, 0.0 - self.products
        self.mass, self.center = self.total, self.mean
        self.inertia = [[yy + zz, xy, zx], [xy, xx + zz, yz], [zx, yz, xx + yy]]

    def stimulus(self) -> bt.Stimulus:
        """Two bodies, each a turn and a half of a spring."""
        k = np.arange(60)
        angle = np.pi * k / 10
        return {
            "position": np.stack([0.05 * np.cos(angle), 0.004 * k, 0.05 * np.sin(angle)], axis=1),
            "size": [0.02, 0.015, 0.01],
            "density": 1000.0 + 10.0 * k,
            "reset": k % 30 == 0,
        }
