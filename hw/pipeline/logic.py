"""The logic of each kind of net, as an Amaranth expression of its operands."""

import itertools
from collections.abc import Sequence

from amaranth import Cat, Const, Mux, Shape, Value

from bittrue.hw.pipeline.circuit.nets import BITWISE, Kind, Net, trailing_zeros
from bittrue.hw.pipeline.stages.delays import chain_start, is_concatenation
from bittrue.hw.units.selection import choose


def shape_of(net: Net) -> Shape:
    """With fewer bits than its range has, it has no sign."""
    return Shape(net.bits, net.low < 0 and net.bits == net.width)


def resized(value: Value, width: int) -> Value:
    """Cut short, or extended by its sign."""
    if isinstance(value, Const):
        return Const(value.value % (1 << width), width)
    more = width - len(value)
    if more <= 0:
        return value[:width]
    return Cat(value, value[-1].replicate(more) if value.shape().signed else Const(0, more))


def shaped(value: Value, net: Net) -> Value:
    if value.shape() == (shape := shape_of(net)):
        return value
    return resized(value, net.bits).as_signed() if shape.signed else resized(value, net.bits)


def shifted(value: Value, places: int) -> Value:
    if isinstance(value, Const):
        return Const(value.value << places if places >= 0 else value.value >> -places)
    if places < 0 and -places >= len(value):
        return value[-1].as_signed() if value.shape().signed else Const(0)
    return value.shift_left(places) if places else value


def any_of(words: Sequence[Value]) -> Value:
    """Their OR, as a tree: Amaranth would recurse down a chain."""
    half = len(words) // 2
    return any_of(words[:half]) | any_of(words[half:]) if half else words[0]


def expression(net: Net, operands: Sequence[Value]) -> Value:
    """Of any net that is only logic, but an adder. Its low `net.bits` bits are right."""
    match net.kind:
        case Kind.PRODUCT:
            return operands[0] * operands[1]
        case Kind.EQUAL:
            return operands[0] == operands[1]
        case Kind.AT_LEAST:
            return _at_least(operands[0], net.detail)
        case Kind.SELECT:
            return Mux(operands[2], resized(operands[0], net.bits), resized(operands[1], net.bits))
        case Kind.TABLE | Kind.CASES:
            return choose(Cat(operands), [Const(entry % (1 << net.bits), net.bits) for entry in net.detail])
    return BITWISE[net.kind](*(resized(one, net.bits) for one in operands))


def added(adder: Net, operands: Sequence[Value], *, apart: bool) -> tuple[Value, Value | None]:
    """The bits that pass straight through, and what the carry chain adds up, whose lowest bit is no part of the sum.

    That spare bit brings the carry in. Where `apart`, it also keeps Yosys from merging the adder with one before it
    into a carry-save tree, which takes half as many LUTs again.
    """
    start, bits = chain_start(adder), adder.bits
    a, b = (resized(shifted(operands[k], trailing_zeros(adder.detail[k])), bits) for k in (0, 1))
    lower, upper = (a, b) if abs(adder.detail[0]) <= abs(adder.detail[1]) else (b, a)
    if start >= bits or is_concatenation(adder):
        return Cat(lower[:start], upper[start:]), None
    if len(operands) == 2 and not apart:
        return Cat(lower[:start], a[start:] + b[start:] if adder.detail[1] > 0 else a[start:] - b[start:]), None
    carry = operands[2] if len(operands) > 2 else Const(0)
    if adder.detail[1] > 0:
        return lower[:start], Cat(carry, a[start:]) + Cat(carry, b[start:])
    return lower[:start], Cat(Const(0), a[start:]) - Cat(carry, b[start:])


def _at_least(value: Value, least: int) -> Value:
    """A chain of ANDs and ORs takes a third of the LUTs of a subtraction, and none for the constant's low zeros."""
    bits = value.as_unsigned()
    if value.shape().signed:
        bits, least = Cat(value[:-1], ~value[-1]), least + (1 << len(value) - 1)
    holds: Value | None = None
    low = trailing_zeros(least)
    for digit, run in itertools.groupby(least >> k & 1 for k in range(low, len(bits))):
        part = bits[low : (low := low + len(list(run)))]
        holds = part.all() if holds is None else part.all() & holds if digit else part.any() | holds
    return holds
