"""What a column's name says about its being the time."""

import enum
import re
from typing import NamedTuple

from bittrue.host.stimuli import units

# In seconds unless they have a unit. Of several in one file, the earliest here counts.
_TIMES = """t time tout elapsed_time elapsed x_value zeit tiempo tijd czas čas aika idő timp zaman время
    時間 时间 시간""".split()  # noqa: SIM905
# Their numbers may be in any unit.
_STAMPS = re.compile(
    r"(time|t)_?stamp|stamp|date_?time|date/time|(unix_?|epoch_?)(time)?|zeitstempel|uhrzeit|horodatage|heure|hora"
    r"|(rel|relative|test|run|sim|simulation|log|gps|utc|system|sample|mess)_?(time|zeit)|時刻|时刻|日時"
)
DATES = re.compile(r"date|day|datum|fecha|dato|日付|日期|дата")
MONTHS_AND_YEARS = re.compile(r"month|monat|mois|mes|月|месяц|year|jahr|année|año|年|год")
_LIKE = re.compile(r"time|zeit|^temps|^tempo|^tid$|^t_|^ts$|^x_axis$|^(year|month|clock|ticks?|utc|gmt|[mun]s)$")
_AMBIGUOUS = ("T", "temps", "tempo", "tid")  # also a temperature, a speed or a thread
_SUFFIXED = re.compile(r"(.+?)_?(?:in_)?([mun]?s|[mu]?secs?|(?:milli|micro|nano)?seconds|min|minutes|h|hours)")


class Likelihood(enum.Enum):
    SURE = enum.auto()
    STAMP = enum.auto()  # the time, once its unit is known
    AMBIGUOUS = enum.auto()  # the time if its unit is one of time
    POSSIBLE = enum.auto()  # never taken unasked


class TimeName(NamedTuple):
    likelihood: Likelihood
    rank: int = len(_TIMES) + 1
    unit: str = ""  # that the name ends in


def time_name(name: str, loose: str) -> TimeName | None:
    """`loose` is the name in lower case, with underscores."""
    if name in _AMBIGUOUS or loose in _AMBIGUOUS:
        return TimeName(Likelihood.AMBIGUOUS)
    if loose in _TIMES:
        return TimeName(Likelihood.SURE, _TIMES.index(loose))
    if _STAMPS.fullmatch(loose):
        return TimeName(Likelihood.STAMP)
    stem, unit = match.groups() if (match := _SUFFIXED.fullmatch(loose)) else ("", "")
    if stem == "t" and (unit in ("min", "h") or "_" not in loose or name == "T_s"):  # as the least, hot or surface one
        stem = ""
    if stem in _TIMES or stem in _AMBIGUOUS or _STAMPS.fullmatch(stem):
        is_plural = loose == f"{stem}s"
        return time_name(stem, stem) if is_plural else TimeName(Likelihood.SURE, len(_TIMES), unit)
    if _LIKE.search(loose) or DATES.fullmatch(loose) or unit_named(loose):
        return TimeName(Likelihood.POSSIBLE)
    return None


def unit_named(name: str) -> str:
    """The unit of a heading such as Second or millis, which has no other name."""
    return (units.time_unit(name) or "") if len(name) > 2 and name.lower() not in ("min", "mins") else ""
