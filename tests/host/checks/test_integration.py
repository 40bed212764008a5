"""The default substeps, and the verdict on a run's integration."""

import math
import re
import warnings

import numpy as np
import pytest
from scipy import signal
from scipy.integrate import solve_ivp

import bittrue as bt
from bittrue.model.tracing.tracer import trace


def system(rates, start, output=lambda self: self.x[0], before=None, **timing):
    """`rates` takes the state, the input and the time. `before` gives the state that each sample starts from."""

    class System(bt.Block, **timing):
        u = bt.Input()
        y = bt.Output()
        x = bt.State([float(value) for value in start])

        def step(self):
            self.x = before(self.x) if before else self.x
            self.y = output(self)

        def derivative(self):
            return {"x": rates(self.x, self.u, self.t)}

    return System


def ran(block, stimulus=None, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bt.BittrueWarning)
        return bt.run(block, stimulus or {"u": 1.0}, **options)


def advised(got):
    (message,) = got.warnings
    return int(re.search(r"substeps=(\d+)", message)[1])


def share_off(got, truth):
    return np.abs(got["y"] - truth).max() / np.abs(truth).max()


def solved(rates, start, times):
    options = {"t_eval": times, "method": "LSODA", "rtol": 1e-10, "atol": 1e-12, "max_step": 2e-3}
    return solve_ivp(lambda t, x: rates(x, 1.0, t), (0, times[-1]), start, **options).y[0]


def substeps_of(block, dt=None):
    return [integration.substeps for integration in trace(block, dt).graph.integrations]


OMEGA = 2 * math.pi * 3
Spring = system(lambda x, u, t: [x[1], -(OMEGA**2) * x[0]], [1, 0])


@pytest.mark.parametrize("float_name", ["binary64", "binary32"])
@pytest.mark.parametrize("tau", [0.09, 0.037, 0.01, 1e-3])
def test_a_lag_is_right_by_default(tau, float_name):
    got = bt.run(bt.TransferFunction(denominator=[tau, 1]), {"u": 1.0}, steps=6, float=float_name)
    assert got.ok
    np.testing.assert_allclose(got["y"], 1 - np.exp(-got["t"] / tau), atol=4e-4)


def test_a_spring_keeps_swinging_by_default():
    got = bt.run(Spring(), {"u": 0.0}, steps=300)
    assert got.ok
    assert share_off(got, np.cos(OMEGA * got["t"])) < 1e-3


def test_show_gives_the_chosen_substeps(cli):
    assert "5 for TransferFunction" in cli("show", "transfer_function", "--set", "denominator=[0.037 1]").out


def test_every_leg_takes_the_chosen_substeps():
    assert bt.verify(bt.TransferFunction(denominator=[0.037, 1]), "step", on="python,st").ok


def test_what_is_accurate_or_given_takes_no_more():
    assert substeps_of(bt.TransferFunction(denominator=[0.15, 1])) == [1]
    assert substeps_of(Spring(), 0.01) == [1]
    assert substeps_of(Spring(substeps=1)) == [1]
    assert substeps_of(bt.Integrator(lower=0, upper=1)) == [1]
    assert substeps_of(system(lambda x, u, t: [-np.sign(x[0]), u - np.sqrt(abs(x[1]))], [0, 0])()) == [1]


def servo(gain, substeps=None, **limits):
    parts = {"error": bt.Sum(signs="+-"), "gain": bt.Gain(gain=gain), "x": bt.Integrator(**limits)}
    wires = {"error": ["u", "x"], "gain": "error", "x": "gain", "y": "x"}
    return bt.Diagram.of(parts, wires, inputs="u", outputs="y", substeps=substeps)


@pytest.mark.parametrize(("gain", "substeps"), [(300, 1), (1e4, 2), (1e8, None)])
def test_a_limit_does_not_hide_an_instability(gain, substeps):
    """The state sticks at a limit, with twice the substeps too."""
    got = ran(servo(gain, substeps, lower=-1, upper=1), {"u": 0.5}, steps=5)
    assert (got["y"][-1], got.ok, got.unstable) == (1, False, True)


@pytest.mark.parametrize("limits", [{}, {"lower": 0.0}, {"upper": 0.0}])
def test_the_modes_of_a_loop_count_even_from_a_limit(limits):
    level = -1.0 if "upper" in limits else 1.0
    got = bt.run(servo(40, **limits), {"u": level}, steps=5)
    np.testing.assert_allclose(got["y"], level * (1 - np.exp(-40 * got["t"])), atol=1e-3)


def test_a_part_that_starts_later_has_its_substeps_too():
    parts = {"lag": bt.TransferFunction(denominator=[0.02, 1]), "late": bt.Step(time=0.2)}
    diagram = bt.Diagram.of(parts, {"lag.u": "u", "lag.enable": "late", "y": "lag"}, inputs="u", outputs="y")
    got = bt.run(diagram, {"u": 1.0}, steps=5)
    np.testing.assert_allclose(got["y"], [0, 0, 0, 1 - math.exp(-5), 1], atol=1e-3)


@pytest.mark.full
def test_the_fastest_of_many_states_counts():
    rates = np.linspace(1, 50, 150)
    got = bt.run(system(lambda x, u, t: rates * (u - x), [0] * 150, lambda self: self.x)(), {"u": 1.0}, steps=4)
    np.testing.assert_allclose(got["y"], 1 - np.exp(-np.outer(got["t"], rates)), atol=1e-3)


COARSE = {
    "spring": (lambda x, u, t: [x[1], -(OMEGA**2) * x[0]], [1, 0], 2),
    "fast lag": (lambda x, u, t: [36 * (u - x[0])], [0], 2),
    "fast lag with a limit": (lambda x, u, t: [36 * (u - np.minimum(x[0], 9))], [0], 2),
    "slow drift": (lambda x, u, t: [x[1], -(5.5**2) * x[0]], [1, 0], 1),
    "hardening spring": (lambda x, u, t: [x[1], 30 * u - 40 * x[0] ** 3], [0, 0], None),
    "signal between the stages": (lambda x, u, t: [np.cos(2 * np.pi * 40 * t) + u], [0], None),
    "rate limit": (lambda x, u, t: [np.clip(1e4 * (0.33 * u - x[0]), -2, 2)], [0], 1),
    "stiff later": (lambda x, u, t: [50 * u - 30 * x[0] * x[0] * x[0]], [0], None),
}


@pytest.mark.parametrize("name", ["spring", *(pytest.param(name, marks=pytest.mark.full) for name in list(COARSE)[1:])])
def test_a_coarse_step_is_not_ok_and_its_advice_works(name):
    rates, start, substeps = COARSE[name]
    got = ran(system(rates, start)(substeps=substeps))
    truth = solved(rates, start, got["t"])
    assert not got.ok
    assert not share_off(got, truth) < 0.01
    better = bt.run(system(rates, start)(substeps=advised(got)), {"u": 1.0})
    assert better.ok
    assert share_off(better, truth) < 0.01


@pytest.mark.full
@pytest.mark.parametrize("seed", range(30))
def test_the_verdict_on_a_linear_system_is_scipys(seed):
    random = np.random.default_rng(seed)
    pair = 10 ** random.uniform(0.3, 1.4) * np.exp(1j * random.uniform(1.58, 3))
    denominator = np.poly([pair, pair.conjugate(), -(10 ** random.uniform(0, 1.5))]).real
    numerator, u = [*random.normal(size=2), denominator[-1]], random.normal(size=200)
    truth = signal.lsim((numerator, denominator), u, 0.1 * np.arange(200), interp=False)[1]
    for substeps in (1, 2, None):
        got = ran(bt.TransferFunction(numerator=numerator, denominator=denominator, substeps=substeps), {"u": u})
        off = share_off(got, truth)
        assert got.ok == (off < 0.01) or 0.0095 < off < 0.0105
    assert got.ok


def test_the_tolerance_and_the_report_are_those_of_the_run():
    coarse = Spring(substeps=2)
    report = bt.verify(coarse, {"u": 0.0}, on="python")
    assert (report.exact, report.in_range, report.accurate) == (True, True, False)
    assert "substeps=" in str(report)
    assert bt.verify(coarse, {"u": 0.0}, on="python", atol=1.0).ok
    assert not bt.verify(Spring(), {"u": 0.0}, on="python", atol=1e-9).accurate


@pytest.mark.full
def test_a_chaotic_model_is_told_to_say_so():
    def rates(x, u, t):
        return [10 * (x[1] - x[0]), x[0] * (28 - x[2]) - x[1], x[0] * x[1] - 8 / 3 * x[2]]

    lorenz = system(rates, [1, 1, 1])(substeps=2)
    got = ran(lorenz, dt=0.02, steps=3000)
    assert (got.ok, got.unstable) == (False, False)
    assert "does not settle it" in got.warnings[0]
    assert "--atol inf" in got.warnings[0]
    assert bt.run(lorenz, {"u": 0.0}, dt=0.02, steps=3000, atol=math.inf).ok


def test_a_model_that_fixes_its_solver_is_judged_only_at_another_step():
    fixed = system(lambda x, u, t: [(u - x[0]) / 0.037], [0], fixed_step=0.1)
    z = -0.1 / 0.037
    got = bt.run(fixed(), {"u": 1.0})
    assert got.ok
    assert got["y"][1] == pytest.approx(-(z + z**2 / 2 + z**3 / 6 + z**4 / 24))
    assert bt.run(fixed(), {"u": 1.0}, dt=0.2)["y"][1] == pytest.approx(1 - math.exp(2 * z), abs=1e-3)
    assert not ran(fixed(substeps=1)).ok
    assert ran(system(lambda x, u, t: [(u - x[0]) / 0.03], [0], fixed_step=0.1)()).unstable


@pytest.mark.parametrize("float_name", ["binary64", pytest.param("binary32", marks=pytest.mark.full)])
def test_a_filter_of_high_order_is_not_called_unstable(float_name):
    b, a = signal.butter(6, 2 * np.pi * 100, analog=True)

    def rates(x, u, t):
        return [u - a[1:] @ x, *x[:-1]]

    block = system(rates, [0] * 6, lambda self: b[0] * self.x[-1])()
    got = bt.run(block, {"u": 1.0}, dt=1e-4, steps=4000, float=float_name)
    assert got.ok
    assert share_off(got, signal.step((b, a), T=got["t"])[1]) < 1e-4


def bounce(x):
    return bt.where(x[0] < 0, [-x[0], -0.9 * x[1]], x)


def switch(x):
    return [x[0], bt.where(x[0] > 0.6, 0.0, bt.where(x[0] < 0.4, 1.0, x[1]))]


RIGHT = {
    "sawtooth on the edge": system(lambda x, u, t: [u], [0], before=lambda x: bt.where(x >= 0.2, 0.0, x))(),
    "sawtooth by floor": system(lambda x, u, t: [5 * u], [0], before=lambda x: x * (1 - np.floor(x)))(),
    "wrapped phase": system(lambda x, u, t: [5 * u], [0], before=lambda x: x % 1)(),
    "bouncing ball": system(lambda x, u, t: [x[1], -9.81], [1, 0], before=bounce)(),
    "thermostat": system(lambda x, u, t: [3 * (x[1] - x[0]), 0], [0, 1], lambda self: self.x, switch)(),
    "limited integrator": bt.Integrator(upper=0.0905, lower=-0.0333),
    "limit between two stages": bt.Integrator(upper=0.0295),
    "step in time": system(lambda x, u, t: [bt.where(t >= 1, u, 0.0) - x[0]], [0])(),
    "dry friction": system(lambda x, u, t: [x[1], -4 * x[0] - 0.3 * np.sign(x[1])], [1, 0])(),
    "steep friction": system(lambda x, u, t: [x[1], -4 * x[0] - 0.3 * np.tanh(x[1] / 1e-4)], [1, 0])(),
    "stiff and at rest": system(lambda x, u, t: [u - x[0], -1e9 * x[1]], [0, 0])(),
    "fast inner lag": system(lambda x, u, t: [x[1] - x[0], 270 * (u - x[1])], [0, 0.9])(substeps=1),
}


@pytest.mark.full
@pytest.mark.parametrize("float_name", ["binary64", "binary32"])
@pytest.mark.parametrize("name", RIGHT)
def test_what_is_right_raises_no_alarm(name, float_name):
    assert bt.run(RIGHT[name], {"u": 1.0}, dt=0.01, steps=1000, float=float_name).ok


def test_an_output_that_is_only_rounding_raises_no_alarm():
    block = system(lambda x, u, t: [u - x[0], 3 * u - x[1]], [0, 0], lambda self: self.x @ [3, -1])()
    got = bt.run(block, {"u": 1.0}, dt=0.01, steps=300)
    assert got.ok
    assert 0 < np.abs(got["y"]).max() < 1e-14


def test_a_nan_into_a_stiff_block_is_no_instability():
    got = ran(bt.TransferFunction(denominator=[1e-3, 1]), {"u": [1.0, math.nan, 1.0]})
    assert (got.ok, got.unstable) == (False, False)


def test_a_decision_does_not_hide_an_error():
    rates, start, substeps = COARSE["spring"]
    assert not ran(system(rates, start, lambda self: self.x[0] > 0.5)(substeps=substeps)).ok


def test_a_connection_is_judged_through_its_changes():
    with bt.connect(bt.TransferFunction(denominator=[1, 1], substeps=1), target="python") as dut:
        assert dut.run({"u": 1.0}, steps=10).ok
        dut.set(denominator=[0.04, 1])
        with pytest.warns(bt.BittrueWarning, match="integration leaves output y off"):
            assert not dut.run({"u": -1.0}, steps=10).ok
        dut.set(substeps=None)
        dut.reset()
        assert dut.run({"u": 1.0}, steps=10).ok
    assert not dut.trace.ok


def test_an_error_where_a_limit_is_met_is_no_moved_edge():
    coarse = bt.run(bt.Integrator(upper=10), {"u": 100}, steps=6)
    assert coarse.ok == (coarse["y"][1] == pytest.approx(10, rel=0.01))
    assert bt.run(bt.Integrator(upper=10, substeps=32), {"u": 100}, steps=6).ok
