"""The mass properties of a rigid body."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from bittrue.anatomy.frames import Frame
from bittrue.anatomy.units import Quantity, in_si, quantity
from bittrue.base.errors import InputError
from bittrue.model.ir.ports import Array

ENTRIES = {"xx": (0, 0), "yy": (1, 1), "zz": (2, 2), "xy": (0, 1), "xz": (0, 2), "yz": (1, 2)}
_MOMENT = "kg*m**2"


def in_metres(given: Any, what: str, *, shape: tuple[int, ...] = (3,)) -> Array:
    """Plain numbers are metres here. One length stands for all that the shape holds."""
    try:
        items = [given] if isinstance(given, str) or np.ndim(getattr(given, "magnitude", given)) == 0 else given
        values = [in_si(one, "m", what) if isinstance(one, str) or hasattr(one, "units") else one for one in items]
        array = np.broadcast_to(np.array(values, dtype=float).squeeze(), shape)
    except InputError:
        raise
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if not np.isfinite(array).all():
        raise InputError(f"{what} must be {'three finite lengths' if shape else 'a length'}, and not {given!r}")
    return array


class _Entry:
    def __set_name__(self, owner: type, name: str) -> None:
        self._place = ENTRIES[name]

    def __get__(self, body: "Inertia | None", owner: type) -> Quantity:
        return self if body is None else body.tensor[self._place]


class Inertia:
    """Mass, centre of mass, and the tensor about that centre, as pint quantities. `+` joins bodies.

    `xx`, `yy`, `zz`, `xy`, `xz` and `yz` are the tensor's entries. The last three are minus the products of inertia.
    `frame` describes the axes of a leg's segments, and is None for a body of your own.

    Args:
        mass: A quantity, text with a unit, or a number of kilograms.
        center: The x, y and z of the centre of mass. Plain numbers are metres.
        tensor: A symmetric 3 by 3 array about that centre. Plain numbers are kg m². Omit it for a point mass.
    """

    xx, yy, zz, xy, xz, yz = _Entry(), _Entry(), _Entry(), _Entry(), _Entry(), _Entry()
    frame: Frame | None = None

    def __init__(self, mass: Any, center: Any, tensor: Any = None) -> None:
        self._mass = float(mass) if isinstance(mass, numbers.Real) else in_si(mass, "kg", "the mass")
        if not 0 <= self._mass < np.inf:
            raise InputError(f"a mass must be finite and not negative, and is {mass}")
        self._center = in_metres(center, "the centre").copy()
        self._tensor = np.zeros((3, 3)) if tensor is None else _checked_tensor(tensor)

    @property
    def mass(self) -> Quantity:
        """The total mass."""
        return quantity(self._mass, "kg")

    @property
    def center(self) -> Quantity:
        """The centre of mass."""
        return quantity(self._center.copy(), "m")

    @property
    def tensor(self) -> Quantity:
        """The inertia tensor about the centre of mass."""
        return quantity(self._tensor.copy(), _MOMENT)

    def about(self, point: Any) -> Quantity:
        """The tensor about another point, by the parallel-axis theorem.

        Args:
            point: Its x, y and z. Plain numbers are metres.
        """
        return quantity(self._about(in_metres(point, "the point")), _MOMENT)

    def gyration(self, moment: Quantity | str) -> Quantity:
        """The radius of gyration.

        Args:
            moment: A moment of inertia, such as `body.xx`, or its name, such as "xx".
        """
        named = isinstance(moment, str) and moment in ENTRIES
        value = self._tensor[ENTRIES[moment]] if named else in_si(moment, _MOMENT, "the moment")
        if value < 0 or self._mass <= 0:
            raise InputError(f"a moment of {value:g} kg m² on a mass of {self._mass:g} kg has no radius of gyration")
        return quantity(float(np.sqrt(value / self._mass)), "m")

    def __add__(self, other: "Inertia") -> "Inertia":
        return joined([self, other]) if isinstance(other, Inertia) else NotImplemented

    def __radd__(self, other: int) -> "Inertia":
        return joined([self]) if other == 0 else NotImplemented  # where sum() starts

    def __repr__(self) -> str:
        entries = ", ".join(f"{name}={self._tensor[place]:.6g}" for name, place in ENTRIES.items())
        center = ", ".join(f"{value:.6g}" for value in self._center)
        frame = f"; {self.frame}" if self.frame else ""
        return f"<{type(self).__name__}: {self._mass:.6g} kg at ({center}) m; {entries} kg m²{frame}>"

    def _about(self, point: Array) -> Array:
        arm = self._center - point
        return np.asarray(self._tensor + self._mass * tensor_of(np.outer(arm, arm)))


def _checked_tensor(given: Any) -> Array:
    try:
        tensor = np.array(given.m_as(_MOMENT) if hasattr(given, "m_as") else given, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"a tensor is a 3 by 3 array in kg m²: {error}") from None
    if tensor.shape != (3, 3):
        raise InputError(f"a tensor is 3 by 3, and this has the shape {tensor.shape}; np.diag takes principal moments")
    if not np.isfinite(tensor).all() or abs(tensor - tensor.T).max() > 1e-9 * abs(tensor).max():
        raise InputError("a tensor must be finite and symmetric")
    return tensor


def tensor_of(second_moments: Array) -> Array:
    return np.eye(3) * float(np.trace(second_moments)) - second_moments


def joined(bodies: Iterable[Inertia]) -> Inertia:
    """With no mass, the centre is zero."""
    parts = list(bodies)
    frames = list(dict.fromkeys(part.frame for part in parts if part.frame))
    if len(frames) > 1:
        raise InputError(f"a body in the {frames[0]}, cannot join one in the {frames[1]}; add them in the leg frame")
    mass = sum(part._mass for part in parts)
    center = sum((part._mass / mass * part._center for part in parts if mass), np.zeros(3))
    whole = Inertia(mass, center, sum((part._about(center) for part in parts), np.zeros((3, 3))))
    whole.frame = next(iter(frames), None)
    return whole
