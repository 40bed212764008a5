"""Expressions to Python.

Whatever can warn or fail becomes a statement of its own. What remains of an expression has no effects, so Python's
short circuits cannot be seen.
"""

from typing import NamedTuple

from bittrue.sim.software.st import layout
from bittrue.sim.software.st.arithmetic import DINT_MAX, DINT_MIN
from bittrue.sim.software.st.program import (
    FLOATS,
    INTEGER_CONVERSIONS,
    LIMITS,
    Constant,
    DataType,
    Expression,
    FunctionCall,
    Location,
    Operation,
    Role,
    Variable,
)

_DEEPEST_EXPRESSION = 20  # Python's parser gives up on deep parentheses
_COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
_WITHOUT_EFFECTS = {
    "=": "({0} == {1})",
    "<>": "({0} != {1})",
    "<": "({0} < {1})",
    "<=": "({0} <= {1})",
    ">": "({0} > {1})",
    ">=": "({0} >= {1})",
    "AND": "({0} and {1})",
    "OR": "({0} or {1})",
    "XOR": "({0} != {1})",
    "NOT": "(not {0})",
    "NEG": "(-{0})",
    "ABS": "abs({0})",
    "SEL": "({2} if {0} else {1})",
    "BOOL_TO_DINT": "(1 if {0} else 0)",
    "DINT_TO_LREAL": "float({0})",
    "REAL_TO_LREAL": "{0}",
}
_ON_INTEGERS = {  # $ stands for the line
    **{sign: f"({{0}} {sign} {{1}})" for sign in "+-*"},
    "/": "divide($, {0}, {1})",
    "MOD": "modulo($, {0}, {1})",
    "NEG": "(-{0})",
    "ABS": "abs({0})",
    "AND": "({0} & {1})",
    "OR": "({0} | {1})",
    "XOR": "({0} ^ {1})",
    "SHL": "({0} << {1})",
    "SHR": "({0} >> {1})",
}


def _is_sized(operation: Operation) -> bool:
    return operation.type in LIMITS and operation.type is not DataType.DINT and operation.operator in _ON_INTEGERS


class Code(NamedTuple):
    """A Python expression without effects. For a DINT, known limits spare the checks for overflow and bad indices."""

    text: str
    depth: int = 0  # 0 if it is cheap enough to repeat
    low: int = DINT_MIN
    high: int = DINT_MAX


class Lowering:
    """Lowers the expressions of one statement, or of one condition. `lines` must run before the results are used."""

    def __init__(self, storage: layout.Storage, counters: dict[Variable, Code]) -> None:
        self.lines: list[str] = []
        self._storage = storage
        self._counters = counters
        self._temporaries = 0

    def value(self, expression: Expression, into: str | None = None, *, assigned: bool = False) -> Code:
        """`into` is a Python variable in which the last step may leave its result.

        It is `assigned` if it is all of an assignment's right side.
        """
        if isinstance(expression, Location):
            return self.place(expression)
        if isinstance(expression, Constant):
            text = repr(expression.value)
            if expression.type is DataType.DINT:
                return Code(text, 0, int(expression.value), int(expression.value))
            return Code(text)
        if isinstance(expression, FunctionCall):
            arguments = ", ".join([self.value(argument).text for argument in expression.operands])
            return self._store(f"{layout.unit_name(expression.function)}({arguments})", into)
        # Walk a + b + c + ... in a loop, since a long sum would exhaust the stack.
        chain = [expression]
        while isinstance(chain[-1].operands[0], Operation):
            chain.append(chain[-1].operands[0])
        result = self.value(chain[-1].operands[0])
        for operation in reversed(chain):
            operands = [result, *map(self.value, operation.operands[1:])]
            if operation.operator in INTEGER_CONVERSIONS or _is_sized(operation):
                result = self._sized_operation(operation, operands, may_wrap=assigned and operation is expression)
            else:
                result = self._operation(operation, operands, into if operation is expression else None)
        return result

    def place(self, place: Location) -> Code:
        variable = place.variable
        offset = self._storage.port_offsets.get(variable)
        if offset is not None:
            holder = layout.child_ports(place.child) if place.child else "ports"
        elif not variable.bounds:
            return self._counters.get(variable) or Code(layout.variable_name(variable))
        elif variable.role is Role.CONSTANT:
            holder = self._storage.share(variable.initial)
        else:
            holder = layout.variable_name(variable)
        offset = offset or 0
        terms = []
        stride = variable.size
        for dimension, bounds in enumerate(variable.bounds):
            stride //= len(bounds)
            offset -= bounds[0] * stride
            index = self._index(place, dimension)
            if index.low == index.high:
                offset += index.low * stride
            else:
                terms.append(index.text if stride == 1 else f"{index.text} * {stride}")
        if offset or not terms:
            terms.append(str(offset))
        return Code(f"{holder}[{' + '.join(terms)}]")

    def _index(self, place: Location, dimension: int) -> Code:
        index, bounds = self.value(place.indices[dimension]), place.variable.bounds[dimension]
        if not index.text.isidentifier() and index.low != index.high:
            index = self._spill(index)
        if index.low not in bounds or index.high not in bounds:
            report = f"bad_index({place.line}, {index.text}, {self._storage.share(place.variable)}, {dimension})"
            self.lines.append(f"if not {bounds[0]} <= {index.text} <= {bounds[-1]}: {report}")
        return index

    def _operation(self, operation: Operation, operands: list[Code], into: str | None) -> Code:
        operator, line = operation.operator, operation.line
        if operation.type is DataType.DINT and operator in ("+", "-", "*", "/", "MOD", "NEG", "ABS"):
            return self._integer_operation(operation, operands, into)
        if operator in _COMPARISONS and operation.operands[0].type in FLOATS:
            operands = [self._spill(operand) if operand.depth else operand for operand in operands]
            varying = [
                code for code, one in zip(operands, operation.operands, strict=True) if not isinstance(one, Constant)
            ]
            if varying:
                self.lines.append(f"if {' or '.join(f'{x.text} != {x.text}' for x in varying)}: unordered({line})")
        if operator in _WITHOUT_EFFECTS:
            return self._inline(_WITHOUT_EFFECTS[operator], operands)
        if operator in ("DINT_TO_REAL", "LREAL_TO_REAL"):
            return self._rounded(DataType.REAL, operands[0].text, into)
        if operator == "SQRT":
            x = self._repeatable(operands[0])
            return self._rounded(operation.type, f"sqrt({x}) if {x} >= 0.0 else root({line}, {x})", into)
        if operator == "TRUNC":
            x = self._repeatable(operands[0])
            fits = f"{DINT_MIN - 1.0} < {x} < {DINT_MAX + 1.0}"
            return self._store(f"int({x}) if {fits} else saturate({line}, {x})", into)
        return self._float_operation(operation, operands, into)

    def _float_operation(self, operation: Operation, operands: list[Code], into: str | None) -> Code:
        operator, line = operation.operator, operation.line
        # Constants are finite, and one that is not zero can make no NaN.
        harmless = [isinstance(operand, Constant) and operand.value != 0 for operand in operation.operands]
        if harmless[1] or (harmless[0] and operator != "/"):
            code = self._inline(f"({{0}} {operator} {{1}})", operands)
            return self._rounded(DataType.REAL, code.text, into) if operation.type is DataType.REAL else code
        left, right = map(self._repeatable, operands)
        text = f"{left} {operator} {right}"
        if operator == "/":
            text += f" if {right} else by_zero({line}, {left}, {right})"
        result = self._rounded(operation.type, text, None if into in (left, right) else into)
        self.lines.append(f"if {result.text} != {result.text}: invalid({line}, {left}, '{operator}', {right})")
        return result

    def _integer_operation(self, operation: Operation, operands: list[Code], into: str | None) -> Code:
        operator, a, b = operation.operator, operands[0], operands[-1]
        if operator in ("/", "MOD"):
            left, right = map(self._repeatable, operands)
            symbol, general = ("//", "divide") if operator == "/" else ("%", "modulo")
            usual = f"{left} {symbol} {right} if {left} >= 0 < {right}"
            return self._store(f"{usual} else wrap({general}({operation.line}, {left}, {right}))", into)
        extremes = {
            "+": (a.low + b.low, a.high + b.high),
            "-": (a.low - b.high, a.high - b.low),
            "*": (a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high),
            "NEG": (-a.low, -a.high),
            "ABS": (0, abs(a.low), abs(a.high)),
        }[operator]
        code = self._inline(_WITHOUT_EFFECTS.get(operator, f"({{0}} {operator} {{1}})"), operands)
        if min(extremes) >= DINT_MIN and max(extremes) <= DINT_MAX:
            return code._replace(low=min(extremes), high=max(extremes))
        result = self._store(code.text, into)
        self.lines.append(f"if not {DINT_MIN} <= {result.text} <= {DINT_MAX}: {result.text} = wrap({result.text})")
        return result

    def _sized_operation(self, operation: Operation, operands: list[Code], *, may_wrap: bool) -> Code:
        """On integers other than DINT, and on bit strings. A conversion keeps the low bits."""
        operator, line, (low, high) = operation.operator, operation.line, LIMITS[operation.type]
        if operator in INTEGER_CONVERSIONS:
            least, greatest = LIMITS[operation.operands[0].type]
            fits = low <= least and greatest <= high
            return self._inline("{0}" if fits else f"wrap({{0}}, {low}, {high})", operands)
        if operator in ("SHL", "SHR"):
            count, bits = self._repeatable(operands[1]), high.bit_length()
            self.lines.append(f"if not 0 <= {count} < {bits}: bad_shift({line}, {count}, {bits})")
            operands = [operands[0], Code(count)]
        code = self._inline(_ON_INTEGERS[operator].replace("$", str(line)), operands)
        if operator in ("AND", "OR", "XOR", "SHR"):
            return code
        if operator == "SHL":
            return self._inline(f"({{0}} & {high})", [code])
        result = self._store(code.text, None).text
        mended = f"{result} = wrap({result}, {low}, {high})" if may_wrap else f"overflow({line}, '{operation.type}')"
        self.lines.append(f"if not {low} <= {result} <= {high}: {mended}")
        return Code(result)

    def _inline(self, template: str, operands: list[Code]) -> Code:
        depth = 1 + max(operand.depth for operand in operands)
        code = Code(template.format(*(operand.text for operand in operands)), depth)
        return code if depth < _DEEPEST_EXPRESSION else self._spill(code)

    def _rounded(self, type_: DataType, text: str, into: str | None) -> Code:
        if type_ is DataType.LREAL:
            return self._store(text, into)
        # Rounding twice is harmless here: binary64 has more than twice the digits of binary32.
        self.lines.append(f"real[0] = {text}")
        return self._store("real[0]", into)

    def _repeatable(self, code: Code) -> str:
        return (self._spill(code) if code.depth else code).text

    def _spill(self, code: Code) -> Code:
        return self._store(code.text, None)._replace(low=code.low, high=code.high)

    def _store(self, text: str, into: str | None) -> Code:
        if into is None:
            self._temporaries += 1
            into = f"t{self._temporaries}"
        self.lines.append(f"{into} = {text}")
        return Code(into)
