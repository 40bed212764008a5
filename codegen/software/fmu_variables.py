"""The elements of a block's ports as FMI 2.0 variables, whose only numbers are doubles and 32-bit integers."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bittrue.codegen.printing.fields import Field
from bittrue.codegen.printing.printer import one_line
from bittrue.codegen.software.c import C
from bittrue.model.ir.ops import Number, Type
from bittrue.model.ir.ports import Port, QFormat, element_names

_HALF = 2**32 - 1


@dataclass(frozen=True)
class Variable:
    """Its C is in terms of `now`, the instance's snapshot, and `value`, which an importer gives."""

    name: str
    kind: str  # Real, Integer or Boolean, by the functions that reach it
    causality: str  # input, output or parameter
    port: Port
    start: Number
    getting: str  # an expression
    setting: str  # a statement
    takes: str = ""  # a condition, unless it takes any value
    limits: tuple[int, int] | None = None
    enumeration: str = ""

    @property
    def unit(self) -> str:
        return one_line(self.port.unit)

    @property
    def description(self) -> str:
        return one_line(self.port.description)

    @property
    def variability(self) -> str:
        if self.causality == "parameter":
            return "tunable"
        return "continuous" if self.port.type is Type.FLOAT or self.port.raw else "discrete"


def variables_of(module: C) -> list[Variable]:
    """Tunables come last, so that making one changes no port's value reference."""
    inputs, count = module.graph.inputs, len(module.inputs)
    sides: list[tuple[str, str, Sequence[Port], Sequence[Field]]] = [
        ("input", "now->in.", inputs[:count], module.inputs),
        ("output", "now->out.", module.graph.outputs, module.outputs),
        ("parameter", "now->state.parameters.", inputs[count:], module.tunables),
    ]
    found = []
    for causality, prefix, ports, fields in sides:
        for port, field in zip(ports, fields, strict=True):
            names = element_names(one_line(port.name) or "_", port.shape)
            first = port.type.members[0][1] if port.type.members else port.type.zero
            starts = list(field.values.values()) or [first] * port.size
            for name, place, start in zip(names, module.elements(prefix, [field]), starts, strict=True):
                setting = f"{place} = ({module.type_name(field.type)})value;"
                found += _typed(Variable(name, "Real", causality, port, start, place, setting), field, module)
    return [dataclasses.replace(one, name=name) for one, name in zip(found, _free_names(found), strict=True)]


def enumerations(variables: Sequence[Variable]) -> Mapping[str, list[tuple[str, int]]]:
    members = {one.enumeration: one.port.type.members for one in variables if one.enumeration}
    return {name: [(one_line(member), value) for member, value in pairs] for name, pairs in members.items()}


def _typed(real: Variable, field: Field, module: C) -> list[Variable]:
    type_, fixed = real.port.type, real.port.fixed
    if not type_.integer:
        return [real if type_ is Type.FLOAT else dataclasses.replace(real, kind="Boolean")]
    if fixed:
        return [_scaled(real, fixed, field, module)]
    if type_ in module.enums:
        takes = " || ".join(f"value == {value}" for _, value in type_.members)
        return [dataclasses.replace(real, kind="Integer", takes=takes, enumeration=module.type_name(type_))]
    if type_.holds(Type.INT) and Type.INT.holds(type_):
        return [dataclasses.replace(real, kind="Integer")]
    if Type.INT.holds(type_):
        takes = f"value >= {type_.low} && value <= {type_.high}"
        return [dataclasses.replace(real, kind="Integer", takes=takes, limits=(type_.low, type_.high))]
    return list(_halves(real, module.type_name(field.type))) if field.halved else [_whole(real, type_.low, type_.high)]


def _whole(real: Variable, low: int, high: int) -> Variable:
    takes = f"value >= {low}.0 && value <= {high}.0 && value == floor(value)"
    return dataclasses.replace(real, takes=takes, limits=(low, high))


def _halves(real: Variable, type_name: str) -> Iterator[Variable]:
    """The value is high x 2^32 + low."""
    place, type_, start = real.getting, real.port.type, int(real.start)
    low, upper = f"((uint64_t){place} & {_HALF}u)", f"((uint64_t){place} >> 32)"
    high = dataclasses.replace(
        real,
        name=f"{real.name}_high",
        start=start >> 32,
        getting=f"(int32_t){upper}" if type_.signed else upper,
        setting=f"{place} = ({type_name})((uint64_t)(int64_t)value << 32 | {low});",
    )
    yield _whole(high, type_.low >> 32, type_.high >> 32)
    setting = f"{place} = ({type_name})({upper} << 32 | (uint64_t)value);"
    yield _whole(
        dataclasses.replace(real, name=f"{real.name}_low", start=start & _HALF, getting=low, setting=setting), 0, _HALF
    )


def _scaled(real: Variable, fixed: QFormat, field: Field, module: C) -> Variable:
    """In its own units. As on the host, an input is rounded to nearest and saturates, and a tunable must fit."""
    place, word, steps = real.getting, fixed.word, f"nearbyint(ldexp(value, {fixed.fraction_bits}))"
    low, high = (module.typed(end, field.type) for end in (word.low, word.high))
    below, above = f"{steps} < {word.low}.0", f"{steps} >= {word.high + 1}.0"
    saturated = f"value != value ? 0 : {below} ? {low} : {above} ? {high} : ({module.type_name(field.type)}){steps}"
    return dataclasses.replace(
        real,
        start=real.start * fixed.resolution,
        getting=f"ldexp((double){place}, {-fixed.fraction_bits})",
        setting=f"{place} = {saturated};",
        takes=f"value == value && !({below} || {above})" if real.port.tunable else "",
    )


def _free_names(variables: Sequence[Variable]) -> list[str]:
    """As in a trace, but importers keep `time` for their own clock."""
    wanted = {variable.name for variable in variables}
    taken, names = {"time"}, []
    for variable in variables:
        number, free = 0, variable.name
        while free in taken or (number and free in wanted):
            number += 1
            free = f"{variable.name}_{number}"
        taken.add(free)
        names.append(free)
    return names
