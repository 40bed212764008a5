"""How large a block may be. Beyond these, tracing would exhaust the memory, or one sample would seem to hang."""

import math
from collections.abc import Iterable

from bittrue.base.errors import BlockError

MAX_ENTRIES = 2**20  # of an array of signals
MAX_NODES = 2**21  # operations, with every Python loop and array written out
MAX_TRIPS = 2**24  # of a loop, times those of the loops around it; substeps are such a loop
MAX_OPERATIONS = 2**30  # that one sample runs
MAX_DELAY = 2**24  # numbers in a delay line


def check_shape(shape: Iterable[int], what: str = "an array") -> None:
    if (entries := math.prod(map(int, shape))) > MAX_ENTRIES:
        raise BlockError(
            f"{what} has {entries:,} entries, and the limit is {MAX_ENTRIES:,}; "
            "keep a long history in a bt.DelayLine, and read a large table with bt.take"
        )
