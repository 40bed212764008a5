"""Numbers, as they are written in cells."""

import contextlib
import decimal
import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from bittrue.base.errors import InputError
from bittrue.host.stimuli.whole_numbers import member_value, wide_integer
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import Array, Port

_NUMBER = re.compile(r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity|nan)", re.IGNORECASE)
_BITS = re.compile(r"0x[0-9a-f]{1,16}|0b[01]{1,64}", re.IGNORECASE)  # as logic analysers and debuggers write words
_NOT_PLAIN = re.compile(r"[^-+0-9eE.,\s]")
_EITHER = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1,234: a fraction or a thousand
_GROUPED = re.compile(r"([+-]?[1-9][0-9]{0,2}([ '\u2019.,])[0-9]{3}(?:\2[0-9]{3})*)(?:(?!\2)([.,])[0-9]*)?")
_TRUTH = {"true": 1.0, "false": 0.0}
# For Boolean inputs only. A spreadsheet saves TRUE and FALSE in its user's language.
_CONDITIONS = {
    **dict.fromkeys(("yes", "on", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), 1.0),
    **dict.fromkeys(("no", "off", "falsch", "faux", "falso", "onwaar"), 0.0),
}


class BadCell(Exception):
    """Its arguments are what is wrong, and then the cell's position among those that were given."""


def _tidy(cell: str) -> str:
    text = cell.strip()
    if text.isascii():
        return text
    # Only wide digits and spaces are folded: NFKC would also turn 10² into 102.
    wide = (unicodedata.normalize("NFKC", c) if c.isspace() or "\uff00" < c < "\uff5f" else c for c in text)
    return "".join(wide).replace("\N{MINUS SIGN}", "-")


def is_number(cell: Any) -> bool:
    if isinstance(cell, float):
        return True
    text = _tidy(cell)
    is_decimal = _NUMBER.fullmatch(text.replace(",", ".")) or _GROUPED.fullmatch(text)
    return bool(is_decimal or _BITS.fullmatch(text) or text.lower() in _TRUTH)


def lone_number(text: str) -> float | None:
    """Of a cell that has no others beside it to show its decimal mark."""
    text = _tidy(text)
    in_doubt = "," in text and _EITHER.fullmatch(text)
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text.replace(",", ".")) and not in_doubt else None


def _proven_mark(text: str) -> str | None:
    """The decimal mark of any file that has this cell."""
    if _EITHER.fullmatch(text):
        return None
    if grouped := _GROUPED.fullmatch(text):
        return grouped[3] or {".": ",", ",": "."}.get(grouped[2])
    return next((mark for mark in ".," if mark in text and _NUMBER.fullmatch(text.replace(mark, "."))), None)


class Numbers:
    """A file has one decimal mark. `all_cells` is searched for it only once a cell depends on it."""

    def __init__(self, all_cells: Callable[[], Iterable[Any]], separator: str | None) -> None:
        self._all_cells, self._separator = all_cells, separator

    @functools.cached_property
    def _mark(self) -> str | None:
        commas = False
        for cell in self._all_cells():
            if isinstance(cell, str) and ("." in cell or "," in cell):
                if mark := _proven_mark(text := _tidy(cell)):
                    return mark
                commas = commas or ("," in text and is_number(text))
        return "." if not commas else "," if self._separator == ";" else None

    @functools.cached_property
    def _groups_by_points(self) -> bool:
        texts = (_tidy(cell) for cell in self._all_cells() if isinstance(cell, str) and "." in cell)
        return any(_proven_mark(text) == "," for text in texts)

    def reader(self, port: Port) -> Callable[[Sequence[Any]], Array]:
        """It gives the port's cells for those of a column."""
        if port.wide:
            return lambda cells: port.cells(_each(functools.partial(self._wide, port), cells))
        if port.type.members:
            return functools.partial(each, functools.partial(self._member, port))
        return self._conditions if port.type is Type.BOOL else self.column

    def column(self, cells: Sequence[Any]) -> Array:
        with contextlib.suppress(ValueError, TypeError):
            if not _NOT_PLAIN.search(text := "".join(cells)):
                marks = "".join(mark for mark in ".," if mark in text)
                if not marks or marks == self._mark:
                    return np.array(list(map(float, [c.replace(",", ".") for c in cells] if marks == "," else cells)))
        return each(self._number, cells)

    def since(self, origin: Any, cells: Sequence[Any]) -> Array:
        """Differences from the cell `origin`, with all the digits that a double would lose."""
        first = decimal.Decimal(self._numeral(origin))
        return each(lambda cell: float(decimal.Decimal(self._numeral(cell)) - first), cells)

    def _conditions(self, cells: Sequence[Any]) -> Array:
        try:
            return self.column(cells)
        except BadCell:
            return each(self._condition, cells)

    def _condition(self, cell: Any) -> float:
        word = str(cell).strip()
        if word.lower() in _CONDITIONS:
            return _CONDITIONS[word.lower()]
        if word.isalpha() and not is_number(word):
            raise BadCell(f"{word[:40]!r} is neither true nor false; write 1 or 0")
        return self._number(cell)

    def _wide(self, port: Port, cell: Any) -> int:
        numeral = self._numeral(cell)
        exact = decimal.Decimal(numeral) if isinstance(numeral, str) else numeral
        # A spreadsheet, or a program that holds floats, writes a long integer as 1.84467E+19.
        is_rounded = isinstance(exact, decimal.Decimal) and (not exact.is_finite() or "e" in str(numeral).lower())
        return wide_integer(port, float(exact) if is_rounded else exact)

    def _member(self, port: Port, cell: Any) -> float:
        name = str(cell).strip().removeprefix("'")
        is_value = name not in dict(port.type.members) and (is_number(cell) or not name)
        return member_value(port, self._number(cell) if is_value else name)

    def _number(self, cell: Any) -> float:
        return float(self._numeral(cell))

    def _numeral(self, cell: Any) -> float | str:
        if isinstance(cell, float):
            return cell
        text = _tidy(cell)
        if not is_number(text):
            formula = "; open the workbook in a spreadsheet and save it, so that its formulas have values"
            advice = formula if text.startswith("=") and not self._separator else ""
            raise BadCell(f"{cell.strip()[:40]!r} is not a number{advice}" if text else "the cell is empty")
        if text.lower() in _TRUTH:
            return _TRUTH[text.lower()]
        if _BITS.fullmatch(text):
            return str(int(text, 0))
        mark = self._mark if "." in text or "," in text else "."
        if mark is None:
            raise BadCell(
                f"{text!r} may have a decimal mark or a thousands separator, and no other number in the file tells; "
                "save it with decimal points, and without grouping the digits"
            )
        # Programs write points whatever their user's language, so 1.234 among decimal commas stays in doubt.
        in_doubt = mark == "," and "." in text and not self._groups_by_points
        if in_doubt or _proven_mark(text) not in (None, mark):
            has, usual = ("point", "commas") if mark == "," else ("comma", "points")
            raise BadCell(f"{text[:40]!r} has a {has} in a file with decimal {usual}; use one mark, ungrouped")
        if (grouped := _GROUPED.fullmatch(text)) and grouped[2] != mark:
            text = text.replace(grouped[2], "")
        return text.replace(",", ".")


def each(read: Callable[[Any], Any], cells: Sequence[Any]) -> Array:
    return np.array(_each(read, cells), float)


def _each(read: Callable[[Any], Any], cells: Sequence[Any]) -> list[Any]:
    values: list[Any] = []
    for k, cell in enumerate(cells):
        try:
            values.append(read(cell))
        except (BadCell, InputError) as bad:
            raise BadCell(bad.args[0], k) from None
    return values
