"""What a block shares with its own Python, within a sample and into the next, where plain Python would see a change."""

from collections.abc import Iterable, Mapping

import numpy as np

from bittrue.model.definition.block import Block
from bittrue.model.ir.graph import Refusal
from bittrue.model.signals import aliases
from bittrue.model.signals.python_state import PythonState
from bittrue.model.signals.signal import Signal, SignalLike, elements_of, objects_of
from bittrue.model.tracing.sample import StateCell


class Sharing:
    """For one block in one sample. Only the trace that tries a block as plain Python would run it needs one."""

    def __init__(self, block: Block, cells: Mapping[str, StateCell]) -> None:
        self._block, self._cells = block, cells
        self._first_arrays = {name: cell.value for name, cell in cells.items() if cell.value.shape}
        self._assigned: dict[str, tuple[object, PythonState]] = {}  # lists and NumPy's arrays, as they were then
        self._scattered: list[str] = []  # states that NumPy does not hold row by row
        self._cached: dict[str, tuple[object, PythonState]] = {}  # the properties that signals went into

    def assigned(self, name: str, value: SignalLike) -> None:
        self._assigned.pop(name, None)
        is_matrix = name in self._cells and isinstance(value, Signal) and value.ndim > 1
        if is_matrix and not objects_of(value).flags.c_contiguous:
            self._scattered.append(name)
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
        assert tracked
        for name in self._scattered if tracked.changed_a_reshaped_array else ():
            raise self._refusal(
                f"{name} is assigned a transposed or sliced array, so in NumPy ravel() and reshape() may give copies "
                "where an array that is changed in place needs views; assign a .copy()",
                name,
            )
        if pair := self._later_one_array(tracked):
            raise self._refusal(
                f"{pair[0]} and {pair[1]} become one array, and a later sample changes {pair[0]} in place, "
                "which in NumPy would change both; assign a .copy()",
                *pair,
            )

    def _later_one_array(self, tracked: aliases.Aliases) -> tuple[str, str] | None:
        """A state that is changed in place, and one that shares its memory. It looks some samples ahead."""
        names: dict[int, str] = {}  # of the states' entries, by the address that each has as the sample begins
        written = []
        for name, array in self._first_arrays.items():
            pairs = zip(elements_of(array), elements_of(self._cells[name].start), strict=True)
            for entry, (new, old) in zip(aliases.addresses(objects_of(array)), pairs, strict=True):
                names[entry] = name
                if new is not old:
                    written.append(entry)
        if not written or len(self._first_arrays) < 2:
            return None
        ends = [some for name in self._first_arrays for some in tracked.origins(objects_of(self._cells[name].value))]
        memory: dict[int, set[object]] = {entry: {entry} for entry in names}
        for sample in range(2 * len(self._first_arrays)):
            memory = {
                entry: {place for origin in origins for place in memory.get(origin, [(sample, origin)])}
                for entry, origins in zip(names, ends, strict=True)
            }
            writers = {place: names[entry] for entry in written for place in memory[entry]}
            for entry, name in names.items():
                for place in memory[entry]:
                    if writers.get(place, name) != name:
                        return writers[place], name
        return None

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


def keep_of_part(running: Block, lasting: Block) -> None:
    """What its parent has read of its cached properties, but for those that tunables went into."""
    new = vars(running).keys() - vars(lasting).keys()
    traced = {name for name in new - {"_step_part"} if PythonState({name: vars(running)[name]}).belongs_to_a_sample}
    keep(running, lasting, {"_step_part", *traced})


def _changed(pictured: Mapping[str, tuple[object, PythonState]]) -> list[str]:
    return [name for name, (value, state) in pictured.items() if PythonState({name: value}).values != state.values]
