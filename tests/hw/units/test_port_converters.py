"""The converters between floats and fixed-point words, with a new format in every cycle."""

import numpy as np
import pytest

from bittrue.hw.units.fixed import FromFixed, ToFixed
from bittrue.model.ir.floats import BINARY32, BINARY64, FloatFormat
from support.unit_bench import Bench
from support.unit_bench_cases import all_of, patterns, rounding_cases
from support.unit_bench_oracle import decode, encode, to_double, to_signed

COUNT = 2**20
BUILDS = pytest.mark.parametrize(
    ("fmt", "width"),
    [(FloatFormat(3, 4), 13), (FloatFormat(5, 6), 2), (BINARY32, 64), (BINARY64, 32), (BINARY64, 64)],
    ids=lambda value: getattr(value, "name", value),
)


def convert(converter, **columns):
    flushed = {name: np.pad(column, (0, converter.DELAY)) for name, column in columns.items()}
    return {name: column[converter.DELAY :] for name, column in Bench(converter).run(**flushed).items()}


@BUILDS
@pytest.mark.full
def test_from_fixed(fmt, width):
    rng = np.random.default_rng(width)
    if width < 16:
        words, fraction_bits = all_of(np.arange(2**width), np.arange(width))
    else:
        words, fraction_bits = patterns(rng, COUNT, width), rng.integers(0, width, COUNT)
    words = to_signed(words, width)

    results = convert(FromFixed(fmt, width), word=words, fraction_bits=fraction_bits)["result"]

    np.testing.assert_array_equal(results, encode(fmt, np.ldexp(to_double(fmt, words), -fraction_bits)))


def values_and_formats(fmt, width):
    if width < 16:
        return all_of(np.arange(2**fmt.width), np.arange(width), np.arange(1, width + 1))
    rng = np.random.default_rng(width)
    fraction_bits, total_bits = rng.integers(0, width, COUNT), rng.integers(1, width + 1, COUNT)
    return rounding_cases(rng, fmt, width, fraction_bits, total_bits), fraction_bits, total_bits


@BUILDS
@pytest.mark.full
def test_to_fixed_rounds_and_then_saturates(fmt, width):
    values, fraction_bits, total_bits = values_and_formats(fmt, width)
    with np.errstate(over="ignore"):
        rounded = np.rint(np.ldexp(decode(fmt, values), fraction_bits))
    lowest = -1 << (total_bits - 1)
    below, above, nan = rounded < lowest, -rounded <= lowest, np.isnan(rounded)
    inside = np.where(below | above | nan, 0, rounded).astype(np.int64)

    outputs = convert(ToFixed(fmt, width), value=values, fraction_bits=fraction_bits, total_bits=total_bits)

    np.testing.assert_array_equal(
        to_signed(outputs["word"], width), np.select([below, above], [lowest, ~lowest], inside)
    )
    np.testing.assert_array_equal(outputs["saturated"], below | above)
    np.testing.assert_array_equal(outputs["nan"], nan)
