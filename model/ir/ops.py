"""The types and operations of the graph. The table in `arithmetic` defines each operation on numbers."""

import enum
from dataclasses import astuple, dataclass
from typing import Any, ClassVar, Literal

INT_MIN = -(2**31)
INT_MAX = 2**31 - 1

Number = float | int | bool


@dataclass(frozen=True, eq=False)
class Type:
    """The type of one element. Equal types are one object, so `is` compares them, and they hash at C's speed."""

    kind: Literal["float", "int", "bool"]
    width: int | None  # bits; a float has those of its graph's format
    signed: bool

    FLOAT: ClassVar["Type"]
    INT: ClassVar["Type"]
    BOOL: ClassVar["Type"]
    _made: ClassVar[dict[object, "Type"]] = {}

    def __new__(cls, kind: str, width: int | None, signed: bool) -> "Type":
        return cls._made.setdefault((kind, width, signed), super().__new__(cls))

    def __reduce__(self) -> tuple[Any, ...]:
        return Type, astuple(self)


Type.FLOAT = Type("float", None, signed=True)
Type.INT = Type("int", 32, signed=True)
Type.BOOL = Type("bool", 1, signed=False)
TYPE_OF_NUMBER = {float: Type.FLOAT, int: Type.INT, bool: Type.BOOL}


class Op(enum.Enum):
    ADD = enum.auto()
    SUB = enum.auto()
    MUL = enum.auto()
    DIV = enum.auto()
    SQRT = enum.auto()
    NEG = enum.auto()
    ABS = enum.auto()
    FLOOR = enum.auto()
    LT = enum.auto()
    LE = enum.auto()
    EQ = enum.auto()
    NE = enum.auto()
    TO_INT = enum.auto()
    TO_FLOAT = enum.auto()
    EXPONENT = enum.auto()
    POW2 = enum.auto()
    IADD = enum.auto()
    ISUB = enum.auto()
    IMUL = enum.auto()
    ILT = enum.auto()
    ILE = enum.auto()
    IEQ = enum.auto()
    INE = enum.auto()
    AND = enum.auto()
    OR = enum.auto()
    XOR = enum.auto()
    NOT = enum.auto()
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
    CHECK = enum.auto()  # (value, operands...): the value. Only a graph that is `checked` has any

    __hash__ = object.__hash__  # Enum's own hash is a Python call, and these key every hot table
