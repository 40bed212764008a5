"""The functions on words, against mpmath: no operand may pass a bound, and some must come close to it."""

import hashlib
import itertools
import math
import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import bittrue as bt
from bittrue.host.setup.job import TracedBlock
from bittrue.host.setup.options import CompileOptions
from bittrue.model.evaluation.evaluator import evaluator
from bittrue.model.fixed.functions import DomainError, approximate, cost, costs, curves, exact_range, meaning, slopes
from bittrue.model.fixed.functions.costs import Cost, Unbuilt
from bittrue.model.fixed.functions.estimates import MARGIN
from bittrue.model.fixed.value import TooWide
from bittrue.model.ir.builder import Builder
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.graph import reachable
from bittrue.model.ir.ops import Op
from bittrue.model.tracing.tracer import trace
from support.pipeline_bench import check_engine

mp = mpmath.MPContext()
mp.prec = 160
UNARY = ["sin", "cos", "tan", "exp", "tanh", "log", "log10", "asin", "acos", "atan"]
EXACT = {name: getattr(mp, name) for name in [*UNARY, "sqrt", "hypot", "atan2"]}
EXACT |= {
    "div": mp.fdiv,
    "pow": mp.power,
    "round": mp.nint,
    "floor_divide": lambda a, b: mp.floor(a / b),
    "mod": lambda a, b: a - b * mp.floor(a / b),
}
# An operand is an interval or a constant. Between them, they need each kind of range reduction, and none.
CASES = [
    ("div", (-3, 5), (0.75, 1.25)),
    ("div", (-3, 5), (-40, -0.02)),
    ("div", 1.0, (0.01, 30)),
    ("div", 0.3, (2, 3)),
    ("div", (-3, 5), 0.7),
    ("sqrt", (0, 100)),
    ("sqrt", (0.7, 1.1)),
    ("sin", (-0.5, 0.5)),
    ("sin", (0, 6.28)),
    ("sin", (-200, 200)),
    ("cos", (-1, 2)),
    ("cos", (-200, 200)),
    ("tan", (-1, 1)),
    ("tan", (1.6, 4.68)),
    ("exp", (-1, 1)),
    ("exp", (-100, 5)),
    ("tanh", (-50, 50)),
    ("tanh", (0.5, 2)),
    ("log", (0.5, 2)),
    ("log", (0.01, 200)),
    ("log10", (0.01, 200)),
    ("pow", (0.7, 1.1), 5.2559),
    ("pow", (0, 50), 0.2857),
    ("pow", (-3, 2), 5.0),
    ("pow", (-20, -0.1), -3.0),
    ("pow", (0, 3), (0.5, 2)),
    ("pow", 10.0, (-2, 2)),
    ("hypot", (-3, 3), (-4, 4)),
    ("asin", (-1, 1)),
    ("asin", (-0.5, 0.6)),
    ("acos", (-1, 1)),
    ("atan", (-1, 2)),
    ("atan", (-200, 200)),
    ("atan2", (-2, 2), (-3, 3)),
    ("atan2", (-2, 2), (1, 2)),
    ("atan2", 0.3, (-30, 30)),
]
JUMPING = [
    ("round", (-9, 9)),
    ("mod", (-1, 7), 2 * math.pi),
    ("mod", (-90, 90), 2 * math.pi),
    ("mod", (-9, 9), -0.25),
    ("mod", (-9, 9), (0.3, 2)),
    ("floor_divide", (-1, 2), 0.7),
    ("floor_divide", (-9, 9), 0.1),
    ("floor_divide", (-9, 9), 4.0),
    ("floor_divide", (-9, 9), (-2, -0.3)),
]


def operand(given, bits):
    if isinstance(given, tuple):
        return Unbuilt(bits, math.ceil(given[0] * Fraction(2) ** bits), math.floor(given[1] * Fraction(2) ** bits))
    whole, unit = given.as_integer_ratio()
    return Unbuilt(unit.bit_length() - 1, whole, whole)


def narrow(operands, points):
    """With the most fraction bits that leave no more combinations than that."""
    for bits in range(20, -8, -1):
        words = [operand(one, bits) for one in operands]
        if math.prod(word.high - word.low + 1 for word in words) <= points:
            return words


class Built:
    def __init__(self, name, words, bits, tolerance=None):
        builder = Builder(BINARY64)
        self.name, self.words, self.operands = name, words, [word.on(builder) for word in words]
        self.result, self.bound = approximate(builder, name, self.operands, bits, tolerance)
        self.nodes = reachable([self.result.node])
        self.run = evaluator([one.node for one in self.operands], [self.result.node], BINARY64, {})
        assert self.result.fraction_bits == bits
        assert self.bound < (tolerance or 2.0**-bits)

    def error(self, point):
        (found,) = self.run(point)
        exact = EXACT[self.name](*(mp.ldexp(n, -w.fraction_bits) for n, w in zip(point, self.words, strict=True)))
        error = abs(mp.ldexp(found, -self.result.fraction_bits) - exact)
        assert self.result.low <= found <= self.result.high, point
        assert error <= self.bound + mp.ldexp(1, -130), point
        return error

    def everywhere(self):
        return max(map(self.error, itertools.product(*(range(w.low, w.high + 1) for w in self.words))))

    def attacked(self, count, rng):
        """At the corners, at the ends of segments and octaves, at random, and then all round the worst of those."""

        def inside(word, n):
            return min(max(n, word.low), word.high)

        def pick(word):
            n, places = rng.randint(word.low, word.high), rng.randint(0, (word.high - word.low).bit_length())
            return inside(word, rng.choice([n, n, n >> places, (n >> places << places) - rng.randint(0, 1)]))

        def near(word, n):
            reach = 1 << rng.randint(0, (word.high - word.low).bit_length())
            return inside(word, n + rng.randint(-reach, reach))

        corners = itertools.product(*({w.low, inside(w, 0), inside(w, 1), w.high} for w in self.words))
        points = [*corners, *([pick(word) for word in self.words] for _ in range(count))]
        worst = max((self.error(point), list(point)) for point in points)
        for _ in range(count):
            point = list(map(near, self.words, worst[1]))
            worst = max(worst, (self.error(point), point))
        return worst[0]


def ids(case):
    return "-".join(map(str, case)).replace(" ", "")


@pytest.mark.parametrize("case", CASES, ids=ids)
def test_the_bound_holds_and_is_close(case):
    name, *operands = case
    built = Built(name, [operand(one, 16) for one in operands], 11)
    assert built.attacked(150, random.Random(1)) > 0.45 * built.bound
    assert not any(node.type.kind == "float" or node.op is Op.CALL for node in built.nodes)


@pytest.mark.full
@pytest.mark.parametrize("case", CASES, ids=ids)
def test_the_bound_holds_for_every_narrow_word(case):
    name, *operands = case
    for bits in (4, 13):
        built = Built(name, narrow(operands, 3000), bits)
        assert built.everywhere() > 0.45 * built.bound


@pytest.mark.full
@pytest.mark.parametrize("case", CASES, ids=ids)
def test_the_bound_holds_for_wide_words(case):
    name, *operands = case
    for bits in (18, 26 if name == "hypot" else 36):
        built = Built(name, [operand(one, bits + 2) for one in operands], bits)
        assert built.attacked(300, random.Random(2)) > 0.45 * built.bound


@pytest.mark.parametrize("case", JUMPING, ids=ids)
def test_a_jump_is_where_the_exact_one_is(case):
    name, *operands = case
    for bits in (2, 12):
        built = Built(name, narrow(operands, 400), bits)
        assert built.everywhere() <= (built.bound if name == "mod" else 0)


def random_case(rng):
    name, *operands = rng.choice(CASES + JUMPING)
    words = []
    for one in operands:
        word = operand(one, rng.choice([rng.randint(-2, 8), rng.randint(4, 40)]))
        ends = [rng.choice([end, rng.randint(word.low, max(word.low, word.high))]) for end in word[1:]]
        words.append(Unbuilt(word.fraction_bits, *sorted(ends)) if word.low <= word.high else operand(one, 8))
    bits = rng.choice([rng.randint(-3, 8), rng.randint(4, 24)])
    return (
        name,
        words,
        bits,
        rng.choice([None, None, 2.0**-bits * rng.uniform(0.55, 1), 2.0**-bits * rng.uniform(1, 99)]),
    )


@pytest.mark.parametrize(
    "count", [pytest.param(250, marks=pytest.mark.full), pytest.param(5000, marks=pytest.mark.slow)]
)
def test_every_way_holds_even_where_another_is_cheaper(monkeypatch, request, count):
    rng, true_cost = random.Random(count), costs.cost_of_way
    monkeypatch.setattr(costs, "cost_of_way", lambda *arguments: true_cost(*arguments) and Cost(random.random()))
    request.addfinalizer(costs._sketched.cache_clear)
    random.seed(count)
    for _ in range(count):
        Built(*random_case(rng)).attacked(30, rng)


@pytest.mark.parametrize(
    ("curve", "low", "high"),
    [
        (curves.sine(curves.TURN, 1), 0, 1),
        (curves.exponential(curves.LN2, 4), -1, 1),
        (curves.logarithm(1), 0.5, 3),
        (curves.power(curves.mp.mpf(2.5)), 0.5, 3),
        (curves.power(curves.mp.mpf(-1), -3), -3, -0.5),
        (curves.arcsine(2, 0), -0.9, 0.3),
        (curves.TAN, 2, 4),
        (curves.TANH, -1, 1),
        (curves.TANH, 2, 3),
        (curves.ATAN, -1, 1),
        (curves.ATAN, 3, 9),
    ],
    ids=lambda value: getattr(value, "name", None),
)
@pytest.mark.full
def test_no_derivative_passes_its_bound(curve, low, high):
    own = curves.mp
    found = [list(own.diffs(curve.value, x, 10)) for x in own.linspace(low, high, 21)]
    for order in range(1, 11):
        largest = max(abs(derivatives[order]) for derivatives in found)
        assert largest <= curve.derivative(order, own.mpf(low), own.mpf(high)) * MARGIN


@pytest.mark.parametrize("case", CASES + JUMPING, ids=ids)
def test_ranges_and_slopes_hold(case):
    name, *operands = case
    rng, whole = random.Random(3), [one if isinstance(one, tuple) else (one, one) for one in operands]
    for box in [whole, *([tuple(sorted(rng.uniform(*one) for _ in "ab")) for one in whole] for _ in range(4))]:
        low, high = exact_range(name, *box)
        points = [*itertools.product(*box), *([rng.uniform(*one) for one in box] for _ in range(20))]
        values = [EXACT[name](*map(mp.mpf, point)) for point in points]
        assert low <= min(values) <= max(values) <= high
        assert max(values) - min(values) >= 0.5 * (high - low)
        for (a, at_a), (b, at_b) in itertools.pairwise(zip(points, values, strict=True)):
            moves = [slope * abs(x - y) for slope, x, y in zip(slopes(name, *box), a, b, strict=True) if x != y]
            assert abs(at_a - at_b) <= sum(moves) * (1 + 1e-12)


def test_ranges_may_be_infinite():
    anything, positive = (-math.inf, math.inf), (1.0, math.inf)
    assert exact_range("sin", anything) == exact_range("tanh", anything) == (-1, 1)
    assert exact_range("exp", anything) == exact_range("pow", anything, (2.0, 2.0)) == (0, math.inf)
    assert exact_range("div", anything, positive) == exact_range("pow", anything, (3.0, 3.0)) == anything
    assert exact_range("mod", anything, (2.0, 2.0)) == (0, 2)
    assert exact_range("atan2", anything, anything)[1] == math.nextafter(math.pi, 4)
    assert slopes("div", anything, positive) == (1, math.inf)
    assert slopes("atan2", positive, anything) == (1, 1)


@pytest.mark.parametrize(
    ("name", "operands", "position", "words"),
    [
        ("div", [(1, 2), (-1, 3)], 1, "the divisor ranges from -1 to 3, and so may be 0"),
        ("mod", [(1, 2), (0, 3)], 1, "may be 0"),
        ("sqrt", [(-0.25, 3)], 0, "sqrt ranges from -0.25 to 3"),
        ("log10", [(0, 3)], 0, "log10 .* 0 or below"),
        ("acos", [(0, 1.25)], 0, "beyond -1 to 1"),
        ("tan", [(4, 5)], 0, "odd multiple of pi/2"),
        ("pow", [(-1, 1), 0.5], 0, "whole exponent"),
        ("pow", [(0, 1), -1.0], 0, "exponent above 0"),
    ],
)
def test_a_range_outside_the_domain_is_refused(name, operands, position, words):
    with pytest.raises(DomainError, match=words) as error:
        Built(name, [operand(one, 4) for one in operands], 8)
    assert error.value.operand == position


def test_a_result_that_no_word_holds_is_refused():
    with pytest.raises(TooWide, match="over 64 bits"):
        Built("exp", [operand((0, 1000), 4)], 8)
    with pytest.raises(TooWide):
        cost("sin", [operand((0, 6), 60).on(Builder(BINARY64))], 62)


@pytest.mark.parametrize("case", [("sqrt", (1, 100)), ("log", (0.5, 2)), ("pow", (0.1, 50), 0.3)], ids=ids)
def test_an_operand_that_leaves_its_range_misses_no_table(case):
    name, *operands = case
    built = Built(name, [operand(one, 5) for one in operands], 10)
    word, rest = built.operands[0].node.type, [one.low for one in built.operands[1:]]
    assert all(built.result.node.type.wrap(y) == y for n in range(word.high + 1) for y in built.run([n, *rest]))


def test_a_motor_angle_needs_little():
    angle = operand((0, 2 * math.pi), 36)
    coarse, fine = (cost("sin", [angle.on(Builder(BINARY64))], 16, tolerance) for tolerance in (1e-3, None))
    assert coarse.dsps <= 1
    assert fine.dsps <= 2
    assert coarse.score < fine.score
    assert Built("sin", [angle], 16, 1e-3).attacked(200, random.Random(4)) > 5e-4


def test_the_bits_are_those_of_every_other_machine():
    """A change here changes what users' plans compute."""
    rng, found = random.Random(5), []
    for name, *operands in CASES:
        built = Built(name, [operand(one, 16) for one in operands], 11)
        found += [built.run([rng.randint(word.low, word.high) for word in built.words]) for _ in range(50)]
    assert hashlib.sha256(repr(found).encode()).hexdigest()[:16] == "c085b9695a0c1dc4"


def test_every_function_of_the_language_is_known():
    class Everything(bt.Block):
        x, z = bt.Input(), bt.Input()
        y = bt.Output()

        def step(self):
            x, z = self.x, self.z
            self.y = sum([getattr(bt, name)(x) for name in [*UNARY, "round"]], x**z + x % z + x % 0.3 + x // z)
            self.y += bt.hypot(x, z) + bt.atan2(x, z)

    calls = {meaning(node) for node in reachable(trace(Everything()).graph.roots) if node.op is Op.CALL}
    assert calls == {(name, ()) for name in EXACT.keys() - {"div", "sqrt"}} | {("mod", (0.3,))}


@pytest.mark.full
def test_the_targets_and_the_pipeline_agree_on_every_reduction():
    class Wide(bt.Block):
        x, z = bt.Input(range=(-30, 30)), bt.Input(range=(0.02, 1))
        a, b, c, d, e, f, g, h = (bt.Output() for _ in range(8))

        def step(self):
            x, z = self.x, self.z
            self.a, self.b, self.c, self.d = bt.cos(x), x / z / 99, bt.log(z), z**0.3
            self.e, self.f, self.g, self.h = bt.exp(x - 30), bt.acos(z), bt.atan2(z - 0.5, x), x % z

    rng = np.random.default_rng(6)
    stimulus = {"x": rng.integers(-240, 240, 100) / 8, "z": rng.integers(3, 128, 100) / 128}
    plan = bt.fix(Wide(), stimulus, atol=2e-3, format={"x": "Q6.3", "z": "UQ1.7"})
    report = bt.verify(Wide(), stimulus, on=["python", "c", "st"], fixed=plan, atol=2e-3)
    assert report.ok, str(report)
    traced = TracedBlock(Wide(), CompileOptions(fixed=plan))
    check_engine(traced.graph, traced.design, samples=12)
