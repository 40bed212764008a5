"""How the shared unit does each operation: what its datapath does in each cycle."""

import enum

from bittrue.hw.small.instructions import Opcode
from bittrue.model.ir.floats import FloatFormat

DIGIT_BITS = 16  # what the narrowest DSP block multiplies


class MicroOp(enum.IntFlag):
    """`x` and `y` are the datapath's two significands."""

    WAIT = 0
    ORDER = enum.auto()  # chooses the operand of smaller magnitude
    LOAD = enum.auto()  # x takes the chosen operand, and the distance that would align it
    LOAD_OTHER = enum.auto()  # y takes the other
    LOAD_INTEGER = enum.auto()
    COUNT = enum.auto()  # finds how far x is from normal
    LIMIT = enum.auto()  # with COUNT: no further than the smallest exponent allows
    EVEN = enum.auto()  # finds the distance that makes the exponent even
    AIM = enum.auto()  # takes the distance of an integer's shift
    SHIFT = enum.auto()
    TAKE = enum.auto()  # y takes x
    DIGIT = enum.auto()  # y times the other operand's next digit, which reaches x three cycles later
    SUM = enum.auto()
    HALF_STEP = enum.auto()  # y takes the increment that rounds x to a whole number
    CLEAR = enum.auto()  # makes the next SUM give x its sign
    BEGIN = enum.auto()  # a quotient or root
    RECUR = enum.auto()  # lasts a cycle for each of its bits
    COLLECT = enum.auto()
    CHECK = enum.auto()  # whether an integer is out of range
    FLOAT = enum.auto()  # each of these last four gives the result
    INTEGER = enum.auto()
    POWER = enum.auto()
    PLAIN = enum.auto()


FINISHING = MicroOp.FLOAT | MicroOp.INTEGER | MicroOp.POWER | MicroOp.PLAIN


def digits(fmt: FloatFormat) -> int:
    return -(-(fmt.fraction_bits + 1) // DIGIT_BITS)


def quotient_bits(fmt: FloatFormat) -> int:
    """The significand, a guard bit, and a leading bit that may be zero."""
    return fmt.fraction_bits + 3


def recipe(opcode: Opcode, fmt: FloatFormat) -> tuple[MicroOp, ...]:
    normalize = MicroOp.COUNT, MicroOp.SHIFT
    finish = MicroOp.COUNT | MicroOp.LIMIT, MicroOp.SHIFT, MicroOp.FLOAT
    make_whole = MicroOp.LOAD, MicroOp.SHIFT, MicroOp.HALF_STEP, MicroOp.SUM | MicroOp.CLEAR
    recur = MicroOp.SHIFT | MicroOp.BEGIN, MicroOp.RECUR, MicroOp.COLLECT
    match opcode:
        case Opcode.ADD | Opcode.SUB:
            return MicroOp.ORDER, MicroOp.LOAD | MicroOp.LOAD_OTHER, MicroOp.SHIFT, MicroOp.SUM, *finish
        case Opcode.MUL:
            # Only the smaller operand is normalized: if both are subnormal, the product is too small to need it.
            multiply = MicroOp.TAKE | MicroOp.DIGIT, *[MicroOp.DIGIT] * (digits(fmt) - 1), *[MicroOp.WAIT] * 3
            return MicroOp.ORDER, MicroOp.LOAD, *normalize, *multiply, *finish
        case Opcode.DIV:
            return MicroOp.LOAD, *normalize, MicroOp.TAKE, MicroOp.LOAD, MicroOp.COUNT, *recur, *finish
        case Opcode.SQRT:
            return MicroOp.LOAD, *normalize, MicroOp.EVEN, *recur, *finish
        case Opcode.FLOOR:
            return *make_whole, *finish
        case Opcode.TO_INT | Opcode.ROUND | Opcode.ROUND_UNSIGNED:
            return *make_whole, MicroOp.SUM, MicroOp.CHECK, MicroOp.INTEGER
        case Opcode.TO_FLOAT | Opcode.WIDE_TO_FLOAT | Opcode.UNSIGNED_TO_FLOAT:
            return MicroOp.LOAD_INTEGER, MicroOp.SUM, *finish
        case Opcode.EXPONENT:
            return MicroOp.LOAD, *normalize, MicroOp.POWER
        case Opcode.SHL | Opcode.SHR:
            # The first shift takes the integer to where a whole number lies, clear of the sticky bit.
            return MicroOp.LOAD_INTEGER, MicroOp.SHIFT | MicroOp.AIM, MicroOp.SHIFT, MicroOp.INTEGER
        case Opcode.IMUL:
            return MicroOp.WAIT, MicroOp.PLAIN
    return (MicroOp.PLAIN,)


def unit_cycles(opcode: Opcode, fmt: FloatFormat) -> int:
    return sum(quotient_bits(fmt) if step is MicroOp.RECUR else 1 for step in recipe(opcode, fmt))
