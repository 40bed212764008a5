"""A solid through a row of ellipses."""

from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator

from bittrue.model.ir.ports import Array

Points = tuple[Array, ...]  # x, y and z, each along its own axis of a grid


class Loft:
    """Stations lie along `axis`, which is y or z. Each has its place, its centre, two half widths, and maybe more.

    The curve through them never overshoots, so that a widest station stays the widest place.
    """

    def __init__(self, axis: int, stations: Array, squareness: float = 2.0) -> None:
        self.axis, self._across, self._squareness = axis, (0, 3 - axis), squareness
        self.span = stations[0, 0], stations[-1, 0]
        self._curve = PchipInterpolator(stations[:, 0], stations[:, 1:])
        self.lower, self.upper = np.full(3, self.span[0]), np.full(3, self.span[1])
        fine = self.at(np.linspace(*self.span, 200))
        for k, other in enumerate(self._across):
            self.lower[other], self.upper[other] = min(fine[k] - fine[k + 2]), max(fine[k] + fine[k + 2])

    def at(self, places: Any, derivative: int = 0) -> Array:
        """A station's numbers, along the first axis. Beyond its ends they are those of the ends."""
        return np.moveaxis(np.asarray(self._curve(np.clip(places, *self.span), derivative), float), -1, 0)

    def near(self, points: Points, margin: float) -> tuple[slice, ...] | None:
        """The part of the grid that it may touch."""
        bounds = zip(points, self.lower - margin, self.upper + margin, strict=True)
        inside = [np.flatnonzero((along >= low) & (along <= high)) for along, low, high in bounds]
        return tuple(slice(k[0], k[-1] + 1) for k in inside) if all(map(len, inside)) else None

    def distance(self, points: Points) -> Array:
        """From the surface, to first order, and negative inside."""
        along, power = points[self.axis], self._squareness
        here, slopes = self.at(along), self.at(along, 1)
        shares = [(points[other] - here[k]) / here[k + 2] for k, other in enumerate(self._across)]
        radius = (abs(shares[0]) ** power + abs(shares[1]) ** power + 1e-18) ** (1 / power)

        # The gradient of `radius` is taken on the surface: further out, a steep taper would make every point seem near.
        surface = [share / radius for share in shares]
        across = [np.sign(share) * abs(share) ** (power - 1) / here[k + 2] for k, share in enumerate(surface)]
        lengthwise = sum(across[k] * (slopes[k] + share * slopes[k + 2]) for k, share in enumerate(surface))
        lateral = (radius - 1) / np.sqrt(across[0] ** 2 + across[1] ** 2 + lengthwise**2 + 1e-30)
        distance: Array = np.maximum(lateral, np.maximum(self.span[0] - along, along - self.span[1]))
        return distance
