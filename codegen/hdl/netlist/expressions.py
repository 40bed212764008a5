"""Builds expressions, and folds away what is constant or has no bits."""

import operator
from collections.abc import Callable, Iterable, Sequence

from bittrue.codegen.hdl.netlist.circuit import Expr, ExprKind, Net

_FOLD: dict[ExprKind, Callable[[int, int], int]] = {
    ExprKind.AND: operator.and_,
    ExprKind.OR: operator.or_,
    ExprKind.XOR: operator.xor,
    ExprKind.ADD: operator.add,
    ExprKind.SUBTRACT: operator.sub,
    ExprKind.DIVIDE: operator.floordiv,
    ExprKind.REMAINDER: operator.mod,
    ExprKind.EQUAL: operator.eq,
    ExprKind.UNEQUAL: operator.ne,
    ExprKind.LESS: operator.lt,
    ExprKind.AT_MOST: operator.le,
    ExprKind.GREATER: operator.gt,
    ExprKind.AT_LEAST: operator.ge,
}
_LONGEST_DISTANCE = 16  # bits; VHDL takes a shift's distance as a 32-bit integer


def constant(number: int, width: int) -> Expr:
    return Expr(ExprKind.CONSTANT, width, number=number % (1 << width))


def read(net: Net) -> Expr:
    return Expr(ExprKind.NET, net.width, source=net)


def top_bit(value: Expr) -> Expr:
    return bits(value, value.width - 1, 1) if value.width else constant(0, 1)


def bits(value: Expr, low: int, width: int) -> Expr:
    if value.is_constant or not width:
        return constant(value.number >> low, width)
    if width == value.width:
        return value
    match value.kind:
        case ExprKind.SLICE:
            return bits(value.args[0], value.number + low, width)
        case ExprKind.REPEAT:
            return repeat(value.args[0], width)
        case ExprKind.CONCAT:
            parts, start = [], 0
            for part in value.args:
                first, stop = max(low - start, 0), min(low + width - start, part.width)
                parts += [bits(part, first, stop - first)] if first < stop else []
                start += part.width
            return concat(parts)
        case ExprKind.NOT:
            return invert(bits(value.args[0], low, width))
        case ExprKind.AND | ExprKind.OR | ExprKind.XOR:
            return bitwise(value.kind, *(bits(arg, low, width) for arg in value.args))
        case ExprKind.CHOICE:
            options = [(condition, bits(option, low, width)) for condition, option in value.choices]
            return choice(options, bits(value.args[-1], low, width))
    return Expr(ExprKind.SLICE, width, (value,), low)


def resize(value: Expr, width: int, signed: bool = False) -> Expr:
    """A sum that is cut short is also worked out short."""
    if width >= value.width:
        return concat([value, repeat(top_bit(value) if signed else constant(0, 1), width - value.width)])
    if value.kind in (ExprKind.ADD, ExprKind.SUBTRACT):
        return arithmetic(value.kind, *(resize(arg, width) for arg in value.args))
    if value.kind is ExprKind.LEFT:
        return shift(ExprKind.LEFT, resize(value.args[0], width), value.args[1])
    if value.kind is ExprKind.CHOICE:
        options = [(condition, resize(option, width)) for condition, option in value.choices]
        return choice(options, resize(value.args[-1], width))
    return bits(value, 0, width)


def repeat(bit: Expr, count: int) -> Expr:
    if bit.is_constant or not count:
        return constant(-bit.number, count)
    return bit if count == 1 else Expr(ExprKind.REPEAT, count, (bit,))


def concat(parts: Iterable[Expr]) -> Expr:
    joined: list[Expr] = []
    for part in (piece for one in parts for piece in (one.args if one.kind is ExprKind.CONCAT else [one])):
        if joined and (both := _as_one(joined[-1], part)):
            joined[-1] = both
        elif part.width:
            joined.append(part)
    if len(joined) < 2:
        return joined[0] if joined else constant(0, 0)
    return Expr(ExprKind.CONCAT, sum(part.width for part in joined), tuple(joined))


def _as_one(low: Expr, high: Expr) -> Expr | None:
    width = low.width + high.width
    if low.is_constant and high.is_constant:
        return constant(low.number | high.number << low.width, width)
    if low.kind is high.kind is ExprKind.SLICE and low.args == high.args and low.number + low.width == high.number:
        return bits(low.args[0], low.number, width)
    if low.kind is ExprKind.REPEAT and low.args == (high.args if high.kind is ExprKind.REPEAT else (high,)):
        return repeat(low.args[0], width)
    return None


def choice(options: Sequence[tuple[Expr, Expr]], default: Expr) -> Expr:
    args: list[Expr] = []
    for condition, value in options:
        if not condition.is_constant:
            args += [condition, value]
        elif condition.number:
            default = value
            break
    while args and args[-1] == default:
        del args[-2:]
    if not args:
        return default
    if args[1:] == [constant(1, 1)] and default == constant(0, 1):
        return args[0]
    args += default.args if default.kind is ExprKind.CHOICE else [default]
    return Expr(ExprKind.CHOICE, default.width, tuple(args))


def mux(condition: Expr, if_set: Expr, if_clear: Expr) -> Expr:
    return choice([(condition, if_set)], if_clear)


def invert(value: Expr) -> Expr:
    if value.is_constant:
        return constant(~value.number, value.width)
    return value.args[0] if value.kind is ExprKind.NOT else Expr(ExprKind.NOT, value.width, (value,))


def bitwise(kind: ExprKind, *operands: Expr) -> Expr:
    width = operands[0].width
    ones = (1 << width) - 1
    neutral = number = ones if kind is ExprKind.AND else 0
    args: list[Expr] = []
    for operand in (piece for arg in operands for piece in (arg.args if arg.kind is kind else [arg])):
        if operand.is_constant:
            number = _FOLD[kind](number, operand.number)
        else:
            args.append(operand)
    if not args or (kind is not ExprKind.XOR and number == ones ^ neutral):
        return constant(number, width)
    if kind is ExprKind.XOR and number == ones:
        return invert(bitwise(kind, *args))
    args += [constant(number, width)] if number != neutral else []
    return args[0] if len(args) == 1 else Expr(kind, width, tuple(args))


def reduction(kind: ExprKind, value: Expr) -> Expr:
    if value.is_constant:
        count = value.number.bit_count()
        outcomes = {ExprKind.ANY: count > 0, ExprKind.ALL: count == value.width, ExprKind.PARITY: count % 2}
        return constant(outcomes[kind], 1)
    if value.kind is ExprKind.CONCAT:
        joining = {ExprKind.ANY: ExprKind.OR, ExprKind.ALL: ExprKind.AND, ExprKind.PARITY: ExprKind.XOR}[kind]
        return bitwise(joining, *(reduction(kind, part) for part in value.args))
    return value if value.width == 1 else Expr(kind, 1, (value,))


def arithmetic(kind: ExprKind, a: Expr, b: Expr) -> Expr:
    if a.is_constant and b.is_constant:
        return constant(_FOLD[kind](a.number, b.number) if a.width else 0, a.width)
    if kind in (ExprKind.ADD, ExprKind.SUBTRACT) and (a.width == 1 or b == constant(0, b.width)):
        return bitwise(ExprKind.XOR, a, b)
    return Expr(kind, a.width, (a, b))


def negate(value: Expr) -> Expr:
    return arithmetic(ExprKind.SUBTRACT, constant(0, value.width), value)


def multiply(a: Expr, b: Expr, signed: bool = False) -> Expr:
    width = a.width + b.width
    if (a.is_constant and b.is_constant) or not a.width or not b.width:
        return constant(_reading(a, signed) * _reading(b, signed), width)
    return Expr(ExprKind.MULTIPLY, width, (a, b), signed=signed)


def _reading(value: Expr, signed: bool) -> int:
    """The number that a constant stands for."""
    return value.number - (top_bit(value).number << value.width if signed else 0)


def shift(kind: ExprKind, value: Expr, distance: Expr, signed: bool = False) -> Expr:
    width = value.width
    if distance.is_constant or not width:
        places = min(distance.number, width)
        if kind is ExprKind.LEFT:
            return concat([constant(0, places), bits(value, 0, width - places)])
        return bits(resize(value, width + places, signed), places, width)
    if width == 1:
        return value if signed else bitwise(ExprKind.AND, value, invert(reduction(ExprKind.ANY, distance)))
    if distance.width > max(_LONGEST_DISTANCE, enough := width.bit_length()):
        beyond = reduction(ExprKind.ANY, bits(distance, enough, distance.width - enough))
        return shift(kind, value, mux(beyond, constant(-1, enough), bits(distance, 0, enough)), signed)
    return Expr(kind, width, (value, distance), signed=signed)


def compare(kind: ExprKind, a: Expr, b: Expr, signed: bool = False) -> Expr:
    if a.is_constant and b.is_constant:
        return constant(_FOLD[kind](_reading(a, signed), _reading(b, signed)), 1)
    if kind in (ExprKind.EQUAL, ExprKind.UNEQUAL):
        if a.width > 1:
            return Expr(kind, 1, (a, b))
        differ = bitwise(ExprKind.XOR, a, b)
        return invert(differ) if kind is ExprKind.EQUAL else differ
    if not signed:  # linters warn of a comparison that the range alone decides
        ends = [(side.number,) if side.is_constant else (0, (1 << side.width) - 1) for side in (a, b)]
        if len(outcomes := {_FOLD[kind](x, y) for x in ends[0] for y in ends[1]}) == 1:
            return constant(outcomes.pop(), 1)
    return Expr(kind, 1, (a, b), signed=signed)
