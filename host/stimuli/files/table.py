"""A stimulus in rows and columns: delimited text, or a sheet of a workbook."""

import itertools
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bittrue.base.errors import InputError
from bittrue.base.spool import Rows, Spool, chunk_rows
from bittrue.host.stimuli import units
from bittrue.host.stimuli.files.base import StimulusFile
from bittrue.host.stimuli.files.cells import BadCell, Dates, Numbers, is_date, is_number
from bittrue.host.stimuli.files.grids import CellGrid, Row
from bittrue.host.stimuli.files.headings import Headings, count_known, heading_of, split_unit
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import Array, Port, element_names

HEADER_SEARCH_ROWS = 200
_COMMENT_MARKS = ("#", "%", "//")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z0-9/_]+[!?]|#N/A|#NV|#{3,}")
_BRACKETED = re.compile(r"\[(.*)\]|\((.*)\)")
_UNITS_LABELS = ("unit", "units")
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|average|mean)\s*:?", re.IGNORECASE)
_REMARKS = re.compile(r"(note|comment|remark)s?|", re.IGNORECASE)


class _Header(NamedTuple):
    rank: tuple[int, ...]
    grid: CellGrid
    number: int
    headings: list[str]


def _is_comment(cells: Sequence[Any]) -> bool:
    first = cells[0]
    if not isinstance(first, str) or not first.lstrip().startswith(_COMMENT_MARKS):
        return False
    return not _SPREADSHEET_ERROR.fullmatch(first.strip()) or (first.startswith("###") and not any(cells[1:]))


def _best_header(grid: CellGrid, input_names: Collection[str]) -> _Header | None:
    """The first row that names the most inputs. Titles and comments may come before it."""
    best = None
    for number, cells in itertools.islice(grid.rows(), HEADER_SEARCH_ROWS):
        if best and best.rank[0] and any(map(is_number, cells[:1])):
            continue
        headings = list(map(heading_of, cells))
        commented = _is_comment(headings) and not headings[0].startswith(tuple(input_names))
        headings[0] = headings[0].lstrip("#%/ ") if commented else headings[0]  # as numpy.savetxt writes it
        if grid.separator == " ":
            headings = _rejoined(headings)
        found = count_known(headings, input_names)
        if grid.separator != " " or found >= len(set(headings)) / 2:  # prose is split by spaces too
            rank = (found, not commented, grid.separator != " ", not any(map(is_number, headings)), -number, len(cells))
            best = _Header(rank, grid, number, headings) if not best or rank > best.rank else best
    return best


def _rejoined(words: list[str]) -> list[str]:
    """Spaces part a name from its unit, too."""
    joined: list[str] = []
    for word in filter(None, words):
        joined.append(f"{joined.pop()} {word}" if joined and _BRACKETED.fullmatch(word) else word)
    return joined


def _are_units(texts: Sequence[str], label: str) -> bool:
    """A first sample of "n/a" must not pass for them."""
    if all(map(is_number, texts)) or any((is_number(text) and text != "1") or is_date(text) for text in texts):
        return False
    marked = any(_BRACKETED.fullmatch(text) for text in texts) or label.lower() in _UNITS_LABELS
    return marked or any(units.is_unit(text) for text in texts if text.lower() not in ("1", "n/a", "na", "none"))


def _are_only_units(texts: Sequence[str]) -> bool:
    """As against a comment that has as many commas as the header."""
    return all(_BRACKETED.fullmatch(text) or "unit" in text.lower() or units.is_unit(text) for text in texts if text)


def open_table(name: str, grids: Sequence[CellGrid], input_names: Collection[str]) -> "TableFile":
    headers: list[_Header] = []
    troubles = []
    for grid in grids:
        try:
            headers += filter(None, [_best_header(grid, input_names)])
        except InputError as error:  # which another separator may not have
            troubles.append(error)
    best = max(headers, key=lambda header: header.rank, default=None)
    if troubles and not (best and best.rank[0]):
        raise troubles[0]
    if not best:
        raise InputError(f"{name} is empty")
    sheets = [header.grid.name for header in headers if header.rank[0] == best.rank[0] and not header.grid.separator]
    if len(sheets) > 1 and best.rank[0]:
        raise InputError(f"{name} has the inputs on several sheets; name one: {' or '.join(sheets)}")
    return TableFile(best, input_names)


class TableFile(StimulusFile):
    def __init__(self, header: _Header, input_names: Collection[str]) -> None:
        super().__init__(header.grid.name, Headings(header.grid.name, header.headings, input_names))
        self._grid, self._last_of_header = header.grid, header.number
        texts = self.headings.texts
        self._in_use = [k for k, text in enumerate(texts) if count_known([text], input_names)]
        self._numbers = Numbers(self._cells_in_use, header.grid.separator)
        self._row_numbers = Spool(1, np.int64)
        self._take_units_row()
        self._first_row = next(self._rows(), (0, []))[1]
        if not self._first_row:
            raise InputError(f"{self.name} has a header, but no samples")

    def values(self, names: Mapping[Port, Sequence[str]]) -> dict[Port, Rows]:
        headings = self.headings
        elements = {port: own if own[1:] else element_names(own[0], port.shape) for port, own in names.items()}
        columns = {port: [headings.find(name, port) for name in own] for port, own in elements.items()}
        conversions = {
            port: [self._conversion(headings.texts[k], self._unit(k, port.name), port) for k in found]
            for port, found in columns.items()
        }
        spools = {port: Spool(port.size) for port in names}
        for rows in self._chunks():
            for port, spool in spools.items():
                pairs = zip(columns[port], conversions[port], strict=True)
                read = self._numbers.conditions if port.type is Type.BOOL else self._numbers.column
                spool.append(np.column_stack([convert(self._read(rows, k, read)) for k, convert in pairs]))
        return dict(spools)

    def place(self, sample: int, heading: str) -> str:
        return self._place(int(self._row_numbers[sample : sample + 1][0, 0]), heading)

    def _time_values(self, column: int) -> Array:
        read = Dates().column if self._has_dates(column) else self._numbers.column
        return np.concatenate([self._read(rows, column, read) for rows in self._chunks()])

    def _has_dates(self, column: int) -> bool:
        return any(map(is_date, self._first_row[column : column + 1]))

    def _unit(self, column: int, name: str) -> str:
        text, unit = self.headings.texts[column], self.headings.units[column]
        return "" if text.startswith(name) and unit and unit == split_unit(name)[1] else unit

    def _place(self, number: int, heading: str) -> str:
        return f"{self._grid.place(number)}, column {heading!r}"

    def _read(self, rows: Sequence[Row], column: int, read: Callable[[Sequence[Any]], Array]) -> Array:
        try:
            return read([cells[column] for _, cells in rows])
        except BadCell as bad:
            cause, k = bad.args
            raise InputError(f"{self._place(rows[k][0], self.headings.texts[column])}: {cause}") from None

    def _rows(self) -> Iterator[Row]:
        return (row for row in self._grid.rows() if row[0] > self._last_of_header and not _is_comment(row[1]))

    def _cells_in_use(self) -> Iterator[Any]:
        return (cells[k] for _, cells in self._rows() for k in self._in_use if k < len(cells))

    def _take_units_row(self) -> None:
        """It follows the header, and has a unit or nothing under each input. It may be a comment, as the header may."""
        number, cells = next((row for row in self._grid.rows() if row[0] > self._last_of_header), (0, [""]))
        texts = [str(cell).strip() for cell in cells]
        commented = _is_comment(texts) and texts[0] != "%"
        if commented:
            texts[0] = texts[0].lstrip("#%/ ")
            texts = texts[1:] if self._grid.separator == " " and not texts[0] else texts
        if commented and (len(texts) != len(self.headings.texts) or not _are_only_units(texts)):
            return
        if not _are_units([texts[k] for k in self._in_use if k < len(texts) and texts[k]], texts[0]):
            return
        self._last_of_header = number
        for k, text in enumerate(texts[: len(self.headings.units)]):
            unit = "".join(match.groups("")).strip() if (match := _BRACKETED.fullmatch(text)) else text
            unit = "" if unit.lower() in _UNITS_LABELS or (unit == "-" and self.headings.units[k]) else unit
            if k in self._in_use and unit and self.headings.units[k] not in ("", unit):
                place = self._place(number, self.headings.texts[k])
                raise InputError(f"{place}: the unit {unit} is not the heading's, {self.headings.units[k]}")
            self.headings.units[k] = unit or self.headings.units[k]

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

    def _fit(self, number: int, cells: list[Any]) -> None:
        """In text, a cell too many or too few may have shifted the others."""
        texts = self.headings.texts
        lacks, spills = not all(map(_REMARKS.fullmatch, texts[len(cells) :])), "".join(map(str, cells[len(texts) :]))
        if self._grid.separator and (lacks or spills.strip()):
            named = max((k + 1 for k, text in enumerate(texts) if text), default=0)
            count = f"{len(cells)} cells" if len(cells) > 1 else "1 cell"
            raise InputError(f"{self._grid.place(number)}: {count}, where the header has {named}")
        cells += [""] * (len(texts) - len(cells))
