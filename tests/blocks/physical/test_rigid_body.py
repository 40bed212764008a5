import numpy as np
import pytest
from scipy import integrate
from scipy.spatial.transform import Rotation

import bittrue as bt
from support.library import BRICK, BRICK_INERTIA

G = 9.80665
FREE = {"torque": 0.0, "force": 0.0, "mass": 2.0, "inertia": np.diag([1.0, 2.0, 2.5]), "inertia_dot": 0.0}
STATES = pytest.mark.parametrize("attitude_as", ["quaternion", pytest.param("euler", marks=pytest.mark.full)])


def turn(angles):
    return Rotation.from_euler("ZYX", np.flip(angles, -1))


@pytest.mark.full
def test_the_tumbling_brick_matches_nasa():
    block = bt.RigidBody(initial_rates=np.radians([10, 20, 30]))
    got = bt.run(block, FREE | {"inertia": BRICK_INERTIA}, dt=0.1, steps=301)
    assert np.abs(np.degrees(got["rates"][::30]) - BRICK).max() < 1e-6


@STATES
def test_a_thrown_body_follows_its_parabola_however_it_tumbles(attitude_as):
    start, velocity, angles = np.array([1.0, 2.0, -30.0]), [20.0, -3.0, 4.0], [0.3, 0.4, -2.0]
    block = bt.RigidBody(
        initial_position=start,
        initial_velocity=velocity,
        initial_angles=angles,
        initial_rates=[0.9, -0.1, 0.2],
        attitude_as=attitude_as,
    )
    got = bt.run(block, FREE, dt=0.05, steps=80)
    t, thrown, down = got["t"][:, None], turn(angles).apply(velocity), np.array([0, 0, G])
    assert got.ok
    assert got["position"] == pytest.approx(start + thrown * t + down * t**2 / 2, abs=1e-6)
    assert got["fixed_velocity"] == pytest.approx(thrown + down * t, abs=1e-6)
    assert turn(got["angles"]).apply(got["velocity"].copy()) == pytest.approx(got["fixed_velocity"], abs=1e-12)
    assert (turn(got["angles"]) * Rotation.from_quat(np.roll(got["attitude"], -1, 1)).inv()).magnitude().max() < 1e-12


@pytest.mark.full
def test_a_rocket_obeys_the_rocket_equation():
    full, flow, exhaust = 10.0, 1.0, 200.0
    parts = {
        "burn": bt.Constant(value=-flow),
        "mass": bt.Integrator(initial=full),
        "tensor": bt.EstimateInertiaTensor(empty_mass=2, full_mass=full),
        "none": bt.Constant(value=0),
        "thrust": bt.Constant(value=[flow * exhaust, 0, 0]),
        "body": bt.RigidBody(initial_angles=[0, np.pi / 2, 0], initial_rates=[1, 0, 0]),
    }
    wires = {"mass": "burn", "tensor": ["mass", "burn"], "x": "body.position", "v": "body.fixed_velocity"}
    wires |= {"body": ["none", "tensor.inertia", "tensor.inertia_dot", "thrust", "mass"]}
    got = bt.run(bt.Diagram.of(parts, wires, outputs=["x", "v"]), dt=0.1, steps=80)
    t, mass = got["t"], full - flow * got["t"]
    height = exhaust * (t - mass / flow * np.log(full / mass)) - G * t**2 / 2
    assert got["v"] == pytest.approx(np.outer(exhaust * np.log(full / mass) - G * t, [0, 0, -1]), abs=1e-6)
    assert got["x"] == pytest.approx(np.outer(height, [0, 0, -1]), abs=1e-6)


@pytest.mark.full
@pytest.mark.parametrize("attitude_as", ["quaternion", "euler"])
def test_a_pushed_body_moves_as_newton_says_in_fixed_axes(attitude_as):
    inertia = np.array([[2.0, -0.1, 0.2], [-0.1, 3.0, 0.3], [0.2, 0.3, 4.0]])
    force, torque = np.array([3.0, -1.0, -20.0]), np.array([0.1, -0.05, 0.3])

    def rates(_, state):
        matrix, momentum = state[6:15].reshape(3, 3), state[15:]
        omega = matrix @ np.linalg.solve(inertia, matrix.T @ momentum)
        return [*state[3:6], *(matrix @ force / 2 + [0, 0, G]), *np.cross(omega, matrix.T).T.ravel(), *matrix @ torque]

    got = bt.run(bt.RigidBody(attitude_as=attitude_as), FREE | {"inertia": inertia, "force": force, "torque": torque})
    start = np.concatenate([np.zeros(6), np.eye(3).ravel(), np.zeros(3)])
    wanted = integrate.solve_ivp(rates, (0, 6), start, t_eval=got["t"], rtol=1e-11, atol=1e-12).y.T
    assert got["position"] == pytest.approx(wanted[:, :3], abs=1e-6)
    assert turn(got["angles"]).as_matrix().reshape(-1, 9) == pytest.approx(wanted[:, 6:15], abs=1e-7)


@pytest.mark.full
def test_the_angles_of_a_body_that_points_straight_up_still_give_its_attitude():
    angles = [0.7, np.pi / 2, -0.4]
    got = bt.run(bt.RigidBody(initial_angles=angles), FREE, steps=1)
    assert (turn(got["angles"][0]) * turn(angles).inv()).magnitude() < 1e-12


@pytest.mark.full
def test_a_loop_in_euler_angles_and_a_body_with_no_mass_are_not_ok():
    with pytest.warns(bt.BittrueWarning, match="Euler angles fail"):
        assert not bt.run(bt.RigidBody(attitude_as="euler", initial_rates=[0, 1, 0]), FREE, steps=20).ok
    with pytest.warns(bt.BittrueWarning, match="mass of a rigid body is not above 0"):
        assert not bt.run(bt.RigidBody(), FREE | {"mass": -1.0}, steps=2).ok
