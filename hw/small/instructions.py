"""The small machine's instructions."""

import enum
from dataclasses import dataclass
from typing import NamedTuple

OPCODE_BITS = 6


class Opcode(enum.IntEnum):
    """Each writes `f(a, b)` to `target`, unless it says otherwise. All three are addresses of data.

    The machine has one condition bit: bit 0 of the last result, other than that of a SELECT.
    """

    STOP = 0  # ends the routine
    MOVE = 1  # b
    LOAD = 2  # the word at the address that a holds
    STORE = 3  # writes b to the address that a holds
    REPEAT = 4  # unless the integer a is zero, goes to the instruction numbered by the fields target and b together
    RECEIVE = 5  # the next input word, of (the field b) + 1 bytes, with its sign extended unless the field a is 1
    SEND = 6  # gives a as the next output word, of (the field b) + 1 bytes
    SEND_FLOAT = 7  # the same, and raises the NaN flag if a is one
    IF_SATURATED = 8  # a if the flag is up, else b; lowers the flag
    IF_NAN = 9
    ROUND = 10  # the nearest integer to a, from ~b to b; raises the flags
    TO_INT = 11  # the same toward zero, with no flags
    WIDE_TO_FLOAT = 12  # of an integer that fills the word

    # As in the graph.
    TO_FLOAT = 13
    FLOOR = 14
    EXPONENT = 15
    ADD = 16
    SUB = 17
    MUL = 18
    DIV = 19
    SQRT = 20
    IMUL = 21
    POW2 = 22
    SELECT = 23
    LT = 24
    LE = 25
    EQ = 26
    NE = 27
    ILT = 28
    ILE = 29
    IEQ = 30
    INE = 31
    AND = 32
    OR = 33
    XOR = 34
    NOT = 35
    NEG = 36
    ABS = 37
    IADD = 38
    ISUB = 39
    IAND = 40
    IOR = 41
    IXOR = 42
    SHL = 43
    SHR = 44

    ROUND_UNSIGNED = 45  # as ROUND, from 0 to b
    UNSIGNED_TO_FLOAT = 46  # as WIDE_TO_FLOAT


SENDS = (Opcode.SEND, Opcode.SEND_FLOAT)
ROUNDINGS = (Opcode.ROUND, Opcode.ROUND_UNSIGNED)
WITHOUT_RESULT = (Opcode.STOP, Opcode.REPEAT, *SENDS)

ENTRIES = RESET_ENTRY, TUNE_ENTRY, STEP_ENTRY = 0, 1, 2


class Instruction(NamedTuple):
    opcode: Opcode
    target: int = 0
    a: int = 0
    b: int = 0


@dataclass(frozen=True)
class Memories:
    """Sizes in words. An instruction's fields reach the first `near_words` of the data; LOAD and STORE reach all."""

    program_words: int
    data_words: int
    near_words: int

    @property
    def field_bits(self) -> int:
        """Enough for a near address and a byte count, and in two fields, for a place in the program."""
        return max((self.near_words - 1).bit_length(), 3, -(-(self.program_words - 1).bit_length() // 2))

    def encode(self, instruction: Instruction) -> int:
        """From the lowest bits: the opcode, target, b, a. A REPEAT may hold all of its destination in `target`."""
        opcode, target, a, b = instruction
        return opcode | (target | b << self.field_bits | a << 2 * self.field_bits) << OPCODE_BITS
