"""ceil, round, sign, mod and floor_divide give NumPy's bits."""

import numpy as np
import pytest

from bittrue.model.ir.ops import Type
from bittrue.model.signals import elementary
from support.math_cases import cases, integer_cases
from support.math_errors import EXACT, from_numpy, same_bits
from support.math_graphs import arity, call, each_format, evaluate, traced


@each_format
@pytest.mark.parametrize("name", EXACT)
def test_floats_match_numpy(name, fmt):
    arguments = cases(name, fmt, 30_000)
    wrong = ~same_bits(call(name, fmt, *arguments), from_numpy(name, *arguments))
    assert not np.transpose(arguments)[wrong][:5].tolist()


@each_format
@pytest.mark.parametrize("name", EXACT)
def test_integers_stay_integers_and_match_numpy(name, fmt):
    arguments = integer_cases(300_000)[: arity(name)]
    results = evaluate(traced(name, fmt, Type.INT), fmt, *arguments)
    assert results.dtype == np.int32
    np.testing.assert_array_equal(results, from_numpy(name, *arguments))


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("mod", (-7, 3), np.int64(2)),
        ("mod", (-7, 3.0), 2.0),
        ("mod", (7.5, -2), -0.5),
        ("floor_divide", (-7, 2), np.int64(-4)),
        ("floor_divide", (-7.0, 2), -4.0),
        ("floor_divide", (1, 0), np.int64(0)),
        ("sign", (-3,), np.int64(-1)),
        ("sign", (-3.0,), -1.0),
        ("round", (2.5,), 2.0),
        ("exp", (0,), 1.0),
    ],
)
def test_the_result_is_an_integer_only_where_numpy_gives_one(name, arguments, expected):
    assert repr(getattr(elementary, name)(*arguments)) == repr(expected)
