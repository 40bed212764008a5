"""What a block shares with its own Python, within a sample and into the next, where plain Python would see a change."""

import itertools
from collections.abc import Iterable, Mapping

import numpy as np

from bittrue.model.definition.block import Block
from bittrue.model.ir.graph import Refusal
from bittrue.model.signals import aliases
from bittrue.model.signals.python_state import PythonState
from bittrue.model.signals.signal import SignalLike, elements_of, objects_of
from bittrue.model.tracing.sample import StateCell


class Sharing:
    """For one block in one sample. Only the trace that tries a block as plain Python would run it needs one."""

    def __init__(self, block: Block, cells: Mapping[str, StateCell]) -> None:
        self._block, self._cells = block, cells
        self._first_arrays = {name: cell.value for name, cell in cells.items() if cell.value.shape}
        self._assigned: dict[str, tuple[object, PythonState]] = {}  # lists and NumPy's arrays, as they were then
        self._cached: dict[str, tuple[object, PythonState]] = {}  # the properties that signals went into

    def assigned(self, name: str, value: SignalLike) -> None:
        self._assigned.pop(name, None)
        if isinstance(value, list | np.ndarray):
            self._assigned[name] = value, PythonState({name: value})

    def cached(self, name: str, value: object) -> None:
        if (state := PythonState({name: value})).belongs_to_a_sample:
            self._cached[name] = value, state

    def check_arrays(self) -> None:
        """When `step` ends."""
        for name in _changed(self._assigned):
            raise self._refusal(aliases.changed_after_assignment(name), name)
        tracked = aliases.current()
        if not tracked or len(self._first_arrays) < 2:
            return
        for name, array in self._first_arrays.items():
            cell = self._cells[name]
            written = [new is not old for new, old in zip(elements_of(array), elements_of(cell.start), strict=True)]
            places = set(itertools.compress(tracked.origins(objects_of(cell.value)), written)) if any(written) else ()
            for other in self._first_arrays if places else ():
                if other != name and any(p in places for p in tracked.origins(objects_of(self._cells[other].value))):
                    raise self._refusal(
                        f"{name} and {other} end the sample as one array, and the next changes {name} in place, "
                        "which in NumPy would change both; assign a .copy()",
                        name,
                        other,
                    )

    def keep_cached(self, running: Block, but: Iterable[str]) -> None:
        """All but the properties that signals went into, which are computed anew in each sample."""
        for name in _changed(self._cached):
            raise self._refusal(
                f"the cached property {name} is made from signals and then changed, so it would be state; "
                "keep what changes in a bt.State",
                name,
            )
        keep(running, self._block, {*but, *self._cached})

    def _refusal(self, message: str, *names: str) -> Refusal:
        return Refusal(message, PythonState({0: self._block}).locate(names)[1])


def keep(running: Block, lasting: Block, but: set[str]) -> None:
    vars(lasting).update({name: value for name, value in vars(running).items() if name not in but})


def _changed(pictured: Mapping[str, tuple[object, PythonState]]) -> list[str]:
    return [name for name, (value, state) in pictured.items() if PythonState({name: value}).values != state.values]
