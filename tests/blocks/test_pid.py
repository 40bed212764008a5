import numpy as np
import pytest
from scipy import signal

import bittrue as bt
from support.agreement import same_bits

ERROR = np.repeat([5.0, -0.5, 0.1], 60)
LIMITS = {"lower": -1, "upper": 1}


def y(block, u=ERROR, dt=0.05, **options):
    got = bt.run(block, {"u": u}, dt=dt, **options)
    assert got.ok
    return got["y"]


@pytest.mark.parametrize(("n", "method"), [(10, "euler"), (20, "euler"), (30, "backward_diff"), (1e6, "backward_diff")])
def test_the_default_filter_is_stable_at_any_speed(n, method):
    above, below, _ = signal.cont2discrete(([0.1 * n, 0], [1, n]), 0.05, method)
    expected = ERROR + 0.05 * (np.cumsum(ERROR) - ERROR) + signal.lfilter(above[0], below, ERROR)
    assert y(bt.DiscretePID(kd=0.1, n=n)) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("kind", "options"),
    [(bt.PID, {}), *((bt.DiscretePID, {"integrator_method": one}) for one in ("auto", "backward", "trapezoidal"))],
)
@pytest.mark.parametrize("form", ["parallel", "ideal"])
def test_the_output_mirrors_with_the_sign_of_the_gain(kind, options, form):
    signs = np.array([1, -1])
    gains = {"ki": signs, "kd": 0.1 * signs} if form == "parallel" else {"ki": 1, "kd": 0.1}
    for anti_windup, kb in [("none", 1), ("clamping", 1), ("back_calculation", 3), ("back_calculation", 3 * signs)]:
        got = y(kind(kp=2 * signs, n=10, form=form, anti_windup=anti_windup, kb=kb, **gains, **LIMITS, **options))
        assert np.array_equal(got[:, 1], -got[:, 0])
        assert (got[:, 0].min() == -1) == (anti_windup != "none")


@pytest.mark.parametrize(("form", "kp"), [("parallel", 2), ("parallel", -2), ("ideal", 2), ("ideal", -2)])
@pytest.mark.parametrize("kb", [20, 50, 1e9])
def test_strong_back_calculation_takes_back_the_excess_and_no_more(form, kp, kb):
    """That is the velocity form, whose last output is limited."""
    ki = 3 * np.sign(kp)
    wanted, expected = 0.0, []
    for error, last in zip(ERROR, [0, *ERROR], strict=False):
        wanted = np.clip(wanted + kp * (error - last) + ki * 0.05 * last, -1, 1)
        expected.append(wanted)
    options = {"ki": ki / kp if form == "ideal" else ki, "anti_windup": "back_calculation", "kb": kb}
    assert y(bt.DiscretePID(kp=kp, form=form, **options, **LIMITS)) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("form", "kp"), [("parallel", 2), ("ideal", -2)])
@pytest.mark.parametrize("kb", [100, 1e9])
def test_a_continuous_pid_takes_the_substeps_that_its_back_calculation_needs(form, kp, kb):
    """At the limit, the excess settles where back-calculation balances the integral's rate."""
    got = y(bt.PID(kp=kp, form=form, anti_windup="back_calculation", kb=kb, **LIMITS), [0.75] * 20 + [0.25] * 5)
    speed, rate = (abs(kp) * kb, abs(kp)) if form == "ideal" else (kb, 1)
    expected = 0.75 * rate / speed + 0.25 * rate * 0.05 * np.arange(5)
    assert got * np.sign(kp) == pytest.approx([1] * 20 + [*expected], abs=1e-3)


@pytest.mark.parametrize("n", [100, 1e4])
def test_a_continuous_pid_takes_the_substeps_that_its_filter_needs(n):
    t = np.arange(20) * 0.05
    assert y(bt.PID(kd=0.1, n=n), [0.1] * 20) == pytest.approx(0.1 + 0.1 * t + 0.01 * n * np.exp(-n * t), abs=1e-3)


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"kd": 0.1, "filter_method": "forward"}, 'n times the period is 5.*"backward"'),
        ({"anti_windup": "back_calculation", "kb": 50, "integrator_method": "forward"}, "2.5 times the excess"),
        ({"kd": 0.1, "n": -10}, "n must not be below 0"),
        ({"lower": 1, "upper": -1}, "lower must not be above upper"),
    ],
)
def test_what_would_be_unstable_is_refused(parameters, words):
    with pytest.raises(bt.InputError, match=words):
        y(bt.DiscretePID(**parameters))


def test_a_simulink_pid_keeps_the_methods_that_it_names(tmp_path):
    named = {"filter_method": "forward", "integrator_method": "forward"}
    options = {"kd": 0.1, "n": 35, "anti_windup": "back_calculation", "kb": 35, **LIMITS}
    path = bt.export(bt.DiscretePID(**named, **options), "simulink", tmp_path, dt=0.05)[0]
    assert same_bits(y(bt.load_simulink(path)), y(bt.DiscretePID(**named, **options)))
    assert not np.allclose(y(bt.load_simulink(path)), y(bt.DiscretePID(**options)))


def test_a_simulink_pid_whose_back_calculation_winds_up_is_refused(tmp_path):
    block = bt.PID(kp=-2, form="ideal", anti_windup="back_calculation", kb=7, **LIMITS)
    text = (path := bt.export(block, "simulink", tmp_path, dt=0.01)[0]).read_text()
    assert same_bits(y(bt.load_simulink(path), dt=0.01), y(block, dt=0.01))
    path.write_text(text.replace('"-7"', '"7"'))
    with pytest.raises(bt.InputError, match="winds up"):
        bt.load_simulink(path)
