"""The scheduler's working records."""

from dataclasses import dataclass

from bittrue.hw.schedule.description import UnitKind
from bittrue.hw.schedule.program import Origin
from bittrue.hw.units.actions import Action


@dataclass(eq=False, slots=True)
class VirtualRegister:
    """A place in a lane's bank, needed from the row that first writes it to the row that last reads it."""

    lane: int
    first: int
    last: int = -1
    address: int | None = None  # None if nothing reads it from the bank

    def read_at(self, row: int) -> None:
        self.last = max(self.last, row)


@dataclass(eq=False, slots=True)
class Task:
    action: Action
    lane: int
    unit: UnitKind
    row: int
    operands: list["Value | None"]
    register: VirtualRegister | None  # None where there is no result
    element: int = 0
    origin: Origin = None

    @property
    def arrival(self) -> int:
        return self.row + self.unit.latency


# A constant's word, a task's result, or a register that outlives its writers: state, or what a loop carries.
Value = int | Task | VirtualRegister


def register_of(value: Value | None) -> VirtualRegister | None:
    return value.register if isinstance(value, Task) else value if isinstance(value, VirtualRegister) else None
