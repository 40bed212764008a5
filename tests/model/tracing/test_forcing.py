"""Injected faults, against the same done to the samples in NumPy."""

import enum
import json
import shlex

import numpy as np
import pytest
from scipy import stats

import bittrue as bt

U = np.sin(np.arange(20.0)) + 2
SPAN = (np.arange(20) >= 3) & (np.arange(20) < 12)
FORCED = {
    "stuck": U[3],
    "stuck=-1.5": -1.5,
    "offset=0.5": U + 0.5,
    "gain=0.8": U * 0.8,
    "dropout": 0.0,
    "delay=0.5": np.concatenate([np.full(5, U[0]), U[:-5]]),
}


class Calling(bt.Block):
    u = bt.Input()
    y = bt.Output()

    def parts(self):
        return {"inner": bt.Gain(gain=1)}

    def step(self):
        self.y = self.inner(u=self.u)


def around(part, **ports):
    return bt.Diagram.of({"part": part}, {"part": "u", "y": "part"}, **{"inputs": ["u"], "outputs": ["y"]} | ports)


NESTED = around(around(Calling(), inputs={"u": bt.Input(inherit=True)}))
PORTS = ["u", "part.u", "part.part.u", "part.part.inner.u", "part.part.inner.y", "part.part.y", "part.y", "y"]


@pytest.mark.parametrize("kind", FORCED)
@pytest.mark.parametrize(
    "port", [p if p in ("part.u", "part.part.inner.y") else pytest.param(p, marks=pytest.mark.full) for p in PORTS]
)
def test_each_kind_forces_each_port_over_its_span_alone(port, kind):
    for target in ("reference", "python"):
        got = bt.run(NESTED, {"u": U}, faults=f"{port}:{kind}@0.3..1.2", target=target)
        assert got["y"].tolist() == np.where(SPAN, FORCED[kind], U).tolist()
        assert got["u"].tolist() == U.tolist()


def test_faults_on_one_port_act_in_order_and_one_may_name_an_entry():
    block = around(bt.Gain(gain=[1, 1]))
    got = bt.run(block, {"u": U}, faults=["part.y:offset=1", bt.Fault("part.y[1]", "gain", 3, start=0.3, end=1.2)])
    assert got["y"].T.tolist() == [(U + 1).tolist(), np.where(SPAN, 3 * (U + 1), U + 1).tolist()]


@pytest.mark.full
def test_noise_is_normal_and_follows_the_seed_and_the_port():
    def noise(fault, seed=0):
        return bt.run(bt.Gain(gain=1), {"u": 0.0}, steps=2000, faults=fault, seed=seed)["y"]

    first = noise("u:noise=0.5@1")
    assert not first[:10].any() and stats.kstest(first[10:], stats.norm(0, 0.5).cdf).pvalue > 1e-3
    for other in (noise("u:noise=0.5@1", seed=1), noise("y:noise=0.5@1")):
        assert abs(np.corrcoef(first, other)[0, 1]) < 0.1


class Lag(bt.Block):
    u = bt.Input()
    y = bt.Output()
    x = bt.State(0.0)

    def step(self):
        self.y = self.x

    def derivative(self):
        return {"x": self.u - self.x}


def loop(sensor):
    parts = {"error": bt.Sum(signs="+-"), "plant": Lag(), "sensor": sensor}
    wires = {"error": ["u", "sensor"], "plant": "error", "sensor": "plant", "y": "plant"}
    return bt.Diagram.of(parts, wires, inputs=["u"], outputs=["y"], substeps=4)


@pytest.mark.parametrize("port", ["sensor.y", "sensor.u", "sensor.inner.y", "error.u2"])
def test_a_stuck_sensor_opens_a_continuous_loop_and_leaves_it_alone_before(port):
    block = loop(Calling())
    got, healthy = (bt.run(block, {"u": 1.0}, steps=30, faults=faults) for faults in (f"{port}:stuck@1", None))
    assert got["y"][:11].tolist() == healthy["y"][:11].tolist()
    stuck = (1 - np.exp(-2)) / 2
    assert got["y"][10:] == pytest.approx(1 - stuck + (2 * stuck - 1) * np.exp(1 - got["t"][10:]), abs=1e-7)


def test_a_gain_follows_its_port_between_samples():
    got = bt.run(loop(Calling()), {"u": 1.0}, steps=30, faults="sensor.y:gain=3")
    assert got["y"] == pytest.approx((1 - np.exp(-4 * got["t"])) / 4, abs=1e-6)


def test_a_loop_that_starts_open_keeps_the_substeps_of_the_closed_one():
    parts = {"error": bt.Sum(signs="+-"), "gain": bt.Gain(gain=40), "plant": bt.Integrator()}
    wires = {"error": ["u", "plant"], "gain": "error", "plant": "gain", "y": "plant"}
    block = bt.Diagram.of(parts, wires, inputs=["u"], outputs=["y"])
    got = bt.run(block, {"u": 1.0}, steps=5, faults="error.u2:dropout@0..0.1")
    assert got.ok and got["y"][1:] == pytest.approx(1 + 3 * np.exp(-4 * np.arange(4)), abs=1e-3)


def test_a_fault_on_a_slower_part_keeps_the_times_of_the_wire():
    got = bt.run(around(bt.Gain(gain=1, sample_time=0.4)), {"u": U}, faults="part.y:dropout@0.3..1.2")
    assert got["y"].tolist() == np.where(SPAN, 0, np.repeat(U[::4], 4)).tolist()


class Repeating(Calling):
    x = bt.State(0.0)

    def step(self):
        self.y = bt.loop(3, lambda _, total: total + self.inner(u=self.u), self.x)

    def derivative(self):
        return {"x": self.inner(u=self.u)}


def test_a_part_in_a_loop_or_a_derivative_takes_the_faults_that_need_no_past():
    got = bt.run(Repeating(), {"u": U}, faults="inner.y:gain=2@0.3..1.2")
    forced = np.where(SPAN, 2 * U, U)
    assert got["y"] == pytest.approx(3 * forced + 0.1 * (np.cumsum(forced) - forced))
    with pytest.raises(bt.InputError, match="needs the port's past"):
        bt.run(Repeating(), {"u": U}, faults="inner.y:stuck")


class Gear(enum.Enum):
    PARK = 2
    DRIVE = 5


class Typed(bt.Block):
    flag = bt.Input(dtype=bool)
    word = bt.Input(dtype=np.uint8)
    gear = bt.Input(dtype=Gear)
    flag_out, word_out, gear_out = bt.Output(), bt.Output(), bt.Output()

    def step(self):
        self.flag_out, self.word_out, self.gear_out = self.flag, self.word, self.gear


TYPED = {"flag": [1, 0, 0, 1], "word": [1, 100, 200, 3], "gear": ["PARK", "DRIVE", "PARK", "DRIVE"]}


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("flag:stuck=true@0.2", [True, False, True, True]),
        ("flag:delay=0.1", [True, True, False, False]),
        ("word:gain=1.7", [2, 170, 255, 5]),
        ("word:stuck=0xFF@0.3", [1, 100, 200, 255]),
        ("gear:stuck=DRIVE@0.1", ["PARK", "DRIVE", "DRIVE", "DRIVE"]),
        ("gear:delay=0.1", ["PARK", "PARK", "DRIVE", "PARK"]),
    ],
)
def test_conditions_words_and_modes_take_faults(fault, expected):
    assert bt.run(Typed(), TYPED, faults=fault)[f"{fault[:4]}_out"].tolist() == expected


EVERY_KIND = ["sensor.y:stuck@0.5..0.8", "u:offset=0.5@0.2", "plant.u:gain=0.5@1", "error.y:dropout@1.2..1.4"]
EVERY_KIND += ["sensor.u:delay=0.2@0.9", "y:noise=0.01"]


@pytest.mark.full
@pytest.mark.parametrize("float", ["binary64", "binary32"])
def test_every_leg_has_the_faults(float):
    report = bt.verify(loop(Calling()), {"u": U}, on="python,c,st,fpga", faults=EVERY_KIND, loadable=True, float=float)
    assert report.ok, str(report)
    assert abs(report.traces["fpga"]["y"] - bt.run(loop(Calling()), {"u": U})["y"]).max() > 0.05


@pytest.mark.slow
def test_so_has_every_code_target():
    report = bt.verify(
        loop(Calling()), {"u": U}, on="cpp,rust,java,matlab,verilog,systemverilog,vhdl", faults=EVERY_KIND
    )
    assert report.ok, str(report)


def test_a_connection_has_them_and_a_tunable_goes_with_them():
    with bt.connect(bt.Gain(gain=2), target="python", tunable="gain", faults="y:offset=1@0.1") as dut:
        first = dut.step(u=1.0)["y"]
        dut.set(gain=5)
        assert (first, dut.step(u=1.0)["y"]) == (2, 6)


@pytest.mark.full
def test_the_report_names_its_faults_and_its_command_repeats_them(cli, tmp_path):
    faults = ["u:stuck@1..2.5", "y:noise=0.1"]
    report = bt.verify(bt.Gain(), "sine", on="python", faults=faults, seed=3)
    assert f"injected faults: {', '.join(faults)}" in str(report)
    report.save(tmp_path)
    assert faults[0] in (tmp_path / "report.html").read_text()
    again = json.loads(cli(*shlex.split(report.repeat["command"])[1:], "--json").out)
    assert again["injected_faults"] == faults and again["comparisons"] == json.loads(report.to_json())["comparisons"]


@pytest.mark.full
def test_a_sweep_varies_a_fault_and_its_numbers():
    options = {"stimulus": {"u": 1.0}, "steps": 20, "on": "python", "workers": 1}
    found = bt.sweep(bt.Gain(gain=1), {"faults": "none,y:dropout@1,u:gain=3"}, faults="y:offset=0.5", **options)
    assert [case.measures["y.final"] for case in found.cases] == [1.5, 0, 3.5]
    found = bt.sweep(bt.Gain(gain=1), {"faults.value": [2, 3], "faults.end": [1, 5]}, faults="u:gain=1", **options)
    assert [case.measures["y.final"] for case in found.cases] == [1, 2, 1, 3]
    assert "--fault u:gain=3@0..5" in found.cases[-1].command


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("prat.y:stuck", "unknown part 'prat'; did you mean 'part'"),
        ("part.part.z:stuck", "part.part has an unknown port 'z'"),
        ("part:stuck", "names a part; add a dot and one of its ports: u, y"),
        ("y:stuk", "unknown kind 'stuk'"),
        ("y", "a fault is PORT:KIND"),
        ("y:offset", "needs a finite number"),
        ("y:dropout=1", "takes no value"),
        ("y:noise=-1", "cannot be below 0"),
        ("y:stuck@2", "starts after the run's last sample, at 1.9 s"),
        ("y:stuck@-1", "must start at 0 s or later"),
        ("y:stuck@1..0.5", "and then end"),
        ("y:stuck@0.11..0.19", "covers no sample"),
        ("y:stuck@soon", "must be seconds"),
        ("y:stuck=high", "cannot hold"),
        ("y:delay=0.25", "whole samples of 0.1 s"),
        ("y[1]:stuck", "names an entry"),
    ],
)
def test_a_fault_that_cannot_be_is_refused(fault, words):
    with pytest.raises(bt.InputError, match=words):
        bt.run(NESTED, {"u": U}, faults=fault)


@pytest.mark.parametrize(
    ("fault", "words"),
    [("flag:gain=2", "is for a number"), ("word:stuck=256", "cannot hold"), ("gear:stuck=FLY", "unknown mode 'FLY'")],
)
def test_a_fault_that_does_not_suit_its_port_is_refused(fault, words):
    with pytest.raises(bt.InputError, match=words):
        bt.run(Typed(), TYPED, faults=fault)
