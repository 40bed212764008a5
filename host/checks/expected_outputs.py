"""A run's outputs against those that its user expects."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from bittrue.base.errors import InputError, unknown
from bittrue.host.checks.tolerance import allowance, distance
from bittrue.host.legs.model_legs import REFERENCE
from bittrue.host.results.result import Result
from bittrue.host.setup.options import Tolerance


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
            got = trace[name].astype(np.float64)
            shape = (report.steps, *got.shape[1:])
            if np.shape(given) not in ((), shape[1:], shape):
                raise InputError(f"the output {name} has shape {shape}, and expected has {np.shape(given)} for it")
            wanted = np.broadcast_to(np.asarray(given, np.float64), shape)[: trace.steps]
            if len(beyond := np.argwhere(distance(got, wanted) > allowance(tolerance, wanted))):
                sample, *index = at = tuple(beyond[0])
                element = name + "".join(f"[{k}]" for k in index)
                yield (
                    f"{leg} is not as expected in {element} at sample {sample}: "
                    f"got {float(got[at])!r}, expected {float(wanted[at])!r}"
                )
                break
