"""The page's sections on state machines and coverage."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
from markupsafe import Markup

from bittrue.host.results.coverage import Coverage
from bittrue.model.evaluation.coverage import STATE, TRANSITION
from bittrue.model.ir.outline import ChartOutline

# In pixels. The text is of fixed pitch, so its width is known.
_LETTER, _ROW, _GAP, _INDENT, _LANE = 7.3, 20, 10, 26, 16
_LONGEST_LABEL = 70


@dataclass
class _Box:
    name: str
    initial: bool
    missed: bool
    left: int
    right: int
    top: int
    bottom: int = 0
    lane: int = 0  # where the arrows to it run


@dataclass
class _Arrow:
    source: _Box
    target: str
    label: str
    title: str
    missed: bool
    y: int


class _Drawing:
    """States are a column of nested boxes, and each lists its transitions by priority. Arrows run down the right."""

    def __init__(self, chart: ChartOutline, coverage: Coverage | None) -> None:
        self.name, self._chart = chart.name, chart
        missed = coverage.missed if coverage else []
        self._missed = {(one.kind, one.name, one.position) for one in missed if one.owner == chart.name}
        self.boxes: dict[str, _Box] = {}
        self.arrows: list[_Arrow] = []
        self.height = self._stack(None, 0, 2)
        texts = [(box, box.name) for box in self.boxes.values()] + [(one.source, one.label) for one in self.arrows]
        edge = round(max(box.left - box.right + len(text) * _LETTER for box, text in texts)) + 3 * _GAP
        for box in self.boxes.values():
            box.right += edge
        self.width = edge + _LANE * (self._choose_lanes(edge) + 2)

    def _stack(self, parent: str | None, depth: int, y: int) -> int:
        for k, state in enumerate(self._chart.states):
            if state.parent == parent:
                missed = (STATE, state.name, k) in self._missed
                box = _Box(state.name, state.initial, missed, _INDENT * (depth + 1), -_GAP * depth, y)
                self.boxes[state.name] = box
                y += _ROW + 4
                own = [(j, one) for j, one in enumerate(self._chart.transitions) if one.source == state.name]
                for priority, (j, one) in enumerate(own, 1):
                    label = one.label if len(one.label) <= _LONGEST_LABEL else f"{one.label[: _LONGEST_LABEL - 1]}…"
                    label, missed = f"{priority}. {label or 'always'}", (TRANSITION, str(one), j) in self._missed
                    self.arrows.append(_Arrow(box, one.target, label, str(one), missed, y + _ROW // 2))
                    y += _ROW
                box.bottom = self._stack(state.name, depth + 1, y + 4)
                y = box.bottom + _GAP
        return y

    def _choose_lanes(self, edge: int) -> int:
        """The arrows to one state share a lane, and the shortest run innermost. It gives the number of lanes."""
        rows = {name: [box.top + 14] for name, box in self.boxes.items()}
        for arrow in self.arrows:
            rows[arrow.target].append(arrow.y)
        used: list[tuple[int, int, int]] = []
        for name in sorted(rows, key=lambda name: max(rows[name]) - min(rows[name])):
            if rows[name][1:]:
                first, last = min(rows[name]), max(rows[name])
                taken = {lane for lane, top, bottom in used if top <= last and first <= bottom}
                used.append((next(lane for lane in itertools.count(1) if lane not in taken), first, last))
                self.boxes[name].lane = edge + _LANE * used[-1][0] + _GAP
        return max((lane for lane, _, _ in used), default=0)


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(Path(__file__).with_name("charts.html.jinja").read_text(encoding="utf-8"))


def sections_of(charts: Sequence[ChartOutline], coverage: Coverage | None, page_title: str | None = None) -> Markup:
    """With a title, they are a page of their own."""
    drawings = [_Drawing(chart, coverage) for chart in (coverage.charts if coverage else charts)]
    style = Markup(Path(__file__).with_name("report.css").read_text(encoding="utf-8")) if page_title else ""
    return Markup(_template().render(drawings=drawings, coverage=coverage, title=page_title, style=style))
