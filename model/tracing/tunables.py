"""Other values for a block's parameters and those of its parts: signals to trace with, or numbers to run with."""

import contextlib
import copy
import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from bittrue.model.definition.block import Block, parameter_values
from bittrue.model.evaluation.parameter_builder import ParameterBuilder
from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.graph import Node
from bittrue.model.ir.ops import INT_MAX, INT_MIN, Number, Type
from bittrue.model.ir.ports import Port, spans
from bittrue.model.signals import scalars
from bittrue.model.signals.dtypes import word_of
from bittrue.model.signals.signal import data_of, read_only, shaped
from bittrue.model.signals.tuned import Tuned, name_tuned, tunables_in
from bittrue.model.signals.user_code import Locator

Blocks = Mapping[tuple[str, ...], Block]

ALL = "all"
TIMING = ("sample_time", "substeps")
_TYPES = {"f": Type.FLOAT, "i": Type.INT, "u": Type.INT, "b": Type.BOOL}


class Variables(Protocol):
    """The values that an imported diagram's parts were made from."""

    def remade(self, change: Callable[[tuple[str, ...], Any], Any]) -> Any:
        """A diagram with what `change` gives for each name and value, or None if that changes none."""


class Tuning:
    """It changes nothing itself. A parameter is named by its dotted path, as `kp` or `inner.kp`."""

    def __init__(self, defaults: Blocks | None = None) -> None:
        self.defaults = defaults or {}  # the block and its parts as they are without it, by path

    def planning(self) -> contextlib.AbstractContextManager[None]:
        """Around the code that reads parameters before a sample begins."""
        return contextlib.nullcontext()

    def arguments(self) -> dict[Port, list[Node]]:
        """The tunables that are inputs, with their nodes in the graph that is being built."""
        return {}

    def applied(self, block: Block, path: tuple[str, ...]) -> Block:
        changes = self._changes(parameter_values(block), path)
        if (variables := getattr(type(block), "_variables", None)) and (other := self._remade(variables, path)):
            changes |= {"parts": other.parts, "wires": other.wires}
        if not changes:
            return block
        changed = copy.copy(block)
        for name in list(vars(changed)):
            if isinstance(getattr(type(block), name, None), functools.cached_property):
                del vars(changed)[name]
        vars(changed).update(changes)
        return changed

    def _remade(self, variables: Variables, path: tuple[str, ...]) -> Any:
        return variables.remade(lambda key, own: self._value((*path, *key), own))

    def _changes(self, values: Mapping[str, Any], path: tuple[str, ...]) -> dict[str, Any]:
        changes = {}
        for name, own in values.items():
            if isinstance(own, Block):
                value: Any = self.applied(own, (*path, name))
            elif type(own) is dict and all(isinstance(key, str) for key in own):
                value = own | inner if (inner := self._changes(own, (*path, name))) else own
            else:
                value = self._value((*path, name), own)
            if value is not own:
                changes[name] = value
        return changes

    def _value(self, path: tuple[str, ...], own: Any) -> Any:
        return own


class Values(Tuning):
    """The tunables as plain numbers, just as if the block had been given them."""

    def __init__(self, ports: Sequence[Port], row: Sequence[Number], defaults: Blocks) -> None:
        super().__init__(defaults)
        self._entries = {port.name: row[columns] for port, columns in spans(ports)}

    def _value(self, path: tuple[str, ...], own: Any) -> Any:
        if (entries := self._entries.get(".".join(path))) is None:
            return own

        def like(old: Any, new: list[Number]) -> Any:
            if not isinstance(old, np.ndarray):
                return type(old)(new[0])
            array = np.array(new, old.dtype).reshape(old.shape)
            array.flags.writeable = False
            return array

        return _refilled(own, iter(entries), like)


class Signals(Tuning):
    """The tunables as inputs of a graph. It finds them as the block and its parts are planned."""

    def __init__(self, names: Collection[str], fmt: FloatFormat, defaults: Blocks, but: Collection[str] = ()) -> None:
        """`names` may hold `ALL`, which leaves out `but`."""
        super().__init__(defaults)
        self._names, self._but = set(names), but
        self._builder = ParameterBuilder(fmt, Locator())
        self.seen: dict[str, Any] = {}  # every parameter, with the value that it had
        self.unused: set[str] = set()  # a model's variables
        self.nodes: dict[Port, list[Node]] = {}
        self._made: dict[str, Any] = {}
        self._models: dict[tuple[str, ...], Any] = {}  # by path, the diagrams that variables are tunable in

    def planning(self) -> contextlib.AbstractContextManager[None]:
        return scalars.building(self._builder)

    def arguments(self) -> dict[Port, list[Node]]:
        return {port: list(map(scalars.node_of, nodes)) for port, nodes in self.nodes.items()}

    def _remade(self, variables: Variables, path: tuple[str, ...]) -> Any:
        if path not in self._models:
            before = set(self.nodes)
            with self.planning():
                other = super()._remade(variables, path)
            used = set(tunables_in(list(_parameters_within(other))))
            for port in (port for port in set(self.nodes) - before if port.name not in used):
                self.unused.add(port.name)
                del self.nodes[port]
            if not used:
                return None
            self._models[path] = other
        return self._models[path]

    def _value(self, path: tuple[str, ...], own: Any) -> Any:
        name = ".".join(path)
        in_a_model = any(path[: len(model)] == model for model in self._models)  # whose variables stand for its parts
        self.seen.setdefault(name, own)
        name_tuned(own, name)
        if name not in self._made:
            named = name in self._names
            wanted = named or (ALL in self._names and name not in self._but and not in_a_model)
            port = _port(name, own) if wanted and path[-1] not in TIMING else None
            if port is None or (port.type is Type.BOOL and not named):
                return own
            self.nodes[port] = self._builder.tunable(port)
            self._made[name] = _refilled(own, iter(self.nodes[port]), _signal)
        return self._made[name]


def _parameters_within(value: Any) -> Iterator[Any]:
    if isinstance(value, Block):
        value = [parameter_values(value), value.parts() if value._wired else {}]
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parameters_within(item)
    else:
        yield value


def _signal(old: Any, nodes: list[Node]) -> Any:
    return read_only(Tuned(data_of(shaped(nodes, np.shape(old))), python=type(old) in (float, int, bool)))


def _refilled(value: Any, entries: Iterator[Any], like: Callable[[Any, list[Any]], Any]) -> Any:
    """With other entries. A tuple stays a tuple, which `+` joins and does not add."""
    if isinstance(value, tuple | list):
        items = [_refilled(item, entries, like) for item in value]
        return value._make(items) if hasattr(value, "_make") else type(value)(items)
    return like(value, [next(entries) for _ in range(np.size(value))])


def _arrays(value: Any) -> list[Any] | None:
    """Each number or array in it, or None if it holds anything else."""
    if not isinstance(value, tuple | list):
        is_number = type(value) in (float, int, bool, np.ndarray) or isinstance(value, np.generic)
        return [np.asarray(value)] if is_number and np.asarray(value).dtype.kind in _TYPES else None
    found = [_arrays(item) for item in value]
    return None if any(one is None for one in found) else [array for one in found for array in one or ()]


def _port(name: str, value: Any) -> Port | None:
    """None for a value that is no number, nor an array or a tuple of them."""
    if not (arrays := _arrays(value)) or not (entries := np.concatenate([array.ravel() for array in arrays])).size:
        return None
    type_ = _TYPES[entries.dtype.kind]
    if words := {array.dtype for array in arrays if array.dtype.kind in "iu" and array.dtype != np.int64}:
        if any(words != {array.dtype} for array in arrays):
            return None  # a port has one type, and each of these wraps in its own way
        type_ = word_of(entries.dtype)
    if type_ is Type.INT and not INT_MIN <= entries.min() <= entries.max() <= INT_MAX:
        return None
    try:
        shape = np.shape(value)
    except ValueError:  # rows of several lengths
        shape = entries.shape
    return Port(name, shape, type_, default=tuple(entries.tolist()))
