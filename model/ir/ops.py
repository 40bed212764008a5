"""The scalar operations of the graph. Each has exactly one right answer; `arithmetic` states it."""

import enum

INT_MIN = -(2**31)
INT_MAX = 2**31 - 1

Number = float | int | bool


class Type(enum.Enum):
    FLOAT = "float"
    INT = "int"  # 32 bits, two's complement, wrapping
    BOOL = "bool"

    __hash__ = object.__hash__  # Enum's own hash is a Python call, and these key every hot table


class Op(enum.Enum):
    # float -> float
    ADD = enum.auto()
    SUB = enum.auto()
    MUL = enum.auto()
    DIV = enum.auto()
    SQRT = enum.auto()
    NEG = enum.auto()
    ABS = enum.auto()
    FLOOR = enum.auto()
    # float -> bool; with a NaN, only NE is true
    LT = enum.auto()
    LE = enum.auto()
    EQ = enum.auto()
    NE = enum.auto()
    # between float and int
    TO_INT = enum.auto()  # toward zero, saturating; NaN gives 0
    TO_FLOAT = enum.auto()  # to nearest, ties to even
    EXPONENT = enum.auto()  # floor(log2 |x|), subnormals included; 0 for zero, infinity and NaN
    POW2 = enum.auto()  # 2**n, with n clamped to the exponents of normal numbers
    # int -> int
    IADD = enum.auto()
    ISUB = enum.auto()
    IMUL = enum.auto()
    # int -> bool
    ILT = enum.auto()
    ILE = enum.auto()
    IEQ = enum.auto()
    INE = enum.auto()
    # bool -> bool
    AND = enum.auto()
    OR = enum.auto()
    XOR = enum.auto()
    NOT = enum.auto()
    # (if_true, if_false, condition), of any one type
    SELECT = enum.auto()

    # Structure. A node's `detail` says which constant, port, table, loop or function.
    CONST = enum.auto()
    INPUT = enum.auto()  # a port's element, or a function's argument
    STATE = enum.auto()  # as the previous sample left it
    TABLE = enum.auto()  # (index): a constant array's entry; the index is in range
    LOAD = enum.auto()  # (index): a memory's entry as the previous sample left it; the index is in range
    CALL = enum.auto()
    INDEX = enum.auto()  # a loop's counter
    CARRY = enum.auto()  # a loop's value at the start of a trip
    LOOP = enum.auto()  # (initial values..., values at the end of a trip...)
    RESULT = enum.auto()  # (loop): one of its values after the last trip

    __hash__ = object.__hash__


_RESULT_TYPES = {
    Type.FLOAT: "ADD SUB MUL DIV SQRT NEG ABS FLOOR TO_FLOAT POW2",
    Type.INT: "TO_INT EXPONENT IADD ISUB IMUL",
    Type.BOOL: "LT LE EQ NE ILT ILE IEQ INE AND OR XOR NOT",
}
RESULT_TYPE = {Op[name]: type_ for type_, names in _RESULT_TYPES.items() for name in names.split()}

COMMUTATIVE = frozenset({Op.ADD, Op.MUL, Op.EQ, Op.NE, Op.IADD, Op.IMUL, Op.IEQ, Op.INE, Op.AND, Op.OR, Op.XOR})
