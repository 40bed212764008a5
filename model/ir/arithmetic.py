"""The one table of the operations on numbers: their types, and what each means on plain Python numbers."""

import functools
import math
import operator
from collections.abc import Callable, Mapping
from ctypes import c_float
from typing import Any, NamedTuple

from bittrue.model.ir.floats import BINARY64, FloatFormat
from bittrue.model.ir.ops import INT_MAX, INT_MIN, Op, Type

Meaning = Callable[..., Any]


def divide(a: float, b: float) -> float:
    try:
        return a / b
    except ZeroDivisionError:
        return a * math.copysign(math.inf, b)


def square_root(x: float) -> float:
    return math.sqrt(x) if x >= 0.0 else math.nan


def floor(x: float) -> float:
    return math.copysign(math.floor(x), x) if math.isfinite(x) else x


def to_int(x: float) -> int:
    """Toward zero, and saturating. NaN gives 0."""
    return 0 if x != x else int(min(max(x, INT_MIN), INT_MAX))


def exponent(x: float) -> int:
    """floor(log2 |x|), subnormals included; 0 for zero, infinity and NaN."""
    return math.frexp(x)[1] - 1 if x != 0.0 and math.isfinite(x) else 0


def power_of_two(fmt: FloatFormat, n: int) -> float:
    """With n clamped to the exponents of normal numbers."""
    return math.ldexp(1.0, min(max(n, fmt.min_exponent), fmt.max_exponent))


def select(if_true: Any, if_false: Any, condition: bool) -> Any:
    return if_true if condition else if_false


def wrap(n: int) -> int:
    return (n - INT_MIN) % 2**32 + INT_MIN


def quotient(a: int, b: int) -> int:
    """Toward zero. No graph divides by 0, but a side that is being folded away may."""
    return 0 if b == 0 else a // b if (a < 0) == (b < 0) else -(-a // b)


def remainder(a: int, b: int) -> int:
    return a - b * quotient(a, b)


def to_binary32(x: float) -> float:
    return c_float(x).value


class Operation(NamedTuple):
    operands: tuple[Type | None, ...]  # None is any one type, which the result then has too
    result: Type | None
    meaning: Meaning
    sign: str = ""  # where Python writes it between its operands
    commutative: bool = False
    rounds: bool = False  # to the graph's format: to nearest, ties to even
    wraps: bool = False  # to the bits of its result, in two's complement
    takes_format: bool = False  # before its operands
    sized: bool = False  # the INT of its first operand stands for any integer type, which an INT result then has too


_F, _I, _B = Type.FLOAT, Type.INT, Type.BOOL

OPERATIONS: Mapping[Op, Operation] = {
    Op.ADD: Operation((_F, _F), _F, operator.add, "+", commutative=True, rounds=True),
    Op.SUB: Operation((_F, _F), _F, operator.sub, "-", rounds=True),
    Op.MUL: Operation((_F, _F), _F, operator.mul, "*", commutative=True, rounds=True),
    Op.DIV: Operation((_F, _F), _F, divide, "/", rounds=True),
    Op.SQRT: Operation((_F,), _F, square_root, rounds=True),
    Op.NEG: Operation((_F,), _F, operator.neg),
    Op.ABS: Operation((_F,), _F, abs),
    Op.FLOOR: Operation((_F,), _F, floor),
    Op.TO_FLOAT: Operation((_I,), _F, float, rounds=True),
    Op.POW2: Operation((_I,), _F, power_of_two, takes_format=True),
    Op.TO_INT: Operation((_F,), _I, to_int),
    Op.EXPONENT: Operation((_F,), _I, exponent),
    Op.IADD: Operation((_I, _I), _I, operator.add, "+", commutative=True, wraps=True, sized=True),
    Op.ISUB: Operation((_I, _I), _I, operator.sub, "-", wraps=True, sized=True),
    Op.IMUL: Operation((_I, _I), _I, operator.mul, "*", commutative=True, wraps=True, sized=True),
    Op.LT: Operation((_F, _F), _B, operator.lt, "<"),
    Op.LE: Operation((_F, _F), _B, operator.le, "<="),
    Op.EQ: Operation((_F, _F), _B, operator.eq, "==", commutative=True),
    Op.NE: Operation((_F, _F), _B, operator.ne, "!=", commutative=True),
    Op.ILT: Operation((_I, _I), _B, operator.lt, "<", sized=True),
    Op.ILE: Operation((_I, _I), _B, operator.le, "<=", sized=True),
    Op.IEQ: Operation((_I, _I), _B, operator.eq, "==", commutative=True, sized=True),
    Op.INE: Operation((_I, _I), _B, operator.ne, "!=", commutative=True, sized=True),
    Op.AND: Operation((_B, _B), _B, operator.and_, "&", commutative=True),
    Op.OR: Operation((_B, _B), _B, operator.or_, "|", commutative=True),
    Op.XOR: Operation((_B, _B), _B, operator.xor, "^", commutative=True),
    Op.NOT: Operation((_B,), _B, operator.not_),
    Op.SELECT: Operation((None, None, _B), None, select),
    Op.IDIV: Operation((_I, _I), _I, quotient, sized=True),
    Op.IREM: Operation((_I, _I), _I, remainder, sized=True),
    Op.IAND: Operation((_I, _I), _I, operator.and_, "&", commutative=True, sized=True),
    Op.IOR: Operation((_I, _I), _I, operator.or_, "|", commutative=True, sized=True),
    Op.IXOR: Operation((_I, _I), _I, operator.xor, "^", commutative=True, sized=True),
    Op.SHL: Operation((_I, _I), _I, operator.lshift, "<<", wraps=True, sized=True),
    Op.SHR: Operation((_I, _I), _I, operator.rshift, ">>", sized=True),
    Op.CAST: Operation((_I,), _I, operator.pos, wraps=True, sized=True),  # but its result is of the node's type
}
COMMUTATIVE = frozenset(op for op, operation in OPERATIONS.items() if operation.commutative)


def result_type(op: Op, first: Type) -> Type:
    """Of any operation but CAST, given the type of its first operand."""
    operation = OPERATIONS[op]
    return first if operation.result is None or (operation.sized and operation.result is _I) else operation.result


@functools.cache
def meaning_of(op: Op, fmt: FloatFormat, result: Type = Type.INT) -> Meaning:
    """The operation on plain numbers. The result's type matters only to one that wraps."""
    operation = OPERATIONS[op]
    meaning = operation.meaning
    if op is Op.CAST:
        return result.wrap
    if operation.wraps:
        low, mask = result.low, (1 << result.bits) - 1
        return (lambda a, b: ((meaning(a, b) - low) & mask) + low) if low else lambda a, b: meaning(a, b) & mask
    if operation.rounds and fmt != BINARY64:
        # Rounding twice is harmless for these operations: binary64 has over twice the digits of binary32.
        return lambda *operands: c_float(meaning(*operands)).value
    return functools.partial(meaning, fmt) if operation.takes_format else meaning


@functools.cache
def operations(fmt: FloatFormat) -> Mapping[Op, Meaning]:
    """With every integer an INT."""
    return {op: meaning_of(op, fmt) for op in OPERATIONS}
