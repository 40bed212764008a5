"""An ok can be relied on, and a right answer is not called wrong."""

import json
import math
import re
import shlex
from pathlib import Path

import junitparser
import numpy as np
import pytest
from pi import Pi

import bittrue as bt
from bittrue.base import spool
from bittrue.host.checks.tolerance import Band
from bittrue.host.setup.options import Tolerance
from bittrue.model.ir.ports import Port
from support.blocks import computing


class Odometer(bt.Block):
    travelled = bt.Output()
    x = bt.State(1e4)

    def step(self):
        self.x += 1e-4
        self.travelled = self.x - 1e4


class Logistic(bt.Block):
    y = bt.Output()
    x = bt.State(0.3)

    def step(self):
        self.y = self.x = 3.9 * self.x * (1 - self.x)


def advised(report):
    """The formats that the report's remedies name."""
    return dict(
        pair.split("=") for pair in re.findall(r"--format (\w+=[Q\d.]*\d|\w+=float)", " ".join(report.remedies))
    )


@pytest.mark.parametrize(
    ("gain", "amplitude", "port"), [(70e3, 5e-6, "a"), (1e-6, 1, "y"), (1e-30, 1, "y"), (300, 1e-4, "a")]
)
def test_a_coarse_port_is_not_ok_and_the_advice_mends_it(gain, amplitude, port):
    block, stimulus = computing(lambda a: a * gain, ()), f"sine:amplitude={amplitude}"
    report = bt.hil(block, stimulus, loadable=True)
    assert (report.exact, report.in_range, report.accurate, report.ok) == (True, True, False, False)
    assert not report.traces["fpga"].ok and report.traces["reference"].ok
    assert np.array_equal(report.traces["reference"]["y"], report.traces["reference"]["a"] * gain)
    assert list(advised(report)) == [port]
    assert not bt.run(block, stimulus, target="fpga", loadable=True).ok
    mended = bt.hil(block, stimulus, loadable=True, format=advised(report))
    assert mended.ok
    assert abs(mended.traces["fpga"]["y"]).max() == pytest.approx(gain * amplitude, rel=0.01)


def test_the_advised_format_meets_a_given_tolerance():
    block, stimulus = computing(lambda a: a / 3, ()), {"a": [1.0, 2.0, 4.0, 5.0]}
    report = bt.hil(block, stimulus, loadable=True, atol=1e-12)
    assert not report.accurate
    assert bt.hil(block, stimulus, loadable=True, atol=1e-12, format=advised(report)).ok


def test_a_sum_that_stalls_in_binary32_is_not_ok():
    report = bt.verify(Odometer(), on="python", float="binary32", steps=200)
    assert (report.accurate, "--float binary64" in str(report)) == (False, True)
    trace = bt.run(Odometer(), float="binary32", steps=200)
    assert (trace.ok, "--float binary64" in trace.warnings[-1]) == (False, True)
    with bt.connect(Odometer(), float="binary32", target="python") as dut:
        assert not dut.run(steps=200).ok
    assert not dut.trace.ok and not dut.report().ok
    assert bt.run(Odometer(), steps=2000)["travelled"][-1] == pytest.approx(0.2)


def test_a_chaotic_model_is_told_to_give_an_infinite_tolerance(tmp_path):
    options = {"on": "python", "float": "binary32", "steps": 200}
    assert "--atol inf" in str(bt.verify(Logistic(), **options))
    report = bt.verify(Logistic(), atol=math.inf, **options)
    report.save(tmp_path)
    assert report.ok and json.loads((tmp_path / "result.json").read_text())["atol"] == "inf"
    assert shlex.split(report.repeat["command"])[-2:] == ["--atol", "inf"]


@pytest.mark.parametrize(
    "function",
    [
        lambda a: a > 0,
        lambda a: a >= 0,
        bt.sign,
        lambda a: bt.floor(10 * a),
        lambda a: bt.mod(a, 0.75),
        lambda a: a * 0,
    ],
)
@pytest.mark.parametrize("steps", [60, 101])
def test_an_edge_on_a_sine_raises_no_alarm(function, steps):
    assert bt.hil(computing(function, ()), "sine:frequency=1", dt=0.05, steps=steps, loadable=True).ok


def test_neither_do_zeros_or_a_filter_in_binary32():
    assert bt.hil(Pi(), {"setpoint": 0, "measured": 0}, loadable=True).ok
    lowpass = bt.DiscreteFilter(numerator=[0.02, 0.04, 0.02], denominator=[1, -1.56, 0.64])
    assert bt.verify(lowpass, "noise", on="python", float="binary32", steps=2000).ok


@pytest.mark.parametrize(
    ("truth", "values", "holds"),
    [
        ([0, 0, 1, 1, 1], [0, 0, 0, 1, 1], True),
        ([0, 0, 1, 1, 1, 1], [0, 0, 0, 0, 1, 1], False),  # two samples late
        ([0, 1, 0, 0, 0], [0, 0, 1, 0, 0], True),
        ([0, 0, 1, 0, 0], [0, 0, 0, 0, 0], False),  # a lost pulse
        ([0, 0, 0, 0, 0], [0, 0, 1, 0, 0], False),
        ([1, 0, 1, 0, 1, 0], [1, 0, 0, 0, 1, 0], False),
        ([0.7, 0.8, 0.9, 0, 0.1, 0.2], [0.7, 0.8, 0.9, 1, 0.1, 0.2], True),  # a sawtooth
        ([0, 1, 2, 3, 4, 5], [0, 0, 1, 2, 3, 4], False),  # a delay
        ([0, 1, 1, 0, 0, 1], [0, 1, 1, 0, 0, 0], True),  # an edge that the end cuts off
        ([0, 0, 0, 0, 0, 1], [0, 0, 0, 0, 0, 0], False),
        ([1, 0, 0, 0], [0, 0, 0, 0], False),
        ([1], [0], False),
        ([0, 1, math.inf, math.nan], [0, 1.009, math.inf, math.nan], True),
        ([0, 1, 1, 1], [0, 1, math.nan, 1], False),
    ],
)
@pytest.mark.parametrize("chunk", [1, 100])
def test_what_counts_as_a_moved_edge(monkeypatch, truth, values, holds, chunk):
    monkeypatch.setattr(spool, "_CHUNK_VALUES", chunk)
    truth, values = (np.array(one, float)[:, None] for one in (truth, values))
    assert Band([Port("y")], truth, Tolerance()).holds(values) == holds


def test_a_small_error_is_no_edge():
    truth = np.array([[1.0], [1.1], [2.0]])
    assert not Band([Port("y")], truth, Tolerance(atol=1e-9)).holds(truth + np.array([[0], [6e-6], [0]]))


def forms_of(folder):
    """The verdict of result.json, junit.xml and the page."""
    (suite,) = junitparser.JUnitXml.fromfile(f"{folder}/junit.xml")
    page = Path(folder, "report.html").read_text()
    result = json.loads(Path(folder, "result.json").read_text())
    return result["ok"], suite.failures + suite.errors == 0, '<span id="verdict">OK' in page


@pytest.mark.parametrize(
    ("options", "ok"),
    [((), True), (("--set", "gain=1e-6"), False), (("--set", "gain=1e6"), False), (("--stimulus", "u=0"), True)],
)
def test_every_form_of_a_report_agrees(cli, options, ok):
    done = cli("hil", "gain", "--loadable", *options, "--out", "r")
    assert (done.status == 0, done.out.splitlines()[-1].startswith("ok"), *forms_of("r")) == (ok,) * 5
    warnings = json.loads(Path("r/result.json").read_text())["warnings"]
    assert ("warning" in done.out.splitlines()[-1]) == bool(warnings)
    for warning in warnings:
        assert all(
            warning in text for text in (done.err, *(Path("r", n).read_text() for n in ("junit.xml", "report.html")))
        )


def test_outputs_that_are_not_as_expected_are_saved_as_a_failure(tmp_path):
    with pytest.raises(AssertionError, match="NOT met"):
        bt.testing.assert_agrees(bt.Gain(gain=2.0), {"u": 1.0}, on="python", expected={"y": 3.0}, out=tmp_path)
    assert forms_of(tmp_path) == (False,) * 3
    assert json.loads((tmp_path / "result.json").read_text())["repeat"]["command"] is None


def test_a_lock_step_run_says_how_far_from_real_time_it_is():
    report = bt.hil(Pi(), dt=1e-6, loadable=True)
    facts = report.legs["fpga"]
    assert facts["real_time"] == facts["samples_per_second"] * 1e-6
    assert "times real time" in str(report)
