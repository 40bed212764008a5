"""Rows of cells, from delimited text and from workbooks."""

import contextlib
import csv
import datetime
import itertools
import pickle
import re
import tempfile
import warnings
import weakref
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bittrue.base import files
from bittrue.base.errors import InputError, unknown
from bittrue.host.stimuli.files.base import MAX_UNPACKED, reading

Row = tuple[int, list[Any]]  # its number, and its cells: text, or in a workbook also floats

_SEPARATORS = (",", ";", "\t", "|", " ")
_WORKBOOK = "workbook (is it damaged, or locked?)"
_LONGEST_LINE = 1 << 24  # characters
_NOT_WORKED_OUT = re.compile(rb"(?:</f>|<f [^>]*/>)\s*(?:<v ?/>|<v></v>|</c>)")


@dataclass(frozen=True)
class CellGrid:
    """One way to read a file. `rows` starts afresh at each call, and leaves out the empty ones."""

    name: str
    separator: str | None  # None for a sheet
    rows: Callable[[], Iterator[Row]]

    def place(self, number: int) -> str:
        return f"{self.name}, {'line' if self.separator else 'row'} {number}"


def text_grids(path: Path) -> list[CellGrid]:
    """One for each separator."""
    open_text = files.text_opener(path)

    def lines() -> Iterator[str]:
        with open_text() as file:
            while line := file.readline(_LONGEST_LINE):
                if len(line) == _LONGEST_LINE:
                    raise InputError(f"{path} has a line of over {_LONGEST_LINE:,} characters")
                if "\0" in line:
                    raise InputError(f"{path} is not a text file")
                is_open = line.startswith("#") and line.count('"') % 2  # a comment opens no quotation
                yield line.replace('"', "'") if is_open else line

    def rows(separator: str) -> Iterator[Row]:
        spaced = (line.replace("\t", " ") for line in lines()) if separator == " " else lines()
        reader, last = csv.reader(spaced, delimiter=separator, skipinitialspace=True), 0
        try:
            for cells in reader:
                number, last = last + 1, reader.line_num
                if last > number and _swallows_rows(cells, separator):
                    raise InputError(f"{path}, line {number}: a quotation opens here, and runs on over other rows")
                if cells and (cells[0].strip() or any(map(str.strip, cells))):
                    yield number, cells
        except csv.Error as error:
            raise InputError(f"{path}, line {last + 1}: this is not CSV: {error}") from None

    return [CellGrid(str(path), mark, lambda mark=mark: rows(mark)) for mark in _SEPARATORS]  # type: ignore[misc]


def _swallows_rows(cells: list[str], separator: str) -> bool:
    number = re.compile(r"\s*[-+]?[0-9][-+0-9.,eE]*\s*")
    inner = (line.split(separator) for cell in cells for line in cell.split("\n")[1:])
    return any(len(parts) >= len(cells) and any(map(number.fullmatch, parts)) for parts in inner)


def sheet_grids(path: Path, wanted: str | None) -> list[CellGrid]:
    """The visible sheets, or the one that is named."""
    with reading(path, _WORKBOOK):
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED:
                raise InputError(f"{path} unpacks to over {MAX_UNPACKED >> 30} GiB; save the sheet as CSV")
            stale = any(_has_bare_formulas(archive, name) for name in archive.namelist() if "worksheets/" in name)
        with _workbook(path, values=True) as book:
            shown = {sheet.title: sheet.sheet_state == "visible" for sheet in book.worksheets}
    if wanted is not None and wanted not in shown:
        raise InputError(f"{path} has an {unknown('sheet', wanted, shown)}")
    titles = [wanted] if wanted is not None else [title for title in shown if shown[title]]
    return [CellGrid(f"{path}:{title}", None, _Replay(path, title, stale)) for title in titles]


@contextlib.contextmanager
def _workbook(path: Path, *, values: bool) -> Iterator[Any]:
    import openpyxl  # slow to load

    with path.open("rb") as file:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which hold no numbers
            book = openpyxl.load_workbook(file, read_only=True, data_only=values, keep_links=False)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
        yield book


def _has_bare_formulas(archive: zipfile.ZipFile, name: str) -> bool:
    with archive.open(name) as file:
        tail = b""
        while chunk := file.read(1 << 20):
            if _NOT_WORKED_OUT.search(tail + chunk):
                return True
            tail = chunk[-200:]
    return False


def _sheet_rows(path: Path, title: str, stale: bool) -> Iterator[Row]:
    """A formula that was saved without its value shows as itself, and not as an empty cell."""
    with reading(path, _WORKBOOK), contextlib.ExitStack() as opened:
        sheet = opened.enter_context(_workbook(path, values=True))[title]
        rows: Iterable[Iterable[Any]] = sheet.values
        if stale:
            formulas = opened.enter_context(_workbook(path, values=False))[title].values
            rows = (
                [text if cell.value is None and cell.data_type == "n" else cell.value for cell, text in zip(*both)]  # noqa: B905
                for both in zip(sheet.rows, formulas, strict=True)
            )
        for number, row in enumerate(rows, start=1):
            cells = list(map(_cell, row))
            if any(cell != "" for cell in cells):
                yield number, cells


def _cell(value: Any) -> str | float:
    if type(value) in (float, int):
        return float(value)
    if isinstance(value, datetime.timedelta):
        seconds = value.total_seconds()
        return f"{seconds // 3600:.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:09.6f}"
    return "" if value is None else str(value).strip()


class _Replay:
    """A sheet is slow to parse, so what has been read of it is kept in a temporary file."""

    def __init__(self, path: Path, title: str, stale: bool) -> None:
        self._unread = _sheet_rows(path, title, stale)
        self._file = tempfile.SpooledTemporaryFile(1 << 20, prefix="bittrue-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __call__(self) -> Iterator[Row]:
        position = 0
        while True:
            if position == self._file.seek(0, 2):
                with warnings.catch_warnings(action="ignore"):
                    pickle.dump(list(itertools.islice(self._unread, 256)), self._file)
            self._file.seek(position)
            rows, position = pickle.load(self._file), self._file.tell()
            if not rows:
                return
            yield from rows
