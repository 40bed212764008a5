"""The frames that a segment's result can be in."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from bittrue.model.ir.ports import Array

# In the leg frame.
_DIRECTIONS = {"right": (1, 0, 0), "left": (-1, 0, 0), "proximal": (0, 1, 0), "anterior": (0, 0, 1)}


@dataclass(frozen=True)
class Frame:
    """Where the origin is, and where each axis points. Right and left are the body's."""

    name: str
    origin: str
    x: str
    y: str
    z: str

    @property
    def from_leg(self) -> Array:
        """The matrix that takes a vector here from the leg frame."""
        return np.array([_DIRECTIONS[axis] for axis in (self.x, self.y, self.z)], float)

    @property
    def handedness(self) -> str:
        return "left" if np.linalg.det(self.from_leg) > 0 else "right"  # the leg frame is left-handed

    def facts(self) -> dict[str, str]:
        return dataclasses.asdict(self) | {"handedness": self.handedness}

    def __str__(self) -> str:
        axes = f"x {self.x}, y {self.y}, z {self.z}"
        return f"{self.name} frame, {self.handedness}-handed, from the {self.origin}: {axes}"


LEG = Frame("leg", "knee's joint line", "right", "proximal", "anterior")
# OpenSim's models have x forward and y up. URDF's have x forward and z up, by ROS's REP 103.
RIGHT_HANDED = {"opensim": ("anterior", "proximal", "right"), "urdf": ("anterior", "left", "proximal")}
