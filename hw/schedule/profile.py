"""Where a program's cycles go."""

from collections import defaultdict
from dataclasses import dataclass

from bittrue.hw.schedule.program import Program
from bittrue.hw.units.actions import WRITES, Transfer


@dataclass(frozen=True)
class UnitProfile:
    name: str
    operations: int  # in a step
    load: float  # the share of a step's cycles in which it can start nothing else
    starts: list[tuple[int, str]]  # the row and the operation


@dataclass(frozen=True)
class Profile:
    """Rows are counted from a step's first."""

    cycles: int
    output_cycles: int  # until the last output is written
    critical_path: int  # the cycles that a step would take with any number of these units
    rows: int
    loops: list[tuple[int, int, int]]  # first row, last row, trips
    units: list[UnitProfile]


def profile_of(program: Program) -> Profile:
    runs = [1] * len(program.rows)
    for repeat in program.repeats:
        for row in range(repeat.first, repeat.last + 1):
            runs[row] *= repeat.trips
    starts = defaultdict(list)
    written = 0
    for row in range(program.entry, len(program.rows)):
        for issue in program.rows[row].issues.values():
            starts[issue.unit].append((row, issue.action.name.lower()))
            written = row if issue.action in WRITES else written
    written += program.machine.able_to(Transfer.WRITE)[0][1].latency
    units = []
    for kind in (kind for lane in program.machine.lanes for kind in lane.units if kind.name in starts):
        if Transfer.READ in kind.actions and program.machine.direct_inputs:
            continue  # in a step, these are only wires
        operations = sum(runs[row] for row, _ in starts[kind.name])
        shown = [(row - program.entry, name) for row, name in starts[kind.name]]
        units.append(UnitProfile(kind.name, operations, operations * kind.interval / program.cycles, shown))
    return Profile(
        cycles=program.cycles,
        output_cycles=sum(runs[program.entry : written + 1]),
        critical_path=program.critical_path,
        rows=len(program.rows) - program.entry,
        loops=[(one.first - program.entry, one.last - program.entry, one.trips) for one in program.repeats],
        units=units,
    )
