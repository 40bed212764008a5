"""The result of a comparison, from which every form of its report is made."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bittrue.base.formatting import to_json
from bittrue.host.results.coverage import Coverage
from bittrue.host.results.findings import Binary32, Cause, Comparison, OutOfRange, PortUse, Requirement
from bittrue.host.results.trace import Trace

RESULT_VERSION = 2


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """It is `ok` if all its `verdicts` hold."""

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
    tunables: Mapping[str, Any] = field(default_factory=dict)  # with their defaults
    binary32: Binary32 | None = None
    causes: tuple[Cause, ...] = ()
    faults: tuple[Cause, ...] = ()  # wraps, indices out of bounds, swallowed NaNs and the like
    integration_errors: tuple[str, ...] = ()  # outside the tolerance
    remedies: tuple[str, ...] = ()  # what to change where an output is not accurate
    requirements: tuple[Requirement, ...] = ()  # with the expected outputs
    injected_faults: tuple[str, ...] = ()  # as --fault spells them
    coverage: Coverage | None = None  # if it was asked for
    repeat: Mapping[str, Any] = field(default_factory=dict)
    traces: Mapping[str, Trace] = field(default_factory=dict)

    @property
    def exact(self) -> bool:
        """Every leg equals the bit-true model in every bit."""
        return not any(comparison.differing for comparison in self.comparisons)

    @property
    def in_range(self) -> bool:
        """No input or output saturated, no output is NaN, there are no `faults`, and no integration ran away."""
        return not (self.out_of_range or self.faults or self.unstable)

    @property
    def accurate(self) -> bool:
        """Every leg is within the tolerance of the block in binary64, on the stimulus as it was given.

        So is the error of integration.
        """
        return not self.integration_errors and not any(c.first_inaccurate for c in self.comparisons)

    @property
    def met(self) -> bool:
        """Every requirement was tested and held, and every expected output came."""
        return not self.unmet

    @property
    def unmet(self) -> tuple[str, ...]:
        """Why it is not `met`."""
        return tuple(one.message for one in self.requirements if not one.passed)

    @property
    def complete(self) -> bool:
        """Every leg ran."""
        return not self.not_run

    @property
    def verdicts(self) -> dict[str, bool]:
        """Each verdict by name."""
        return {name: getattr(self, name) for name in ("exact", "in_range", "accurate", "met", "complete")}

    @property
    def ok(self) -> bool:
        """Every verdict holds."""
        return all(self.verdicts.values())

    def __bool__(self) -> bool:
        return self.ok

    def facts(self) -> dict[str, Any]:
        """What result.json holds."""
        data = {one.name: getattr(self, one.name) for one in dataclasses.fields(Result)}
        facts = dataclasses.asdict(dataclasses.replace(Result(**data), traces={}))
        del facts["traces"]
        return {"version": RESULT_VERSION, "ok": self.ok, **self.verdicts, "unmet": self.unmet, **facts}

    def to_json(self) -> str:
        """The text of result.json."""
        return to_json(self.facts())
