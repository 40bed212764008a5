"""A stimulus in named arrays, each of which may have a unit and times of its own."""

import contextlib
import dataclasses
import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bittrue.base.errors import InputError
from bittrue.base.spool import Rows
from bittrue.host.stimuli.files.base import StimulusFile, TimeValues, reading, stated_rate_doubt
from bittrue.host.stimuli.files.headings import Headings, Wanted, count_known, split_unit
from bittrue.host.stimuli.timing import Times
from bittrue.host.stimuli.whole_numbers import exact_cells
from bittrue.model.ir.ports import Array, Port

_INDEXED = re.compile(r"(.+?)((?:\[[0-9:, ]+\])+)")
_RATE = re.compile(r"dt|ts|fs|sr|sampl(e|ing)_?(rate|freq(uency)?|time|period|interval)", re.IGNORECASE)


@dataclass(frozen=True)
class Channel:
    name: str
    load: Callable[[], Any]  # gives an array, or the error that stands for it
    group: str = ""  # with the mark that parts it from the name
    unit: str = ""
    times: Callable[[], Array] | None = None  # in seconds


class ChannelFile(StimulusFile):
    def __init__(self, path: Path, channels: Sequence[Channel], wanted: Wanted) -> None:
        if not channels:
            raise InputError(f"{path} is empty")
        self._path, self._channels = path, list(channels)
        self._is_matlab = path.suffix.lower() == ".mat"
        self._loaded: dict[int, np.ndarray] = {}
        self._times: dict[int, Times] = {}  # by channel
        self._port_times: dict[Port, Times] = {}
        self._origin: Any = None  # of all time stamps
        self._leading: list[int] = []  # the first row or column of each matrix that is taken apart
        self._from_file: set[int] = set()  # matrices whose first row was taken for their times
        super().__init__(str(path), self._headings(wanted), wanted)
        self._add_parts()
        self._inputs = list(dict.fromkeys(k for text in wanted.columns for k in self._meant_by(text)[:1]))

    def _headings(self, wanted: Wanted) -> Headings:
        names, paths = [one.name for one in self._channels], [one.group + one.name for one in self._channels]
        noun = "array" if self._path.suffix.lower() in (".mat", ".npz") else "channel"
        headings = Headings(str(self._path), names, wanted.names, noun, paths)
        for k, channel in enumerate(self._channels):
            headings.set_unit(k, channel.unit)
        return headings

    def _meant_by(self, text: str) -> list[int]:
        """Until the ports are known, `mass_kg` may be mass."""
        texts = self.headings.texts
        return self.headings.lookup(text)[0] or [k for k, one in enumerate(texts) if count_known([one], [text])]

    def _add_parts(self) -> None:
        """A channel for each row or column that is asked for, as in `simout[0]` or `ans[1,:]`."""
        for text in self.wanted.all_columns:
            indexed = _INDEXED.fullmatch(split_unit(text)[0])
            if not indexed or self.headings.lookup(text)[0]:
                continue
            k, _ = self.headings.find(indexed[1], Port("t" if text == self.wanted.time else "NAME"))
            for index in dict.fromkeys([indexed[2], re.sub(r"[0-9]+", "0", indexed[2])]):
                if not self.headings.lookup(name := indexed[1] + index)[0]:
                    part = functools.partial(self._part, k, index)
                    self._channels.append(dataclasses.replace(self._channels[k], name=name, load=part))
                    self.headings = self._headings(self.wanted)
            self._leading.append(self.headings.lookup(name)[0][0])

    def _part(self, k: int, index: str) -> np.ndarray:
        values, positions = self._array(k), re.findall(r"[0-9]+|:", index)
        name = self.headings.texts[k]
        if ":" not in positions:
            times = self._times_of_channel(k) if self.wanted.time is None else None
            lengths = [n for n in values.shape if times and n == len(times.seconds)]
            if not lengths and self._is_matlab and values.ndim == 2 and len(values) == values.shape[1]:
                raise InputError(
                    f"{self.name}: {name!r} is square; say {name}[:,0] for a column, {name}[0,:] for a row"
                )
            samples_are_first = (
                len(values) in lengths if lengths else not self._is_matlab or len(values) == max(values.shape)
            )
            positions = [":", *positions] if samples_are_first else [*positions, ":"]
        try:
            return values[tuple(slice(None) if position == ":" else int(position) for position in positions)]
        except IndexError:
            raise InputError(
                f"{self.name}: {name!r} has shape {values.shape}, so no {index}; indices count from 0"
            ) from None

    def values(self, names: Mapping[Port, Sequence[str]]) -> dict[Port, Rows]:
        return {port: self._joined(port, own) if own[1:] else self._whole(port, own[0]) for port, own in names.items()}

    def times_of(self, port: Port) -> Times | None:
        return self._port_times.get(port)

    def place(self, sample: int, heading: str) -> str:
        return f"{self.name}, {self.headings.noun} {heading!r}, entry {sample}"

    def doubt(self) -> str | None:
        for k, name in enumerate(self.headings.names):
            if self._seems_time(k, is_first=k in self._leading, is_input=k in self._inputs):
                return self._doubt_of(k)
            if _RATE.fullmatch(name) and k not in self._inputs:
                return stated_rate_doubt(self.name, repr(name))
        return None

    def _whole(self, port: Port, name: str) -> Array:
        k, stated = self.headings.find(name, port)
        if k in self._times:
            self._port_times[port] = self._times[k]
        return self._conversion(k, stated, port)(self._by_sample(k, port))

    def _joined(self, port: Port, names: Sequence[str]) -> Array:
        element = dataclasses.replace(port, shape=())
        elements, timelines = [], set()
        for name in names:
            elements.append(self._whole(element, name))
            if times := self._port_times.pop(element, None):
                self._port_times[port] = times
                timelines.add(id(times))
        if len(timelines) > 1 or len({len(element) for element in elements if element.ndim == 2}) > 1:
            what = "their times" if len(timelines) > 1 else "length"
            raise InputError(f"{self.name}: the {self.headings.noun}s {', '.join(names)} differ in {what}")
        return np.concatenate(np.broadcast_arrays(*elements), axis=-1)

    def _own_timelines(self) -> list[Times]:
        found = [self._times_of_channel(k) or self._first_row_times(k) for k in self._inputs]
        if not self._inputs:
            found = [self._named_timeline("")]
        return list({id(times): times for times in found if times}.values())

    def _times_of_channel(self, k: int) -> Times | None:
        channel = self._channels[k]
        if k not in self._times and channel.times:
            with reading(self._path):
                seconds = np.asarray(channel.times(), float).ravel()
            if not seconds.size:
                raise InputError(f"{self.name}: {channel.name!r} has no samples")
            self._keep(k, Times(seconds, functools.partial(self.place, heading=channel.name)))
        elif k not in self._times and (times := self._named_timeline(channel.group)):
            self._keep(k, times)
        return self._times.get(k)

    def _keep(self, k: int, times: Times) -> Times:
        same = (known for known in self._times.values() if np.array_equal(known.seconds, times.seconds))
        self._times[k] = next(same, times)
        return self._times[k]

    def _named_timeline(self, group: str) -> Times | None:
        """The times in this group, or else in the nearest group around it, or else in the only one that has any."""
        spare = [k for k in range(len(self._channels)) if k not in self._inputs]
        around = sorted({one.group for one in self._channels if group.startswith(one.group)}, key=len, reverse=True)
        for among in [*([k for k in spare if self._channels[k].group == one] for one in around), spare]:
            if len(named := self._named_times(among)) > 1:
                choices = " or ".join(f"t=column:{self.headings.label(k)}" for k in named[:4])
                raise InputError(f"{self.name} has several times; say --stimulus {choices}")
            if named:
                return self._timeline(named[0], self._time_unit(named[0]))
        return None

    def _first_row_times(self, k: int) -> Times | None:
        """Simulink's To File block saves a matrix whose first row has the times."""
        values = self._array(k) if self._is_matlab and k not in self._leading else np.empty(0)
        if values.ndim != 2 or not 2 <= len(values) < values.shape[1] or values.dtype.kind != "f":
            return None
        if values[0, 0] != 0 or not values[0, -1] > 0 or (np.diff(values[0]) < 0).any():
            return None
        self._from_file.add(k)
        self._loaded[k], name = values[1:].T, self.headings.texts[k]
        self.conversions.append(f"{self.name}: the first row of {name!r} is taken for its times, as To File saves them")
        return self._keep(k, Times(values[0].astype(float), functools.partial(self.place, heading=name)))

    def _time_values(self, column: int, unit: str) -> TimeValues:
        values = self._array(column)
        if values.dtype.kind == "U":
            raise self._not_numbers(column)
        if not values.size or values.size not in (*values.shape, 1):
            raise InputError(f"{self.name}: the times {self.headings.texts[column]!r} have shape {values.shape}")
        values = values.ravel()
        if values.dtype.kind == "M":
            self._origin = values[0] if self._origin is None else self._origin
            values = values - self._origin
        if values.dtype.kind == "m":
            return TimeValues(values / np.timedelta64(1, "s"))
        if values.dtype.kind in "iu" and abs(int(values[0])) > 1e12:  # a double would lose nanoseconds since 1970
            return TimeValues((values.astype(np.int64) - int(values[0])).astype(float), float(values[0]))
        return TimeValues(values.astype(float))

    def _has_dates(self, column: int) -> bool:
        if not self.headings.time_name(column):  # so that not every channel is loaded
            return False
        with contextlib.suppress(InputError):
            return self._array(column).dtype.kind in "mM"
        return False

    def _array(self, k: int) -> np.ndarray:
        if k not in self._loaded:
            with reading(self._path):
                values = self._channels[k].load()
            if isinstance(values, InputError):
                raise InputError(f"{self.name}: {self.headings.texts[k]!r} cannot be read: {values}")
            if not isinstance(values, np.ndarray) or values.dtype.kind not in "fiubmMU":
                raise self._not_numbers(k)
            self._loaded[k] = values
        return self._loaded[k]

    def _not_numbers(self, k: int) -> InputError:
        return InputError(f"{self.name}: {self.headings.texts[k]!r} is not an array of real numbers")

    def _cells(self, k: int, port: Port) -> Array:
        values = self._array(k)
        if values.dtype.kind in "mM" or (values.dtype.kind == "U" and not port.type.members):
            raise self._not_numbers(k)
        try:
            exact = exact_cells(port, values) if port.wide or port.type.members else None
        except InputError as error:
            raise InputError(f"{self.name}, {self.headings.noun} {self.headings.texts[k]!r}: {error}") from None
        return values.astype(float, copy=False) if exact is None else exact

    def _by_sample(self, k: int, port: Port) -> Array:
        """Samples come first, or else last, as Simulink logs a matrix. Lengths of 1 do not count."""
        values, name = self._cells(k, port), self.headings.texts[k]
        steps = len(self._times[k].seconds) if k in self._times else self.steps
        own, given = (tuple(n for n in shape if n != 1) for shape in (port.shape, values.shape))
        is_logged = self._channels[k].times is not None or k in self._from_file
        one_sample = values.shape == (1, *port.shape) and not self._is_matlab
        if is_logged and values.size != (steps or 1) * port.size and steps:
            own = (-1,)  # which fits nothing
        elif given in ((), own) and not one_sample:
            return np.broadcast_to(values.ravel(), port.size)
        if one_sample or (given[1:] == own and (given[:-1] != own or steps in (None, given[0]))):
            return values.reshape(-1, port.size)
        if given[:-1] == own:
            return values.reshape(port.size, -1).T
        wanted = ", ".join(map(str, ("samples", *port.shape)))
        advice = f"; to take one row or column, say --stimulus {port.name}=column:{name}[0]" if len(given) > 1 else ""
        if k in self._from_file:
            advice = " once its first row is taken for the times; if that is a signal, say --stimulus t=none"
        raise InputError(f"{self.name}: {name!r} has shape {values.shape}, and the input needs ({wanted}){advice}")

    def _timeline(self, column: int, unit: str) -> Times:
        times = super()._timeline(column, unit)
        self.steps = len(times.seconds) if self.wanted.time else None
        return times
