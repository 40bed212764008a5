"""Linear models and margins, against python-control, closed forms and mpmath."""

import math
import warnings

import control
import mpmath
import numpy as np
import pytest
from mpmath import sin
from pendulum import Pendulum
from scipy import signal

import bittrue as bt
from bittrue.model.linear.response import Matrices, margins

RANDOM = np.random.default_rng(7).standard_normal
SYSTEMS = {
    "three lags": control.tf([4], [1, 3, 3, 1]),
    "servo": control.tf([30], [1, 11, 10, 0]),
    "lead on a double integrator": control.tf([40, 40], [1, 20, 0, 0]),
    "zero on the right": control.tf([-1, 2], [1, 2, 1]),
    "unstable": control.tf([3], [1, -1]),
    "sharp resonance": control.tf([50], [1, 0.02, 100, 0]),
    "conditionally stable": control.tf(np.poly([-1, -1]) * 4000, np.poly([0, 0, 0, -20, -50])),
    "held servo": control.c2d(control.tf([30], [1, 11, 10, 0]), 0.05),
    "discrete lag": control.tf([0.8], [1, -0.5], 0.01),
    "discrete matrices": control.ss([[0.9, 0.2], [-0.1, 0.7]], [[0], [1]], [[1.5, 0]], 0, 0.2),
    "two by three": control.ss(RANDOM((4, 4)) - np.eye(4), 3 * RANDOM((4, 3)), RANDOM((2, 4)), 0.1 * RANDOM((2, 3))),
    "discrete two by two": control.ss(0.3 * RANDOM((3, 3)), RANDOM((3, 2)), RANDOM((2, 3)), 0, 0.1),
    "matrix of ratios": control.tf([[[2], [1, 3]], [[0], [5]]], [[[1, 1], [1, 2, 5]], [[1], [1, 4, 3, 0]]]),
}  # fmt: skip


def of_control(system):
    return control.ss(system.A, system.B, system.C, system.D, system.dt or 0)


def assert_responds_as(system, theirs, rtol=1e-9):
    assert system.dt == pytest.approx(theirs.dt or None)
    speeds = np.geomspace(0.013, 3.0 / (theirs.dt or 0.01), 23)
    points = np.exp(1j * speeds * theirs.dt) if theirs.dt else 1j * speeds
    np.testing.assert_allclose(of_control(system)(points), theirs(points), rtol=rtol, atol=1e-15)


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning")  # python-control's, at the poles
@pytest.mark.parametrize("name", SYSTEMS)
def test_models_and_margins_are_python_controls(name):
    theirs = SYSTEMS[name]
    ours = bt.linearize(bt.from_lti(theirs))
    assert isinstance(ours, signal.StateSpace)
    assert_responds_as(ours, theirs)
    for i, j in np.ndindex(ours.D.shape):
        found = margins(Matrices(ours.A, ours.B[:, [j]], ours.C[[i]], ours.D[[i]][:, [j]], ours.dt))
        gain, phase, _, gain_at, phase_at, _ = control.stability_margins(theirs[i, j], method="poly")
        # It looks for no crossing at half the sample rate.
        if theirs.dt and (last := theirs[i, j](-1).real) < 0 and abs(math.log(-last)) < abs(math.log(gain)):
            gain, gain_at = -1 / last, math.pi / theirs.dt
        expected = gain, gain_at / math.tau, phase, phase_at / math.tau
        np.testing.assert_allclose(found, expected, rtol=1e-6, err_msg=f"{i}, {j}")


def test_matrices_come_back_as_they_were_given_with_names():
    theirs = SYSTEMS["two by three"]
    ours = bt.linearize(bt.from_lti(theirs))
    assert all(np.array_equal(getattr(ours, name), getattr(theirs, name)) for name in "ABCD")
    assert (ours.state_names[3], ours.input_names, ours.output_names) == (
        "x[3]",
        ["u[0]", "u[1]", "u[2]"],
        ["y[0]", "y[1]"],
    )


def of(function):
    class Function(bt.Block):
        a = bt.Input()
        b = bt.Input()
        y = bt.Output()

        def step(self):
            self.y = function(self.a, self.b)

    return Function()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        *(
            (lambda a, b, name=name: getattr(bt, name)(a * b), lambda a, b, name=name: getattr(mpmath, name)(a * b))
            for name in ("sin", "cos", "tan", "asin", "acos", "atan", "exp", "tanh", "log", "log10", "sqrt")
        ),
        (bt.atan2, mpmath.atan2),
        (bt.hypot, mpmath.hypot),
        (bt.pow, mpmath.power),
        (lambda a, b: a % b + b % 0.125 + a // b + bt.round(a) + bt.floor(b), lambda a, b: a - 2 * b + b),
        (lambda a, b: abs(b - a) / a - bt.where(a > b, b, a), lambda a, b: (a - b) / a - b),
        (lambda a, b: bt.loop(3, lambda i, x: bt.sin(x) * b, a), lambda a, b: sin(sin(sin(a) * b) * b) * b),
        (lambda a, b: bt.interp(a, [0, 0.5, 1, 2], [0, 1, 4, 0]) * b, lambda a, b: (6 * a - 2) * b),
        (lambda a, b: bt.interp2(a, b, [0, 1], [0, 1], [[0, 1], [2, 7]]), lambda a, b: 2 * a + b + 4 * a * b),
    ],
)  # fmt: skip
def test_slopes_are_exact(ours, theirs):
    expected = [float(mpmath.diff(theirs, (0.7, 0.3), order)) for order in ((1, 0), (0, 1))]
    np.testing.assert_allclose(bt.linearize(of(ours), {"a": 0.7, "b": 0.3}).D[0], expected, rtol=1e-14)


def test_a_corner_warns_and_an_infinite_slope_is_refused():
    for function in (lambda a, b: bt.clip(a, 0.0, 1.0), lambda a, b: abs(a)):
        with pytest.warns(bt.BittrueWarning, match="on a corner.* y along a"):
            bt.linearize(of(function))
    with warnings.catch_warnings(action="error"):
        assert not bt.linearize(of(lambda a, b: a * abs(a) + bt.sign(a) + b * bt.sqrt(a * a + b * b))).D.any()
    with pytest.raises(bt.InputError, match="y has no finite slope along a"):
        bt.linearize(of(lambda a, b: bt.sqrt(a)))


PLANT = control.tf([2], [1, 3, 2])


def loop_of(controller):
    parts = {"error": bt.Sum(signs="+-"), "law": controller, "plant": bt.from_lti(PLANT)}
    return bt.Diagram.of(
        parts, {"error": ["r", "plant"], "law": "error", "plant": "law", "y": "plant"}, inputs=["r"], outputs=["y"]
    )


def test_a_continuous_loop_is_continuous():
    assert_responds_as(bt.linearize(loop_of(bt.Integrator())), control.feedback(PLANT * control.tf(1, [1, 0])))


@pytest.mark.parametrize("period", [0.01, 0.04])
def test_a_discrete_controller_gives_the_sampled_loop_at_its_own_rate(period):
    law = control.tf([1.2, -1.1], [1, -1], period)
    ours = bt.linearize(loop_of(bt.from_lti(law)), dt=0.01)
    assert_responds_as(ours, control.feedback(control.c2d(PLANT, period) * law), rtol=1e-5)
    with pytest.raises(bt.InputError, match=r"no continuous model: its state law\.x\[0\] is discrete"):
        bt.linearize(loop_of(bt.from_lti(law)), dt=0.01, sampled=False)


def test_a_hold_in_a_loop_makes_it_sampled():
    assert_responds_as(
        bt.linearize(loop_of(bt.ZeroOrderHold()), dt=0.01), control.feedback(control.c2d(PLANT, 0.01)), 1e-5
    )
    assert_responds_as(bt.linearize(loop_of(bt.ZeroOrderHold()), sampled=False), control.feedback(PLANT))


@pytest.mark.parametrize(
    ("block", "numerator", "denominator"),
    [
        (bt.Delay(samples=3), [1], [1, 0, 0, 0]),
        (bt.TransportDelay(delay=0.225), [0.75, 0.25], [1, 0, 0, 0]),
        (bt.Derivative(), [10, -10], [1, 0]),
        (bt.DiscreteIntegrator(method="trapezoidal", initial_is="output"), [0.05, 0.05], [1, -1]),
    ],
)
def test_delay_lines_are_states_and_a_start_up_is_passed(block, numerator, denominator):
    ours = bt.linearize(block)
    assert_responds_as(ours, control.tf(numerator, denominator, 0.1))
    assert len(ours.A) == len(denominator) - 1


def test_a_step_that_moves_a_continuous_state_is_sampled():
    class Leaking(bt.Block):
        y = bt.Output()
        x = bt.State(1.0)

        def step(self):
            self.y = self.x = 0.5 * self.x

        def derivative(self):
            return {"x": -self.x}

    assert bt.linearize(Leaking(), dt=0.01).A.item() == pytest.approx(0.5 * math.exp(-0.01))


def test_a_rate_that_a_counter_makes_is_refused():
    class Divided(bt.Block):
        u = bt.Input()
        y = bt.Output()
        n = bt.State(0, dtype=int)
        x = bt.State(0.0)

        def step(self):
            self.y = self.x = bt.where(self.n == 19, 0.5 * self.x + self.u, self.x)
            self.n = (self.n + 1) % 20

    with pytest.raises(bt.InputError, match="changes as n cycles every 20 samples"):
        bt.linearize(Divided())
    assert bt.linearize(Divided(), states={"n": 19}).A.item() == 0.5


def test_a_flat_pass_band_has_no_phase_margin():
    ours = bt.linearize(bt.from_lti(signal.butter(4, 0.1, output="sos"), dt=0.001))
    assert margins(Matrices(ours.A, ours.B, ours.C, ours.D, ours.dt))[:3] == pytest.approx((2**0.5, 50, math.inf))


def test_an_unknown_name_is_refused():
    with pytest.raises(bt.InputError, match="unknown input 'torqe'"):
        bt.linearize(Pendulum(), {"torqe": 1.0})
