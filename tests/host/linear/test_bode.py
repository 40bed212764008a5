import json

import control
import numpy as np
import pytest
from scipy import signal

import bittrue as bt

SERVO = control.tf([30], [1, 11, 10, 0])
LOW_PASS = signal.butter(4, 0.1, output="sos")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # python-control's, at the pole
def test_a_loop_with_an_integrator_is_measured_as_python_control_holds_it():
    result = bt.bode(bt.from_lti(SERVO), dt=0.01, frequencies=[0.2, 0.5, 5.0])
    held = control.c2d(SERVO, 0.01)
    assert result.ok and not result.warnings
    np.testing.assert_allclose(result.linear, SERVO(2j * np.pi * result.frequencies), rtol=1e-9)
    np.testing.assert_allclose(result.measured, held(np.exp(2j * np.pi * result.frequencies * 0.01)), rtol=1e-4)
    assert result.margins.gain == pytest.approx(110 / 30)
    assert result.sampled_margins.phase == pytest.approx(control.stability_margins(held, method="poly")[1], rel=1e-4)


def test_a_limit_that_the_tones_reach_is_not_ok():
    result = bt.bode(bt.Saturation(lower=-1.0, upper=1.0), amplitude=2.0, frequencies=[0.01])
    assert not result.ok and "a smaller amplitude" in result.warnings[0]
    assert result.measured[0] == pytest.approx(1 / 3 + np.sqrt(3) / (2 * np.pi), rel=1e-4)  # its describing function


@pytest.mark.full
def test_a_block_is_trimmed_first():
    result = bt.bode(
        bt.Turbofan(substeps=1), {"throttle": 0.5, "mach": 0.35, "altitude": 1000.0}, frequencies=[0.2], amplitude=1e-3
    )
    assert result.ok and result.system.input_names[0] == result.input == "throttle"


def test_an_unstable_block_has_margins_and_no_measurement(tmp_path):
    result = bt.bode(bt.from_lti(control.tf([3], [1, -1])))
    assert not result.ok and np.isnan(result.measured).all() and "unstable" in result.warnings[0]
    assert result.margins.gain == pytest.approx(1 / 3)
    result.save(tmp_path / "bode.html")
    assert "<circle" not in (tmp_path / "bode.html").read_text()


@pytest.mark.full
@pytest.mark.parametrize("options", [{"target": "fpga", "loadable": True, "format": "Q2.10"}, {"fixed": "auto"}])
def test_ports_and_words_show_in_the_stop_band(options):
    result = bt.bode(bt.from_lti(LOW_PASS, dt=0.001), frequencies=[10, 50, 400], amplitude=0.9, **options)
    theirs = signal.sosfreqz(LOW_PASS, result.frequencies, fs=1000)[1]
    np.testing.assert_allclose(result.linear, theirs, rtol=1e-9)
    errors = np.abs(result.measured / theirs - 1)
    assert result.ok and errors[:2].max() < 0.01 and errors[2] > 0.1


def test_the_command_writes_json_and_a_page_and_replaces_only_its_own(cli, tmp_path):
    words = "bode", "discrete_filter", "--frequencies", "0.5:4:3", "--out", "bode.html"
    facts = json.loads(cli(*words, "--json").out)
    z = np.exp(2j * np.pi * np.array(facts["hz"]) * 0.1)
    np.testing.assert_allclose(facts["measured"]["db"], 20 * np.log10(abs(z / (z - 0.5))), atol=1e-9)
    assert (facts["version"], facts["ok"], facts["margins"]["gain"]) == (1, True, "inf")
    assert cli(*words).out.endswith("ok: the measured response is the linear model's\n")
    assert (tmp_path / "bode.html").read_text().count("<circle") == 6
    (tmp_path / "bode.html").write_text("mine")
    assert cli(*words).status == 2 and (tmp_path / "bode.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frequencies": [5.0]}, "below half the sample rate, 5 Hz"),
        ({"input": "v"}, "unknown float input"),
        ({"amplitude": 0}, "above 0"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(bt.InputError, match=message):
        bt.bode(bt.UnitDelay(), **options)


def test_the_default_amplitude_shrinks_for_a_block_that_is_linear_only_nearby():
    result = bt.bode(bt.Saturation(lower=-0.01, upper=0.01), frequencies=[1.0])
    assert (result.ok, result.amplitude, result.warnings) == (True, 0.001, ())


@pytest.mark.full
def test_a_plan_is_measured_away_from_its_initial_state():
    plan = bt.fix(bt.DiscreteFilter(), {"u": np.sin(np.arange(200))}, ranges={"u": (-1, 1)}, atol=1e-4)
    result = bt.bode(bt.DiscreteFilter(), {"u": 0.3}, fixed=plan, frequencies=[2.5])
    assert result.ok and result.measured[0] == pytest.approx(1j / (1j - 0.5), abs=2e-3)
