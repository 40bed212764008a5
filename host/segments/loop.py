"""A segment's cells through the mass_properties block."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bittrue.anatomy.inertia import Inertia
from bittrue.anatomy.integrator import Cells
from bittrue.anatomy.segments import Cut
from bittrue.base.formatting import table
from bittrue.blocks.physical.mass_properties import MassProperties
from bittrue.host.commands import runner
from bittrue.host.reports.report import Report
from bittrue.model.ir.ports import port_format


@dataclass(frozen=True)
class Streamed:
    report: Report
    steps_from_host: dict[str, float]  # the board's last answer against the host's sum, in steps of each port

    @property
    def ok(self) -> bool:
        return self.report.ok and all(steps <= 1 for steps in self.steps_from_host.values())

    def __str__(self) -> str:
        comparison, _, verdict = str(self.report).rpartition("\n")
        rows = [
            (f"{name} ({self.report.formats[name]})", f"{steps:.2f}") for name, steps in self.steps_from_host.items()
        ]
        if self.report.ok and not self.ok:
            verdict = "not ok: the board's result is more than a port's step from the host's"
        return "\n".join([comparison, *table([("last sample", "port steps from the host's"), *rows]), "", verdict])


def stream_cells(cut: Cut, host: Inertia, **board: Any) -> Streamed:
    cells = Cells(*map(np.concatenate, zip(*cut.cells(), strict=True)))
    stimulus = cells._asdict() | {"reset": np.arange(len(cells.density)) == 0}
    report = runner.hil(MassProperties(), stimulus, **board)
    wanted, answers = {"mass": host.mass, "center": host.center, "inertia": host.tensor}, report.traces["fpga"]
    steps = {name: fixed.resolution for name in wanted if (fixed := port_format(report.formats[name]))}
    errors = {name: float(np.max(abs(answers[name][-1] - wanted[name].m))) for name in wanted}
    return Streamed(report, {name: errors[name] / steps[name] for name in wanted})
