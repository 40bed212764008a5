import json
import math

import numpy as np
import pytest
from pi import Pi

import bittrue as bt
from bittrue.codegen.targets import MODULES
from bittrue.host.legs import fpga_leg, model_legs
from bittrue.host.legs.base import LegOutputs
from support.agreement import agreed
from support.blocks import EXAMPLES, computing

INERTIA = ("hil", "estimate_inertia_tensor")
PI = ("hil", f"{EXAMPLES}/pi.py:Pi")
EXACT = {"setpoint": np.arange(60) / 64, "measured": 0.25}  # which the input ports hold as they are


def test_the_main_job(cli, tmp_path):
    done = cli(*INERTIA, "--out", "results")
    assert done.status == 0
    assert "warning" not in done.err
    for words in ("virtual board", "cycles a step", "samples/s", "ok: exact, in range"):
        assert words in done.out
    result = json.loads((tmp_path / "results/result.json").read_text())
    assert (result["version"], result["ok"], list(result["legs"])) == (2, True, ["reference", "python", "st", "fpga"])
    fpga, python = (
        np.loadtxt(tmp_path / f"results/{leg}.csv", delimiter=",", skiprows=1) for leg in ("fpga", "python")
    )
    assert abs(fpga - python).max() <= 2**-17
    assert cli(*INERTIA, "--stimulus", "results/fpga.csv").status == 0


@pytest.mark.parametrize(
    ("leg", "right", "wrong"), [("st", "LREAL#0.5)", "LREAL#0.5000000000000001)"), ("python", "* 0.5)", "* 0.4)")]
)
def test_a_wrong_constant_in_emitted_text_is_caught(cli, monkeypatch, leg, right, wrong):
    original = MODULES[leg].source
    monkeypatch.setattr(MODULES[leg], "source", lambda module: original(module).replace(right, wrong, 1))
    done = cli(*INERTIA, "--stimulus", "mass=0", "--stimulus", "mass_dot=0")
    assert done.status == 1
    assert f"{leg} differs from the bit-true model in inertia[0][0] at sample 0" in done.out
    assert done.out.count("differs from") == 1


@pytest.mark.parametrize(("change", "caught_on"), [(1e-3, "reference python st fpga"), (1e-12, "reference python st")])
def test_wrong_expected_data_is_caught(cli, monkeypatch, change, caught_on):
    original = model_legs.ModelLeg.run

    def tampered(self, inputs):
        answers = original(self, inputs)
        answers.values[17, 11] += change
        return answers

    monkeypatch.setattr(model_legs.ModelLeg, "run", tampered)
    done = cli(*INERTIA, "--loadable")
    assert done.status == 1
    found = [line.split()[0] for line in done.out.splitlines() if "in inertia_dot[0][2] at sample 17" in line]
    assert found == caught_on.split()


def test_a_wrong_flag_is_caught(monkeypatch):
    original = fpga_leg.FpgaLeg.stream

    def tampered(self, chunks):
        answers = LegOutputs.joined(list(original(self, chunks)))
        answers.encoded.saturated[3, 0] = True
        yield answers

    monkeypatch.setattr(fpga_leg.FpgaLeg, "stream", tampered)
    report = bt.hil(Pi(), loadable=True)
    assert not report.exact
    assert "saturated), expected" in str(report)


@pytest.mark.parametrize(
    ("stimulus", "words"),
    [
        (
            "setpoint=40000",
            "input setpoint saturates Q16.16 in 60 samples, first at sample 0, where it is 40000; Q17.15",
        ),
        ("setpoint=100", "output command saturates Q8.24 in 60 samples, first at sample 0, where it is 205; Q9.23"),
        ("setpoint=nan", "input setpoint is NaN in 60 samples"),
    ],
)
def test_saturation_is_never_silent(cli, tmp_path, stimulus, words):
    done = cli(*PI, "--stimulus", stimulus, "--stimulus", "measured=0", "--out", "results")
    assert done.status == 1
    assert words in done.out
    assert "NOT OK: exact, NOT in range" in done.out
    assert (tmp_path / "results/fpga.csv").exists()


@pytest.mark.full
def test_hardware_flags_nan_and_saturation_on_every_kind_of_port():
    class Ports(bt.Block):
        x = bt.Input(format="float")
        wide = bt.Input(format="Q40.24")
        raw, narrow, long = bt.Output(format="float"), bt.Output(format="Q2.1"), bt.Output(format="Q1.63")
        whole, truth = bt.Output(), bt.Output()

        def step(self):
            self.raw = self.narrow = self.long = self.x
            self.whole, self.truth = self.wide.astype(int), self.x > 0

    report = bt.hil(Ports(), {"x": [0.25, -0.75, math.nan, math.inf, -9], "wide": [-3.9, 5e11, -5e11, 0, 1]})
    board = report.traces["fpga"]
    assert report.exact
    assert board["narrow"].tolist() == [0, -1, 0, 1.5, -2]
    assert board["whole"].tolist() == [-3, 2**31 - 1, -(2**31), 0, 1]
    assert board["truth"].tolist() == [True, False, False, True, False]
    causes = {(p.port, p.cause, p.first_sample) for p in report.out_of_range}
    assert causes == {("raw", "nan", 2), *((n, *c) for n in ("narrow", "long") for c in (("nan", 2), ("saturated", 3)))}


def test_a_given_tolerance_is_held():
    assert bt.hil(Pi(), EXACT, atol=2**-25).ok
    report = bt.hil(Pi(), EXACT, atol=2**-27)
    assert (report.exact, report.in_range, report.accurate, report.ok) == (True, True, False, False)
    assert "fpga is outside the tolerance of the reference in command at sample" in str(report)
    with pytest.raises(bt.InputError, match="rtol must be"):
        bt.hil(Pi(), rtol=math.nan)


def test_runs_that_prove_little_warn():
    with pytest.warns(bt.BittrueWarning, match="command never moves"):
        assert bt.hil(Pi(), {"setpoint": 1.0, "measured": 1.0}).ok
    with pytest.warns(bt.BittrueWarning, match="y rounds wholly to zero in Q16.16"):
        bt.simulate(computing(lambda a: a * 1e-7, ()), steps=3, atol=1e-3)
    assert not agreed(computing(lambda a: a + 1e7 - 1e7, ()), float="binary32").accurate


def test_an_input_that_its_port_barely_resolves_warns():
    with pytest.warns(bt.BittrueWarning, match="input setpoint is rounded by up to"):
        bt.hil(Pi(), {"setpoint": lambda t: 2e-5 * np.sin(t), "measured": "sine"})
