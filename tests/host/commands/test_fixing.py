"""`bittrue fix`, its plan, and runs with `--fixed`."""

import json
import re
import tomllib

import numpy as np
import pytest

import bittrue as bt
from bittrue.host.setup.job import TracedBlock
from bittrue.host.setup.options import CompileOptions
from bittrue.model.ir.graph import reachable
from support.blocks import computing


class Pi(bt.Block):
    sample_time: float = 0.01
    kp: float = 2.3
    ki: float = 1.7

    error = bt.Input(range=(-1, 1))
    command = bt.Output()
    integral = bt.State(0.0)

    def step(self):
        self.integral += self.ki * self.dt * self.error
        self.command = self.kp * self.error + self.integral


class Echo(bt.Block):
    x = bt.Input(range=(-1, 1))
    y = bt.Output()
    line = bt.DelayLine(300)

    def step(self):
        self.y = self.x + 0.6 * self.line[250]
        self.line.push(bt.clip(self.y, -2.0, 2.0))


SWING = {"error": 0.9 * np.sin(np.arange(200) / 10)}
HELD = {"error": np.ones(200)}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    path = tmp_path_factory.mktemp("fixed") / "plan.toml"
    with pytest.warns(
        bt.BittrueWarning, match=r"(?s)bound the state integral.*bt\.clip.*line \d+:.*self\.integral \+="
    ):
        bt.fix(Pi(), SWING, atol=1e-3, out=path)
    return path


def edited(written, tmp_path, name, key, text):
    pattern = rf'(?m)^({re.escape(name)} *= .*?{key} = )("[^"]*"|\[[^]]*\])'
    changed, count = re.subn(pattern, rf"\g<1>{text}", written.read_text())
    assert count == 1
    (tmp_path / "plan.toml").write_text(changed)
    return tmp_path / "plan.toml"


def register_of(plan, name):
    graph = TracedBlock(Pi(), CompileOptions(fixed=plan)).graph
    return next(register.node.type for register in graph.registers if register.name == name)


def test_the_plan_is_toml_that_says_what_is_proved(written):
    data = tomllib.loads(written.read_text())
    assert data["version"] == 1
    assert data["inputs"]["error"]["range"] == [-1, 1]
    assert data["outputs"]["command"]["error_is"] == "observed"
    assert data["unseen_samples"] > 1000
    assert [name for name, entry in data["values"].items() if entry["range_is"] != "proved"] == ["integral"]
    assert bt.Plan.load(written).to_toml() == written.read_text()
    page = written.with_suffix(".html").read_text()
    assert all(part in page for part in ("<svg", "integral", data["values"]["integral"]["word"], "share of the error"))


def test_the_lowered_graph_has_only_words_and_booleans(written):
    graph = TracedBlock(Pi(), CompileOptions(fixed=written)).graph
    assert {node.type.kind for node in reachable(graph.roots) if node.args} == {"word", "bool"}


def test_a_run_is_judged_by_the_plans_tolerance_unless_it_has_its_own(written):
    x = SWING["error"]
    trace = bt.run(Pi(), SWING, fixed=written)
    assert trace.ok
    assert 0 < abs(trace["command"] - (2.3 * x + np.cumsum(0.017 * x))).max() <= 1e-3
    assert not bt.run(Pi(), SWING, fixed=written, atol=1e-6).ok


def test_an_observed_word_saturates_and_raises_the_flag(written):
    trace = bt.run(Pi(), HELD, fixed=written)
    limit, first = bt.Plan.load(written).values["integral"], int(trace["overflow"].argmax())
    assert first == pytest.approx(limit.range[1] / limit.scale / 0.017, abs=1)
    assert trace["overflow"][first:].all()
    assert (np.diff(trace["command"]) >= 0).all()
    assert not trace.ok
    assert re.search(
        rf"(?s)a word saturates at sample {first}, in integral.*self\.integral \+=", "".join(trace.warnings)
    )


@pytest.mark.parametrize("in_fixed_point", [False, True])
def test_an_input_outside_its_range_is_not_ok(written, in_fixed_point):
    trace = bt.run(Pi(), {"error": [0.0, 1.5, 0.0]}, fixed=written if in_fixed_point else None)
    assert not trace.ok
    assert "input error is outside its range, -1 to 1, at sample 1, where it is 1.5" in trace.warnings


def test_a_wider_word_is_used_as_it_stands(written, tmp_path):
    plan = edited(written, tmp_path, "integral", "word", '"Q6.22"')
    assert str(register_of(plan, "integral")) == "int28"
    assert "in command" in bt.run(Pi(), HELD, fixed=plan).warnings[-1]  # the port keeps its format
    assert not bt.run(Pi(), HELD, fixed=edited(plan, tmp_path, "command", "format", '"Q8.14"'))["overflow"].any()


@pytest.mark.full
def test_fix_keeps_an_edit(written, tmp_path):
    plan = edited(written, tmp_path, "integral", "word", '"Q6.22"')
    for atol in (1e-2, 2e-2):
        again = bt.fix(Pi(), SWING, atol=atol, out=plan)
        assert (again.values["integral"].word, again.values["integral"].keep) == ("Q6.22", True)
        assert str(register_of(plan, "integral")) == "int28"
        assert not bt.run(Pi(), HELD, fixed=plan)["overflow"].any()


def test_a_word_too_short_for_its_proved_range_gets_a_guard(written, tmp_path):
    trace = bt.run(Pi(), SWING, fixed=edited(written, tmp_path, "command", "format", '"Q2.12"'))
    assert trace["command"].max() == 2 - 2**-12
    assert trace["overflow"].any()


@pytest.mark.parametrize(
    ("block", "options", "message"),
    [
        (Pi(kp=2.4), {}, "does not fit Pi: its equations, parameters, tunables or ports have changed"),
        (Echo(), {}, "does not fit Echo: it was made for Pi"),
        (Pi(), {"tunable": "kp"}, "does not fit Pi"),
        (Pi(), {"dt": 0.005}, "is for a dt of 0.01 s, and not 0.005 s"),
        (Pi(), {"format": "Q8.8"}, "the plan has error as"),
        (Pi(), {"float": "binary32"}, "has no floats"),
    ],
)
def test_a_plan_that_does_not_fit_is_refused(written, block, options, message):
    with pytest.raises(bt.InputError, match=message):
        bt.run(block, fixed=written, **options)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "a plan of version 2"),
        ("word = ", "wrod = ", "did you mean 'word'"),
        ('word = "', 'word = "X', "is not a word"),
        ("\nintegral ", "\nintegrals ", "lacks 'integral'"),
        ("[values]", "[values", "is not a plan"),
        ("dt = 0.01", 'dt = "soon"', "dt of the plan cannot be 'soon'"),
    ],
)
def test_a_spoiled_plan_is_refused(written, tmp_path, old, new, message):
    (tmp_path / "plan.toml").write_text(written.read_text().replace(old, new))
    with pytest.raises(bt.InputError, match=message):
        bt.run(Pi(), fixed=tmp_path / "plan.toml")


def test_fix_replaces_only_its_own_files(tmp_path):
    for name, message in (("pyproject.toml", "is not a plan"), ("plan.html", "bittrue did not write it")):
        (tmp_path / name).write_text("mine = 1")
        with pytest.raises(bt.InputError, match=message):
            bt.fix(Pi(), out=(tmp_path / name).with_suffix(".toml"))
        assert (tmp_path / name).read_text() == "mine = 1"


def test_a_tolerance_that_cannot_be_met_names_the_line_and_the_format():
    with pytest.raises(bt.InputError, match=r"(?s)cannot be met.*finer format= for command.*self\.command = "):
        bt.fix(Pi(), SWING, atol=1e-6, format={"command": "Q4.8"})


def test_a_division_by_a_range_that_holds_zero_names_the_line_and_the_range():
    with pytest.raises(bt.InputError, match=r"(?s)the divisor ranges from .* may be 0.*bt\.Input\(range=\).*line \d+"):
        bt.fix(computing(lambda x: 1 / x, ()), "sine:offset=0.1")


def test_a_state_that_outgrows_every_word_is_named():
    with pytest.raises(bt.InputError, match=r"(?s)nothing bounds .*bt\.clip.*line \d+"):
        bt.fix(bt.DiscreteTransferFunction(numerator=[1], denominator=[1, -3]), "step")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"atol": {"comand": 1}}, "did you mean 'command'"),
        ({"atol": -1}, "atol must be a number of 0 or more"),
        ({"ranges": {"eror": (0, 1)}}, "did you mean 'error'"),
        ({"ranges": {"error": (1, 0)}}, "the lower first"),
        ({"ranges": {"error": (0, 1)}}, "the input error is -0.05.*outside its range, 0 to 1"),
        ({"format": {"command": "Q1.15"}}, "past its format, Q1.15"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(bt.InputError, match=message):
        bt.fix(Pi(), SWING, **options)


@pytest.mark.full
def test_tunables_change_within_their_ranges():
    plan = bt.fix(Pi(), SWING, atol=2e-3, tunable="kp", ranges={"kp": (0, 5)})
    assert bt.verify(Pi(), SWING | {"kp": np.repeat([0.3, 4.9], 100)}, fixed=plan, on="c,st,verilog", steps=120).ok
    with bt.connect(Pi(), target="python", fixed=plan) as dut:
        dut.set(kp=4.0)
        assert dut.step(error=0.5)["command"] == pytest.approx(2.0085, abs=2e-3)
        with pytest.raises(bt.InputError, match="built into its words"):
            dut.set(ki=1.0)
        dut.reset()
        assert dut.run(SWING).ok
        assert dut.report().ok
        dut.set(kp=6.0)
        assert not dut.run(SWING).ok


@pytest.mark.full
def test_the_flag_reaches_the_hardware(written):
    report = bt.simulate(Pi(), HELD, fixed=written, steps=80)
    assert report.exact
    assert report.traces["verilog"]["overflow"][-1]
    assert not report.in_range


@pytest.mark.full
def test_a_long_delay_line_stays_a_memory():
    plan = bt.fix(Echo(), steps=600, atol=1e-3)
    assert TracedBlock(Echo(), CompileOptions(fixed=plan)).graph.memories
    assert plan.outputs["y"].error_is == "proved"
    assert bt.verify(Echo(), "square", steps=900, fixed=plan, on="python,c").ok


@pytest.mark.full
def test_a_continuous_state_follows_its_exact_response():
    block, t = bt.TransferFunction(numerator=[1], denominator=[1, 1]), 0.1 * np.arange(60)
    plan = bt.fix(block, {"u": np.ones(60)}, atol=1e-3, ranges={"u": (-1, 1)})
    assert plan.outputs["y"].error_is == "proved"
    np.testing.assert_allclose(bt.run(block, {"u": np.ones(60)}, fixed=plan)["y"], 1 - np.exp(-t), atol=1.01e-3)


@pytest.mark.full
def test_the_command_prints_json_and_auto_does_both(cli):
    done = cli("fix", "estimate_inertia_tensor", "--atol", "1e-3", "--atol", "inertia_dot=1e-4", "--json")
    outputs = json.loads(done[1])["outputs"]
    assert [(one["atol"], one["error_is"]) for one in outputs.values()] == [(1e-3, "proved"), (1e-4, "proved")]
    assert cli("verify", "estimate_inertia_tensor", "--fixed", "auto", "--on", "python,c").status == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("block", "tolerance"),
    [(bt.Turbofan(substeps=1), {"rtol": 1e-3}), (bt.Turbofan(), {"rtol": 1e-3}), (bt.MassProperties(), {})],
)
def test_the_physical_blocks_work_in_fixed_point(block, tolerance):
    assert bt.verify(block, fixed=bt.fix(block, **tolerance), on="python,c,st").ok
