import control
import numpy as np
import pytest
from scipy import signal

import bittrue as bt

NOISE = np.random.default_rng(8).uniform(-1, 1, 1500).astype(np.float32).astype(float)


@pytest.mark.parametrize(
    "cutoff", [0.02, pytest.param(0.2, marks=pytest.mark.full), pytest.param(0.9, marks=pytest.mark.full)]
)
@pytest.mark.parametrize("form", ["sos", "zpk"])
def test_a_butterworth_in_binary32_is_as_accurate_as_sosfilt(form, cutoff):
    sos, design = signal.butter(8, cutoff, output="sos"), signal.butter(8, cutoff, output=form)
    block = bt.from_lti(design if form == "sos" else signal.dlti(*design, dt=0.001))
    truth, ours = signal.sosfilt(sos, NOISE), bt.run(block, {"u": NOISE}, float="binary32")["y"]
    theirs = signal.sosfilt(sos.astype(np.float32), NOISE.astype(np.float32))
    assert theirs.dtype == np.float32
    assert np.std(ours - truth) <= 1.1 * np.std(theirs - truth)


@pytest.mark.parametrize("convert", [control.tf, lambda *parts: control.ss(control.tf(*parts))])
def test_a_fragile_form_is_rearranged(convert):
    b, a = signal.butter(8, 0.05)
    assert not np.abs(signal.lfilter(*(one.astype(np.float32) for one in (b, a, NOISE)))).max() < 10
    trace = bt.run(bt.from_lti(convert(b, a, 0.001)), {"u": NOISE}, float="binary32")
    np.testing.assert_allclose(trace["y"], signal.sosfilt(signal.butter(8, 0.05, output="sos"), NOISE), atol=2e-5)
    assert trace.dt == 0.001


@pytest.mark.parametrize("form", ["to_tf", "to_zpk", "to_ss"])
def test_scipys_systems_step_as_in_scipy(form):
    system = getattr(signal.lti([1, 3], [1, 2, 5, 1]), form)()
    trace = bt.run(bt.from_lti(system), {"u": 1.0}, dt=0.02)
    np.testing.assert_allclose(trace["y"], signal.step(system, T=trace["t"])[1], atol=1e-7)
    discrete = system.to_discrete(0.02)
    np.testing.assert_allclose(bt.run(bt.from_lti(discrete), {"u": 1.0})["y"], trace["y"], atol=1e-7)


def test_static_gains_and_tuples():
    assert bt.run(bt.from_lti(control.ss([], [], [], [[1, 2]])), {"u": [[3.0, 4.0]]})["y"].tolist() == [11.0]
    assert bt.linearize(bt.from_lti(([1], [1, 2]), dt=0)).dt is None
    assert bt.linearize(bt.from_lti(([1], [1, 0.5]), dt=0.25)).dt == 0.25


@pytest.mark.parametrize(
    ("system", "dt", "message"),
    [
        (signal.butter(2, 0.1), None, "whether it is in s or in z"),
        (signal.butter(5, 0.1), None, "whether it is in s or in z"),
        (list(signal.butter(5, 0.1)), None, "whether it is in s or in z"),
        (control.tf(1, [1, 1]), 0.1, "is continuous, and dt=0.1 would not convert it"),
        (control.tf([1, 0], [1]), None, "cannot be realized"),
        (control.tf([[[1], [2]]], [[[1, -1], [1, 1, -2]]]), None, "share an unstable pole"),
        (control.frd([1, 2], [1, 2]), None, "from_lti takes a transfer function"),
    ],
)
def test_refusals(system, dt, message):
    with pytest.raises(bt.InputError, match=message):
        bt.from_lti(system, dt=dt)
