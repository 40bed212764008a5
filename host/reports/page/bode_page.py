"""The page of a frequency response: one file, which loads nothing."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
from markupsafe import Markup

from bittrue.model.ir.ports import Array
from bittrue.model.linear.response import Gains

BODE_MARK = '<meta name="generator" content="bittrue bode 1">'
_WIDTH, _HEIGHT = 800, 220  # of a chart's plotting area
_DEEPEST = 160.0  # dB below the peak


class Curve(NamedTuple):
    name: str
    hertz: Array
    gains: Gains

    def known(self) -> "Curve":
        kept = np.isfinite(self.gains)
        return Curve(self.name, self.hertz[kept], self.gains[kept])


def bode_page(models: Sequence[Curve], measured: Curve, marks: Sequence[float], **texts: Any) -> str:
    """The measured points belong with the last of the models. `marks` are the frequencies of the margins."""
    low, high = np.log10(models[0].hertz[[0, -1]])
    curves = [curve.known() for curve in (*models, measured)]
    levels = [20 * np.log10(np.maximum(np.abs(curve.gains), 1e-30)) for curve in curves]
    # Phases start between -270 and 90 degrees, and each point takes the turn of its model.
    phases = [np.degrees(np.unwrap(np.angle(curve.gains * 1j))) - 90 for curve in curves]
    turns = (np.interp(curves[-1].hertz, curves[-2].hertz, phases[-2]) - phases[-1]) / 360
    phases[-1] += 360 * np.round(turns)

    def across(hertz: Any) -> Any:
        return np.round(_WIDTH * (np.log10(hertz) - low) / (high - low), 1)

    def chart(title: str, values: list[Array], unit: float, level: float, depth: float = math.inf) -> dict[str, Any]:
        most = np.concatenate(values).max()
        least = max(np.concatenate(values).min(), most - depth)
        unit *= 2 ** math.ceil(math.log2(max((most - least) / unit / 8, 1)))
        bottom, top = math.ceil(least / unit - 1.05) * unit, math.floor(most / unit + 1.05) * unit

        def down(value: Any) -> Any:
            return np.round(_HEIGHT * (top - np.maximum(value, bottom)) / (top - bottom), 1)

        points = [list(zip(across(one.hertz), down(own), strict=True)) for one, own in zip(curves, values, strict=True)]
        ticks = [(down(tick), f"{tick:zg}", tick == level) for tick in np.arange(bottom, top + unit / 2, unit)]
        return {"title": title, "lines": points[:-1], "points": points[-1], "ticks": ticks}

    decades = range(math.floor(low), math.ceil(high))
    ticks = [(k * 10.0**power, k == 1) for power in decades for k in range(1, 10)]
    style, template = (Path(__file__).with_name(name).read_text("utf-8") for name in ("report.css", "bode.html.jinja"))
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(template).render(
        mark=Markup(BODE_MARK),
        style=Markup(style),
        names=[curve.name for curve in curves],
        charts=[chart("Gain in dB", levels, 5, 0, _DEEPEST), chart("Phase in degrees", phases, 45, -180)],
        across=[(across(hertz), f"{hertz:g}" * named) for hertz, named in ticks if low <= math.log10(hertz) <= high],
        marks=list(map(across, marks)),
        width=_WIDTH,
        height=_HEIGHT,
        **texts,
    )
