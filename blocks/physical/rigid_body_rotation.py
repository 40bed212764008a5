"""The rotation of a rigid body."""

import functools
from collections.abc import Sequence

import numpy as np

import bittrue.model.language as bt


def check_vector(block: bt.Block, name: str, length: int) -> None:
    if len(getattr(block, name)) != length or not np.isfinite(getattr(block, name)).all():
        raise ValueError(f"{name} must be {length} finite numbers, not {getattr(block, name)}")


def normalized(quaternion: bt.Signal) -> bt.Signal:
    return quaternion / bt.sqrt(quaternion @ quaternion)


def quaternion_rate(quaternion: bt.Signal, omega: bt.Signal) -> bt.Signal:
    scalar, vector = quaternion[0], quaternion[1:]
    return 0.5 * bt.array([-(vector @ omega), *(scalar * omega + np.cross(vector, omega))])


class Rotating(bt.Block):
    """Euler's equations, for the blocks that add an attitude to them."""

    initial_rates: Sequence[float] = (0.0, 0.0, 0.0)
    substeps: int = 4

    torque = bt.Input(shape=3, unit="N m")
    inertia = bt.Input(shape=(3, 3), unit="kg m^2")
    inertia_dot = bt.Input(shape=(3, 3), unit="kg m^2/s")
    rates = bt.Output(unit="rad/s", format="Q8.24")
    attitude = bt.Output(format="Q2.30", description="a quaternion, scalar first")
    omega = bt.State(lambda self: self.initial_rates)

    @functools.cached_property
    def inverse(self) -> tuple[bt.Signal, bt.Signal]:
        """The inertia's adjugate and determinant, which a held inertia needs only once a sample."""
        columns = self.inertia.T
        adjugate = bt.array([np.cross(columns[k - 2], columns[k - 1]) for k in range(3)])
        return adjugate, adjugate[0] @ columns[0]

    def angular_acceleration(self) -> bt.Signal:
        adjugate, determinant = self.inverse
        bt.warn_if(determinant <= 0, "the inertia of a rigid body is singular, or has a negative determinant")
        net = self.torque - np.cross(self.omega, self.inertia @ self.omega) - self.inertia_dot @ self.omega
        acceleration: bt.Signal = adjugate @ net / determinant
        return acceleration

    def stimulus(self) -> bt.Stimulus:
        """A push about a slanted axis, and then a free tumble."""
        push = np.where(np.arange(60) < 15, 1.0, 0.0)
        return {"torque": np.outer(push, [0.2, 1.0, 0.3]), "inertia": np.diag([1.0, 2.0, 2.5]), "inertia_dot": 0.0}


class RigidBodyRotation(Rotating):
    """Body rates and attitude of a rigid body whose inertia may change, by Euler's equations.

    In body axes, I dw/dt = torque - w x (I w) - dI/dt w. The attitude q turns body axes into fixed ones, and follows
    dq/dt = q (0, w) / 2; it is published at length 1. The inertia tensor has its products of inertia negated, and must
    not be singular.

    Args:
        initial_rates: The three body rates at the start, in radians a second.
        initial_attitude: A quaternion, scalar first, of any length but 0.
        substeps: Runge-Kutta steps in a sample.
    """

    initial_attitude: Sequence[float] = (1.0, 0.0, 0.0, 0.0)

    quaternion = bt.State(lambda self: self.initial_attitude)

    def validate(self) -> None:
        check_vector(self, "initial_rates", 3)
        check_vector(self, "initial_attitude", 4)
        if not any(self.initial_attitude):
            raise ValueError("initial_attitude must not be all 0")

    def step(self) -> None:
        self.rates = self.omega
        self.attitude = normalized(self.quaternion)

    def derivative(self) -> bt.Rates:
        return {"omega": self.angular_acceleration(), "quaternion": quaternion_rate(self.quaternion, self.omega)}
