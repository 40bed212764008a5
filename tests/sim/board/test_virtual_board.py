import math

import numpy as np
import pytest

import bittrue as bt
from support.agreement import same_bits
from support.blocks import computing


@pytest.mark.slow
@pytest.mark.parametrize("float_name", ["binary32", "binary64"])
def test_the_whole_math_library_in_gateware(float_name):
    unary = "exp log log10 sin cos tan asin acos atan tanh floor ceil round sign sqrt"

    def every(a, b):
        pairs = [a**b, bt.atan2(a, b), bt.hypot(a, b), a % b, a % math.tau, a // b]
        return [*(getattr(bt, name)(a) for name in unary.split()), *pairs]

    generator = np.random.default_rng(0)
    values = generator.normal(size=(2, 300)) * 10.0 ** generator.choice([0, 0, 0, 1, 3, -3, 25, -40], (2, 300))
    values[:, :25] = np.reshape(np.meshgrid(*[[0.0, -1.0, math.inf, -math.inf, math.nan]] * 2), (2, 25))
    assert bt.hil(
        computing(every, (), ()), dict(zip("ab", values, strict=True)), float=float_name, format="float"
    ).exact


@pytest.mark.slow
def test_tables_of_10_000_entries_in_rom():
    generator = np.random.default_rng(1)
    grids, values = [np.linspace(-3, 3, 10_000), np.sort(generator.normal(size=10_000))], generator.normal(size=10_000)
    report = bt.hil(computing(lambda a: [bt.interp(a, grid, values) for grid in grids], ()), steps=200, format="float")
    assert report.ok
    board = report.traces["fpga"]
    assert same_bits(board["y"].T, [np.interp(board["a"], grid, values) for grid in grids])
