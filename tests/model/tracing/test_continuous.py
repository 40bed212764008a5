import functools
import math
import re

import numpy as np
import pytest
from pendulum import Pendulum
from scipy.integrate import solve_ivp

import bittrue as bt
from support.agreement import agreed, outputs


class Forced(bt.Block):
    """x' = -x + cos t, from x = 0."""

    y = bt.Output()
    x = bt.State(0.0)

    def step(self):
        self.y = self.x

    def derivative(self):
        return {"x": bt.cos(self.t) - self.x}


class Lag(bt.Block):
    tau: float = 1.0

    u = bt.Input()
    y = bt.Output()
    x = bt.State(0.0)

    @functools.cached_property
    def gap(self):
        return self.u - self.x

    def step(self):
        self.y = self.x

    def derivative(self):
        return {"x": self.gap / self.tau}


class Spring(bt.Block):
    omega: float = 1e4
    damping: float = 0.1

    u = bt.Input()
    y = bt.Output()
    position, speed = bt.State(0.0), bt.State(1.0)

    def step(self):
        self.y = self.position

    def derivative(self):
        push = self.omega**2 * (self.u - self.position) - 2 * self.damping * self.omega * self.speed
        return {"position": self.speed, "speed": push}


def test_the_error_falls_with_the_fourth_power_of_the_step():
    def error(substeps):
        result = outputs(Forced(substeps=substeps), dt=0.5, steps=9)
        t = result["t"]
        return np.abs(result["y"] - (np.cos(t) + np.sin(t) - np.exp(-t)) / 2).max()

    errors = [error(substeps) for substeps in (2, 4, 8, 16)]
    assert np.log2(np.divide(errors[:-1], errors[1:])) == pytest.approx(4, abs=0.15)


@pytest.mark.slow
def test_a_pendulum_follows_scipy():
    result = outputs(Pendulum(start=2.0, substeps=20), {"torque": 0.5}, dt=0.05, steps=40)
    solution = solve_ivp(
        lambda t, x: [x[1], 0.5 - 9.81 * math.sin(x[0])], (0, 2), [2, 0], t_eval=result["t"], rtol=1e-12, atol=1e-12
    )
    np.testing.assert_allclose(result["angle"], solution.y[0], atol=1e-8)


def test_outputs_come_first_and_inputs_are_held():
    y = outputs(Lag(substeps=50), {"u": [1.0, 0.0, 0.0]}, dt=1.0)["y"]
    np.testing.assert_allclose(y, [0, 1 - math.exp(-1), (1 - math.exp(-1)) * math.exp(-1)], rtol=1e-8)


def test_step_may_reset_a_continuous_state():
    class Sawtooth(bt.Block):
        y = bt.Output()
        x = bt.State(0.0)

        def step(self):
            self.y = self.x = bt.where(self.x > 2, 0.0, self.x)

        def derivative(self):
            return {"x": 1.0}

    np.testing.assert_allclose(outputs(Sawtooth(), dt=0.75, steps=5)["y"], [0, 0.75, 1.5, 0, 0.75])


def test_a_slower_block_integrates_over_its_own_period():
    slow = outputs(Lag(sample_time=0.3), {"u": 1.0}, dt=0.1, steps=9)["y"]
    assert slow.tolist() == np.repeat(outputs(Lag(), {"u": 1.0}, dt=0.3, steps=3)["y"], 3).tolist()


@pytest.mark.parametrize("float_name", ["binary32", "binary64"])
@pytest.mark.parametrize(("make", "dt"), [(functools.partial(Lag, tau=1e-4), 0.1), (Spring, 1e-3)])
def test_a_step_that_is_too_long_gets_advice_that_works(make, dt, float_name):
    with pytest.warns(bt.BittrueWarning, match="too long for the dynamics") as caught:
        assert not bt.run(make(substeps=1), "step", dt=dt, float=float_name).ok
    assert len(caught) == 1
    substeps = int(re.search(r"substeps=(\d+)", str(caught[0].message))[1])
    assert bt.run(make(substeps=substeps), {"u": 1.0}, dt=dt, steps=30, float=float_name)["y"][-1] == pytest.approx(
        1, 1e-3
    )


@pytest.mark.full
@pytest.mark.parametrize("float_name", ["binary32", "binary64"])
@pytest.mark.parametrize("block", [Lag(tau=4e-5), Spring(), Spring(damping=0), Spring(damping=1), Spring(omega=1e-3)])
@pytest.mark.parametrize("stimulus", ["random", "impulse", "table"])
def test_a_stable_step_raises_no_alarm(block, stimulus, float_name):
    assert agreed(block, stimulus, dt=1e-4, steps=300, float=float_name, program=False).unstable == ()
