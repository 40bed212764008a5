"""Which column is which input, and in what unit."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence

from bittrue.base.errors import InputError, nearest
from bittrue.host.results.trace import FORMULA_MARKS
from bittrue.host.stimuli import units
from bittrue.model.ir.ports import Port

_TIME_NAMES = ("t", "time", "tout", "elapsed_time", "elapsed")
_TIME_SUFFIXES = ("s", "sec", "ms", "us", "ns")
_STAMP_NAMES = ("timestamp", "time_stamp", "datetime", "date_time")  # whose numbers may be in any unit
_WITH_UNIT = re.compile(r"(.+?)\s*(?:\[([^\]]*[^\]0-9, ][^\]]*|)\]|\((.*[^0-9, ].*|)\))|(.+?)\s+(?:/|in)\s+(\S.*)")
_FULL_WIDTH = {0xFF00 + k: 0x20 + k for k in range(1, 95)} | {0x3010: "[", 0x3011: "]"}


def heading_of(cell: object) -> str:
    text = str(cell).strip()
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_MARKS) else text


def split_unit(heading: str) -> tuple[str, str]:
    match = _WITH_UNIT.fullmatch(heading.translate(_FULL_WIDTH)) if len(heading) < 200 else None
    return (match[1] or match[4], (match[2] or match[3] or match[5] or "").strip()) if match else (heading, "")


def without_unit(heading: str) -> str:
    """What is in brackets stays if it is no unit, as in `speed (left)`."""
    name, unit = split_unit(heading)
    return name if unit and units.is_unit(unit) else heading


def _loosely(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).casefold())


def count_known(headings: Sequence[str], input_names: Collection[str]) -> int:
    """How many of the inputs and of time's names the headings spell. A name counts with a suffix too."""
    wanted = {_loosely(name) for name in (*input_names, *_TIME_NAMES)}
    spellings = {_loosely(text) for heading in headings for text in (heading, split_unit(heading)[0])}
    bare = {re.sub(r"(\[[0-9]+\])+$", "", spelling) for spelling in spellings}
    stems = {spelling.rsplit("_", cuts)[0] for spelling in bare - wanted for cuts in (1, 2)}
    return len(wanted & (spellings | bare | stems))


class Headings:
    def __init__(self, source: str, texts: Sequence[str], input_names: Collection[str], noun: str = "column") -> None:
        self.texts, self.noun = list(texts), noun
        self._source, self._input_names = source, input_names
        parts = [(text, "") if text in input_names else split_unit(text) for text in texts]
        self.units = [unit for _, unit in parts]
        self._exact: dict[str, list[int]] = {}
        self._loose: dict[str, list[int]] = {}
        for k, (name, _) in enumerate(parts):
            self._exact.setdefault(name, []).append(k)
            if name not in input_names:
                self._loose.setdefault(_loosely(name), []).append(k)

    def find(self, name: str, port: Port) -> int:
        """`mass_kg` is a heading for mass only if that is in kg: any other suffix may be no unit at all."""
        suffixed = f"{name}_{re.sub(r'[^A-Za-z0-9]+', '_', port.unit.replace('^', ''))}"
        whole = [k for k, text in enumerate(self.texts) if text == name] if name not in self._exact else []
        found = self._exact.get(name) or whole or self._loose.get(_loosely(name))
        found = found or (self._loose.get(_loosely(suffixed)) if port.unit else None)
        if not found:
            raise InputError(f"{self._source} has no {self.noun} {name!r}; {self._hint(name, port)}")
        if len(found) > 1:
            raise InputError(f"{self._source} has {len(found)} {self.noun}s for {name!r}")
        return found[0]

    def time_columns(self) -> Iterator[tuple[int, str]]:
        """Each that is named as time, the likeliest first, with its unit. A capital T may be a temperature."""
        suffixed = [(f"{name}_{suffix}", suffix) for name in ("time", "t", "timestamp") for suffix in _TIME_SUFFIXES]
        spare = set(self._loose) - {_loosely(name) for name in self._input_names if name not in self._exact}
        for name, unit in [*((name, "") for name in _TIME_NAMES), *suffixed, ("T", "")]:
            if name in ("t", "T"):
                found = self._exact.get(name, []) if "t" in spare and name not in self._input_names else []
            else:
                found = self._loose[name] if name in spare else []
            if len(found) > 1:
                raise InputError(f"{self._source} has {len(found)} {self.noun}s for {name!r}")
            yield from ((k, self.units[k] or unit) for k in found)

    def stamp_columns(self) -> list[int]:
        return [k for name in _STAMP_NAMES for k in self._loose.get(name, ())]

    def time_like(self) -> str | None:
        like = (k for name, found in self._loose.items() for k in found if re.search(r"time.|.time|^t_|^sec", name))
        return next((self.texts[k] for k in like), None)

    def _hint(self, name: str, port: Port) -> str:
        names = "NAME,NAME,..." if port.size > 1 and self.noun == "column" else "NAME"
        option = f"--stimulus {port.name}=column:{names}"
        spare = [self.texts[k] for found in self._loose.values() for k in found if self.texts[k]]
        if close := nearest(name, spare):
            return f"is {close!r} meant? Rename it, as '{name}' or '{name} [unit]', or say {option}"
        if all(re.fullmatch(r"[-+.,0-9eE]*", text) for text in self.texts):
            return "a row above the numbers must name the inputs"
        return f"it has {', '.join(filter(None, self.texts))[:200]}. To take another, say {option}"
