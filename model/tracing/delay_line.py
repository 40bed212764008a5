"""A delay line during one sample: a ring in memory, with counters that make clearing it needless."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from bittrue.base.errors import BlockError
from bittrue.model.evaluation.named_states import entry_names
from bittrue.model.ir.graph import Memory
from bittrue.model.ir.ops import Number
from bittrue.model.signals import scalars
from bittrue.model.signals.arrays import from_the_end, in_bounds
from bittrue.model.signals.loops import conformed
from bittrue.model.signals.primitives import clip, look_up, maximum, minimum, where
from bittrue.model.signals.signal import Signal, SignalLike, as_signal, data_of, elements_of, holds_signal, shaped
from bittrue.model.tracing.node_store import numbers_in
from bittrue.model.tracing.sample import Gate, Sample


class Ring:
    def __init__(
        self,
        sample: Sample,
        name: str,
        memories: Sequence[Memory],
        initial: Signal,
        gate: Gate,
        check_writable: Callable[[str], None],
    ) -> None:
        """There is a memory for each element of an entry."""
        self._sample = sample
        self._name = name
        self._memories = memories
        self._initial = initial
        self._enable = gate.enable
        self._check_writable = check_writable
        self._newest = sample.cell(f"{name}#newest", Signal(0), gate)
        self._filled = sample.cell(f"{name}#filled", Signal(0), gate)
        self._pushed: list[Signal] = []
        self._fresh: Signal | None = None  # no reset has yet cleared the entries that the run started with
        if scalars.active_builder() or sample.starts:
            self._memories = list(map(self._with_unwritten, memories, numbers_in(initial)))
        if any(len(memory.unwritten) > 1 for memory in self._memories):
            self._fresh = sample.cell(f"{name}#fresh", Signal(False), gate, first=Signal(True)).value

    def _with_unwritten(self, memory: Memory, initial: Number) -> Memory:
        starts = self._sample.starts
        given = [starts.get(name, initial) for name in entry_names(memory)] if starts else []
        if all(value == initial for value in given):
            given = []
        return dataclasses.replace(memory, unwritten=(*given, initial))

    def __len__(self) -> int:
        return self._memories[0].length

    def push(self, value: SignalLike) -> None:
        self._check_writable(self._name)
        pushed = conformed(value, self._initial.shape, self._memories[0].type, f"an entry of {self._name}")
        slot = where(self._newest.value == len(self) - 1, 0, self._newest.value + 1)
        self._newest.assign(slot)
        self._filled.assign(minimum(self._filled.value + 1, len(self)))
        self._pushed.insert(0, pushed)
        if self._enable is not None:
            pushed = where(self._enable, pushed, self._load(slot))
        for memory, element in zip(self._memories, elements_of(pushed), strict=True):
            self._sample.writes.append((memory, slot, Signal(element)))

    def __getitem__(self, ago: "SignalLike | slice") -> Signal:
        """0 is the newest entry, and -1 the oldest. A signal is truncated."""
        if isinstance(ago, slice):
            ago = range(len(self))[ago]
        if not holds_signal(ago) and not np.all(np.abs(np.add(ago, 0.5)) < len(self)):  # type: ignore[arg-type]
            raise BlockError(f"{self._name} holds {len(self)} entries, so it has none at {ago}")
        index = as_signal(clip(from_the_end(ago, len(self)), 0, len(self) - 1))
        entries = [element for one in elements_of(index) for element in elements_of(self._entry(Signal(one)))]
        return in_bounds(shaped(entries, index.shape + self._initial.shape), ago, len(self), self._initial.ndim)

    def _load(self, slot: Signal) -> Signal:
        return shaped([data_of(self._sample.store.load(one, slot)) for one in self._memories], self._initial.shape)

    def _unwritten(self, ago: Signal) -> Signal:
        if self._fresh is None:
            return self._initial
        age = maximum(ago - self._filled.value, 0)
        starts = [data_of(_start(memory, age)) for memory in self._memories]
        return where(self._fresh, shaped(starts, self._initial.shape), self._initial)

    def _entry(self, ago: Signal) -> Signal:
        slot = self._newest.value - ago
        entry = self._load(where(slot < 0, slot + len(self), slot))
        entry = where(ago < self._filled.value, entry, self._unwritten(ago))
        for age, pushed in enumerate(self._pushed):  # memory is written only when the sample ends
            entry = where(ago == age, pushed, entry)
        return entry


def _start(memory: Memory, age: Signal) -> Signal:
    entries = [scalars.constant(value, memory.type) for value in memory.unwritten[:-1] or memory.unwritten]
    if len(set(memory.unwritten[:-1])) <= 1:
        return Signal(entries[0])
    return look_up(entries, age, "start")  # type: ignore[arg-type]
