"""Which rows of each lane's issue slot, result bus and slow units are taken."""

import bisect
from collections import defaultdict

from bittrue.hw.schedule.description import UnitKind


class _Slots:
    def __init__(self) -> None:
        self._skip: dict[int, int] = {}  # from a taken row, toward the next free one

    def first_free(self, row: int) -> int:
        passed = []
        while row in self._skip:
            passed.append(row)
            row = self._skip[row]
        self._skip.update(dict.fromkeys(passed, row))
        return row

    def take(self, row: int) -> None:
        self._skip[row] = row + 1


class Timetable:
    def __init__(self) -> None:
        self._issues: dict[int, _Slots] = defaultdict(_Slots)
        self._buses: dict[int, _Slots] = defaultdict(_Slots)
        self._starts: dict[tuple[int, str], list[int]] = defaultdict(list)
        self._next_gap: dict[tuple[int, str, int], int] = {}  # from a start, past the run of starts that follows it

    def earliest(self, lane: int, unit: UnitKind, row: int, *, has_result: bool) -> int:
        while True:
            free = self._unit_free(lane, unit, self._issues[lane].first_free(row))
            if has_result:
                free = self._buses[lane].first_free(free + unit.latency) - unit.latency
            if free == row:
                return row
            row = free

    def book(self, lane: int, unit: UnitKind, row: int, *, has_result: bool) -> None:
        self._issues[lane].take(row)
        if has_result:
            self._buses[lane].take(row + unit.latency)
        if unit.interval > 1:
            bisect.insort(self._starts[lane, unit.name], row)

    def _unit_free(self, lane: int, unit: UnitKind, row: int) -> int:
        starts = self._starts[lane, unit.name]
        passed = []
        while (k := bisect.bisect_right(starts, row - unit.interval)) < len(starts) and starts[k] < row + unit.interval:
            passed.append((lane, unit.name, starts[k]))
            row = self._next_gap.get(passed[-1], starts[k] + unit.interval)
        self._next_gap.update(dict.fromkeys(passed, row))
        return row
