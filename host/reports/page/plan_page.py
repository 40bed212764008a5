"""The page of a fixed-point plan: one file, which loads nothing."""

import math
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from bittrue.host.reports.plan_text import guarded, tolerance_text
from bittrue.model.fixed.choice import parse_word
from bittrue.model.fixed.plan import Plan
from bittrue.model.fixed.search.pricing import DSP_IN_LUTS

PLAN_MARK = '<meta name="generator" content="bittrue plan 1">'
_WIDTH, _HEIGHT = 600, 200  # of the chart's plotting area


class _Point(NamedTuple):
    x: float
    y: float
    text: str
    chosen: bool


class _Chart(NamedTuple):
    points: list[_Point]
    across: list[tuple[float, str]]  # ticks
    up: list[tuple[float, str]]


def plan_page(plan: Plan) -> str:
    style, template = (Path(__file__).with_name(name).read_text("utf-8") for name in ("report.css", "plan.html.jinja"))
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(template).render(
        mark=Markup(PLAN_MARK),
        style=Markup(style),
        plan=plan,
        guarded=guarded(plan),
        tolerance_text=tolerance_text,
        word_of=lambda name, entry: parse_word(entry.word or plan.outputs[_port_of(plan, name)].format),
        chart=_chart(plan),
        width=_WIDTH,
        height=_HEIGHT,
    )


def _port_of(plan: Plan, element: str) -> str:
    return max((name for name in plan.outputs if element.startswith(name)), key=len)


def _chart(plan: Plan) -> _Chart | None:
    """Logic across, and the error over the tolerance upward, by its logarithm."""
    shown = [(luts, dsps, share) for luts, dsps, share in plan.trade if 0 < share < math.inf]
    if len(shown) < 2:
        return None
    most = 1.05 * max(luts + DSP_IN_LUTS * dsps for luts, dsps, _ in shown) or 1
    powers = [0.0, *(math.log10(share) for *_, share in shown)]
    low, high = math.floor(min(powers) - 0.1), math.ceil(max(powers) + 0.1)

    def height(power: float) -> float:
        return round(_HEIGHT * (high - power) / (high - low), 1)

    points = [
        _Point(
            round(_WIDTH * (luts + DSP_IN_LUTS * dsps) / most, 1),
            height(math.log10(share)),
            f"{luts:,} LUTs and {dsps} DSPs: {share:g} times the tolerance",
            (luts, dsps) == (plan.luts, plan.dsps),
        )
        for luts, dsps, share in shown
    ]
    unit = 10 ** math.floor(math.log10(max(most / 2, 1)))
    unit *= 5 if most / unit > 12 else 2 if most / unit > 6 else 1
    across = [(round(_WIDTH * tick / most, 1), f"{tick:,}") for tick in range(0, int(most) + 1, unit)]
    every = 1 + (high - low) // 8
    up = [(height(power), f"{10.0**power:g}") for power in range(low, high + 1) if power % every == 0]
    return _Chart(points, across, up)
