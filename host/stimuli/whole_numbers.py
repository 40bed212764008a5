"""Values for inputs that are no floats: each is taken exactly, or refused."""

import enum
import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bittrue.base.errors import InputError, unknown
from bittrue.base.spool import Rows, stretches
from bittrue.model.ir.ports import Array, Port

_EXACT_DOUBLES = 2**53  # below this, a whole double is the integer that was written


def _trouble(port: Port, value: object) -> str:
    if members := port.type.members:
        listed = ", ".join(f"{name} ({number})" for name, number in members)
        return f"input {port.name} takes {listed:.300}, and is {value}"
    return f"input {port.name} takes whole numbers from {port.type.low} to {port.type.high}, and is {value}"


def check_whole(port: Port, table: Rows, place: Callable[[int], str] = lambda sample: "") -> None:
    """`table` has a row for each sample, or one dimension for a held value. Wide cells are checked as they are made."""
    if port.real or port.wide:
        return
    is_held = isinstance(table, np.ndarray) and table.ndim == 1
    rows, type_ = table[:][None] if is_held else table, port.type
    for stretch in stretches(len(rows), port.size):
        values = rows[stretch]
        if type_.members:
            wrong = ~np.isin(values, [number for _, number in type_.members])
        else:
            wrong = np.clip(np.rint(values), type_.low, type_.high) != values
        for row, column in np.argwhere(wrong)[:1]:
            sample = stretch.start + row
            when = "" if is_held else f" at sample {sample}"
            raise InputError(f"{place(sample)}{_trouble(port, f'{values[row, column]:.16g}')}{when}")


def wide_integer(port: Port, value: Any) -> int:
    """From an integer, a Decimal, or a float that cannot have lost a digit."""
    if not math.isfinite(min(max(value, -1e30), 1e30)) or not port.type.low <= value <= port.type.high or value % 1:
        raise InputError(_trouble(port, f"{value!s:.40}"))
    if isinstance(value, float) and abs(value) >= _EXACT_DOUBLES:
        raise InputError(f"input {port.name} is given the float {value:g}, which may have lost digits; give an integer")
    return int(value)


def member_value(port: Port, member: Any) -> float:
    """From a member, its name or its value."""
    values = dict(port.type.members)
    if isinstance(member, enum.Enum):
        if type(member).__name__ != port.type.name or member.name not in values:
            raise InputError(f"input {port.name} takes a {port.type}, and is given {member!r}")
        return values[member.name]
    if not isinstance(member, str):
        return float(member)
    if (name := str(member)) not in values and (name := name.removeprefix(f"{port.type}.")) not in values:
        raise InputError(f"input {port.name} is given an {unknown(str(port.type), name[:40], values)}")
    return values[name]


def exact_cells(port: Port, entry: Any) -> Array | None:
    """For a wide word or a mode, in the entry's shape. None if that holds anything else."""
    if isinstance(entry, np.ndarray) and entry.dtype.kind in "iub" and entry.size:
        for end in (entry.min(), entry.max()) if port.wide else ():
            wide_integer(port, int(end))
        return port.cells(entry)
    objects: NDArray[Any] = np.array(entry, object)
    items = [item.item() if isinstance(item, np.generic) else item for item in objects.flat]
    kinds = (numbers.Real, enum.Enum, str) if port.type.members else numbers.Real
    if not all(isinstance(item, kinds) for item in items):
        return None
    read = member_value if port.type.members else wide_integer
    return port.cells([read(port, item) for item in items]).reshape(objects.shape)
