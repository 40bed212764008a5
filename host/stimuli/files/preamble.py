"""What the rows above a table's header say of its units and its times."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from bittrue.host.stimuli import units
from bittrue.host.stimuli.files.cells import is_number, lone_number
from bittrue.host.stimuli.files.headings import Headings, loosely, names_time, split_unit

_KEY_AND_VALUE = re.compile(r"([^:=]+)[:=]\s*(.*)", re.DOTALL)
_SPACED_KEY = re.compile(r"(.*?(?:units?|_label|interval|rate|delta_x|x_dimension))\s+(.*)", re.IGNORECASE)
_UNITS = re.compile(r"(.*?) ?(units?|unit label|einheit(?:en)?|unités?|unidad(?:es)?|単位|单位)")
_OF_VALUES = ("", "vertical", "vert", "y", "y axis", "data", "value", "signal", "channel", "engineering")
_OF_TIME = ("horizontal", "hor", "x", "x axis", "time", "t")
_SYSTEMS = ("si", "metric", "imperial", "english", "none", "n/a")
_IN_SECONDS = ("delta x", "xinc", "xincr", "x increment", "tinc", "wf increment")  # as instruments name their step
_INTERVAL = re.compile(r"(sampl(e|ing)|log(ging)?|time) ?(interval|period|step|increment)|sample time|increment|dt")
_RATE = re.compile(r"(sampl(e|ing)|scan|data|frame) ?(rate|freq(uency)?)|fs|abtast(rate|frequenz)")
_RATE_UNIT = re.compile(r"([kMG]?)(?i:hz|sa?/s|sps|samples/s(?:ec)?|fps)")
_PREFIXES = {"": 1.0, "k": 1e3, "M": 1e6, "G": 1e9}
_QUANTITY = re.compile(r"(?:\w+:\s*)?([-+.,0-9]+(?:[eE][-+]?[0-9]+)?)\s*(.*)")  # Siglent puts CH1: before it


class Entry(NamedTuple):
    key: str  # in lower case
    unit: str  # in brackets after the key
    values: list[str]
    aligned: bool  # the key has a cell of its own, so that each value stands over its column


def _entry(cells: Sequence[Any], separator: str | None) -> Entry:
    texts = [str(cell).strip() for cell in cells]
    first, *values = [" ".join(texts)] if separator == " " else texts
    first = first.lstrip("#%/ ")
    match = _KEY_AND_VALUE.fullmatch(first) or (_SPACED_KEY.fullmatch(first) if separator == " " else None)
    if match and match[2]:
        values = [match[2], *values]
    key, unit = split_unit((match[1] if match else first).strip())
    while values and not values[-1]:
        values.pop()
    return Entry(re.sub(r"[\s_-]+", " ", key.lower()), unit, values, not (match and match[2]))


class Preamble:
    def __init__(self, rows: Sequence[Sequence[Any]], separator: str | None) -> None:
        self._entries = [_entry(cells, separator) for cells in rows if len(str(cells[0])) < 200]
        self._separator = separator
        self._rows = [[str(cell).strip() for cell in cells] for cells in rows]
        self.general_unit = ""  # of every input that has none of its own
        self.time_unit = ""
        self.possible_units: list[str] = []  # of columns that it does not name
        self.angles = {"yes": "deg", "no": "rad"}.get(next(iter(self.values("indegrees")), "").lower(), "")

    def values(self, key: str) -> list[str]:
        return next((entry.values for entry in reversed(self._entries) if entry.key == key), [])

    def give_units(self, headings: Headings) -> None:
        for texts in self._rows:
            if not any(map(is_number, texts)):
                _give_bracketed([text.lstrip("#%/ ") for text in texts], headings)
            keys = [bool(_UNITS.fullmatch(text.lower().replace("_", " "))) for text in texts]
            if any(keys) and not keys[0] and self._separator != " ":  # so their columns are in doubt
                self.possible_units += filter(None, texts)
        for entry in self._entries:
            if match := _UNITS.fullmatch(entry.key):
                self._give(entry, match[1], headings)
            elif not entry.values and entry.unit:  # a title, such as "Altitude in ft"
                self.possible_units.append(entry.unit)
            elif entry.key.startswith("angles are in "):  # OpenSim before its version 2.3
                self.angles = self.angles or entry.key.split()[3][:3]

    def _give(self, entry: Entry, subject: str, headings: Headings) -> None:
        values = entry.values
        if len(values) == 1 and re.search(r"[,;]", values[0]):
            values = re.split(r"\s*[,;]\s*", values[0])
        values = ["" if value.lower() in _SYSTEMS else value.strip("[]") for value in values]
        if not any(values) or (entry.key == "unit" and not any(map(_may_be_unit, values))):  # as a device under test
            return
        named = [k for k, name in enumerate(headings.names) if subject and name.lower().replace("_", " ") == subject]
        by_channel = re.findall(r"(\w+):\s*(\S+)", " ".join(values))
        width = max((k + 1 for k, text in enumerate(headings.texts) if text), default=len(headings.texts))
        placed: dict[int, str] = {}
        if named:
            placed = dict.fromkeys(named, values[0])
        elif subject in _OF_TIME or (not subject and len(values) == 1 < width and units.time_unit(values[0])):
            self.time_unit = values[0]
        elif subject not in _OF_VALUES:
            self.possible_units += values
        elif by_channel:
            for position, (channel, unit) in enumerate(by_channel, start=1):
                placed[next(iter(headings.lookup(channel)[0]), position)] = unit
        elif len(values) == width and not subject:
            placed = dict(enumerate(values))
        elif len(values) == 1 and not entry.key.endswith("label"):
            self.general_unit = values[0]
        elif entry.aligned or len(values) == width - 1:
            placed = dict(enumerate(values, start=1))
        else:
            self.possible_units += values
        for column, unit in placed.items():
            if column < len(headings.texts) and not _UNITS.fullmatch(unit.lower()):  # the key again, for a next channel
                headings.set_unit(column, unit)

    def rate_keys(self) -> list[str]:
        """Those that seem to give a step or a rate."""
        return [entry.key for entry in self._rate_entries()]

    def step(self, columns: Sequence[int]) -> float | None:
        """In seconds, if all that it says of these columns is clear, and agrees."""
        steps = set()
        for entry in self._rate_entries():
            is_by_column = entry.key == "delta x" and all(0 < k <= len(entry.values) for k in columns)
            if is_by_column:
                steps |= {self._step(entry, entry.values[k - 1], "") for k in columns}
            else:
                steps.add(self._step(entry, entry.values[0], "".join(entry.values[1:2])))
        step = steps.pop() if len(steps) == 1 else None
        return step if step and 0 < step < float("inf") else None

    def _rate_entries(self) -> Iterator[Entry]:
        for entry in self._entries:
            is_named = entry.key in _IN_SECONDS or _INTERVAL.fullmatch(entry.key) or _RATE.fullmatch(entry.key)
            if is_named and entry.values and _QUANTITY.fullmatch(entry.values[0]):
                yield entry

    def _step(self, entry: Entry, value: str, following: str) -> float | None:
        match = _QUANTITY.fullmatch(value)
        if not match or not (number := lone_number(match[1])) or (following[:1].isdigit() and self._separator == ","):
            return None  # a comma may have cut the number in two
        unit = match[2] or entry.unit or following
        if _RATE.fullmatch(entry.key):
            rate = _RATE_UNIT.fullmatch(unit)
            return 1 / (number * _PREFIXES[rate[1]]) if rate else None
        unit = unit or self.time_unit or ("s" if entry.key in _IN_SECONDS else "")
        return units.as_defined(units.conversion(unit, "s").factor * number) if units.time_unit(unit) else None


def _give_bracketed(texts: Sequence[str], headings: Headings) -> None:
    """From a legend, such as "t [ms], u [mV]" or "Time in ms"."""
    for name, unit in map(split_unit, texts):
        for k, own in enumerate(headings.names if unit else ()):
            is_time = names_time(name) and names_time(own) and units.time_unit(unit)
            if is_time or (loosely(name) == loosely(own) and units.is_unit(unit)):
                headings.set_unit(k, unit)


def _may_be_unit(text: str) -> bool:
    return not text.isascii() or (not text.isdigit() and units.is_unit(text))
