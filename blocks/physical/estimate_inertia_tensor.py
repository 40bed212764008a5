"""The inertia tensor of a vehicle whose mass changes."""

import functools

import numpy as np

import bittrue.model.language as bt
from bittrue.blocks.common import check_finite


class EstimateInertiaTensor(bt.Block):
    """Inertia tensor and its rate of change, interpolated by mass between an empty and a full vehicle.

    The tensor holds its end values outside the two masses. The rate does not: it is a fixed slope times mass_dot.

    Args:
        empty_mass: The empty vehicle's mass.
        full_mass: The full vehicle's mass, which must be another.
        empty_inertia: The empty vehicle's tensor.
        full_inertia: The full vehicle's tensor, of the same shape.
    """

    empty_mass: float = 1.0
    full_mass: float = 2.0
    empty_inertia: bt.Array = 0.5 * np.eye(3)
    full_inertia: bt.Array = np.eye(3)

    mass = bt.Input(unit="kg")
    mass_dot = bt.Input(unit="kg/s")
    inertia = bt.Output(unit="kg m^2")
    inertia_dot = bt.Output(unit="kg m^2/s")

    def validate(self) -> None:
        check_finite(self, "empty_mass", "full_mass", "empty_inertia", "full_inertia")
        if self.empty_mass == self.full_mass:
            raise ValueError(f"empty_mass and full_mass must differ, and both are {self.full_mass:g}")
        if self.empty_inertia.shape != self.full_inertia.shape:
            shapes = f"{self.empty_inertia.shape} and {self.full_inertia.shape}"
            raise ValueError(f"empty_inertia and full_inertia must have the same shape, and have {shapes}")

    @functools.cached_property
    def slope(self) -> bt.Array:
        return (self.full_inertia - self.empty_inertia) / (self.full_mass - self.empty_mass)

    def step(self) -> None:
        # A reciprocal, or empty + fill * (full - empty), would differ from Simulink's block in the last bit.
        fill = bt.clip((self.mass - self.empty_mass) / (self.full_mass - self.empty_mass), 0.0, 1.0)
        self.inertia = (1.0 - fill) * self.empty_inertia + fill * self.full_inertia
        self.inertia_dot = self.slope * self.mass_dot

    def stimulus(self) -> bt.Stimulus:
        """The mass swings a little past both ends."""
        middle, swing = (self.empty_mass + self.full_mass) / 2, 0.6 * (self.full_mass - self.empty_mass)
        phase = 2 * np.pi * np.arange(60) / 60
        rate = 2 * np.pi / (60 * self.dt)
        return {"mass": middle + swing * np.cos(phase), "mass_dot": -swing * min(rate, 10.0) * np.sin(phase)}
