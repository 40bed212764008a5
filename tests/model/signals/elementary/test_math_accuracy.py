"""The math functions' distance from the true values."""

import mpmath
import numpy as np
import pytest

from bittrue.model.ir.floats import BINARY32, BINARY64
from support.math_cases import TRIGONOMETRY_REACH, Draw, cases
from support.math_errors import ULP_LIMITS, estimated_errors, from_numpy, same_bits, true_error, worst_error
from support.math_graphs import call, each_format, float_type


@pytest.mark.full
@each_format
@pytest.mark.parametrize("name", ULP_LIMITS)
def test_error_is_within_the_limit(name, fmt):
    worst = worst_error(name, fmt, cases(name, fmt, 100_000), sample=4000)
    assert worst.error <= ULP_LIMITS[name], worst


@each_format
def test_both_measures_see_a_result_that_is_three_places_off(fmt):
    x = np.array([1.0], float_type(fmt))
    wrong = np.exp(x) + 3 * np.spacing(np.exp(x))
    assert estimated_errors("exp", fmt, wrong, x)[0] > 2
    assert true_error("exp", fmt, float(wrong[0]), 1.0) > 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("exp", 2.0**-8, 105.0),
        ("exp", -(2.0**-8), -105.0),
        ("log", 2.0**-4, 2.0**4),
        *((name, 2.0**-6, TRIGONOMETRY_REACH[32]) for name in ("sin", "cos", "tan")),
        *((name, 2.0**-6, 1.0) for name in ("asin", "acos")),
        *((name, 2.0**-6, 16.0) for name in ("atan", "tanh")),
    ],
)
def test_every_binary32_number_in_the_hard_range(name, low, high):
    first, last = np.array([low, high], np.float32).view(np.uint32).tolist()
    for start in range(first, last + 1, 1 << 20):
        x = np.arange(start, min(start + (1 << 20), last + 1), dtype=np.uint32).view(np.float32)
        errors = estimated_errors(name, BINARY32, call(name, BINARY32, x), x)
        assert errors.max() <= ULP_LIMITS[name], x[errors.argmax()]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_the_binary64_number_nearest_to_every_multiple_of_half_pi(name):
    half_pi = 2 * np.arctan(np.longdouble(1))
    x = (np.arange(1, int(TRIGONOMETRY_REACH[64] / half_pi) + 1) * half_pi).astype(np.float64)
    worst = worst_error(name, BINARY64, (x,))
    assert worst.error <= ULP_LIMITS[name], worst


@each_format
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_a_far_angle_is_off_by_at_most_its_last_place(name, fmt):
    draw = Draw(fmt, 200_000, name)
    x = draw.signs() * draw.octaves(int(np.log2(TRIGONOMETRY_REACH[fmt.width])), draw.digits - 3)
    x = x.astype(float_type(fmt))
    x = x[abs(x) < 2.0 ** (draw.digits - 3)]
    results, true = call(name, fmt, x).astype(float), from_numpy(name, x.astype(float))
    if name == "tan":
        distance = abs(np.sin(np.arctan(results) - np.arctan(true)))
    else:
        distance = abs(results - true)
        assert abs(results).max() <= 1
    assert (distance <= np.spacing(abs(x))).all()


@each_format
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_an_angle_too_coarse_to_mean_anything_gives_nan(name, fmt):
    draw = Draw(fmt, 1000, name)
    x = np.append(draw.signs() * draw.octaves(draw.digits - 3, draw.highest - 1), 2.0 ** (draw.digits - 3))
    assert np.isnan(call(name, fmt, x)).all()


@each_format
def test_results_that_fit_the_format_are_exact(fmt):
    draw = Draw(fmt, 100_000, "exact")
    x = draw.positive().astype(float_type(fmt))
    assert same_bits(call("pow", fmt, x, np.ones_like(x)), x).all()
    octaves = np.arange(draw.lowest, draw.highest)
    assert same_bits(call("pow", fmt, np.full(len(octaves), 2), octaves), np.ldexp(1.0, octaves)).all()
    powers = [(base, k, base**k) for base in range(-99, 100) for k in range(54) if abs(base**k) < 2**draw.digits]
    bases, exponents, expected = np.array(powers).T
    assert (call("pow", fmt, bases, exponents) == expected).all()
    roots = np.arange(4096)
    assert (call("pow", fmt, roots**2, np.full(4096, 0.5)) == roots).all()
    decades = range(-30, 31)
    assert call("log10", fmt, [float(f"1e{k}") for k in decades]).tolist() == list(decades)
    assert call("hypot", fmt, [3, 5, 8], [4, 12, 15]).tolist() == [5, 13, 17]


@each_format
@pytest.mark.parametrize(
    ("name", "arguments", "eighths"),
    [
        ("asin", [1], 2),
        ("acos", [0], 2),
        ("acos", [-1], 4),
        ("atan", [1], 1),
        ("atan2", [7, 7], 1),
        ("atan2", [7, -7], 3),
    ],
)
def test_eighths_of_a_turn_are_correctly_rounded(name, arguments, eighths, fmt):
    with mpmath.workprec(200):
        expected = float_type(fmt)(float(eighths * mpmath.pi / 4))
    assert call(name, fmt, *([argument] for argument in arguments)) == expected
