"""A result that prints, draws and saves itself."""

from dataclasses import dataclass
from pathlib import Path

from bittrue.base import files
from bittrue.host.reports import saving
from bittrue.host.reports.page.rendering import frame_of
from bittrue.host.reports.plot_data import PlotData
from bittrue.host.reports.text import render
from bittrue.host.results.result import Result


@dataclass(frozen=True, repr=False, eq=False)
class Report(Result):
    """What `hil`, `verify` and `simulate` return. It is true if it is `ok`, and printing it gives the table.

    Attributes:
        ok: Every verdict holds: `exact`, `in_range`, `accurate`, `met` and `complete`.
        traces: Each leg's `Trace`, by the leg's name.
        comparisons: For each output on each leg: the samples that differ, the first of them, and the worst error.
        requirements: Each requirement and expected output, with its `status`, `margin` and `first_failure`.
        injected_faults: The faults that `faults=` put on its ports, as text.
        coverage: With `coverage=True`, the `outcomes` that were counted, and those `missed`.
        out_of_range: The ports that saturated or were NaN.
        faults: The integer wraps, indices out of bounds, swallowed NaNs and the like, each with its sample and line.
        integration_errors: Where integration is outside the tolerance, with the substeps that would do.
        remedies: What to change where an output is not accurate.
        causes: The operations where a leg left the model, or a NaN or an infinity arose.
        not_run: The targets that could not run, each with the reason.
        chosen_formats: The format of each port whose format was "auto".
        warnings: What needs a look, though the answer may be right.
        repeat: The command that repeats the run, with its parameters, files and versions.
    """

    _plot_data: PlotData | None = None

    def __repr__(self) -> str:
        return render(self)

    def _repr_html_(self) -> str:
        return frame_of(self, self._plot_data)

    def save(self, folder: files.PathLike) -> None:
        """Writes report.html, result.json, junit.xml and a trace for each leg, in place of an earlier run's.

        Args:
            folder: Where to write. It is made if need be.
        """
        saving.save(self, self._plot_data, Path(folder))
