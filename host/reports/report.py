"""The result of a comparison."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bittrue.base import files
from bittrue.base.formatting import to_json
from bittrue.host.reports.text import render
from bittrue.host.results.trace import Trace

if TYPE_CHECKING:
    from bittrue.host.reports.plot_data import PlotData

RESULT_VERSION = 1


@dataclass(frozen=True)
class Value:
    number: float
    word: int | None = None  # from hardware
    flags: tuple[str, ...] = ()

    def __str__(self) -> str:
        return repr(self.number) + ("" if self.word is None else f" ({', '.join([hex(self.word), *self.flags])})")


@dataclass(frozen=True)
class Mismatch:
    sample: int
    element: str
    expected: Value
    got: Value
    inputs: Mapping[str, float]


@dataclass(frozen=True)
class Comparison:
    """One output on one leg. `differing` is None for the reference in binary32, which need equal nothing."""

    output: str
    leg: str
    differing: int | None
    worst_error: float  # from the reference
    saturated: int
    first_mismatch: Mismatch | None
    first_inaccurate: Mismatch | None


@dataclass(frozen=True)
class OutOfRange:
    port: str
    direction: str
    cause: str  # "saturated" or "nan"
    first_sample: int
    samples: int
    value: float
    format: str
    suggested_format: str | None


@dataclass(frozen=True)
class PortUse:
    """`bits` and `bits_used` are those of a fixed-point word. `suited_format` would hold twice the peak."""

    port: str
    direction: str
    unit: str
    format: str
    peak: float
    bits: int | None
    bits_used: int | None
    suited_format: str | None


@dataclass(frozen=True)
class Cause:
    """Where a leg leaves the model, or a NaN or an infinity arises. `operation` is None if none can be named."""

    kind: str  # "mismatch", "nan" or "infinity"
    leg: str
    sample: int
    message: str
    operation: str | None = None
    operands: tuple[Any, ...] = ()
    variable: str | None = None
    file: str | None = None
    line: int | None = None
    code: str | None = None
    part: str | None = None


@dataclass(frozen=True)
class Binary32:
    """Of the first output to miss the tolerance in binary32, or else of the one with the worst error."""

    accurate: bool
    output: str
    worst_error: float
    first_sample: int | None


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """`ok` is `exact` and `in_range` and `accurate`. Printing it gives the table."""

    block: str
    steps: int
    dt: float
    float_format: str
    formats: Mapping[str, str]
    legs: Mapping[str, Mapping[str, Any]]  # with what is known of how each ran
    not_run: Mapping[str, str]  # with the reason
    comparisons: tuple[Comparison, ...]
    out_of_range: tuple[OutOfRange, ...]
    unstable: tuple[str, ...]
    atol: float | None
    rtol: float | None
    warnings: tuple[str, ...]
    ports: tuple[PortUse, ...] = ()
    chosen_formats: Mapping[str, str] = field(default_factory=dict)  # for those that were "auto"
    binary32: Binary32 | None = None
    causes: tuple[Cause, ...] = ()
    repeat: Mapping[str, Any] = field(default_factory=dict)
    traces: Mapping[str, Trace] = field(default_factory=dict)
    _plot_data: "PlotData | None" = None

    @property
    def judged(self) -> bool:
        """A tolerance was given."""
        return self.atol is not None or self.rtol is not None

    @property
    def exact(self) -> bool:
        """Every leg equals the bit-true model in every bit."""
        return not any(comparison.differing for comparison in self.comparisons)

    @property
    def in_range(self) -> bool:
        """No input or output saturated, no output is NaN, and no integration ran away."""
        return not self.out_of_range and not self.unstable

    @property
    def accurate(self) -> bool:
        """Every leg is within `atol` and `rtol` of the reference. True if neither was given."""
        return not any(comparison.first_inaccurate for comparison in self.comparisons)

    @property
    def ok(self) -> bool:
        return self.exact and self.in_range and self.accurate

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return render(self)

    def _repr_html_(self) -> str:
        from bittrue.host.reports.page.rendering import frame_of

        return frame_of(self)

    def facts(self) -> dict[str, Any]:
        """What result.json holds."""
        verdicts = {name: getattr(self, name) for name in ("ok", "exact", "in_range", "accurate")}
        facts = dataclasses.asdict(dataclasses.replace(self, traces={}, _plot_data=None))
        del facts["traces"], facts["_plot_data"]
        return {"version": RESULT_VERSION, **verdicts, **facts}

    def to_json(self) -> str:
        return to_json(self.facts())

    def save(self, folder: files.PathLike) -> None:
        """Writes report.html, result.json, junit.xml and a trace for each leg, in place of an earlier run's."""
        from bittrue.host.reports import saving

        saving.save(self, Path(folder))
