"""A turbofan engine: thrust that lags its command, and fuel flow."""

import functools
from typing import Literal

import numpy as np

import bittrue.model.language as bt
from bittrue.blocks.physical.atmosphere import HEAT_RATIO, SEA_LEVEL_PRESSURE, SEA_LEVEL_TEMPERATURE, Atmosphere

METRES_PER_FOOT = 0.3048
THROTTLE_GRID = np.array([0.0, 1.0])
MACH_GRID = np.arange(11) / 10
THRUST_GRID = np.arange(26) / 25

# Mattingly, Heiser and Pratt, Aircraft Engine Design: thrust lapse and fuel consumption of a high-bypass engine.
_THRUST_LAPSE = 1.0 - 0.49 * np.sqrt(MACH_GRID)
_TSFC_BY_MACH = (1.0 + 1.2 * MACH_GRID) / np.sqrt(1.0 + 0.2 * MACH_GRID * MACH_GRID)
# ICAO Aircraft Engine Emissions Databank, CF34-3B: fuel flow in kg/s at four fractions of full thrust.
_TESTED_THRUST = np.array([0.07, 0.30, 0.85, 1.0])
_TESTED_FLOW = np.array([0.0489, 0.116, 0.3288, 0.3991])
_SHORTFALL = np.maximum(1.0 - THRUST_GRID / 0.64, 0.0)


def _open_tsfc_table() -> bt.Array:
    throttle = np.clip(THRUST_GRID[:, None] / _THRUST_LAPSE, _TESTED_THRUST[0], 1.0)
    flow = np.asarray(bt.interp(throttle, _TESTED_THRUST, _TESTED_FLOW / _TESTED_FLOW[-1]))
    table: bt.Array = flow / throttle * _TSFC_BY_MACH
    return table


class Turbofan(bt.Block):
    """Installed thrust and fuel flow of a turbofan, from throttle, Mach number and altitude.

    Thrust follows its command through a first-order lag that is slower at low thrust. The default tables come from open
    correlations, and are not those of MathWorks' block.

    Args:
        units: `english` reads the altitude in feet, and converts nothing else.
        initial_thrust: The engine's thrust at the start, before `installed_ratio`.
        max_thrust: Static, at sea level.
        time_constant: In seconds, at sea level and high thrust.
        tsfc: Fuel for each unit of thrust in an hour, static at sea level. 0.35 lbm/(lbf h) is about 0.035 kg/(N h).
        installed_ratio: It scales `thrust`, and not `fuel_flow`.
        substeps: Runge-Kutta steps in a sample.
        thrust_table: The share of `max_thrust`, at throttle 0 and 1 by Mach 0 to 1 in steps of 0.1.
        lag_table: It multiplies `time_constant`, at shares of thrust from 0 to 1 in steps of 0.04.
        tsfc_table: It multiplies `tsfc`, at those shares of thrust by those Mach numbers.
    """

    units: Literal["metric", "english"] = "metric"
    initial_thrust: float = 0.0
    max_thrust: float = 45000.0
    time_constant: float = 1.0
    tsfc: float = 0.35
    installed_ratio: float = 0.9
    substeps: int = 100
    thrust_table: bt.Array = THROTTLE_GRID[:, None] * _THRUST_LAPSE
    lag_table: bt.Array = 1.0 + 4.18 * (_SHORTFALL * _SHORTFALL * _SHORTFALL)
    tsfc_table: bt.Array = _open_tsfc_table()

    throttle = bt.Input(unit="-", format="Q8.24", description="0 at idle, 1 at full")
    mach = bt.Input(unit="-", format="Q8.24")
    altitude = bt.Input(unit=lambda self: self.unit("m", "ft"), format="Q21.11", description="geopotential")
    thrust = bt.Output(unit=lambda self: self.unit("N", "lbf"), format="Q21.11")
    fuel_flow = bt.Output(unit=lambda self: self.unit("kg/s", "lbm/s"), format="Q10.22")
    engine_thrust = bt.State(lambda self: self.initial_thrust)

    def unit(self, metric: str, english: str) -> str:
        return metric if self.units == "metric" else english

    def validate(self) -> None:
        for name in ("initial_thrust", "max_thrust", "time_constant", "tsfc", "installed_ratio"):
            if not np.isfinite(getattr(self, name)):
                raise ValueError(f"{name} must be finite, not {getattr(self, name)}")
        for name in ("max_thrust", "time_constant"):
            if getattr(self, name) <= 0:
                raise ValueError(f"{name} must be above 0, not {getattr(self, name):g}")
        for name, shape, axes in (
            ("thrust_table", (2, 11), "throttle by Mach"),
            ("lag_table", (26,), "thrust"),
            ("tsfc_table", (26, 11), "thrust by Mach"),
        ):
            table = getattr(self, name)
            if table.shape != shape:
                raise ValueError(f"{name} must have shape {shape} ({axes}), and has {table.shape}")
            if not np.isfinite(table).all():
                raise ValueError(f"{name} must be finite")
        if (self.lag_table <= 0).any():
            raise ValueError("lag_table multiplies the time constant, so its entries must be above 0")

    def parts(self) -> dict[str, bt.Block]:
        return {"air": Atmosphere()}

    @functools.cached_property
    def flight(self) -> tuple[bt.Signal, bt.Signal, bt.Signal]:
        """Total temperature and pressure over their sea-level values, and the thrust that the throttle asks for."""
        air = self.air(altitude=self.altitude if self.units == "metric" else self.altitude * METRES_PER_FOOT)
        ram = 1.0 + self.mach * self.mach * (HEAT_RATIO - 1.0) * 0.5
        theta = air.temperature * ram * (1.0 / SEA_LEVEL_TEMPERATURE)
        delta = air.pressure * ram ** (HEAT_RATIO / (HEAT_RATIO - 1.0)) * (1.0 / SEA_LEVEL_PRESSURE)
        demand = bt.interp2(self.throttle, self.mach, THROTTLE_GRID, MACH_GRID, self.thrust_table)
        return bt.sqrt(theta), delta, demand

    def step(self) -> None:
        root_theta, _, demand = self.flight
        consumption = bt.interp2(demand, self.mach, THRUST_GRID, MACH_GRID, self.tsfc_table)
        self.thrust = self.installed_ratio * self.engine_thrust
        self.fuel_flow = consumption * self.tsfc / 3600.0 * root_theta * self.engine_thrust

    def derivative(self) -> bt.Rates:
        root_theta, delta, demand = self.flight
        command = bt.clip(delta * demand * self.max_thrust, 0.0, self.max_thrust)
        lag = bt.interp(1.0 / self.max_thrust * self.engine_thrust / delta, THRUST_GRID, self.lag_table)
        return {"engine_thrust": (command - self.engine_thrust) / (lag / root_theta * self.time_constant * delta)}

    def stimulus(self) -> bt.Stimulus:
        """Full throttle, and then a cut, while it climbs and gathers speed."""
        climb = np.linspace(0.0, 1.0, 60)
        ceiling = 12e3 if self.units == "metric" else 40e3
        throttle = np.where(climb < 0.75, 1.0, 0.3)
        return {"throttle": throttle, "mach": 0.85 * climb, "altitude": ceiling * climb * climb}
