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
_TIME_UNITS = {
    "s": "s sec secs second seconds sek sekunde sekunden seconde secondes seg segundos secondi \u0441 秒 초",
    "ms": "ms msec msecs millis millisec millisecond milliseconds millisekunden \u043c\u0441 毫秒 ミリ秒",
    "us": "us \u03bcs usec usecs \u03bcsec micros microsec microsecond microseconds 微秒",
    "ns": "ns nsec nanos nanosecond nanoseconds",
    "ps": "ps psec picosecond picoseconds",
    "min": "min mins minute minutes minuten 分",
    "h": "h hr hrs hour hours stunden",
    "day": "d day days",
}
_TIME_SPELLINGS = {spelling: unit for unit, spellings in _TIME_UNITS.items() for spelling in spellings.split()}
_NOT_TIMES = ("Ns", "PS")  # newton second and horsepower
_NAMED = {"volt": "V", "volts": "V", "amp": "A", "amps": "A", "ampere": "A"}  # so that they need no library
_REFERRED = re.compile(r"(psi|m?bar|[khM]?Pa) ?\(?(g|a|abs|gauge)\)?", re.IGNORECASE)  # as psig and bar(a)
_MEGA_OR_MILLI = ("MV", "MA")
_LONGEST = 60
# What engineers mean by a spelling that pint reads otherwise, or not at all. The port's own unit decides.
_OTHER_READINGS = {
    "C": "degC",
    "F": "degF",
    "g": "standard_gravity",
    "G": "standard_gravity",
    "lb": "lbf",
    "lbs": "lbf",
    "lbm": "lb",
    "Nm": "N*m",
    "kNm": "kN*m",
    "rev": "revolution",
    "kts": "knot",
    "NM": "N*m",
    "Ns": "N*s",
    "Nms": "N*m*s",
    "Nmm": "N*mm",
    "Ncm": "N*cm",
    "oz": "force_ounce",
    "mg": "millistandard_gravity",
    "oC": "degC",
    "fpm": "ft/min",
    "kmh": "km/h",
    "U": "revolution",
    "kgm": "kg*m",
    "kgK": "kg*K",
    "mK": "m*K",
    **{name.upper(): name for name in ("Pa", "hPa", "kPa", "MPa", "kN", "kW", "kV", "Hz", "kHz")},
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


def time_unit(text: str) -> str | None:
    """The usual symbol, if this is a unit of time."""
    return None if text in _NOT_TIMES else _TIME_SPELLINGS.get(unicodedata.normalize("NFKC", text).lower())


def is_unit(text: str) -> bool:
    known = is_pure_number(text) or time_unit(text) or _tidy(text) in _NAMED.values()
    return bool(known) or any(True for _ in _readings(_reference(text)[0]))


def is_gauge(unit: str) -> bool:
    return _reference(unit)[1] == "g"


def _reference(unit: str) -> tuple[str, str]:
    """A pressure's unit without its mark, and "g" for gauge, "a" for absolute or nothing."""
    match = _REFERRED.fullmatch(unit)
    return (match[1], match[2][0].lower()) if match else (unit, "")


def changes(given: str, wanted: str) -> bool:
    """Whether the two measure the same thing, in other numbers."""
    try:
        return conversion(given, wanted) != Conversion()
    except InputError:
        return False


def conversion(given: str, wanted: str) -> Conversion:
    """Raises an InputError that says why, if there is no sure way from one to the other."""
    (given, has), (wanted, needs) = _reference(_tidy(given)), _reference(_tidy(wanted))
    if {has, needs} == {"a", "g"}:
        raise InputError("one is a gauge pressure, and the other an absolute one")
    if time_unit(given) and time_unit(wanted):
        given, wanted = time_unit(given) or given, time_unit(wanted) or wanted
    if given == wanted or (is_pure_number(given) and is_pure_number(wanted)):
        return Conversion()
    if given in _MEGA_OR_MILLI:
        raise InputError(f"it may be m{given[1]} in capitals, or mega{given[1]}; spell it out")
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
    return _NAMED.get(text.lower()) or " ".join(unicodedata.normalize("NFC", text).split())


def _readings(text: str) -> Iterator[Any]:
    """The likeliest first."""
    if len(text) > _LONGEST or re.search(r"\d[\s)]*(\^|\*\*)|\d{3}", text):  # pint would work out any power
        return
    import pint  # slow to load

    for spelling in dict.fromkeys(_spellings("dimensionless" if is_pure_number(text) else text)):
        with contextlib.suppress(Exception):  # pint raises many kinds for what it cannot parse
            unit = pint.Unit(spelling)
            _root(unit)
            yield unit


def _spellings(text: str) -> Iterator[str]:
    """In pint's own grammar."""
    plain = unicodedata.normalize("NFKC", text.replace("\xba", "\N{DEGREE SIGN}")).replace("\N{MINUS SIGN}", "-")
    plain = re.sub(r"(?<=[A-Za-z0-9])[-.](?=[A-Za-z])", "*", plain)  # N-m
    plain = re.sub(r"(?<=[A-Za-z])(-?\d)(?=\b|K)", r"^\1 ", plain).strip()  # m/s2
    plain = re.sub(r"(?i)\bdeg(?:rees?)?[ _]?([CF])\b", lambda match: f"deg{match[1].upper()}", plain)
    yield "nautical_mile" if text == "NM" else text
    forms = [plain, re.sub(r"(?<=[A-Za-z])([smK]\^-)", r" \1", plain)]  # ms-1 may be m/s
    for form in forms:
        for spelling in (form, _SPELLING.sub(lambda match: _OTHER_READINGS[match[0]], form)):
            yield spelling
            yield re.sub(r"/([^/()]+)$", r"/(\1)", spelling)  # W/m K
    if (plain.isupper() or plain.istitle()) and not re.search(r"\bN[Mm]\b", plain):  # which are no nanometres
        yield plain.lower()


def _root(unit: Any) -> Any:
    import pint

    return pint.Quantity(1.0, unit).to_root_units().units


def _between(source: Any, target: Any) -> Conversion:
    import pint

    far = 2.0**60
    with contextlib.suppress(pint.PintError, ArithmeticError, ValueError):
        if not any("decibel" in str(unit) or str(unit) in ("neper", "octave", "decade") for unit in (source, target)):
            offset, end = (float(pint.Quantity(x, source).m_as(target)) for x in (0.0, far))
            return Conversion(as_defined((end - offset) / far), as_defined(offset))
    raise InputError("one is not a multiple of the other")


def as_defined(number: float) -> float:
    """A foot is 0.3048 m, which a chain of conversions misses in the last bits."""
    short = float(f"{number:.12g}")
    return short if math.isclose(short, number, rel_tol=1e-15) else number
