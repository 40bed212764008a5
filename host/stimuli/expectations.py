"""From whatever a user gives as expected outputs to recordings, on the run's clock and in its ports' units."""

import math
import numbers
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from bittrue.base.errors import InputError, unknown
from bittrue.base.files import PathLike
from bittrue.host.results.frames import is_frame, signals_of
from bittrue.host.results.trace import Trace
from bittrue.host.stimuli import units
from bittrue.host.stimuli.files.base import StimulusFile
from bittrue.host.stimuli.files.channels import Channel, ChannelFile
from bittrue.host.stimuli.files.headings import NO_TIME, Wanted, count_known
from bittrue.host.stimuli.files.opening import file_and_sheet, open_stimulus
from bittrue.host.stimuli.spelling import split_list
from bittrue.host.stimuli.stimulus import TIME, column_name, table_of
from bittrue.model.ir.ports import Array, Port
from bittrue.model.tracing.tracer import EVERY_PORT

Expected: TypeAlias = Mapping[str, Any] | PathLike | None
Allowed: TypeAlias = float | str | Mapping[str, float | str] | None
ON_A_SAMPLE = 1e-6  # of a step


@dataclass(frozen=True)
class Expectation:
    """What one signal should be."""

    port: Port
    at: Array  # in samples of the run, rising; they may lie between those, and beyond them
    cells: Array  # a row for each
    allowed: tuple[float, float] | None  # where the user has said: an amount, and a share of the peak
    leeway: float  # the tolerance in time, in samples
    exact: bool  # these are values that the user wrote, and no measurement

    @property
    def name(self) -> str:
        return f"{self.port.name} is as expected"


@dataclass(frozen=True)
class RunClock:
    dt: float
    steps: int
    start: float = 0.0  # what the stimulus calls the time of its first sample


def layers_of(given: Expected) -> tuple[Any, dict[str, Any]]:
    """A recording or None, and what is said of single signals."""
    if not isinstance(given, Mapping) or isinstance(given, Trace) or is_frame(given):
        return given, {}
    return given.get(EVERY_PORT), {name: entry for name, entry in given.items() if name != EVERY_PORT}


def file_of(given: Expected) -> str | None:
    recording, _ = layers_of(given)
    return str(file_and_sheet(recording)[0]) if isinstance(recording, str | os.PathLike) else None


def expectations(
    given: Expected, allowed: Allowed, time_tol: float | None, ports: Sequence[Port], clock: RunClock
) -> tuple[list[Expectation], list[str]]:
    """With any warnings. `ports` are the outputs and probes."""
    recording, entries = layers_of(given)
    known = {port.name: port for port in ports}
    if recording is None and not entries and (allowed not in (None, {}) or time_tol is not None):
        raise InputError("a tolerance is given for expected outputs, and none are; name a recording with --expect")
    if time_tol is not None and not (isinstance(time_tol, numbers.Real) and 0 <= time_tol < math.inf):
        raise InputError(f"the tolerance in time must be a number of seconds, 0 or more, and not {time_tol!r}")
    for name in (name for name in entries if name not in (TIME, *known)):
        raise InputError(f"expected names an {unknown('output', str(name), known)}")
    columns = {name: text for name, entry in entries.items() if (text := column_name(entry))}
    if recording is None and columns:
        raise InputError(f"{next(iter(columns))} is given a column, and there is no file of expected outputs")
    if recording is None and TIME in entries:
        recording, entries = entries, {}
    written = {known[name]: entry for name, entry in entries.items() if name not in (TIME, *columns)}
    found = {
        port: (np.arange(float(clock.steps)), _written(port, entry, clock.steps)) for port, entry in written.items()
    }
    warnings: list[str] = []
    if recording is not None:
        try:
            others = [port for port in ports if port not in written]
            found |= _recorded(recording, columns, entries.get(TIME), others, clock, warnings)
        except InputError as error:
            raise InputError(_of_outputs(str(error))) from None
    by_port = dict(allowed) if isinstance(allowed, Mapping) else {EVERY_PORT: allowed}
    for name in sorted(by_port.keys() - {EVERY_PORT, *(port.name for port in found)}, key=str):
        raise InputError(
            f"a tolerance is given for an {unknown('expected output', str(name), [p.name for p in found])}"
        )
    limits = {port: _allowance(by_port.get(port.name, by_port.get(EVERY_PORT))) for port in found}
    leeway = (time_tol or 0.0) / clock.dt
    made = [Expectation(port, *found[port], limits[port], leeway, port in written) for port in ports if port in found]
    return made, list(map(_of_outputs, warnings))


def _of_outputs(message: str) -> str:
    """The readers speak of a stimulus."""
    message = message.replace("or give --dt, or --stimulus", "or --stimulus").replace("--stimulus", "--expect")
    return re.sub(r"\b(the|The) input\b", r"\1 output", message)


def _allowance(given: object) -> tuple[float, float] | None:
    if given is None:
        return None
    try:
        amount = float(str(given).strip().removesuffix("%"))
    except ValueError:
        amount = math.nan
    if not amount >= 0:
        raise InputError(
            f'a tolerance is a number of 0 or more, or a share of the peak such as "2%", and not {given!r}'
        )
    return (0.0, amount / 100) if str(given).strip().endswith("%") else (amount, 0.0)


def _written(port: Port, entry: Any, steps: int) -> Array:
    if np.shape(entry) not in ((), port.shape, (steps, *port.shape)):
        shape = steps, *port.shape
        raise InputError(f"the output {port.name} has shape {shape}, and expected has {np.shape(entry)} for it")
    try:
        return np.broadcast_to(table_of(port, entry), (steps, port.size))
    except InputError as error:
        raise InputError(f"expected: {str(error).removeprefix('input ')}") from None


def _opener(recording: Any) -> Callable[[Wanted], StimulusFile]:
    if isinstance(recording, str | os.PathLike):
        return lambda wanted: open_stimulus(recording, wanted)
    if is_frame(recording):
        signals, stated = signals_of(recording)
    elif isinstance(recording, Trace):
        signals = {name: v.astype(str) if v.dtype == object else v for name, v in recording.items()}
        stated = {name: recording._port(name).unit for name in signals}
    elif isinstance(recording, Mapping):
        signals, stated = {name: np.asarray(values) for name, values in recording.items()}, {}
    else:
        raise InputError(f"expected is a file, a DataFrame, a trace or a dict of outputs, and not {recording!r:.60}")
    channels = [Channel(name, values.view, unit=stated.get(name, "")) for name, values in signals.items()]
    return lambda wanted: ChannelFile(Path("the recording"), channels, wanted)


def _recorded(
    recording: Any, columns: Mapping[str, str], time: Any, ports: Sequence[Port], clock: RunClock, warnings: list[str]
) -> dict[Port, tuple[Array, Array]]:
    if time is not None and TIME not in columns and not (isinstance(time, str) and time == NO_TIME):
        raise InputError(f"with a recording, t is column:NAME, 'column:NAME [UNIT]' or {NO_TIME}, and not {time!r:.40}")
    names = {
        p: split_list(columns[p.name]) if p.name in columns and p.size > 1 else [columns.get(p.name, p.name)]
        for p in ports
    }
    own = [port.name for port in ports if port.name not in columns]
    file = _opener(recording)(Wanted([n for some in names.values() for n in some], columns.get(TIME, time), own))
    held = [port for port in ports if port.name in columns or _has(file, port)]
    if not held:
        raise InputError(
            f"{file.name} has none of the outputs {', '.join(own):.200}; it has {', '.join(file.headings.texts):.200}. "
            f"Name its {file.headings.noun}, as in --expect {ports[0].name}=column:NAME"
        )
    timelines = file.timelines()
    if not timelines and time is None and (doubt := file.doubt()):
        raise InputError(doubt)
    found = {}
    for port, table in file.values({port: names[port] for port in held}).items():
        cells, times = table[:], file.times_of(port) or next(iter(timelines), None)
        # A recording shares the stimulus's clock, unless it counts from 0, as a trace does.
        start = clock.start if times and times.seconds[0] else 0.0
        if times is None:
            at = np.arange(float(len(cells) if cells.ndim == 2 else clock.steps))
        else:
            at = (times.unrounded().seconds - start) / clock.dt
            at = np.where(abs(at - np.rint(at)) <= max(ON_A_SAMPLE, 2 * times.noise / clock.dt), np.rint(at), at)
        if cells.ndim == 2 and len(cells) != len(at):
            raise InputError(f"{file.name} has {len(at)} times, and {len(cells)} samples of {port.name}")
        found[port] = at, np.broadcast_to(cells, (len(at), port.size))
        warnings += [note for note in _check_overlap(file.name, at, clock, start) if note not in warnings]
    warnings += file.warnings
    return found


def _has(file: StimulusFile, port: Port) -> bool:
    """`speed_rpm` is speed if that is in rpm. With another suffix, reading it will say what to do."""
    if any(file.headings.lookup(name)[0] for name in (port.name, port.columns[0])):
        return True
    return bool(port.unit) and any(
        count_known([text], [port.name]) and units.is_unit(text[len(port.name) + 1 :].replace("_", "/"))
        for text in file.headings.texts
    )


def _check_overlap(name: str, at: Array, clock: RunClock, start: float) -> list[str]:
    end = clock.steps - 1
    spans = "{} goes from {:.12g} to {:.12g} s, and the run from {:.12g} to {:.12g} s".format(
        name, *(start + sample * clock.dt for sample in (at[0], at[-1], 0, end))
    )
    if not ((at >= 0) & (at <= end)).any():
        raise InputError(f"the recording does not overlap the run: {spans}")
    is_whole = max(abs(at[0]), abs(at[-1] - end)) <= max(np.diff(at).max(initial=0.0), 1.0)
    return [] if is_whole else [f"only the times that both have are compared: {spans}"]
