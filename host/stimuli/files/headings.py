"""Which column is which input, and in what unit."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bittrue.base.errors import InputError, nearest
from bittrue.host.results.trace import FORMULA_MARKS
from bittrue.host.stimuli import units
from bittrue.host.stimuli.files.time_names import Likelihood, TimeName, time_name
from bittrue.model.ir.ports import Port

NO_TIME = "none"  # as in t=none
_WITH_UNIT = re.compile(r"(.+?)\s*(?:\[([^\]]*[^\]0-9,: ][^\]]*|)\]|\((.*[^0-9, ].*|)\))|(.+?)\s+(?:/|in)\s+(\S.*)")
_SCOPE_CHANNEL = re.compile(r"(CH[0-9])(m?[VAW])")  # as Rigol joins them
_NUMBERED = re.compile(r"(#?)([0-9]{1,6})")
_FULL_WIDTH = {0xFF00 + k: 0x20 + k for k in range(1, 95)} | {0x3010: "[", 0x3011: "]"}


@dataclass(frozen=True)
class Wanted:
    """What is asked of a file. A column is given by its name or its number, and perhaps with its unit."""

    columns: Sequence[str]  # for the inputs
    time: str | None = None  # a column or NO_TIME, where the user has said
    inputs: Sequence[str] = ()  # all that are given no column, also those that the file does not feed

    @property
    def all_columns(self) -> list[str]:
        return [*self.columns, self.time] if self.time and self.time != NO_TIME else list(self.columns)

    @property
    def names(self) -> list[str]:
        """Those to look for in a header."""
        given = (text for text in self.all_columns if text not in self.inputs and not is_numbered(text))
        return [*self.inputs, *map(without_unit, given)]


def heading_of(cell: object) -> str:
    text = f"{cell:g}" if isinstance(cell, float) else str(cell).strip()
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_MARKS) else text


def split_unit(heading: str) -> tuple[str, str]:
    if channel := _SCOPE_CHANNEL.fullmatch(heading):
        return channel[1], channel[2]
    quantity, _, divisor = heading.partition("/")
    if units.time_unit(divisor) and time_name(quantity, loosely(quantity)):  # as in t/ms
        return quantity, divisor
    match = _WITH_UNIT.fullmatch(heading.translate(_FULL_WIDTH)) if len(heading) < 200 else None
    return (match[1] or match[4], (match[2] or match[3] or match[5] or "").strip()) if match else (heading, "")


def without_unit(heading: str) -> str:
    """What is in brackets stays if it is no unit, as in `speed (left)`."""
    name, unit = split_unit(heading)
    return name if unit and (re.search("m[m:/]*s|h:m|[dmy].*yy", unit) or units.is_unit(unit)) else heading


def is_numbered(text: str) -> bool:
    return bool(_NUMBERED.fullmatch(split_unit(text)[0]))


def loosely(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).casefold())


def count_known(headings: Sequence[str], input_names: Collection[str]) -> int:
    """How many of the inputs the headings spell. A name counts with a suffix too."""
    wanted = set(map(loosely, input_names))
    spellings = {loosely(text) for heading in headings for text in (heading, split_unit(heading)[0])}
    bare = {re.sub(r"(\[[0-9]+\])+$", "", spelling) for spelling in spellings}
    stems = {spelling.rsplit("_", cuts)[0] for spelling in bare - wanted for cuts in (1, 2)}
    return len(wanted & (spellings | bare | stems))


def names_time(heading: str) -> bool:
    name = split_unit(heading)[0]
    found = time_name(name, loosely(name))
    return found is not None and found.likelihood is not Likelihood.POSSIBLE


class Headings:
    """`paths` are longer names, which tell like-named channels apart. Without them, columns have numbers."""

    def __init__(
        self,
        source: str,
        texts: Sequence[str],
        input_names: Collection[str],
        noun: str = "column",
        paths: Sequence[str] = (),
    ) -> None:
        self.texts, self.noun = list(texts), noun
        self._source, self._paths = source, list(paths)
        parts = [(text, "") if text in input_names else split_unit(text) for text in texts]
        self.names, self.units = [name for name, _ in parts], [unit for _, unit in parts]
        self._exact: dict[str, list[int]] = {}
        self._loose: dict[str, list[int]] = {}
        for k, name in enumerate(self.names):
            self._exact.setdefault(name, []).append(k)
            if name not in input_names:
                self._loose.setdefault(loosely(name), []).append(k)

    def label(self, column: int) -> str:
        """How the user can name it."""
        name = self.names[column]
        if name and len(self._exact[name]) == 1:
            return name
        return self._paths[column] if self._paths else f"#{column + 1}"

    def time_name(self, column: int) -> TimeName | None:
        return time_name(self.names[column], loosely(self.names[column]))

    def set_unit(self, column: int, unit: str) -> None:
        """From elsewhere than the heading, whose own counts first unless it is a remark, as in `Force (left)`."""
        own = self.units[column]
        if unit and (own in ("", "-") or (own != unit and not units.is_unit(own))):
            self.units[column] = unit

    def lookup(self, text: str) -> tuple[list[int], str]:
        """The columns that the text may mean, and the unit that it gives them."""
        if found := self._matches(text):
            return found, ""
        name, unit = split_unit(text)
        return self._matches(name) if unit else [], unit

    def _matches(self, name: str) -> list[int]:
        if name in self._paths:
            return [self._paths.index(name)]
        whole = [k for k, text in enumerate(self.texts) if text == name] if name not in self._exact else []
        found = self._exact.get(name) or whole or self._loose.get(loosely(name), [])
        numbered = None if found or self._paths else _NUMBERED.fullmatch(name)
        # Where headings are numbers, as Keysight's are, a bare number is a name.
        if numbered and (numbered[1] or not any(map(str.isdigit, self.names))):
            return [k for k in [int(numbered[2]) - 1] if 0 <= k < len(self.texts)]
        return found

    def find(self, text: str, port: Port) -> tuple[int, str]:
        """`mass_kg` is a heading for mass only if that is in kg: any other suffix may be no unit at all."""
        found, unit = self.lookup(text)
        if not found and port.unit:
            found = self._loose.get(loosely(f"{text}_{re.sub(r'[^A-Za-z0-9]+', '_', port.unit.replace('^', ''))}"), [])
        if not found:
            raise InputError(f"{self._source} has no {self.noun} {text!r}; {self._hint(text, port)}")
        if len(found) > 1:
            choices = " or ".join(f"{port.name}=column:{self.label(k)}" for k in found[:4])
            raise InputError(f"{self._source} has {len(found)} {self.noun}s for {text!r}; say --stimulus {choices}")
        return found[0], unit

    def _hint(self, name: str, port: Port) -> str:
        names = "NAME,NAME,..." if port.size > 1 and self.noun == "column" else "NAME"
        option = f"--stimulus {port.name}=column:{names}"
        spare = [self.texts[k] for found in self._loose.values() for k in found if self.texts[k]]
        if not self._paths and is_numbered(name):
            return f"its {len(self.texts)} columns are #1 to #{len(self.texts)}"
        if close := nearest(name, spare):
            return f"is {close!r} meant? Rename it, as '{name}' or '{name} [unit]', or say {option}"
        if not self._paths and all(re.fullmatch(r"[-+.,0-9eE]*", text) for text in self.texts):
            return f"a row above the numbers must name the inputs, or say --stimulus {port.name}=column:NUMBER"
        by_number = "" if self._paths else ", or give its number"
        listed = ", ".join(dict.fromkeys(filter(None, self.texts)))[:200]
        return f"it has {listed}. To take another, say {option}{by_number}"
