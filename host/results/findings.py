"""The single things that a comparison finds."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bittrue.base.formatting import table

FIXED_POINT = "fixed point"  # in place of a float format
PASSED, FAILED, NOT_TESTED = "passed", "failed", "not tested"
_SHOWN_INPUTS = 12


@dataclass(frozen=True)
class Value:
    number: float | str  # a word's is an int, and a mode's is its name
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
    inputs: Mapping[str, float | str]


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
    moved_edges: int = 0  # samples outside the tolerance only because an edge came a sample early or late


@dataclass(frozen=True)
class OutOfRange:
    port: str
    direction: str
    cause: str  # "saturated", "nan", or "range" where `format` is the declared range that it left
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
    """Where a leg leaves the model, a NaN or an infinity arises, or a check fails. `operation` may be None."""

    kind: str  # "mismatch", "nan" or "infinity"; or "wrap", "saturation", "swallowed_nan", "index" or "domain"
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


@dataclass(frozen=True)
class Requirement:
    """A requirement, or an expected output. One with nothing to measure, such as an equality, has no `margin`."""

    name: str
    status: str
    margin: float | None = None  # the least; below 0 where it fails
    margin_sample: int | None = None
    first_failure: int | None = None  # the sample
    failures: int = 0  # samples
    message: str = ""  # why it has not passed

    @property
    def passed(self) -> bool:
        return self.status == PASSED

    def cells(self, dt: float) -> tuple[str, str, str, str]:
        margin = "-" if self.margin is None else f"{self.margin:.4g}"
        return self.name, self.status, margin, "-" if self.first_failure is None else moment(self.first_failure, dt)


def moment(sample: int, dt: float) -> str:
    return f"{sample * dt:.10g} s (sample {sample})"


def requirement_table(requirements: Sequence[Requirement], dt: float) -> list[str]:
    rows = [one.cells(dt) for one in requirements]
    return table([("requirement", "result", "margin", "first failure"), *rows], left=2) if rows else []


def format_options(formats: Mapping[str, str]) -> str:
    """For pasting into a command."""
    pairs = (f"{name}={format_}" for name, format_ in formats.items())
    return " ".join(f"--format{'=' if pair.startswith('-') else ' '}{shlex.quote(pair)}" for pair in pairs)


def range_message(problem: OutOfRange, earlier_samples: int = 0) -> str:
    port = f"{problem.direction} {problem.port}"
    when = f"at sample {earlier_samples + problem.first_sample}"
    when = f"in {problem.samples} samples, first {when}" if problem.samples > 1 else when
    if problem.cause == "nan":
        return f"{port} is NaN {when}"
    if problem.cause == "range":
        return f"{port} is outside its range, {problem.format}, {when}, where it is {problem.value:g}"
    advice = (
        f"{problem.suggested_format} would hold it" if problem.suggested_format else "give it a wider one in the plan"
    )
    if problem.suggested_format == "binary64":
        advice += " (--float binary64)"
    elif problem.suggested_format:
        advice += f" ({format_options({problem.port: problem.suggested_format})})"
    return f"{port} saturates {problem.format} {when}, where it is {problem.value:g}; {advice}"


def mismatch_lines(c: Comparison, *, exact: bool) -> Iterator[str]:
    """Of the first sample that is not exact, or of the first that is not accurate."""
    if not (mismatch := c.first_mismatch if exact else c.first_inaccurate):
        return
    what = f"{c.leg} {'differs from the bit-true model' if exact else 'is outside the tolerance of the reference'}"
    yield f"{what} in {mismatch.element} at sample {mismatch.sample}: got {mismatch.got}, expected {mismatch.expected}"
    inputs = [f"{name} = {value!r}" for name, value in mismatch.inputs.items()]
    if inputs:
        yield f"  with {', '.join(inputs[:_SHOWN_INPUTS])}{', ...' if len(inputs) > _SHOWN_INPUTS else ''}"
