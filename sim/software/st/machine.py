"""Compiles a text, and runs its function blocks one scan at a time."""

import functools
from collections.abc import Callable, Sequence
from operator import call
from typing import Any, NamedTuple

from bittrue.base.errors import InputError, unknown
from bittrue.sim.software.st import layout
from bittrue.sim.software.st.arithmetic import to_real
from bittrue.sim.software.st.checker import check
from bittrue.sim.software.st.diagnostics import StError, StWarning
from bittrue.sim.software.st.parser import parse
from bittrue.sim.software.st.program import LIMITS, DataType, Pou, Role, Value
from bittrue.sim.software.st.runtime import Runtime
from bittrue.sim.software.st.translator import translate


class PortVariable(NamedTuple):
    name: str
    type: DataType  # equal to its name, such as "LREAL"
    shape: tuple[int, ...]  # empty for a scalar


def _to_integer(low: int, high: int, value: Value) -> int:
    if not low <= value <= high or value != int(value):
        raise ValueError(f"it is not a whole number of {(high - low).bit_length()} bits")
    return int(value)


_CONVERSIONS: dict[DataType, Callable[[Value], Value]] = {
    DataType.BOOL: bool,
    **{type_: functools.partial(_to_integer, *limits) for type_, limits in LIMITS.items()},
    DataType.REAL: to_real,
    DataType.LREAL: float,
}


class Instance:
    """A function block with its own state. `CompiledText.instantiate` makes one."""

    def __init__(self, block: Pou, runtime: Runtime, ports: list[Value], run: Callable[[], None]) -> None:
        self.name = block.name.text
        self.inputs, self.outputs = (
            tuple(PortVariable(port.name.text, port.type, port.shape) for port in block.having(role))
            for role in (Role.INPUT, Role.OUTPUT)
        )
        self._flat_inputs = [port for port in block.having(Role.INPUT) for _ in range(port.size)]
        self._conversions = [_CONVERSIONS[port.type] for port in self._flat_inputs]
        self._runtime = runtime
        self._ports = ports
        self._run = run

    @property
    def warnings(self) -> list[StWarning]:
        """Where a PLC may have stopped: at most one for each line, oldest first."""
        return list(self._runtime.warnings.values())

    def scan(self, flat_inputs: Sequence[Value]) -> list[Value]:
        """Runs the block once. Values go in and out in the order of declaration, with arrays row-major."""
        count = len(self._conversions)
        if len(flat_inputs) != count:
            raise InputError(f"{self.name} takes {count} input value(s), but is given {len(flat_inputs)}")
        try:
            self._ports[:count] = map(call, self._conversions, flat_inputs)
        except (TypeError, ValueError, OverflowError):
            self._name_bad_input(flat_inputs)
            raise
        self._run()
        self._runtime.scan += 1
        return self._ports[count:]

    def _name_bad_input(self, flat_inputs: Sequence[Value]) -> None:
        for port, value in zip(self._flat_inputs, flat_inputs, strict=True):
            try:
                _CONVERSIONS[port.type](value)
            except (TypeError, ValueError, OverflowError) as error:
                raise InputError(f"the {port.type} input {port.name.text!r} cannot take {value!r}: {error}") from None


class CompiledText:
    """The functions and function blocks of one text. `compile_st` makes one."""

    def __init__(self, units: dict[str, Pou]) -> None:
        self._blocks = {key: unit for key, unit in units.items() if not unit.result}
        storage = layout.Storage(units.values())
        self._data = storage.data
        self._code = []
        for unit in units.values():
            try:
                source = translate(unit, storage)
            except RecursionError:
                raise StError(unit.name.line, f"{unit.name.text!r} is nested too deeply") from None
            self._code.append(compile(source, "<Structured Text>", "exec"))

    def instantiate(self, name: str) -> Instance:
        block = self._blocks.get(name.upper())
        if block is None:
            raise InputError(unknown("function block", name, [unit.name.text for unit in self._blocks.values()]))
        runtime = Runtime()
        namespace: dict[str, Any] = runtime.namespace() | self._data
        for code in self._code:
            exec(code, namespace)
        return Instance(block, runtime, *namespace[layout.unit_name(block)]())


def compile_st(text: str) -> CompiledText:
    """Raises `StError`, with the line and the cause, unless the text is portable Structured Text."""
    return CompiledText(check(parse(text)))
