import ast
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from loops import Fir
from pi import Pi

import bittrue as bt
from bittrue.host.legs.software_legs import SOFTWARE
from bittrue.model.signals import primitives
from support.agreement import agreed, outputs, same_bits
from support.blocks import computing

SAMPLES = Path(__file__).with_name("samples")


def sources(block, targets, folder):
    paths = bt.export(block, targets, folder)
    return [path for path in paths if path.suffix not in (".xml", ".TcPOU") and not path.stem.lower().endswith("test")]


@pytest.mark.parametrize("block", [Pi(), Fir(taps=[0.25, 0.5, 0.25])])
def test_the_samples_are_current(block, tmp_path, request):
    for path in sources(block, ",".join(SOFTWARE), tmp_path):
        if request.config.option.refresh_samples:
            (SAMPLES / path.name).write_text(path.read_text())
        assert path.read_text() == (SAMPLES / path.name).read_text(), "run pytest --refresh-samples"


@pytest.mark.parametrize("float_name", ["binary32", "binary64"])
def test_the_python_needs_only_the_standard_library(tmp_path, float_name):
    bt.export(bt.Turbofan(), "python", tmp_path, float=float_name)
    script = "from turbofan import Turbofan; e = Turbofan(); e.step(1, 0.3, 500); print(e.step(1, 0.3, 500))"
    printed = subprocess.check_output([sys.executable, "-S", "-c", script], cwd=tmp_path, text=True)
    expected = bt.run(bt.Turbofan(), {"throttle": 1, "mach": 0.3, "altitude": 500}, steps=2, float=float_name)
    assert ast.literal_eval(printed) == {name: expected[name][1] for name in ("thrust", "fuel_flow")}


def test_a_function_is_defined_once_and_no_libm_is_called(tmp_path):
    block = computing(lambda a: bt.sin(a).sum() + bt.exp(a[0]), (5,))
    python, st = (path.read_text() for path in sources(block, "python,st", tmp_path))
    assert (python.count("def _sin("), python.count("_sin(")) == (1, 6)
    assert (st.count("FUNCTION F_Computing_sin "), st.count("F_Computing_sin(")) == (1, 5)
    assert "math.sin" not in python
    assert "math.exp" not in python


def test_ieee_results_where_python_would_raise_and_a_plc_would_stop():
    report = agreed(
        computing(lambda a, b: [a / b, bt.sqrt(b), a / 0.0], (), ()), {"a": [1, -1, 0, 4], "b": [0, 0, 0, -1]}
    )
    inf, nan = math.inf, math.nan
    assert same_bits(report.traces["python"]["y"], [[inf, 0, inf], [-inf, 0, -inf], [nan, 0, nan], [-4, nan, inf]])
    assert any("line" in warning and "i_a / i_b" in warning for warning in report.warnings)


def guarded_twice(a, b):
    ratio = 2.0 * (b / a) + 1.0
    return [bt.where(a > 0, ratio, 0.0), bt.where(a < 0, -ratio, 0.0)]


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: bt.where(a != 0, b / a, bt.where(b >= 0, bt.sqrt(b), 0.0)),
        guarded_twice,
        lambda a, b: bt.loop(3, lambda i, x: bt.where(i * a > 0, x + b / a, x), b),
        lambda a, b: bt.where(a > 0, bt.loop(3, lambda i, x: x / a + bt.log(a), b), b),
    ],
)
def test_nothing_that_can_fault_leaves_its_guard(function):
    assert agreed(computing(function, (), ()), {"a": [0, 0, 2, -2], "b": [-1, 4, 3, 5]}).warnings == ()


@pytest.mark.parametrize("float_name", ["binary32", "binary64"])
def test_the_math_library_stops_no_plc_on_valid_arguments(float_name):
    def every(a):
        size, unit = abs(a), bt.clip(a, -1.0, 1.0)
        angle = bt.clip(a, -1e4, 1e4)
        whole = [f(a) for f in (bt.exp, bt.atan, bt.tanh, bt.floor, bt.ceil, bt.round, bt.sign)]
        pairs = [bt.pow(size, a), bt.atan2(a, unit), bt.hypot(a, unit), bt.mod(angle, 0.3)]
        return [
            *whole,
            *pairs,
            bt.log(size),
            bt.log10(size),
            bt.asin(unit),
            bt.acos(unit),
            bt.sin(angle),
            bt.tan(angle),
        ]

    sizes = [0.0, 5e-324, 1e-44, 1e-20, 0.3, 1.0, 2.5, 80.0, 800.0, 1e30, 3e38, math.inf]
    report = agreed(computing(every, ()), {"a": [*sizes, *np.negative(sizes)]}, float=float_name)
    assert [warning for warning in report.warnings if warning.startswith("st:")] == []


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_what_st_lacks_is_right_at_every_exponent(dtype):
    def function(a):
        exponent = primitives.exponent_of(a)
        return [exponent, primitives.power_of_two(exponent + exponent), bt.floor(a), a.astype(int) % 1000]

    info = np.finfo(dtype)
    powers = np.ldexp(dtype(1), np.arange(info.minexp - info.nmant, info.maxexp))
    values = np.concatenate([powers, -np.nextafter(powers, dtype(0)), -powers[:-1] * dtype(1.5), [np.inf, np.nan]])
    got = outputs(computing(function, ()), {"a": values}, float=f"binary{info.bits}", program=False)["y"]
    assert same_bits(got[:, 2], np.floor(values))
    assert got[: len(powers), 0].tolist() == list(range(info.minexp - info.nmant, info.maxexp))


def test_a_long_chain_of_choices():
    def function(a):
        value = a
        for k in range(300):
            value = bt.where(a == k, 2.0 * k, value)
        return value

    assert outputs(computing(function, ()), {"a": [0, 150, 299, 0.5]})["y"].tolist() == [0, 300, 598, 0.5]
