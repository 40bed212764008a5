"""A graph's state as users name it: `x`, `part.x` or `part.x[1]`, with a delay line as an array, newest entry first."""

import dataclasses
import enum
import math
import numbers
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from bittrue.base.errors import InputError, unknown
from bittrue.model.ir.arithmetic import to_binary32
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.graph import Graph, Memory, Register, Write
from bittrue.model.ir.ops import Number, Type
from bittrue.model.ir.ports import Port
from bittrue.model.ir.rows import cell_rows, named_values
from bittrue.model.passes.snapshot import Snapshot

Elements = dict[str, Any]  # a number for each element's name


def split(element: str) -> tuple[str, str]:
    """The array's name, and the indices after it."""
    found = re.search(r"(\[\d+\])*$", element)
    assert found
    return element[: found.start()], found[0]


def is_hidden(name: str) -> bool:
    """Whether tracing added this state, as it does for clocks and held outputs. A chart's own are the user's."""
    return name.startswith("#") or "#" in re.sub(r"#(now|started|(inner_)*samples)$", "", name.rpartition(".")[2])


def entry_names(memory: Memory) -> list[str]:
    line, indices = split(memory.name)
    return [f"{line}[{age}]{indices}" for age in range(memory.length)]


def state_ports(graph: Graph) -> list[Port]:
    """Of the states and delay lines that blocks declare."""
    lasts = [(register.name, register.node.type) for register in graph.registers]
    lasts += [(f"[{memory.length - 1}]".join(split(memory.name)), memory.type) for memory in graph.memories]
    ports = {}
    for element, type_ in lasts:
        name, indices = split(element)
        ports[name] = Port(name, tuple(int(index) + 1 for index in re.findall(r"\d+", indices)), type_)
    return [port for port in ports.values() if not is_hidden(port.name)]


def elements_in(graph: Graph, state: Snapshot) -> Elements:
    """What the snapshot lacks has its initial value."""
    found: Elements = {one.name: state.registers.get(one.name, one.initial) for one in graph.registers}
    for memory in graph.memories:
        line = split(memory.name)[0]
        newest, filled = found[f"{line}#newest"], found[f"{line}#filled"]
        unwritten = memory.unwritten if found.get(f"{line}#fresh", True) else memory.unwritten[-1:]
        for age, name in enumerate(entry_names(memory)):
            if age < filled:
                found[name] = state.memories[memory.name][(newest - age) % memory.length]
            else:
                found[name] = unwritten[min(age - filled, len(unwritten) - 1)]
    return found


def snapshot_of(graph: Graph, elements: Elements) -> Snapshot:
    """Of these elements only, among which a delay line is whole."""
    registers = {one.name: elements[one.name] for one in graph.registers if one.name in elements}
    memories = {}
    for memory in graph.memories:
        if (names := entry_names(memory))[0] in elements:
            line = split(memory.name)[0]
            registers |= {f"{line}#newest": memory.length - 1, f"{line}#filled": memory.length}
            memories[memory.name] = tuple(elements[name] for name in reversed(names))
    return Snapshot(registers, memories)


def assignment(graph: Graph, state: Snapshot, given: Mapping[str, Any]) -> Snapshot:
    """What is to replace parts of `state`. A delay line is written whole."""
    values = given_states(state_ports(graph), given)
    if graph.fmt != BINARY64:
        values |= {name: to_binary32(value) for name, value in values.items() if type(value) is float}
    lines = {split(name)[0] for name in values} & {split(memory.name)[0] for memory in graph.memories}
    kept = {name: value for name, value in elements_in(graph, state).items() if split(name)[0] in lines}
    return snapshot_of(graph, kept | values)


def named_states(graph: Graph, state: Snapshot) -> dict[str, Any]:
    return by_port(state_ports(graph), elements_in(graph, state))


def only_state(graph: Graph) -> Graph:
    """Without its operations, so that it is small and can be pickled."""
    blanks = {one.node.type: dataclasses.replace(one.node, owner=None, source=None) for one in graph.registers}
    registers = (
        Register(one.name, one.initial, blanks[one.node.type], blanks[one.node.type]) for one in graph.registers
    )
    writes = (Write(memory, blanks[Type.INT], blanks[Type.INT]) for memory in graph.memories)
    return Graph(graph.name, "", graph.fmt, graph.dt, (), (), (), (), tuple(registers), tuple(writes))


def by_port(ports: list[Port], elements: Elements) -> dict[str, Any]:
    """As users see them."""
    return named_values(ports, cell_rows(ports, [[elements[name] for port in ports for name in port.columns]])[0])


def by_element(ports: Iterable[Port], given: Mapping[str, Any] | None, what: str) -> Elements:
    """From values for ports or for their elements. One value serves a whole array, and None or NaN gives None."""
    if not isinstance(given, Mapping | None):
        raise InputError(f"each {what} is given by name, in a dict, and not as {given!r:.80}")
    known = {port.name: port for port in ports}
    found: Elements = {}
    for name, value in (given or {}).items():
        whole = name if name in known else split(str(name))[0]
        if whole not in known:
            raise InputError(unknown(what, str(name), known))
        port = known[whole]
        names: Any = np.array(port.columns, object).reshape(port.shape)
        try:
            names = names[(*map(int, re.findall(r"\d+", name[len(whole) :])), ...)]
            values = np.broadcast_to(np.array(value, object), names.shape)
        except IndexError:
            raise InputError(f"there is no {name}: {whole} has shape {port.shape}") from None
        except ValueError:
            raise InputError(f"{name} has shape {names.shape}, and was given {value!r:.80}") from None
        found |= {one: _number(one, own, port.type) for one, own in zip(names.flat, values.flat, strict=True)}
    return found


def given_elements(ports: Iterable[Port], given: Mapping[str, Any] | None, what: str) -> Elements:
    """Only those that have a value."""
    return {name: value for name, value in by_element(ports, given, what).items() if value is not None}


def given_states(ports: Iterable[Port], given: Mapping[str, Any] | None) -> Elements:
    """A chart that is put in a state has started, or it would enter its initial one."""
    found = given_elements(ports, given, "state")
    return {name.removesuffix("now") + "started": True for name in found if name.endswith("#now")} | found


def _number(name: str, value: Any, type_: Type) -> Number | None:
    if value is None or value != value:
        return None
    if members := dict(type_.members):
        value = members.get(value.name if isinstance(value, enum.Enum) else str(value), value)
        if isinstance(value, numbers.Real) and value in members.values():
            return int(float(value))
        raise InputError(f"{name} is one of {', '.join(members)}, and cannot be {value!r:.80}")
    number: Any = value.item() if isinstance(value, np.generic) else value
    if isinstance(number, int | float):
        if type_ is Type.FLOAT:
            return float(number)
        if math.isfinite(number) and number == int(number) and type_.low <= number <= type_.high:
            return bool(number) if type_ is Type.BOOL else int(number)
    raise InputError(f"{name} is {type_}, and cannot be {value!r:.80}")
