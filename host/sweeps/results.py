"""What a sweep found."""

import csv
import dataclasses
import functools
import html
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bittrue.base import files
from bittrue.base.formatting import table, to_json
from bittrue.host.commands.verifying import verify
from bittrue.host.reports import junit
from bittrue.host.reports.page.charts import sections_of
from bittrue.host.reports.report import Report
from bittrue.host.results.coverage import Coverage, coverage_from, together
from bittrue.host.results.findings import Requirement
from bittrue.host.results.trace import spreadsheet_text
from bittrue.host.setup.invocation import described
from bittrue.host.sweeps.spec import SweepSpec
from bittrue.host.sweeps.variables import Draw

SWEEP_VERSION = 2
TABLE, SUMMARY, JUNIT, COVERAGE = "table.csv", "sweep.json", "junit.xml", "coverage.html"
WORST_ERROR, MARGIN = "worst_error", "margin"
_RESULTS = ("error", "not exact", "not in range", "not accurate", "not met", "not tested", "ok")  # the worst first
_PRINTED_ROWS = 250
_PRINTED_MEASURES = 3
_PRINTED_WARNINGS = 8


@dataclass(frozen=True)
class Case:
    """One that could not run has only its `problem`. `measures` are the margins, and the reference's outputs."""

    number: int
    values: Mapping[str, Any]
    seed: int
    command: str | None
    exact: bool | None = None
    in_range: bool | None = None
    accurate: bool | None = None
    worst_error: float | None = None
    worst_output: str | None = None
    measures: Mapping[str, float] = field(default_factory=dict)
    problem: str = ""
    warnings: Sequence[str] = ()
    requirements: Sequence[Requirement] = ()
    coverage: Coverage | None = None

    @property
    def result(self) -> str:
        held, met = not any(one.failures for one in self.requirements), all(one.passed for one in self.requirements)
        passed = (self.exact is not None, self.exact, self.in_range, self.accurate, held, met, False)
        return next(result for result, one in zip(_RESULTS, passed, strict=True) if not one)

    @property
    def ok(self) -> bool:
        return self.result == "ok"


@dataclass(frozen=True, repr=False, eq=False)
class Sweep:
    """What `sweep` returns. It is true if every case is ok, and printing it gives the table and the worst cases.

    Attributes:
        cases: Each case, with its `values`, `result`, `worst_error`, `measures`, `requirements` and the
            `command` that repeats it.
        worst: The worst of them first.
        coverage: With `coverage=True`, that of all the cases together.
    """

    block: str
    legs: Mapping[str, str]  # with what stands behind each, where that needs saying
    cases: tuple[Case, ...]
    worst: tuple[Case, ...]
    rank: str
    _spec: SweepSpec

    @property
    def ok(self) -> bool:
        return all(case.ok for case in self.cases)

    def __bool__(self) -> bool:
        return self.ok

    @functools.cached_property
    def coverage(self) -> Coverage | None:
        measured = [case.coverage for case in self.cases if case.coverage]
        return together(measured) if measured else None

    def rows(self) -> list[dict[str, Any]]:
        """The table, as `pandas.DataFrame` takes it. A variable that is named like another column gets a prefix."""
        measures, rows = self._measures(), []
        for case in self.cases:
            found = {"seed": case.seed, "result": case.result, WORST_ERROR: case.worst_error}
            found |= {"worst_output": case.worst_output, **{name: case.measures.get(name) for name in measures}}
            found |= {"problem": case.problem, "warnings": "; ".join(case.warnings), "command": case.command}
            values = {f"set.{n}" if n in found or n == "case" else n: described(v) for n, v in case.values.items()}
            rows.append({"case": case.number, **values, **found})
        return rows

    def report(self, number: int) -> Report:
        """Runs one case again, here, for its full report.

        Args:
            number: The case's number in the table.
        """
        draw = Draw(number, dict(self.cases[number].values), self.cases[number].seed)
        spec = self._spec
        return verify(spec.block_of(draw), spec.stimulus_of(draw), on=spec.on, **spec.keywords_of(draw))

    def to_json(self) -> str:
        """The text of sweep.json."""
        cases = []
        for case in self.cases:
            values = {name: described(value) for name, value in case.values.items()}
            requirements = list(map(vars, case.requirements))
            cases.append(vars(case) | {"values": values, "requirements": requirements, "result": case.result})
            del cases[-1]["coverage"]
        facts = {"version": SWEEP_VERSION, "ok": self.ok, "block": self.block, "legs": self.legs, "rank": self.rank}
        facts["coverage"] = self.coverage and self.coverage.facts()
        return to_json(facts | {"worst": [case.number for case in self.worst], "cases": cases})

    def to_csv(self, path: files.PathLike) -> None:
        """Writes the table.

        Args:
            path: The file to write.
        """
        rows = self.rows()
        with files.replacing(Path(path)) as file:
            cells = ([_cell(value) for value in row] for row in (rows[0], *(row.values() for row in rows)))
            csv.writer(file, lineterminator="\n").writerows(cells)

    def __repr__(self) -> str:
        shown = self._printed_rows()
        rows = table(shown, left=0)
        if len(self.cases) > _PRINTED_ROWS:
            rows.append(f"... and {len(self.cases) - _PRINTED_ROWS:,} more; --out keeps them all")
        worst = [f"worst cases, by {self.rank}:"] if self.worst else []
        for case in self.worst:
            figure = _figure(case, self.rank)
            measured = f", {self.rank} {figure:.6g}" if figure is not None else ""
            worst.append(f"  case {case.number}: {case.result}{measured}")
            worst += [f"    {line}" for line in case.problem.splitlines()]
            worst.append(f"    {case.command or f'sweep.report({case.number})'}")
        coverage = [str(self.coverage)] if self.coverage else []
        sections = [[self._title()], rows, worst, coverage, self._notes(), [self._verdict()]]
        return "\n\n".join("\n".join(lines) for lines in sections if lines)

    def _repr_html_(self) -> str:
        heading, *rows = ([html.escape(cell) for cell in row] for row in self._printed_rows())
        body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows)
        rest = html.escape(repr(self).split("\n\n", 2)[2])
        return (
            f"<p><strong>{html.escape(self._title())}</strong></p><pre>{rest}</pre>"
            '<div style="max-height: 24em; overflow: auto">'
            f"<table><thead><tr><th>{'</th><th>'.join(heading)}</th></tr></thead><tbody>{body}</tbody></table></div>"
        )

    def _measures(self) -> list[str]:
        return list(dict.fromkeys(name for case in self.cases for name in case.measures))

    def _title(self) -> str:
        return f"{self.block}: {len(self.cases):,} cases on {', '.join(self.legs)}"

    def _printed_rows(self) -> list[list[str]]:
        outputs = [name for name in self._measures() if not name.endswith(MARGIN)]
        measures = list(dict.fromkeys([*outputs[:_PRINTED_MEASURES], *{self.rank} - {WORST_ERROR}]))
        rows = [["case", *self.cases[0].values, "result", "worst error", *measures]]
        for case in self.cases[:_PRINTED_ROWS]:
            figures = [_brief(case.worst_error, 3), *(_brief(case.measures.get(name), 6) for name in measures)]
            values = [_brief(value, 6) for value in case.values.values()]
            rows.append([str(case.number), *values, case.result, *figures])
        return rows

    def _notes(self) -> list[str]:
        warned: dict[str, list[tuple[int, str]]] = {}  # by their words, without the figures
        for case in self.cases:
            for warning in case.warnings:
                words = re.sub(r"(?<= )-?[0-9][-+0-9.,e]*|Q[0-9.]+", "", warning)
                warned.setdefault(words, []).append((case.number, warning))
        notes = []
        for (number, warning), *others in list(warned.values())[:_PRINTED_WARNINGS]:
            more = f" and {len(others):,} more" if others else ""
            notes.append(f"warning in case {number}{more}: {warning}")
        if len(warned) > _PRINTED_WARNINGS:
            notes.append("and more warnings, which --out keeps")
        return notes + [f"{leg}: {how}" for leg, how in self.legs.items() if how]

    def _verdict(self) -> str:
        counts = Counter(case.result for case in self.cases)
        listed = ", ".join(f"{counts[result]:,} {result}" for result in _RESULTS if counts[result])
        verdict = f"ok: all {len(self.cases):,} cases" if self.ok else f"NOT OK: {listed}"
        warned = sum(bool(case.warnings) for case in self.cases)
        return f"{verdict}; {warned:,} with warnings" if warned else verdict


def ranked(cases: Sequence[Case], rank: str) -> list[Case]:
    """The worst first: by result, and then by the greatest figure, or for a minimum or a margin the least."""

    def badness(case: Case) -> tuple[int, float]:
        figure = _figure(case, rank)
        if figure is None:  # a margin is lacking where it is infinite
            figure = (math.inf if case.ok else -math.inf) if rank.endswith(MARGIN) else 0.0
        if math.isnan(figure):
            return _RESULTS.index(case.result), -math.inf
        return _RESULTS.index(case.result), figure if rank.endswith((".min", MARGIN)) else -figure

    return sorted(cases, key=badness)


def save(sweep: Sweep, folder: Path) -> None:
    def as_tests(case: Case) -> Iterator[junit.JunitCase]:
        name = " ".join([f"case {case.number}", *(f"{name}={_brief(value, 6)}" for name, value in case.values.items())])
        outcome = None if case.ok else "error" if case.result == "error" else "failure"
        yield junit.JunitCase("sweep", name, outcome, f"{case.problem}\n{case.command or ''}", case.warnings)
        for one in case.requirements:
            yield junit.of_requirement("requirements", one)._replace(name=f"{name}: {one.name}")

    sweep.to_csv(folder / TABLE)
    tests = (test for case in sweep.cases for test in as_tests(case))
    files.write_bytes(folder / JUNIT, junit.document(sweep.block, tests, sweep.legs))
    if sweep.coverage:
        files.write_bytes(folder / COVERAGE, sections_of((), sweep.coverage, sweep._title()).encode())
    files.write_bytes(folder / SUMMARY, sweep.to_json().encode() + b"\n")


def _figure(case: Case, rank: str) -> float | None:
    return case.worst_error if rank == WORST_ERROR else case.measures.get(rank)


def _cell(value: Any) -> Any:
    return value if isinstance(value, int | float | None) else spreadsheet_text(str(value))


def _brief(value: Any, digits: int) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    text = "-" if value is None else str(described(value))
    return text if len(text) <= 40 else f"{text[:18]}...{text[-19:]}"


def case_of(draw: Draw, command: str | None, outcome: Mapping[str, Any]) -> Case:
    known = {one.name for one in dataclasses.fields(Case)}
    found = {key: value for key, value in outcome.items() if key in known}
    found["requirements"] = requirements = [Requirement(**one) for one in outcome.get("requirements", ())]
    if margins := {f"{one.name}.{MARGIN}": one.margin for one in requirements if one.margin is not None}:
        found["measures"] = {**found["measures"], MARGIN: min(margins.values()), **margins}
    if found.get("coverage"):
        found["coverage"] = coverage_from(found["coverage"])
    return Case(*draw, command, **found)
