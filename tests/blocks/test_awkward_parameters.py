"""The small blocks with awkward but ordinary parameters, in both floats, against NumPy, SciPy and plain Python."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import integrate, interpolate, signal, special
from scipy.spatial.transform import Rotation

import bittrue as bt

FLOATS = pytest.mark.parametrize("float", ["binary64", pytest.param("binary32", marks=pytest.mark.full)])
RANDOM = np.random.default_rng(3)
DT = 0.7
T = np.arange(40) * DT
U, V, W = np.round(RANDOM.normal(0, 3, (3, 40)) * 64) / 64  # exact in both floats
M = np.round(RANDOM.normal(0, 3, (40, 2, 3)) * 64) / 64
A = np.array([[0.0, 2.0, -1.0], [3.0, 0.0, 1.0], [1.0, 1.0, 0.5]])


def run(block, inputs, float="binary64", dt=DT):
    """In a diagram, so that its inputs take the shapes of their samples."""
    ports = {f"to_{name}": bt.Input(shape=np.shape(value)[1:] or None) for name, value in inputs.items()}
    wires = {f"b.{name}": f"to_{name}" for name in inputs}
    output = "b.y" if "y" in dir(block) and not isinstance(block, bt.Demux | bt.MatlabFunction) else "b.y1"
    diagram = bt.Diagram.of({"b": block}, wires | {"y": output}, inputs=ports, outputs=["y"])
    stimulus = {f"to_{name}": value for name, value in inputs.items()}
    return bt.run(diagram, stimulus, dt=dt, steps=40, float=float)


def scan(function, start, *inputs):
    return list(itertools.accumulate(zip(*inputs, strict=True), lambda last, now: function(last, *now), initial=start))[
        1:
    ]


def late(u, samples, initial):
    return np.concatenate([np.full(samples, initial), u])[: len(u)]


def nearest_multiple(x, interval):
    return math.copysign(math.floor(abs(Fraction(x) / interval) + Fraction(1, 2)) * interval, x)


ONE, TWO, THREE = {"u": U}, {"u1": U, "u2": V}, {"u1": U, "u2": V, "u3": W}
PAIR = {"u": U, "v": V}
POINTS, ENTRIES = np.array([-4, -1, -0.75, 0.5, 3]), np.array([5, -2, 7, 7, -1.5])
GRID = np.outer(ENTRIES, [1, -2, 0.5]) + np.array([3, 0, 1])
INSIDE = np.column_stack([np.clip(U, -4, 3), np.clip(V, -1, 2)])
CASES = [
    (bt.Gain(gain=[-2, 0, 1e-9]), ONE, np.outer(U, [-2, 0, 1e-9])),
    (bt.Gain(gain=-A, multiplication="u@gain"), {"u": M}, M @ -A),
    (bt.Gain(gain=A[:2, :2], multiplication="gain@u"), {"u": M}, A[:2, :2] @ M),
    (bt.Sum(signs="--+"), THREE, -U - V + W),
    (bt.Sum(signs="-"), {"u1": M}, -M.sum((1, 2))),
    (bt.Product(operations="//*"), THREE, W / U / V),
    (bt.Product(operations="/"), {"u1": M[:, 0]}, 1 / M[:, 0].prod(1)),
    (bt.Product(operations="*/", matrix=True), {"u1": M, "u2": [A] * 40}, M @ np.linalg.inv(A)),
    (bt.DotProduct(), {"u1": M[:, 0], "u2": M[:, 1]}, (M[:, 0] * M[:, 1]).sum(1)),
    (bt.Bias(bias=[-1e3, 0, 1]), {"u": M[:, 0]}, M[:, 0] + [-1e3, 0, 1]),
    (bt.Abs(), {"u": M}, abs(M)),
    (bt.Sign(), {"u": np.round(U) * 1e-30}, np.sign(np.round(U))),
    (bt.MinMax(inputs=3), THREE, np.min([U, V, W], 0)),
    (bt.MinMax(function="max", inputs=1), {"u1": -abs(M)}, -abs(M).min((1, 2))),
    (bt.MathFunction(function="mod"), PAIR, np.mod(U, V)),
    (bt.MathFunction(function="rem"), PAIR, np.fmod(U, V)),
    (bt.MathFunction(function="mod"), {"u": np.arange(40) / 10, "v": [0.1] * 40}, np.zeros(40)),
    (bt.MathFunction(function="pow"), {"u": U, "v": np.round(V)}, U ** np.round(V)),
    (bt.MathFunction(function="hypot"), {"u": U * 2.0**90, "v": V * 2.0**90}, np.hypot(U, V) * 2.0**90),
    (bt.MathFunction(function="pow10"), ONE, special.exp10(U)),
    (bt.MathFunction(function="signed_sqrt"), ONE, np.sign(U) * abs(U) ** 0.5),
    (bt.Trigonometry(function="atan2"), PAIR, np.arctan2(U, V)),
    (bt.Trigonometry(function="sinh"), {"u": 8 * U}, np.sinh(8 * U)),
    (bt.Trigonometry(function="asinh"), {"u": np.sinh(8 * U)}, 8 * U),
    (bt.Trigonometry(function="atanh"), {"u": U / 2**20}, np.arctanh(U / 2**20)),
    (bt.Rounding(function="round"), {"u": np.round(2 * U) / 2}, [nearest_multiple(x, 1) for x in np.round(2 * U) / 2]),
    (bt.Rounding(function="ceil"), {"u": U * 2**40}, U * 2**40),
    (bt.Polynomial(coefficients=[0, 0, *range(-6, 7)]), ONE, np.polyval(range(-6, 7), U)),
    (bt.Polynomial(coefficients=[-3]), {"u": M}, np.full_like(M, -3)),
    (bt.MatlabFunction(code="function y = f(u)\ny = -2^2 * u(end, :) / 3;\nend"), {"u1": M}, -4 * M[:, -1] / 3),
    (bt.RelationalOperator(operator="<="), {"u1": np.round(U), "u2": np.round(V)}, np.round(U) <= np.round(V)),
    (
        bt.LogicalOperator(operator="nxor", inputs=3),
        {n: -1.0 * (x > 0) for n, x in THREE.items()},
        (U > 0) ^ (V > 0) ^ (W <= 0),
    ),
    (
        bt.Switch(criterion=">", threshold=-1),
        {"if_true": U, "control": np.round(V), "if_false": W},
        np.where(np.round(V) > -1, U, W),
    ),
    (bt.MultiportSwitch(first=-1), {"control": V % 3 // 1 - 1, **THREE}, np.choose((V % 3).astype(int), [U, V, W])),
    (bt.Trigger(on="falling"), ONE, (late(U, 1, 0) > 0) & (U < 0)),
    (bt.Merge(inputs=1, initial=-7), {"u1": U, "active1": V > 2}, scan(lambda y, u, v: u if v > 2 else y, -7, U, V)),
    (bt.Saturation(lower=[-np.inf, -3, 2], upper=[-1, -2, 2]), ONE, np.clip(U[:, None], [-np.inf, -3, 2], [-1, -2, 2])),
    (bt.DeadZone(lower=1, upper=2), ONE, np.select([U < 1, U > 2], [U - 1, U - 2])),
    (
        bt.Relay(on_point=-1, off_point=-2, on_value=-5, off_value=5),
        ONE,
        scan(lambda y, u: -5 if u >= -1 else 5 if u <= -2 else y, 5, U),
    ),
    (bt.Quantizer(interval=0.375), ONE, [nearest_multiple(x, Fraction(3, 8)) for x in U]),
    (bt.RateLimiter(rising=0.5, falling=-np.inf, initial=-9), ONE, scan(lambda y, u: min(u, y + 0.5 * DT), -9, U)),
    (bt.RateLimiter(rising=0, falling=-1), ONE, scan(lambda y, u: np.clip(u, y - DT, y), U[0], U)),
    (bt.Backlash(width=3, initial=20), ONE, scan(lambda y, u: np.clip(y, u - 1.5, u + 1.5), 20, U)),
    (
        bt.LookupTable(breakpoints=POINTS, table=ENTRIES, extrapolate=True),
        ONE,
        interpolate.make_interp_spline(POINTS, ENTRIES, 1)(U),
    ),
    (
        bt.LookupTable(breakpoints=POINTS, table=ENTRIES, method="flat"),
        ONE,
        interpolate.interp1d(POINTS, ENTRIES, "previous")(INSIDE[:, 0]),
    ),
    (
        bt.LookupTable2D(rows=POINTS, columns=[-1, 0, 2], table=GRID),
        TWO,
        interpolate.interpn((POINTS, [-1, 0, 2]), GRID, INSIDE),
    ),
    (bt.LookupTableND(breakpoints=[POINTS], table=ENTRIES), {"u1": U}, np.interp(U, POINTS, ENTRIES)),
    (bt.UnitDelay(initial=-3, sample_time=3 * DT), ONE, np.repeat(late(U[::3], 1, -3), 3)[:40]),
    (bt.Memory(initial=2), ONE, late(U, 1, 2)),
    (bt.Delay(samples=37, initial=-3), ONE, late(U, 37, -3)),
    (bt.Delay(samples=1), ONE, late(U, 1, 0)),
    (bt.ZeroOrderHold(sample_time=2.1), ONE, np.repeat(U[::3], 3)[:40]),
    (bt.Derivative(), {"u": U + 100}, np.diff(U, prepend=U[0]) / DT),
    *(
        (bt.TransportDelay(delay=delay, initial=9), ONE, np.interp(T - delay, T, U, left=9))
        for delay in (0, 0.01, 1, 20.5, 1e3)
    ),
    (bt.TransportDelay(delay=2.1, initial=9), ONE, late(U, 3, 9)),
    (bt.Integrator(initial=-50), ONE, DT * late(np.cumsum(U), 1, 0) - 50),
    (
        bt.DiscreteIntegrator(gain=-3, method="backward", lower=1, upper=9, initial=20),
        ONE,
        scan(lambda y, u: np.clip(y - 3 * DT * u, 1, 9), 9, U),
    ),
    (
        bt.DiscreteIntegrator(gain=-1, method="trapezoidal", initial_is="output"),
        ONE,
        -integrate.cumulative_trapezoid(U, T, initial=0),
    ),
    (
        bt.StateSpace(a=-A @ A.T / 9, b=[1, -2, 0], c=-A[:2], d=[1, 2], initial=[1, 2, 3], substeps=50),
        ONE,
        signal.lsim((-A @ A.T / 9, [[1], [-2], [0]], -A[:2], [[1], [2]]), U, T, [1, 2, 3], interp=False)[1],
    ),
    (
        bt.DiscreteStateSpace(a=-A / 4, b=A, c=[1, 0, -1], initial=2),
        {"u": M[:, 0]},
        signal.dlsim((-A / 4, A, [1, 0, -1], [0, 0, 0], DT), M[:, 0], x0=[2] * 3)[1][:, 0],
    ),
    (bt.Constant(value=-A), {}, [-A] * 40),
    (bt.Clock(sample_time=2.1), {}, np.arange(40) // 3 * 2.1),
    (
        bt.Step(time=[-1, 2.1, 2.2, np.inf], before=3, after=-1),
        {},
        np.where(np.arange(40)[:, None] >= [0, 3, 4, 99], -1, 3),
    ),
    (bt.Ramp(slope=-2, start=[-1, 1], initial=5), {}, 5 - 2 * np.maximum(T[:, None] - [-1, 1], 0)),
    (bt.RepeatingSequence(values=[-1, 2, 0], sample_time=1.4), {}, np.resize([-1, -1, 2, 2, 0, 0], 40)),
    (bt.Mux(), {"u1": M, "u2": U}, np.column_stack([M.transpose(0, 2, 1).reshape(40, 6), U])),
    (bt.Demux(outputs=[-1, 1]), {"u": M[:, 0]}, M[:, 0, :2]),
    (bt.Selector(indices=[1, 1], columns=[2, 0]), {"u": M}, M[:, [1, 1]][:, :, [2, 0]]),
    (bt.Concatenate(axis=1), {"u1": M, "u2": M[:, :, 0]}, np.concatenate([M, M[:, :, :1]], 2)),
    (bt.Reshape(shape=[-1, 2]), {"u": M}, [m.reshape(3, 2, order="F") for m in M]),
    (bt.Transpose(), {"u": M}, M.transpose(0, 2, 1)),
]


@pytest.mark.full
@FLOATS
@pytest.mark.parametrize(("block", "inputs", "expected"), CASES, ids=[type(case[0]).__name__ for case in CASES])
def test_values(block, inputs, expected, float):
    got, expected = run(block, inputs, float), np.array(expected, "d")
    assert got.ok
    share = 1e-9 if float == "binary64" else 2e-5
    assert got["y"] * 1.0 == pytest.approx(expected, rel=share, abs=share * np.median(abs(expected)))


@pytest.mark.parametrize("method", ["linear", "flat", "nearest"])
@pytest.mark.parametrize(
    ("kind", "names"), [(bt.LookupTable, ["u"]), (bt.LookupTable2D, ["u1", "u2"]), (bt.LookupTableND, list(THREE))]
)
def test_a_nan_into_a_table_comes_out(kind, names, method):
    samples = np.where(np.eye(len(names), len(names) + 1), np.nan, 0.5)
    got = bt.run(kind(method=method), dict(zip(names, samples, strict=True)))
    assert np.isnan(got["y"]).tolist() == [True] * len(names) + [False]
    assert not got.ok


@pytest.mark.parametrize("last_is_default", [False, True])
@pytest.mark.parametrize("control", [0, 4])
def test_a_switch_to_no_input_is_ok_only_if_that_is_meant(control, last_is_default):
    got = bt.run(bt.MultiportSwitch(last_is_default=last_is_default), {"control": [control], "u1": 1, "u2": 2, "u3": 3})
    assert (got["y"].tolist(), got.ok) == ([3], last_is_default)


@pytest.mark.parametrize("block", [bt.Relay(), bt.Trigger(), bt.Sign(), bt.Saturation(), bt.Backlash()], ids=repr)
def test_no_block_hides_a_nan(block):
    assert not bt.run(block, {"u": [1, np.nan, 1]}).ok


@pytest.mark.parametrize("block", [bt.Integrator(upper=10), bt.PID(kp=0, integral_upper=10)], ids=repr)
def test_a_limit_that_is_met_within_a_coarse_step_is_right_or_not_ok(block):
    got = bt.run(block, {"u": [100, -10, -10, -10]})
    assert not got.ok or got["y"] == pytest.approx([0, 10, 9, 8], abs=0.1)


@pytest.mark.parametrize("delay", [1e-6, 0.03, 0.08])
def test_a_delay_of_less_than_a_sample_follows_its_input_between_samples(delay):
    parts = {"clock": bt.Clock(), "late": bt.TransportDelay(delay=delay), "sum": bt.Integrator(substeps=10)}
    got = bt.run(bt.Diagram.of(parts, {"late": "clock", "sum": "late", "y": "sum"}, outputs=["y"]))
    assert got["y"] == pytest.approx(np.maximum(got["t"] - delay, 0) ** 2 / 2, abs=1e-8)


@FLOATS
@pytest.mark.parametrize("size", [1e-9, 1e11])
def test_a_body_of_any_size_keeps_its_momentum(size, float):
    inertia, rates = np.array([1.0, 2.0, 2.5]), [0.3, 1, -2]
    stimulus = {"torque": 0.0, "inertia": size * np.diag(inertia), "inertia_dot": 0.0}
    got = bt.run(bt.RigidBodyRotation(initial_rates=rates, initial_attitude=[-3, 0, 0, 0]), stimulus, float=float)
    momentum = Rotation.from_quat(np.roll(got["attitude"], -1, 1)).apply(inertia * got["rates"])
    assert momentum == pytest.approx(np.tile(inertia * rates, (60, 1)), abs=2e-5)


@FLOATS
@pytest.mark.parametrize("density", [[4.0, -1.0, 1.0, 1.0], [-1.0, 4.0, 1.0, 1.0], [-1.0, 1.0, 4.0, 1.0]])
def test_a_body_with_a_hole_is_right_unless_its_mass_cancels_on_the_way(density, float):
    x = np.array([1.0, 3.0, 2.0, 7.0])
    stimulus = {"position": np.outer(x, [1, 0, 0]), "size": 1.0, "density": density, "reset": False}
    got, center = bt.run(bt.MassProperties(), stimulus, float=float), x @ density / 5
    assert got.ok == np.cumsum(density).all()
    expected = [center, (x - center) ** 2 @ density + 5 / 6] if got.ok else [np.nan] * 2
    assert [got["center"][-1, 0], got["inertia"][-1, 2, 2]] == pytest.approx(expected, rel=1e-5, nan_ok=True)


@pytest.mark.parametrize(
    ("kind", "parameters", "words"),
    [
        (bt.Saturation, {"lower": np.inf, "upper": np.inf}, "for no limit, lower is -inf"),
        (bt.Integrator, {"upper": -np.inf}, "for no limit, lower is -inf"),
        (bt.DiscreteIntegrator, {"lower": 1, "upper": 0}, "lower must not be above upper"),
        (bt.DeadZone, {"lower": np.nan}, "lower must not be above upper"),
        (bt.Relay, {"on_point": -1}, "off_point must not be above on_point"),
        (bt.RateLimiter, {"rising": 2, "falling": 2}, "falling=-2"),
        (bt.Backlash, {"width": -1}, "not be below 0"),
        (bt.Quantizer, {"interval": -1}, "above 0"),
        (bt.TransportDelay, {"delay": -1}, "not below 0"),
        (bt.LookupTable, {"breakpoints": [2, 1, 0], "table": [1, 2, 3]}, "strictly increasing"),
        (bt.Switch, {"threshold": np.nan}, "must not be NaN"),
        (bt.Step, {"time": np.nan}, "must not be NaN"),
        (bt.Ramp, {"start": np.nan}, "must not be NaN"),
        (bt.Sine, {"frequency": np.inf}, "must be finite"),
        (bt.Pulse, {"period": -1}, "above 0"),
    ],
)
def test_parameters_that_make_no_sense_are_refused(kind, parameters, words):
    with pytest.raises(bt.InputError, match=words):
        kind(**parameters)
