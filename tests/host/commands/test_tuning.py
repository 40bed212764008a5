"""Tunables in runs, in files and on connections."""

import json

import numpy as np
import pytest
from pi import Pi

import bittrue as bt
from bittrue.codegen.targets import TARGETS
from bittrue.host.setup import job
from support.agreement import same_bits

ERROR = {"setpoint": np.ones(6), "measured": 0.0}
KP = np.array([2.0, 2.0, 3.0, 3.0, 0.5, 0.5])
INTEGRAL = 0.05 * np.arange(1, 7)


class Lag(bt.Block):
    tau: float = 1.0
    order: int = 1

    u = bt.Input()
    y = bt.Output()
    x = bt.State(lambda self: np.zeros(self.order))

    def validate(self):
        if self.tau <= 0:
            raise ValueError("tau must be above 0")

    def step(self):
        self.y = self.x[0]

    def derivative(self):
        return {"x": (self.u - self.x) / self.tau}


class Loop(bt.Block):
    scale: float = 1.0

    u = bt.Input()
    y = bt.Output()

    def parts(self):
        return {"pi": Pi(ki=0.5 * self.scale)}

    def step(self):
        self.y = self.pi(setpoint=self.u, measured=0.0)


def test_a_tunable_holds_its_default_and_is_never_random():
    for stimulus in (None, "sine", {"*": None, "measured": 0.0}):
        tuned, fixed = bt.run(Pi(), stimulus, tunable="kp,ki"), bt.run(Pi(), stimulus)
        assert set(tuned["kp"]) == {2.0} and tuned.warnings == fixed.warnings
        assert same_bits(tuned["command"], fixed["command"])
    assert not bt.run(Pi(), {"kp": "step"}, tunable="kp").warnings


def test_a_stimulus_changes_it_on_every_leg_and_the_report_says_so(tmp_path):
    report = bt.verify(Pi(), ERROR | {"kp": KP}, tunable=["kp", "ki"], on="python,st", format="auto")
    assert report.ok and report.traces["reference"]["command"] == pytest.approx(KP + INTEGRAL)
    report.save(tmp_path)
    saved = json.loads((tmp_path / "result.json").read_text())
    assert saved["tunables"] == {"kp": 2.0, "ki": 0.5} and "--tunable kp,ki" in saved["repeat"]["command"]
    assert "kp" not in report.chosen_formats


@pytest.mark.parametrize(
    ("heading", "extra"), [("kp", {}), ("Kp", {}), ("gain", {"kp": "column:gain"})], ids=["exact", "loose", "renamed"]
)
def test_a_column_changes_it(tmp_path, heading, extra):
    rows = "".join(f"1;0;{kp}\n".replace(".", ",") for kp in KP)
    (tmp_path / "log.csv").write_text(f"setpoint;measured;{heading}\n{rows}")
    trace = bt.run(Pi(), {"*": tmp_path / "log.csv", **extra}, tunable="all", dt=0.1)
    assert trace["command"] == pytest.approx(KP + INTEGRAL) and set(trace["ki"]) == {0.5}


def test_a_trace_with_tunables_is_a_stimulus_and_a_time_column_is_no_tunable(tmp_path):
    first = bt.run(bt.Step(), {"time": 0.3, "after": "ramp"}, tunable="all", steps=8)
    first.to_csv(tmp_path / "trace.csv")
    assert bt.run(bt.Step(), tmp_path / "trace.csv", tunable="all").has_samples_of(first)
    (tmp_path / "log.csv").write_text("time,after\n0,5\n0.5,6\n1,7\n")
    assert bt.run(bt.Step(), tmp_path / "log.csv", tunable="all")["y"].tolist() == [0, 0, 7]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1.0, 2.0, -1.0], {}, "at sample 2 of the stimulus, tau = -1.0 is refused: Lag: tau must be above 0"),
        ([1.0, np.nan], {}, "tau is given a NaN"),
        (1e-60, {"float": "binary32"}, "tau is given 1e-60, which binary32 cannot hold"),
        (1e60, {"float": "binary32"}, "tau is given 1e\\+60, which binary32 cannot hold"),
        (2.0, {"tunable": None}, "tau is a parameter, and no input; to change it in a run, give --tunable tau"),
        (2.0, {"format": {"tau": "Q4.4"}}, "tau is a tunable, which crosses as a float"),
    ],
)
def test_bad_values_in_a_stimulus_are_refused(values, options, message):
    with pytest.raises(bt.InputError, match=message):
        bt.run(Lag(), {"u": 1.0, "tau": values}, **{"tunable": "tau", **options})


@pytest.mark.parametrize("tau", [0.04, 0.02])
def test_substeps_that_suit_only_the_default_are_not_ok(tau):
    stimulus = {"u": "square", "tau": [1.0] * 5 + [tau] * 25}
    trace = bt.run(Lag(), stimulus, tunable="tau")
    assert not trace.ok and "substeps" in " ".join(trace.warnings)
    assert bt.run(Lag(substeps=12), stimulus, tunable="tau").ok


def test_all_says_what_it_leaves_fixed():
    with pytest.warns(bt.BittrueWarning, match=r"(?s)order cannot be tunable, and stays fixed.*np.zeros\(self.order"):
        assert "order cannot be tunable" in bt.run(Lag(), tunable="all").warnings[0]


@pytest.mark.parametrize("target", ["reference", "python", "st"])
def test_set_needs_no_new_trace_and_a_reset_leaves_tunables_alone(target, monkeypatch):
    with bt.connect(Pi(), target=target, tunable="kp,ki") as dut:
        with monkeypatch.context() as patch:
            patch.setattr(job, "trace", None)
            assert dut.step(setpoint=1, measured=0)["command"] == pytest.approx(2 + 0.05)
            dut.set(kp=3.0, ki=2.0)
            assert dut.step(setpoint=1, measured=0)["command"] == pytest.approx(3 + 0.25)
            dut.reset()
            assert dut.step(setpoint=1, measured=0)["command"] == pytest.approx(3 + 0.2)
            assert dut.run(ERROR | {"kp": KP})["command"] == pytest.approx(KP + 0.2 + 4 * INTEGRAL)
            dut.step(setpoint=0, measured=0, ki=1.0)
        assert dut.tunables == {"kp": 0.5, "ki": 1.0}
        assert dut.report().ok


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"tua": 2.0}, "unknown parameter 'tua'; did you mean 'tau'"),
        ({"tau": 2.0, "order": 2}, "order is not tunable"),
        ({"tau": -2.0}, "tau = -2.0 is refused: Lag: tau must be above 0"),
        ({"tau": 1e40}, "binary32 cannot hold"),
        ({"tau": [1.0, 2.0]}, r"the tunable tau has shape \(\)"),
        ({"tau": "fast"}, "tau must be real numbers"),
    ],
)
def test_a_refused_change_changes_nothing(values, message):
    with bt.connect(Lag(), target="python", tunable="all", float="binary32") as dut:
        dut.step(u=1.0)
        with pytest.raises(bt.InputError, match=message):
            dut.set(values)
        assert dut.tunables == {"tau": 1.0}
        assert dut.step(u=1.0)["y"] == pytest.approx(1 - np.exp(-0.1), rel=1e-5)


def test_other_parameters_still_change_beside_tunables():
    with bt.connect(Loop(), target="python", tunable="pi.kp,pi.ki") as dut:
        dut.set({"pi.kp": 3.0})
        assert dut.step(u=1.0)["y"] == pytest.approx(3 + 0.05)
        dut.set(scale=4.0)
        assert dut.tunables == {"pi.kp": 3.0, "pi.ki": 2.0}
        assert dut.step(u=1.0)["y"] == pytest.approx(3 + 0.25)
        assert dut.report().ok


PID = bt.DiscretePID(kd=0.05, n=5.0, lower=-1.5, upper=1.5, anti_windup="back_calculation")
RETUNED = {
    "u": np.sin(np.arange(24) / 3),
    "kp": np.repeat([1.0, 2.5, 0.0], 8),
    "ki": np.linspace(1.0, 3.0, 24),
    "kd": np.repeat([0.05, 0.0, 0.2, 0.2], 6),
    "n": np.repeat([5.0, 40.0], 12),
    "upper": np.repeat([1.5, np.inf, 0.5], 8),
    "initial_integral": 0.25,
}


@pytest.mark.full
def test_a_pid_whose_gains_change_passes_verify_on_all_ten_targets():
    report = bt.verify(PID, RETUNED, tunable="all", on=list(TARGETS))
    assert report.ok and len(report.legs) == 11, str(report)


@pytest.mark.full
@pytest.mark.parametrize("way", [{"machine": "fast"}, {"machine": "small"}, {"loadable": True}], ids=str)
def test_and_hil_on_both_machines_where_set_needs_no_new_load(way, monkeypatch):
    report = bt.hil(PID, RETUNED, tunable="all", **way)
    assert report.ok, str(report)
    with bt.connect(PID, tunable="all", **way) as dut:
        monkeypatch.setattr(job, "trace", None)
        dut.set(kp=0.5, ki=2.0, kd=0.0)
        assert [dut.step(u=1.0)["y"] for _ in range(2)] == pytest.approx([0.5, 0.7], abs=1e-4)
        dut.reset()
        dut.set(initial_integral=0.25)
        assert dut.step(u=1.0)["y"] == 0.75


@pytest.mark.full
def test_a_sweep_varies_a_tunable_and_its_stimulus(cli, tmp_path):
    vary = ["--vary", "ki=1,2", "--vary", "stimulus.kp.amplitude=1,3"]
    done = cli(
        "sweep", "discrete_pid", "--tunable", "kp,ki", "--stimulus", "kp=step", *vary, "--on", "python", "--json"
    )
    cases = json.loads(done.out)["cases"]
    assert done.status == 0 and len({case["measures"]["y.final"] for case in cases}) == 4
