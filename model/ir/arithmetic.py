"""What each operation means, on plain Python numbers."""

import functools
import math
import operator
from collections.abc import Callable, Mapping
from ctypes import c_float
from typing import Any

from bittrue.model.ir.floats import BINARY64, FloatFormat
from bittrue.model.ir.ops import INT_MAX, INT_MIN, Op

Operation = Callable[..., Any]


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
    return 0 if x != x else int(min(max(x, INT_MIN), INT_MAX))


def exponent(x: float) -> int:
    return math.frexp(x)[1] - 1 if x != 0.0 and math.isfinite(x) else 0


def wrap(n: int) -> int:
    return (n - INT_MIN) % 2**32 + INT_MIN


def to_binary32(x: float) -> float:
    return c_float(x).value


def _then_to_binary32(operation: Operation) -> Operation:
    # Rounding twice is harmless for these operations: binary64 has over twice the digits of binary32.
    return lambda *operands: c_float(operation(*operands)).value


@functools.cache
def operations(fmt: FloatFormat) -> Mapping[Op, Operation]:
    rounding: dict[Op, Operation] = {
        Op.ADD: operator.add,
        Op.SUB: operator.sub,
        Op.MUL: operator.mul,
        Op.DIV: divide,
        Op.SQRT: square_root,
        Op.TO_FLOAT: float,
    }
    if fmt != BINARY64:
        rounding = {op: _then_to_binary32(operation) for op, operation in rounding.items()}
    lowest, highest = fmt.min_exponent, fmt.max_exponent
    return rounding | {
        Op.NEG: operator.neg,
        Op.ABS: abs,
        Op.FLOOR: floor,
        Op.LT: operator.lt,
        Op.LE: operator.le,
        Op.EQ: operator.eq,
        Op.NE: operator.ne,
        Op.TO_INT: to_int,
        Op.EXPONENT: exponent,
        Op.POW2: lambda n: math.ldexp(1.0, min(max(n, lowest), highest)),
        Op.IADD: lambda a, b: wrap(a + b),
        Op.ISUB: lambda a, b: wrap(a - b),
        Op.IMUL: lambda a, b: wrap(a * b),
        Op.ILT: operator.lt,
        Op.ILE: operator.le,
        Op.IEQ: operator.eq,
        Op.INE: operator.ne,
        Op.AND: operator.and_,
        Op.OR: operator.or_,
        Op.XOR: operator.xor,
        Op.NOT: operator.not_,
        Op.SELECT: lambda if_true, if_false, condition: if_true if condition else if_false,
    }
