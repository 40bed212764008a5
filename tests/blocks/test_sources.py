"""Sources against exact fractions, at the start of a run and a year into it."""

import math
import re
import runpy
import shutil
import subprocess
from fractions import Fraction
from random import Random

import numpy as np
import pytest

import bittrue as bt
from bittrue.blocks.timekeeping import Timer, _Counter
from support.agreement import agreed

FLOATS = pytest.mark.parametrize("float", ["binary64", "binary32"])
DT, YEAR = Fraction("1e-4"), 315_576_000_000


def side_by_side(**parts):
    return bt.Diagram.of(
        parts, {f"{name}_y": name for name in parts}, outputs=[f"{name}_y" for name in parts], name="Rig"
    )


def pulses(samples, dt, *times):
    period, width, delay = map(Fraction, times)
    return [k * dt >= delay and (k * dt - delay) % period < width for k in samples]


@FLOATS
def test_pulses_match_exact_fractions(float):
    cases = [
        ("0.1", "0.025", "0"), ("0.025", "0.01", "0.005"), ("1/3", "1/7", "-0.4"), ("0.07", "0", "0.1"),
        ("0.07", "0.07", "0.033"), ("0.004", "0.001", "0"), ("1e9", "0.5", "1"), ("0.0731234567", "0.02", "0.01"),
        ("1e30", "0.5", "-0.1"),
    ]  # fmt: skip
    period, width, delay = np.array([[Fraction(time) for time in case] for case in cases], "d").T
    got = bt.run(bt.Pulse(amplitude=-2, period=period, width=width, delay=delay), dt=0.01, steps=3000, float=float)
    assert got.ok
    assert np.array_equal(got["y"].T, [np.multiply(-2, pulses(range(3000), Fraction("0.01"), *case)) for case in cases])


@FLOATS
def test_sines_match_numpy(float):
    frequency, phase = np.array([0, -3, 1e-3, 700, 2e4, 200 * np.pi]), np.array([1, 0, 0, -1e6, 2, 1])
    got = bt.run(bt.Sine(amplitude=-2, frequency=frequency, phase=phase, bias=1), dt=0.01, steps=3000, float=float)
    assert got.ok
    assert got["y"] == pytest.approx(1 - 2 * np.sin(np.outer(got["t"], frequency) + phase), abs=5e-6)


@FLOATS
def test_sources_follow_the_runs_time_whatever_their_rate_enable_and_reset(float):
    parts = {"slow": bt.Sine(sample_time=0.3), "gated": bt.Sine(), "sum": bt.Integrator(), "wave": bt.Sine(frequency=2)}
    wires = {"gated.enable": "on", "gated.reset": "on", "sum": "wave", "a": "slow", "b": "gated", "c": "sum"}
    k = np.arange(30)
    got = bt.run(bt.Diagram.of(parts, wires, inputs=["on"], outputs=["a", "b", "c"]), {"on": k >= 10}, float=float)
    assert got["a"] == pytest.approx(np.sin(k // 3 * 0.3), abs=1e-6)
    assert got["b"] == pytest.approx(np.sin(k * 0.1) * (k >= 10), abs=1e-6)
    assert got["c"] == pytest.approx((1 - np.cos(k * 0.2)) / 2, abs=2e-6)


LATE = Fraction(YEAR + 7) * DT
RIG = side_by_side(
    mains=bt.Sine(frequency=100 * math.pi),
    tone=bt.Sine(frequency=-12345.678),
    drift=bt.Sine(frequency=1e-3),
    gate=bt.Pulse(period=0.001, width=0.00025),
    odd=bt.Pulse(period=1 / 300, width=0.001, delay=float(LATE)),
    daily=bt.Pulse(period=86400, width=2e-4, delay=21600.0003),
    jump=bt.Step(time=float(LATE)),
    rise=bt.Ramp(start=float(LATE), slope=-3),
    clock=bt.Clock(),
)


def assert_right(first, rows):
    got, samples = dict(zip(RIG.parts(), np.transpose(rows), strict=True)), range(first, first + len(rows))
    assert got["mains"] == pytest.approx([math.sin(math.tau * (k % 200) / 200) for k in samples], abs=5e-6)
    assert got["tone"] == pytest.approx([math.sin(k * DT * Fraction("-12345.678")) for k in samples], abs=5e-4)
    assert got["drift"] == pytest.approx([math.sin(k * DT / 1000) for k in samples], abs=1e-6)
    assert got["gate"].tolist() == pulses(samples, DT, "0.001", "0.00025", 0)
    assert got["odd"].tolist() == pulses(samples, DT, "1/300", "0.001", LATE)
    assert got["daily"].tolist() == pulses(samples, DT, 86400, "2e-4", "21600.0003")
    assert got["jump"].tolist() == [k >= YEAR + 7 for k in samples]
    assert got["rise"] == pytest.approx([-3.0 * max(k * DT - LATE, 0) for k in samples], rel=2e-7, abs=5e-8)
    assert got["clock"] == pytest.approx([1.0 * k * DT for k in samples], rel=2e-7)


@pytest.fixture
def counters(monkeypatch):
    """Collects the counters of what is traced, by their names in generated code."""
    found, count = {}, Timer._count

    def spy(timer, name, counter, start):
        found[f"{timer._plan.title}_{name}"] = counter, start
        return count(timer, name, counter, start)

    monkeypatch.setattr(Timer, "_count", spy)
    return found


def state_after(samples, counters):
    """In binary32, by exact arithmetic."""
    state = {"ticks": 1.0 * (samples % 2**24), "ticks_high": samples // 2**24 * 2.0**24}
    for name, (counter, start) in counters.items():
        words = counter.words((start + samples * counter.step) % counter.modulus)
        state |= {f"{name}_{k}": word for k, word in enumerate(words)}
    return state


@FLOATS
def test_sources_keep_their_phase_for_a_year(float, counters, tmp_path):
    rig = runpy.run_path(str(bt.export(RIG, "python", tmp_path, dt=1e-4, float=float)[0]))["Rig"]()
    for first in (0, 2**24 - 100, 2**32 - 100, YEAR - 100, YEAR + 2**30 - 100):
        vars(rig).update(state_after(first, counters) if counters else {"ticks": 1.0 * first})
        assert_right(first, [list(rig.step().values()) for _ in range(400)])
        assert vars(rig) == (state_after(first + 400, counters) if counters else {"ticks": first + 400})


MAIN = """
#include <stdio.h>
#include "rig.c"
int main(void) {{
    rig_state s; rig_inputs in; rig_outputs out;
    rig_init(&s);
    {state}
    for (long long k = 0; k < {samples}LL; k++) rig_step(&s, &in, &out);
    for (int k = 0; k < 400; k++) {{
        rig_step(&s, &in, &out);
        {printing}
    }}
}}
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize(
    "samples", [pytest.param(2**24, marks=pytest.mark.full), pytest.param(2**32, marks=pytest.mark.slow)]
)
def test_compiled_c_runs_into_the_second_year(samples, counters, tmp_path):
    bt.export(RIG, "c", tmp_path, dt=1e-4, float="binary32")
    state = state_after(YEAR - 100 - samples, counters)
    setting = "".join(re.sub(r"_(\d) ", r"[\1] ", f"s.{name} = {value};") for name, value in state.items())
    printing = "".join(f'printf("%.9g ", out.{name}_y);' for name in RIG.parts())
    (tmp_path / "main.c").write_text(MAIN.format(state=setting, samples=samples, printing=printing))
    subprocess.run(["cc", "-O2", "main.c", "-lm", "-o", "main"], cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "main"], capture_output=True, text=True, check=True).stdout
    assert_right(YEAR - 100, np.array(printed.split(), "d").reshape(400, -1))


@pytest.mark.full
def test_the_counters_agree_on_every_leg():
    agreed(RIG, dt=1e-4, steps=12, float="binary32")


@pytest.mark.parametrize("seed", range(20))
def test_a_counter_carries_and_goes_round_without_passing_32_bits(seed):
    random = Random(seed)
    modulus = random.choice([1, 2**30, 2**30 + 1, 2**60, random.getrandbits(random.randrange(2, 80)) + 1])
    counter = _Counter(random.choice([1, modulus - 1, random.randrange(2 * modulus)]), modulus)
    for count in (0, modulus - 1, (2**30 - 1) % modulus, *(random.randrange(modulus) for _ in range(20))):
        words = np.asarray(counter.next(bt.array(counter.words(count)))).tolist()
        assert sum(word << 30 * k for k, word in enumerate(words)) == (count + counter.step) % modulus
        assert all(0 <= word < 2**30 for word in words)
