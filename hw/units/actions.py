"""What a program does beyond the graph's own operations."""

import enum

from bittrue.model.ir.ops import Op


class Transfer(enum.Enum):
    READ = enum.auto()  # an input element
    READ_UPPER = enum.auto()  # the upper limb of one that has two
    WRITE = enum.auto()  # (value): an output element
    WRITE_PAIR = enum.auto()  # (lower, upper): one that has two limbs
    STORE = enum.auto()  # (address, value)

    __hash__ = object.__hash__


class Variant(enum.Enum):
    """Other ways to the same bits."""

    SUB_FROM = enum.auto()  # b - a, which lets either operand come by either path
    DIV_LOW = enum.auto()  # the two passes of a division by a constant, in consecutive rows; see `reciprocal`
    DIV_HIGH = enum.auto()

    __hash__ = object.__hash__


Action = Op | Transfer | Variant

READS = (Transfer.READ, Transfer.READ_UPPER)
WRITES = (Transfer.WRITE, Transfer.WRITE_PAIR)
