"""The machine's numbers against NumPy's, in every bit."""

import itertools
import math
import operator
import random
from decimal import Decimal, localcontext

import numpy as np
import pytest

from bittrue.sim.software.st.diagnostics import StError
from bittrue.sim.software.st.machine import compile_st

FLOATS = {"REAL": np.float32, "LREAL": np.float64}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
DINTS = [0, 1, -1, 2, -2, 7, -7, 46341, 2**24 + 1, 2**31 - 1, -(2**31)]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def block(expression, operands="LREAL", result=None, constants=""):
    """The expression is on line 2."""
    return compile_st(
        f"""FUNCTION_BLOCK Main VAR_INPUT a, b : {operands}; END_VAR VAR_OUTPUT y : {result or operands}; END_VAR
        {constants} y := {expression}; END_FUNCTION_BLOCK"""
    ).instantiate("Main")


def bits(value):
    return float(value).hex()


def edge_values(dtype):
    info = np.finfo(dtype)
    sizes = [0.0, info.smallest_subnormal, info.smallest_normal, 0.1, 1.0, 1.0 + info.eps, 3.0, info.max, np.inf]
    return [dtype(sign * size) for size in sizes for sign in (1, -1)] + [dtype(np.nan)]


def float_pairs(dtype):
    rng = np.random.default_rng(1)
    any_bits = np.frombuffer(rng.bytes(1000 * dtype().nbytes), dtype).reshape(-1, 2)
    similar_sizes = rng.normal(size=(500, 2)).astype(dtype)
    return [*itertools.product(edge_values(dtype), repeat=2), *any_bits, *similar_sizes]


@pytest.mark.parametrize("type_", FLOATS)
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        *((f"a {symbol} b", function) for symbol, function in (ARITHMETIC | COMPARISONS).items()),
        ("-a", lambda a, b: -a),
        ("ABS(a)", lambda a, b: abs(a)),
        ("SQRT(a)", lambda a, b: np.sqrt(a)),
        ("a * b + a", lambda a, b: a * b + a),
        ("0.1 * a - 0.3", lambda a, b: type(a)(0.1) * a - type(a)(0.3)),
        ("3.0 / a", lambda a, b: 3 / a),
        ("SEL(a < b, a, b)", lambda a, b: b if a < b else a),
    ],
)
def test_float_operations(type_, expression, expected):
    one = FLOATS[type_](1)
    instance = block(expression, type_, "BOOL" if isinstance(expected(one, one), np.bool_) else type_)
    for a, b in float_pairs(FLOATS[type_]):
        assert bits(*instance.scan([a, b])) == bits(expected(a, b)), (a, b)


def random_expression(rng, type_, values, depth):
    """Text and value. The variables `values` hold arrays, so that one expression is tried on many inputs."""
    if depth == 0:
        constant = rng.choice([0.1, 1.0, 3.0, 1.5e30])
        return rng.choice([*values.items(), (f"{type_}#{constant:.1E}", FLOATS[type_](constant))])
    (left, a), (right, b) = (random_expression(rng, type_, values, rng.randrange(depth)) for _ in range(2))
    choices = [(f"({left} {symbol} {right})", function(a, b)) for symbol, function in ARITHMETIC.items()]
    choices += [(f"(-{left})", -a), (f"SQRT(ABS({left}))", np.sqrt(abs(a)))]
    return rng.choice([*choices, (f"SEL({left} < {right}, {left}, {right})", np.where(a < b, b, a))])


@pytest.mark.parametrize("type_", FLOATS)
@pytest.mark.parametrize("seed", range(10))
def test_random_programs(type_, seed):
    rng = random.Random(seed)
    inputs = np.array(float_pairs(FLOATS[type_])[::10])
    values = {"a": inputs[:, 0], "b": inputs[:, 1]}
    statements, expected = [], []
    for number in range(30):
        target = rng.choice(["p", "q", "w"])
        text, values[target] = random_expression(rng, type_, values, 4)
        statements.append(f"{target} := {text}; y[{number}] := {target};")
        expected.append(np.broadcast_to(values[target], len(inputs)))
    instance = compile_st(
        f"""FUNCTION_BLOCK Main VAR_INPUT a, b : {type_}; END_VAR VAR_OUTPUT y : ARRAY[0..29] OF {type_}; END_VAR
        VAR_TEMP p, q, w : {type_}; END_VAR {" ".join(statements)} END_FUNCTION_BLOCK"""
    ).instantiate("Main")
    for pair, outputs in zip(inputs, np.transpose(expected), strict=True):
        assert list(map(bits, instance.scan(pair))) == list(map(bits, outputs))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("{a} + {b}", np.add),
        ("{a} - {b}", np.subtract),
        ("{a} * {b}", np.multiply),
        ("{a} / ({b} + 0)", lambda a, b: np.int64(int(a) / int(b)).astype(np.int32) if b else 0),
        ("{a} MOD ({b} + 0)", lambda a, b: np.fmod(np.int64(a), b)),
        ("-{a}", lambda a, b: -a),
        ("ABS({a})", lambda a, b: abs(a)),
    ],
)
def test_dint_wraps_at_run_time_and_when_folded(expression, expected):
    instance = block(expression.format(a="a", b="b"), "DINT")
    for a, b in itertools.product(DINTS, repeat=2):
        folded = block(expression.format(a=f"({a})", b=f"({b})"), "DINT")
        assert instance.scan([a, b]) == folded.scan([0, 0]) == [expected(np.int32(a), np.int32(b))], (a, b)


def test_conversions():
    narrow = block("LREAL_TO_REAL(a)", "LREAL", "REAL")
    for a, _ in float_pairs(np.float64):
        assert bits(*narrow.scan([a, 0.0])) == bits(np.float32(a))
    for type_, dtype in FLOATS.items():
        instance = block(f"DINT_TO_{type_}(a)", "DINT", type_)
        assert [repr(*instance.scan([a, 0])) for a in DINTS] == [repr(float(dtype(a))) for a in DINTS]
    assert block("REAL_TO_LREAL(a)", "REAL", "LREAL").scan([0.1, 0.0]) == [float(np.float32(0.1))]
    assert repr(block("BOOL_TO_DINT(a)", "BOOL", "DINT").scan([True, False])) == "[1]"


@pytest.mark.parametrize(
    ("value", "expected", "warns"),
    [
        (2.9, 2, False),
        (-2.9, -2, False),
        (2147483647.9, 2**31 - 1, False),
        (-2147483648.9, -(2**31), False),
        (2147483648.0, 2**31 - 1, True),
        (-2147483649.0, -(2**31), True),
        (math.inf, 2**31 - 1, True),
        (math.nan, 0, True),
    ],
)
def test_trunc(value, expected, warns):
    instance = block("TRUNC(a)", "LREAL", "DINT")
    assert repr(instance.scan([value, 0.0])) == f"[{expected}]"
    assert [warning.message for warning in instance.warnings] == [
        f"TRUNC({value}) is outside the range of DINT"
    ] * warns


@pytest.mark.parametrize(
    ("type_", "expression", "expected"),
    [
        ("DINT", "2 + 3 * 4 - 10 / 5 / 2 - 1", 12),
        ("DINT", "2 * 7 MOD 4", 2),
        ("DINT", "-7 / 2 + 1_000 * -DINT#1", -1003),
        ("BOOL", "TRUE OR TRUE XOR TRUE", True),
        ("BOOL", "TRUE XOR TRUE AND FALSE", True),
        ("BOOL", "NOT FALSE AND FALSE", False),
        ("BOOL", "FALSE AND FALSE = FALSE", False),
        ("BOOL", "TRUE = 1 < 1 + 1", True),
        ("BOOL", "FALSE = FALSE = FALSE", False),
    ],
)
def test_precedence(type_, expression, expected):
    assert repr(*block(expression, type_).scan([0, 0])) == repr(expected)


def initial_value(type_, text):
    return block("c", type_, constants=f"VAR CONSTANT c : {type_} := {text}; END_VAR").scan([0, 0])[0]


@pytest.mark.parametrize("type_", FLOATS)
def test_initialisers_are_exact(type_):
    for value in filter(np.isfinite, edge_values(FLOATS[type_])):
        assert bits(initial_value(type_, np.format_float_scientific(value, trim="0"))) == bits(value)
    assert initial_value("DINT", "-2147483648") == -(2**31)


@pytest.mark.parametrize("below", [1.0, 1.0 + 2.0**-23, 2.0**-149, 2.0**-148, -1.0, -(2.0**100)])
def test_a_real_literal_is_rounded_once(below):
    above = float(np.nextafter(np.float32(below), np.float32(below * np.inf)))
    tie = (below + above) / 2
    with localcontext(prec=200):
        nudge = Decimal(tie) / 10**30
        for offset, expected in [(-nudge, below), (0, float(np.float32(tie))), (nudge, above)]:
            assert initial_value("REAL", f"{Decimal(tie) + offset:.190E}") == expected


@pytest.mark.parametrize("type_", FLOATS)
@pytest.mark.parametrize("symbol", ARITHMETIC)
def test_warns_exactly_for_a_new_nan_or_a_zero_divisor(type_, symbol):
    library = compile_st(
        f"""FUNCTION_BLOCK Main VAR_INPUT a, b : {type_}; END_VAR VAR x : {type_}; END_VAR
        x := a; x := x {symbol} b; END_FUNCTION_BLOCK"""
    )
    for a, b in itertools.product(edge_values(FLOATS[type_]), repeat=2):
        instance = library.instantiate("Main")
        instance.scan([a, b])
        expected = []
        if symbol == "/" and b == 0:
            expected = ["division by zero"]
        elif np.isnan(ARITHMETIC[symbol](a, b)) and not np.isnan([a, b]).any():
            expected = [f"invalid operation: {float(a)} {symbol} {float(b)} is NaN"]
        assert [warning.message for warning in instance.warnings] == expected


@pytest.mark.parametrize(
    ("expression", "type_", "result", "inputs", "words"),
    [
        ("SQRT(a)", "LREAL", None, [-1.0, 0.0], "invalid operation: SQRT(-1.0)"),
        ("a * 0.0", "LREAL", None, [math.inf, 0.0], "invalid operation: inf * 0.0"),
        ("1.0 / b", "REAL", None, [0.0, -0.0], "division by zero"),
        ("a / b", "DINT", None, [1, 0], "division by zero"),
        ("a MOD b", "DINT", None, [1, 0], "division by zero"),
        ("b <> 0.0 AND a / b > 1.0", "LREAL", "BOOL", [1.0, 0.0], "division by zero"),
        ("b = 0.0 OR a / b > 1.0", "LREAL", "BOOL", [1.0, 0.0], "division by zero"),
        ("SEL(b = 0.0, a / b, a)", "LREAL", None, [1.0, 0.0], "division by zero"),
    ],
)
def test_a_line_warns_once_and_nothing_short_circuits(expression, type_, result, inputs, words):
    instance = block(expression, type_, result)
    for values in ([1, 1], inputs, inputs):
        instance.scan(values)
    (warning,) = instance.warnings
    assert (warning.line, warning.scan) == (2, 1)
    assert f"line 2, scan 1: {words}" in str(warning)


def test_the_root_of_nan_or_minus_zero_does_not_warn():
    instance = block("SQRT(a) + SQRT(b)")
    instance.scan([math.nan, -0.0])
    assert instance.warnings == []


SIZED = {"SINT": np.int8, "USINT": np.uint8, "INT": np.int16, "UDINT": np.uint32, "LINT": np.int64, "ULINT": np.uint64}


def ends_of(dtype):
    info = np.iinfo(dtype)
    return np.array([info.min, info.min + 1, 0, 1, 7, info.max // 3, info.max], dtype)


@pytest.mark.parametrize("type_", SIZED)
def test_a_sized_integer_wraps_when_it_is_assigned_or_converted(type_):
    values = ends_of(SIZED[type_])
    for sign in "+-*":
        instance = block(f"a {sign} b", type_)
        for a, b in itertools.product(values, repeat=2):
            assert instance.scan([int(a), int(b)]) == [ARITHMETIC[sign](a, b)]
    for other in SIZED.keys() - {type_}:
        instance = block(f"{type_}_TO_{other}(a)", type_, other)
        assert [instance.scan([int(a), 0])[0] for a in values] == values.astype(SIZED[other]).tolist()


@pytest.mark.parametrize(("type_", "dtype"), [("BYTE", np.uint8), ("LWORD", np.uint64)])
def test_bit_strings(type_, dtype):
    instance = block(f"(SHL(a, 3) XOR SHR(b, 2)) OR (a AND {type_}#16#A5)", type_)
    for a, b in itertools.product(ends_of(dtype), repeat=2):
        assert instance.scan([int(a), int(b)]) == [((a << 3) ^ (b >> 2)) | (a & 0xA5)]


@pytest.mark.parametrize(
    ("expression", "type_", "words"),
    [("(a + b) / b", "USINT", "an overflow of USINT inside an expression"), ("SHL(a, 8)", "BYTE", "a shift by 8")],
)
def test_what_depends_on_the_width_of_a_plcs_registers_is_an_error(expression, type_, words):
    with pytest.raises(StError, match=words):
        block(expression, type_).scan([200, 100])
