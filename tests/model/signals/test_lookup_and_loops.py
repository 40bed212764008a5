import math
import tempfile

import numpy as np
import pytest
from loops import Fir, Kepler
from scipy.interpolate import RegularGridInterpolator
from scipy.signal import lfilter

import bittrue as bt
from bittrue.hw.small.assembler import image_of
from bittrue.model.ir.graph import bodies, reachable
from bittrue.model.ir.ops import Op
from bittrue.model.tracing.tracer import trace
from support.agreement import outputs, same_bits
from support.blocks import computing


def grid(kind, count):
    if kind == "even":
        return np.linspace(-1.3, 2.9, count)
    return np.cumsum(np.random.default_rng(count).uniform(0.01, 1, count)) / count * 8 - 1


def probing(points):
    """Breakpoints, their neighbours, the spaces between, and both sides beyond."""
    generator = np.random.default_rng(0)
    some = np.concatenate([points[[0, -1]], generator.choice(points, 40)])
    return np.concatenate([some, np.nextafter(some, 9), np.nextafter(some, -9), generator.uniform(-3, 5, 60)])


def table_reads(points):
    graph = trace(computing(lambda a: bt.interp(a, points, points**2), ())).graph
    return sum(node.op is Op.TABLE for node in reachable(graph.roots))


@pytest.mark.parametrize("count", [2, 3, 26, 10_000])
@pytest.mark.parametrize("kind", ["even", "uneven"])
def test_interp_equals_numpy(kind, count):
    points, values = grid(kind, count), np.random.default_rng(1).normal(size=count)
    x = np.append(probing(points), [math.inf, -math.inf, math.nan])
    block = computing(lambda a: bt.interp(a, points, values), ())
    assert same_bits(outputs(block, {"a": x})["y"], np.interp(x, points, values))


@pytest.mark.full
@pytest.mark.parametrize("kind", ["even", "uneven"])
def test_interp_hits_its_breakpoints_in_binary32(kind):
    points, values = grid(kind, 10_000), np.random.default_rng(1).normal(size=10_000).astype(np.float32)
    block = computing(lambda a: bt.interp(a, points, values), ())
    assert same_bits(outputs(block, {"a": points[::37]}, float="binary32")["y"], values[::37])


def test_an_even_grid_costs_the_same_at_any_size_and_an_uneven_one_its_logarithm():
    assert table_reads(grid("even", 10)) == table_reads(grid("even", 10_000)) == 4
    assert [table_reads(grid("uneven", 2**k)) for k in (4, 8, 13)] == [6, 10, 15]


def test_interp_extrapolates_and_takes_signals_as_values():
    block = computing(lambda a, b: [bt.interp(a, [0, 1, 3], v, extrapolate=True) for v in (b, [1, 2, 0])], (), (3,))
    assert outputs(block, {"a": [-2, 0.5, 3, 5], "b": [1, 2, 0]})["y"].T.tolist() == [[-1, 1.5, 0, -2]] * 2


@pytest.mark.full
@pytest.mark.parametrize("extrapolate", [False, True])
@pytest.mark.parametrize("shape", [(2, 11), (100, 100)])
def test_interp2_matches_scipy(shape, extrapolate):
    rows, columns = grid("uneven", shape[0]), grid("even", shape[1])
    values = np.random.default_rng(2).normal(size=shape)
    x, y = probing(rows), probing(columns)[::-1]
    block = computing(lambda a, b: bt.interp2(a, b, rows, columns, values, extrapolate=extrapolate), (), ())
    at = (x, y) if extrapolate else (np.clip(x, *rows[[0, -1]]), np.clip(y, *columns[[0, -1]]))
    expected = RegularGridInterpolator((rows, columns), values, bounds_error=False, fill_value=None)(at)
    np.testing.assert_allclose(outputs(block, {"a": x, "b": y})["y"], expected, rtol=1e-10, atol=1e-12)


def test_interp2_goes_along_the_first_dimension_first():
    (a, b), (c, d) = values = np.random.default_rng(3).normal(size=(2, 2))
    x, y = np.random.default_rng(4).random((2, 100))
    got = outputs(computing(lambda x, y: bt.interp2(x, y, [0, 1], [0, 1], values), (), ()), {"a": x, "b": y})["y"]

    def between(start, stop, fraction):
        return start + fraction * (stop - start)

    assert same_bits(got, between(between(a, c, x), between(b, d, x), y))
    assert not same_bits(got, between(between(a, b, y), between(c, d, y), x))


def test_a_rolled_fir_matches_scipy():
    result = outputs(Fir(), "random", steps=100)
    np.testing.assert_allclose(result["y"], lfilter(Fir().taps, 1, result["x"]), atol=1e-14)


def test_newtons_method_solves_keplers_equation():
    result = outputs(Kepler(), "random", steps=20)
    anomaly = result["eccentric_anomaly"]
    np.testing.assert_allclose(anomaly - 0.3 * np.sin(anomaly), result["mean_anomaly"], atol=1e-14)


def test_loops_nest_and_carry_tuples():
    def function(a):
        def outer(i, carried):
            x, y = carried
            return y, bt.loop(3, lambda j, total: total + i * j * a, x)

        return bt.loop(4, outer, (1.0, a))

    x, y = 1.0, 0.5
    for i in range(4):
        x, y = y, x + sum(i * j * 0.5 for j in range(3))
    assert outputs(computing(function, ()), {"a": [0.5]})["y"].tolist() == [[x, y]]


def test_invariant_work_stands_outside_its_loop():
    graph = trace(computing(lambda a: bt.loop(9, lambda i, x: x + bt.sqrt(a) / 3.0, 0.0), ())).graph
    _, body = bodies(reachable(graph.roots)).values()
    assert [node.op for node in body if node.args] == [Op.ADD]


def test_a_very_long_step_gets_a_short_bench(tmp_path):
    block = computing(lambda a: bt.loop(1000, lambda i, x: bt.loop(800, lambda j, y: y * 0.5 + a, x), a), ())
    with pytest.warns(bt.BittrueWarning, match="hold the first [1-4] of 60 samples"):
        bt.export(block, "python", tmp_path, stimulus="sine")


def test_size_does_not_grow_with_trips(tmp_path):
    def sizes(block):
        folder = tempfile.mkdtemp(dir=tmp_path)
        lines = [len(path.read_text().splitlines()) for path in bt.export(block, "python,st", folder, steps=1)]
        return len(image_of(trace(block).graph).instructions), lines

    assert sizes(bt.Turbofan(substeps=2)) == sizes(bt.Turbofan(substeps=100_000))
    assert sizes(Fir(taps=np.arange(8)))[0] == sizes(Fir(taps=np.arange(800)))[0]
