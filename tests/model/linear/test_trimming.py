import math

import numpy as np
import pytest
from buck_converter import BuckConverter

import bittrue as bt


class Arm(bt.Block):
    torque = bt.Input(range=(-8.0, 8.0))
    angle = bt.Output()
    theta = bt.State(0.0)
    omega = bt.State(0.0)

    def step(self):
        self.angle = self.theta

    def derivative(self):
        return {"theta": self.omega, "omega": self.torque - 9.81 * bt.sin(self.theta) - 0.3 * self.omega}


def test_a_trim_starts_a_run_and_a_linearization():
    point = bt.trim(Arm(), outputs={"angle": 0.5})
    assert point.inputs["torque"] == pytest.approx(9.81 * math.sin(0.5), rel=1e-9)
    np.testing.assert_allclose(bt.run(Arm(), point.inputs, states=point.states)["angle"], 0.5, rtol=1e-9)
    np.testing.assert_allclose(bt.linearize(Arm(), point).A, [[0, 1], [-9.81 * math.cos(0.5), -0.3]], rtol=1e-9)


def test_a_guess_chooses_among_points():
    assert bt.trim(Arm(), {"torque": 0.0}, guess={"theta": 3.0}).states["theta"] == pytest.approx(math.pi)


@pytest.mark.parametrize("rate", [2.0, None])
def test_a_state_may_move(rate):
    states = {"theta": 0.0} | ({} if rate else {"omega": 2.0})
    assert bt.trim(Arm(), states=states, rates={"theta": rate}).inputs["torque"] == pytest.approx(0.6)


def test_a_failure_names_what_is_left_over():
    with pytest.raises(bt.InputError, match=r"not converge.*rate of omega is .*torque is at the end of its range"):
        bt.trim(Arm(), states={"theta": 1.5})
    with pytest.raises(bt.InputError, match=r"the rate of x is 1, and not 0\. Fix"):
        bt.trim(bt.Integrator(), {"u": 1.0})


def test_a_loop_with_a_slow_controller_a_delay_and_a_dead_zone():
    parts = {
        "error": bt.Sum(signs="+-"),
        "law": bt.DiscreteIntegrator(gain=0.1, sample_time=0.2),
        "slack": bt.DeadZone(lower=-0.25, upper=0.25),
        "late": bt.Delay(samples=4),
        "plant": bt.TransferFunction(numerator=[2.0], denominator=(1.0, 1.0)),
    }
    wires = {"error": ["r", "plant"], "law": "error", "slack": "law", "late": "slack", "plant": "late", "y": "plant"}
    loop = bt.Diagram.of(parts, wires, inputs=["r"], outputs=["y"])
    point = bt.trim(loop, {"r": 3.0})
    assert point.states["law.x"] == pytest.approx(1.75)
    np.testing.assert_allclose(point.states["late.past"], [1.5] * 4)
    np.testing.assert_allclose(bt.run(loop, point.inputs, states=point.states)["y"], 3.0, rtol=1e-9)


def test_the_turbofan_holds_a_thrust():
    engine = bt.Turbofan(substeps=1)
    point = bt.trim(engine, {"mach": 0.45, "altitude": 5000.0}, outputs={"thrust": 9000.0})
    np.testing.assert_allclose(bt.run(engine, point.inputs, steps=600)["thrust"][-1], 9000.0, rtol=1e-7)


def test_a_converter_is_trimmed_through_its_soft_start():
    point = bt.trim(BuckConverter(), {"supply": 12.0, "load": 2.0})
    assert (point.outputs["volts"], point.outputs["duty"]) == pytest.approx((5.0, (5 + 0.05 * 2.5) / 12))


def test_a_tiny_state_is_found_and_an_idle_one_is_left_alone():
    assert bt.trim(bt.StateSpace(a=-1e9, b=1e-3), {"u": 1.0}).states["x"] == pytest.approx([1e-12], rel=1e-9, abs=0)
    point = bt.trim(bt.Integrator(), outputs={"y": 3.0})
    assert point.states["memory"] == bt.Integrator.memory.initial(bt.Integrator())
