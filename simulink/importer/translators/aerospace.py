"""Blocks of the Aerospace Blockset."""

import math
from typing import Any

import numpy as np

from bittrue.blocks.arithmetic import Gain
from bittrue.blocks.physical.atmosphere import Atmosphere
from bittrue.blocks.physical.estimate_inertia_tensor import EstimateInertiaTensor
from bittrue.blocks.physical.turbofan import METRES_PER_FOOT, Turbofan
from bittrue.simulink.importer.netlist import Wire
from bittrue.simulink.importer.site import Outputs, Site, translates

# By Simulink's name, ours.
INERTIA = {"emass": "empty_mass", "fmass": "full_mass", "eI": "empty_inertia", "fI": "full_inertia"}
TURBOFAN = {
    "IC": "initial_thrust",
    "Fmax": "max_thrust",
    "tau": "time_constant",
    "SFC": "tsfc",
    "Nt": "installed_ratio",
}
UNITS: dict[str, Any] = {"Metric (MKS)": "metric", "English": "english"}
ATMOSPHERE = ("temperature", "speed_of_sound", "pressure", "density")  # in the order of Simulink's ports
COESA = "1976 COESA-extended U.S. Standard Atmosphere"
OTHER_TABLES = "the turbofan's default tables come from open correlations and are not MathWorks', so its figures differ"

_POUND_FORCE = 4.4482216152605  # N
_FEET = 1 / METRES_PER_FOOT
_ENGLISH = {"temperature": 1.8, "pressure": 0.0254**2 / _POUND_FORCE, "density": METRES_PER_FOOT**4 / _POUND_FORCE}
_SPEEDS = {"Metric (MKS)": 0.0, "English (Velocity in ft/s)": _FEET, "English (Velocity in kts)": 3600 / 1852}
_ANGLES = {"rad": 1.0, "deg": math.pi / 180, "rev": 2 * math.pi}


@translates("Estimate Inertia Tensor")
def _inertia(site: Site) -> Outputs:
    options: dict[str, Any] = {ours: site.number(n) if "mass" in n else site.array(n) for n, ours in INERTIA.items()}
    return site.becomes(EstimateInertiaTensor(**options))


@translates("Turbofan Engine System")
def _turbofan(site: Site) -> Outputs:
    site.require(ic_source="Internal")
    site.note(OTHER_TABLES)
    options: dict[str, Any] = {ours: site.number(theirs) for theirs, ours in TURBOFAN.items()}
    if site.level.translation.own_step:
        options["substeps"] = 1
    return site.continuous(Turbofan(units=site.choice("units", UNITS), **options))


@translates("COESA Atmosphere Model")
def _atmosphere(site: Site) -> Outputs:
    site.require(spec=COESA)
    speed, altitude = site.choice("units", _SPEEDS), site.input()
    if speed:
        altitude = site.add(Gain(gain=np.array(METRES_PER_FOOT)), altitude, role="metres")
    air = site.part(Atmosphere(), altitude)
    if not speed:
        return [Wire(air, name) for name in ATMOSPHERE]
    return [site.add(Gain(gain=np.array(_ENGLISH.get(name, speed))), Wire(air, name), role=name) for name in ATMOSPHERE]


@translates("Angle Conversion")
def _angle_conversion(site: Site) -> Outputs:
    return site.becomes(Gain(gain=np.array(site.choice("IU", _ANGLES) / site.choice("OU", _ANGLES))))
