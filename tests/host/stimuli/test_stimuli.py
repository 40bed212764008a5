import math

import numpy as np
import pytest
import scipy.signal
import scipy.stats
from pi import Pi

import bittrue as bt
from bittrue.host.setup.parameter_files import parse_value
from bittrue.host.stimuli.spelling import wave_of
from bittrue.model.ir.ports import Port
from support.agreement import same_bits
from support.blocks import computing


def test_the_generated_kinds():
    t = np.arange(60) * 0.1
    got = {kind: bt.run(Pi(), kind)["setpoint"] for kind in ("step", "impulse", "ramp", "sine", "table")}
    assert got["step"].tolist() == [0] * 10 + [1] * 50
    assert got["impulse"].tolist() == [0] * 5 + [1] + [0] * 54
    assert same_bits(got["ramp"], t)
    assert got["sine"] == pytest.approx([math.sin(2 * time) for time in t])
    assert got["table"].tolist() == ([-2, -1, -0.5, 0, 0.5, 1, 2, 3] * 8)[:60]


def test_random_is_the_default_and_is_seeded():
    first, again, other = bt.run(Pi()), bt.run(Pi(), "random", format="Q16.16"), bt.run(Pi(), seed=1)
    assert same_bits(first["setpoint"], again["setpoint"])
    assert not same_bits(first["setpoint"], other["setpoint"])
    assert not same_bits(first["setpoint"], first["measured"])
    assert np.abs(bt.run(Pi(), format="Q1.15")["setpoint"]).max() < 1


def test_a_blocks_own_stimulus_exercises_it_and_repeats():
    result = bt.run(bt.EstimateInertiaTensor(), steps=90)
    assert (result["inertia"][:, 0, 0].min(), result["inertia"][:, 0, 0].max()) == (0.5, 1.0)
    assert same_bits(result["mass"][60:], result["mass"][:30])


def test_a_dict_takes_functions_kinds_and_a_trace():
    result = bt.run(Pi(), {"setpoint": lambda t: 3 * t, "measured": "step"}, dt=0.5, steps=4)
    assert (result["setpoint"].tolist(), result["measured"].tolist()) == ([0, 1.5, 3, 4.5], [0, 0, 1, 1])
    assert same_bits(bt.run(Pi(), result)["command"], result["command"])


@pytest.mark.parametrize(
    ("stimulus", "options", "words"),
    [
        ({"setpoint": [1, 2], "measured": [1]}, {}, "differ in length"),
        ({"setpoint": [1, 2], "measured": 0}, {"steps": 3}, "only 2 samples"),
        ({"setpoint": [], "measured": 0}, {}, "no samples"),
        ({"setpoint": [[1, 2]], "measured": 0}, {}, r"shape \(samples\)"),
        ({"setpoint": [1j], "measured": 0}, {}, "real numbers"),
        ("sin", {}, "did you mean 'sine'"),
        ("sin:amplitude=1.5", {}, "did you mean 'sine'"),
        ("sine:freq=2", {}, "did you mean 'frequency'"),
        ("sine:2", {}, "is not NAME=NUMBER"),
        ("square:duty=50", {}, "the duty of square cannot be 50"),
        ("sine", {"resample": "hold"}, "nothing to resample"),
        ("sine", {"resample": "cubic"}, "choose from hold, linear"),
        (None, {"steps": 0}, "steps must be"),
        (None, {"dt": -1}, "dt must be"),
    ],
)
def test_bad_stimuli_are_refused(stimulus, options, words):
    with pytest.raises(bt.InputError, match=words):
        bt.run(Pi(), stimulus, **options)


def test_an_integer_port_takes_only_integers():
    with pytest.raises(bt.InputError, match=r"whole numbers .* is 2.5 at sample 1"):
        bt.run(computing(abs, (), dtype=int), {"a": [1, 2.5]})


def test_a_trace_reads_back_exactly(tmp_path):
    values = [[[0.1, -0.0], [math.inf, math.nan]], [[5e-324, 1 / 3], [1e22, -7.0]], [[0, 0], [0, 0]]]
    block = computing(lambda a: a.T, (2, 2))
    bt.run(block, {"a": values}, dt=1 / 3).to_csv(tmp_path / "trace.csv")
    assert (tmp_path / "trace.csv").read_text().startswith("t,a[0][0],a[0][1],a[1][0],a[1][1],y[0][0],")
    again = bt.run(block, tmp_path / "trace.csv")
    assert same_bits(again["a"], values)
    assert again.dt == 1 / 3


def waved(kind, **options):
    return bt.run(computing(lambda a: a, ()), kind, target="reference", **options)["a"]


def test_kinds_take_arguments():
    t = np.arange(400) * 0.01
    wanted = {
        "step:amplitude=3,offset=-1,start=0.07": np.where(np.arange(400) >= 7, 2.0, -1.0),
        "impulse(start=0.5, amplitude=4)": 4.0 * (np.arange(400) == 50),
        "ramp:amplitude=2,start=1": 2 * np.maximum(t - 1, 0),
        "sine:amplitude=2,offset=1,frequency=3,phase=0.5": 1 + 2 * np.sin(6 * np.pi * t + 0.5),
        "square:frequency=2,duty=0.2": np.where(np.arange(400) % 50 < 10, 1, -1),
        "chirp:frequency=1,to=9": scipy.signal.chirp(t, 1, 4, 9, phi=-90),
    }
    for kind, values in wanted.items():
        assert waved(kind, dt=0.01, steps=400) == pytest.approx(values, abs=1e-12), kind
    assert same_bits(waved("sine"), np.sin(2 * (np.arange(60) * 0.1)))


def test_random_kinds_have_their_distributions():
    port = Port("a")
    noise, uniform = (wave_of(f"{kind}:amplitude=2,offset=5") for kind in ("noise", "random"))
    whole = noise.generate(port, range(20_000), 20_000, 0.1, 3)
    assert scipy.stats.kstest(whole[:, 0], scipy.stats.norm(5, 2).cdf).pvalue > 0.01
    assert same_bits(noise.generate(port, range(700, 800), 20_000, 0.1, 3), whole[700:800])
    spread = uniform.generate(port, range(20_000), 20_000, 0.1, 3)[:, 0]
    assert scipy.stats.kstest(spread, scipy.stats.uniform(3, 4).cdf).pvalue > 0.01


def test_a_wave_too_fast_for_dt_warns():
    with pytest.warns(bt.BittrueWarning, match="reaches 50 Hz, and samples 0.1 s apart carry only less than 5 Hz"):
        waved("sine:frequency=50")


def test_one_stimulus_for_all_inputs_and_another_for_one(cli):
    result = bt.run(Pi(), {"*": "step:amplitude=2", "measured": 0.5}, steps=12)
    assert (result["setpoint"][-3:].tolist(), set(result["measured"])) == ([0, 2, 2], {0.5})
    kinds = "--stimulus", "step:amplitude=2,start=0", "--stimulus", "measured=ramp(offset=1, amplitude=10)"
    assert cli("run", "pi:Pi", *kinds, "--steps", 2).out.splitlines()[2].startswith("0.1,2.0,2.0,")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[1 0; 0 -2.5e1]", [[1, 0], [0, -25]]),
        ("[1, 2; 3, 4;]", [[1, 2], [3, 4]]),
        ("[1 -2]", [1, -2]),
        ("[1, -2.5]", [1, -2.5]),
        ("[1; 2]", [[1], [2]]),
        ("[[1, 2], [3, 4]]", [[1, 2], [3, 4]]),
        ("[1 - 2]", -1),
        ("-inf", -math.inf),
        ("true", True),
        ("english", "english"),
    ],
)
def test_values_in_python_or_matlab_syntax(text, value):
    assert parse_value(text) == value


def test_a_dict_that_lacks_an_input_is_told_how_to_fill_it():
    block = bt.EstimateInertiaTensor()
    with pytest.raises(bt.InputError, match=r'for the input mass_dot; add "\*": None for the block'):
        bt.run(block, {"mass": 1.5})
    assert bt.run(block, {"mass": 1.5, "*": None})["mass_dot"].tolist() == bt.run(block)["mass_dot"].tolist()
