"""The options of fixed point, checked against a block."""

import math
import numbers
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from bittrue.base.errors import InputError, unknown
from bittrue.boards.board import Board, new_platform
from bittrue.boards.chips import DSP_WIDTH, chip_of
from bittrue.host.setup.format_advice import is_auto
from bittrue.host.setup.options import DEFAULT_SHARE, Tolerance
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import QFormat, port_format
from bittrue.model.tracing.tracer import EVERY_PORT

if TYPE_CHECKING:  # these are slow to load
    from bittrue.model.fixed.plan import Plan
    from bittrue.model.fixed.planning import Request

ByPort: TypeAlias = float | Mapping[str, float] | None


def plan_named(fixed: object) -> "Plan":
    from bittrue.model.fixed.plan import Plan

    if not isinstance(fixed, Plan | str | os.PathLike):
        raise InputError(f'fixed is a plan from bt.fix, the path of its file, or "auto", and not {fixed!r}')
    return fixed if isinstance(fixed, Plan) else Plan.load(fixed)


def check_formats(plan: "Plan", graph: Graph, formats: Mapping[str, str]) -> None:
    """Those that a run is given must be the plan's."""
    planned = {name: entry.format for name, entry in plan._ports.items()}
    for name, given in _formats(graph, formats).items():
        if given and (own := planned.get(name)) and given != port_format(own):
            raise InputError(f"the plan has {name} as {own}, and not {given}; give --format to `bittrue fix`")


def _formats(graph: Graph, formats: Mapping[str, str]) -> dict[str, QFormat | None]:
    """By port. None leaves the choice to the search."""
    floats = [port.name for port in (*graph.inputs, *graph.outputs) if port.type is Type.FLOAT]
    for name in sorted(formats.keys() - {EVERY_PORT, *floats}):
        raise InputError(f"a format is given for an {unknown('float port', name, floats)}")
    tunables = {port.name for port in graph.inputs if port.tunable}
    texts = {name: formats.get(name, None if name in tunables else formats.get(EVERY_PORT)) for name in floats}
    return {name: None if is_auto(text) else port_format(text) for name, text in texts.items() if text is not None}


def request_of(
    graph: Graph,
    formats: Mapping[str, str],
    board: Board | None,
    atol: ByPort = None,
    rtol: ByPort = None,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    **others: Any,
) -> "Request":
    from bittrue.model.fixed.planning import Request
    from bittrue.model.fixed.search.goal import Allowance

    outputs, allowances = [port.name for port in graph.outputs], {}
    given = [one if isinstance(one, Mapping) else {EVERY_PORT: one} for one in (atol, rtol)]
    for name in sorted({*given[0], *given[1]} - {EVERY_PORT, *outputs}, key=str):
        raise InputError(f"a tolerance is given for an {unknown('output', str(name), outputs)}")
    for name in outputs:
        if (own := Tolerance(*(one.get(name, one.get(EVERY_PORT)) for one in given))).given:
            allowances[name] = Allowance(float(own.atol or 0.0), float(own.rtol or 0.0))
    floats = [port.name for port in graph.inputs if port.type is Type.FLOAT]
    for name in sorted({*(ranges or ())} - {*floats}, key=str):
        raise InputError(f"a range is given for an {unknown('float input or tunable', str(name), floats)}")
    width = chip_of(new_platform(board)).dsp_width if board else DSP_WIDTH
    return Request(allowances, DEFAULT_SHARE, _formats(graph, formats), ranges or {}, width, **others)


def checked_ranges(ranges: object) -> dict[str, tuple[float, float]]:
    if not isinstance(ranges := {} if ranges is None else ranges, Mapping):
        raise InputError(f"ranges is a dict of (low, high) by input, and not {ranges!r}")
    for name, ends in ranges.items():
        is_pair = isinstance(ends, tuple | list) and len(ends) == 2 and all(isinstance(e, numbers.Real) for e in ends)
        if not is_pair or not -math.inf < ends[0] < ends[1] < math.inf:
            raise InputError(f"the range of {name} must be two finite numbers, the lower first, and not {ends!r}")
    return {name: (float(low), float(high)) for name, (low, high) in ranges.items()}
