"""Tunable parameters, in every software target."""

import math
import re

import numpy as np
import pytest
from pi import Pi

import bittrue as bt
from support.agreement import same_bits
from support.benches import run_bench
from support.toolchains import FLOATS, TARGETS, needs_matiec, verified

FEW = ["python", "c", "st"]
each_target = pytest.mark.parametrize(
    "target", [one if one in FEW else pytest.param(one, marks=pytest.mark.full) for one in TARGETS]
)


class Tuned(bt.Block):
    """Tunables of every type and rank, under names that the templates have a use for."""

    gain: float = 0.1
    tune: float = 0.0
    limit: float = math.inf
    count: int = 3
    inverted: bool = False
    unread: float = 1e-40
    grid: np.ndarray = ((1.0, 2.0, 3.0), (4.0, 5.0, 6.0))

    reset = bt.Input()
    y = bt.Output(format="float")
    parameters = bt.State([0.5, 0.0])

    def step(self):
        rate = bt.where(self.reset > 0, self.reset * (bt.array(self.gain) / self.tune), 0.0)
        self.parameters = self.parameters + (self.grid * self.gain).sum(axis=1) * self.dt
        limited = bt.clip(self.parameters[0] * self.count, -self.limit, self.limit)
        signed = bt.where(self.inverted, -limited, limited)
        self.y = [rate, signed, self.parameters[1] * self.grid[1, 0], self.reset * (self.tune * 3.0)]


NAMES = "gain,tune,limit,count,inverted,unread,grid"
STIMULUS = {
    "reset": [-1.0, -2.0, -1.0, 1.0, 2.0, 3.0],
    "gain": [0.1, 0.1, 0.1, 0.1, 0.7, 0.1],
    "tune": [0.0, -0.0, 0.0, 3.0, 3.0, 3.0],
    "limit": [math.inf, math.inf, math.inf, 0.25, 0.25, math.inf],
    "count": [3, 3, 3, 3, -5, -5],
    "inverted": [False, False, False, False, True, True],
    "grid": [Tuned().grid] * 4 + [[[0.5, 0.25, 0.0], [-1.0, 7.0, 9.0]]] * 2,
}


@each_target
def test_they_change_during_a_run(target):
    report = verified(Tuned(), STIMULUS, on=[target], tunable=NAMES)
    assert same_bits(report.traces[target]["y"][:3, 3], [-0.0, 0.0, -0.0])
    assert not [warning for warning in report.warnings if warning.startswith("st:")]  # the division keeps its guard


@pytest.mark.full
@pytest.mark.parametrize("target", TARGETS)
def test_a_bench_starts_from_the_defaults_and_changes_them(target, tmp_path):
    stimulus = {name: values for name, values in STIMULUS.items() if name != "limit"}
    paths = bt.export(Tuned(), target, tmp_path, stimulus=stimulus, tunable=NAMES, float="binary32")
    assert run_bench(target, paths) == "PASSED: 6 samples"


@needs_matiec
@pytest.mark.parametrize("float_name", FLOATS)
def test_matiec_agrees(float_name):
    verified(Tuned(), STIMULUS, on=["st"], plc="matiec", tunable=NAMES, float=float_name)


@each_target
def test_a_reset_leaves_them_alone(target):
    with bt.connect(Pi(), dt=0.01, target=target, tunable="kp,ki") as dut:
        dut.step(setpoint=1.0, measured=0.0)
        dut.set(kp=5.0, ki=3.0)
        dut.step(setpoint=1.0, measured=0.0)
        dut.reset()
        assert dut.step(setpoint=1.0, measured=0.0)["command"] == 5.0 + 3.0 * 0.01


def test_a_step_computes_nothing_from_tunables_alone(tmp_path):
    _, source, _ = bt.export(Pi(), "c", tmp_path, tunable="all", steps=1)
    tune, step = (re.search(rf"void pi_{name}\(.*?\n}}", source.read_text(), re.DOTALL)[0] for name in ("tune", "step"))
    assert "state->ki_times_dt = unfused(state->parameters.ki * DT);" in tune
    assert "ki_times_dt" in step
    assert "parameters.ki" not in step


def test_python_takes_them_by_name_and_a_bad_one_changes_nothing(tmp_path):
    source, _ = bt.export(Pi(), "python", tmp_path, tunable="all", steps=1)
    exec(source.read_text(), namespace := {})
    block = namespace["Pi"]()
    block.tune(ki=0)
    with pytest.raises(ValueError):
        block.tune(kp=7.0, limit="high")
    assert block.step(1.0, 0.0) == {"command": 2.0}


class Maps(bt.Block):
    curve: np.ndarray = tuple(np.sin(np.arange(12.0)))
    grid: np.ndarray = tuple(np.cos(np.arange(20.0)).reshape(4, 5))
    codes: tuple[int, ...] = (3, 1, 4, 1, 5, 9, 2, 6)

    u = bt.Input()
    y = bt.Output()
    code = bt.Output()

    def step(self):
        bent = bt.loop(2, lambda _, x: bt.interp(x, np.arange(12) / 2 - 3, self.curve), self.u)
        self.y = bent + bt.interp2(self.u, -self.u, np.arange(4) - 2.0, np.arange(5) - 2.0, self.grid)
        self.code = bt.take([7, 7, 7, *self.codes], 2 * self.u + 4)


@pytest.mark.parametrize(
    "target", [one if one in FEW else pytest.param(one, marks=pytest.mark.slow) for one in TARGETS]
)
def test_a_table_changes_during_a_run(target):
    random = np.random.default_rng(0)
    tables = {"curve": random.normal(size=(8, 12)), "grid": random.normal(size=(8, 4, 5))}
    stimulus = {"u": np.linspace(-4, 4, 8), "codes": random.integers(-9, 9, (8, 8)), **tables}
    assert verified(Maps(), stimulus, on=[target], tunable="all").ok


def test_a_step_reads_a_table_by_its_index(tmp_path):
    _, source, _ = bt.export(Maps(), "c", tmp_path, tunable="all", steps=1)
    step = re.search(r"void maps_step\(.*?\n}", source.read_text(), re.DOTALL)[0]
    assert step.count("state->grid_entries[") == 4
    assert "parameters." not in step


class Long(bt.Block):
    """Both its step and its tuning are past Java's limit on a method."""

    weights: np.ndarray = np.linspace(0.5, 1.5, 700)

    x = bt.Input()
    y = bt.Output(format="float")

    def step(self):
        value = self.x
        for weight in self.weights:
            value = value * 0.5 + self.x * (weight * weight + weight / 3.0)
        self.y = value


@pytest.mark.slow
def test_java_cuts_a_long_tuning_into_parts():
    verified(Long(), {"x": 1.0, "weights": [Long().weights, -Long().weights]}, on=["java"], tunable="weights")
