"""Each operation on words, as a graph and on plain values, against NumPy's own or against exact fractions."""

import itertools
import math
import operator
import random
from fractions import Fraction

import numpy as np
import pytest

import bittrue as bt
from bittrue.model.evaluation.evaluator import evaluator
from bittrue.model.evaluation.faults import Tainted, tainting, untainted
from bittrue.model.ir.builder import Builder
from bittrue.model.ir.floats import BINARY32, BINARY64
from bittrue.model.ir.ops import Op, Type
from bittrue.model.signals import scalars
from bittrue.model.signals.dtypes import type_of_dtype
from bittrue.model.signals.signal import Signal, data_of

WORDS = [np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32, np.uint64, np.int64]
BITS = [operator.and_, operator.or_, operator.xor, operator.lshift, operator.rshift]
DIVISIONS = [operator.floordiv, operator.mod]
BINARY = [operator.add, operator.sub, operator.mul, operator.lt, operator.ge, operator.eq, *BITS, *DIVISIONS]


def edges(type_):
    some = [0, 1, 2, 7, -1, -2, -7, type_.bits - 1, type_.bits, 0x5A5A5A5A5A5A5A5B, type_.low, type_.high]
    return sorted({type_.wrap(n) for n in some})


def guarded(node, meaning):
    """Also holds the language to what it promises the targets."""
    run = tainting(node, meaning)

    def checked(*operands):
        *_, b = numbers = list(map(untainted, operands))
        if node.op in (Op.IDIV, Op.IREM):
            assert b != 0 and numbers != [node.type.low, -1]
        if node.op in (Op.SHL, Op.SHR):
            assert 0 <= b < node.type.bits and node.args[1].type is Type.INT
        return run(*operands)

    return checked


def computed(function, types, cases, fmt=BINARY64):
    """The result's type, and for each case its value and the kind of its fault."""
    builder = Builder(fmt)
    builder.checked = True
    leaves = [builder.leaf(Op.INPUT, type_) for type_ in types]
    with scalars.building(builder):
        root = scalars.node_of(data_of(function(*(Signal(leaf, leaf.type is Type.INT) for leaf in leaves))))
    run, found = evaluator(leaves, [root], fmt, {}, guarded), []
    for case in cases:
        (result,) = run(case)
        found.append((untainted(result), result.fault.check.kind if type(result) is Tainted else None))
        if fmt == BINARY64:
            plain = data_of(function(*(Signal(one, type(one) is int) for one in map(scalars.constant, case, types))))
            assert (scalars.type_of(plain), scalars.number_of(plain)) == (root.type, found[-1][0]), case
    return root.type, found


def assert_as_numpy(function, dtypes, cases, fault=lambda *_: None):
    with np.errstate(all="ignore"):
        expected = function(*(np.array(column, dtype) for column, dtype in zip(zip(*cases), dtypes)))  # noqa: B905
    type_, found = computed(function, list(map(type_of_dtype, dtypes)), cases)
    assert type_ is type_of_dtype(expected.dtype), (function, dtypes)
    for case, got, value in zip(cases, found, expected.tolist(), strict=True):
        assert got == (value, fault(*case)), (function, dtypes, case)


MIXED = [(np.uint8, np.int8), (np.int16, np.uint32), (np.uint64, np.uint8), (np.int64, np.uint64)]


@pytest.mark.parametrize(
    "pairs",
    [
        [(np.uint8, np.uint8), (np.int64, np.int64), *MIXED[::3]],
        pytest.param(list(itertools.product(WORDS, repeat=2)), marks=pytest.mark.full),
    ],
    ids=["some", "all"],
)
def test_two_words_give_numpys_type_and_value(pairs):
    for dtypes, function in itertools.product(pairs, [*BINARY, np.minimum]):
        cases = list(itertools.product(*(edges(type_of_dtype(dtype)) for dtype in dtypes)))
        if np.result_type(*dtypes) == np.float64 and function in BITS:
            with pytest.raises(bt.BlockError, match="cannot mix 64 unsigned bits"):
                computed(function, list(map(type_of_dtype, dtypes)), [])
        elif np.result_type(*dtypes) == np.float64 and function in DIVISIONS:
            assert_as_numpy(function, dtypes, [(a, b) for a, b in cases if abs(a) < 8 and 0 < abs(b) < 8])
        else:
            assert_as_numpy(
                function, dtypes, cases, lambda _, b, f=function: "domain" if f in DIVISIONS and not b else None
            )


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.uint64])
def test_a_word_and_a_constant_give_numpys_type_and_value(dtype):
    type_ = type_of_dtype(dtype)
    cases = [(n,) for n in edges(type_)]
    for function, constant in itertools.product(BINARY, [3, 8, type_.high, type_.wrap(-3), np.uint8(5)]):
        assert_as_numpy(lambda x, f=function, c=constant: f(x, c), [dtype], cases)
        assert_as_numpy(lambda x, f=function, c=constant: f(c, x), [dtype], [case for case in cases if case[0]])
    for function in (
        *(operator.neg, operator.invert, abs, np.sign, np.square, np.bitwise_count),
        *(lambda x: x**5, lambda x: x < -(2**70), lambda x: x == 2**64, lambda x: x > -1, lambda x: x / 300),
        *(lambda x: x + np.int64(200), lambda x: x + (x > 1) * 200, lambda x: x * np.where(x > 1, 200, 3)),
        *(lambda x: x + (x > 1), lambda x: np.where(x & 1, x, 200), lambda x: x.astype(np.int16), lambda x: x * 0.5),
    ):
        assert_as_numpy(function, [dtype], cases)


@pytest.mark.parametrize("type_", [Type.word(5, signed=False), Type.word(3, signed=True), Type.INT], ids=str)
def test_other_integers_compute_as_pythons_do(type_):
    """Where the exact result does not fit, a word wraps, and an int is a fault."""
    cases = list(itertools.product(edges(type_), repeat=2))
    for function in BINARY:
        for (a, b), (value, fault) in zip(cases, computed(function, [type_] * 2, cases)[1], strict=True):
            is_shift = function in (operator.lshift, operator.rshift)
            if (function in DIVISIONS and b == 0) or (is_shift and b < 0 and type_ is Type.INT):
                assert fault == "domain"
                continue
            exact = function(a, 70 if is_shift and not 0 <= b < 70 else b)
            wrapped = exact if isinstance(exact, bool) else type_.wrap(exact)
            assert (value, fault) == (wrapped, "wrap" if type_ is Type.INT and wrapped != exact else None), (
                function,
                a,
                b,
            )


def test_an_int_takes_the_type_of_a_word_that_holds_it():
    byte = type_of_dtype(np.uint8)
    assert computed(operator.add, [byte, Type.INT], [(200, 100), (1, 256), (1, -1)]) == (
        byte,
        [(44, None), (1, "wrap"), (0, "wrap")],
    )
    assert computed(operator.lt, [byte, Type.INT], [(200, 300), (0, -1)])[1] == [(True, None), (False, None)]
    assert computed(lambda a, n: a + n.astype(int), [byte, Type.INT], [(200, 100)])[1] == [(300, None)]
    assert computed(lambda n: n * np.int32(2**20), [Type.INT], [(3,), (2**12,)])[1] == [(3 << 20, None), (0, "wrap")]


def test_a_mask_makes_an_ints_wrap_harmless():
    found = computed(lambda n: (n * 1103515245 + 12345) & 0x7FFFFFFF, [Type.INT], [(7,), (2**30,)])[1]
    assert found == [((n * 1103515245 + 12345) & 0x7FFFFFFF, None) for n in (7, 2**30)]
    assert computed(lambda n: n & 0xFFFFFFFF, [Type.INT], [(5,), (-1,)])[1] == [(5, None), (-1, "wrap")]


def nearest(n, digits):
    step = 2 ** max(abs(n).bit_length() - digits, 0)
    return float(round(Fraction(n, step)) * step)


@pytest.mark.parametrize("fmt", [BINARY32, BINARY64], ids=lambda fmt: fmt.name)
def test_a_word_becomes_the_nearest_float(fmt):
    rng, digits = random.Random(1), fmt.fraction_bits + 1
    for width, signed in itertools.product([12, 31, 32, 33, 48, 49, 54, 63, 64], [False, True]):
        type_ = Type.word(width, signed)
        ties = [(2 * rng.getrandbits(digits) + 1) << rng.randrange(max(width - digits, 1)) for _ in range(25)]
        values = [
            type_.wrap(sign * n + off) for n in (*ties, 2**47, 2**48, 0) for sign in (1, -1) for off in (-1, 0, 1)
        ]
        values += [type_.low, type_.high]
        found = computed(lambda x: x.astype(float), [type_], [(n,) for n in values], fmt)[1]
        assert found == [(nearest(n, digits), None) for n in values], type_


@pytest.mark.parametrize("fmt", [BINARY32, BINARY64], ids=lambda fmt: fmt.name)
def test_a_float_is_truncated_into_a_word_or_is_a_fault(fmt):
    rng = np.random.default_rng(1)
    for width, signed in itertools.product([1, 12, 31, 32, 33, 62, 63, 64], [False, True]):
        type_ = Type.word(width, signed)
        ends = np.array([type_.low - 1, type_.low, type_.high, type_.high + 1], f"f{fmt.width // 8}")
        near = [*ends, *np.nextafter(ends, -np.inf), *np.nextafter(ends, np.inf), -0.5, 1e-40, np.inf, -np.inf]
        values = fmt.round(
            np.array([*near, *np.ldexp(rng.uniform(-1, 1, 40), rng.integers(0, width + 2, 40))])
        ).tolist()
        found = computed(lambda x, t=type_: x.astype(t), [Type.FLOAT], [(x,) for x in (*values, math.nan)], fmt)[1]
        wholes = [math.trunc(x) if math.isfinite(x) else x for x in values]
        limited = [min(max(n, type_.low), type_.high) for n in wholes]
        expected = [(n, None if n == whole else "saturation") for n, whole in zip(limited, wholes, strict=True)]
        assert found == [*expected, (0, "swallowed_nan")], type_
