"""Mass properties as a sum over cuboid cells. It knows nothing of anatomy."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bittrue.anatomy.inertia import Inertia, in_metres, joined, tensor_of
from bittrue.base.errors import InputError
from bittrue.model.ir.ports import Array

Field = Callable[[Array, Array, Array], Any]
_SLAB_POINTS = 1 << 17
_MOST_POINTS, _MOST_IN_A_LAYER = 10**10, 1 << 24


class Cells(NamedTuple):
    """A row for each."""

    position: Array
    size: Array
    density: Array

    def inertia(self) -> Inertia:
        masses = self.density * self.size.prod(axis=1)
        center = masses @ self.position / mass if (mass := masses.sum()) else np.zeros(3)
        arms = self.position - center
        second_moments = (arms.T * masses) @ arms + np.diag(masses @ self.size**2 / 12)
        return Inertia(mass, center, tensor_of((second_moments + second_moments.T) / 2))


@dataclass(frozen=True)
class Grid:
    """Cells between these edges along x, y and z. Each is sampled at `samples` points along each axis."""

    edges: tuple[Array, ...]
    samples: int = 1

    @classmethod
    def filling(cls, lower: Array, upper: Array, step: Array, samples: int) -> "Grid":
        """Whole steps from `lower`; the last cell along each axis stops at `upper`."""
        counts = [max(1, math.ceil(min(count, _MOST_POINTS) - 1e-9)) for count in (upper - lower) / step]
        if math.prod(counts) * samples**3 > _MOST_POINTS or counts[0] * counts[2] * samples**3 > _MOST_IN_A_LAYER:
            raise InputError(f"a grid of {' by '.join(map(str, counts))} cells is too fine; is the step in metres?")
        spans = zip(lower, upper, step, counts, strict=True)
        return cls(tuple(np.append(low + size * np.arange(count), high) for low, high, size, count in spans), samples)

    def slabs(self) -> Iterator[tuple[slice, "Grid"]]:
        """Layers along y, few enough at a time to bound memory."""
        x, y, z = self.edges
        layers = max(1, _SLAB_POINTS // ((len(x) - 1) * (len(z) - 1) * self.samples**3))
        for first in range(0, len(y) - 1, layers):
            yield slice(first, first + layers), Grid((x, y[first : first + layers + 1], z), self.samples)

    def points(self) -> tuple[Array, ...]:
        """Arrays for x, y and z that broadcast to all the samples."""
        offsets = (np.arange(self.samples) + 0.5) / self.samples
        return np.ix_(*((edges[:-1, None] + np.diff(edges)[:, None] * offsets).ravel() for edges in self.edges))

    def cells(self, sampled: Any) -> Cells:
        """Those that hold anything, each with the mean of its samples."""
        shape = [size for edges in self.edges for size in (len(edges) - 1, self.samples)]
        density = (
            _densities(sampled, tuple(points.size for points in self.points())).reshape(shape).mean(axis=(1, 3, 5))
        )
        filled = list(zip(self.edges, np.nonzero(density), strict=True))
        position = np.stack([(edges[k] + edges[k + 1]) / 2 for edges, k in filled], axis=1)
        return Cells(position, np.stack([np.diff(edges)[k] for edges, k in filled], axis=1), density[density != 0])

    def cells_of(self, field: Field) -> Iterator[Cells]:
        return (slab.cells(field(*slab.points())) for _, slab in self.slabs())


def integrate_density(density: Field, lower: Any, upper: Any, step: Any, *, samples: int = 1) -> Inertia:
    """The mass properties of a density field within a box. Each length is one value or three, in metres by default.

    Args:
        density: A function of x, y and z, which are arrays in metres that broadcast together. It returns kg/m³.
        lower: The box's lowest corner.
        upper: The opposite corner. The last cells stop there.
        step: The size of a cell.
        samples: How many points a cell averages along each axis.
    """
    lower, upper = in_metres(lower, "the lower corner"), in_metres(upper, "the upper corner")
    if not (upper > lower).all():
        raise InputError(f"the upper corner {upper.tolist()} must be above the lower {lower.tolist()} on every axis")
    if not isinstance(samples, int | np.integer) or samples < 1:
        raise InputError(f"samples must be a whole number from 1 up, and not {samples!r}")
    if not callable(density):
        raise InputError("the density is a function of x, y and z; for an array, there is bt.integrate_voxels")
    if ((steps := _sizes(step, "the step")) > 1.001 * (upper - lower)).all():
        raise InputError(f"a step of {step!r} is larger than the whole box; plain numbers are metres")
    grid = Grid.filling(lower, upper, steps, int(samples))
    return joined(cells.inertia() for cells in grid.cells_of(density))


def integrate_voxels(density: ArrayLike, size: Any, origin: Any = 0.0) -> Inertia:
    """The mass properties of a voxel array. Each length is one value or three, in metres by default.

    Args:
        density: An array of kg/m³, indexed by x, y and z. Masked voxels are empty.
        size: The size of a voxel.
        origin: The outer corner of the first voxel.
    """
    try:
        voxels: Any = density if hasattr(density, "shape") else np.asarray(density)
    except ValueError as error:
        raise InputError(f"voxels are an array with three axes: {error}") from None
    if len(voxels.shape) != 3 or 0 in voxels.shape:
        raise InputError(f"voxels are an array with three axes, and these have the shape {voxels.shape}")
    axes = zip(in_metres(origin, "the origin"), _sizes(size, "a voxel's size"), voxels.shape, strict=True)
    grid = Grid(tuple(start + width * np.arange(count + 1) for start, width, count in axes))
    return joined(slab.cells(voxels[:, layers]).inertia() for layers, slab in grid.slabs())


def _sizes(given: Any, what: str) -> Array:
    if not ((sizes := in_metres(given, what)) > 0).all():
        raise InputError(f"{what} must be above 0, and is {given!r}")
    return sizes


def _densities(values: Any, shape: tuple[int, ...]) -> Array:
    try:
        plain = values.m_as("kg/m**3") if hasattr(values, "m_as") else values
        array = np.broadcast_to(
            np.asarray(np.ma.filled(plain, 0)).astype(float, casting="same_kind", copy=False), shape
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"a density is a real number of kg/m³ for each point: {error}") from None
    if not (valid := np.isfinite(array) & (array >= 0)).all():
        raise InputError(f"a density must be finite and not negative, and one is {array[~valid][0]:g}")
    return array
