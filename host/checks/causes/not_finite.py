"""Where the NaN or infinity that reaches an output first arises.

The model runs again, and each such value carries its origin. One that a `where` discards is thus never blamed.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from bittrue.host.checks.causes.wording import cause_at
from bittrue.host.legs.model_legs import MODEL, ModelLeg
from bittrue.host.results.findings import Cause
from bittrue.host.setup.job import Job
from bittrue.model.ir.graph import Node
from bittrue.model.ir.ops import Op
from bittrue.model.ir.rows import number_rows


@dataclass(frozen=True, eq=False)
class _Origin:
    node: Node
    operands: tuple[Any, ...]
    sample: int
    is_nan: bool
    earlier: "_Origin | None" = None  # of the infinity that made this NaN


class _Marked(float):
    origin: _Origin


def _marked(value: float, origin: _Origin) -> _Marked:
    marked = _Marked(value)
    marked.origin = origin
    return marked


class _Tracker:
    sample = 0

    def __call__(self, node: Node, operation: Callable[..., Any]) -> Callable[..., Any]:
        def tracked(*operands: Any) -> Any:
            result = operation(*operands)
            if type(result) is not float or math.isfinite(result):
                return result
            read = () if node.op is Op.SELECT else operands
            origins = [operand.origin for operand in read if isinstance(operand, _Marked)]
            inherited = [origin for origin in origins if origin.is_nan == math.isnan(result)]
            if inherited:
                return _marked(result, min(inherited, key=lambda origin: (origin.sample, origin.node.number)))
            numbers = tuple(float(operand) if isinstance(operand, float) else operand for operand in operands)
            return _marked(result, _Origin(node, numbers, self.sample, math.isnan(result), next(iter(origins), None)))

        return tracked

    def entering(self, node: Node, value: Any) -> Any:
        """A value that no operation made."""
        if type(value) is float and not math.isfinite(value):
            return _marked(value, _Origin(node, (), self.sample, math.isnan(value)))
        return value


def origins_of_not_finite(job: Job, first_seen: Mapping[int, list[int]]) -> list[Cause]:
    """`first_seen` has, by sample, the columns among the outputs and probes that are to be explained."""
    tracker, causes = _Tracker(), dict[_Origin, Cause]()
    model = ModelLeg(job.traced, observer=tracker)
    for first, inputs in model.replay(job, max(first_seen, default=-1) + 1):
        graph = model.traced.watched
        for tracker.sample, row in enumerate(number_rows(graph.inputs, inputs.floats), first):
            results = model.step(list(map(tracker.entering, graph.arguments, row)))
            for column in first_seen.get(tracker.sample, ()):
                element = [name for port in graph.outputs for name in port.columns][column]
                origin = getattr(tracker.entering(graph.results[column], results[column]), "origin", None)
                for one, cause in _explained(origin, element):
                    causes.setdefault(one, cause)
    return list(causes.values())


def _explained(origin: _Origin | None, element: str) -> Iterator[tuple[_Origin, Cause]]:
    if origin is None:
        return
    kind, word = ("nan", "NaN") if origin.is_nan else ("infinity", "infinity")
    place: dict[str, Any] = {"kind": kind, "leg": MODEL, "sample": origin.sample}
    yield origin, cause_at(origin.node, origin.operands, **place, opening=f"the {word} in {element} first arises")
    if one := origin.earlier:
        place |= {"kind": "infinity", "sample": one.sample}
        yield one, cause_at(one.node, one.operands, **place, opening="that infinity first arises")
