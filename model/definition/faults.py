"""Faults that a run injects at the ports of a block or of its parts."""

import enum
import math
import numbers
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from bittrue.base.errors import InputError, unknown

# With an example of its value, if it needs one.
KINDS = {"stuck": "", "offset": "0.5", "gain": "0.8", "dropout": "", "delay": "0.05", "noise": "0.1"}
_SPELLING = re.compile(r"(.+):([^:=@]+)(?:=([^:@]*))?(?:@([^:@]*?)(?:\.\.([^:@]*))?)?", re.DOTALL)
_FORM = "PORT:KIND[=VALUE][@START[..END]], as in sensor.y:stuck@2 or u:offset=0.5@1..3"


@dataclass(frozen=True)
class Fault:
    """Forces a port over a span of time. As text it is `PORT:KIND[=VALUE][@START[..END]]`.

    Args:
        port: An input or output of the block, or of a part, as in "sensor.y". "y[2]" is one entry of it.
        kind: "stuck", "offset", "gain", "dropout", "delay" or "noise".
        value: What it is stuck at, which by default is its value at the start; the offset; the gain; the delay in
            seconds; or the noise's standard deviation. A dropout reads as 0, and takes none.
        start: In seconds. It acts from the first sample that is not before this.
        end: It acts until the last sample before this.
    """

    port: str
    kind: str
    value: float | str | enum.Enum | None = None
    start: float = 0.0
    end: float = math.inf

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"the fault on {self.port} has an {unknown('kind', str(self.kind), KINDS)}")
        value, named = self.value, f"the {self.kind} fault on {self.port}"
        if isinstance(value, enum.Enum):
            vars(self)["value"] = value = value.name
        if isinstance(value, numbers.Real):
            vars(self)["value"] = value = int(value) if isinstance(value, numbers.Integral) else float(value)
        if self.kind == "dropout" and value is not None:
            raise InputError(f"{named} reads as 0, and takes no value; for another, write stuck={value}")
        if KINDS[self.kind] and not (isinstance(value, int | float) and math.isfinite(value)):
            raise InputError(f"{named} needs a finite number, as in {self.kind}={KINDS[self.kind]}")
        if not isinstance(value, int | float | str | None):
            raise InputError(f"{named} takes a number or the name of a mode, and not {value!r}")
        if self.kind in ("delay", "noise") and self._size < 0:
            raise InputError(f"{named} cannot be below 0, and is {value}")
        if not all(isinstance(time, numbers.Real) for time in (self.start, self.end)) or not 0 <= self.start < self.end:
            raise InputError(f"{named} must start at 0 s or later and then end, and not {self.start}..{self.end}")

    @property
    def _size(self) -> float:
        """The value of a kind that needs a number."""
        return self.value if isinstance(self.value, int | float) else 0.0

    def __str__(self) -> str:
        start, end = (repr(float(time)).removesuffix(".0") for time in (self.start, self.end))
        span = f"@{start}..{end}" if self.end < math.inf else f"@{start}" if self.start else ""
        return f"{self.port}:{self.kind}{'' if self.value is None else f'={self.value}'}{span}"


Faults: TypeAlias = Fault | str | Sequence[Fault | str] | None


def faults_of(given: Faults) -> tuple[Fault, ...]:
    if given is None:
        return ()
    several = [given] if isinstance(given, str) or not isinstance(given, Sequence) else given
    return tuple(one if isinstance(one, Fault) else _parsed(one) for one in several)


def _parsed(text: object) -> Fault:
    if not isinstance(text, str) or not (match := _SPELLING.fullmatch(text)):
        raise InputError(f"a fault is {_FORM}, and not {text!r}")
    port, kind, value, start, end = (part and part.strip() for part in match.groups())
    try:
        span = float(start or 0), float(end or math.inf)
    except ValueError:
        raise InputError(f"the span of {text} must be seconds, as in @2 or @1..3") from None
    return Fault(port, kind, value and _number(value), *span)


def _number(text: str) -> float | str:
    for read in (lambda: int(text, 0), lambda: float(text)):
        try:
            return read()
        except ValueError:
            continue
    return text
