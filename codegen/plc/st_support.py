"""Structured Text's literals, and the operations that it lacks, written without bit casts."""

import math
from collections.abc import Sequence

from bittrue.base.identifiers import Namer
from bittrue.codegen.plc.st_units import Pou, PouVariable
from bittrue.codegen.printing.printer import shortest
from bittrue.model.ir.floats import BINARY32, FloatFormat
from bittrue.model.ir.ops import Number, Type

_POWER_STEP = 32
_SIGNED_NAMES = {8: "SINT", 16: "INT", 32: "DINT", 64: "LINT"}
BIT_STRINGS = {8: "BYTE", 16: "WORD", 32: "DWORD", 64: "LWORD"}

# Each has a line that describes it, and then its body.
_FUNCTIONS = {
    "infinity": """
Infinity has no literal. The argument, 1.0 or -1.0, gives the sign.
{name} := (x * largest[0]) * largest[0];
""",
    "not_a_number": """
NaN has no literal. The argument is 0.0.
{name} := x / x;
""",
    "magnitude": """
Some compilers' ABS leaves a negative zero as it is. Adding zero mends that, and compares no NaN.
{name} := ABS(x) + {real}#0.0;
""",
    "floor": """
Adding the first power of two that has no fraction bits rounds to a whole number.
whole := x;
IF (ABS(x) < {real}#{no_fraction}) AND (x <> {real}#0.0) THEN
    shifter := {real}#{no_fraction};
    IF x < {real}#0.0 THEN
        shifter := -shifter;
    END_IF;
    whole := x + shifter;
    whole := whole - shifter;
    IF whole > x THEN
        whole := whole - {real}#1.0;
    END_IF;
END_IF;
{name} := whole;
""",
    "truncate": """
Toward zero, saturating. NaN gives 0.
IF ABS(x) < {real}#2147483648.0 THEN
    {name} := TRUNC(x);
ELSIF x > {real}#0.0 THEN
    {name} := 2147483647;
ELSIF x < {real}#0.0 THEN
    {name} := (-2147483647) - 1;
ELSE
    {name} := 0;
END_IF;
""",
    "truncate_lreal": """
Toward zero, saturating. NaN gives 0. CODESYS's TRUNC takes a REAL, so it works on two parts that fit one.
size := ABS(x);
IF size < LREAL#2147483648.0 THEN
    high := TRUNC(LREAL_TO_REAL(size / LREAL#256.0));
    IF DINT_TO_LREAL(high) * LREAL#256.0 > size THEN
        high := high - 1;
    END_IF;
    size := size - DINT_TO_LREAL(high) * LREAL#256.0;
    low := TRUNC(LREAL_TO_REAL(size));
    IF DINT_TO_LREAL(low) > size THEN
        low := low - 1;
    END_IF;
    IF x < LREAL#0.0 THEN
        {name} := -(high * 256 + low);
    ELSE
        {name} := high * 256 + low;
    END_IF;
ELSIF x > LREAL#0.0 THEN
    {name} := 2147483647;
ELSIF x < LREAL#0.0 THEN
    {name} := (-2147483647) - 1;
ELSE
    {name} := 0;
END_IF;
""",
    "exponent": """
floor(log2(ABS(x))), by exact scaling. Zero, infinity and NaN give 0.
size := ABS(x);
found := 0;
IF (size > {real}#0.0) AND (size <= largest[0]) THEN
    FOR k := 0 TO {last_scale} DO
        IF size >= scales[k] THEN
            size := size / scales[k];
            found := found + shifts[k];
        ELSIF size * scales[k] < {real}#2.0 THEN
            size := size * scales[k];
            found := found - shifts[k];
        END_IF;
    END_FOR;
END_IF;
{name} := found;
""",
    "power_of_two": """
2 to the power n, with n clamped to the exponents of normal numbers.
IF n < {lowest} THEN
    above_lowest := 0;
ELSIF n > {highest} THEN
    above_lowest := {span};
ELSE
    above_lowest := n + {bias};
END_IF;
{name} := coarse[above_lowest / {step}] * fine[above_lowest MOD {step}];
""",
}


def type_name(type_: Type, fmt: FloatFormat) -> str:
    if type_.integer:
        return ("" if type_.signed else "U") + _SIGNED_NAMES[type_.bits]
    return "BOOL" if type_ is Type.BOOL else "REAL" if fmt == BINARY32 else "LREAL"


def is_literal(value: Number) -> bool:
    """matiec holds every number to the range of a normal REAL, except in an array's initialiser."""
    return not value or 2.0**-125 <= abs(value) <= 3.4e38


def untyped(value: Number, fmt: FloatFormat) -> str:
    """As an initialiser. Infinity and NaN have no spelling, and stand as 0.0 for the caller to replace."""
    if not isinstance(value, float):
        return str(value).upper()
    digits, _, exponent = (shortest(value, fmt) if math.isfinite(value) else "0.0").partition("e")
    return (digits if "." in digits else f"{digits}.0") + (f"E{int(exponent)}" if exponent else "")


def constant_array(name: str, values: Sequence[Number], type_: Type, fmt: FloatFormat) -> PouVariable:
    return PouVariable(name, type_name(type_, fmt), (len(values),), [untyped(value, fmt) for value in values])


class Functions:
    """Those of one function block. They carry its name, so that two exports can share a project."""

    def __init__(self, owner: str, fmt: FloatFormat) -> None:
        self._owner, self._fmt, self._namer = owner, fmt, Namer(lambda name: False)
        self.names: dict[object, str] = {}
        self.units: list[Pou] = []  # each before those that call it

    def claim(self, wanted: str) -> str:
        return self._namer.claim(f"F_{self._owner}_{wanted}")

    def support(self, kind: str) -> str:
        if kind not in self.names:
            self.names[kind] = self.claim(kind)
            self.units.append(_support_function(kind, self.names[kind], self._fmt))
        return self.names[kind]

    def shift_right(self, type_: Type) -> str:
        """Of a signed integer."""
        if type_ not in self.names:
            self.names[type_] = self.claim(f"shift_right_{type_.bits}")
            self.units.append(_shift_right(self.names[type_], type_name(type_, self._fmt), BIT_STRINGS[type_.bits]))
        return self.names[type_]


def _shift_right(name: str, integer: str, bits: str) -> Pou:
    body = [
        f"IF x < {integer}#0 THEN",
        f"    {name} := (-{integer}#1) - {bits}_TO_{integer}(SHR({integer}_TO_{bits}((-{integer}#1) - x), n));",
        "ELSE",
        f"    {name} := {bits}_TO_{integer}(SHR({integer}_TO_{bits}(x), n));",
        "END_IF;",
    ]
    inputs = [PouVariable("x", integer), PouVariable("n", "DINT")]
    return Pou(name, integer, ["Rounds down. SHR itself brings in zeros."], {"VAR_INPUT": inputs}, body)


def _support_function(kind: str, name: str, fmt: FloatFormat) -> Pou:
    real = type_name(Type.FLOAT, fmt)
    if kind == "truncate" and fmt != BINARY32:
        kind = "truncate_lreal"
    # The largest shift comes twice, to reach the subnormal numbers.
    shifts = [1 << k for k in (fmt.exponent_bits - 2, *range(fmt.exponent_bits - 2, -1, -1))]
    coarse = [2.0**n for n in range(fmt.min_exponent, fmt.max_exponent + 1, _POWER_STEP)]
    largest = constant_array("largest", [fmt.largest], Type.FLOAT, fmt)
    constants = {
        "infinity": [largest],
        "exponent": [
            largest,
            constant_array("shifts", shifts, Type.INT, fmt),
            constant_array("scales", [2.0**shift for shift in shifts], Type.FLOAT, fmt),
        ],
        "power_of_two": [
            constant_array("coarse", coarse, Type.FLOAT, fmt),
            constant_array("fine", [2.0**n for n in range(_POWER_STEP)], Type.FLOAT, fmt),
        ],
    }
    variables = {
        "floor": [PouVariable("shifter", real), PouVariable("whole", real)],
        "exponent": [PouVariable("size", real), PouVariable("found", "DINT"), PouVariable("k", "DINT")],
        "truncate_lreal": [PouVariable("size", real), PouVariable("high", "DINT"), PouVariable("low", "DINT")],
        "power_of_two": [PouVariable("above_lowest", "DINT")],
    }
    text = _FUNCTIONS[kind].format(
        name=name,
        real=real,
        no_fraction=untyped(2.0**fmt.fraction_bits, fmt),
        last_scale=len(shifts) - 1,
        lowest=fmt.min_exponent,
        highest=fmt.max_exponent,
        span=fmt.max_exponent - fmt.min_exponent,
        bias=-fmt.min_exponent,
        step=_POWER_STEP,
    )
    description, *body = text.strip().splitlines()
    argument = PouVariable("n", "DINT") if kind == "power_of_two" else PouVariable("x", real)
    sections = {"VAR_INPUT": [argument], "VAR": variables.get(kind, []), "VAR CONSTANT": constants.get(kind, [])}
    return Pou(
        name, "DINT" if kind in ("truncate", "truncate_lreal", "exponent") else real, [description], sections, body
    )
