"""A report as plain text."""

from collections.abc import Iterator, Mapping
from typing import Any

from bittrue.base.formatting import table
from bittrue.host.results.findings import Binary32, Comparison, format_options, range_message
from bittrue.host.results.result import Result

_SHOWN_INPUTS = 12


def render(report: Result) -> str:
    rows = [("output", "leg", "samples differ", "worst error", "saturated")]
    for k, c in enumerate(report.comparisons):
        label = f"{c.output} ({report.formats[c.output]})" if k % len(report.legs) == 0 else ""
        differing = "-" if c.differing is None else str(c.differing)
        rows.append((label, c.leg, differing, f"{c.worst_error:.3g}", str(c.saturated)))
    sections = [
        [f"{report.block}: {report.steps} samples, dt {report.dt:g} s, {report.float_format}"],
        table(rows, left=2),
        list(findings(report)),
        list(advice(report)),
        [
            *(f"{leg}: {how_it_ran(facts, report.steps)}" for leg, facts in report.legs.items() if facts),
            *(f"{leg}: not run: {reason}" for leg, reason in report.not_run.items()),
        ],
        [verdict(report)],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def findings(report: Result) -> Iterator[str]:
    for c in report.comparisons:
        if lines := list(mismatch_lines(c, exact=bool(c.first_mismatch))):
            yield "\n".join(lines)
    yield from report.unstable or map(range_message, report.out_of_range)
    yield from (cause.message for cause in report.causes)


def advice(report: Result) -> Iterator[str]:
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


def mismatch_lines(c: Comparison, *, exact: bool) -> Iterator[str]:
    """Of the first sample that is not exact, or of the first that is not accurate."""
    if not (mismatch := c.first_mismatch if exact else c.first_inaccurate):
        return
    what = f"{c.leg} {'differs from the bit-true model' if exact else 'is outside the tolerance of the reference'}"
    yield f"{what} in {mismatch.element} at sample {mismatch.sample}: got {mismatch.got}, expected {mismatch.expected}"
    inputs = [f"{name} = {value!r}" for name, value in mismatch.inputs.items()]
    if inputs:
        yield f"  with {', '.join(inputs[:_SHOWN_INPUTS])}{', ...' if len(inputs) > _SHOWN_INPUTS else ''}"


def how_it_ran(facts: Mapping[str, Any], steps: int) -> str:
    shorter = f"only the first {facts['steps']:,} of {steps:,} samples (see --steps)" if "steps" in facts else ""
    return "; ".join(filter(None, (shorter, facts.get("how"))))


def verdict(report: Result) -> str:
    answers = [
        "exact" if report.exact else "NOT exact",
        "in range" if report.in_range else "NOT in range",
        ("accurate" if report.accurate else "NOT accurate")
        if report.judged
        else "accuracy not judged (no --atol or --rtol)",
    ]
    absent = f"; not run: {', '.join(report.not_run)}" if report.not_run else ""
    return f"{'ok' if report.ok else 'NOT OK'}: {', '.join(answers)}{absent}"
