import itertools
import math

import numpy as np
import pytest

import bittrue as bt
from bittrue.model.ir.graph import reachable
from bittrue.model.tracing.tracer import trace
from support.agreement import outputs, same_bits
from support.blocks import computing

EDGES = [0.0, -0.0, 1.0, -3.0, 0.1, 1e-45, 5e-324, 3e38, 1.7e308, math.inf, -math.inf, math.nan]


def operations(function):
    return [node.op.name for node in reachable(trace(computing(function, (), ())).graph.roots) if node.args]


CASES = [
    (lambda a, b: a / 4.0, ["MUL"]),
    (lambda a, b: a / 3.0, ["DIV"]),
    (lambda a, b: a / 2.0**-1074, ["DIV"]),
    (lambda a, b: a * 1.0 - 0.0 + -0.0, []),
    (lambda a, b: a * -1.0, ["NEG"]),
    (lambda a, b: a + -b, ["SUB"]),
    (lambda a, b: a - -b, ["ADD"]),
    (lambda a, b: -a * -b, ["MUL"]),
    (lambda a, b: -a * 3.0, ["MUL"]),
    (lambda a, b: abs(-a), ["ABS"]),
    (lambda a, b: a * b + b * a, ["MUL", "ADD"]),
    (lambda a, b: [a * b, a + b][1], ["ADD"]),
    (lambda a, b: a * 0.0, ["MUL"]),
    (lambda a, b: a + 0.0, ["ADD"]),
    (lambda a, b: 0.0 - a, ["SUB"]),
    (lambda a, b: a - a, ["SUB"]),
    (lambda a, b: a == a, ["EQ"]),
    (lambda a, b: a + 1.0 + 2.0, ["ADD", "ADD"]),
    (lambda a, b: np.where(~(a < b), a, b), ["LT", "SELECT"]),
]


@pytest.mark.parametrize(("function", "expected"), CASES)
def test_only_exact_rewrites_are_made(function, expected):
    assert operations(function) == expected


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("function", [function for function, _ in CASES])
def test_rewrites_keep_every_bit(function, dtype):
    with np.errstate(all="ignore"):
        a, b = np.array(list(itertools.product(EDGES, EDGES))).T.astype(dtype)
        expected = function(a, b)
    got = outputs(computing(function, (), ()), {"a": a, "b": b}, float=f"binary{np.finfo(dtype).bits}")["y"]
    assert same_bits(got, expected)


def test_state_that_no_output_needs_is_dropped():
    class Idle(bt.Block):
        y = bt.Output()
        used, unused = bt.State(1.0), bt.State(1.0)

        def step(self):
            self.y = self.used
            self.used, self.unused = self.used * 2, self.unused * 3

    assert [register.name for register in trace(Idle()).graph.registers] == ["used"]


def test_nodes_know_the_users_line_and_variable():
    def function(a):
        doubled = a + a
        return doubled * 3.0

    total = trace(computing(function, ())).graph.results[0].args[0]
    assert (total.name, *total.source) == ("doubled", __file__, function.__code__.co_firstlineno + 1)


def test_an_index_that_is_known_to_be_in_range_is_not_clamped():
    def summing(trips):
        return lambda a, b: bt.loop(trips, lambda i, total: total + bt.take([1.0, 2.0, 4.0], 2 - i), a)

    assert "ILT" not in operations(summing(3))
    assert operations(summing(4)).count("ILT") == 1
    assert outputs(computing(summing(4), (), ()), {"a": [0], "b": 0})["y"].tolist() == [8.0]
