"""Which names a program may declare, and why it may not call certain standard functions."""

import re

from bittrue.base.identifiers import words
from bittrue.sim.software.st.diagnostics import StError
from bittrue.sim.software.st.lexer import Lexeme

UNSUPPORTED_KEYWORDS = words(
    """WHILE END_WHILE REPEAT UNTIL END_REPEAT EXIT CONTINUE RETURN PROGRAM END_PROGRAM TYPE END_TYPE
    STRUCT END_STRUCT VAR_IN_OUT VAR_GLOBAL VAR_EXTERNAL VAR_ACCESS VAR_CONFIG RETAIN NON_RETAIN PERSISTENT AT
    CONFIGURATION END_CONFIGURATION RESOURCE END_RESOURCE METHOD END_METHOD CLASS END_CLASS INTERFACE END_INTERFACE
    NAMESPACE END_NAMESPACE PROPERTY END_PROPERTY ACTION END_ACTION EXTENDS IMPLEMENTS POINTER REFERENCE REF_TO"""
)
# The grammar's own keywords never get this far, since they are not names.
_OTHER_KEYWORDS = words(
    """EN ENO NAN NULL R S ST STEP END_STEP INITIAL_STEP TRANSITION END_TRANSITION FROM TASK WITH ON R_EDGE F_EDGE
    READ_ONLY READ_WRITE THIS SUPER USING ABSTRACT FINAL OVERRIDE PUBLIC PRIVATE PROTECTED INTERNAL REF"""
)
TYPE_NAMES = words(
    """BOOL SINT INT DINT LINT USINT UINT UDINT ULINT REAL LREAL BYTE WORD DWORD LWORD STRING WSTRING CHAR WCHAR
    TIME LTIME DATE LDATE TIME_OF_DAY TOD LTOD DATE_AND_TIME DT LDT
    ANY ANY_NUM ANY_INT ANY_REAL ANY_BIT ANY_STRING ANY_DATE ANY_DERIVED ANY_ELEMENTARY ANY_MAGNITUDE"""
)
_MATH_LIBRARY = words("EXP EXPT LN LOG SIN COS TAN ASIN ACOS ATAN")
_NOT_EVERYWHERE = words("ATAN2 FLOOR CEIL ROUND SINH COSH TANH")
_SELECTORS = words("MIN MAX LIMIT")
_OTHER_FUNCTIONS = words(
    """ABS SQRT TRUNC SEL MUX ADD SUB MUL DIV MOVE GT GE EQ LE LT NE SHL SHR ROL ROR
    LEN LEFT RIGHT MID CONCAT INSERT DELETE REPLACE FIND ADR SIZEOF"""
)
# The last five are examples in the standard, but matiec loads them with its library.
_STANDARD_BLOCKS = words("SR RS R_TRIG F_TRIG CTU CTD CTUD TP TON TOF RTC DERIVATIVE HYSTERESIS INTEGRAL PID RAMP")

_ANY_TYPE = "|".join(sorted(TYPE_NAMES | {"BCD"}))
_CONVERSION = re.compile(f"(?:(?:{_ANY_TYPE})_)?TO_(?:{_ANY_TYPE})")
_RESERVED = {
    word: what
    for what, group in {
        "a keyword": UNSUPPORTED_KEYWORDS | _OTHER_KEYWORDS,
        "a type": TYPE_NAMES,
        "a standard function": _MATH_LIBRARY | _SELECTORS | _OTHER_FUNCTIONS,
        "a standard function block": _STANDARD_BLOCKS,
    }.items()
    for word in group
}


def check_new_name(name: Lexeme, earlier: Lexeme | None) -> None:
    """Refuse a name that some PLC would. `earlier` is a visible name with the same key, if there is one."""
    if what := _reserved_as(name.key):
        raise StError(name.line, f"the name {name.text!r} is reserved: it is {what}")
    if "__" in name.text:
        raise StError(name.line, f"the name {name.text!r} has two underscores in a row")
    if name.text.endswith("_"):
        raise StError(name.line, f"the name {name.text!r} ends in an underscore")
    if earlier is not None:
        clash = "is also declared" if earlier.text == name.text else f"differs only in case from {earlier.text!r}"
        raise StError(name.line, f"the name {name.text!r} {clash} on line {earlier.line}")


def why_not_callable(key: str) -> str | None:
    """For a function that the program did not define: why it is refused, if some PLC has it."""
    if key in _MATH_LIBRARY:
        return f"{key} is not portable, since math libraries differ between PLCs; write your own"
    if key in _NOT_EVERYWHERE:
        return f"{key} is not portable, since some PLCs lack it; write your own"
    if key in _SELECTORS:
        return f"{key} is not portable, since PLCs differ on NaN; write an IF"
    if key in ("LREAL_TO_DINT", "REAL_TO_DINT"):
        return f"{key} is not portable, since PLCs round ties differently; clamp, then use TRUNC"
    return f"{key} is outside the portable subset" if _reserved_as(key) else None


def _reserved_as(key: str) -> str | None:
    return "a standard function" if _CONVERSION.fullmatch(key) else _RESERVED.get(key)
