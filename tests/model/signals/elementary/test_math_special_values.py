"""Zeros, infinities and NaN give what C99's Annex F says, and no valid argument would stop a PLC."""

import numpy as np
import pytest

from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.ops import Type
from bittrue.model.signals import elementary
from bittrue.model.signals.functions import function
from bittrue.model.signals.primitives import where
from support.math_cases import cases, integer_cases, special_cases, within_reach
from support.math_errors import ULP_LIMITS, estimated_errors, from_numpy, same_bits
from support.math_graphs import call, each_format, faults, trace, traced


def offenders(wrong, arguments):
    return np.transpose(arguments)[wrong][:5].tolist()


@each_format
@pytest.mark.parametrize("name", elementary.__all__)
def test_special_values_match_numpy(name, fmt):
    arguments = within_reach(name, fmt, special_cases(name, fmt))
    arguments = [np.where(argument == 0, 0, argument) for argument in arguments]
    results, expected = call(name, fmt, *arguments), from_numpy(name, *arguments)
    right = same_bits(results, expected)
    if name in ULP_LIMITS:
        ordinary = (
            np.isfinite(expected) & (expected != 0) & (np.isfinite(arguments) & np.not_equal(arguments, 0)).all(0)
        )
        right |= ordinary & (estimated_errors(name, fmt, results, *arguments) <= ULP_LIMITS[name])
    assert not offenders(~right, arguments)


@each_format
@pytest.mark.parametrize("name", elementary.__all__)
def test_the_sign_of_a_zero_argument_changes_at_most_the_sign_of_a_zero(name, fmt):
    arguments = special_cases(name, fmt)
    unsigned = [np.where(argument == 0, 0, argument) for argument in arguments]
    np.testing.assert_array_equal(call(name, fmt, *arguments), call(name, fmt, *unsigned))


@each_format
@pytest.mark.parametrize("name", ["sin", "tan", "asin", "atan", "tanh", "round", "sign"])
def test_odd_functions_are_odd_to_the_bit_even_at_zero(name, fmt):
    x = np.append(cases(name, fmt, 5000)[0], 0.0)
    assert same_bits(call(name, fmt, -x), -call(name, fmt, x)).all()


@each_format
def test_atan2_keeps_a_zero_on_the_positive_axis(fmt):
    y = np.array([0.0, -0.0, 0.0, -0.0])
    assert same_bits(call("atan2", fmt, y, [1.0, 1.0, 0.0, 0.0]), y).all()


@each_format
@pytest.mark.parametrize("name", elementary.__all__)
def test_valid_arguments_cause_no_fault(name, fmt):
    arguments = within_reach(name, fmt, tuple(np.hstack([special_cases(name, fmt), cases(name, fmt, 3000)])))
    expected = from_numpy(name, *arguments)
    valid = ~np.isnan(expected) & ~np.isnan(arguments).any(axis=0)
    if name == "floor_divide":
        valid &= arguments[1] != 0
    found = faults(traced(name, fmt), fmt, *arguments)
    assert not offenders(valid & (found["invalid"] | found["division by zero"]), arguments)
    assert not offenders(np.isfinite(expected) & found["overflow"], arguments)


@each_format
@pytest.mark.parametrize("name", ["mod", "floor_divide"])
def test_no_integers_cause_a_fault(name, fmt):
    assert not np.any(list(faults(traced(name, fmt, Type.INT), fmt, *integer_cases(1000)).values()))


@pytest.mark.parametrize(
    ("body", "stops"),
    [
        (lambda x: where(x == 0.0, 0.0, 1.0 / x), False),
        (lambda x: where(x == 0.0, 1.0 / x, 0.0), True),
        (lambda x: where(x == 0.0, 0.0, 1.0 / x) + where(1.0 / x > 2.0, 1.0, 0.0), True),
    ],
)
def test_the_fault_check_skips_only_work_confined_to_the_other_side(body, stops):
    found = faults(trace(function(body), 1, BINARY64), BINARY64, np.zeros(1))
    assert found["division by zero"].tolist() == [stops]
