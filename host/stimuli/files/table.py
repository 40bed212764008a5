"""A stimulus in rows and columns: delimited text, or a sheet of a workbook."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from bittrue.base.errors import InputError
from bittrue.base.spool import Rows, Spool, chunk_rows
from bittrue.host.stimuli import units
from bittrue.host.stimuli.files.base import StimulusFile, TimeValues, stated_rate_doubt
from bittrue.host.stimuli.files.cells import BadCell, Numbers, is_number
from bittrue.host.stimuli.files.dates import Dates, day_of, is_clock, is_date
from bittrue.host.stimuli.files.grids import Row
from bittrue.host.stimuli.files.headings import Wanted, count_known, loosely, split_unit
from bittrue.host.stimuli.files.layout import Layout, is_value, starts_as_comment
from bittrue.host.stimuli.files.time_names import DATES, MONTHS_AND_YEARS, unit_named
from bittrue.host.stimuli.timing import Times
from bittrue.model.ir.ports import Array, Port, element_names

_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|average|mean)\s*:?", re.IGNORECASE)
_REMARKS = re.compile(r"(note|comment|remark)s?|", re.IGNORECASE)
_SEGMENT_STARTS = ("Channels", "Notes", "***Start_Special***", "X_Value")
_SEGMENT_KEEPS = ("Y_Unit_Label", "X_Value")


class TableFile(StimulusFile):
    def __init__(self, layout: Layout, wanted: Wanted) -> None:
        super().__init__(layout.grid.name, layout.headings, wanted)
        self._layout, self._grid, self._preamble = layout, layout.grid, layout.preamble
        self._columns = list(layout.columns)  # whose cells show the decimal mark
        found = {k for text in wanted.columns for k in self.headings.lookup(text)[0]}
        self._inputs = [k for k in layout.columns if k in found or self._may_be_input(k)]
        self._row_numbers = Spool(1, np.int64)
        self._second_segment: int | None = None  # its line
        self._first_is_label = self._is_first_column_of_labels()
        self._first_row = next(self._rows(), (0, []))[1]
        if not self._first_row:
            raise InputError(f"{self.name} has a header, but no samples")

    def _may_be_input(self, column: int) -> bool:
        """An input `T` that has a column of its own leaves `t` to be the time."""
        headings, names = self.headings, self.wanted.names
        if headings.time_name(column) and headings.names[column] not in names:
            names = [name for name in names if name not in headings.names]
        return count_known([headings.texts[column]], names) > 0

    def values(self, names: Mapping[Port, Sequence[str]]) -> dict[Port, Rows]:
        elements = {port: own if own[1:] else element_names(own[0], port.shape) for port, own in names.items()}
        readers = {}
        numbers = self._numbers()
        for port, own in elements.items():
            found = [self.headings.find(name, port) for name in own]
            readers[port] = [(k, self._conversion(k, stated, port)) for k, stated in found]
        spools = {port: Spool(port.size) for port in names}
        for rows in self._chunks():
            for port, spool in spools.items():
                read = numbers.reader(port)
                spool.append(np.column_stack([convert(self._read(rows, k, read)) for k, convert in readers[port]]))
        return dict(spools)

    def place(self, sample: int, heading: str) -> str:
        place = self._grid.place(int(self._row_numbers[sample : sample + 1][0, 0]))
        return f"{place}, column {heading!r}" if heading else place

    def doubt(self) -> str | None:
        if self._seeming_time is not None:
            return self._doubt_of(self._seeming_time)
        keys = self._preamble.rate_keys()
        return stated_rate_doubt(self.name, f"its {keys[0]!r}") if keys else None

    @functools.cached_property
    def _seeming_time(self) -> int | None:
        columns = range(len(self.headings.texts))
        return next((k for k in columns if self._seems_time(k, is_first=k == 0, is_input=k in self._inputs)), None)

    def _own_timelines(self) -> list[Times]:
        spare = [k for k in range(len(self.headings.texts)) if k not in self._inputs]
        if not (named := self._named_times(spare)):
            return self._counted_times() or self._leading_times(spare)
        # Where each channel has times of its own, they stand to its left.
        columns = sorted({max((k for k in named if k < used), default=named[0]) for used in self._inputs}) or named[:1]
        first, *others = (self._timeline(k, self._time_unit(k)) for k in columns)
        if not all(np.array_equal(first.seconds, other.seconds) for other in others):
            choices = " or ".join(f"t=column:#{k + 1}" for k in columns)
            raise InputError(f"{self.name}: the inputs' columns have different times; say --stimulus {choices}")
        if not self._has_dates(columns[0]):
            self._check_days(first, spare)
        return [first]

    def _check_days(self, times: Times, spare: Sequence[int]) -> None:
        """Times that start afresh each day need not fall."""
        for k in (k for k in spare if k not in self._columns and day_of(self._cell(k))):
            try:
                span = self._dates(k, self.headings.units[k])[-1]
            except InputError:  # they are not needed
                continue
            if span > times.seconds[-1] - times.seconds[0] + 86_400:
                raise InputError(
                    f"{self.name}: column {self.headings.label(k)!r} spans more days than the times do; "
                    "write the times as hh:mm:ss, or name the one that counts with --stimulus t=column:NAME"
                )

    def _check_calendar(self, column: int) -> None:
        """A day's number, or a time of day beside one, starts afresh with each month."""
        day = self._day_column(column) if self._has_dates(column) else column
        if day is None or not DATES.fullmatch(loosely(self.headings.names[day])) or day_of(self._cell(day)):
            return
        for k in (k for k, name in enumerate(self.headings.names) if MONTHS_AND_YEARS.fullmatch(loosely(name))):
            if any(cells[k] != self._cell(k) for rows in self._chunks() for _, cells in rows):
                raise InputError(
                    f"{self.name}: the date is spread over several columns, and {self.headings.label(k)!r} changes; "
                    "write the dates in one column, as in 2024-03-01, or say --stimulus t=none with --dt"
                )

    def _counted_times(self) -> list[Times]:
        """From a step that the header or the preamble states."""
        step = self._preamble.step(self._inputs)
        if step is None or (self._layout.counter is None and self._seeming_time is not None):
            return []
        if self._layout.counter is None:
            counts = np.arange(float(sum(map(len, self._chunks()))))
        else:
            counts = self._time_values(self._layout.counter, "").values
        if self._second_segment:
            raise InputError(
                f"{self._grid.place(self._second_segment)}: another segment begins, and no column has the times; save "
                f"the file with an X column, or if no samples lie between them say --stimulus t=none --dt {step:g}"
            )
        return [Times((counts - counts[0]) * step, functools.partial(self.place, heading=""))]

    def _leading_times(self, spare: Sequence[int]) -> list[Times]:
        """A first column is the time, whatever its name, if it has dates or a unit of time, and rises."""
        column = 1 if day_of(self._cell(0)) and is_clock(self._cell(1)) else 0
        names = self.headings.names
        is_one_of_several = sum(bool(unit_named(name)) for name in names) > 1  # as in hour, minute, second
        if column not in spare or is_one_of_several:
            return []
        if not self._has_dates(column) and not units.time_unit(self._time_unit(column)):
            return []
        is_time = self._seems_time(column, is_first=True, is_input=False)
        return [self._timeline(column, self._time_unit(column))] if is_time else []

    def _time_unit(self, column: int) -> str:
        return super()._time_unit(column) or (self._preamble.time_unit if column in (0, *self._columns) else "")

    def _timeline(self, column: int, unit: str) -> Times:
        self._check_calendar(column)
        self._columns.append(column)
        return super()._timeline(column, unit)

    def _time_values(self, column: int, unit: str) -> TimeValues:
        if self._has_dates(column):
            return TimeValues(self._dates(column, unit))
        numbers = self._numbers(column)
        values = np.concatenate([self._read(rows, column, numbers.column) for rows in self._chunks()])
        span = abs(values[-1] - values[0])
        if not np.isfinite(values).all() or abs(values[0]) < 1e3 * span:
            return TimeValues(values)
        if np.abs(np.diff(values)).min(initial=np.inf) > 2e3 * np.spacing(abs(values[0])):
            return TimeValues(values)
        since = functools.partial(numbers.since, self._first_row[column])
        return TimeValues(np.concatenate([self._read(rows, column, since) for rows in self._chunks()]), values[0])

    def _dates(self, column: int, form: str) -> Array:
        day = self._day_column(column)
        forms = form if day is None else f"{self.headings.units[day]} {form}"
        dates, moments = Dates(forms.strip(), f"t=column:{self.headings.label(column)}"), []
        for rows in self._chunks():
            if day is not None:
                for _, cells in rows:
                    cells[column] = f"{day_of(cells[day]) or str(cells[day]).removesuffix('.0')} {cells[column]}"
            moments.append(self._read(rows, column, dates.moments))
        try:
            return dates.seconds(np.concatenate(moments))
        except BadCell as bad:
            raise InputError(f"{self.place(bad.args[1], self.headings.texts[column])}: {bad.args[0]}") from None

    def _day_column(self, clock: int) -> int | None:
        """The one that a time of day belongs to: the nearest, of those named as dates if there are any."""
        if not re.match(r"\s*[0-9]+:", self._cell(clock)):
            return None
        others = [k for k in range(len(self.headings.texts)) if k != clock]
        numeric = (k for k in others if re.search("[0-9]", str(self._cell(k))))
        named = [k for k in numeric if DATES.fullmatch(loosely(self.headings.names[k]))]
        days = named or [k for k in others if day_of(self._cell(k))]
        return min(days, key=lambda k: abs(k - clock), default=None)

    def _cell(self, column: int) -> Any:
        """Of the first sample."""
        return self._first_row[column] if column < len(self._first_row) else ""

    def _has_dates(self, column: int) -> bool:
        return is_date(self._cell(column))

    def _starts_with_number(self, column: int) -> bool:
        return is_number(self._cell(column))

    def _unit(self, column: int, port: Port) -> str:
        text, unit = self.headings.texts[column], self.headings.units[column]
        if unit and text.startswith(port.name) and unit == split_unit(port.name)[1]:
            return ""
        if unit not in ("", "-"):
            return unit
        return self._preamble.general_unit or self._angle_unit(column, port) or unit

    def _angle_unit(self, column: int, port: Port) -> str:
        """OpenSim says how its angles are written, and not which columns are angles: the port tells."""
        angle = self._preamble.angles
        if not angle or not port.unit:
            is_length = re.search(r"_t[xyz]\b|force|moment|torque|activation", self.headings.texts[column])
            return "deg" if angle == "deg" and not is_length else ""
        choices = (angle, f"{angle}/s", f"{angle}/s^2")
        return next((unit for unit in choices if units.changes(unit, port.unit)), "")

    def _possible_units(self, column: int, port: Port) -> list[str]:
        return [*super()._possible_units(column, port), *self._preamble.possible_units]

    def _read(self, rows: Sequence[Row], column: int, read: Callable[[Sequence[Any]], Array]) -> Array:
        try:
            return read([cells[column] for _, cells in rows])
        except BadCell as bad:
            cause, k = bad.args
            heading = self.headings.texts[column] or self.headings.label(column)
            raise InputError(f"{self._grid.place(rows[k][0])}, column {heading!r}: {cause}") from None

    def _numbers(self, *more: int) -> Numbers:
        columns = sorted({*self._columns, *more})

        def cells() -> Iterator[Any]:
            return (row[k] for _, row in self._rows() for k in columns if k < len(row))

        return Numbers(cells, self._grid.separator)

    def _body(self) -> Iterator[Row]:
        rows = (row for row in self._grid.rows() if row[0] > self._layout.last_of_header)
        return self._without_segment_headers(rows) if self._layout.has_segments else rows

    def _rows(self) -> Iterator[Row]:
        return (row for row in self._body() if not starts_as_comment(row[1]) or self._is_sample(row[1]))

    def _is_first_column_of_labels(self) -> bool:
        plain = (cells for _, cells in self._body() if not starts_as_comment(cells))
        return 0 not in self._columns and not is_value(next(plain, [""])[0])

    def _is_sample(self, cells: Sequence[Any]) -> bool:
        """Of a row that starts as a comment does. A label may start so too, as in "#2 valve open"."""
        texts = self.headings.texts
        if not self._first_is_label or _SUMMARY.fullmatch(cells[0].lstrip("#%/ ")) or self._misfits(cells):
            return False
        return any(is_number(cells[k]) for k in self._columns if k < min(len(cells), len(texts)))

    def _without_segment_headers(self, rows: Iterator[Row]) -> Iterator[Row]:
        first = {"Y_Unit_Label": self._preamble.values("y unit label"), "X_Value": self.headings.texts[1:]}
        in_header = False
        for number, cells in rows:
            key = cells[0]
            if in_header or key in _SEGMENT_STARTS:
                self._second_segment, in_header = self._second_segment or number, key != "X_Value"
                if key in _SEGMENT_KEEPS and list(filter(None, cells[1:])) != list(filter(None, first[key])):
                    raise InputError(f"{self._grid.place(number)}: this segment has other channels than the first")
            else:
                yield number, cells
        if in_header:
            raise InputError(f"{self.name} ends in the header of a segment, which has no row X_Value")

    def _chunks(self) -> Iterator[list[Row]]:
        """Each row has a cell under every heading."""
        texts, rows = self.headings.texts, self._rows()
        self._row_numbers.truncate(0)
        last: Row = (0, [])
        while chunk := list(itertools.islice(rows, chunk_rows(len(texts)))):
            for number, cells in chunk:
                if len(cells) != len(texts):
                    self._fit(number, cells)
            self._row_numbers.append(np.array([[number] for number, _ in chunk]))
            yield chunk
            last = chunk[-1]
        self.steps = len(self._row_numbers)
        for label in (cell for cell in last[1] if isinstance(cell, str) and cell not in self._first_row):
            if _SUMMARY.fullmatch(label.strip()):
                raise InputError(f"{self._grid.place(last[0])}: this {label!r} row is no sample; start it with #")

    def _misfits(self, cells: Sequence[Any]) -> bool:
        """In text, a cell too many or too few may have shifted the others."""
        texts = self.headings.texts
        lacks, spills = not all(map(_REMARKS.fullmatch, texts[len(cells) :])), "".join(map(str, cells[len(texts) :]))
        return bool(self._grid.separator and (lacks or spills.strip() or len(cells) < self._unnamed_width))

    @functools.cached_property
    def _unnamed_width(self) -> int:
        """Without a header, the first sample sets it."""
        first = [] if any(self.headings.texts) else next(self._body(), (0, []))[1]
        return max((k + 1 for k, cell in enumerate(first) if cell != ""), default=0)

    def _fit(self, number: int, cells: list[Any]) -> None:
        texts = self.headings.texts
        if self._misfits(cells):
            named = max((k + 1 for k, text in enumerate(texts) if text), default=0)
            count = f"{len(cells)} cells" if len(cells) > 1 else "1 cell"
            other = f"the header has {named}" if named else f"the first row has {self._unnamed_width}"
            raise InputError(f"{self._grid.place(number)}: {count}, where {other}")
        cells += [""] * (len(texts) - len(cells))
