"""The code that a module's results depend on, for the key of a cache."""

import functools
import importlib.metadata
import importlib.util
import re
from pathlib import Path

from bittrue.base.cache import digest

# Parsing the files in full would take a tenth of a second in every run.
_IMPORT = re.compile(rb"^\s*from (bittrue\.[\w.]+) import (\([^)]*|.*)|^\s*import (bittrue\.[\w.]+)", re.MULTILINE)


def imported_by(module: str) -> dict[str, bytes]:
    """The text of a module, and of all of bittrue's that it imports: directly or not, and in functions too."""
    texts: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) in texts or not (path := _file_of(name)):
            continue
        texts[name] = path.read_bytes()
        for found in _IMPORT.findall(texts[name]):
            home, members, whole = (part.decode() for part in found)
            waiting += [home or whole, *(f"{home}.{member}" for member in re.findall(r"\w+", members))]
    return texts


@functools.cache
def code_digest(module: str, *packages: str) -> str:
    """Of all that `module` imports, and of the releases of `packages`."""
    return digest([*map(importlib.metadata.version, packages), *imported_by(module).values()])


def _file_of(module: str) -> Path | None:
    _, layer, *inside = module.split(".")
    spec = importlib.util.find_spec(f"bittrue.{layer}")  # in a checkout, each lies in a place of its own
    assert spec and spec.origin
    place = Path(spec.origin).parent.joinpath(*inside)
    return next((path for path in (place.with_suffix(".py"), place / "__init__.py") if path.is_file()), None)
