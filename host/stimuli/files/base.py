"""What every kind of stimulus file gives."""

import abc
import functools
import math
from collections.abc import Iterator, Mapping, Sequence

from bittrue.base.errors import InputError
from bittrue.base.spool import Rows
from bittrue.host.stimuli import units
from bittrue.host.stimuli.files.headings import Headings
from bittrue.host.stimuli.timing import Times
from bittrue.host.stimuli.units import Conversion
from bittrue.model.ir.ports import Array, Port

MAX_UNPACKED = 1 << 30  # bytes of a workbook, or of the arrays that are read from a file
_SECONDS = Port("time", unit="s")


class StimulusFile(abc.ABC):
    """Only what is asked for is read as numbers, so the rest may hold anything."""

    def __init__(self, name: str, headings: Headings) -> None:
        self.name, self.headings = name, headings
        self.steps: int | None = None  # known once a column has been read
        self.conversions: list[str] = []
        self.warnings: list[str] = []

    @abc.abstractmethod
    def values(self, names: Mapping[Port, Sequence[str]]) -> dict[Port, Rows]:
        """A row for each sample, or one dimension for a held value. A port has one name, or one for each element."""

    @abc.abstractmethod
    def place(self, sample: int, heading: str) -> str: ...

    @abc.abstractmethod
    def _time_values(self, column: int) -> Array: ...

    def _has_dates(self, column: int) -> bool:
        return False

    def times(self) -> Times | None:
        for column, unit in self._time_columns():
            heading = self.headings.texts[column]
            convert = self._conversion(heading, "" if self._has_dates(column) else unit, _SECONDS)
            times = Times(convert(self._time_values(column)), functools.partial(self.place, heading=heading))
            if not unit and (other := _other_likely_unit(times)):
                raise InputError(
                    f"{times.place(0)}: {times.seconds[0]:.15g} may count {other[0]}; "
                    f"say which, by naming it '{heading} [{other[1]}]' or '{heading} [s]'"
                )
            return times
        return None

    def _time_columns(self) -> Iterator[tuple[int, str]]:
        headings = self.headings
        for column, unit in headings.time_columns():
            if not (headings.texts[column].startswith("T") and _is_temperature(unit)):
                yield column, unit
        for column in headings.stamp_columns():
            if headings.units[column] or self._has_dates(column):
                yield column, headings.units[column]

    def _conversion(self, heading: str, unit: str, port: Port) -> Conversion:
        subject = f"{self.name}: {self.headings.noun} {heading!r} is in {unit}"
        if not unit or unit == port.type.kind or (not port.unit and units.is_pure_number(unit)):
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
            if not unit.strip("-\N{EN DASH}\N{EM DASH}"):  # which is also how people leave a unit out
                self.conversions.append(
                    f"{self.name}: {heading!r} has a dash for its unit, and is taken in {port.unit}"
                )
                return Conversion()
            raise InputError(f"{subject}, and must be in {port.unit}: {error}") from None
        if found != Conversion():
            self.conversions.append(f"{subject}, and is converted to {port.unit}")
        return found


def _other_likely_unit(times: Times) -> tuple[str, str] | None:
    """Seconds of the day are as large as a spreadsheet's dates, but come in round steps."""
    first, gap = times.seconds[0], times.usual_gap()
    if first > 1e11:
        return "milliseconds or less since 1970", "ms"
    if 36_526 < first < 73_051 and gap and not math.isclose(gap, float(f"{gap:.2g}"), rel_tol=2e-3):  # 2000 to 2100
        return "days, as a spreadsheet's dates do", "day"
    return None


def _is_temperature(unit: str) -> bool:
    return unit.replace(" ", "").removeprefix("deg").lstrip("\N{DEGREE SIGN}") in ("K", "C", "F")
