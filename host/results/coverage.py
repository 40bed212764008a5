"""What a run, or a sweep, exercised."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from bittrue.base.formatting import table
from bittrue.model.evaluation.coverage import STATE, TRANSITION, WHERE
from bittrue.model.ir.outline import ChartOutline, StateOutline, TransitionOutline

_TITLES = {STATE: "states", TRANSITION: "transitions", WHERE: "sides of where"}
_PRINTED = 20


@dataclass(frozen=True)
class Outcome:
    """A state that is active, a transition that is taken, or one side of a `where`."""

    kind: str  # "state", "transition" or "where"
    owner: str  # the chart, or the part whose `where` it is
    name: str  # for a `where`, its condition
    side: bool | None
    file: str
    line: int
    position: int  # in its chart, or on its line
    samples: int  # in which it came about

    @property
    def place(self) -> str:
        return f"{os.path.basename(self.file)}:{self.line}"

    def __str__(self) -> str:
        what = f"where {self.name or 'its condition'} is {str(self.side).lower()}"
        return (what if self.kind == WHERE else f"{self.kind} {self.name}") + (self.owner and f", in {self.owner}")


@dataclass(frozen=True, repr=False)
class Coverage:
    """It is no verdict: a run may be ok with outcomes `missed`."""

    outcomes: tuple[Outcome, ...]
    charts: tuple[ChartOutline, ...]

    @property
    def missed(self) -> list[Outcome]:
        return [one for one in self.outcomes if not one.samples]

    @property
    def totals(self) -> dict[str, tuple[int, int]]:
        """For each kind that there is: how many came about, of how many."""
        samples = {title: [one.samples for one in self.outcomes if one.kind == kind] for kind, title in _TITLES.items()}
        return {title: (sum(map(bool, counts)), len(counts)) for title, counts in samples.items() if counts}

    def facts(self) -> dict[str, Any]:
        """As JSON holds it."""
        return dataclasses.asdict(self)

    def __repr__(self) -> str:
        totals = ", ".join(f"{covered} of {count} {title}" for title, (covered, count) in self.totals.items())
        lines = [f"coverage: {totals or 'the block has no chart, and no where of its own'}"]
        if missed := self.missed:
            rows = table([("  missed", one.place, str(one)) for one in missed[:_PRINTED]], left=3)
            lines += [*rows, *([f"  ... and {len(missed) - _PRINTED} more"] if missed[_PRINTED:] else [])]
        return "\n".join(lines)


def coverage_from(facts: Mapping[str, Any]) -> Coverage:
    charts = (
        ChartOutline(
            chart["name"],
            tuple(StateOutline(**one) for one in chart["states"]),
            tuple(TransitionOutline(**one) for one in chart["transitions"]),
        )
        for chart in facts["charts"]
    )
    return Coverage(tuple(Outcome(**one) for one in facts["outcomes"]), tuple(charts))


def together(coverages: Iterable[Coverage]) -> Coverage:
    """Each may have run a copy of the user's files, and other parameters may have made other charts."""
    outcomes: dict[object, Outcome] = {}
    charts: dict[ChartOutline, None] = {}
    for coverage in coverages:
        charts |= dict.fromkeys(coverage.charts)
        for one in coverage.outcomes:
            key = one.kind, one.owner, one.name, one.side, one.place, one.position
            earlier = outcomes.get(key)
            outcomes[key] = dataclasses.replace(earlier, samples=earlier.samples + one.samples) if earlier else one
    return Coverage(tuple(outcomes.values()), tuple(charts))
