"""A report as plain text."""

from collections.abc import Iterator, Mapping
from typing import Any

from bittrue.base.formatting import table
from bittrue.host.results.findings import Binary32, format_options, mismatch_lines, range_message, requirement_table
from bittrue.host.results.result import Result


def render(report: Result, *, with_warnings: bool = True) -> str:
    rows = [("output", "leg", "samples differ", "worst error", "saturated")]
    for k, c in enumerate(report.comparisons):
        label = f"{c.output} ({report.formats[c.output]})" if k % len(report.legs) == 0 else ""
        differing = "-" if c.differing is None else str(c.differing)
        rows.append((label, c.leg, differing, f"{c.worst_error:.3g}", str(c.saturated)))
    sections = [
        [f"{report.block}: {report.steps} samples, dt {report.dt:g} s, {report.float_format}"],
        [f"injected faults: {', '.join(report.injected_faults)}"] if report.injected_faults else [],
        table(rows, left=2),
        requirement_table(report.requirements, report.dt),
        [str(report.coverage)] if report.coverage else [],
        list(findings(report)),
        [f"warning: {warning}" for warning in report.warnings if with_warnings],
        list(advice(report)),
        [
            *(f"{leg}: {how_it_ran(facts, report.steps)}" for leg, facts in report.legs.items() if facts),
            *(f"{leg}: not run: {reason}" for leg, reason in report.not_run.items()),
        ],
        [verdict(report)],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def findings(report: Result) -> Iterator[str]:
    yield from report.unmet
    told = set()  # legs that are exact miss the tolerance alike
    for c in report.comparisons:
        if c.first_mismatch:
            yield "\n".join(mismatch_lines(c, exact=True))
    yield from report.unstable or map(range_message, report.out_of_range)
    yield from (fault.message for fault in report.faults)
    yield from report.integration_errors
    for c in report.comparisons:
        if c.first_inaccurate and not c.first_mismatch and c.output not in told and not report.unstable:
            told.add(c.output)
            yield "\n".join(mismatch_lines(c, exact=False))
    yield from (cause.message for cause in report.causes)
    yield from report.remedies


def advice(report: Result) -> Iterator[str]:
    for output in dict.fromkeys(c.output for c in report.comparisons if c.moved_edges and not c.first_inaccurate):
        yield f"the worst error of {output} is at an edge that came a sample early or late, which is no error"
    if report.not_run:
        yield "install what the targets that did not run need, or name the others with --on"
    if report.chosen_formats:
        yield f"chosen formats: {format_options(report.chosen_formats)}"
    if report.binary32:
        yield binary32_message(report.binary32)


def binary32_message(trial: Binary32) -> str:
    if trial.accurate:
        return f"binary32 would meet the tolerance: its worst error is {trial.worst_error:.3g} (--float binary32)"
    return (
        f"binary32 would not meet the tolerance: {trial.output} leaves it at sample {trial.first_sample}, "
        f"and is up to {trial.worst_error:.3g} from the reference"
    )


def how_it_ran(facts: Mapping[str, Any], steps: int) -> str:
    shorter = f"only the first {facts['steps']:,} of {steps:,} samples (see --steps)" if "steps" in facts else ""
    return "; ".join(filter(None, (shorter, facts.get("how"))))


def verdict(report: Result) -> str:
    """Most runs require nothing and lack nothing, and then `met` and `complete` go unnamed."""
    holds = report.verdicts
    shown = ["exact", "in_range", "accurate", *(["met"] if report.requirements else [])]
    parts = [", ".join(f"{'' if holds[name] else 'NOT '}{name.replace('_', ' ')}" for name in shown)]
    if report.not_run:
        parts.append(f"not run: {', '.join(report.not_run)}")
    if count := len(report.warnings):
        parts.append(f"{count} warning{'s' if count > 1 else ''}")
    return f"{'ok' if report.ok else 'NOT OK'}: {'; '.join(parts)}"
