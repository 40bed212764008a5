"""From the unit of a file's column to that of its port."""

import contextlib
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bittrue.base.errors import InputError
from bittrue.model.ir.ports import Array

_PURE = ("-", "--", "\N{EN DASH}", "\N{EM DASH}", "1", "none", "dimensionless", "unitless")
_SECONDS = ("s", "sec", "secs", "second", "seconds")
_LONGEST = 60
# What engineers mean by a spelling that pint reads otherwise, or not at all. The port's own unit decides.
_OTHER_READINGS = {
    "C": "degC",
    "F": "degF",
    "deg C": "degC",
    "deg F": "degF",
    "g": "standard_gravity",
    "G": "standard_gravity",
    "lb": "lbf",
    "lbs": "lbf",
    "lbm": "lb",
    "Nm": "N*m",
    "kNm": "kN*m",
    "rev": "revolution",
    "kts": "knot",
    **dict.fromkeys(("Vdc", "VDC"), "V"),
    "Adc": "A",  # ADC is a converter's counts
}
_SPELLING = re.compile(r"\b(" + "|".join(sorted(_OTHER_READINGS, key=len, reverse=True)) + r")\b")


@dataclass(frozen=True)
class Conversion:
    factor: float = 1.0
    offset: float = 0.0

    def __call__(self, values: Array) -> Array:
        if self == Conversion():
            return values
        # Dividing by 1000 rounds once, and multiplying by 0.001 twice.
        divisor = round(1 / self.factor)
        scaled = values / divisor if divisor and 1 / divisor == self.factor else values * self.factor
        return scaled + self.offset if self.offset else scaled


def is_pure_number(unit: str) -> bool:
    return unit.lower() in _PURE


def is_unit(text: str) -> bool:
    return is_pure_number(text) or text in _SECONDS or any(True for _ in _readings(text))


def conversion(given: str, wanted: str) -> Conversion:
    """Raises an InputError that says why, if there is no sure way from one to the other."""
    given, wanted = _tidy(given), _tidy(wanted)
    if given == wanted or {given, wanted} <= set(_SECONDS) or (is_pure_number(given) and is_pure_number(wanted)):
        return Conversion()
    sources, targets = list(_readings(given)), list(_readings(wanted))
    # Root units keep the radian, so that Hz does not pass for rad/s.
    pair = next(((a, b) for b in targets for a in sources if _root(a) == _root(b)), None)
    if given.casefold() == wanted.casefold():
        if pair and pair[0] != pair[1]:
            raise InputError(f"it may be {wanted} in other letter case, or {pair[0]}; spell it out")
        return Conversion()
    if pair is None:
        unread = [text for text, units in ((given, sources), (wanted, targets)) if not units]
        if unread:
            raise InputError(f"{unread[0]!r} is not a known unit")
        angles = any(a.dimensionality == b.dimensionality for a in sources for b in targets)
        raise InputError("only one of them is an angle" if angles else "they measure different things")
    return _between(*pair)


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _readings(text: str) -> Iterator[Any]:
    """The likeliest first."""
    if len(text) > _LONGEST or re.search(r"\d[\s)]*(\^|\*\*)|\d{3}", text):  # pint would work out any power
        return
    import pint  # slow to load

    text = "dimensionless" if is_pure_number(text) else text
    plain = re.sub(r"(?<=[A-Za-z])(-?\d)\b", r"^\1", unicodedata.normalize("NFKC", text))  # m/s2
    spellings = [text, plain, _SPELLING.sub(lambda match: _OTHER_READINGS[match[0]], plain)]
    if plain.isupper() or plain.istitle():
        spellings.append(plain.lower())
    for spelling in dict.fromkeys(spellings):
        with contextlib.suppress(Exception):  # pint raises many kinds for what it cannot parse
            unit = pint.Unit(spelling)
            _root(unit)
            yield unit


def _root(unit: Any) -> Any:
    import pint

    return pint.Quantity(1.0, unit).to_root_units().units


def _between(source: Any, target: Any) -> Conversion:
    import pint

    far = 2.0**60
    with contextlib.suppress(pint.PintError, ArithmeticError, ValueError):
        if not any("decibel" in str(unit) or str(unit) in ("neper", "octave", "decade") for unit in (source, target)):
            offset, end = (float(pint.Quantity(x, source).m_as(target)) for x in (0.0, far))
            return Conversion(_as_defined((end - offset) / far), _as_defined(offset))
    raise InputError("one is not a multiple of the other")


def _as_defined(number: float) -> float:
    """A foot is 0.3048 m, which a chain of conversions misses in the last bits."""
    short = float(f"{number:.12g}")
    return short if math.isclose(short, number, rel_tol=1e-15) else number
