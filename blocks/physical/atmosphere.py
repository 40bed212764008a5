"""The U.S. Standard Atmosphere of 1976."""

import numpy as np

import bittrue.model.language as bt

GRAVITY = 9.80665
MOLAR_MASS = 28.9644
GAS_CONSTANT = 8314.32
HEAT_RATIO = 1.4
SEA_LEVEL_TEMPERATURE = 288.15
SEA_LEVEL_PRESSURE = 101325.0

_AIR_CONSTANT = GAS_CONSTANT / MOLAR_MASS
_HYDROSTATIC = GRAVITY * MOLAR_MASS / GAS_CONSTANT
_BASE_ALTITUDES = np.array([0.0, 11e3, 20e3, 32e3, 47e3, 51e3, 71e3])
_LAPSE_RATES = np.array([-6.5e-3, 0.0, 1e-3, 2.8e-3, 0.0, -2.8e-3, -2e-3])
_BASE_TEMPERATURES = np.cumsum([SEA_LEVEL_TEMPERATURE, *(_LAPSE_RATES[:-1] * np.diff(_BASE_ALTITUDES))])
# The log of the pressure ratio is this times log(T / Tb), or times the height where T does not change.
_DECAY = -_HYDROSTATIC / np.where(_LAPSE_RATES == 0, _BASE_TEMPERATURES, _LAPSE_RATES)


def _within_layer(layer: bt.Signal, altitude: bt.Signal) -> tuple[bt.Signal, bt.Signal]:
    """The temperature, and the pressure over that at the layer's base."""
    height = altitude - bt.take(_BASE_ALTITUDES, layer)
    base_temperature, lapse_rate = bt.take(_BASE_TEMPERATURES, layer), bt.take(_LAPSE_RATES, layer)
    temperature = base_temperature + lapse_rate * height
    depth = bt.where(lapse_rate == 0.0, height, bt.log(temperature / base_temperature))
    return temperature, bt.exp(bt.take(_DECAY, layer) * depth)


_LAYER_RATIOS = np.asarray(_within_layer(bt.array(range(6)), bt.array(_BASE_ALTITUDES[1:]))[1])
_BASE_PRESSURES = np.cumprod([SEA_LEVEL_PRESSURE, *_LAYER_RATIOS])


class Atmosphere(bt.Block):
    """The 1976 standard atmosphere at a geopotential altitude.

    The first layer continues below sea level, and the last above 84,852 m.
    """

    altitude = bt.Input(unit="m", format="Q20.12", description="geopotential")
    temperature = bt.Output(unit="K", format="Q12.20")
    pressure = bt.Output(unit="Pa", format="Q24.40")
    density = bt.Output(unit="kg/m^3", format="Q8.56")
    speed_of_sound = bt.Output(unit="m/s", format="Q12.20")

    def step(self) -> None:
        bt.warn_if(
            self.altitude > 170e3,
            "the altitude is above 170 km, where the extrapolated atmosphere nears 0 K and has no meaning",
        )
        layer = bt.array(0)
        for above, base in enumerate(_BASE_ALTITUDES[1:], start=1):
            layer = bt.where(self.altitude >= base, above, layer)
        self.temperature, pressure_ratio = _within_layer(layer, self.altitude)
        self.pressure = bt.take(_BASE_PRESSURES, layer) * pressure_ratio
        self.density = self.pressure / (_AIR_CONSTANT * self.temperature)
        self.speed_of_sound = bt.sqrt(HEAT_RATIO * _AIR_CONSTANT * self.temperature)

    def stimulus(self) -> bt.Stimulus:
        """Every layer, and beyond both ends, in whole metres, which the port holds exactly."""
        return {"altitude": np.linspace(-2e3, 90e3, 60).round()}
