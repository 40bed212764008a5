"""Outputs against recordings."""

import enum
import json
from pathlib import Path

import numpy as np
import pytest

import bittrue as bt

T = np.arange(101) * 0.01
RAMP, STEP = {"t": T, "u": T}, {"t": T, "u": 1.0 * (T > 0.495)}


class Mode(enum.Enum):
    OFF = 0
    ON = 1


class Rig(bt.Block):
    u = bt.Input(unit="V")
    y = bt.Output(unit="V")
    pair = bt.Output(unit="A")
    mode = bt.Output()
    code = bt.Output()

    def step(self):
        self.y, self.pair = 2 * self.u, bt.array([self.u, -self.u])
        self.mode, self.code = bt.where(self.u > 0.5, Mode.ON, Mode.OFF), (self.u > 0.5).astype(np.uint64) + 2**63


def saved(path, heading, *columns):
    np.savetxt(path, np.column_stack(columns), delimiter=",", header=heading, comments="")
    return path


def statuses(result):
    return {one.name.split()[0]: one.status for one in result.requirements}


def test_a_recording_that_is_half_off_is_not_ok(cli):
    for gain, status in ((1.0, 0), (1.5, 1)):
        saved("rig.csv", "time,u,y", 100 + T, T, gain * T)
        done = cli("verify", "gain", "--on", "python", "--stimulus", "rig.csv", "--expect", "rig.csv", "--json")
        assert done.status == status
    result = json.loads(done.out)
    [found] = result["requirements"]
    assert (found["first_failure"], found["margin"]) == (4, pytest.approx(0.015 - 0.5))
    assert "--expect rig.csv" in result["repeat"]["command"]
    options = "--stimulus", "rig.csv", "--expect", "rig.csv"
    assert "give the file to --expect" in cli("run", "gain", *options[:2]).err
    assert [cli("run", "gain", *options, "--expect-tol", tol).status for tol in ("y=0.51", "34%", "33%")] == [0, 0, 1]


def test_it_has_its_own_times_names_and_units(tmp_path):
    times = np.sort(np.random.default_rng(0).uniform(0, 1, 300))
    path = saved(tmp_path / "rig.csv", "Time [ms],Volts [mV],other", 1000 * times, 2000 * times, times)
    result = bt.run(Rig(), RAMP, expected={"*": path, "y": "column:Volts"}, expect_tol=1e-9)
    assert result.ok and statuses(result) == {"y": "passed"}
    assert not bt.run(Rig(), {"t": T, "u": T + 0.03}, expected={"*": path, "y": "column:Volts"}).ok


def test_a_coarse_recording_says_nothing_between_its_samples():
    assert bt.run(Rig(), {"t": T, "u": np.sin(10 * np.pi * T)}, expected={"t": T[::10], "y": [0.0] * 11}, atol=1e-9).ok


@pytest.mark.parametrize(
    ("shift", "time_tol", "ok"), [(3, None, False), (3, 0.02, False), (3, 0.03, True), (-3, 0.03, True)]
)
def test_a_tolerance_in_time_excuses_a_moved_edge(shift, time_tol, ok):
    moved = bt.run(Rig(), {"t": T, "u": 1.0 * (0.495 + 0.01 * shift < T)})
    result = bt.run(Rig(), STEP, expected=moved, time_tol=time_tol)
    assert statuses(result) == dict.fromkeys(["y", "pair", "mode", "code"], "passed" if ok else "failed")


def test_an_edge_may_lie_anywhere_between_two_samples_of_a_coarse_recording():
    late = bt.run(Rig(), {"t": T, "u": 1.0 * (T > 0.515)}).to_pandas()[::10]
    assert [bt.run(Rig(), STEP, expected=late, time_tol=time_tol).ok for time_tol in (0, 0.02)] == [False, True]


def test_it_hides_a_spike_on_neither_side():
    flat, spike = {"t": T, "u": 0.25 + 0 * T}, {"t": T, "u": 0.25 + (np.arange(101) == 40)}
    for ours, theirs in ((flat, spike), (spike, flat)):
        result = bt.run(Rig(), ours, expected=bt.run(Rig(), theirs), time_tol=0.05)
        assert [one.first_failure for one in result.requirements] == [40] * 4


def test_a_gap_in_a_recording_is_passed_over_and_a_nan_in_the_run_is_not():
    gappy = np.where(T < 0.5, np.nan, 2 * T)
    assert bt.run(Rig(), RAMP, expected={"t": T, "y": gappy}).ok
    assert statuses(bt.run(Rig(), RAMP, expected={"t": T, "y": np.nan * T})) == {"y": "not tested"}
    for time_tol in (None, 0.05):
        result = bt.run(
            Rig(), {"t": T, "u": np.where(T == 0.5, np.nan, T)}, expected={"t": T, "y": 2 * T}, time_tol=time_tol
        )
        assert result.requirements[0].first_failure == 50


def test_a_partial_overlap_is_told():
    result = bt.run(Rig(), RAMP, expected={"t": T + 0.5, "y": 2 * T + 1})
    assert result.ok and "goes from 0.5 to 1.5 s, and the run from 0 to 1 s" in result.warnings[0]


def test_a_closed_loop_is_held_to_a_recording():
    with bt.connect(Rig(), target="python", dt=0.01) as dut:
        dut.reset()
        dut.run(RAMP)
    assert dut.report(expected={"t": T, "y": 2 * T}).ok
    assert not dut.report(expected={"t": T, "y": 3 * T}).met
    assert dut.report().ok


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"expected": {"t": T + 5, "y": T}}, "does not overlap the run: .* from 5 to 6 s, and the run from 0 to 1 s"),
        ({"expected": {"t": T, "z": T}}, "unknown output 'z'"),
        ({"expected": {"t": T, "y": T[:5]}}, "101 times, and 5 samples of y"),
        ({"expected": "other.csv"}, "other.csv has none of the outputs y, pair.*--expect y=column:NAME"),
        ({"expected": "amps.csv"}, "is in A, and must be in V.*--expect 'y=column"),
        ({"expected": 3}, "a file, a DataFrame, a trace or a dict"),
        ({"expected": {"y": 0}, "expect_tol": {"pair": 1}}, "unknown expected output 'pair'"),
        ({"expected": {"y": 0}, "expect_tol": "wide"}, "a tolerance is a number"),
        ({"expected": {"y": 0}, "time_tol": -1}, "0 or more"),
        ({"time_tol": 1}, "name a recording"),
    ],
)
def test_a_bad_recording_is_refused(options, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved("other.csv", "t,z", T, T)
    saved("amps.csv", "t,y [A]", T, T)
    with pytest.raises(bt.InputError, match=words):
        bt.run(Rig(), RAMP, **options)


@pytest.mark.parametrize("library", ["pandas", "xarray"])
def test_a_trace_goes_to_a_library_and_back(library):
    trace = bt.run(Rig(), RAMP)
    frame = getattr(trace, f"to_{library}")()
    assert np.array_equal(frame["y"], 2 * T)
    back = getattr(bt.Trace, f"from_{library}")(frame)
    assert (back.dt, set(back), back._port("y").unit) == (trace.dt, set(trace), "V")
    assert all(back[name].dtype == trace[name].dtype and np.array_equal(back[name], trace[name]) for name in trace)
    again = bt.run(Rig(), frame, expected=frame, expect_tol=0)
    assert again.ok and len(again.requirements) == 4 and again.has_samples_of(trace)
    frame["y"] = frame["y"] * 1.5
    assert statuses(bt.run(Rig(), RAMP, expected=frame))["y"] == "failed"


def test_a_data_frame_may_have_dates_and_units():
    import pandas as pd

    frame = pd.DataFrame({"y [mV]": 2000 * T[::4]}, pd.date_range("2024-03-01", periods=26, freq="40ms", tz="UTC"))
    assert bt.run(Rig(), RAMP, expected=frame, expect_tol=1e-9).ok
    assert not bt.run(Rig(), RAMP, expected=frame[::-1].set_axis(frame.index)).ok
    with pytest.raises(bt.InputError, match="resample them first"):
        bt.Trace.from_pandas(frame.iloc[[0, 1, 5]])


@pytest.mark.full
def test_a_sweep_finds_the_gain_of_a_recording(cli):
    saved("rig.csv", "t,u,y", T, T, 2 * T)
    options = "--vary", "gain=1,2,2.5", "--on", "python", "--workers", 1, "--json"
    sweep = json.loads(
        cli("sweep", "gain", "--stimulus", "rig.csv", "--expect", Path("rig.csv").absolute(), *options).out
    )
    assert ([case["result"] for case in sweep["cases"]], sweep["worst"]) == (["not met", "ok", "not met"], [0, 2, 1])
