import copy
import math

import numpy as np
import pytest

import bittrue as bt
from support.agreement import outputs, same_bits
from support.blocks import computing

V, M = (3,), (3, 3)
K = np.arange(9.0).reshape(3, 3) - 2.5


def assigned(a, b):
    result = np.zeros_like(a)
    result[0] = b
    result[1:, 1] = a[:2, 2]
    result[2, 0] += a[0, 0]
    return result


def in_place(a):
    result = a.copy()
    for row in result:
        row /= 2
    alias, untouched = result, copy.copy(result)
    alias[1:] += 1
    alias *= 3
    result[result < 0] = 7
    result[0, 0] = 100_000
    return result * result + untouched


EXACT = {
    "in place": (in_place, M),
    "mixed entries": (lambda a: np.stack([a > 0, 100_000, a]) ** 2, ()),
    "signal indices": (lambda a: a[np.argmax(a) - 3] + a[a.argmin()] + np.select([a > 1, a > 0], [a, 2 * a], -1), V),
    "norms": (lambda a: np.linalg.norm(a, 1) + np.linalg.norm(a, np.inf), V),
    "arithmetic": (lambda a, b: (a + b) * (a - 1) / (2.5 - b) + 3 / a, M, V),
    "constants first": (lambda a: (K * a - K) / K + np.float32(0.5) * -a, V),
    "slices": (lambda a: a[::-1, 1] * a[0] + a.T[..., 2] - a[[2, 0, 1], [0, 0, 2]], M),
    "assignment": (assigned, M, V),
    "sqrt, abs": (lambda a: np.sqrt(abs(a)) + np.abs(a), V),
    "clip": (lambda a, b: np.clip(a, -0.5, 0.7) + a.clip(None, b) + np.clip(a, b, 0.2), V, V),
    "where": (lambda a, b: np.where((a > 0) & ~(b >= 0.3) | (a == b), a, b), V, ()),
    "conditions count": (lambda a, b: (a > 0) * b + (a != b) - 2 * (b <= a), V, V),
    "cross": (lambda a, b: np.cross(a, b) + np.cross(K[0], a), V, V),
    "outer": (np.outer, V, V),
    "extremes": (lambda a: np.maximum(a, 0.1).min(axis=0) + np.max(a) + np.minimum(a[0], a[1]), M),
    "any, all": (lambda a: np.any(a > 1, axis=1) ^ np.all(a < 1.5), M),
    "joining": (lambda a, b: np.concatenate([a.ravel(), np.roll(b, 1), np.stack([b, K[0]]).reshape(-1)]), M, V),
    "diagonals": (lambda a, b: np.diag(b) + np.triu(a) + a.diagonal() + np.trace(a), M, V),
    "powers": (lambda a: a**2 + abs(a) ** 0.5 + a**-1, V),
    "rounding": (lambda a: np.floor(a) + np.ceil(3 * a) + np.round(a, 1) + np.sign(a) + np.trunc(5 * a), V),
    "remainders": (lambda a, b: a % b + a // b, V, V),
    "interp": (lambda a: np.interp(a, [-1, 0.2, 1], [3, -1, 2]), V),
    "running sums": (lambda a: np.append(np.cumsum(a), np.diff(a)) + np.polyval([2, -1, 0.5], a[0]), V),
    "angles": (lambda a: np.deg2rad(a) + np.degrees(a), V),
}
CLOSE = {
    "spread": (lambda a: np.linalg.det(a) + a.std() + np.var(a, axis=0, ddof=1), M),
    "products": (lambda a, b: a @ b + b @ a + K @ b + (a @ a.T)[1] + np.dot(b, b), M, V),
    "reductions": (lambda a: a.sum(axis=0) + np.mean(a, axis=1) + np.prod(a) + np.linalg.norm(a), M),
    "solve": (lambda a, b: np.linalg.solve(a, b) + np.linalg.inv(a)[0], M, V),
    "exponentials": (lambda a: np.exp(a) + np.log(abs(a)) + np.log10(abs(a)) + 2**a + abs(a) ** 1.7 + np.tanh(a), ()),
    "circular": (lambda a, b: np.sin(a) + np.cos(a) + np.tan(a) + np.arctan2(a, b) + np.hypot(a, b), (), ()),
    "inverse": (lambda a: np.arcsin(a / 9) + np.arccos(a / 9) + np.arctan(a), ()),
}


def both(function, *shapes):
    generator = np.random.default_rng(1)
    stimulus = {name: generator.normal(size=(25, *shape)) for name, shape in zip("abc", shapes, strict=False)}
    expected = [function(*sample) for sample in zip(*stimulus.values(), strict=True)]
    return outputs(computing(function, *shapes), stimulus)["y"], np.array(expected)


@pytest.mark.parametrize("name", EXACT)
def test_same_bits_as_numpy(name):
    assert same_bits(*both(*EXACT[name]))


@pytest.mark.parametrize("name", CLOSE)
def test_close_to_numpy(name):
    np.testing.assert_allclose(*both(*CLOSE[name]), rtol=1e-11)


def test_sums_run_left_to_right():
    values = [1e16, 1.0, -1e16, 1.0, 1.0, 1e16, 1.0, 1.0, -1e16, 1.0]
    expected = 0.0
    for value in values:
        expected += value
    for function in (np.sum, lambda a: a @ np.ones(10)):
        assert outputs(computing(function, (10,)), {"a": [values]})["y"][0] == expected != math.fsum(values)


def test_solve_pivots():
    stimulus = {"a": [[[0.0, 2.0], [4.0, 1.0]]], "b": [[6.0, 7.0]]}
    assert outputs(computing(bt.solve, (2, 2), (2,)), stimulus)["y"].tolist() == [[1.0, 3.0]]


def test_integers_wrap_and_divide_as_numpy_int32():
    a = np.array([2**31 - 1, -(2**31), 7, -7, 123456789], np.int32)
    b = np.array([2, 3, -2, 2, 1000], np.int32)

    def function(a, b):
        return np.stack([a + b, a - b, a * b, a // b, a % b, -a, abs(a)], axis=-1)

    for float_name in ("binary32", "binary64"):
        got = outputs(computing(function, (), (), dtype=int), {"a": a, "b": b}, float=float_name)["y"]
        assert got.dtype == np.int32
        assert np.array_equal(got, function(a, b))


def test_binary32_rounds_every_operation():
    a, b = np.random.default_rng(2).normal(size=(2, 200)).astype(np.float32)

    def function(a, b):
        return np.sqrt(abs(a * 0.1 + b)) / (a - b)

    assert same_bits(outputs(computing(function, (), ()), {"a": a, "b": b}, float="binary32")["y"], function(a, b))


def test_a_nan_passes_from_the_first_argument_and_is_ignored_in_the_second():
    block = computing(lambda a, b: [bt.minimum(a, b), bt.maximum(a, b), bt.clip(a, b, 5.0)], (), ())
    got = outputs(block, {"a": [math.nan, 1.0], "b": [1.0, math.nan]})["y"]
    assert same_bits(got, [[math.nan] * 3, [1.0] * 3])


def test_take_truncates_and_clamps():
    stimulus = {"a": [-5.0, 0.9, 1.0, 2.7, 1e30, math.nan], "b": [10.0, 20.0, 30.0]}
    block = computing(lambda a, b: [bt.take(b, a), bt.take([1.5, 2.5, 3.5], a), bt.take(K, a, axis=1)[2]], (), V)
    positions = [0, 0, 1, 2, 2, 0]
    assert outputs(block, stimulus)["y"].tolist() == [[10.0 + 10 * k, 1.5 + k, K[2, k]] for k in positions]


def test_plain_numbers_get_plain_answers_with_the_same_bits():
    assert type(bt.exp(2.0)) is float
    assert bt.exp(2.0) == outputs(computing(bt.exp, ()), {"a": [2.0]})["y"][0]
    assert isinstance(bt.clip(np.array([-3.0, 3.0]), -1, 1), np.ndarray)
