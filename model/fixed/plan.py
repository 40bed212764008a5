"""A plan: the fixed-point form of one block, as a file that users read, edit and keep."""

import dataclasses
import json
import math
import os
import re
import tomllib
import types
import typing
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bittrue.base.errors import InputError, unknown
from bittrue.base.files import replacing
from bittrue.model.fixed.choice import PORT_WIDTH, parse_word
from bittrue.model.ir.ports import port_format

VERSION = 1
PROVED, OBSERVED, DECLARED = "proved", "observed", "declared"
_HEADER = """\
# A fixed-point plan, written by `bittrue fix`. Use it with `--fixed FILE` on any command.
# Qm.n has m bits before the point, with the sign, and n after it; UQm.n has no sign. Either may be negative.
# What is "proved" holds for all inputs in range. What is "observed" held on the stimulus: such a word saturates,
# and raises the flag. You may edit a word or a format: it is used as it stands, and `fix` keeps it."""


@dataclass(frozen=True)
class InputPlan:
    format: str
    range: tuple[float, float]
    range_is: str  # "declared", by the input or by its format, or "observed"
    exact: bool = False  # its samples are words of that format, so errors leave out their rounding
    keep: bool = False

    @property
    def is_declared(self) -> bool:
        return self.range_is != OBSERVED


@dataclass(frozen=True)
class OutputPlan:
    atol: float
    rtol: float
    error: float
    error_is: str
    format: str | None = None  # of a float port
    keep: bool = False


@dataclass(frozen=True)
class ValuePlan:
    word: str | None = None  # an output has its port's
    range: tuple[float, float] = (0.0, 0.0)
    range_is: str = PROVED
    operands: tuple[int, ...] = ()  # the fraction bits that it keeps of each; a sum has one number for all
    coefficient_bits: int | None = None
    rounding: str | None = None  # "down" or "nearest"
    scale: float = 1.0  # it is this many times the variable that it is named after
    line: str = ""
    share: float = 0.0  # of the error, about
    keep: bool = False


Entry = InputPlan | OutputPlan | ValuePlan
_TABLES: dict[str, type[Entry]] = {"inputs": InputPlan, "outputs": OutputPlan, "values": ValuePlan}


@dataclass(frozen=True)
class Plan:
    """The word of each value of a block, with what is proved of its range and of each output's error.

    `bt.fix` makes one. Give it, or the path of its file, as `fixed=` to any function that takes a block.

    Attributes:
        block: The block's name.
        digest: A hash of the block's equations and ports. A plan is refused for a block with another.
        dt: The seconds of a sample, for which it was made.
        tunable: The names of the tunable parameters.
        inputs: For each float input: its `format`, its `range`, and whether that `range_is` declared or observed.
        outputs: For each output: its `format`, `atol` and `rtol`, its `error`, and whether that `error_is` proved or
            observed.
        values: For each value: its `word`, its `range`, whether that `range_is` proved or observed, and its `share`
            of the error.
        luts: An estimate of its logic.
        dsps: An estimate of its multipliers.
        unseen_samples: On how many samples, which the search had not seen, the observed errors were checked.
        notes: What could not be proved, each with the line and what to declare.
        trade: Other choices, each as its LUTs, its DSPs and its worst error over the tolerance.
    """

    block: str
    digest: str
    dt: float
    tunable: tuple[str, ...]
    inputs: Mapping[str, InputPlan]
    outputs: Mapping[str, OutputPlan]
    values: Mapping[str, ValuePlan]
    luts: int = 0
    dsps: int = 0
    unseen_samples: int = 0
    notes: tuple[str, ...] = ()
    trade: tuple[tuple[int, int, float], ...] = ()
    _path: Path | None = field(default=None, init=False, compare=False, repr=False)  # where it was read or saved
    _edited: frozenset[str] = field(default=frozenset(), init=False, compare=False, repr=False)  # words changed

    @property
    def _ports(self) -> dict[str, InputPlan | OutputPlan]:
        return {**self.inputs, **self.outputs}

    def _entries(self) -> Iterator[tuple[str, str, Entry]]:
        return ((table, name, entry) for table in _TABLES for name, entry in getattr(self, table).items())

    def to_dict(self) -> dict[str, Any]:
        """All its fields, as plain data, with the version of that form."""
        fields = {name: value for name, value in dataclasses.asdict(self).items() if not name.startswith("_")}
        return {"version": VERSION, **fields}

    def to_toml(self) -> str:
        """The text of its file."""
        facts = {name: value for name, value in self.to_dict().items() if name not in (*_TABLES, "notes", "trade")}
        lines = [_HEADER, *(f"{name} = {_toml(value)}" for name, value in facts.items())]
        lines += ["notes = [", *(f"  {_toml(note)}," for note in self.notes), "]", f"trade = {_toml(self.trade)}"]
        for table in _TABLES:
            entries = {_key(name): _inline(entry) for name, entry in getattr(self, table).items()}
            width = min(max(map(len, entries), default=0), 32)
            lines += ["", f"[{table}]", *(f"{key:{width}} = {text}" for key, text in entries.items())]
        seals = " ".join(_seal(table, name, entry) for table, name, entry in self._entries())
        return "\n".join([*lines, "", "[written]  # tells your edits from what was written", f'seals = "{seals}"', ""])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes its file.

        Args:
            path: Where, as in `plan.toml`.
        """
        with replacing(Path(path)) as file:
            file.write(self.to_toml())
        vars(self)["_path"] = Path(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Plan":
        """Reads a plan. An entry that was edited since it was written has `keep` set.

        Args:
            path: Its file.
        """
        try:
            data = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise InputError(f"cannot read the plan {path}: {error.strerror}; `bittrue fix --out` writes one") from None
        except ValueError as error:
            raise InputError(f"{path} is not a plan: {error}") from None
        if "digest" not in data or not isinstance(version := data.pop("version", None), int):
            raise InputError(f"{path} is not a plan; `bittrue fix --out` writes one")
        if version != VERSION:
            raise InputError(f"{path} is a plan of version {version}, and this bittrue reads version {VERSION}")
        try:
            return _read(data, Path(path))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


def _read(data: dict[str, Any], path: Path) -> Plan:
    written = data.pop("written", {})
    seals, edited = str(written.get("seals", "") if isinstance(written, dict) else "").split(), set()
    for table, kind in _TABLES.items():
        if not isinstance(entries := data.setdefault(table, {}), dict):
            raise InputError(f"{table} must be a table")
        for name, fields in entries.items():
            entry = entries[name] = _checked(_typed(kind, fields, f"{table}.{name}"), f"{table}.{name}")
            if (seal := _seal(table, name, entry)) not in seals:
                entries[name] = dataclasses.replace(entry, keep=True)
                edited |= set() if any(one[:6] == seal[:6] for one in seals) else {name}
    plan: Plan = _typed(Plan, data, "the plan")
    vars(plan).update(_path=path, _edited=frozenset(edited))
    return plan


def _typed(kind: Any, fields: object, where: str) -> Any:
    if not isinstance(fields, dict):
        raise InputError(f'{where} must be a table, as in {{ word = "Q4.12" }}')
    known = {one.name: one for one in dataclasses.fields(kind) if not one.name.startswith("_")}
    for name in sorted(fields.keys() - known.keys()):
        raise InputError(f"{where} has an {unknown('key', name, known)}")
    for name in (name for name, one in known.items() if one.default is dataclasses.MISSING and name not in fields):
        raise InputError(f"{where} lacks {name}")
    return kind(**{name: _conformed(value, known[name].type, f"{name} of {where}") for name, value in fields.items()})


def _conformed(value: Any, type_: Any, where: str) -> Any:
    origin, arguments = typing.get_origin(type_), typing.get_args(type_)
    if origin is types.UnionType:
        return _conformed(value, arguments[0], where)
    if origin is tuple and isinstance(value, list):
        kinds = arguments[:1] * len(value) if arguments[-1] is ... else arguments
        if len(kinds) == len(value):
            return tuple(_conformed(one, kind, where) for one, kind in zip(value, kinds, strict=True))
    if type_ is float and type(value) in (int, float) and value == value and len(str(value)) < 300:
        return float(value)
    if origin is Mapping or (type(value) is type_ and type_ is not float):
        return value
    raise InputError(f"{where} cannot be {value!r}")


def _checked(entry: Entry, where: str) -> Entry:
    fields = vars(entry)
    choices = {
        "range_is": (PROVED, OBSERVED, DECLARED),
        "error_is": (PROVED, OBSERVED),
        "rounding": ("down", "nearest"),
    }
    for name, known in choices.items():
        if fields.get(name) not in (None, *known):
            raise InputError(f"{where} has an {unknown(name, fields[name], known)}")
    if fields.get("word") is not None and not parse_word(fields["word"]):
        raise InputError(f"{where}: {fields['word']!r} is not a word; write Qm.n or UQm.n, of 1 to 64 bits in all")
    if fields.get("format") is not None and not (
        (found := port_format(fields["format"])) and found.width <= PORT_WIDTH
    ):
        raise InputError(f"{where}: a port's format is Qm.n or UQm.n, of up to {PORT_WIDTH} bits")
    low, high = fields.get("range", (0, 0))
    if not -math.inf < low <= high < math.inf:
        raise InputError(f"{where}: a range is two finite numbers in order")
    if (
        any(abs(bits) > 250 for bits in fields.get("operands", ()))
        or not 0 <= (fields.get("coefficient_bits") or 0) < 54
    ):
        raise InputError(f"{where}: a count of bits is out of range")
    if min(fields.get("atol", 0), fields.get("rtol", 0)) < 0:
        raise InputError(f"{where}: a tolerance is 0 or more")
    return entry


def _seal(table: str, name: str, entry: Entry) -> str:
    """Six digits for its word, and four for the rest of what decides its logic."""
    fields = vars(entry)
    word = [table, name, fields.get("word"), fields.get("format")]
    rest = [fields.get(key) for key in ("range", "range_is", "operands", "coefficient_bits", "rounding")]
    return "".join(f"{zlib.crc32(json.dumps(part).encode()):08x}"[:count] for part, count in ((word, 6), (rest, 4)))


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)


def _inline(entry: Entry) -> str:
    shown = [one.name for one in dataclasses.fields(entry) if getattr(entry, one.name) != one.default]
    names = [one.name for one in dataclasses.fields(entry) if one.name in (*shown, "range", "range_is")]
    names.sort(key=lambda name: name != "format")
    return "{ " + ", ".join(f"{name} = {_toml(getattr(entry, name))}" for name in names) + " }"


def _toml(value: object) -> str:
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, str):
        return json.dumps(value.encode(errors="replace").decode(), ensure_ascii=False).replace("\x7f", "\\u007f")
    return str(value).lower() if isinstance(value, bool) else repr(value)
