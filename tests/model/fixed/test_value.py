"""Fixed-point operations against exact fractions, for every operand of small words."""

import itertools
import math
import random
from fractions import Fraction

import pytest

from bittrue.model.evaluation.evaluator import evaluator
from bittrue.model.fixed import value
from bittrue.model.ir.builder import Builder
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.ops import Op


def test_each_operation_is_exact_and_stays_in_its_range():
    rng = random.Random(1)
    for _ in range(60):
        builder = Builder(BINARY64)
        ranges = [sorted(rng.sample(range(-9, 10), 2)) for _ in range(2)]
        a, b = (value.Fixed(builder.leaf(Op.INPUT, value.word_for(*r)), rng.randint(-2, 4), *r) for r in ranges)
        bits, ends = rng.randint(-4, 5), sorted(rng.sample(range(-9, 10), 2))
        made = [
            value.add(builder, a, b),
            value.subtract(builder, a, b),
            value.multiply(builder, a, b),
            value.multiply(builder, a, a),
            value.rounded(builder, a, bits),
            value.rounded(builder, a, bits, nearest=True),
            value.saturated(builder, a, *ends),
            value.select(builder, a, b, value.less(builder, a, b)),
        ]
        run = evaluator([a.node, b.node], [one.node for one in made], BINARY64, {})
        for m, n in itertools.product(range(a.low, a.high + 1), range(b.low, b.high + 1)):
            x, y, step = m * Fraction(a.step), n * Fraction(b.step), Fraction(2) ** -bits
            down, near = math.floor(x / step) * step, math.floor(x / step + Fraction(1, 2)) * step
            held = min(max(m, ends[0]), ends[1]) * Fraction(a.step)
            words = run([m, n])
            found = [word * Fraction(one.step) for word, one in zip(words, made, strict=True)]
            assert found == [x + y, x - y, x * y, x * x, down, near, held, min(x, y)]
            assert all(one.low <= word <= one.high for word, one in zip(words, made, strict=True))


def test_a_value_over_64_bits_is_refused():
    with pytest.raises(value.TooWide, match="needs 65 bits"):
        value.word_for(-1, 2**63)
