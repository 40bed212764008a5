"""Arrays that would share memory in NumPy, but are two arrays here. Plain views are NumPy's own.

A row that a signal picks follows its array both ways. An array that is assigned to an output or a state is copied:
once either side is changed in place, the other's entries have two possible values, and are refused if they are used.
"""

import contextlib
import operator
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bittrue.model.signals import scalars

Objects = NDArray[Any]
# Takes an array, and the entries of the other side that have changed.
Follow = Callable[[Objects, Objects, NDArray[np.bool_]], None]

_differs = np.frompyfunc(operator.is_not, 2, 1)


class _Link:
    def __init__(self, source: Objects, copy: Objects, to_source: Follow, to_copy: Follow) -> None:
        self._source, self._copy = source, copy
        self._seen = source.copy(), copy.copy()
        self._to_source, self._to_copy = to_source, to_copy

    def settle(self) -> Objects | None:
        """Brings one side up to date with the other, and returns it."""
        source, copy = self._source, self._copy
        in_source, in_copy = (np.asarray(_differs(now, seen), bool) for now, seen in zip((source, copy), self._seen))  # noqa: B905
        if in_copy.any():
            self._to_source(changed := source, copy, in_copy)
        elif in_source.any():
            self._to_copy(changed := copy, source, in_source)
        else:
            return None
        self._seen = source.copy(), copy.copy()
        return changed


class Aliases:
    """Those of one call of a block's code."""

    def __init__(self) -> None:
        self._links: dict[int, list[_Link]] = defaultdict(list)  # by the id of the array that owns the memory
        self._copies: list[tuple[Objects, Objects]] = []
        self._reshaped: dict[int, Objects] = {}  # owners of memory, by id
        self.changed_a_reshaped_array = False

    def link(self, source: Objects, copy: Objects, to_source: Follow, to_copy: Follow) -> None:
        """`source` has the shape of `copy`, or is the rows of which `copy` is one."""
        link = _Link(source, copy, to_source, to_copy)
        self._copies.append((source, copy))
        for side in (source, copy):
            self._links[id(_owner(side))].append(link)

    def copied(self, source: Objects, copy: Objects, name: str) -> None:
        def spoil(target: Objects, _: Objects, entries: NDArray[np.bool_]) -> None:
            type_ = scalars.type_of(target.flat[0])
            with contextlib.suppress(ValueError):  # read-only all the way down, as in derivative()
                writable = target.view()
                writable.flags.writeable = True
                writable[entries] = scalars.require_builder().unusable(type_, changed_after_assignment(name))

        self.link(source, copy, spoil, spoil)

    def reshaped(self, array: Objects) -> None:
        """Whether that gives a view depends on how NumPy has laid the array out."""
        if array.ndim > 1:
            self._reshaped[id(_owner(array))] = array

    def after_write(self, array: Objects) -> None:
        self.changed_a_reshaped_array |= id(_owner(array)) in self._reshaped
        for link in self._links.get(id(_owner(array)), ()):
            if (changed := link.settle()) is not None:
                self.after_write(changed)

    def origins(self, array: Objects) -> list[set[int]]:
        """For each entry, the addresses at which NumPy might hold it."""
        places = [{place} for place in addresses(array)]
        for source, copy in reversed(self._copies):
            rows = np.reshape(addresses(source), (-1, copy.size)).T.tolist() if copy.size else []
            copied_from = dict(zip(addresses(copy), rows, strict=True))
            places = [{origin for place in some for origin in copied_from.get(place, [place])} for some in places]
        return places


_CURRENT: ContextVar[Aliases | None] = ContextVar("aliases", default=None)


@contextlib.contextmanager
def tracking() -> Iterator[None]:
    """The reference needs none: its indices are plain, and it runs only blocks that tracing has accepted."""
    token = _CURRENT.set(Aliases() if scalars.active_builder() else None)
    try:
        yield
    finally:
        _CURRENT.reset(token)


def current() -> Aliases | None:
    return _CURRENT.get()


def changed_after_assignment(name: str) -> str:
    return (
        f"an array is assigned to {name}, and then one of the two is changed in place, "
        "which in NumPy would change both. Assign a .copy(), or write x = x + ... for x += ..."
    )


def _owner(array: Objects) -> Objects:
    return array if array.base is None else array.base


def addresses(array: Objects) -> list[int]:
    offsets = np.tensordot(array.strides, np.indices(array.shape), 1)
    return (array.ctypes.data + offsets).ravel().tolist()
