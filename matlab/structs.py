"""Fields of structs, and Simulink.Parameter, which is held as a struct with a mark."""

from collections.abc import Mapping, Sequence

import numpy as np

from bittrue.matlab.lexer import MatlabError
from bittrue.matlab.values import Value, as_single

Pins = Mapping[tuple[str, ...], Value]  # values that stand whatever is assigned, by a variable's name and fields

PARAMETER_CLASSES = ("Simulink.Parameter", "mpt.Parameter")
_MARK = "#parameter"


def with_field(struct: Value, fields: Sequence[str], value: Value) -> Value:
    """The Value of a number is the number, since that is what a Simulink.Parameter has become."""
    if is_parameter_object(struct) and list(fields[:1]) != ["Value"]:
        fields = ["Value", *fields]
    if not fields:
        return value
    if not isinstance(struct, dict):
        is_the_value = struct is not None and fields[0] == "Value"
        return with_field(struct, fields[1:], value) if is_the_value else with_field({}, fields, value)
    return struct | {fields[0]: with_field(struct.get(fields[0]), fields[1:], value)}


def pinned(name: str, value: Value, pins: Pins) -> Value:
    for (root, *fields), pin in pins.items():
        if root == name and not (fields and isinstance(value, MatlabError)):
            value = with_field(value, fields, pin)
    return value


def is_parameter_object(value: Value) -> bool:
    return isinstance(value, dict) and _MARK in value


def parameter_object(value: Value | None = None) -> Value:
    return {_MARK: "", "Value": np.zeros((0, 0)) if value is None else value}


def parameter_value(value: Value) -> Value:
    """What a block gets of a Simulink.Parameter. Anything else is itself."""
    if not is_parameter_object(value):
        return value
    inner, kind = value["Value"], str(value.get("DataType", "auto"))
    if not isinstance(inner, np.ndarray) or kind in ("auto", "double"):
        return inner
    if kind == "single":
        return as_single(inner + 0.0)
    if kind == "boolean":
        return inner != 0
    if kind in (f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32)):
        limits = np.iinfo(kind)
        if (np.clip(np.rint(inner + 0.0), limits.min, limits.max) == inner).all():
            return inner
    return MatlabError(f"its DataType, {kind}, may change its Value; give the value that it stands for, as a double")
