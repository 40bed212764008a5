"""A rigid body that moves and turns."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

import bittrue.model.language as bt
from bittrue.blocks.common import check_finite
from bittrue.blocks.physical.rigid_body_rotation import Rotating, check_vector, normalized, quaternion_rate


def _quaternion(angles: Sequence[float] | bt.Signal) -> bt.Signal:
    half = 0.5 * bt.array(angles)
    (cr, cp, cy), (sr, sp, sy) = bt.cos(half), bt.sin(half)
    scalar, x = cr * cp * cy + sr * sp * sy, sr * cp * cy - cr * sp * sy
    return bt.array([scalar, x, cr * sp * cy + sr * cp * sy, cr * cp * sy - sr * sp * cy])


def _rotation(quaternion: bt.Signal) -> bt.Signal:
    """The matrix that turns body axes into fixed ones, from a quaternion of any length."""
    w, x, y, z = quaternion
    halves = [
        [-(y * y + z * z), x * y - w * z, x * z + w * y],
        [x * y + w * z, -(x * x + z * z), y * z - w * x],
        [x * z - w * y, y * z + w * x, -(x * x + y * y)],
    ]
    return bt.array(halves) * (2.0 / (quaternion @ quaternion)) + np.eye(3)


def _angles(turn: bt.Signal) -> bt.Signal:
    roll = bt.atan2(turn[2, 1], turn[2, 2])
    # Pointing straight up or down, any roll will do, so long as the yaw is the one that goes with it.
    cos, sin = bt.cos(roll), bt.sin(roll)
    yaw = bt.atan2(sin * turn[0, 2] - cos * turn[0, 1], cos * turn[1, 1] - sin * turn[1, 2])
    return bt.array([roll, bt.atan2(-turn[2, 0], sin * turn[2, 1] + cos * turn[2, 2]), yaw])


class RigidBody(Rotating):
    """A rigid body with six degrees of freedom, whose mass and inertia may change, over a flat Earth.

    The fixed axes point north, east and down. In body axes, dv/dt = force / mass + gravity - w x v, and the body turns
    as `rigid_body_rotation` does. `force` includes thrust, which for a rocket is its exhaust speed times the mass that
    it burns in a second, and leaves out the weight. `estimate_inertia_tensor` gives `inertia` and `inertia_dot`.

    Its states are `omega`, `xyz` (the position), `uvw` (the velocity in body axes), and `quaternion` or `euler`.
    A mass that is not above 0, or an Euler pitch of a right angle, makes them NaN.

    Args:
        initial_rates: The three body rates at the start, in radians a second.
        initial_position: In fixed axes, in metres.
        initial_velocity: In body axes, in metres a second.
        initial_angles: Roll, pitch and yaw in radians. The body is turned by yaw first, and by roll last.
        gravity: The acceleration along the fixed z axis, in m/s^2.
        attitude_as: The state that holds the attitude. Euler angles make the 12 independent states that trimming and
            linearizing want. They do not wrap, and the pitch must stay short of a right angle.
        substeps: Runge-Kutta steps in a sample.
    """

    initial_position: Sequence[float] = (0.0, 0.0, 0.0)
    initial_velocity: Sequence[float] = (0.0, 0.0, 0.0)
    initial_angles: Sequence[float] = (0.0, 0.0, 0.0)
    gravity: float = 9.80665
    attitude_as: Literal["quaternion", "euler"] = "quaternion"

    force = bt.Input(shape=3, unit="N", format="Q21.11", description="in body axes, without the weight")
    mass = bt.Input(unit="kg", format="Q21.11")
    position = bt.Output(unit="m", format="Q21.11", description="north, east and down")
    velocity = bt.Output(unit="m/s", description="in body axes")
    fixed_velocity = bt.Output(unit="m/s", description="north, east and down")
    angles = bt.Output(unit="rad", format="Q8.24", description="roll, pitch and yaw")
    xyz = bt.State(lambda self: self.initial_position)
    uvw = bt.State(lambda self: self.initial_velocity)
    quaternion = bt.State(lambda self: _quaternion(self.initial_angles), when=lambda self: not self.by_angles)
    euler = bt.State(lambda self: self.initial_angles, when=lambda self: self.by_angles)

    @property
    def by_angles(self) -> bool:
        return self.attitude_as == "euler"

    def validate(self) -> None:
        for name in ("initial_rates", "initial_position", "initial_velocity", "initial_angles"):
            check_vector(self, name, 3)
        check_finite(self, "gravity")

    def turned(self) -> bt.Signal:
        return _quaternion(self.euler) if self.by_angles else self.quaternion

    def step(self) -> None:
        turn = _rotation(self.turned())
        self.rates, self.position, self.velocity = self.omega, self.xyz, self.uvw
        self.attitude = normalized(self.turned())
        self.fixed_velocity = turn @ self.uvw
        self.angles = self.euler if self.by_angles else _angles(turn)

    def derivative(self) -> bt.Rates:
        massless = self.mass <= 0
        bt.warn_if(massless, "the mass of a rigid body is not above 0")
        mass = bt.where(massless, np.nan, self.mass)
        turn = _rotation(self.turned())
        return {
            "omega": self.angular_acceleration(),
            "xyz": turn @ self.uvw,
            "uvw": self.force / mass + self.gravity * turn[2] - np.cross(self.omega, self.uvw),
            **(
                {"euler": self.euler_rate()}
                if self.by_angles
                else {"quaternion": quaternion_rate(self.quaternion, self.omega)}
            ),
        }

    def euler_rate(self) -> bt.Signal:
        (p, q, r), cos, sin = self.omega, bt.cos(self.euler[:2]), bt.sin(self.euler[:2])
        locked = cos[1] < 0.01
        bt.warn_if(locked, 'the pitch has reached a right angle, where Euler angles fail; use attitude_as="quaternion"')
        yaw = (q * sin[0] + r * cos[0]) / bt.where(locked, np.nan, cos[1])
        return bt.array([p + yaw * sin[1], q * cos[0] - r * sin[0], yaw])

    def stimulus(self) -> bt.Stimulus:
        """A gentle twist, and a thrust that carries its weight."""
        body: bt.Stimulus = {"inertia": np.diag([1.0, 2.0, 2.5]), "inertia_dot": 0.0, "mass": 2.0}
        return {"torque": np.array([0.02, 0.05, 0.2]), "force": np.array([1.0, 0.0, -2.0 * 9.80665]), **body}
