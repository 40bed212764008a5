"""What the page draws beside a signal: the limits that requirements set, and a recording with its band."""

import dataclasses
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bittrue.base.spool import stretches
from bittrue.host.checks.expected_outputs import corridor, edges
from bittrue.host.legs.model_legs import outputs_of
from bittrue.host.reports.plot_data import PlotData
from bittrue.host.results.result import Result
from bittrue.host.setup.job import Job
from bittrue.host.setup.options import Tolerance
from bittrue.model.ir.graph import Graph, Node, Role
from bittrue.model.ir.ops import Op
from bittrue.model.ir.ports import Array, Port
from bittrue.model.passes.rewrite import pruned

_BUCKETS = 1000
_MOST = 64  # limits, and elements of a recording


class Guide(NamedTuple):
    element: str
    kind: str  # "limit", "expected" or "band"
    title: str
    at: Array  # in samples
    curves: list[Array]  # a band has its two edges


class _Limit(NamedTuple):
    element: str
    name: str
    shortfall: Node
    bound: Node
    centre: Node | None  # where a distance from this is bounded
    both_sides: bool


def guides(report: Result, plot_data: PlotData) -> Iterator[Guide]:
    for expected in plot_data.expected:
        port, band = expected.port, corridor(expected, Tolerance(report.atol, report.rtol), report.steps)
        values, low, high = edges(expected, band)
        for k, element in enumerate(port.columns[:_MOST]):
            yield _thinned(Guide(element, "band", "tolerance", band.at, [low[:, k], high[:, k]]))
            yield _thinned(Guide(element, "expected", "expected", band.at, [values[:, k]]))
    if plot_data.traced and not plot_data.changed:
        yield from map(_thinned, _limit_guides(Job(plot_data.traced.floating, plot_data.given, False), report.steps))


def _limit_guides(job: Job, steps: int) -> Iterator[Guide]:
    """A limit may move, and apply only at times, so the model runs again to give it."""
    graph = job.traced.watched
    if not (limits := list(_limits(graph))[:_MOST]):
        return
    nodes = tuple(node for one in limits for node in (one.shortfall, one.bound, one.centre or one.bound))
    graph = dataclasses.replace(graph, outputs=(Port("limits", (len(nodes),)),), results=nodes, monitors=())
    rows = outputs_of(dataclasses.replace(job, traced=job.traced.with_graph(pruned(graph))))
    for k, limit in enumerate(limits):
        chunks = [rows[some][:, 3 * k : 3 * k + 3].copy() for some in stretches(steps, len(nodes))]
        shortfall, bound, centre = np.concatenate(chunks).T
        for sign in (1.0, -1.0) if limit.both_sides else (1.0,):
            curve = np.where(shortfall > -math.inf, sign * bound + (centre if limit.centre else 0.0), np.nan)
            yield Guide(limit.element, "limit", limit.name, np.arange(float(steps)), [curve])


def _limits(graph: Graph) -> Iterator[_Limit]:
    """Comparisons of which one side is a port, its size, or its distance from something."""
    names = (name for port in (*graph.inputs, *graph.outputs) for name in port.columns)
    elements = {
        n: name for n, name in zip((*graph.arguments, *graph.results), names, strict=True) if n.op is not Op.CONST
    }
    order = {node: k for k, node in enumerate(elements)}  # of two ports, the later is the one that is limited
    monitors = iter(one for one in graph.monitors if one.requirement)
    for monitor in monitors:
        assert monitor.requirement
        if monitor.requirement.role is Role.SHORTFALL:
            shortfall = monitor.level
        elif monitor.requirement.role is Role.SIDE:
            found: list[tuple[Node, Node, Node | None, bool]] = []
            a, b = monitor.level, next(monitors).level
            for side, bound in ((a, b), (b, a)):
                inner = side.args[0] if side.op in (Op.ABS, Op.TO_FLOAT) and side not in elements else side
                found.append((inner, bound, None, side.op is Op.ABS and inner is not side))
                if side.op is Op.ABS and inner.op is Op.SUB:
                    found += [(one, bound, other, True) for one, other in (inner.args, inner.args[::-1])]
            subject, bound, centre, both_sides = max(found, key=lambda one: order.get(one[0], -1))
            if subject in elements:
                yield _Limit(elements[subject], monitor.requirement.name, shortfall, bound, centre, both_sides)


def _thinned(guide: Guide) -> Guide:
    """Each bucket keeps its extremes, and each gap its ends."""
    curves = np.array(guide.curves)
    keep, size = np.ones(len(guide.at), bool), -(-len(guide.at) // _BUCKETS)
    if size > 4:
        keep[1:-1] = False
        for sign in (1.0, -1.0):
            padded = np.pad(np.nan_to_num(sign * curves, nan=-np.inf), ((0, 0), (0, -len(keep) % size)), "edge")
            keep[padded.reshape(len(curves), -1, size).argmax(axis=2) + np.arange(0, len(keep), size)] = True
        gaps = np.flatnonzero(np.diff(np.isnan(curves[0])))
        gaps = gaps[:: len(gaps) // _BUCKETS + 1]
        keep[gaps] = keep[gaps + 1] = True
    return guide._replace(at=guide.at[keep], curves=list(curves[:, keep]))
