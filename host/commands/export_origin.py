"""Tells an edit of a block from another block, when both would be exported to the same files."""

import inspect
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from bittrue.host.setup.invocation import name_given
from bittrue.model.definition.block import Block

_LARGEST_CONTAINER = 1000  # in which a block is looked for


@dataclass(frozen=True)
class Origin:
    """Where a block came from. Parameters and code are no part of it, since users edit those. Empty is unknown."""

    name: str  # of the export
    class_name: str
    file: str  # from the export's folder
    argument: str  # what a command line called it
    variables: Sequence[str]  # those that held it

    def __str__(self) -> str:
        called = " or ".join(self.variables) or self.argument or self.class_name
        return f"{called} of {Path(self.file).name}" if self.file else called

    def is_replaced_by(self, new: "Origin", folder: Path) -> bool:
        """Whether `new` is this block again."""
        old_names, new_names = set(self.variables), set(new.variables)
        moved = Path(self.file).name == Path(new.file).name and not (folder.resolve() / self.file).exists()
        return (
            (self.name, self.class_name) == (new.name, new.class_name)
            and (_agree(self.file, new.file) or moved)
            and _agree(self.argument, new.argument)
            and (old_names <= new_names or new_names <= old_names)
        )


def origin_of(block: Block, name: str, folder: Path) -> Origin:
    class_name, module = type(block).__name__, type(block).__module__
    file = None if module.startswith("bittrue.") else getattr(sys.modules.get(module), "__file__", None)
    if given := name_given(block):
        place, _, argument = (given, "", "") if os.path.isfile(given) else given.rpartition(":")
        file = place if os.path.isfile(place) else getattr(sys.modules.get(place), "__file__", file)
        variables = [argument] if place and argument not in ("", class_name) else []
    else:
        argument, variables = "", sorted(set(_variables_holding(block)))
    return Origin(name, class_name, _relative(file, folder) if file else "", argument, variables)


def _agree(old: str, new: str) -> bool:
    return old == new or not old or not new


def _relative(file: str, folder: Path) -> str:
    """So that a project can move as a whole. Windows has no such path to another drive."""
    path, start = Path(file).resolve(), folder.resolve()
    return (Path(os.path.relpath(path, start)) if path.drive == start.drive else path).as_posix()


def _variables_holding(block: Block) -> Iterator[str]:
    """In the user's functions that are now running: `notch`, `filters.notch` or `filters[1]`."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if not str(frame.f_globals.get("__name__")).startswith("bittrue."):
            for name, value in [*frame.f_globals.items(), *frame.f_locals.items()]:
                if name.isidentifier() and not name.startswith("_"):  # pytest keeps values under other names
                    yield from (name + path for path, item in _contents(value) if item is block)


def _contents(value: object) -> Iterator[tuple[str, object]]:
    yield "", value
    if type(value) is ModuleType:
        yield from ((f".{key}", item) for key, item in list(vars(value).items()))
    elif (type(value) is dict or type(value) is list or type(value) is tuple) and len(value) <= _LARGEST_CONTAINER:
        items = list(value.items() if isinstance(value, dict) else enumerate(value))
        yield from ((f"[{key!r}]", item) for key, item in items if issubclass(type(item), Block))
