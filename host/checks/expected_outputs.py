"""A run's outputs against those that its user expects."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bittrue.base.errors import InputError, unknown
from bittrue.base.formatting import plain
from bittrue.host.checks.tolerance import allowance, discrete_allowance, distance
from bittrue.host.legs.model_legs import REFERENCE
from bittrue.host.results.result import Result
from bittrue.host.setup.options import Tolerance
from bittrue.model.ir.ports import Flags, Port


def outputs_and_probes(report: Result) -> list[str]:
    given = {"t", *(use.port for use in report.ports if use.direction == "input")}
    return [name for name in report.traces[REFERENCE] if name not in given]


def departures_from(expected: Mapping[str, ArrayLike], report: Result) -> Iterator[str]:
    """For each output, of the first leg that is outside the report's tolerance. With none, they must be equal."""
    outputs = outputs_and_probes(report)
    tolerance = Tolerance(report.atol, report.rtol)
    for name, given in expected.items():
        if name not in outputs:
            raise InputError(f"expected names an {unknown('output', str(name), outputs)}")
        for leg, trace in report.traces.items():
            got, port = trace[name], trace._port(name)
            shape = (report.steps, *got.shape[1:])
            if np.shape(given) not in ((), shape[1:], shape):
                raise InputError(f"the output {name} has shape {shape}, and expected has {np.shape(given)} for it")
            kind = object if port.discrete else np.float64
            got, wanted = got.astype(kind), np.broadcast_to(np.array(given, kind), shape)[: trace.steps]
            if len(beyond := np.argwhere(_beyond(port, tolerance, got, wanted))):
                sample, *index = at = tuple(beyond[0])
                element = name + "".join(f"[{k}]" for k in index)
                yield (
                    f"{leg} is not as expected in {element} at sample {sample}: "
                    f"got {plain(got[at])!r}, expected {plain(wanted[at])!r}"
                )
                break


def _beyond(port: Port, tolerance: Tolerance, got: NDArray[Any], wanted: NDArray[Any]) -> Flags:
    if not port.discrete:
        return distance(got, wanted) > allowance(tolerance, wanted)
    allowed = discrete_allowance(tolerance, port)

    def is_beyond(value: Any, other: Any) -> bool:
        other = other.item() if isinstance(other, np.generic) else other
        if port.type.members:
            return bool(value != other) and not allowed
        return not abs(value - (int(other) if other % 1 == 0 else other)) <= allowed

    beyond: Flags = np.vectorize(is_beyond, [bool])(got, wanted)
    return beyond
