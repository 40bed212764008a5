"""What every kind of stimulus file gives: the inputs' values in their ports' units, and their times."""

import abc
import contextlib
import functools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bittrue.base.errors import BittrueError, InputError
from bittrue.base.spool import Rows
from bittrue.host.stimuli import units
from bittrue.host.stimuli.files.headings import NO_TIME, Headings, Wanted
from bittrue.host.stimuli.files.time_names import Likelihood
from bittrue.host.stimuli.timing import Times
from bittrue.host.stimuli.units import Conversion
from bittrue.model.ir.ports import Array, Port

MAX_UNPACKED = 1 << 30  # bytes of a workbook, or of the arrays that are read from a file
_SECONDS = Port("t", unit="s")
_DASHES = "-\N{EN DASH}\N{EM DASH}"
_OR_NO_TIME = "or give --dt, or --stimulus t=none if the rows have no times"


@contextlib.contextmanager
def reading(path: Path, kind: str = "") -> Iterator[None]:
    try:
        yield
    except (BittrueError, MemoryError):
        raise
    except Exception as error:  # the libraries raise many kinds for a damaged file
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        raise InputError(f"{path} is not a readable {kind or f'{path.suffix} file'}: {error}") from None


class TimeValues(NamedTuple):
    values: Array
    origin: float = 0.0  # what was taken off them, to keep their last digits


class StimulusFile(abc.ABC):
    """Only what is asked for is read as numbers, so the rest may hold anything."""

    def __init__(self, name: str, headings: Headings, wanted: Wanted) -> None:
        self.name, self.headings, self.wanted = name, headings, wanted
        self.steps: int | None = None  # known once a column has been read
        self.conversions: list[str] = []
        self.warnings: list[str] = []
        self._time_columns: set[int] = set()  # known once the timelines have been read

    @abc.abstractmethod
    def values(self, names: Mapping[Port, Sequence[str]]) -> dict[Port, Rows]:
        """A row for each sample, or one dimension for a held value. A port has one name, or one for each element."""

    @abc.abstractmethod
    def place(self, sample: int, heading: str) -> str: ...

    @abc.abstractmethod
    def doubt(self) -> str | None:
        """For a file without timelines: why it seems to have times all the same, and how to say which."""

    @abc.abstractmethod
    def _own_timelines(self) -> list[Times]: ...

    @abc.abstractmethod
    def _time_values(self, column: int, unit: str) -> TimeValues: ...

    @abc.abstractmethod
    def _has_dates(self, column: int) -> bool: ...

    def timelines(self) -> list[Times]:
        """The times of the wanted signals: none, one for all, or several that differ."""
        if self.wanted.time is None:
            return self._own_timelines()
        if self.wanted.time == NO_TIME:
            return []
        column, stated = self.headings.find(self.wanted.time, Port("t"))
        name = self.headings.time_name(column)
        unit = stated or self._time_unit(column)
        if not unit and name and name.likelihood is Likelihood.STAMP and not self._has_dates(column):
            raise InputError(self._doubt_of(column))
        return [self._timeline(column, unit)]

    def has_spare(self, name: str, others: Collection[str]) -> bool:
        """Whether it has a column for a name that needs none, and that is neither the time nor anything else's.

        A column that spells one of `others` exactly is that one's, although `T` would match `t`.
        """
        headings = self.headings
        taken = {k for text in self.wanted.all_columns for k in headings.lookup(text)[0]} | self._time_columns
        if "t" not in headings.names and not self._time_columns:  # the times are there, but were not wanted
            taken.update(self._named_times(range(len(headings.names))))
        return any(
            k not in taken and (headings.names[k] == name or headings.names[k] not in others)
            for k in headings.lookup(name)[0]
        )

    def times_of(self, port: Port) -> Times | None:
        """Once its values are read, and where it has times of its own."""
        return None

    def _time_unit(self, column: int) -> str:
        name = self.headings.time_name(column)
        return self.headings.units[column] or (name.unit if name else "")

    def _named_times(self, columns: Iterable[int]) -> list[int]:
        """Those that bear the likeliest of time's names."""
        ranks = {}
        for k in columns:
            name = self.headings.time_name(k)
            if not name or name.likelihood is Likelihood.POSSIBLE:
                continue
            if name.likelihood is Likelihood.SURE or units.time_unit(self._time_unit(k)) or self._has_dates(k):
                ranks[k] = name.rank
        best = min(ranks, key=ranks.__getitem__, default=None)
        return [k for k in ranks if best is not None and self.headings.names[k] == self.headings.names[best]]

    def _timeline(self, column: int, unit: str) -> Times:
        self._time_columns.add(column)
        heading, has_dates = self.headings.texts[column] or self.headings.label(column), self._has_dates(column)
        convert = Conversion() if has_dates else self._converted(heading, unit, _SECONDS)
        values, origin = self._time_values(column, unit)
        times = Times(convert(values), functools.partial(self.place, heading=heading))
        if not unit and not has_dates and (other := _other_likely_unit(origin + values[0], times)):
            raise InputError(
                f"{times.place(0)}: {origin + values[0]:.15g} may count {other[0]}; "
                f"say which, by naming it '{heading} [{other[1]}]' or '{heading} [s]', "
                f"or as in --stimulus 't=column:{self.headings.label(column)} [{other[1]}]'"
            )
        return times

    def _seems_time(self, column: int, *, is_first: bool, is_input: bool) -> bool:
        """It has a name, a unit or a place that time has, and rises. A stamp need only change."""
        name, unit = self.headings.time_name(column), self.headings.units[column]
        likelihood = name.likelihood if name else None
        if is_input and likelihood not in (Likelihood.SURE, Likelihood.STAMP):
            return False
        has_dates = self._has_dates(column)
        by_sign = bool(name or has_dates or units.time_unit(unit))
        is_stamp = has_dates or (likelihood is Likelihood.STAMP and not is_input)
        if not (by_sign or is_first) or (unit and not is_stamp and not units.time_unit(unit) and _measures(unit)):
            return False
        is_likely = by_sign and likelihood is not Likelihood.AMBIGUOUS
        try:
            gaps = np.diff(self._time_values(column, unit).values)
        except InputError:  # a bad cell does not make it less of a time
            return is_stamp or (is_likely and self._starts_with_number(column))
        if is_stamp:
            return bool(gaps.any())
        rises = bool(np.count_nonzero(gaps > 0) > 9 * np.count_nonzero(gaps < 0))  # a clock may be set back
        if is_likely:
            return rises
        is_counter = not by_sign and bool((gaps[gaps > 0] == 1).all())
        return rises and bool(gaps.all()) and not is_counter

    def _starts_with_number(self, column: int) -> bool:
        return False

    def _doubt_of(self, column: int) -> str:
        label, option = self.headings.label(column), f"--stimulus 't=column:{self.headings.label(column)}"
        if self._has_dates(column) or units.time_unit(self._time_unit(column)):
            return f"{self.name}: {self.headings.noun} {label!r} may be the time; say {option}', {_OR_NO_TIME}"
        return (
            f"{self.name}: {self.headings.noun} {label!r} may be the time, and its unit is not stated; "
            f"say {option} [UNIT]' with s, ms, us or ns, {_OR_NO_TIME}"
        )

    def _conversion(self, column: int, stated: str, port: Port) -> Conversion:
        """`stated` is the unit that the user gave with the column."""
        heading, unit = self.headings.texts[column] or self.headings.label(column), self._unit(column, port)
        if stated and unit and stated != unit and units.changes(unit, stated):
            raise InputError(f"{self.name}: {self.headings.noun} {heading!r} is in {unit}, and not in {stated}")
        if not stated and not unit.strip(_DASHES) and port.unit:
            for other in (other for other in self._possible_units(column, port) if units.changes(other, port.unit)):
                option = f"--stimulus '{port.name}=column:{self.headings.label(column)}"
                raise InputError(
                    f"{self.name}: {self.headings.noun} {heading!r} may be in {other}; "
                    f"say {option} [{other}]', or {option} [{port.unit}]'"
                )
        try:
            return self._converted(heading, stated or unit, port)
        except InputError as error:
            option = f"--stimulus '{port.name}=column:{self.headings.label(column)} [UNIT]'"
            raise InputError(f"{error}. To give it another unit, say {option}") from None

    def _unit(self, column: int, port: Port) -> str:
        return self.headings.units[column]

    def _possible_units(self, column: int, port: Port) -> list[str]:
        """Of a column that has none: the end of a name like altitude_ft, but not of v_in or i_a."""
        name = self.headings.names[column]
        words = name.split("_")[1:] if name.lower() != port.name.lower() else []
        endings = ["/".join(words[-count:]) for count in (2, 1) if len(words) >= count]
        endings += name.split("/", 1)[1:]  # as in U/mV
        return [end for end in endings if end not in ("in", "min") and (len(end) > 1 or end in "CFKVAgm")]

    def _converted(self, heading: str, unit: str, port: Port) -> Conversion:
        subject = f"{self.name}: {self.headings.noun} {heading!r} is in {unit}"
        if unit in dict(port.type.members):
            raise InputError(f"{subject}, or else that is its first sample; give the file a column of times")
        if not unit or unit in (port.type.kind, str(port.type)) or (not port.unit and units.is_pure_number(unit)):
            return Conversion()
        if not port.unit:
            if unit.lower() in ("%", "percent", "ppm", "\N{PER MILLE SIGN}"):
                raise InputError(
                    f"{subject}, and the input {port.name} has no unit, so it may take {unit} or a fraction; "
                    f'declare the input with unit="{unit}" or unit="-", or take the unit out of the file'
                )
            self.warnings.append(f"{subject}, and the input {port.name} has no unit, so it gets the numbers unchanged")
            return Conversion()
        try:
            found = units.conversion(unit, port.unit)
        except InputError as error:
            if not unit.strip(_DASHES):  # which is also how people leave a unit out
                self.conversions.append(
                    f"{self.name}: {heading!r} has a dash for its unit, and is taken in {port.unit}"
                )
                return Conversion()
            advice = "; if it is not the time, say --stimulus t=none" if port is _SECONDS else ""
            raise InputError(f"{subject}, and must be in {port.unit}: {error}{advice}") from None
        if units.is_gauge(unit) and not units.is_gauge(port.unit):
            self.warnings.append(f"{subject}, so {port.name} gets a gauge pressure: no atmosphere is added")
        if found != Conversion() and (port.wide or port.type.members):
            raise InputError(f"{subject}, and must be in {port.unit}, since a {port.type} is not converted")
        if found != Conversion():
            self.conversions.append(f"{subject}, and is converted to {port.unit}")
        return found


def _measures(unit: str) -> bool:
    return bool(unit.strip(_DASHES)) and units.is_unit(unit)


def stated_rate_doubt(source: str, what: str) -> str:
    return f"{source} seems to give its times by {what}, with no unit or in doubt; give the step in seconds as --dt"


def _other_likely_unit(first: float, times: Times) -> tuple[str, str] | None:
    """Seconds of the day are as large as a spreadsheet's dates, but come in round steps."""
    if first > 1e11:
        return "milliseconds or less since 1970", "ms"
    gap = times.usual_gap() if 36_526 < first < 73_051 else None  # 2000 to 2100
    if gap and not math.isclose(gap, float(f"{gap:.2g}"), rel_tol=2e-3):
        return "days, as a spreadsheet's dates do", "day"
    return None
