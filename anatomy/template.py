"""The template's numbers, fitted to a person."""

import functools
import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bittrue.anatomy.loft import Loft
from bittrue.anatomy.person import GIRTHS, Person
from bittrue.anatomy.units import within
from bittrue.base.errors import InputError
from bittrue.model.ir.ports import Array

Y, Z = 1, 2
SOURCE = Path(__file__).with_suffix(".toml")
_MM = 1e-3
# As shares of what is usual at the stature. Below these the skin would cut into bone.
_MASSES, _GIRTHS = (0.5, 2.5), (0.7, 1.6)
_LENGTHS = 0.75, 1.25
# For each segment: the measure that its length starts from, and those that a longer one moves, its end first.
_STRETCHED = {
    "thigh": ("knee_height", ["hip_height"]),
    "shank": ("ankle_height", ["knee_height", "joint_line_height", "hip_height"]),
    "foot": ("", ["foot_length"]),
}


@functools.cache
def template() -> dict[str, Any]:
    return tomllib.loads(SOURCE.read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Part:
    name: str
    tissue: str
    loft: Loft
    marrow: tuple[float, float] | None


def measures_of(person: Person) -> dict[str, float]:
    """The survey's measures, in SI."""
    stature, survey = person.stature.m_as("mm"), template()["survey"][person.sex.value]
    usual = {name: (base + slope * stature) * (1 if name == "mass" else _MM) for name, (base, slope) in survey.items()}
    given = {name: girth.m_as("m") for name, girth in person.girths.items()}
    given |= {} if person.mass is None else {"mass": person.mass.m_as("kg")}
    for name, value in given.items():
        what, unit, shares = (f"{name} girth", "m", _GIRTHS) if name in GIRTHS else ("body mass", "kg", _MASSES)
        _check_fits(what, value, unit, usual[name], shares)
    for name, length in person.lengths.items():
        start, moved = _STRETCHED[name]
        before = usual[moved[0]] - usual.get(start, 0.0)
        _check_fits(f"{name} length", length.m, "m", before, _LENGTHS)
        usual |= {measure: usual[measure] + length.m - before for measure in moved}
    heaviness = given.get("mass", usual["mass"]) / usual["mass"]
    return (
        usual | {name: usual[name] * heaviness**power for name, power in template()["mass_exponents"].items()} | given
    )


def _check_fits(what: str, value: float, unit: str, usual: float, shares: tuple[float, float]) -> None:
    low, high = (share * usual for share in shares)
    if not within(value, low, high):
        raise InputError(
            f"at this stature the template fits a {what} from {low:.3g} to {high:.3g} {unit}, and not {value:g}"
        )


class LegTemplate:
    """A right leg in the leg frame, in metres."""

    def __init__(self, person: Person) -> None:
        self.measures = measures = measures_of(person)
        leg, foot = template()["leg"], template()["foot"]
        heights = (measures[f"{name}_height"] for name in ("ankle", "knee", "hip"))
        self.floor = -measures["joint_line_height"]
        self.ankle, self.knee, self.hip = (self.floor + height for height in heights)
        self.heel, self.toe = ((end - foot["ankle_at"]) * measures["foot_length"] for end in (0, 1))
        self._mm = measures["bimalleolar_breadth"] / leg["breadth_mm"]
        self._lean = leg["lean"][person.sex.value]

        self.skin = Loft(Y, np.array([self._skin_station(*row) for row in leg["skin"]]))
        self.foot_skin = Loft(Z, self._placed("foot", foot["skin"]), foot["squareness"])
        self.parts = [self._part(part) for part in template()["part"]]

    def _part(self, part: Mapping[str, Any]) -> Part:
        frame = part["frame"]
        loft = Loft(Z if frame == "foot" else Y, self._placed(frame, part["stations"]))
        marrow = tuple(self._along(frame, np.array(part["marrow"]))) if "marrow" in part else None
        return Part(part["name"], part["tissue"], loft, marrow)

    def _along(self, frame: str, places: Any) -> Any:
        if frame == "foot":
            return self.heel + places * (self.toe - self.heel)
        return np.interp(places, range(5), [self.floor, self.ankle, 0, self.hip, 2 * self.hip])

    def _skin_station(self, level: float, girth: str, share: float, depth: float, x: float, z: float) -> list[float]:
        unit_perimeter = math.pi * (3 * (1 + depth) - math.sqrt((3 + depth) * (1 + 3 * depth)))  # Ramanujan's
        half_width = share * self.measures[girth] / unit_perimeter
        return [self._along("mm", level), x * self._mm, z * self._mm, half_width, depth * half_width]

    def _placed(self, frame: str, rows: list[list[float]]) -> Array:
        stations = np.array(rows, float)
        along = self._along(frame, stations[:, 0])
        origin: Any = 0.0
        unit: Any = self._mm
        if frame == "foot":
            origin, unit = np.array([0, self.floor]), np.array([self.measures["foot_breadth"], self.ankle - self.floor])
        elif frame != "mm":
            skin = self.skin.at(along).T
            origin, unit = skin[:, :2], skin[:, 2:] * (self._lean if frame == "lean" else 1)
        centres, half_widths, cortex = origin + stations[:, 1:3] * unit, stations[:, 3:5] * unit, stations[:, 5:]
        return np.column_stack([along, centres, half_widths, cortex * self._mm])
