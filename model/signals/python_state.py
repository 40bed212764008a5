"""All that a user's code could change from one call to the next: objects, globals, closures, iterators and the like."""

import collections
import contextlib
import dis
import functools
import gc
import io
import logging
import random
import sys
import sysconfig
import threading
import types
import warnings
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from bittrue.model.ir.graph import Node, SourceLine
from bittrue.model.signals.dtypes import Sized
from bittrue.model.signals.signal import Signal, elements_of

Path = tuple[object, ...]  # names, and positions where there is no name
Contents = Iterable[tuple[object, Any]]

_SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes, Sized})
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_NO_STATE = (logging.Filterer, threading.Thread, types.ModuleType, types.FrameType, types.CodeType, np.dtype)
_CACHED_FUNCTION = type(functools.cache(abs))
_IN_A_CACHE = "__cache__"  # whose entries change places as they are used
_OF_A_SAMPLE = object()
_TRACING = "bittrue.model.tracing."
_BLOCKS = ("bittrue.blocks.", "bittrue.model.definition.")  # the only objects of ours that hold the user's
_HEAP_TYPE = 1 << 9  # a flag of every class that a class statement or type() makes


class PythonState:
    """A picture of the values that can be reached from some objects, and from the names that their code uses.

    It enters the user's functions and classes, and any library's instances. `packages` count as the user's.
    """

    def __init__(self, roots: Mapping[Any, object], packages: Iterable[str] = ()) -> None:
        self.values: dict[Path, object] = {}
        self.names: set[str] = set()  # that the code uses, and the own names of the built-in functions among them
        self._codes: list[types.CodeType] = []
        self._packages = set(packages)
        seen: dict[int, tuple[Path, object]] = {}  # holds each object, so that its id stays its own
        pending: collections.deque[tuple[Path, Any]] = collections.deque(((key,), root) for key, root in roots.items())
        while pending:
            path, value = pending.popleft()
            if type(value) in _SCALARS or type(value) is Node:
                self.values[path] = value.hex() if type(value) is float else value
            elif id(value) in seen:
                self.values[path] = seen[id(value)][0]
            else:
                seen[id(value)] = path, value
                self.values[path], contents = self._read(value)
                pending.extend(((*path, key), item) for key, item in contents)

    @property
    def belongs_to_a_sample(self) -> bool:
        """It holds a traced signal, or a block that is running."""
        return any(type(value) is Node or value is _OF_A_SAMPLE for value in self.values.values())

    def changes(self, later: "PythonState") -> list[Path]:
        """One signal in place of another is no change: the old one is refused wherever it is used."""
        before, after = self.values, later.values
        return [
            path
            for path in before | after
            if (old := before.get(path, ...)) != (new := after.get(path, ...)) and not type(old) is type(new) is Node
        ]

    def overwritten(self, later: "PythonState") -> list[Path]:
        """The changes that do more than fill a cache."""
        # A path that is gone leads to an object that a new cache holds too, and that is found by that way first.
        kept = (path for path in self.changes(later) if path in later.values and _IN_A_CACHE not in path)
        return [path for path in kept if type(self.values.get(path)) in (bool, int, str)]

    def locate(self, path: Path) -> tuple[str, SourceLine | None]:
        """What the user calls the value, and a line that stores to it, or else one that uses it."""
        names = [key.rpartition(" ")[2] for key in path if isinstance(key, str) and "__" not in key]
        uses = [
            (found.opname, found.argval, SourceLine(code.co_filename, found.positions.lineno))
            for code in sorted(self._codes, key=lambda code: code.co_name != "step")
            for found in dis.get_instructions(code)
            if isinstance(found.argval, str) and found.argval in names and found.positions and found.positions.lineno
            if not code.co_name.startswith("__init") and found.opname != "LOAD_CONST"
        ]
        stores = [use for use in uses if use[0].startswith("STORE") and use[1] == names[-1]]
        uses.sort(key=lambda use: -names.index(use[1]))
        _, name, line = (*stores, *uses, ("", ".".join(names) or "an object", None))[0]
        return name, line

    def is_users(self, module: str | None, file: str | None) -> bool:
        package = str(module).partition(".")[0]
        if package == "bittrue" or not file:
            return False
        if "site-packages" in file or "dist-packages" in file:
            return package in self._packages
        return not file.startswith(("<frozen", _STANDARD_LIBRARY))

    def _read(self, value: Any) -> tuple[object, Contents]:
        """What stands for the value itself, and the values inside it."""
        kind = type(value)
        if isinstance(value, _NO_STATE):
            return kind, ()
        if isinstance(value, type):
            return value, self._class_members(value)
        if kind is types.FunctionType:
            return value.__code__, self._function_members(value)
        if kind is types.BuiltinFunctionType:
            self.names.add(value.__name__)
        if kind is _CACHED_FUNCTION:
            if not self._is_users_function(value.__wrapped__):
                return kind, ()
            return kind, [("__wrapped__", value.__wrapped__), (_IN_A_CACHE, gc.get_referents(value))]
        if isinstance(value, io.IOBase):
            return _position(value), ()
        if isinstance(value, Signal):
            return (value.shape, enumerate(elements_of(value))) if kind is Signal else (_OF_A_SAMPLE, ())
        if isinstance(value, np.ndarray | np.generic):
            if value.dtype.hasobject:
                return value.shape, enumerate(np.ravel(value))
            return f"{value.shape} {zlib.crc32(value.tobytes())}", ()
        attributes = getattr(value, "__dict__", None)
        attributes = attributes if type(attributes) is dict else {}
        if "_activation" in attributes or "_step_part" in attributes or kind.__module__.startswith(_TRACING):
            return _OF_A_SAMPLE, ()
        if kind.__module__.startswith("bittrue.") and not kind.__module__.startswith(_BLOCKS):
            return kind, ()
        if kind in (list, tuple) and len(value) > 100 and _SCALARS.issuperset(map(type, value)):
            return tuple(value), ()
        return _bytes_of(value) or kind, [*attributes.items(), ("__class__", kind), *_unnamed(value, attributes)]

    def _is_users_function(self, function: Any) -> bool:
        code = getattr(function, "__code__", None)
        return code is not None and self.is_users(function.__globals__.get("__name__"), code.co_filename)

    def _class_members(self, cls: type) -> Contents:
        module = sys.modules.get(cls.__module__)
        has_no_home = cls.__flags__ & _HEAP_TYPE and getattr(module, "__dict__", {}).get(cls.__name__) is not cls
        if has_no_home or self.is_users(cls.__module__, _file_of(module)):
            members = [(name, member) for name, member in vars(cls).items() if name not in ("_abc_impl", "__doc__")]
            return [*members, *enumerate(cls.__bases__)]
        return ()

    def _function_members(self, function: types.FunctionType) -> Iterator[tuple[object, Any]]:
        code = function.__code__
        is_users = self._is_users_function(function)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # not bound yet
                if is_users or isinstance(cell.cell_contents, types.FunctionType):  # a library's decorator
                    yield name, cell.cell_contents
        if not is_users:
            return
        yield from vars(function).items()
        yield from zip(reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()))  # noqa: B905
        yield from (function.__kwdefaults__ or {}).items()
        codes = [code]
        for one in codes:
            codes += [constant for constant in one.co_consts if isinstance(constant, types.CodeType)]
        names = sorted({part for one in codes for name in one.co_names for part in (name, *name.split("."))})
        if "globals" in names:
            names += [constant for one in codes for constant in one.co_consts if isinstance(constant, str)]
        self._codes += codes
        self.names.update(names)
        found = [(name, function.__globals__[name]) for name in names if name in function.__globals__]
        # A module may also be imported inside the function, or be a variable of the one around it.
        modules = [sys.modules[name] for name in names if name in sys.modules]
        with contextlib.suppress(ValueError):
            modules += [cell.cell_contents for cell in function.__closure__ or ()]
        yield from found
        modules = [one for one in (*modules, *(value for _, value in found)) if isinstance(one, types.ModuleType)]
        for module in modules:
            for name in names:
                if isinstance(member := vars(module).get(name), types.ModuleType):
                    if member not in modules:
                        modules.append(member)
                elif name in vars(module):
                    yield f"{module.__name__} {name}", member


def _file_of(module: object) -> str | None:
    """A session at a prompt has no file, and is the user's."""
    return getattr(module, "__file__", "<prompt>" if getattr(module, "__name__", "") == "__main__" else None)


def _position(file: io.IOBase) -> object:
    """Printing is no state, but reading is."""
    with contextlib.suppress(ValueError):  # closed
        if isinstance(file, io.StringIO | io.BytesIO):
            return len(file.getvalue()) - file.tell()
        if file.readable() and not file.writable() and file.seekable():
            with contextlib.suppress(OSError):
                return file.tell()
            return object()  # a text file that is being iterated over does not tell, so it never counts as unchanged
    return None


def _bytes_of(value: Any) -> str | None:
    with contextlib.suppress(TypeError, ValueError):
        return str(zlib.crc32(memoryview(value).tobytes()))
    return None


def _unnamed(value: Any, attributes: dict[str, Any]) -> Contents:
    """What an object holds besides its attributes."""
    if isinstance(value, dict):
        return [((k, side), one) for k, pair in enumerate(dict.items(value)) for side, one in enumerate(pair)]
    if isinstance(value, list | tuple | collections.deque):
        return enumerate(value)
    named = {id(attributes), id(type(value)), *map(id, attributes.values())}
    held = [one for one in gc.get_referents(value) if id(one) not in named]
    if isinstance(value, types.GeneratorType):
        held.append(value.gi_frame and value.gi_frame.f_lasti)
    elif isinstance(value, Iterator | random.Random) or type(value).__module__.startswith("numpy.random."):
        # These keep their position in C, where only pickling shows it.
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            held.append(value.__reduce__())
    return enumerate(held)
