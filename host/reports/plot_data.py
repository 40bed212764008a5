"""What a report keeps of its run beside the traces, to draw and to save."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bittrue.base.spool import Rows
from bittrue.host.setup.invocation import Invocation
from bittrue.host.setup.job import TracedBlock
from bittrue.host.stimuli.expectations import Expectation
from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.ports import Port


@dataclass(frozen=True)
class PlotData:
    description: str
    fmt: FloatFormat
    through_ports: bool
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    probes: tuple[Port, ...]
    given: Rows  # the inputs, before any port rounds them
    model: Rows  # the outputs, and then the probes
    legs: Mapping[str, Rows]
    hardware: frozenset[str]
    lacking_stimulus: Invocation | None  # the run's, if it has to be given its stimulus as a file
    traced: TracedBlock | None
    changed: bool = False  # the block was reset or changed during the run
    expected: tuple[Expectation, ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"traced": None}  # a graph holds functions, which cannot be pickled
