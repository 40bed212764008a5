"""A scheduled program: one row a clock cycle, which says what each lane starts and what it finishes."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bittrue.hw.schedule.description import Machine
from bittrue.hw.units.actions import Action
from bittrue.model.ir.graph import Graph, Memory, Node, Write

OPERANDS = ("a", "b", "condition")

Origin = Node | Write | None  # what an issue works out, or which state it sets; None for counting and addressing


class Place(enum.IntEnum):
    CONSTANT = 0
    BUS = 1  # a result in the very row that it arrives
    BANK = 2
    HELD = 3  # still in the unit's operand register


class Operand(NamedTuple):
    place: Place
    lane: int = 0
    number: int = 0  # a constant's word, or a register's address
    early: int = 0  # how many rows before the issue it is taken


class Issue(NamedTuple):
    unit: str
    action: Action
    operands: tuple[Operand | None, ...]
    element: int = 0  # of the inputs or outputs, counted across the ports


class Retire(NamedTuple):
    """A unit's result is on its lane's bus, and is written to the lane's bank if it has an address."""

    unit: str
    address: int | None


class Row(NamedTuple):
    issues: dict[int, Issue]  # by lane
    retires: dict[int, Retire]


class Repeat(NamedTuple):
    """Rows `first` to `last` run `trips` times, at no cost in cycles. No two loops end in one row."""

    first: int
    last: int
    trips: int
    depth: int


@dataclass(frozen=True)
class Program:
    machine: Machine
    rows: tuple[Row, ...]
    tune_entry: int  # the rows before it set the state after a reset
    entry: int  # those from there up to this one read the tunables, and keep what they give; the rest are one step
    repeats: tuple[Repeat, ...]
    bank_sizes: tuple[int, ...]
    table_words: tuple[int, ...]
    memories: tuple[Memory, ...]  # end to end, in one RAM
    homes: Mapping[str, int]  # the address of each element of state, in the bank of its lane
    input_count: int  # of elements, with the tunables'
    output_sources: tuple[int, ...]  # for each output element, the one that is written with its value
    cycles: int  # of one step
    tune_cycles: int  # of the rows that read the tunables
    critical_path: int
    # These two serve only for comments.
    graph: Graph = field(repr=False, compare=False)
    origins: Mapping[tuple[int, int], Origin] = field(repr=False, compare=False)  # by row and lane

    @property
    def memory_size(self) -> int:
        return sum(memory.length for memory in self.memories)
