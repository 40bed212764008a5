import pickle

import numpy as np
import pytest
from pendulum import Pendulum
from pi import Pi
from scipy import integrate, signal
from vehicle import Vehicle

import bittrue as bt
from bittrue.host.setup.job import TracedBlock
from bittrue.model.tracing.tracer import feedthrough, trace
from support.agreement import same_bits


def run(block, stimulus=None, **options):
    """The reference, which runs the diagram's own Python, must agree with the graph in every bit."""
    report = bt.verify(block, stimulus, on="python", **options)
    assert report.exact, str(report)
    return report.traces["python"]


def diagram(wires, inputs=(), outputs=("y",), **parts):
    return bt.Diagram.of(parts, wires, inputs=inputs, outputs=outputs)


class Spring(bt.Diagram):
    stiffness: float = 4.0

    force = bt.Input()
    x = bt.Output()

    def parts(self):
        return {
            "net": bt.Sum(signs="+--"),
            "v": bt.Integrator(),
            "x": bt.Integrator(initial=1.0),
            "spring": bt.Gain(gain=self.stiffness),
            "damper": bt.Gain(gain=0.4),
        }

    def wires(self):
        return {"net": ["force", "spring", "damper"], "v": "net", "x.u": "v", "spring": "x", "damper": "v", "x": "x"}


def spring_error(dt, **parameters):
    got = run(Spring(**parameters), {"force": 0.0}, dt=dt, steps=round(4 / dt) + 1)
    t, w = got["t"], np.sqrt(4 - 0.04)
    return np.abs(got["x"] - np.exp(-0.2 * t) * (np.cos(w * t) + 0.2 / w * np.sin(w * t))).max()


def test_a_spring_of_integrators_converges_at_fourth_order():
    errors = [spring_error(dt) for dt in (0.2, 0.1, 0.05)]
    assert np.log2(np.divide(errors[:-1], errors[1:])) == pytest.approx(4, abs=0.1)
    assert spring_error(0.2, substeps=4) == pytest.approx(errors[2], rel=0.02)


def test_a_closed_loop_through_nested_diagrams_matches_scipy():
    plant = diagram({"g": "u", "y": "g"}, ["u"], g=bt.TransferFunction(numerator=[2], denominator=[1, 3, 2, 0]))
    wires = {"error": ["r", "plant"], "pid": "error", "plant": "pid", "y": "plant"}
    loop = diagram(
        wires, ["r"], error=bt.Sum(signs="+-"), pid=bt.PID(kp=1.5, ki=0.2, kd=1, n=8, substeps=4), plant=plant
    )
    t = np.arange(60) * 0.1
    above, below = 2 * np.array([1.5 + 8, 12 + 0.2, 1.6]), np.polymul([1, 8, 0], [1, 3, 2, 0])
    expected = signal.lsim((above, np.polyadd(below, above)), np.sin(t), t, interp=False)[1]
    assert run(loop, {"r": np.sin(t)})["y"] == pytest.approx(expected, abs=2e-7)


def test_users_own_continuous_blocks_are_integrated_together_with_time():
    wires = {"pendulum": "torque", "torque": ["drive", "pendulum"], "y": "pendulum"}
    loop = diagram(wires, pendulum=Pendulum(substeps=5), torque=bt.Sum(signs="+-"), drive=bt.Sine(frequency=2))
    got = run(loop, steps=30)

    def rates(t, x):
        return x[1], np.sin(2 * t) - x[0] - 9.81 * np.sin(x[0])

    expected = integrate.solve_ivp(rates, (0, 3), [got["y"][0], 0], t_eval=got["t"], rtol=1e-11, atol=1e-12).y[0]
    assert got["y"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("slower", [1, 3])
def test_a_discrete_controller_holds_its_output_while_the_plant_is_integrated(slower):
    controller = Pi(kp=1.0, ki=2.0, sample_time=0.1 * slower if slower > 1 else 0.0)
    wires = {"pi": ["r", "plant"], "plant": "pi", "y": "plant"}
    got = run(diagram(wires, ["r"], pi=controller, plant=bt.TransferFunction(substeps=8)), {"r": 1.0}, steps=30)
    x, integral, expected = 0.0, 0.0, []
    for k in range(30):
        expected.append(x)
        if k % slower == 0:
            integral += 2.0 * 0.1 * slower * (1 - x)
            command = 1 - x + integral
        x = command + (x - command) * np.exp(-0.1)
    assert got["y"] == pytest.approx(expected, abs=1e-9)


def test_a_slower_diagram_integrates_over_its_own_period_and_holds():
    fast = run(Spring(), {"force": 1.0}, dt=0.2, steps=6)["x"]
    slow = run(diagram({"s": "u", "y": "s"}, ["u"], s=Spring(sample_time=0.2)), {"u": 1.0}, dt=0.1, steps=12)["y"]
    assert same_bits(slow, np.repeat(fast, 2))


def test_feedthrough_is_found_for_each_port_and_entry():
    wires = {"engine": ["throttle", "m", "m"], "throttle": "engine.thrust", "y": "engine.fuel_flow"}
    parts = {"engine": bt.Turbofan(substeps=1, initial_thrust=1e4), "throttle": bt.Gain(gain=1e-4)}
    governed = diagram(wires, ["m"], **parts)
    assert run(governed, {"m": 0.1}, steps=4)["y"][3] > 0
    assert feedthrough(trace(governed).graph) == {"y": ["m"]}
    wires = {"mux": ["u", "twice"], "demux": "mux", "twice": "demux.y1", "y": "demux.y2"}
    bundled = diagram(wires, ["u"], mux=bt.Mux(), demux=bt.Demux(), twice=bt.Gain(gain=2))
    assert run(bundled, {"u": [1.0, 3.0]})["y"].tolist() == [2.0, 6.0]


def test_an_algebraic_loop_is_refused_with_its_path():
    inner = diagram({"k": "u", "y": "k"}, ["u"], k=bt.Gain())
    loop = diagram(
        {"sum": ["u", "abs"], "inner": "sum", "abs": "inner", "y": "sum"},
        ["u"],
        sum=bt.Sum(),
        abs=bt.Abs(),
        inner=inner,
    )
    with pytest.raises(bt.BlockError, match=r"algebraic loop: sum -> inner\.k -> abs -> sum"):
        bt.run(loop)


def test_shapes_spread_round_a_loop():
    a = np.array([[0.0, 1.0], [-1.0, 0.0]])
    wires = {"x": "sum", "ax": "x", "sum": ["ax", "u"], "late": "x", "y": "late"}
    parts = {"x": bt.Integrator(), "ax": bt.Gain(gain=a, multiplication="gain@u"), "sum": bt.Sum(), "late": bt.Delay()}
    got = run(diagram(wires, ["u"], **parts), {"u": 1.0}, steps=20)
    expected = signal.lsim((a, [[1], [1]], np.eye(2), [[0], [0]]), np.ones(18), got["t"][:18])[1]
    assert got["y"][2:] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("nested", [False, True])
def test_enable_holds_and_reset_restarts(nested):
    ramp = bt.Integrator(initial=5)
    part = diagram({"i": "u", "y": "i"}, ["u"], i=ramp) if nested else ramp
    wires = {"p": "u", "p.enable": "on", "p.reset": "again", "total": "p", "y": "p", "z": "total"}
    gated = diagram(wires, ["u", "on", "again"], ["y", "z"], p=part, total=bt.Integrator())
    got = run(gated, {"u": 1.0, "on": [0, 1, 1, 0, 0, 1, 1, 1], "again": [0, 0, 0, 0, 0, 0, 1, 0]}, dt=1.0)
    assert got["y"].tolist() == [0, 5, 6, 6, 6, 7, 5, 6]
    assert np.diff(got["z"]) == pytest.approx([0, 5.5, 6.5, 6, 6, 7.5, 5.5])


def test_a_bouncing_ball_resets_through_its_state_port():
    parts = {
        "g": bt.Constant(value=-10),
        "v": bt.Integrator(reset_on="rising", external_initial=True, show_state=True),
        "h": bt.Integrator(initial=5, lower=0),
        "floor": bt.Constant(value=0),
        "down": bt.RelationalOperator(operator="<="),
        "bounce": bt.Gain(gain=-0.5),
    }
    wires = {"v": ["g", "down", "bounce"], "bounce": "v.state", "h": "v.y", "down": ["h", "floor"], "y": "h"}
    got = run(diagram(wires, **parts), dt=0.02, steps=90)["y"]
    assert got[55:].max() == pytest.approx(1.25, rel=0.05)


def test_a_diagram_is_a_part_and_library_parts_take_any_shape():
    class Outer(bt.Block):
        u = bt.Input(shape=2)
        y = bt.Output()

        def parts(self):
            return {"spring": Spring(), "delay": bt.UnitDelay()}

        def step(self):
            self.y = self.delay(u=self.u) + self.spring(force=0.0)

    got = run(diagram({"o": "u", "y": "o"}, {"u": bt.Input(shape=2)}, o=Outer()), {"u": [1.0, 2.0]}, steps=3)["y"]
    assert same_bits(got[1:], run(Spring(), {"force": 0.0}, steps=3)["x"][1:, None] + [1.0, 2.0])


def test_an_inner_probe_is_traced():
    outputs = {"y": bt.Output(), "p": bt.Probe(unit="V")}
    inner = bt.Diagram.of({"k": bt.Abs()}, {"k": "u", "y": "k", "p": "u"}, inputs=["u"], outputs=outputs)
    outer = diagram({"in": "u", "y": "in"}, ["u"], **{"in": inner})
    assert bt.run(outer, {"u": [-2.0]})["in.p"].tolist() == [-2.0]
    assert TracedBlock(outer).watched.outputs[-1].unit == "V"


@pytest.mark.parametrize(
    ("wires", "words"),
    [
        ({"y": "k"}, r"nothing is wired to k\.u"),
        ({"k": "u"}, "nothing is wired to the output y"),
        ({"k.v": "u", "y": "k"}, "k has an unknown input 'v'"),
        ({"k": "uu", "y": "kk"}, r"(?s)did you mean 'u'.*did you mean 'k'"),
        ({"k": "u", "k.u": "u", "y": "k"}, r"k\.u is wired twice"),
        ({"u": "k"}, "an input is a source"),
        ({"k": ["u", "u"], "y": "k"}, r"has 1 input\(s\) \(u\), and is given 2"),
        ({"k": 3.0, "y": "k"}, r"a number needs a bt\.Constant"),
    ],
)
def test_bad_wires_are_named(wires, words):
    with pytest.raises(bt.BlockError, match=words):
        bt.run(diagram(wires, ["u"], k=bt.Gain()))


def test_bad_shapes_rates_and_classes_are_named():
    parts = {"a": bt.Constant(value=[1, 2]), "b": bt.Constant(value=[1, 2, 3]), "sum": bt.Sum()}
    with pytest.raises(bt.BlockError, match=r"sum: shapes \(3,\) and \(2,\) do not fit"):
        bt.run(diagram({"sum": ["a", "b"], "y": "sum"}, **parts))
    with pytest.raises(bt.BlockError, match="changes each time round a loop"):
        bt.run(diagram({"mux": ["u", "z"], "z": "mux", "y": "z"}, ["u"], mux=bt.Mux(), z=bt.UnitDelay()))
    with pytest.raises(bt.InputError, match=r"sample_time of z, 0\.25 s, is not a whole multiple"):
        bt.run(diagram({"z": "u", "y": "z"}, ["u"], z=bt.UnitDelay(sample_time=0.25)))
    with pytest.raises(bt.BlockError, match="cannot have the state x"):
        type(bt.Diagram)("Stateful", (bt.Diagram,), {"x": bt.State()})


def test_a_class_sets_the_default_step_length_and_integration():
    class Timed(Spring, default_dt=0.25, stop_time=1.0, max_step=0.125):
        pass

    got = bt.run(Timed(), {"force": 0.0})
    assert got["t"].tolist() == [0, 0.25, 0.5, 0.75, 1]
    assert same_bits(got["x"], bt.run(Spring(substeps=2), {"force": 0.0}, dt=0.25, steps=5)["x"])


def test_a_diagram_without_a_class_pickles_and_keeps_awkward_names():
    made = diagram({"k": "step", "dt [s]": "k"}, ["step"], ["dt [s]"], k=bt.Gain(gain=3))
    assert bt.run(pickle.loads(pickle.dumps(made)), {"step": [1.0]})["dt [s]"].tolist() == [3.0]


def test_a_long_chain_needs_no_deep_recursion():
    wires = {"g0": "u", **{f"g{k}": f"g{k - 1}" for k in range(1, 1200)}, "y": "g1199"}
    chain = diagram(wires, ["u"], **{f"g{k}": bt.Bias(bias=1) for k in range(1200)})
    assert bt.run(chain, {"u": [0.5]})["y"].tolist() == [1200.5]


def test_the_vehicle_burns_fuel_and_levels_out():
    got = bt.run(Vehicle())
    assert np.all(np.diff(got["mass"][1:]) < 0)
    assert got["inertia"][-1, 0, 0] == pytest.approx(400 + 150 * (got["mass"][-1] - 600) / 300)
    assert np.abs(got["attitude"][:, 1:]).max() > 1e-2 > 1e-3 > np.abs(got["attitude"][-1, 1:]).max()
    assert bt.hil(Vehicle(), steps=5, loadable=True).ok


@pytest.mark.slow
def test_the_vehicle_runs_in_one_dedicated_core():
    assert bt.hil(Vehicle()).ok
