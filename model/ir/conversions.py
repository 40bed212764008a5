"""Between floats and words of any width, in terms of the graph's conversions, which know only the 32-bit INT."""

import functools

from bittrue.model.ir.builder import Builder
from bittrue.model.ir.graph import Node
from bittrue.model.ir.ops import INT_MAX, INT_MIN, Op, Type
from bittrue.model.ir.simplify import bounds

_PIECE = 31  # bits that an INT holds with either sign


def to_float(builder: Builder, word: Node) -> Node:
    """The nearest float, and of two the even one. All steps are exact but one sum."""
    low, high = bounds(word)
    if low >= INT_MIN and high <= INT_MAX:
        return builder.apply(Op.TO_FLOAT, builder.cast(word, Type.INT))
    digits = builder.fmt.fraction_bits + 1
    if word.type.bits <= 2 * digits:
        return _from_pieces(builder, word, word.type.bits, min(digits, _PIECE))
    # Too long for two exact pieces. Of a large number's lowest bits, the rounding needs only whether any is set.
    type_, dropped = word.type, word.type.bits - 2 * digits
    apply, constant = builder.apply, functools.partial(builder.constant, type_=type_)
    small = apply(Op.IEQ, builder.cast(builder.cast(word, Type.word(2 * digits, type_.signed)), type_), word)
    exact = apply(Op.IEQ, apply(Op.IAND, word, constant(2**dropped - 1)), constant(0))
    sticky = apply(Op.SELECT, constant(0), constant(1), exact)
    shortened = apply(Op.IOR, apply(Op.SHR, word, builder.constant(dropped)), sticky)
    rounded = _from_pieces(builder, apply(Op.SELECT, word, shortened, small), 2 * digits, digits)
    return apply(Op.MUL, rounded, apply(Op.SELECT, builder.constant(1.0), builder.constant(2.0**dropped), small))


def _from_pieces(builder: Builder, word: Node, bits: int, piece: int) -> Node:
    """From the top down, so that only the last sum can round."""
    total: Node | None = None
    for shift in reversed(range(0, bits, piece)):
        part = builder.cast(builder.apply(Op.SHR, word, builder.constant(shift)), Type.INT)
        if total:
            part = builder.apply(Op.IAND, part, builder.constant(2**piece - 1))
        term = builder.apply(Op.MUL, builder.apply(Op.TO_FLOAT, part), builder.constant(2.0**shift))
        total = builder.apply(Op.ADD, total, term) if total else term
    assert total
    return total


def to_word(builder: Builder, x: Node, type_: Type) -> Node:
    """Toward zero, and saturating. NaN gives 0."""
    apply, constant = builder.apply, builder.constant
    if Type.INT.holds(type_):
        whole = apply(Op.TO_INT, x)
        low, high = constant(type_.low), constant(type_.high)
        limited = apply(Op.SELECT, low, whole, apply(Op.ILT, whole, low))
        return builder.cast(apply(Op.SELECT, high, limited, apply(Op.ILT, high, whole)), type_)
    # Each piece has some of the float's own digits, and so is taken off exactly.
    rest, word = x, constant(0, type_)
    for shift in reversed(range(0, type_.high.bit_length(), _PIECE)):
        piece = apply(Op.TO_INT, apply(Op.MUL, rest, constant(2.0**-shift)))
        word = apply(Op.IADD, word, apply(Op.SHL, builder.cast(piece, type_), constant(shift)))
        rest = apply(Op.SUB, rest, apply(Op.MUL, apply(Op.TO_FLOAT, piece), constant(2.0**shift)))
    word = apply(Op.SELECT, constant(type_.low, type_), word, apply(Op.LE, x, constant(float(type_.low))))
    return apply(Op.SELECT, constant(type_.high, type_), word, apply(Op.LE, constant(float(type_.high + 1)), x))
