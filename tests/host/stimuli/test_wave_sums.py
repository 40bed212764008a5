import numpy as np
import pytest

import bittrue as bt
from bittrue.host.stimuli.spelling import wave_of
from bittrue.host.stimuli.stimulus import Samples
from bittrue.model.tracing.tracer import trace


def u(stimulus, steps=40):
    return bt.run(bt.Gain(), {"u": stimulus}, steps=steps)["u"]


@pytest.mark.parametrize(
    "text",
    [
        "step:amplitude=1e+1,start=2+sine:frequency=0.3+ramp",
        "step(amplitude=+10, start=2) + sine(frequency=0.3) + ramp",
    ],
)
def test_waves_add(text):
    t = np.arange(40) * 0.1
    assert u(text) == pytest.approx(10 * (np.arange(40) >= 20) + np.sin(0.6 * np.pi * t) + t)
    assert wave_of(str(wave_of(text))) == wave_of(text)


def test_each_noise_of_a_sum_is_its_own_however_the_run_is_cut():
    (port,) = trace(bt.Gain()).graph.inputs
    samples = Samples({port: wave_of("step:start=0+noise+noise")}, 4000, 0.1, 0)
    assert (samples[:].mean(), samples[:].std()) == pytest.approx((1, np.sqrt(2)), abs=0.07)
    assert samples[1000:1010].tolist() == samples[:][1000:1010].tolist()


def test_a_sum_is_rounded_once_for_a_word():
    class Adc(bt.Block):
        u = bt.Input(dtype=np.uint8)
        y = bt.Output()

        def step(self):
            self.y = self.u

    assert bt.run(Adc(), "ramp:amplitude=0,offset=0.4+ramp:amplitude=0,offset=0.4", steps=1)["y"].tolist() == [1]


def test_a_sweep_changes_the_first_wave_that_has_the_argument():
    assert str(wave_of("step+sine+chirp").with_argument("frequency", 2.0)) == "step+sine:frequency=2.0+chirp"


def test_an_unknown_wave_in_a_sum_is_named():
    with pytest.raises(bt.InputError, match="unknown stimulus 'nose'"):
        u("step+nose")


@pytest.mark.parametrize("port", ["", "u="])
@pytest.mark.parametrize(
    "text", ["step+noise", "step+noise:amplitude=0.1,offset=1", "step:start=0.2+noise(amplitude=0.1)"]
)
def test_the_command_line_takes_a_step_with_noise(cli, port, text):
    done = cli("run", "gain", "--stimulus", port + text, "--steps", "5")
    assert done.status == 0, done.err
    assert [float(line.split(",")[1]) for line in done.out.splitlines()[1:]] == u(text, 5).tolist()
