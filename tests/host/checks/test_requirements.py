"""Requirements, in a block and from outside."""

import enum
import json
from pathlib import Path

import numpy as np
import pytest
from junitparser import JUnitXml

import bittrue as bt
from bittrue.model.ir.fingerprint import fingerprint
from bittrue.model.tracing.tracer import trace

U = {"u": [0.0, 0.5, 1.25, 2.0, 0.25]}
LOOP = """
import bittrue as bt

class Loop(bt.Diagram, default_dt=0.01, stop_time=5.0):
    ki: float = 3.0
    r = bt.Input()
    y = bt.Output()

    def parts(self):
        plant = bt.TransferFunction(numerator=[1], denominator=[0.1, 0.7, 1])
        return {"e": bt.Sum(signs="+-"), "pid": bt.DiscretePID(kp=2.0, ki=self.ki), "plant": plant}

    def wires(self):
        return {"e": ["r", "plant"], "pid": "e", "plant": "pid", "y": "plant"}

class Spec(bt.Block):
    r = bt.Input()
    y = bt.Input()

    def step(self):
        bt.require(abs(self.y - self.r) < 0.1, "tracks", when=self.t >= 4)
"""


class Mode(enum.Enum):
    OFF = 0
    ON = 1


class Limited(bt.Block):
    limit: float = 1.0
    u = bt.Input(unit="V")
    y = bt.Output(unit="V")
    mode = bt.Output()
    twice = bt.Probe()

    def step(self):
        self.y, self.mode, self.twice = self.u, bt.where(self.u > 0, Mode.ON, Mode.OFF), 2 * self.u
        bt.require(self.y < self.limit, "low")


class Slew(bt.Block):
    y = bt.Input(unit="V")
    past = bt.DelayLine(2)

    def step(self):
        bt.require(abs(self.y - self.past[1]) <= 1.5, "slew")
        self.past.push(self.y)


def stating(state):
    class Stating(bt.Block):
        u = bt.Input()
        y = bt.Output()

        def step(self):
            self.y = self.u
            state(self.u)

    return Stating()


def facts(result):
    return [(one.name, one.status, one.margin, one.first_failure) for one in result.requirements]


def test_a_requirement_has_a_margin_and_a_first_failure():
    failed, passed = bt.run(Limited(), U), bt.run(Limited(limit=2.5), U)
    assert (failed.ok, facts(failed), failed.requirements[0].failures) == (False, [("low", "failed", -1.0, 2)], 2)
    assert "'low' fails at 0.2 s (sample 2)" in failed.warnings[0]
    assert (passed.ok, facts(passed)) == (True, [("low", "passed", 0.5, None)])


@pytest.mark.parametrize(
    ("text", "status", "margin", "first"),
    [
        ("y < 2", "failed", 0.0, 3),
        ("y <= 2", "passed", 0.0, None),
        ("-0.25 < y < 3", "passed", 0.25, None),
        ("y < 1 or y > 1.125", "passed", 0.125, None),
        ("not y > 1.5 and u >= 0", "failed", -0.5, 3),
        ("y < (1 if t < 0.15 else limit)", "passed", 0.5, None),
        ("twice == 2 * y", "passed", None, None),
        ("mode != Mode.OFF", "failed", None, 0),
        ("mode == Mode.OFF or y > 0.125", "passed", 0.125, None),
        ("np.floor(y).astype(np.uint8) < 4", "passed", 2.0, None),
        ("bt.array([y, twice]) < [3, 3.5]", "failed", -0.5, 3),
        ("not np.sqrt(y - 0.25) > 9", "failed", None, 0),
        ("bt.require(y < 1, 'late', when=t > 0.35)", "passed", 0.75, None),
        ("bt.require(y < 1, 'never', when=u > 9)", "not tested", None, None),
        ("bt.require(bt.array([y, -y]) < 1, 'some', when=bt.array([u < 1, u > 1]))", "passed", 0.5, None),
    ],
)
def test_an_expression_is_python_on_the_ports(text, status, margin, first):
    result = bt.run(Limited(limit=2.5), U, require=text)
    assert (result.ok, facts(result)[1][1:]) == (status == "passed", (status, margin, first))


def test_a_block_with_state_watches_from_outside():
    assert facts(bt.run(Limited(limit=3), U, require=Slew, float="binary32"))[1] == ("slew", "passed", 0.0, None)


def test_a_part_is_judged_only_while_it_runs_and_like_names_are_told_apart():
    class Two(bt.Block):
        u = bt.Input()
        y = bt.Output()

        def parts(self):
            return {"a": Limited(), "b": Limited()}

        def step(self):
            self.y = self.a(u=self.u, enable=self.u < 1).y + self.b(u=self.u, enable=self.u > 9).y

    assert facts(bt.run(Two(), U)) == [("a: low", "passed", 0.5, None), ("b: low", "not tested", None, None)]


def test_every_trip_of_a_loop_counts():
    def body(u):
        return lambda k, total: (bt.require(u + k < 4.5, "trip", when=k != 1), total)[1]

    block = stating(lambda u: bt.loop(3, body(u), u))
    assert facts(bt.run(block, U)) == [("trip", "passed", 0.5, None)]


def test_a_diagram_takes_requirements_as_parts():
    parts = {
        "plant": bt.TransferFunction(),
        "limited": Limited(limit=2),
        "sum": bt.Integrator(),
        "check": bt.Overshoot(),
    }
    wires = {"plant": "u", "limited": "plant", "sum": "limited.y", "check.r": "u", "check.y": "plant", "y": "sum"}
    result = bt.run(bt.Diagram.of(parts, wires, inputs={"u": bt.Input()}, outputs={"y": bt.Output()}), {"u": 1.0})
    assert {one.name: one.margin for one in result.requirements} == {
        "low": pytest.approx(1 + np.exp(-5.9)),
        "overshoot": 10,
    }


def test_it_is_refused_in_a_derivative():
    class Decay(bt.Block):
        x, y = bt.State(1.0), bt.Output()

        def step(self):
            self.y = self.x

        def derivative(self):
            bt.require(self.x > 0, "positive")
            return {"x": -self.x}

    with pytest.raises(bt.BlockError, match=r"state it in step\(\)"):
        bt.run(Decay())


def test_it_leaves_the_exported_graph_alone():
    graphs = [trace(stating(state)).graph for state in (lambda u: None, lambda u: bt.require(np.sin(u) < 1, "x"))]
    assert fingerprint(graphs[0]) == fingerprint(graphs[1])


def test_a_tunable_moves_the_limit():
    assert facts(bt.run(Limited(), U | {"limit": [1, 1, 3, 3, 0]}, tunable="limit")) == [("low", "failed", -0.25, 4)]


def test_in_fixed_point_the_words_are_judged_and_not_the_floats():
    class Scaled(bt.Block):
        u = bt.Input()
        y = bt.Output()

        def step(self):
            self.y = 0.3 * self.u
            bt.require(self.y < 1, "inside")

    result = bt.run(Scaled(), U, fixed="auto", atol=0.05, require="y < 1")
    assert result["y"].max() != 0.6
    assert [one.margin for one in result.requirements] == [1 - result["y"].max()] * 2


def test_a_closed_loop_warns_at_the_first_failure_and_reports_the_whole():
    with bt.connect(Limited(limit=9), target="python", require=[Slew(), "bt.require(y > 0, 'x', when=u > 4)"]) as dut:
        assert dut.run({"u": [0.0, 1.0]}).ok
        assert not dut.trace.ok
        with pytest.warns(bt.BittrueWarning, match=r"'slew' fails at 0.2 s \(sample 2\)"):
            dut.step(u=5.0)
        dut.set(limit=4.0)
        dut.step(u=4.5)
        dut.reset()
        dut.step(u=0.0)
    expected = [("low", "failed", -0.5, 3), ("slew", "failed", -3.5, 2), ("x", "passed", 4.5, None)]
    assert facts(dut.report()) == facts(dut.trace) == expected


def test_every_form_of_a_report_has_each_requirement(cli):
    never = "bt.require(y < 1, 'never', when=u > 99)"
    options = "--stimulus", "u=2", "--require", "y < 3", "--require", "y < 1.5", "--require", never
    done = cli("verify", "gain", "--on", "python", *options, "--out", "r")
    assert done.status == 1 and "NOT met" in done.out
    assert "y < 1.5 failed -0.5 0 s (sample 0)" in " ".join(done.out.split())
    result = json.loads(Path("r/result.json").read_text())
    assert [one["status"] for one in result["requirements"]] == ["passed", "failed", "not tested"]
    assert not result["met"] and "--require 'y < 1.5'" in result["repeat"]["command"]
    cases = [case for suite in JUnitXml.fromfile("r/junit.xml") for case in suite if "requirements" in case.classname]
    assert [(case.name, case.is_passed) for case in cases] == [("y < 3", True), ("y < 1.5", False), ("never", False)]
    assert "not tested" in Path("r/report.html").read_text()
    done = cli("run", "gain", *options, "--json")
    assert done.status == 1 and json.loads(done.out)["requirements"] == result["requirements"]


@pytest.mark.parametrize(
    ("require", "words"),
    [
        ("twise < 1", "unknown signal 'twise'; did you mean 'twice'"),
        (bt.Overshoot(), "Overshoot has as its input an unknown signal 'r'"),
        ("y = 1", "neither a Python expression nor file.py:Class"),
        ("y + 1", "takes conditions, such as y < 1.1, and is given a float"),
        ("nowhere.py:Spec", "there is no file nowhere.py"),
        (bt.Gain(), "Gain is given as a requirement, and never calls bt.require"),
        (lambda y: y < 1, "a requirement is a text"),
        (type("Milli", (Slew,), {"y": bt.Input(unit="mV")})(), "takes y in mV, and it is in V"),
    ],
)
def test_a_bad_requirement_is_refused(require, words):
    with pytest.raises(bt.BittrueError, match=words):
        bt.run(Limited(), U, require=require)


@pytest.mark.full
def test_a_sweep_fails_in_its_unstable_case_and_ranks_by_margin(cli):
    Path("loop.py").write_text(LOOP)
    options = "--stimulus", "step:start=0", "--vary", "ki=1,30,3", "--on", "python", "--workers", 1, "--out", "s"
    done = cli("sweep", "loop.py", *options, "--require", "y < 1.1", "--require", "loop.py:Spec")
    assert done.status == 1 and "NOT OK: 1 not met, 2 ok" in done.out
    sweep = json.loads(Path("s/sweep.json").read_text())
    assert (sweep["rank"], sweep["worst"]) == ("margin", [1, 0, 2])
    for case in sweep["cases"]:
        assert case["measures"]["y < 1.1.margin"] == 1.1 - case["measures"]["y.max"]
    failed = [case.name for suite in JUnitXml.fromfile("s/junit.xml") for case in suite if not case.is_passed]
    assert failed == ["case 1 ki=30", "case 1 ki=30: y < 1.1", "case 1 ki=30: tracks"]
    again = cli(
        "sweep",
        "loop.py",
        *options,
        "--require",
        "y < 1.1",
        "--require",
        "loop.py:Spec",
        "--rank",
        "y < 1.1.margin",
        "--json",
    )
    assert json.loads(again.out)["worst"] == [1, 2, 0]
    assert "differs in its --require" in cli("sweep", "loop.py", *options, "--require", "y < 99").err


@pytest.mark.full
def test_a_board_is_held_to_requirements():
    report = bt.hil(Limited(), U, loadable=True, require=Slew())
    assert report.exact and facts(report) == [("low", "failed", -1.0, 2), ("slew", "passed", 0.0, None)]
