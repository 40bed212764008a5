import json
import math
import shlex
import zlib

import numpy as np
import pytest
import scipy.linalg
from buck_converter import BuckConverter, Controller, PowerStage
from kalman import Kalman
from motor_control import Drive, Motor, MotorControl
from words import Adc, Crc8, Crc32, Health, Lfsr

import bittrue as bt
from bittrue.model.definition.block import input_names
from support.blocks import EXAMPLES, ROOT

PHASES = np.array([0.0, -2.0, 2.0]) * math.pi / 3


@pytest.fixture(scope="module")
def drive():
    return bt.run(Drive())


@pytest.fixture(scope="module")
def buck():
    return bt.run(BuckConverter())


def between(trace, name, start, stop):
    return trace[name][(trace["t"] >= start) & (trace["t"] < stop)]


def test_the_manual_lists_every_example():
    page = (ROOT / "docs/examples.md").read_text()
    assert [path.name for path in EXAMPLES.glob("*.py") if f"(../examples/{path.name})" not in page] == []


def test_the_controller_follows_the_textbook_in_its_first_sample():
    angle, d, q, speed, bus = 0.7, 0.3, -0.5, 100.0, 24.0
    currents = d * np.cos(angle + PHASES) - q * np.sin(angle + PHASES)
    given = {"wanted_speed": speed, "speed": speed, "angle": angle, "currents": currents, "bus": bus}
    trace = bt.run(MotorControl(), given, steps=1)
    volts = [-4000 * 0.8e-3 * d - 4 * speed * 1.2e-3 * q, -4000 * 1.2e-3 * q + 4 * speed * (0.8e-3 * d + 0.012)]
    assert trace["current_dq"][0] == pytest.approx([d, q]) and trace["volts_dq"][0] == pytest.approx(volts)

    # Space-vector modulation by its sector's dwell times, with the rest shared by the two zero vectors.
    vector = complex(*volts) * np.exp(1j * angle)
    sector, within = divmod(np.angle(vector) % (2 * math.pi), math.pi / 3)
    dwell = math.sqrt(3) * abs(vector) / bus * np.sin([math.pi / 3 - within, within])
    switches = np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 1, 1], [0, 0, 1], [1, 0, 1], [1, 0, 0]])
    assert trace["duty"][0] == pytest.approx(dwell @ switches[int(sector) :][:2] + (1 - dwell.sum()) / 2)


def test_the_drive_starts_at_its_current_limit_and_carries_its_load(drive):
    d, q = drive["control.current_dq"].T
    assert 7.5 < q.max() < 8.0 and abs(d).max() < 0.3
    newton_metres_an_amp = 1.5 * 4 * 0.012
    rise = np.diff(between(drive, "speed", 2e-3, 4e-3)).mean() / drive.dt
    assert rise == pytest.approx(newton_metres_an_amp * q[40:80].mean() / 2e-5, rel=0.01)
    assert drive["speed"].max() < 215  # an integral that wound up would overshoot by far more
    assert drive["speed"][-1] == pytest.approx(200, rel=0.02)
    assert q[-1] == pytest.approx(0.15 / newton_metres_an_amp, rel=0.06)


def test_a_drive_that_runs_out_of_volts_keeps_its_duty_in_range_and_recovers():
    stimulus = {"wanted_speed": lambda t: np.where(t < 0.02, 1000.0, 50.0), "bus": 12.0, "load": 0.0}
    trace = bt.run(Drive(), stimulus)
    assert np.hypot(*trace["control.volts_dq"].T).max() == pytest.approx(12 / math.sqrt(3))
    assert between(trace, "speed", 0.019, 0.02).mean() == pytest.approx(12 / math.sqrt(3) / (4 * 0.012), rel=0.05)
    # With nothing wound up, the step down is the linear loop's: a double pole at half of the bandwidth.
    poles_times_t = 150 * (trace["t"][-1] - 0.02)
    left = (trace["speed"][400] - 50) * (1 - poles_times_t) * math.exp(-poles_times_t)
    assert trace["speed"][-1] == pytest.approx(50 + left, abs=0.5)
    duty = bt.run(MotorControl(), {name: trace[name] for name in input_names(MotorControl())})["duty"]
    assert duty.min() > -1e-12 and duty.max() < 1 + 1e-12 and np.ptp(duty) > 0.999


def test_the_motor_at_rest_is_a_resistance_and_an_inductance():
    trace = bt.run(Motor(), {"duty": [0.6, 0.45, 0.45], "bus": 24.0, "load": 0.0}, dt=5e-5)
    assert trace["currents"][:, 0] == pytest.approx(2.4 / 0.4 * -np.expm1(-trace["t"] * 0.4 / 0.8e-3), abs=1e-6)


def test_the_filter_equals_one_in_information_form():
    trace, dt = bt.run(Kalman()), 0.1
    f = scipy.linalg.expm(dt * np.eye(4, k=2))
    q = 0.5**2 * np.kron([[dt**4 / 4, dt**3 / 2], [dt**3 / 2, dt**2]], np.eye(2))
    weights = np.diag([1.0, 1e4])
    x, p = np.array([100.0, 0, 0, 0]), np.diag([400.0, 400, 100, 100])
    columns = dict(trace)
    for k in range(trace.steps):
        x, p = f @ x, f @ p @ f.T + q
        if columns["valid"][k]:
            z = complex(*x[:2])
            h = np.array([[(way / z).real * abs(z), (way / z).imag] for way in (1, 1j, 0, 0)]).T
            p = np.linalg.inv(np.linalg.inv(p) + h.T @ weights @ h)
            x = x + p @ h.T @ weights @ [columns["range"][k] - abs(z), columns["bearing"][k] - np.angle(z)]
        assert [*columns["position"][k], *columns["velocity"][k]] == pytest.approx(x, abs=1e-8)
        assert columns["deviation"][k] == pytest.approx(math.sqrt(p[0, 0] + p[1, 1]))
    assert 1.4 < trace["surprise"].mean() < 2.6


def test_the_filter_tracks_across_the_bearings_jump():
    path = -100 + 1j * np.linspace(10, -10, 60)
    trace = bt.run(Kalman(start=[-100, 10, 0, 0]), {"range": abs(path), "bearing": np.angle(path), "valid": True})
    assert abs(trace["position"] @ [1, 1j] - path).max() < 0.3


def test_the_power_stage_follows_its_matrix_exponential():
    trace = bt.run(PowerStage(), {"duty": 0.4, "supply": 12.0, "load": 2.0}, dt=1e-5)
    a = np.array([[-0.05 / 47e-6, -1 / 47e-6, 4.8 / 47e-6], [1 / 220e-6, -1 / 440e-6, 0], [0, 0, 0]])
    exact = np.array([scipy.linalg.expm(a * t)[:2, 2] for t in trace["t"]])
    assert np.column_stack([trace["current"], trace["volts"]]) == pytest.approx(exact, abs=1e-4)


def test_the_converter_starts_softly_and_settles(buck):
    assert between(buck, "volts", 1e-3, 1.01e-3) == pytest.approx(2.5, abs=0.3)
    assert between(buck, "current", 0, 3.5e-3).max() < 2 and buck["volts"].max() < 5.2
    assert (buck["volts"][-1], buck["current"][-1]) == pytest.approx((5.0, 2.0), rel=1e-3)
    assert buck["duty"][-1] == pytest.approx((5 + 0.05 * 2) / 12, rel=0.01)


def test_the_fault_latches_until_its_reset(buck):
    tripped, reset = (buck["current"] > 8).argmax(), buck["reset"].argmax()
    assert 500 < tripped < 600 and reset == 800  # the short circuit ends at sample 600
    assert np.flatnonzero(buck["fault"]).tolist() == list(range(tripped, reset))
    assert not buck["duty"][tripped:reset].any() and abs(buck["current"][600:reset]).max() < 0.1
    assert between(buck, "volts", 9e-3, 9.01e-3) == pytest.approx(2.5, abs=0.4)


def test_a_reset_does_not_clear_a_fault_that_lasts():
    given = {"volts": 0.0, "supply": 12.0, "current": [0, -9, 0, 9, 0, 0], "reset": [0, 0, 0, 1, 0, 1]}
    assert bt.run(Controller(), given)["fault"].tolist() == [False, True, True, True, True, False]


@pytest.mark.parametrize(("block", "steps"), [(MotorControl(), 40), (Kalman(), 20), (BuckConverter(), 40)], ids=repr)
def test_the_legs_agree(block, steps):
    bt.testing.assert_agrees(block, steps=steps, loadable=True, atol=1e-4)


def test_the_legs_agree_through_a_trip_and_a_reset():
    block = BuckConverter(control=Controller(trip_current=0.2))
    stimulus = {"supply": 12.0, "load": 1.0, "reset": "impulse:start=3e-4"}
    fault = bt.testing.assert_agrees(block, stimulus, steps=40, loadable=True, atol=1e-6).traces["fpga"]["fault"]
    assert np.count_nonzero(np.diff(fault)) >= 2


def test_the_crcs_give_their_standard_check_values():
    message = b"123456789"
    assert bt.run(Crc8(), {"byte": list(message)})["crc"][-1] == 0xF4
    assert bt.run(Crc32(), {"byte": list(message)})["crc"].tolist() == [zlib.crc32(message[: k + 1]) for k in range(9)]


@pytest.mark.full
def test_the_shift_register_has_the_longest_period():
    assert len(set(bt.run(Lfsr(), steps=65535)["noise"].tolist()) - {0}) == 65535


def test_a_converters_frame_is_taken_apart():
    trace = bt.run(Adc(), {"frame": [0x5400, 0x0C00, 0x7800, 0x8001]})
    assert (trace["channel"].tolist(), trace["volts"].tolist()) == ([5, 0, 7, 0], [1.25, -1.25, -2.5, 2.5 / 2048])
    assert trace["health"].tolist() == [Health.GOOD, Health.GOOD, Health.CLIPPED, Health.FAILED]


def test_show_names_the_probes_and_the_parameters_of_parts(cli):
    name = f"{EXAMPLES / 'buck_converter.py'}:BuckConverter"
    text = " ".join(cli("show", name).out.split())
    assert all(words in text for words in ("control.wanted probe scalar V", "control.target 5.0", "dt: 1e-05 s"))
    assert [probe["name"] for probe in json.loads(cli("show", name, "--json").out)["probes"]] == ["control.wanted"]


def test_a_probe_can_be_expected():
    bt.testing.assert_agrees(
        BuckConverter(substeps=16), on="python", steps=2, expected={"control.wanted": [0.025, 0.05]}, rtol=1e-9
    )
    with pytest.raises(AssertionError, match=r"not as expected in control\.wanted at sample 0"):
        bt.testing.assert_agrees(BuckConverter(), on="python", steps=2, expected={"control.wanted": 5})


def test_a_sweep_varies_a_parts_parameter_and_ranks_by_a_probe(cli):
    block, vary = BuckConverter(control=Controller(rise_time=1e-4)), {"control.target": [1.0, 3.0]}
    sweep = bt.sweep(block, vary, on="python", steps=12, workers=1, rank="control.wanted.final")
    assert [case.measures["control.wanted.final"] for case in sweep.worst] == [3.0, 1.0]
    again = json.loads(cli(*shlex.split(sweep.worst[0].command)[1:], "--json").out)
    assert again["repeat"]["parameters"]["control"] == "Controller(target=3.0, rise_time=0.0001)"
