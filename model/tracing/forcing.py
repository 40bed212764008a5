"""Injected faults during one sample. Every port's value comes through here, in tracing and in the reference alike."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bittrue.base.errors import InputError, unknown
from bittrue.model.definition.block import Block, marked
from bittrue.model.definition.faults import Fault
from bittrue.model.ir.graph import Memory
from bittrue.model.ir.ops import INT_MAX, Type
from bittrue.model.ir.ports import element_names
from bittrue.model.signals import scalars
from bittrue.model.signals.elementary.rounding import round as rounded
from bittrue.model.signals.limits import MAX_DELAY
from bittrue.model.signals.loops import conformed, zero
from bittrue.model.signals.noise import gaussian, key_of
from bittrue.model.signals.primitives import minimum, where
from bittrue.model.signals.signal import Signal, as_python_int, data_of, is_python_int, shaped, type_of_signal
from bittrue.model.signals.user_code import pointing_at_the_user
from bittrue.model.tracing.delay_line import Ring
from bittrue.model.tracing.plan import Plan
from bittrue.model.tracing.sample import Gate, Sample

_LAST = INT_MAX - 1  # where the count of samples stops


class Injected(NamedTuple):
    """A fault whose port has been found."""

    fault: Fault
    path: tuple[str, ...]
    attribute: str
    entry: tuple[int, ...]
    key: str  # of its state
    seed: int


def injected_into(block: Block, dt: float, faults: Sequence[Fault], seed: int = 0) -> Block:
    """Every trace of the copy, and the reference, has these faults."""
    found: list[Injected] = []
    for fault in faults:
        if not samples_of(fault, dt):
            raise InputError(f"the fault {fault} covers no sample, since they are {dt:g} s apart")
        with pointing_at_the_user(type(block).__name__):
            plan = Plan(block, dt)
        name, entry = re.fullmatch(r"(.*?)(?:\[(\d+(?:,\s*\d+)*)\])?", str(fault.port), re.DOTALL).groups()  # type: ignore[union-attr]
        path, attribute = _place(plan, name, fault)
        earlier = sum((one.path, one.attribute, one.fault.kind) == (path, attribute, fault.kind) for one in found)
        entries = tuple(map(int, entry.split(","))) if entry else ()
        found.append(Injected(fault, path, attribute, entries, f"{name}#{fault.kind}{earlier or ''}", seed))
    return marked(block, _injected=tuple(found)) if found or "_injected" in vars(block) else block


def _place(plan: Plan, name: str, fault: Fault) -> tuple[tuple[str, ...], str]:
    """A name of a part may itself have dots."""
    ports = {port.name: attribute for attribute, port in (plan.declared_inputs | plan.output_ports).items()}
    if name in ports:
        return plan.path, ports[name]
    if parts := [part for part in plan.parts if name.startswith(f"{part}.")]:
        part = max(parts, key=len)
        return _place(plan.parts[part], name.removeprefix(f"{part}."), fault)
    if name in plan.parts:
        inner = plan.parts[name]
        own = ", ".join(port.name for port in (inner.declared_inputs | inner.output_ports).values())
        raise InputError(f"the fault {fault} names a part; add a dot and one of its ports: {own}")
    what = unknown("part", name.partition(".")[0], plan.parts) if "." in name else unknown("port", name, ports)
    raise InputError(f"the fault {fault}: {plan.title} has an {what}")


def samples_of(fault: Fault, dt: float) -> range:
    """A time that is rounded to just after a sample is on it."""
    first, stop = (min(time / dt, INT_MAX) for time in (fault.start, fault.end))
    return range(*(math.ceil(time - max(1e-6, 1e-12 * time)) for time in (first, stop)))


def check_spans(faults: Sequence[Fault], steps: int, dt: float) -> None:
    for fault in faults:
        if samples_of(fault, dt).start >= steps:
            last = f"{(steps - 1) * dt:g} s"
            raise InputError(f"the fault {fault} starts after the run's last sample, at {last}; give more --steps")


def faults_at(plan: Plan, attribute: str) -> list[Injected]:
    injected: Sequence[Injected] = vars(plan.block).get("_injected", ())
    return [one for one in injected if (one.path, one.attribute) == (plan.path, attribute)]


class Forcing:
    """The faults of one block. They sit on the wires outside it, and so run whenever the block around it does."""

    def __init__(self, plan: Plan, sample: Sample, repeated: bool) -> None:
        """One that is `repeated` runs in a solver's stage or in a loop, where no state can move."""
        self._plan, self._sample, self._repeated = plan, sample, repeated
        self._enable, self._any = sample.gate.enable, sample.faulted and vars(plan.block).get("_injected")

    def applied(self, attribute: str, value: Signal, *, again: bool = False) -> Signal:
        """`again` is for a value that has moved since the sample began."""
        for one in faults_at(self._plan, attribute) if self._any else ():
            tick = self._sample.clock("faults", Signal(0), lambda tick: minimum(tick + 1, _LAST))
            span, type_ = samples_of(one.fault, self._sample.dt), type_of_signal(value)
            active = (tick >= span.start) & (tick < span.stop if span.stop < INT_MAX else True)
            if one.fault.kind != "delay" and (one.fault.kind != "stuck" or one.fault.value is not None):
                forced = conformed(_changed(one, value, tick), value.shape, type_, f"the fault {one.fault}")
            else:
                forced = self._past(one, value, active, self._repeated or again)
            forced = where(active & _entries(one, value.shape), forced, value)
            value = as_python_int(forced) if is_python_int(value) else forced
        return value

    def _past(self, one: Injected, value: Signal, active: Signal, again: bool) -> Signal:
        """It is found once a sample, and holds between samples."""
        sample, type_, gate = self._sample, type_of_signal(value), Gate(self._enable)
        if again and one.key in sample.forced:
            return sample.forced[one.key]
        if again or f"{one.key}#known" in sample.cells:
            raise InputError(
                f"the fault {one.fault} needs the port's past, which a part has only if step() calls it once a sample"
            )
        known = sample.cell(f"{one.key}#known", Signal(False), gate)
        kept = sample.cell(one.key, conformed(zero(type_), value.shape, type_, ""), gate)
        kept.assign(where(known.value, kept.value, value))
        known.assign(active if one.fault.kind == "stuck" else True)
        past = kept.value.copy() if one.fault.kind == "stuck" else self._delayed(one, value, kept.value.copy())
        if not sample.rehearsed:
            sample.forced[one.key] = past
        return past

    def _delayed(self, one: Injected, value: Signal, first: Signal) -> Signal:
        """Before the run began, the port had its first value."""
        period = self._plan.period / self._plan.slower
        exact = one.fault._size / period
        if exact >= MAX_DELAY // value.size - 1 or not math.isclose(exact, round(exact), rel_tol=1e-9):
            most = f"{MAX_DELAY // value.size - 2:,}"
            raise InputError(f"the fault {one.fault} must delay by whole samples of {period:g} s, up to {most} of them")
        is_bool = type_of_signal(value) is Type.BOOL  # which no memory holds
        value, first = (value.astype(int), first.astype(int)) if is_bool else (value, first)
        memories = [
            Memory(name, round(exact) + 1, type_of_signal(value)) for name in element_names(one.key, value.shape)
        ]
        ring = Ring(self._sample, one.key, memories, first, Gate(self._enable), lambda _: None)
        ring.push(value)
        return ring[-1] != 0 if is_bool else ring[-1]


def _entries(one: Injected, shape: tuple[int, ...]) -> Signal | bool:
    if not one.entry:
        return True
    if len(one.entry) > len(shape) or any(k >= length for k, length in zip(one.entry, shape, strict=False)):
        raise InputError(f"the fault {one.fault} names an entry that a port of shape {shape} does not have")
    chosen = np.zeros(shape, bool)
    chosen[one.entry] = True
    return chosen  # type: ignore[return-value]


def _changed(one: Injected, value: Signal, tick: Signal) -> Signal:
    """What the faults that need no past make of a value."""
    fault, type_ = one.fault, type_of_signal(value)
    if fault.kind == "dropout":
        return zero(type_)
    if fault.kind == "stuck":
        return _constant(fault, type_)
    if type_ is Type.BOOL or type_.members:
        raise InputError(f"the fault {fault} is for a number, and its port is {type_}; use stuck, dropout or delay")
    size, real = float(fault._size), value.astype(float)
    if fault.kind == "noise":
        keys = (key_of(str(one.seed), one.key, entry) for entry in range(value.size))
        real = real + size * shaped([data_of(gaussian(key, tick)) for key in keys], value.shape)
    else:
        real = real + size if fault.kind == "offset" else real * size
    return real if type_ is Type.FLOAT else rounded(real).astype(type_)


def _constant(fault: Fault, type_: Type) -> Signal:
    value = fault.value
    if type_.members:
        members = dict(type_.members)
        if members.get(str(value), value) not in members.values():
            raise InputError(f"the fault {fault} has an {unknown('mode', str(value), members)}")
        value = members.get(str(value), value)
    elif type_ is Type.BOOL:
        value = {"true": 1, "false": 0}.get(str(value).lower(), value)
    low, high = (0, 1) if type_ is Type.BOOL else (type_.low, type_.high) if type_.integer else (0, 0)
    if not isinstance(value, int | float) or (
        type_ is not Type.FLOAT and not (low <= value <= high and value % 1 == 0)
    ):
        raise InputError(f"the fault {fault} has a value that its port, which is {type_}, cannot hold")
    number = float(value) if type_ is Type.FLOAT else bool(value) if type_ is Type.BOOL else int(value)
    return Signal(scalars.constant(number, type_))
