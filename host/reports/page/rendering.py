"""The page of a report: one file, which loads nothing."""

import base64
import functools
import hashlib
import html
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from bittrue.base.errors import BittrueError
from bittrue.host.reports import text as report_text
from bittrue.host.reports.page.charts import sections_of
from bittrue.host.reports.page.curves import Curves
from bittrue.host.reports.plot_data import PlotData
from bittrue.host.results.findings import mismatch_lines, range_message
from bittrue.host.results.result import Result
from bittrue.hw.schedule.profile import Profile

PAGE_MARK = '<meta name="generator" content="bittrue report 1">'
_POINTS_IN_A_FILE, _POINTS_IN_A_NOTEBOOK = 300_000, 40_000


class _Finding(NamedTuple):
    text: str
    sample: int | None = None
    port: str = ""


def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(_source("report.html.jinja"))


def page_of(report: Result, plot_data: PlotData | None, budget: int = _POINTS_IN_A_FILE) -> str:
    script, traced = _source("plots.js"), plot_data and plot_data.traced
    how = {leg: report_text.how_it_ran(facts, report.steps) for leg, facts in report.legs.items()}
    return _template().render(
        mark=Markup(PAGE_MARK),
        style=Markup(_source("report.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        report=report,
        description=plot_data.description.partition("\n\n")[0] if plot_data else "",
        through_ports=bool(plot_data and plot_data.through_ports),
        data=plot_data and Curves(report, plot_data, budget).data(),
        findings=list(_findings(report)),
        advice=list(report_text.advice(report)),
        how={leg: text.partition("\nlink:")[0] for leg, text in how.items()},
        steps={use.port: 2.0 ** -int(use.format.partition(".")[2]) for use in report.ports if use.bits},
        profile=_profile(plot_data),
        bars=_bars,
        charts=sections_of(traced.floating.graph.charts if traced else (), report.coverage),
    )


def frame_of(report: Result, plot_data: PlotData | None) -> str:
    """For a notebook. The frame keeps the page's styles and script apart from the notebook's own."""
    page = html.escape(page_of(report, plot_data, _POINTS_IN_A_NOTEBOOK))
    return (
        f"<p><strong>{html.escape(report.block)}</strong>: {html.escape(report_text.verdict(report))}</p>"
        f'<iframe title="bittrue report" sandbox="allow-scripts" srcdoc="{page}" '
        'style="width: 100%; height: 720px; border: 1px solid #8884; resize: vertical"></iframe>'
    )


def _findings(report: Result) -> Iterator[_Finding]:
    """Of each leg only the earliest. The table has the rest."""
    yield from (_Finding(one.message, one.first_failure) for one in report.requirements if not one.passed)
    for leg in report.legs:
        for exact in (True, False):
            found = [(c.first_mismatch if exact else c.first_inaccurate, c) for c in report.comparisons if c.leg == leg]
            if firsts := [(mismatch.sample, k) for k, (mismatch, _) in enumerate(found) if mismatch]:
                sample, k = min(firsts)
                lines = list(mismatch_lines(found[k][1], exact=exact))
                lines += [cause.message for cause in report.causes if cause.leg == leg and exact]
                yield _Finding("\n".join(lines), sample, found[k][1].output)
                break
    yield from map(_Finding, report.unstable)
    for problem in () if report.unstable else report.out_of_range:
        yield _Finding(range_message(problem), problem.first_sample, problem.port)
    yield from (_Finding(fault.message, fault.sample) for fault in report.faults)
    yield from map(_Finding, report.integration_errors)
    yield from (_Finding(cause.message, cause.sample) for cause in report.causes if cause.kind != "mismatch")
    yield from map(_Finding, report.remedies)


def _profile(plot_data: PlotData | None) -> Profile | None:
    traced = plot_data and plot_data.traced
    try:
        return traced.design.profile() if traced else None
    except BittrueError:  # a block that only software can run
        return None


def _bars(starts: list[tuple[int, Any]]) -> str:
    """An SVG path with a bar for each run of rows."""
    rows = sorted({row for row, _ in starts})
    firsts = [row for k, row in enumerate(rows) if not k or rows[k - 1] != row - 1]
    lasts = [row for k, row in enumerate(rows) if rows[k + 1 : k + 2] != [row + 1]]
    return "".join(f"M{first} 0H{last + 1}V1H{first}Z" for first, last in zip(firsts, lasts, strict=True))
