import re
import subprocess
import sys

import numpy as np
import pytest
from scipy import integrate, interpolate, signal
from scipy.spatial.transform import Rotation

import bittrue as bt
from bittrue.blocks.catalog import LIBRARY
from bittrue.model.definition.block import with_parameters
from bittrue.model.definition.parameters import parameters_of
from support.blocks import ROOT
from support.library import BRICK, BRICK_INERTIA, DEFAULTS, MODES, side_by_side

T = np.arange(60) * 0.1
U = np.sin(1.3 * T) + (T > 2)


def y(block, u=U, **options):
    return bt.run(block, u if isinstance(u, dict) else {"u": u}, **options)["y"]


@pytest.mark.full
def test_every_block_and_mode_agrees_in_the_reference_python_c_and_st():
    whole, stimulus = side_by_side([*DEFAULTS.values(), *MODES])
    report = bt.verify(whole, {name: samples[:25] for name, samples in stimulus.items()}, on="python,c,st")
    assert report.exact, str(report)


@pytest.mark.slow
@pytest.mark.parametrize("name", LIBRARY)
def test_a_block_passes_verify_on_all_ten_targets(name, cli):
    done = cli("verify", name, "--on", "python,c,cpp,rust,java,matlab,st,verilog,systemverilog,vhdl")
    assert done.status == 0, done.out + done.err


@pytest.mark.full
@pytest.mark.parametrize("name", LIBRARY)
def test_a_block_with_its_defaults_ends_ok_on_a_board(name):
    report = bt.hil(getattr(bt, LIBRARY[name].class_name)(), loadable=True)
    assert report.ok, str(report)


def test_each_page_is_what_its_block_says_and_has_a_plot():
    done = subprocess.run([sys.executable, ROOT / "scripts/block_pages.py", "--check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", LIBRARY)
def test_a_blocks_docstring_explains_each_parameter(name):
    cls = type(DEFAULTS[name])
    explained = set(re.findall(r"^ {8}(\w+): ", cls.__doc__.partition("Args:")[2], re.MULTILINE))
    assert explained - {"substeps"} == parameters_of(cls).keys() - {"sample_time", "substeps", "solver"}


A, B, C, D = [[-1, 2], [-2, -0.5]], [[1], [0.5]], [[1, -1], [0, 2]], [[0.5], [0]]


@pytest.mark.parametrize(
    ("block", "system"),
    [
        (bt.Integrator(), ([1], [1, 0])),
        (bt.TransferFunction(numerator=[1, 0.5, 2], denominator=[0, 2, 1, 3]), ([1, 0.5, 2], [2, 1, 3])),
        (bt.ZeroPole(zeros=[-3], poles=[-1, -1 + 2j, -1 - 2j], gain=4), ([-3], [-1, -1 + 2j, -1 - 2j], 4)),
        (bt.StateSpace(a=A, b=B, c=C, d=D), (A, B, C, D)),
        (bt.PID(kp=2, ki=3, kd=0.5, n=4), ([4, 11, 12], [1, 4, 0])),
        (bt.PID(kp=2, ki=3, kd=0.5, n=4, form="ideal"), ([6, 14, 24], [1, 4, 0])),
    ],
    ids=lambda one: type(one).__name__,
)
def test_continuous_blocks_match_scipy(block, system):
    fine = with_parameters(block, substeps=20)
    assert y(fine) == pytest.approx(signal.lsim(system, U, T, interp=False)[1], abs=1e-8)


def discretized(numerator, denominator, method):
    above, below, _ = signal.cont2discrete((numerator, denominator), 0.1, method)
    return above[0], below


@pytest.mark.parametrize(
    ("block", "system"),
    [
        (bt.UnitDelay(), ([1], [1, 0])),
        (bt.Memory(), ([1], [1, 0])),
        (bt.Delay(samples=3), ([1], [1, 0, 0, 0])),
        (bt.TransportDelay(delay=0.3), ([1], [1, 0, 0, 0])),
        (bt.TransportDelay(delay=0.125), ([0.75, 0.25], [1, 0, 0])),
        (bt.Derivative(), ([10, -10], [1, 0])),
        (bt.DiscreteTransferFunction(numerator=[1, 2], denominator=[2, -1, 0.5]), ([1, 2], [2, -1, 0.5])),
        (bt.DiscreteFilter(numerator=[1, 2], denominator=[2, -1, 0.5]), ([1, 2, 0], [2, -1, 0.5])),
        (bt.DiscreteZeroPole(zeros=[0.2], gain=3), ([0.2], [0.6 + 0.4j, 0.6 - 0.4j], 3)),
        (bt.DiscreteStateSpace(a=np.multiply(A, 0.3), b=B, c=C, d=D), (np.multiply(A, 0.3), B, C, D)),
        *(
            pair
            for ours, theirs in {"forward": "euler", "backward": "backward_diff", "trapezoidal": "bilinear"}.items()
            for pair in [
                (bt.DiscreteIntegrator(gain=2, method=ours), discretized([2], [1, 0], theirs)),
                (
                    bt.DiscretePID(kp=2, ki=3, kd=0.5, n=4, integrator_method=ours, filter_method=ours),
                    discretized([4, 11, 12], [1, 4, 0], theirs),
                ),
            ]
        ),
        (bt.DiscretePID(kp=2, ki=0, kd=0.5, filter_method="none"), ([7, -5], [1, 0])),
    ],
    ids=lambda one: type(one).__name__,
)
@pytest.mark.filterwarnings("ignore::scipy.signal.BadCoefficients")
def test_discrete_blocks_match_scipy(block, system):
    assert y(block) == pytest.approx(signal.dlsim((*system, 0.1), U)[1].squeeze().real, abs=1e-11)


X = np.array([-0.9, -1e-9, 0.3, 0.999])


@pytest.mark.parametrize("name", ["sinh", "cosh", "asinh", "acosh", "atanh"])
def test_hyperbolic_functions_match_numpy(name):
    x = X if name == "atanh" else np.append(X, [5.0, 700.0, 1e200 if name[0] == "a" else 710.0])
    x = 1 + abs(x) if name == "acosh" else x
    assert y(bt.Trigonometry(function=name), x) == pytest.approx(getattr(np, name)(x), rel=2e-15, abs=0)


V = [-2.5, -0.5, 0.0, 0.3, 0.5, 1.5]


@pytest.mark.parametrize(
    ("block", "stimulus", "expected"),
    [
        (bt.Rounding(function="round"), V, [-3, -1, 0, 0, 1, 2]),
        (bt.Rounding(function="fix"), V, [-2, 0, 0, 0, 0, 1]),
        (bt.Quantizer(interval=1), [*V, 0.49999999999999994], [-3, -1, 0, 0, 1, 2, 0]),
        (bt.DeadZone(), V, [-2, 0, 0, 0, 0, 1]),
        (bt.Saturation(upper=np.inf), V, [-0.5, -0.5, 0, 0.3, 0.5, 1.5]),
        (bt.Sign(), V, [-1, -1, 0, 1, 1, 1]),
        (bt.Polynomial(coefficients=[2, -1, 3]), V, np.polyval([2, -1, 3], V)),
        (bt.MathFunction(function="mod"), {"u": [-1, 5, 0.3, 2], "v": [3, -3, 0.1, 0]}, [2, -1, 0, 2]),
        (bt.MathFunction(function="rem"), {"u": [-1, 5], "v": [3, -3]}, [-1, 2]),
        (bt.MathFunction(function="signed_pow"), {"u": [-4, -2], "v": [0.5, 2]}, [-2, 4]),
        (bt.MinMax(function="max"), {"u1": [np.nan, 1, 3], "u2": [2, np.nan, 1]}, [2, 1, 3]),
        (bt.Product(operations="/*"), {"u1": [4], "u2": [3]}, [0.75]),
        (bt.MultiportSwitch(), {"control": [1, 2.9, 0, 7], "u1": 10, "u2": 20, "u3": 30}, [10, 20, 30, 30]),
        (bt.Relay(), [0, 0.5, 0, -0.5, 0], [0, 1, 1, 0, 0]),
        (bt.Backlash(), [0.4, 1, 0.2, -1], [0, 0.5, 0.5, -0.5]),
        (bt.RateLimiter(rising=2, falling=-5), [3, 4, 4, 0, 2.85], [3, 3.2, 3.4, 2.9, 2.85]),
        (bt.RateLimiter(initial=0), [3, 3], [0.1, 0.2]),
        (bt.Trigger(), [1, 0, 1, -1, 0, 1, 0, 0, 1, -1, 1], [0, 0, 1, 0, 1, 0, 0, 0, 1, 0, 1]),
        (bt.Integrator(upper=0.25), [1, 1, 1, 1, -1, -1], [0, 0.1, 0.2, 0.25, 0.25, 0.15]),
        (bt.Integrator(reset_on="while"), {"u": 1, "reset": [0, 0, 1, 1, 0, 0]}, [0, 0.1, 0, 0, 0, 0.1]),
        (bt.DiscreteIntegrator(reset_on="level"), {"u": 1, "reset": [0, 0, 1, 0, 0]}, [0, 0.1, 0, 0, 0.1]),
        (bt.DiscreteIntegrator(method="trapezoidal", initial_is="output", initial=1), [1, 3, 3], [1, 1.2, 1.5]),
        (bt.TransportDelay(delay=0.2, initial=7), [1, 2, 3, 4], [7, 7, 1, 2]),
        (bt.DiscretePID(ki=10, upper=1.5, anti_windup="clamping"), [1, 1, 1, -0.5], [1, 1.5, 1.5, 0.5]),
        (bt.DiscretePID(ki=10, upper=1.5, anti_windup="back_calculation", kb=10), [1, 1, 1, -0.5], [1, 1.5, 1.5, 1]),
        (bt.Selector(indices=[2, 0]), [[1, 2, 3]], [[3, 1]]),
        (bt.Reshape(shape=[2, 3]), [np.arange(6)], [np.arange(6).reshape(2, 3, order="F")]),
    ],
    ids=lambda one: type(one).__name__,
)
def test_values(block, stimulus, expected):
    assert y(block, stimulus) * 1.0 == pytest.approx(np.array(expected, float), abs=1e-12)


@pytest.mark.parametrize("float", ["binary64", "binary32"])
def test_edges_on_samples_stay_there(float):
    k = np.arange(3000)
    pulses = bt.run(bt.Pulse(period=0.3, width=0.1, delay=0.7), steps=3000, float=float)["y"]
    assert np.array_equal(pulses, (k >= 7) & ((k - 7) % 3 == 0))
    assert bt.run(bt.Step(time=2.1), dt=0.3, steps=9, float=float)["y"].tolist() == [0] * 7 + [1] * 2


@pytest.mark.parametrize("method", ["linear", "nearest"])
@pytest.mark.parametrize("extrapolate", [False, True])
def test_a_table_of_three_dimensions_matches_scipy(method, extrapolate):
    random = np.random.default_rng(1)
    axes, table, at = (
        ([0, 1, 3], [-1, 2], [0, 0.5, 1, 2, 2.5]),
        random.random((3, 2, 5)),
        random.uniform(-2, 4, (40, 3)),
    )
    block = bt.LookupTableND(breakpoints=axes, table=table, method=method, extrapolate=extrapolate)
    inside = at if extrapolate else np.clip(at, [0, -1, 0], [3, 2, 2.5])
    expected = interpolate.interpn(axes, table, inside, method, bounds_error=False, fill_value=None)
    assert y(block, dict(zip(("u1", "u2", "u3"), at.T, strict=True))) == pytest.approx(expected)


def test_a_transport_delay_moves_between_samples():
    parts = {"sine": bt.Sine(), "late": bt.TransportDelay(delay=0.33), "sum": bt.Integrator()}
    got = bt.run(bt.Diagram.of(parts, {"late": "sine", "sum": "late", "y": "sum"}, outputs=["y"]))
    assert got["y"] == pytest.approx(1 - np.cos(np.maximum(T - 0.33, 0)), abs=2e-3)  # held, it would be 0.05 off


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: bt.Sum(signs="+*"), r"a \+ or - for each input"),
        (lambda: bt.Saturation(lower=1), "lower must not be above upper"),
        (lambda: bt.TransferFunction(numerator=[1, 0, 0]), "higher order"),
        (lambda: bt.ZeroPole(poles=[1j]), "conjugate pairs"),
        (lambda: bt.StateSpace(a=np.eye(2), b=[1, 2, 3], c=[1, 0]), "2 rows"),
        (lambda: bt.LookupTable(breakpoints=[0, 0], table=[1, 2]), "strictly increasing"),
        (lambda: bt.RigidBodyRotation(initial_rates=[1]), "3 finite numbers"),
    ],
)
def test_bad_parameters_are_refused(make, words):
    with pytest.raises(bt.InputError, match=words):
        make()


@pytest.mark.parametrize("target", ["python", pytest.param("fpga", marks=pytest.mark.slow)])
def test_the_tumbling_brick_matches_nasa(target):
    block = bt.RigidBodyRotation(initial_rates=np.radians([10, 20, 30]))
    stimulus = {"torque": 0.0, "inertia": BRICK_INERTIA, "inertia_dot": 0.0}
    got = bt.run(block, stimulus, dt=0.1, steps=301, target=target, format="float")
    assert np.abs(np.degrees(got["rates"][::30]) - BRICK).max() < 1e-6


def test_a_body_keeps_its_momentum_in_fixed_axes_while_its_inertia_changes():
    full = np.array([[2.0, -0.1, 0.2], [-0.1, 3.0, 0.3], [0.2, 0.3, 4.0]])
    tensor = bt.EstimateInertiaTensor(empty_inertia=full / 2, full_inertia=full)
    parts = {
        "burn": bt.Constant(value=-0.1),
        "mass": bt.Integrator(initial=2),
        "tensor": tensor,
        "none": bt.Constant(value=0),
    }
    parts["body"] = bt.RigidBodyRotation(initial_rates=[0.5, -0.3, 0.8], substeps=4)
    wires = {"mass": "burn", "tensor": ["mass", "burn"], "body": ["none", "tensor.inertia", "tensor.inertia_dot"]}
    wires |= {"w": "body.rates", "q": "body.attitude", "i": "tensor.inertia"}
    got = bt.run(bt.Diagram.of(parts, wires, outputs=["w", "q", "i"]))
    momentum = Rotation.from_quat(np.roll(got["q"], -1, 1)).apply(np.einsum("kij,kj->ki", got["i"], got["w"]))
    assert momentum == pytest.approx(np.tile(momentum[0], (60, 1)), abs=1e-7)
    assert np.linalg.norm(got["w"][-1]) > 1.3 * np.linalg.norm(got["w"][0])


def test_a_torque_turns_a_body_as_scipy_says():
    inertia, torque = np.diag([1.0, 2.0, 2.5]), np.array([0.1, -0.2, 0.05])
    got = bt.run(bt.RigidBodyRotation(), {"torque": torque, "inertia": inertia, "inertia_dot": 0.0})

    def rates(_, w):
        return np.linalg.solve(inertia, torque - np.cross(w, inertia @ w))

    assert got["rates"] == pytest.approx(
        integrate.solve_ivp(rates, (0, 6), [0, 0, 0], t_eval=T, rtol=1e-11, atol=1e-12).y.T, abs=1e-7
    )
