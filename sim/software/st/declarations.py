"""Checks a unit's name and its VAR sections."""

import math
from collections.abc import Mapping

from bittrue.base.errors import unknown
from bittrue.sim.software.st import literals
from bittrue.sim.software.st.diagnostics import StError
from bittrue.sim.software.st.lexer import Lexeme
from bittrue.sim.software.st.names import TYPE_NAMES, check_new_name
from bittrue.sim.software.st.parser import Node
from bittrue.sim.software.st.program import LIMITS, Child, DataType, Pou, Role, Value, Variable

_ZERO: dict[DataType, Value] = {DataType.BOOL: False, DataType.REAL: 0.0, DataType.LREAL: 0.0}
_ZERO |= dict.fromkeys(LIMITS, 0)
_MOST_ENTRIES = 2**24  # beyond any PLC's memory; a slip in a bound must not exhaust ours


def declare(source: Node, earlier: Mapping[str, Pou], unit_names: Mapping[str, Lexeme]) -> Pou:
    """The unit without its body. It may use the `earlier` units, and must not reuse the name of any unit."""
    own_name, *result, sections, _ = source.children
    unit = Pou(own_name, len(earlier))
    if result:
        type_ = _elementary_type(result[0], {})
        unit.result = unit.variables[own_name.key] = Variable(own_name, 0, Role.LOCAL, type_, (), (_ZERO[type_],))
    taken = dict(unit_names)
    for section in sections.children:
        kind, *declarations = section.children
        role = Role(" ".join(kind.children))
        if not declarations:
            raise StError(section.line, f"an empty {role} section is not portable")
        if unit.result and role in (Role.OUTPUT, Role.TEMPORARY):
            raise StError(section.line, f"{role} is not portable in a FUNCTION, which has one result and its VAR")
        for declaration in declarations:
            names, ranges, type_name, initial = declaration.children
            for name in names.children:
                check_new_name(name, taken.get(name.key))
                taken[name.key] = name
                block = earlier.get(type_name.key)
                if block and not block.result:
                    _add_child(unit, name, role, block, ranges, initial)
                else:
                    _add_variable(unit, name, role, _elementary_type(type_name, earlier), ranges, initial)
    return unit


def _elementary_type(name: Lexeme, earlier: Mapping[str, Pou]) -> DataType:
    if name.key in DataType.__members__:
        return DataType(name.key)
    if name.key in TYPE_NAMES:
        raise StError(name.line, f"the type {name.key} is outside the portable subset; use {', '.join(DataType)}")
    blocks = [unit.name.text for unit in earlier.values() if not unit.result]
    raise StError(name.line, unknown("type", name.text, [*DataType.__members__, *blocks]))


def _add_child(unit: Pou, name: Lexeme, role: Role, block: Pou, ranges: Node, initial: Node | None) -> None:
    if unit.result or role is not Role.LOCAL:
        raise StError(name.line, f"the instance {name.text!r} must be in the VAR section of a FUNCTION_BLOCK")
    if ranges.children or initial:
        raise StError(name.line, f"the instance {name.text!r} can be neither an array nor initialised")
    unit.children[name.key] = Child(name, len(unit.children), block)


def _add_variable(unit: Pou, name: Lexeme, role: Role, type_: DataType, ranges: Node, initial: Node | None) -> None:
    bounds = tuple(map(_index_range, ranges.children))
    if bounds and role is Role.TEMPORARY:
        raise StError(name.line, f"the array {name.text!r} is not portable in VAR_TEMP; declare it in VAR")
    if bounds and role is Role.INPUT and unit.result:
        raise StError(
            name.line, f"a FUNCTION cannot take the array {name.text!r}: copying a whole array is not portable"
        )
    if role is Role.CONSTANT and initial is None:
        raise StError(name.line, f"the constant {name.text!r} needs a value")
    values = _initial_values(name, initial, type_, bounds)
    unit.variables[name.key] = Variable(name, len(unit.variables), role, type_, bounds, values)


def _index_range(bound: Node) -> range:
    first, last = (int(literals.in_declaration(end, DataType.DINT)) for end in bound.children)
    if first > last:
        raise StError(bound.line, f"the array bounds {first}..{last} are empty")
    return range(first, last + 1)


def _initial_values(
    name: Lexeme, initial: Node | None, type_: DataType, bounds: tuple[range, ...]
) -> tuple[Value, ...]:
    size = math.prod(map(len, bounds))
    if size > _MOST_ENTRIES:
        raise StError(name.line, f"{name.text!r} has {size} entries, but the most is {_MOST_ENTRIES}")
    if initial is None:
        return (_ZERO[type_],) * size
    if (initial.data == "initials") != bool(bounds):
        needed = "an array, so its initialiser is a list" if bounds else "a scalar, so its initialiser is one value"
        raise StError(name.line, f"{name.text!r} is {needed}")
    values = initial.children if bounds else [initial]
    if len(values) != size:
        raise StError(name.line, f"{name.text!r} has {size} entries, but its initialiser has {len(values)}")
    return tuple(literals.in_declaration(value, type_) for value in values)
