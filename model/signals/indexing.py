"""Reading and assigning entries, at fixed positions or at those that signals give."""

import functools
import itertools
import operator
from typing import Any

import numpy as np

from bittrue.base.errors import BlockError
from bittrue.model.signals import aliases, scalars
from bittrue.model.signals.aliases import Objects
from bittrue.model.signals.arrays import from_the_end, in_bounds
from bittrue.model.signals.dtypes import spelled_type, widens
from bittrue.model.signals.primitives import clip, where
from bittrue.model.signals.signal import (
    Signal,
    SignalLike,
    are_literals,
    as_signal,
    data_of,
    elementwise,
    from_objects,
    holds_signal,
    objects_of,
    read_only,
    typed,
)


def read(array: Signal, key: Any) -> Signal:
    """For a key that holds a signal."""
    entries, indices = _moving_axes_first(array, key)
    picked = Signal(entries)
    for index in indices:
        picked = _row(picked, index)
    return picked


def assign(array: Signal, key: Any, value: SignalLike) -> None:
    if not array.shape:
        raise BlockError("a scalar signal has no entries to assign; start from bt.zeros(shape)")
    entries, given = objects_of(array), as_signal(value)
    if not entries.flags.writeable:
        raise BlockError("an input, or anything of the block in derivative(), is read-only; change a .copy() of it")
    own, new = (scalars.common_type(objects_of(side).flat[:1]) for side in (array, given))
    if own.kind == "word" and are_literals(value):
        given = typed(value, own)
    elif not widens(new, own):
        raise BlockError(
            f"this array holds {own}s, and was given a {new}; "
            f"make it with dtype={spelled_type(new)}, or convert the value with .astype({spelled_type(own)})"
        )
    given = elementwise(lambda element: scalars.convert(element, own), given)
    if isinstance(key, Signal) and key.dtype.kind == "b" and key.shape == array.shape and not given.shape:
        entries[...] = data_of(where(key, given, array))
    elif holds_signal(key):
        _assign_rows(*_moving_axes_first(array, key), given)
    elif given.shape and type(entries[key]) is not np.ndarray:
        raise BlockError(f"one entry cannot take an array of shape {given.shape}")
    else:
        entries[key] = data_of(given)
    if tracked := aliases.current():
        tracked.after_write(entries)


def _moving_axes_first(array: Signal, key: Any) -> tuple[Objects, list[Signal]]:
    """A view without the key's fixed parts, and the signals that index its first axes."""
    parts = key if isinstance(key, tuple) else (key,)
    if not array.shape:
        raise BlockError("a scalar signal has no entries; declare the port with shape=")
    for part in parts:
        is_index = isinstance(part, Signal) and not part.shape and part.dtype.kind != "b"
        if not (is_index or type(part) is int or isinstance(part, slice | np.integer)):
            raise BlockError(
                "a signal can index only as a single number, beside whole numbers and slices; "
                "read with bt.take(values, index), and choose by a condition with bt.where"
            )
    entries = objects_of(array)[tuple(slice(None) if isinstance(part, Signal) else part for part in parts)]
    kept = [part for part in parts if isinstance(part, Signal | slice)]
    axes = [axis for axis, part in enumerate(kept) if isinstance(part, Signal)]
    return np.moveaxis(entries, axes, range(len(axes))), [kept[axis] for axis in axes]  # type: ignore[misc]


def _position(index: Signal, length: int) -> Signal:
    return in_bounds(clip(from_the_end(index, length), 0, length - 1), index, length, 0)


def _taken(entries: Objects, index: Signal) -> Signal:
    return as_signal(np.take(Signal(entries), index, axis=0))


def _row(array: Signal, index: Signal) -> Signal:
    """As in NumPy, it is a view: a change to the row or to the array shows in both."""
    entries, builder = objects_of(array), scalars.active_builder()
    if not builder:
        return from_objects(entries[data_of(_position(index, len(entries)))])
    row, tracked = _taken(entries, index).copy(), aliases.current()
    if not row.shape or not tracked or not entries.flags.writeable:
        return read_only(row)
    loops = set(builder.open_loops)

    def to_array(target: Objects, source: Objects, changed: Any) -> None:
        columns = target[:, changed]
        _assign_rows(columns, [index], Signal(source[changed]))
        target[:, changed] = columns

    def to_row(target: Objects, source: Objects, changed: Any) -> None:
        if loops.issubset(builder.open_loops):
            target[changed.any(0)] = data_of(_taken(source[:, changed.any(0)], index))

    tracked.link(entries, data_of(row), to_array, to_row)
    return row


def _assign_rows(entries: Objects, indices: list[Signal], value: Signal) -> None:
    lengths, shape = entries.shape[: len(indices)], entries.shape[len(indices) :]
    if np.broadcast_shapes(shape, value.shape) != shape:
        raise BlockError(f"entries of shape {shape} cannot take an array of shape {value.shape}")
    positions = list(map(_position, indices, lengths))
    if not scalars.active_builder():
        entries[tuple(map(data_of, positions))] = data_of(value)
        return
    for index, length in zip(indices, lengths, strict=True):
        value = in_bounds(value, index, length, 0)
    for place in itertools.product(*map(range, lengths)):
        here = functools.reduce(operator.and_, map(operator.eq, positions, place))
        entries[place] = data_of(where(here, value, from_objects(entries[place])))
