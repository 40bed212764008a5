"""The type and the exact value of a literal."""

import math
import re
from decimal import Decimal

from bittrue.sim.software.st.arithmetic import to_real
from bittrue.sim.software.st.diagnostics import StError
from bittrue.sim.software.st.lexer import Lexeme
from bittrue.sim.software.st.parser import Node
from bittrue.sim.software.st.program import FLOATS, LIMITS, Constant, DataType, Value

_DIGITS = r"\d+(?:_\d+)*"
_INTEGER = re.compile(_DIGITS)
_HEXADECIMAL = re.compile(r"(BYTE|WORD|DWORD|LWORD)#16#([\dA-F]+(?:_[\dA-F]+)*)")
_REAL = re.compile(rf"{_DIGITS}\.{_DIGITS}(?:E[+-]?{_DIGITS})?")
_POINTLESS_REAL = re.compile(r"(\d+)\.?(E[+-]?\d+)?")
_SMALLEST_NORMAL_REAL = 2.0**-126


def is_untyped_real(literal: Lexeme) -> bool:
    return "#" not in literal.text and "." in literal.text


def in_expression(literal: Lexeme, context: DataType, sign: str = "") -> Constant:
    """An untyped real literal takes the type of its context, if that is a real one."""
    constant = _read(literal, context, sign, DataType.DINT)
    if (
        constant.type in FLOATS
        and constant.value
        and not _SMALLEST_NORMAL_REAL <= abs(to_real(constant.value)) < math.inf
    ):
        raise StError(
            literal.line,
            f"{literal.text} is outside binary32's normal range, which is not portable in an expression; "
            "name it in VAR CONSTANT, with an untyped initialiser",
        )
    return constant


def in_declaration(initial: Node, declared: DataType) -> Value:
    sign, literal = initial.children
    typed = "#" in literal.text
    if typed and (sign or "#-" in literal.text):
        raise StError(literal.line, "a typed negative literal is not portable in an initialiser; drop the type")
    integer = declared if declared in LIMITS else DataType.DINT
    constant = in_expression(literal, declared) if typed else _read(literal, declared, sign or "", integer)
    if constant.type is not declared:
        found = "a real literal" if is_untyped_real(literal) else constant.type
        raise StError(literal.line, f"type mismatch: {literal.text} is {found}, but {declared} is needed")
    return constant.value


def _read(literal: Lexeme, context: DataType, sign: str, integer: DataType) -> Constant:
    """An untyped whole number is of the type `integer`."""
    if match := _HEXADECIMAL.fullmatch(literal.text.upper()):
        return _integer(literal, sign, int(match[2], 16), DataType(match[1]))
    prefix, _, digits = literal.text.upper().rpartition("#")
    if prefix and prefix not in DataType.__members__:
        raise StError(literal.line, f"the literal {literal.text} is outside the portable subset")
    if digits[0] in "+-":
        advice = f"(-{prefix}#{digits[1:]})" if digits[0] == "-" else f"{prefix}#{digits[1:]}"
        raise StError(literal.line, f"the sign in {literal.text} is not portable; write {advice}")
    if digits in ("TRUE", "FALSE") and prefix in ("", "BOOL") and not sign:
        return Constant(DataType.BOOL, digits == "TRUE")
    if _INTEGER.fullmatch(digits) and prefix in ("", *LIMITS):
        # Unlike int(), Decimal takes any number of digits.
        return _integer(literal, sign, int(Decimal(digits)), DataType(prefix or integer))
    if prefix in ("", *FLOATS):
        if _REAL.fullmatch(digits):
            type_ = DataType(prefix) if prefix else context if context in FLOATS else DataType.LREAL
            return Constant(type_, _real(literal, sign, digits, type_))
        if match := _POINTLESS_REAL.fullmatch(digits):
            advice = f"{prefix}{'#' if prefix else ''}{match[1]}.0{match[2] or ''}"
            raise StError(literal.line, f"{literal.text} needs digits on both sides of a point; write {advice}")
    raise StError(literal.line, f"{sign}{literal.text} is not a valid literal")


def _integer(literal: Lexeme, sign: str, size: int, type_: DataType) -> Constant:
    value, (low, high) = -size if sign == "-" else size, LIMITS[type_]
    if not low <= value <= high:
        raise StError(literal.line, f"{sign}{literal.text} is outside the range of {type_}")
    return Constant(type_, value)


def _real(literal: Lexeme, sign: str, digits: str, type_: DataType) -> float:
    value = float(sign + digits)
    if type_ is DataType.REAL and value != to_real(value):
        value = to_real(_round_to_odd(Decimal(sign + digits), value))
    if math.isinf(value) or (value == 0.0 and digits.partition("E")[0].strip("0._")):
        raise StError(literal.line, f"{sign}{literal.text} is outside the range of {type_}")
    return value


def _round_to_odd(exact: Decimal, nearest: float) -> float:
    """The nearest double may sit on a binary32 tie that the exact number misses. An odd one never does."""
    rounded = Decimal.from_float(nearest)
    if exact == rounded or nearest / math.ulp(nearest) % 2:
        return nearest
    return math.nextafter(nearest, math.inf if exact > rounded else -math.inf)
