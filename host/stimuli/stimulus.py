"""From whatever a user gives as a stimulus to a table of input samples."""

import enum
import numbers
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bittrue.base.errors import InputError, unknown
from bittrue.base.files import PathLike
from bittrue.base.spool import Rows
from bittrue.host.results.frames import is_frame, signals_of, with_seconds
from bittrue.host.stimuli.files.base import StimulusFile
from bittrue.host.stimuli.files.headings import NO_TIME, Wanted
from bittrue.host.stimuli.files.opening import file_and_sheet, open_stimulus
from bittrue.host.stimuli.spelling import split_call, split_list, split_sum, wave_of
from bittrue.host.stimuli.timing import RESAMPLING, RESAMPLING_ADVICE, EvenGrid, Resampled, Times
from bittrue.host.stimuli.tuned_values import TunedValues, default_cells
from bittrue.host.stimuli.waves import DEFAULT_STEPS, KINDS, RANDOM, Wave
from bittrue.host.stimuli.whole_numbers import check_whole, exact_cells
from bittrue.model.definition.block import Block, Stimulus, default_steps, input_names, parameter_values
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ops import INT_MAX
from bittrue.model.ir.ports import Array, Port
from bittrue.model.signals.user_code import pointing_at_the_user
from bittrue.model.tracing.plan import Plan
from bittrue.model.tracing.tracer import EVERY_PORT

COLUMN = "column"  # as in mass=column:Weight, or currents=column:Ia,Ib,Ic
TIME = "t"
_SAME_DT = 1e-3  # relative: a user types few digits

StimulusLike = Mapping[str, Any] | Stimulus | PathLike | None


@dataclass(frozen=True)
class Layers:
    """A stimulus for all inputs, or None for the block's own, with others for some ports."""

    base: StimulusLike = None
    ports: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, given: StimulusLike) -> "Layers":
        """In a dict, the key "*" has the stimulus for all other inputs."""
        if not hasattr(given, "keys"):
            return cls(given)
        if is_frame(given):
            return cls(with_seconds(*signals_of(given)))
        entries: dict[str, Any] = dict(given)  # type: ignore[arg-type]
        if is_frame(entries.get(EVERY_PORT)):
            entries[EVERY_PORT] = cls.of(entries[EVERY_PORT]).base
        return cls(entries.pop(EVERY_PORT), entries) if EVERY_PORT in entries else cls(entries)

    @property
    def file(self) -> Path | None:
        base = self.base
        if isinstance(base, os.PathLike) or (isinstance(base, str) and not is_kind(base)):
            return file_and_sheet(base)[0]
        return None


def is_kind(text: str) -> bool:
    first, *added = split_sum(text)
    name, arguments = split_call(first)
    return name in KINDS and ((arguments is None and not added) or not os.path.exists(text))


@dataclass(frozen=True)
class Samples:
    """A table of inputs, whose rows are made when they are asked for."""

    entries: Mapping[Port, Wave | Rows]  # an array repeats
    steps: int
    dt: float
    seed: int
    notes: Sequence[str] = ()  # of what was done to the user's numbers

    def __len__(self) -> int:
        return self.steps

    def __getitem__(self, rows: slice) -> Array:
        wanted = range(self.steps)[rows]
        columns = [np.empty((len(wanted), 0))]
        for port, entry in self.entries.items():
            if isinstance(entry, Wave):
                columns.append(entry.generate(port, wanted, self.steps, self.dt, self.seed))
            elif isinstance(entry, np.ndarray):
                table = np.atleast_2d(entry)
                columns.append(table[np.arange(wanted.start, wanted.stop) % len(table)])
            else:
                columns.append(entry[wanted.start : wanted.stop])
        return np.hstack(columns)


class OpenedStimulus:
    """A stimulus that is opened before the block is traced, since its times may set the run's dt."""

    def __init__(self, block: Block, given: StimulusLike, resample: str | None = None, dt: float | None = None) -> None:
        """`dt` is the user's own, if they gave one."""
        if resample is not None and resample not in RESAMPLING:
            raise InputError(unknown("way to resample", str(resample), RESAMPLING))
        self._block, self._resample = block, resample
        layers = Layers.of(given)
        self._overrides = {name: entry for name, entry in layers.ports.items() if name != TIME or not layers.file}
        self._columns = {port: name for port, entry in self._overrides.items() if (name := column_name(entry))}
        self._file: StimulusFile | None = None
        self._layers = layers
        self._timelines: list[Times] = []
        self._base: Any = dict(layers.base) if hasattr(layers.base, "keys") else layers.base  # type: ignore[arg-type]
        self.warnings: list[str] = []
        if path := layers.file:
            self._file = self._open(path, layers.ports.get(TIME))
            self._timelines = self._file.timelines()
            may_have_times = not self._timelines and TIME not in layers.ports
            if may_have_times and (dt is None or resample) and (doubt := self._file.doubt()):
                raise InputError(doubt)
        elif isinstance(self._base, dict) and TIME in self._base:
            self._timelines = [_times_of(self._base[TIME])]
        elif not isinstance(self._base, dict | str | None):
            raise InputError(f"a stimulus is a dict of inputs by name, a file or one of {', '.join(KINDS)}")
        if self._columns and not self._file:
            raise InputError(f"{next(iter(self._columns))} is given a column, and there is no file for all inputs")
        self.dt = self._period()

    @property
    def start(self) -> float:
        """The time of its first sample, by its own clock."""
        return min((float(times.seconds[0]) for times in self._timelines), default=0.0)

    def columns_among(self, ports: Sequence[Port]) -> list[str]:
        """Those for which its file has a column."""
        return [port.name for port in ports if self._file and self._file.headings.lookup(port.columns[0])[0]]

    def _period(self) -> float | None:
        if self._resample and not self._timelines:
            raise InputError("there is nothing to resample: the stimulus has no times, named t or time")
        if self._resample:
            return min(filter(None, (times.usual_gap() for times in self._timelines)), default=None)
        if len(self._timelines) > 1:
            first, second = (times.place(0).rpartition(", ")[0] for times in self._timelines[:2])
            raise InputError(f"{first} has other times than {second}; {RESAMPLING_ADVICE}")
        return self._timelines[0].period() if self._timelines else None

    def samples(self, graph: Graph, steps: int | None, seed: int, held: Mapping[str, Array] | None = None) -> Samples:
        """`graph` has its probes among its outputs. A tunable that is not given is as `held`, or at its default."""
        if steps is not None and (not isinstance(steps, numbers.Integral) or not 1 <= int(steps) <= INT_MAX):
            raise InputError(f"steps must be a whole number from 1 to {INT_MAX}, not {steps!r}")
        if not isinstance(seed, numbers.Integral) or seed < 0:
            raise InputError(f"seed must be a whole number of 0 or more, not {seed!r}")
        in_file = self._find_tunables(graph)
        self._check_dt(graph.dt)
        entries = self._entries(graph)
        tables = self._file_tables([port for port in graph.inputs if not port.tunable or port in in_file])
        tables |= {port: table_of(port, entry) for port, entry in entries.items() if _is_given_outright(port, entry)}
        notes = list(self._file.conversions if self._file else ())
        if self._resample:
            grid = EvenGrid.over([times.unrounded() for times in self._timelines], graph.dt)
            tables = {port: self._resampled(port, table, grid) for port, table in tables.items()}
            counts = " and ".join(f"{len(times.seconds):,}" for times in self._timelines)
            notes.append(f"{counts} samples are resampled ({self._resample}) to {grid.steps:,}, {graph.dt:g} s apart")
        length = grid.steps if self._resample else self._common_length(tables, next(iter(self._timelines), None))
        tuned = any(port.tunable and not _is_held(table) for port, table in tables.items())
        if steps and length and steps > length and (self._base is not None or tuned):
            raise InputError(f"{steps} steps were asked for, and the stimulus has only {length} samples")
        steps = int(steps or length or default_steps(self._block, graph.dt) or DEFAULT_STEPS)
        made = {port: _made(port, entry, steps, graph.dt) for port, entry in entries.items() if port not in tables}
        for port, wave in made.items():
            if isinstance(wave, Wave) and wave.highest_frequency * graph.dt >= 0.5:
                self.warnings.append(
                    f"the {wave.kind} of {port.name} reaches {wave.highest_frequency:g} Hz, and samples {graph.dt:g} s "
                    f"apart carry only less than {0.5 / graph.dt:g} Hz"
                )
        given = made | tables
        kept = {port: (held or {}).get(port.name, cells) for port, cells in default_cells(graph.inputs).items()}
        samples = Samples({port: (kept | given)[port] for port in graph.inputs}, steps, graph.dt, seed, notes)
        if any(port.tunable for port in given):
            TunedValues(self._block, graph).check_samples(samples)
        return samples

    def _find_tunables(self, graph: Graph) -> list[Port]:
        """Those that the file gives. Their names were not known when it was opened."""
        if not (file := self._file):
            return []
        inputs = graph.inputs
        others = {TIME, *(name for port in (*inputs, *graph.outputs) for name in (port.name, *port.columns))}

        def has_column(port: Port) -> bool:
            return any(file.has_spare(name, others) for name in dict.fromkeys([port.name, *port.columns]))

        found = [port for port in inputs if port.tunable and port.name not in self._overrides and has_column(port)]
        if found and (path := self._layers.file) and path.is_file():
            self._file = self._open(path, self._layers.ports.get(TIME), [port.name for port in found])
            self._timelines = self._file.timelines()
            self.dt = self._period()
        return found + [port for port in inputs if port.tunable and port.name in self._columns]

    def _check_dt(self, dt: float) -> None:
        if self.dt and not self._resample and not np.isclose(self.dt, dt, rtol=_SAME_DT, atol=0):
            without = "--stimulus t=none" if self._file else "a stimulus without t"
            raise InputError(
                f"the stimulus's samples are {self.dt:g} s apart, and dt is {dt:g} s; --resample hold or --resample "
                f"linear keeps their times, and {without} runs the same rows at this other pace"
            )

    def _resampled(self, port: Port, table: Rows, grid: EvenGrid) -> Rows:
        if _is_held(table):
            return table
        times = self._file.times_of(port) if self._file else None
        if not times and len(self._timelines) > 1:
            raise InputError(f"{port.name} has no times, and those of the other inputs differ")
        times = times or self._timelines[0]
        self._common_length({port: table}, times)
        return Resampled(table, times.unrounded(), grid, linear=self._resample == "linear" and port.real)

    def _open(self, path: Path, time: Any, tunables: Sequence[str] = ()) -> StimulusFile:
        if not os.path.exists(path) and not (path.suffix and path.suffix[1].isalpha()) and len(path.parts) == 1:
            kind = split_call(str(path))[0]
            raise InputError(f"there is no file {path}, and it is an {unknown('stimulus', kind, KINDS)}")
        if time is not None and not column_name(time) and not (isinstance(time, str) and time == NO_TIME):
            raise InputError(f"with a file, t is column:NAME, 'column:NAME [UNIT]' or {NO_TIME}, and not {time!r:.40}")
        # No shape is known yet, so a comma may part several names or be in one.
        named = [name for text in self._columns.values() for name in dict.fromkeys([text, *split_list(text)])]
        inputs = [name for name in (*input_names(self._block), *tunables) if name not in self._columns]
        own = [name for name in inputs if name not in self._overrides]
        return open_stimulus(self._base, Wanted([*own, *named], column_name(time) or time, inputs))

    def _entries(self, graph: Graph) -> dict[Port, Any]:
        """Of the inputs that no file gives."""
        base, overrides = self._base, self._overrides
        tunables = {port.name for port in graph.inputs if port.tunable}
        if isinstance(base, dict) and base and base.keys() <= tunables:
            overrides = base | overrides
            base = None
        check_names(overrides, graph.inputs, self._block)
        ports = [port for port in graph.inputs if port.name not in overrides and not port.tunable]
        if self._file:
            base, ports = {}, []
        elif base is None:
            own = self._own(graph)
            if overrides.keys() - tunables and (left := [port.name for port in ports if port.name not in own]):
                self.warnings.append(f"no stimulus is given for {', '.join(left)}, so random numbers stand in")
            base = dict.fromkeys((port.name for port in ports), _Kind(RANDOM)) | own
        elif isinstance(base, str):
            base = dict.fromkeys((port.name for port in ports), _Kind(base))
        # A trace is a valid stimulus, so its other columns pass.
        others = {TIME, *(port.name for port in graph.outputs)}
        check_names({name: entry for name, entry in base.items() if name not in others}, graph.inputs, self._block)
        advice = f'; add "{EVERY_PORT}": None for the block\'s own stimulus there, or "{EVERY_PORT}": a file or kind'
        _check_given(base, ports, advice)
        entries = {name: entry for name, entry in {**base, **overrides}.items() if name not in self._columns}
        return {port: entries[port.name] for port in graph.inputs if port.name in entries}

    def _own(self, graph: Graph) -> dict[str, Any]:
        with pointing_at_the_user(graph.name):
            block = Plan(self._block, graph.dt).block
            return dict(block.stimulus() or {})

    def _file_tables(self, inputs: Sequence[Port]) -> dict[Port, Rows]:
        if not (file := self._file):
            return {}
        ports = [port for port in inputs if port.name in self._columns or port.name not in self._overrides]
        names = {port: self._names_of(port) for port in ports}
        tables = file.values(names)
        for port, table in tables.items():
            heading = ",".join(names[port])
            check_whole(port, table, lambda sample, name=heading: f"{file.place(sample, name)}: ")  # type: ignore[misc]
        self.warnings += file.warnings
        return tables

    def _names_of(self, port: Port) -> list[str]:
        text = self._columns.get(port.name, port.name)
        names = split_list(text) if port.name in self._columns and port.size > 1 else [text]
        if len(names) not in (1, port.size):
            raise InputError(f"input {port.name} has {port.size} entries, and is given {len(names)} columns: {text}")
        return names

    def _common_length(self, tables: Mapping[Port, Rows], times: Times | None) -> int | None:
        lengths = {port.name: len(table) for port, table in tables.items() if not _is_held(table)}
        if times:
            lengths[TIME] = len(times.seconds)
        elif self._file and self._file.steps:
            lengths["the file"] = self._file.steps
        where = f"{self._file.name}: " if self._file else ""
        if len(set(lengths.values())) > 1:
            listed = ", ".join(f"{name} has {length}" for name, length in lengths.items())
            raise InputError(f"{where}the inputs differ in length: {listed}")
        if 0 in lengths.values():
            raise InputError(f"{where}the stimulus has no samples")
        return next(iter(lengths.values()), None)


def check_names(given: Mapping[str, Any], ports: Sequence[Port], block: Block | None = None) -> None:
    names = dict.fromkeys(port.name for port in ports)
    for name in given:
        if name not in names and block and name in parameter_values(block):
            raise InputError(f"{name} is a parameter, and no input; to change it in a run, give --tunable {name}")
        if name not in names:
            raise InputError(unknown("input", str(name), names))


def _check_given(given: Mapping[str, Any], needed: Sequence[Port], advice: str = "") -> None:
    if missing := [port.name for port in needed if port.name not in given]:
        raise InputError(f"no value is given for the input{'s' if missing[1:] else ''} {', '.join(missing)}{advice}")


def one_sample(ports: Sequence[Port], given: Mapping[str, Any]) -> Array:
    """A table of one row."""
    check_names(given, ports)
    _check_given(given, ports)
    rows = [table_of(port, given[port.name]) for port in ports]
    for port, row in zip(ports, rows, strict=True):
        if row.ndim != 1:
            raise InputError(f"input {port.name} has shape {port.shape}, and was given {np.shape(given[port.name])}")
    return np.concatenate([np.empty(0), *rows])[None]


def column_name(entry: Any) -> str | None:
    name, arguments = split_call(entry) if isinstance(entry, str) else ("", None)
    return arguments.strip() if name == COLUMN and arguments else None


class _Kind(str):
    """A generated kind for all inputs, even for a mode that has a member of that name."""


def _is_given_outright(port: Port, entry: Any) -> bool:
    if port.type.members and isinstance(entry, str) and not isinstance(entry, _Kind):
        return isinstance(entry, enum.Enum) or entry in dict(port.type.members) or not is_kind(entry)
    return not isinstance(entry, str) and not callable(entry)


def _is_held(table: Rows) -> bool:
    return isinstance(table, np.ndarray) and table.ndim == 1


def _made(port: Port, entry: Any, steps: int, dt: float) -> Wave | Rows:
    if isinstance(entry, str):
        if not is_kind(entry) and os.path.isfile(entry):
            raise InputError(f"a file is for all inputs; name {entry} alone, and give {port.name}=column:NAME")
        return wave_of(entry)
    with pointing_at_the_user(f"the stimulus of {port.name}"):
        table = table_of(port, entry(np.arange(steps) * dt))
    if table.ndim == 2 and len(table) != steps:
        raise InputError(f"the stimulus of {port.name} gave {len(table)} samples for {steps} times")
    return table


def _numbers(entry: Any, name: str) -> Array:
    try:
        values = np.asarray(entry)
        if values.dtype.kind in "fiub":
            return values.astype(np.float64)
    except ValueError:
        pass
    raise InputError(f"{name} must be real numbers in rows of equal length, and was given {entry!r:.80}")


def _times_of(entry: Any) -> Times:
    if not (seconds := _numbers(entry, "t").ravel()).size:
        raise InputError("the stimulus has no samples")
    return Times(seconds, lambda sample: "t")


def table_of(port: Port, entry: Any) -> Array:
    """A row for each sample, or a single dimension for a value that is held."""
    exact = exact_cells(port, entry) if port.wide or port.type.members else None
    values = _numbers(entry, port.name) if exact is None else exact
    table: Array
    if values.shape in ((), port.shape):
        table = np.broadcast_to(values, port.shape).reshape(port.size)
    elif values.shape[1:] == port.shape:
        table = values.reshape(len(values), port.size)
    else:
        wanted = ", ".join(map(str, ("samples", *port.shape)))
        raise InputError(f"input {port.name} needs an array of shape ({wanted}), and was given {values.shape}")
    check_whole(port, table)
    return table
