"""What a sweep varies, and the cases that come of it."""

import itertools
import math
import numbers
import random
import re
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from bittrue.base.errors import InputError
from bittrue.host.setup.parameter_files import parse_value
from bittrue.host.stimuli.spelling import split_call, split_list

MAX_CASES = 100_000

_NUMBER = r"\s*([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?)\s*"
_RANGE = re.compile(f"{_NUMBER}(?::{_NUMBER})?:{_NUMBER}")
# Each takes its two arguments, and a number between 0 and 1.
_DISTRIBUTIONS: dict[str, Callable[[float, float, float], float]] = {
    "uniform": lambda low, high, u: low + (high - low) * u,
    "loguniform": lambda low, high, u: low * math.pow(high / low, u),
    "normal": lambda mean, deviation, u: statistics.NormalDist(mean, deviation).inv_cdf(u),
    "integers": lambda low, high, u: int(low) + int((high - low + 1) * u),
}
_FORMS = {
    "uniform": "LOW,HIGH",
    "loguniform": "LOW,HIGH, both above 0",
    "normal": "MEAN,DEVIATION, with a deviation above 0",
    "integers": "LOW,HIGH, both whole",
    "linspace": f"FIRST,LAST,COUNT, with a count from 2 to {MAX_CASES:,}",
    "geomspace": f"FIRST,LAST,COUNT, with both ends above 0 and a count from 2 to {MAX_CASES:,}",
}


class Draw(NamedTuple):
    """One case. `seed` is that of its random stimuli."""

    number: int
    values: dict[str, Any]
    seed: int


@dataclass(frozen=True)
class Variable:
    name: str
    values: Sequence[Any] = ()
    distribution: tuple[str, float, float] | None = None  # its kind, and its two arguments

    def drawn(self, u: float) -> Any:
        if not self.distribution:
            return self.values[int(u * len(self.values))]
        kind, a, b = self.distribution
        value = _DISTRIBUTIONS[kind](a, b, u)
        if isinstance(value, int):
            return value
        # Six digits of the spread make a short command, and hide how each system's math library rounds.
        spread = b if kind == "normal" else b - a if kind == "uniform" else value * (1 - a / b)
        rounded = round(value, 5 - math.floor(math.log10(spread)))
        return rounded if kind == "normal" else min(max(rounded, a), b)


def variable_of(name: str, given: Any) -> Variable:
    """From text as on the command line, or from a sequence of values."""
    if isinstance(given, str):
        return _parsed(name, given)
    if not isinstance(given, Iterable) or isinstance(given, Mapping | set):
        raise InputError(f"{name} is varied over a list of values, or as in 'uniform:0,1', and not over {given!r}")
    values = [v.item() if getattr(v, "shape", None) == () else v for v in itertools.islice(given, MAX_CASES + 1)]
    if not values:
        raise InputError(f"{name} is given no values")
    return Variable(name, values)


def _parsed(name: str, text: str) -> Variable:
    if match := _RANGE.fullmatch(text):
        first, step, last = (Decimal(part or 1) for part in match.groups())
        count = int((last - first) / step) + 1 if step else 0
        if not 2 <= count <= MAX_CASES:
            raise InputError(
                f"{name}={text} is FIRST:STEP:LAST, as in MATLAB, and has {max(count, 0):,} values; "
                "for a count of them, write linspace:FIRST,LAST,COUNT"
            )
        kind_of = int if all(re.fullmatch(r"[-+]?[0-9]+", part or "1") for part in match.groups()) else float
        return Variable(name, [kind_of(first + k * step) for k in range(count)])
    kind, written = split_call(text)
    if kind not in _FORMS or written is None:
        items = split_list(text)
        if not items or not all(items):
            raise InputError(f"{name}={text} has an empty value")
        return Variable(name, list(map(parse_value, items)))
    arguments = list(map(parse_value, split_list(written)))
    if not _are_valid(kind, arguments):
        raise InputError(f"{name}={text} must be {kind}:{_FORMS[kind]}")
    a, b, *rest = map(float, arguments)
    if kind in _DISTRIBUTIONS:
        return Variable(name, distribution=(kind, a, b))
    shares = [Decimal(k) / (int(rest[0]) - 1) for k in range(int(rest[0]))]
    low, high = Decimal(repr(a)), Decimal(repr(b))
    if kind == "linspace":
        places = 25 - max(low, high, key=abs).adjusted()
        return Variable(name, [float(round(low + (high - low) * share, places)) for share in shares])
    return Variable(name, [float(low * (high / low) ** share) for share in shares])


def _are_valid(kind: str, arguments: Sequence[Any]) -> bool:
    count = 2 if kind in _DISTRIBUTIONS else 3
    if len(arguments) != count or not all(isinstance(x, int | float) and abs(x) < 1e300 for x in arguments):
        return False
    a, b, last = arguments[0], arguments[1], arguments[-1]
    spaced = last == int(last) and 2 <= last <= MAX_CASES
    valid = {
        "uniform": a < b,
        "loguniform": 0 < a < b,
        "normal": b > 0,
        "integers": a <= b and (a, b) == (int(a), int(b)),
        "linspace": spaced,
        "geomspace": spaced and min(a, b) > 0,
    }
    return bool(valid[kind])


def draws_of(variables: Sequence[Variable], cases: int | None, seed: int) -> list[Draw]:
    """Every combination, with the last variable changing fastest; or with `cases`, that many at random."""
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise InputError(f"seed must be a whole number of 0 or more, not {seed!r}")
    if cases is not None:
        if not isinstance(cases, numbers.Integral) or not 1 <= cases <= MAX_CASES:
            raise InputError(f"cases must be a whole number from 1 to {MAX_CASES:,}, not {cases!r}")
        return [_random_draw(variables, seed, case) for case in range(cases)]
    if not variables:
        raise InputError("nothing is varied; give --vary NAME=VALUES, or --cases N for that many random stimuli")
    for variable in (variable for variable in variables if variable.distribution):
        raise InputError(f"{variable.name} is drawn at random; say how many times, with --cases")
    if (count := math.prod(len(variable.values) for variable in variables)) > MAX_CASES:
        raise InputError(f"the grid has {count:,} cases, and the limit is {MAX_CASES:,}; --cases N draws some of them")
    names, grid = [one.name for one in variables], itertools.product(*(one.values for one in variables))
    return [Draw(k, dict(zip(names, values, strict=True)), int(seed)) for k, values in enumerate(grid)]


def _random_draw(variables: Sequence[Variable], seed: int, case: int) -> Draw:
    values = {one.name: one.drawn(_uniform(seed, case, one.name)) for one in variables}
    return Draw(case, values, int(_uniform(seed, case) * 1e9))


def _uniform(seed: int, case: int, name: str = "") -> float:
    """It depends on nothing else, and Python keeps this generator's numbers the same from release to release."""
    return random.Random(f"{seed}/{case}/{name}").random() or 0.5
