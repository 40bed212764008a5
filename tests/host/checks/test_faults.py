"""Wraps, indices out of bounds and swallowed NaNs."""

import math
import warnings

import numpy as np
import pytest

import bittrue as bt
from bittrue.model.ir.graph import reachable
from bittrue.model.ir.ops import Op
from bittrue.model.tracing.tracer import trace

NAN = math.nan
TABLE = np.array([10.0, 20.0, 30.0])


def block_of(compute, dtype=float):
    class Computing(bt.Block):
        u = bt.Input(dtype=dtype)
        y = bt.Output()

        def step(self):
            self.y = compute(self.u)

    return Computing()


def ran(block, stimulus, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bt.BittrueWarning)
        return bt.run(block, stimulus, **options)


def two(u):
    return bt.array([u * 1.0, u * 2.0])


def written(k):
    entries = bt.zeros((2, 3))
    entries[1, k] = 5.0
    return entries


# The words, the type of the input, a harmless input, one that is not, and the computation.
FAULTS = {
    "product": ("wraps", int, 46340, 46341, lambda u: u * u),
    "sum": ("wraps", int, 0, 1, lambda u: u + (2**31 - 1)),
    "negation": ("wraps", int, 1 - 2**31, -(2**31), lambda u: abs(u)),
    "quotient": ("wraps", int, 1 - 2**31, -(2**31), lambda u: u // -1),
    "wrap that is compared": ("wraps", int, 3, 70_000, lambda u: u * u > 0),
    "wrap in a loop": ("wraps", int, 10, 1000, lambda u: bt.loop(4, lambda i, n: n * u, u)),
    "wrap of constants": ("wraps", int, 0, 1, lambda u: bt.where(u > 0, bt.array(70_000) * 70_000, 0)),
    "conversion": ("saturates", float, 2e9, 3e9, lambda u: u.astype(int)),
    "conversion below": ("saturates", float, -(2.0**31), -math.inf, lambda u: u.astype(int)),
    "two conversions": ("saturates", float, 1.0, 3e9, lambda u: u.astype(int) < (2 * u).astype(int)),
    "floor division": ("divided by zero", int, 2, 0, lambda u: 7 // u),
    "remainder": ("divided by zero", int, 2, 0, lambda u: 7 % u),
    "index": ("out of bounds", int, 2, 3, lambda u: bt.array(TABLE)[u]),
    "negative index": ("out of bounds", int, -3, -4, lambda u: bt.array(TABLE)[u]),
    "index of signals": ("out of bounds", int, 1, 2, lambda u: two(u)[u]),
    "index of one entry": ("out of bounds", int, 0, 1, lambda u: two(u)[:1][u]),
    "index of rows": ("out of bounds", int, 1, 2, lambda u: bt.array(np.ones((2, 5)))[u]),
    "index that is written": ("out of bounds", int, -3, 3, written),
    "second index": ("out of bounds", int, 1, 2, lambda u: bt.array(np.ones((5, 2)))[u, u]),
    "np.take": ("out of bounds", int, 4, 5, lambda u: np.take(bt.array(np.ones((2, 5))), u, axis=1)),
    "index in a loop": ("out of bounds", int, 0, 1, lambda u: bt.loop(3, lambda i, s: s + bt.array(TABLE)[i + u], 0)),
    "maximum": ("swallowed", float, 1.0, -1.0, lambda u: np.maximum(0.5, np.sqrt(u))),
    "minimum": ("swallowed", float, 1.0, NAN, lambda u: bt.minimum(0.5, u)),
    "constant NaN": ("swallowed", float, 0.0, 1.0, lambda u: bt.where(u > 0, bt.maximum(0.5, NAN), 0.0)),
    "limit": ("swallowed", float, 1.0, NAN, lambda u: bt.clip(3.0, 0.0, u)),
    "max": ("swallowed", float, 1.0, NAN, lambda u: bt.array([1.0, u]).max()),
    "argmax": ("swallowed", float, 1.0, NAN, lambda u: bt.array([1.0, u]).argmax()),
    "choice": ("swallowed", float, 1.0, NAN, lambda u: bt.where(u > 0, 1.0, 2.0)),
    "condition": ("swallowed", float, 1.0, NAN, lambda u: u <= 0),
    "to bool": ("swallowed", float, 1.0, NAN, lambda u: u.astype(bool)),
    "to int": ("swallowed", float, 1.0, NAN, lambda u: u.astype(int)),
    "take": ("swallowed", float, 1.0, NAN, lambda u: bt.take(TABLE, u)),
    "NaN in a loop": (
        "swallowed",
        float,
        5.0,
        1.0,
        lambda u: bt.loop(3, lambda i, m: bt.maximum(m, (u - i) ** 0.5), 0),
    ),
    "sin": ("too large", float, 1e3, 1e14, bt.sin),
    "cos": ("too large", float, 1e3, 1e14, bt.cos),
    "tan": ("too large", float, 1e3, 1e14, bt.tan),
}


@pytest.mark.parametrize("float_name", ["binary64", pytest.param("binary32", marks=pytest.mark.full)])
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_not_ok_and_has_its_sample_and_line(name, float_name):
    words, dtype, harmless, harmful, compute = FAULTS[name]
    block = block_of(compute, dtype)
    assert bt.run(block, {"u": [harmless]}, float=float_name).ok
    got = ran(block, {"u": [harmless, harmless, harmful, harmful]}, float=float_name)
    said = [message for message in got.warnings if words in message]
    assert not got.ok
    assert len(said) == 1
    assert "at sample 2" in said[0]
    assert "test_faults.py, line" in said[0]


@pytest.mark.full
@pytest.mark.parametrize("name", FAULTS)
def test_on_the_side_not_taken_it_is_nothing(name):
    _, dtype, harmless, harmful, compute = FAULTS[name]
    block = block_of(lambda u: bt.where(np.isnan(u) if math.isnan(harmful) else u == harmful, 0, compute(u)), dtype)
    assert bt.run(block, {"u": [harmless, harmful, harmless]}).ok


@pytest.mark.parametrize(
    ("compute", "values", "dtype"),
    [
        (lambda u: np.where(np.isnan(u), 0.0, np.maximum(0.5, u)), [NAN, 1.0], float),
        (lambda u: np.where(np.isfinite(u) & (u > 0), u, 0.0), [NAN, math.inf, 1.0], float),
        (lambda u: np.where((u > 5) | np.isinf(u) | (u != u), 0.0, u), [NAN, math.inf, 1.0], float),
        (lambda u: np.isnan(np.clip(np.interp(u, np.arange(9.0), np.arange(9.0)), 0, 1)), [NAN, 1e300, 1.0], float),
        (lambda u: np.isnan(np.maximum(u, 0.5) + np.sign(u) + np.trunc(u)), [NAN, 1.0], float),
        (lambda u: np.isnan(np.exp(u) + np.tanh(u) + np.log(u) + u % 3 + np.round(u)), [NAN, 1e300, 2.0], float),
        (lambda u: np.clip(u.astype(int), -5, 5), [3e9, -3e9, 2.5], float),
        (lambda u: u % 7 + u % -5, [1 - 2**31, 2**31 - 1], int),
        (lambda u: (u + 100) - 200, [2**31 - 1], int),
        (lambda u: np.take(bt.array(TABLE), u, mode="clip"), [-1, 7], int),
    ],
)
def test_what_is_asked_for_or_comes_out_right_is_ok(compute, values, dtype):
    got = bt.run(block_of(compute, dtype), {"u": values})
    with np.errstate(all="ignore"):
        expected = [np.asarray(compute(np.array(value))).item() for value in values]
    assert (got.ok, got["y"].tolist()) == (True, expected)


def test_take_clamps():
    got = bt.run(block_of(lambda u: bt.take(TABLE, u)), {"u": [-1, 7, 1e12, -math.inf]})
    assert (got.ok, got["y"].tolist()) == (True, [10, 30, 30, 10])


@pytest.mark.full
@pytest.mark.parametrize(("float_name", "error"), [("binary32", 2.0**-12), ("binary64", 2.0**-26)])
@pytest.mark.parametrize("function", [np.sin, np.cos, np.tan])
def test_any_angle_is_right_or_not_ok(function, float_name, error):
    angles = (10 ** np.random.default_rng(0).uniform(0, 17, 60)).astype(f"float{float_name[-2:]}").astype(float)
    with bt.connect(block_of(function), target="python", float=float_name) as dut, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for angle in angles:
            got = dut.run({"u": [angle]})
            assert got.ok == math.isclose(got["y"][0], function(angle), rel_tol=error, abs_tol=error)


def test_a_delay_line_has_bounds():
    class Echo(bt.Block):
        ago = bt.Input(dtype=int)
        y = bt.Output()
        past = bt.DelayLine(4, [0.0, 0.0])

        def step(self):
            self.past.push([self.t, 1.0])
            self.y = self.past[self.ago]

    assert bt.run(Echo(), {"ago": [0, 3, -4]}).ok
    for ago in (4, -5):
        assert "out of bounds at sample 1" in ran(Echo(), {"ago": [0, ago]}).warnings[0]


def test_a_fault_in_a_part_names_it_unless_the_part_stands_still():
    floor = block_of(lambda u: bt.maximum(0.5, u))
    wires = {"floor.u": "u", "floor.enable": "on", "y": "floor"}
    inputs = {"u": bt.Input(), "on": bt.Input(dtype=bool)}
    diagram = bt.Diagram.of({"floor": floor}, wires, inputs=inputs, outputs=["y"])
    assert bt.run(diagram, {"u": [1, NAN], "on": [1, 0]}).ok
    assert "in the part floor" in ran(diagram, {"u": [1, NAN], "on": 1}).warnings[0]


@pytest.mark.parametrize("substeps", [1, 3])
def test_a_fault_in_a_derivative_is_found(substeps):
    class Tank(bt.Block):
        u = bt.Input()
        y = bt.Output()
        x = bt.State(0.0)

        def step(self):
            self.y = self.x

        def derivative(self):
            return {"x": bt.maximum(0.0, bt.sqrt(self.u - self.t))}

    got = ran(Tank(substeps=substeps), {"u": 0.55}, steps=9)
    assert not got.ok
    assert "swallowed at sample 5" in got.warnings[0]


@pytest.mark.parametrize("statement", ["y = v(u);", "v(u) = 5; y = sum(v);"])
def test_matlabs_indices_are_whole_and_start_at_one(statement):
    block = bt.MatlabFunction(code=f"function y = f(u)\nv = [10 20 30];\n{statement}\nend")
    assert bt.run(block, {"u1": [1, 2, 3]}).ok
    for index in (0, 1.5, 4):
        assert "out of bounds at sample 1" in ran(block, {"u1": [1, index]}).warnings[-1]


@pytest.mark.parametrize("inputs", [{"u1": [NAN], "u2": [1.0]}, {"u1": [1.0], "u2": [NAN]}])
def test_a_nan_that_min_max_passes_over_is_not_ok(inputs):
    got = ran(bt.MinMax(), inputs)
    assert (got["y"].tolist(), got.ok) == ([1.0], False)


def test_a_connection_tells_a_fault_once_and_keeps_it():
    class Counting(bt.Block):
        y = bt.Output(dtype=int)
        n = bt.State(1, dtype=int)
        unread = bt.State(2**30, dtype=int)

        def step(self):
            self.y = self.n = self.n * 3
            self.unread *= 2

    with bt.connect(Counting(), target="python") as dut:
        assert dut.run(steps=19).ok
        with pytest.warns(bt.BittrueWarning, match="wraps at sample 19") as caught:
            for _ in range(3):
                dut.step()
        assert len(caught) == 1
        assert not dut.run(steps=3).ok
    assert not dut.trace.ok
    assert not dut.report().in_range


def test_a_report_is_not_in_range():
    report = bt.verify(block_of(lambda u: np.maximum(0.5, np.sqrt(u))), {"u": [1, -1, 4]}, on="python")
    (cause,) = report.faults
    assert (report.exact, report.in_range, report.ok) == (True, False, False)
    assert (cause.kind, cause.sample, cause.file) == ("swallowed_nan", 1, __file__)
    assert cause.message in str(report)


def test_exports_and_hardware_have_no_checks():
    checked = trace(block_of(lambda u: bt.array(TABLE)[u] + bt.sin(u) + 7 // u, int))
    assert Op.CHECK in {node.op for node in reachable(checked.watched.roots)}
    assert Op.CHECK not in {node.op for node in reachable(checked.graph.roots)}
