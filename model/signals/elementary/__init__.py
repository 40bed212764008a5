"""Elementary functions, written once in the block language.

exp, log, sin and cos are within 1 ULP of the true value, and the others within 2. Special values follow C99's
Annex F, except that a zero argument counts as +0 where its sign would matter. On valid arguments, the work that
software runs neither divides by zero nor makes a NaN, either of which stops a PLC.
"""

from bittrue.model.signals.elementary.exponential import exp, tanh
from bittrue.model.signals.elementary.inverse_trigonometry import acos, asin, atan, atan2
from bittrue.model.signals.elementary.logarithm import log, log10
from bittrue.model.signals.elementary.powers import hypot, pow
from bittrue.model.signals.elementary.remainders import floor_divide, mod
from bittrue.model.signals.elementary.rounding import ceil, round, sign
from bittrue.model.signals.elementary.trigonometry import cos, sin, tan

__all__ = [
    "acos",
    "asin",
    "atan",
    "atan2",
    "ceil",
    "cos",
    "exp",
    "floor_divide",
    "hypot",
    "log",
    "log10",
    "mod",
    "pow",
    "round",
    "sign",
    "sin",
    "tan",
    "tanh",
]
