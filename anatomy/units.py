"""Quantities with units, in and out. Everything between is plain SI."""

import math
import re
from typing import Any, TypeAlias

import pint
from pint.facets.plain import PlainQuantity

from bittrue.base.errors import InputError

Quantity: TypeAlias = Any  # pint's; its own annotations change with each release
Measure: TypeAlias = str | PlainQuantity[Any]

_EXAMPLES = {"m": "'1.8 m', '6 ft' or '5 mm'", "kg": "'80 kg' or '175 lb'", "kg*m**2": "a result's xx"}
_TERM = re.compile(
    r"""\s*((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([A-Za-z_\u00b5\u03bc]+|''|['"\u2032\u2033\u2019\u201d])\s*"""
)
_MARKS = {
    **dict.fromkeys("'\u2032\u2019", "ft"),
    **dict.fromkeys(["''", '"', "\u2033", "\u201d"], "inch"),
    "st": "stone",
}


def quantity(value: Any, unit: str) -> Quantity:
    """In pint's shared registry, so that it mixes with the user's own `pint.Quantity`."""
    return pint.Quantity(value, unit)


def in_si(given: object, unit: str, what: str) -> float:
    """A quantity of any registry, or text such as "5 ft 11 in", which pint itself would read as a product."""
    try:
        if isinstance(given, PlainQuantity):
            value = float(given.m_as(unit))
        elif isinstance(given, str) and (terms := _terms(given)):
            value = sum(quantity(float(number), _MARKS.get(name, name)).m_as(unit) for number, name in terms)
            value *= -1 if given.lstrip().startswith("-") else 1
        else:
            raise InputError(f"{what} must be a number with its unit, as in {_EXAMPLES[unit]}; got {given!r}")
    except InputError:
        raise
    except (pint.PintError, TypeError, ValueError) as error:
        raise InputError(f"cannot take {given!r} for {what}, as in {_EXAMPLES[unit]}: {error}") from None
    if not math.isfinite(value):
        raise InputError(f"{what} must be finite, and is {given}")
    return value


def within(value: float, low: float, high: float) -> bool:
    """A limit that was given in another unit may be off in its last bit."""
    return low * (1 - 1e-9) <= value <= high * (1 + 1e-9)


def _terms(text: str) -> list[tuple[str, str]]:
    """Each number with its unit, or none if the text holds anything else."""
    unsigned = text.strip().removeprefix("-")
    return [] if _TERM.sub("", unsigned) else _TERM.findall(unsigned)
