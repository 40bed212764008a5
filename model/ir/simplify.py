"""Rewrites that give the same bits for every operand, signed zeros, infinities and NaN included."""

import math
import operator
from collections.abc import Callable
from typing import Protocol

from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.graph import Node
from bittrue.model.ir.ops import Number, Op, Type


class NodeMaker(Protocol):
    fmt: FloatFormat

    def constant(self, value: Number, type_: Type | None = None) -> Node: ...
    def cast(self, node: Node, type_: Type) -> Node: ...
    def apply(self, op: Op, *args: Node) -> Node: ...


def _is(node: Node, value: Number) -> bool:
    return node.op is Op.CONST and node.detail == value and math.copysign(1, node.detail) == math.copysign(1, value)


def _add(builder: NodeMaker, a: Node, b: Node) -> Node | None:
    for x, y in ((a, b), (b, a)):
        if _is(y, -0.0):  # not +0.0, which would turn -0.0 into +0.0
            return x
        if y.op is Op.NEG:
            return builder.apply(Op.SUB, x, y.args[0])
    return None


def _subtract(builder: NodeMaker, a: Node, b: Node) -> Node | None:
    if b.op is Op.NEG:
        return builder.apply(Op.ADD, a, b.args[0])
    return a if _is(b, 0.0) else None


def _multiply(builder: NodeMaker, a: Node, b: Node) -> Node | None:
    for x, y in ((a, b), (b, a)):
        if _is(y, 1.0):
            return x
        if _is(y, -1.0):
            return builder.apply(Op.NEG, x)
        if x.op is Op.NEG and y.op in (Op.NEG, Op.CONST):
            return builder.apply(Op.MUL, builder.apply(Op.NEG, y), x.args[0])
    return None


def _divide(builder: NodeMaker, a: Node, b: Node) -> Node | None:
    if b.op is Op.CONST and math.isfinite(b.detail):
        mantissa, exponent = math.frexp(b.detail)
        if abs(mantissa) == 0.5 and builder.fmt.min_exponent <= 1 - exponent <= builder.fmt.max_exponent:
            return builder.apply(Op.MUL, a, builder.constant(1.0 / b.detail))
    return None


def _to_float(builder: NodeMaker, a: Node) -> Node | None:
    if a.op is Op.SELECT and a.args[0].op is Op.CONST and a.args[1].op is Op.CONST:
        return builder.apply(Op.SELECT, *(builder.apply(Op.TO_FLOAT, side) for side in a.args[:2]), a.args[2])
    return None


def _with_identity(identity: Number, absorbing: Number | None = None) -> Callable[..., Node | None]:
    def rule(_: NodeMaker, a: Node, b: Node) -> Node | None:
        for x, y in ((a, b), (b, a)):
            if _is(y, identity):
                return x
            if absorbing is not None and _is(y, absorbing):
                return y
        return a if a is b and a.type is Type.BOOL and absorbing is not None else None

    return rule


def _bit_and(builder: NodeMaker, a: Node, b: Node) -> Node | None:
    return a if a is b else _with_identity(a.type.wrap(-1), absorbing=0)(builder, a, b)


def _shift(_: NodeMaker, value: Node, amount: Node) -> Node | None:
    return value if _is(amount, 0) or _is(value, 0) else None


def simpler_cast(builder: NodeMaker, a: Node, type_: Type) -> Node | None:
    if a.type is type_:
        return a
    if a.op is Op.CAST and (a.type.holds(a.args[0].type) or a.type.bits >= type_.bits):
        return builder.cast(a.args[0], type_)
    if a.op is Op.SELECT and a.args[0].op is Op.CONST and a.args[1].op is Op.CONST:
        return builder.apply(Op.SELECT, *(builder.cast(side, type_) for side in a.args[:2]), a.args[2])
    return None


_BOUNDED = (Op.SELECT, Op.IADD, Op.ISUB, Op.IAND, Op.IOR, Op.IXOR, Op.SHR, Op.IDIV, Op.IREM, Op.CAST)


def bounds(node: Node, depth: int = 8) -> tuple[int, int]:
    """The least and greatest value that an integer can have, as far as a short look shows."""
    if node.op is Op.CONST:
        return node.detail, node.detail
    if node.op is Op.INDEX:
        return 0, node.detail.trips - 1
    if depth and node.op in _BOUNDED:
        operands = [bounds(arg, depth - 1) for arg in node.args[:2]]
        found = operands[0] if node.op is Op.CAST else _result_bounds(node.op, *operands[0], *operands[1])
        if found and found[0] >= node.type.low and found[1] <= node.type.high:
            return found
    return node.type.low, node.type.high


def _result_bounds(op: Op, a: int, b: int, c: int, d: int) -> tuple[int, int] | None:
    """For a first operand from a to b, and a second from c to d."""
    match op:
        case Op.SELECT:
            return min(a, c), max(b, d)
        case Op.IADD:
            return a + c, b + d
        case Op.ISUB:
            return a - d, b - c
        case Op.IAND if a >= 0 or c >= 0:
            return 0, min(high for low, high in ((a, b), (c, d)) if low >= 0)
        case Op.IOR | Op.IXOR if a >= 0 and c >= 0:
            return 0, (1 << max(b, d).bit_length()) - 1
        case Op.SHR if c >= 0:
            return min(a >> c, 0), max(b >> c, 0)
        case Op.IDIV if c > 0:
            return min(a // c, 0), max(b // c, 0)
        case Op.IREM if c > 0:
            return (0 if a >= 0 else 1 - d), d - 1
    return None


def _ordered(holds: Callable[[int, int], bool]) -> Callable[..., Node | None]:
    """Decides a comparison from bounds, which drops the clamp of an index that is in range anyway."""

    def rule(builder: NodeMaker, a: Node, b: Node) -> Node | None:
        (a_low, a_high), (b_low, b_high) = ((0, 0), (0, 0)) if a is b else (bounds(a), bounds(b))
        always, ever = holds(a_high, b_low), holds(a_low, b_high)
        return builder.constant(always) if always == ever else None

    return rule


def _select(builder: NodeMaker, if_true: Node, if_false: Node, condition: Node) -> Node | None:
    if condition.op is Op.CONST:
        return if_true if condition.detail else if_false
    if if_true is if_false:
        return if_true
    if condition.op is Op.NOT:
        return builder.apply(Op.SELECT, if_false, if_true, condition.args[0])
    if if_true.op is Op.SELECT and if_true.args[2] is condition:
        return builder.apply(Op.SELECT, if_true.args[0], if_false, condition)
    if if_false.op is Op.SELECT and if_false.args[2] is condition:
        return builder.apply(Op.SELECT, if_true, if_false.args[1], condition)
    if if_true.type is Type.BOOL and if_true.op is Op.CONST and if_false.op is Op.CONST:
        return condition if if_true.detail else builder.apply(Op.NOT, condition)
    return None


RULES: dict[Op, Callable[..., Node | None]] = {
    Op.ADD: _add,
    Op.SUB: _subtract,
    Op.MUL: _multiply,
    Op.DIV: _divide,
    Op.NEG: lambda _, a: a.args[0] if a.op is Op.NEG else None,
    Op.ABS: lambda builder, a: builder.apply(Op.ABS, a.args[0]) if a.op in (Op.NEG, Op.ABS) else None,
    Op.FLOOR: lambda _, a: a if a.op in (Op.FLOOR, Op.TO_FLOAT) else None,
    Op.TO_FLOAT: _to_float,
    Op.IADD: _with_identity(0),
    Op.ISUB: lambda _, a, b: a if _is(b, 0) else None,
    Op.IMUL: _with_identity(1, absorbing=0),
    Op.IDIV: lambda _, a, b: a if _is(b, 1) else None,
    Op.IREM: lambda builder, a, b: builder.constant(0, a.type) if _is(b, 1) else None,
    Op.IAND: _bit_and,
    Op.IOR: lambda builder, a, b: a if a is b else _with_identity(0, a.type.wrap(-1))(builder, a, b),
    Op.IXOR: lambda builder, a, b: builder.constant(0, a.type) if a is b else _with_identity(0)(builder, a, b),
    Op.SHL: _shift,
    Op.SHR: _shift,
    Op.ILT: _ordered(operator.lt),
    Op.ILE: _ordered(operator.le),
    Op.IEQ: lambda builder, a, b: builder.constant(True) if a is b else None,
    Op.INE: lambda builder, a, b: builder.constant(False) if a is b else None,
    Op.AND: _with_identity(True, absorbing=False),
    Op.OR: _with_identity(False, absorbing=True),
    Op.XOR: lambda builder, a, b: builder.constant(False) if a is b else _with_identity(False)(builder, a, b),
    Op.NOT: lambda _, a: a.args[0] if a.op is Op.NOT else None,
    Op.SELECT: _select,
}
