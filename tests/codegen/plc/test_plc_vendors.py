"""What TwinCAT and CODESYS document, on an interpreter that warns where a PLC may stop."""

import math
import re

import numpy as np
import pytest
from pi import Pi

import bittrue as bt
from bittrue.sim.software.driven import Driven
from bittrue.sim.software.matiec import matiec_program
from bittrue.sim.software.st.machine import compile_st
from support.agreement import agreed
from support.benches import bench_driver, scan_bench
from support.blocks import computing
from support.toolchains import FLOATS, needs_matiec, verified


def texts(block, folder, **options):
    """The block's and the bench's."""
    return [path.read_text() for path in bt.export(block, "st", folder, **options) if path.suffix == ".st"]


def test_trunc_is_given_only_reals_and_every_conversion_is_right(tmp_path):
    block = computing(lambda a: a.astype(int), ())
    source, _ = texts(block, tmp_path, steps=1)
    assert len(re.findall(r"TRUNC\(", source)) == source.count("TRUNC(LREAL_TO_REAL(") > 0
    wholes = [
        0,
        1,
        255,
        256,
        2**24 + 1,
        2**31 - 256,
        2**31 - 1,
        2**31,
        *np.random.default_rng(0).integers(2**31, size=300),
    ]
    sizes = [near for whole in map(float, wholes) for near in (whole, whole + 0.5, *np.nextafter(whole, [0, np.inf]))]
    instance = compile_st(source).instantiate("FB_Computing")
    for value in [*sizes, *np.negative(sizes)]:
        assert instance.scan([float(value)]) == [min(max(int(value), -(2**31)), 2**31 - 1)], value
    assert not instance.warnings


def test_a_nan_that_is_only_passed_on_or_is_not_chosen_is_never_compared():
    def function(a, valid):
        above, whole = a > 1.0, bt.floor(a)
        shared = [bt.where(valid > k, bt.where(above, whole, float(k)), 0.0) for k in (0, 1)]
        looped = bt.loop(3, lambda i, x: bt.where(valid > i, x + bt.where(a < 0.0, 1.0, 2.0), x), 0.0)
        return [abs(a), *shared, looped]

    def stops(valid):
        report = agreed(computing(function, (), ()), {"a": [math.nan, 2.5], "b": [valid, 2]}, program=False)
        return [warning for warning in report.warnings if warning.startswith("st:")]

    assert stops(valid=0) == []
    assert "comparison with NaN" in stops(valid=1)[0]


def test_no_floats_are_compared_with_the_operator_that_twincat_makes_false_for_nan(tmp_path):
    block = computing(lambda a, b: bt.where(a != b, 1.0, 2.0), (), ())
    source, bench = texts(block, tmp_path, stimulus={"a": [math.nan, 1.0, 1.0], "b": [1.0, 1.0, 2.0]})
    assert "<>" not in source + bench
    assert scan_bench(source + bench) == "PASSED: 3 samples"


def test_a_bench_tests_for_nan_only_where_one_is_expected(tmp_path):
    _, bench = texts(Pi(), tmp_path)
    assert not re.search(r"(\S+) = \1\b|NaN", bench)
    source, bench = texts(computing(lambda a: -a, ()), tmp_path, stimulus={"a": [1.0, math.nan]})
    assert "turn the task's floating-point exceptions off" in bench
    assert scan_bench(source + bench) == "PASSED: 2 samples"


@pytest.mark.parametrize(
    ("wrong", "sample"), [(lambda a: a * 0.0 * math.inf, 0), (lambda a: bt.where(a == a, a, 0.0), 1)]
)
def test_a_bench_finds_a_nan_too_many_or_too_few(tmp_path, wrong, sample):
    stimulus = {"a": [1.0, math.nan]}
    _, bench = texts(computing(lambda a: a, ()), tmp_path, stimulus=stimulus)
    source, _ = texts(computing(wrong, ()), tmp_path, stimulus=stimulus)
    assert scan_bench(source + bench) == f"FAILED: in sample {sample}"


@needs_matiec
@pytest.mark.full
@pytest.mark.parametrize("float_name", FLOATS)
def test_matiec_agrees_on_conversions_zeros_and_nan(float_name, tmp_path):
    block = computing(lambda a: [a.astype(int) % 1000, abs(a), bt.where(a != 2.5, 1.0, 2.0)], ())
    sizes = [0.0, 2.5, math.nextafter(256, 0), 2.0**24 + 1, 2.0**31 - 0.5, 2.0**31, 1e30, math.nan]
    stimulus = {"a": [*sizes, *np.negative(sizes)]}
    verified(block, stimulus, on=["st"], plc="matiec", float=float_name, format="float")
    driver = bench_driver("FB_Computing_Test")
    program = matiec_program("".join(texts(block, tmp_path, stimulus=stimulus, float=float_name)), driver)
    assert Driven("the bench", program.command, tmp_path, 2).run(np.zeros((17, 0)))[-1].tolist() == [1, 16]
