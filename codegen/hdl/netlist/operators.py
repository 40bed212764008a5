"""Amaranth's operators, with its rules of width and sign written out."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bittrue.codegen.hdl.netlist import expressions as ex
from bittrue.codegen.hdl.netlist.circuit import Expr, ExprKind

_REDUCTIONS = {"b": ExprKind.ANY, "r|": ExprKind.ANY, "r&": ExprKind.ALL, "r^": ExprKind.PARITY}


class CellInput(NamedTuple):
    bits: Expr
    signed: bool

    def resized(self, width: int) -> Expr:
        return ex.resize(self.bits, width, self.signed)

    def width_among(self, signed: bool) -> int:
        """An unsigned number needs one more bit among signed ones."""
        return self.bits.width + (signed and not self.signed)


def apply(symbol: str, operands: Sequence[CellInput], width: int) -> Expr:
    """`width` is that of the result."""
    return _unary(symbol, operands[0], width) if len(operands) == 1 else _binary(symbol, *operands[:2], width=width)


def _unary(symbol: str, a: CellInput, width: int) -> Expr:
    if symbol in _REDUCTIONS:
        return ex.reduction(_REDUCTIONS[symbol], a.bits)
    if symbol == "-":
        return ex.negate(a.resized(width))
    return ex.invert(a.bits) if symbol == "~" else a.bits  # the rest only change how the bits are read


def _binary(symbol: str, a: CellInput, b: CellInput, *, width: int) -> Expr:
    if symbol in ("&", "|", "^"):
        return ex.bitwise(ExprKind(symbol), a.resized(width), b.resized(width))
    if symbol in ("+", "-"):
        return ex.arithmetic(ExprKind(symbol), a.resized(width), b.resized(width))
    if symbol == "<<":
        return ex.shift(ExprKind.LEFT, a.resized(width), b.bits)
    if symbol == ">>":
        return ex.shift(ExprKind.RIGHT, a.bits, b.bits, a.signed)
    signed = a.signed or b.signed
    a_width, b_width = a.width_among(signed), b.width_among(signed)
    if symbol == "*":
        return ex.bits(ex.multiply(a.resized(a_width), b.resized(b_width), signed), 0, width)
    common = max(a_width, b_width)
    if symbol in ("==", "!=", "<", "<=", ">", ">="):
        return ex.compare(ExprKind(symbol), a.resized(common), b.resized(common), signed)
    common = max(common, width, 2)
    quotient, remainder = _floor_division(a.resized(common), b.resized(common), signed)
    return ex.bits({"//": quotient, "%": remainder}[symbol], 0, width)


def _floor_division(a: Expr, b: Expr, signed: bool) -> tuple[Expr, Expr]:
    """As Python's divmod, but zero for a divisor of zero."""
    a_negative, b_negative = (ex.top_bit(side) if signed else ex.constant(0, 1) for side in (a, b))
    defined, zero = ex.reduction(ExprKind.ANY, b), ex.constant(0, a.width)
    if b == zero:
        return zero, zero
    dividend, divisor = ex.mux(a_negative, ex.negate(a), a), ex.mux(b_negative, ex.negate(b), b)
    quotient, rest = (ex.arithmetic(kind, dividend, divisor) for kind in (ExprKind.DIVIDE, ExprKind.REMAINDER))
    opposite = ex.bitwise(ExprKind.XOR, a_negative, b_negative)
    rounds_down = ex.bitwise(ExprKind.AND, opposite, ex.reduction(ExprKind.ANY, rest))
    quotient = ex.choice([(rounds_down, ex.invert(quotient)), (opposite, ex.negate(quotient))], quotient)
    rest = ex.mux(rounds_down, ex.arithmetic(ExprKind.SUBTRACT, divisor, rest), rest)
    return ex.mux(defined, quotient, zero), ex.mux(defined, ex.mux(b_negative, ex.negate(rest), rest), zero)


def part(value: CellInput, offset: Expr, width: int, stride: int) -> Expr:
    """`width` bits, from the bit `offset * stride` up."""
    if stride.bit_count() == 1:
        distance = ex.concat([ex.constant(0, stride.bit_length() - 1), offset])
    else:
        distance = ex.multiply(offset, ex.constant(stride, stride.bit_length()))
    shifted = ex.shift(ExprKind.RIGHT, value.resized(max(value.bits.width, width)), distance, value.signed)
    return ex.bits(shifted, 0, width)


def matches(value: Expr, patterns: Iterable[str] | None) -> Expr:
    """A pattern has 0, 1 or - for each bit, the highest first. None matches everything."""
    if patterns is None:
        return ex.constant(1, 1)
    found = [ex.constant(0, 1)]
    for pattern in patterns:
        tested = [(k, digit) for k, digit in enumerate(reversed(pattern)) if digit != "-"]
        subject = value if len(tested) == value.width else ex.concat(ex.bits(value, k, 1) for k, _ in tested)
        wanted = ex.concat(ex.constant(int(digit), 1) for _, digit in tested)
        found.append(ex.compare(ExprKind.EQUAL, subject, wanted))
    return ex.bitwise(ExprKind.OR, *found)


def choose(test: Expr, cases: Sequence[tuple[tuple[str, ...] | None, Expr]], width: int) -> Expr:
    """The value of the first case that matches, or zero."""
    if [patterns for patterns, _ in cases] == [("0" * test.width,), None]:  # how Amaranth writes Mux
        return ex.mux(ex.reduction(ExprKind.ANY, test), cases[1][1], cases[0][1])
    return ex.choice([(matches(test, patterns), value) for patterns, value in cases], ex.constant(0, width))
