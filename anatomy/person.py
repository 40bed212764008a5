"""Whose leg it is, and which part of it."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from bittrue.anatomy.units import Measure, Quantity, in_si, quantity, within
from bittrue.base.errors import InputError, unknown

GIRTHS = ("thigh", "lower_thigh", "calf", "ankle")
_STATURES = 1.2, 2.5

_Choice = TypeVar("_Choice", bound=enum.Enum)


class Segment(enum.Enum):
    """A part of the leg: `THIGH`, `SHANK` or `FOOT`."""

    THIGH = "thigh"
    SHANK = "shank"
    FOOT = "foot"


class Sex(enum.Enum):
    """Which survey data to use: `MALE` or `FEMALE`."""

    MALE = "male"
    FEMALE = "female"


class Side(enum.Enum):
    """Which leg: `RIGHT` or `LEFT`."""

    RIGHT = "right"
    LEFT = "left"


def member_of(kind: type[_Choice], given: object) -> _Choice:
    """A member, or its name as text."""
    try:
        return kind(given.lower() if isinstance(given, str) else given)
    except ValueError:
        members = ", ".join(f"bt.{kind.__name__}.{member.name}" for member in kind)
        raise InputError(f"the {kind.__name__.lower()} is one of {members}, and not {given!r}") from None


def _measured(what: str, given: object, names: Sequence[str], example: str) -> dict[str, Quantity]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"{what}s are given by name, as in {{'{example}': '38 cm'}}, and not as {given!r}")
    measured = {}
    for key, value in (given or {}).items():
        if (name := key.value if isinstance(key, Segment) else key) not in names:
            raise InputError(unknown(what, str(name), names))
        measured[name] = quantity(in_si(value, "m", f"the {name} {what}"), "m")
    return measured


@dataclass(frozen=True, init=False)
class Person:
    """A person's measurements, each a pint quantity or text with a unit, such as "5 ft 11 in".

    Args:
        stature: Standing height, from 1.2 to 2.5 m.
        sex: "male" or "female", or a `bt.Sex`.
        mass: Body mass, from 0.5 to 2.5 times the usual for the stature. It scales the girths.
        girths: Any of "thigh", "lower_thigh", "calf" and "ankle", from 0.7 to 1.6 times the usual. They override
            what `mass` implies.
        lengths: Any of "thigh" (greater trochanter to lateral epicondyle), "shank" (from there to the lateral
            malleolus) and "foot" (heel to toe), from 0.75 to 1.25 times the usual. They override the stature's.
    """

    stature: Quantity
    sex: Sex
    mass: Quantity | None
    girths: Mapping[str, Quantity]
    lengths: Mapping[str, Quantity]

    def __init__(
        self,
        stature: Measure,
        sex: Sex | str,
        *,
        mass: Measure | None = None,
        girths: Mapping[str, Measure] | None = None,
        lengths: Mapping[Any, Measure] | None = None,
    ) -> None:
        metres = in_si(stature, "m", "the stature")
        if not within(metres, *_STATURES):
            raise InputError(f"the stature must be from {_STATURES[0]} to {_STATURES[1]} m, and is {metres:g} m")
        vars(self).update(
            stature=quantity(metres, "m"),
            sex=member_of(Sex, sex),
            mass=None if mass is None else quantity(in_si(mass, "kg", "the body mass"), "kg"),
            girths=_measured("girth", girths, GIRTHS, "calf"),
            lengths=_measured("length", lengths, [segment.value for segment in Segment], "shank"),
        )

    def __hash__(self) -> int:
        return hash((self.stature.m, self.sex))
