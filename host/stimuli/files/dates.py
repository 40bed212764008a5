"""Dates and times of day, as they are written in cells."""

import contextlib
import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from bittrue.host.stimuli.files.cells import BadCell, each
from bittrue.model.ir.ports import Array

_CLOCK = re.compile(
    r"(?:(?P<day>.*?[0-9].*?)(?:,? +|T|_))?(?P<first>[0-9]{1,6}):(?P<second>[0-5][0-9])(?::(?P<third>[0-5][0-9]))?"
    r"(?:[.,](?P<fraction>[0-9]+))?(?: ?(?P<half>[AP]M))?(?: ?(?P<zone>Z|UTC|GMT|[+-][0-9]{2}(?::?[0-9]{2})?))?",
    re.IGNORECASE,
)
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DAY = re.compile(
    r"[0-9]{4}([-/.])[0-9]{1,2}\1[0-9]{1,2}|[0-9]{1,2}([-/.])[0-9]{1,2}\2([0-9]{2}){1,2}"
    r"|([0-9]{1,2}[-/. ]+MONTH|MONTH\.? [0-9]{1,2})[-/., ]+([0-9]{2}){1,2}".replace("MONTH", _MONTH)
)
_YEAR_FIRST = ("%Y-%m-%d", "%Y%m%d", "%Y-%b-%d")
_DAY_FIRST = tuple(f"%d-{month}-{year}" for month in ("%m", "%b", "%B") for year in ("%Y", "%y"))
_MONTH_FIRST = tuple(f"{month}-%d-{year}" for month in ("%m", "%b", "%B") for year in ("%Y", "%y"))
# The columns of a moment, after its day: the clock's fields, and 1 if it has only two of them.
_SECONDS, _NANOSECONDS, _OFFSET, _SHORT = 1, 2, 3, 4


def is_clock(cell: Any) -> bool:
    """With or without a date before it."""
    return isinstance(cell, str) and len(cell) < 80 and bool(_CLOCK.fullmatch(cell.strip()))


def is_date(cell: Any) -> bool:
    """A day, a time of day or both."""
    return is_clock(cell) or (isinstance(cell, str) and bool(_DAY.fullmatch(cell.strip())))


def day_of(cell: Any) -> str | None:
    """Of a cell that has only a date. A workbook gives midnight with it."""
    text = str(cell).strip().removesuffix(" 00:00:00")
    return text if _DAY.fullmatch(text) else None


class Dates:
    """Reads a column in pieces, and then gives seconds since its first cell.

    `form` is what the heading says in place of a unit, such as mm:ss or dd/mm/yyyy. `option` names the column.
    """

    def __init__(self, form: str, option: str) -> None:
        self._form, self._option = form.lower(), option
        self._days: dict[str, int] = {}
        self._kinds: set[tuple[bool, bool]] = set()
        self._short_is: set[str] = set()

    def moments(self, cells: Sequence[Any]) -> Array:
        return each(self._moment, cells)

    def _moment(self, cell: Any) -> tuple[int, ...]:
        text = str(cell).strip()
        clock = _CLOCK.fullmatch(f"{text} 0:00:00" if _DAY.fullmatch(text) else text) if len(text) < 80 else None
        if clock:
            day, first, second, third, fraction, half, zone = clock.groups("")
            self._kinds.add((bool(day), bool(zone)))
        if not clock or len(self._kinds) > 1:
            raise BadCell(f"{text[:40]!r} is not a time like the first one")
        hours = int(first) % 12 + 12 * (half.upper() == "PM") if half else int(first)
        seconds = (hours * 60 + int(second)) * 60 + int(third) if third else hours * 60 + int(second)
        if not third and (fraction or day or half):
            self._short_is.add("mm:ss" if fraction else "hh:mm")
        offset = 0
        if zone[:1] in ("+", "-"):
            offset = (int(zone[1:3]) * 60 + int(zone[3:].lstrip(":") or 0)) * (60 if zone[0] == "+" else -60)
        nanoseconds = int(fraction[:9].ljust(9, "0"))
        return self._days.setdefault(day, len(self._days)), seconds, nanoseconds, offset, not third

    def seconds(self, moments: Array) -> Array:
        days = self._day_numbers(moments[:, 0])[moments[:, 0].astype(int)]
        clock = moments[:, _SECONDS]
        if moments[:, _SHORT].any() and self._short_form(int(moments[:, _SHORT].argmax())) == "hh:mm":
            clock = np.where(moments[:, _SHORT], 60 * clock, clock)
        whole = days * 86_400 + clock - moments[:, _OFFSET]
        carried, nanoseconds = np.divmod(moments[:, _NANOSECONDS] - moments[0, _NANOSECONDS], 1e9)
        seconds: Array = whole - whole[0] + carried + nanoseconds / 1e9
        return seconds

    def _short_form(self, sample: int) -> str:
        if "mm:ss" in self._short_is or re.search(r"(?<![:m])m+(in)?:s", self._form):
            return "mm:ss"
        if "hh:mm" in self._short_is or re.search(r"h:m+(in)?$", self._form):
            return "hh:mm"
        choices = " or ".join(f"--stimulus '{self._option} [{form}]'" for form in ("hh:mm", "mm:ss"))
        raise BadCell(f"this may be hours and minutes, or minutes and seconds; say {choices}", sample)

    def _day_numbers(self, indices: Array) -> Array:
        """A date that changes is read in each order of day and month, and all that fit must agree."""
        if len(self._days) == 1:
            return np.zeros(1)
        texts = ["-".join(re.findall(r"[0-9]+|[A-Za-z]+", day)) for day in self._days]
        readings = set()
        for order in self._orders():
            with contextlib.suppress(ValueError):
                days = [datetime.datetime.strptime(text, order).toordinal() for text in texts]
                readings.add(tuple(day - days[0] for day in days))
        if len(readings) != 1:
            choices = " or ".join(f"--stimulus '{self._option} [{form}]'" for form in ("dd/mm/yy", "mm/dd/yy"))
            advice = f"the order of day and month is in doubt; say {choices}, or " if readings else ""
            day = list(self._days)[1]
            raise BadCell(f"{day[:40]!r} is on another day; {advice}write the dates as in 2024-03-01", indices.argmax())
        return np.array(readings.pop(), float)

    def _orders(self) -> tuple[str, ...]:
        letters = re.sub(r"[^a-z]|(.)(?=\1)", "", self._form)
        if "dmy" in letters:
            return _DAY_FIRST
        if "mdy" in letters:
            return _MONTH_FIRST
        if "ymd" in letters:
            return (*_YEAR_FIRST, "%y-%m-%d")
        if all(re.fullmatch(r"[0-9.]+", day) for day in self._days):  # nobody writes points with the month first
            return (*_YEAR_FIRST, *_DAY_FIRST)
        return (*_YEAR_FIRST, *_DAY_FIRST, *_MONTH_FIRST, "%y-%m-%d")
