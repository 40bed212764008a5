"""Parameters from TOML, JSON and MATLAB files, and from NAME=VALUE text."""

import ast
import contextlib
import json
import operator
import re
import tomllib
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bittrue.base import files
from bittrue.base.errors import BittrueWarning, InputError
from bittrue.matlab.interpreter import evaluate
from bittrue.matlab.lexer import MatlabError
from bittrue.matlab.mat_files import read_mat
from bittrue.matlab.scripts import run_script
from bittrue.matlab.values import from_python, to_python

_LARGEST = {".toml": 4 * 2**20, ".json": 16 * 2**20, ".m": 2**20, ".mat": 64 * 2**20}  # bytes
_MAX_NESTING = 32
# Text in quotes, which stays; and comments and commas before a closing bracket, which JSON itself does not allow.
_JSON_EXTRAS = re.compile(r'("(?:[^"\\\n]|\\.)*"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_LAST_COMMAS = re.compile(r'("(?:[^"\\\n]|\\.)*"?)|(?<=[^\s,\[{])(\s*),(?=\s*[\]}])')


@dataclass
class Given:
    """Values by name. An error stands for one that a script could not evaluate."""

    values: dict[str, Any] = field(default_factory=dict)
    helpers: set[str] = field(default_factory=set)  # those that other values are computed from
    quoted: dict[str, Any] = field(default_factory=dict)  # as written, those whose text was read as numbers
    set_by_hand: set[str] = field(default_factory=set)

    def workspace(self) -> dict[str, Any]:
        return {name: from_python(value) for name, value in self.values.items()}


def gather(paths: Sequence[Path] = (), settings: Sequence[str] = ()) -> Given:
    """Later files override earlier ones, and each of `settings`, NAME=VALUE, overrides them all."""
    given = Given()
    for path in map(Path, paths):
        for name, value in _read(path, given).items():
            given.values[name] = _unquoted(value)
            given.quoted.pop(name, None)
            if given.values[name] is not value:
                given.quoted[name] = value
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set takes NAME=VALUE, not {setting!r}")
        name, *fields = key.strip().split(".")
        value = parse_value(text, given.workspace() if re.search("[A-Za-z]", text) else {})
        given.helpers.update([] if isinstance(value, str) else re.findall(r"[A-Za-z]\w*", text))
        given.values[name] = _with_field(given.values.get(name), fields, value)
        given.set_by_hand.add(name)
        given.quoted.pop(name, None)
    return given


def _unquoted(value: Any) -> Any:
    """What the numbers in quotes mean, also in a list that has no other text. Anything else is the same object."""
    if isinstance(value, str) and re.search("[0-9]", value):
        meant = parse_value(value)
        return meant if isinstance(meant, int | float | list) else value
    if isinstance(value, list):
        items = [_unquoted(item) for item in value]
        if any(map(operator.is_not, items, value)) and not any(isinstance(item, str) for item in items):
            return items
    return value


def _with_field(struct: Any, fields: list[str], value: Any) -> Any:
    if not fields:
        return value
    known = struct if isinstance(struct, dict) else {}
    return known | {fields[0]: _with_field(known.get(fields[0]), fields[1:], value)}


def _read(path: Path, given: Given) -> dict[str, Any]:
    suffix = path.suffix.lower()
    if suffix not in _LARGEST:
        raise InputError(f"{path}: a parameter file ends in .toml, .json, .mat or .m")
    if path.is_file() and path.stat().st_size > _LARGEST[suffix]:
        raise InputError(f"{path} is larger than the {_LARGEST[suffix] >> 20} MB that a {suffix} file may have")
    if suffix == ".mat":
        try:
            values = to_python(read_mat(files.read_bytes(path)))
        except MatlabError as error:
            raise InputError(f"{path} {error}") from None
    else:
        text = files.read_text(path).lstrip("\ufeff").rstrip("\x1a").replace("\xa0", " ")
        values = _script(path, text, given) if suffix == ".m" else _table(path, text, suffix)
    if not isinstance(values, dict) or not values:
        raise InputError(f"{path} holds no parameters by name")
    return values


def _table(path: Path, text: str, suffix: str) -> Any:
    try:
        if suffix == ".toml":
            values = tomllib.loads(text)
        else:
            plain = _JSON_EXTRAS.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)
            plain = _LAST_COMMAS.sub(lambda match: match[1] or f"{match[2]} ", plain)
            values = json.loads(plain, object_pairs_hook=_without_repeats) if plain.strip() else {}
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid {suffix[1:].upper()}: {error}") from None
    level = [values]
    for _ in range(_MAX_NESTING):
        containers = (one.values() if isinstance(one, dict) else one for one in level if isinstance(one, dict | list))
        level = [inner for container in containers for inner in container]
    if level:
        raise InputError(f"{path} is nested over {_MAX_NESTING} deep")
    return values


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise ValueError(f"{name!r} is given twice")
        found[name] = value
    return found


def _script(path: Path, text: str, given: Given) -> Any:
    try:
        script = run_script(text, given.workspace(), str(path))
    except MatlabError as error:
        raise InputError(f"{path}{f', line {error.line}' if error.line else ''}: {error}") from None
    if script.skipped:
        message = f"{path}: only its assignments count, and these were not run: {', '.join(script.skipped)}"
        warnings.warn(message, BittrueWarning, stacklevel=2)
    given.helpers |= script.read
    return to_python(script.variables)


def parse_value(text: str, workspace: Mapping[str, Any] | None = None) -> Any:
    """A Python literal, a MATLAB expression such as [1 0; 0 2*pi/60], or else the text itself."""
    text = text.strip()
    with (
        contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        if not re.search(r"\s[-+][0-9.]+j", text):  # in MATLAB, [1 -2j] has two entries
            return ast.literal_eval(text)
    with contextlib.suppress(ValueError):
        return float(text)
    with contextlib.suppress(MatlabError):
        return to_python(evaluate(text, workspace or {}))
    return {"true": True, "false": False}.get(text.lower(), text)
