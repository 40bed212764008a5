"""Checks expressions: names, types, and the forms on which PLCs differ."""

import operator
from collections.abc import Callable, Mapping, Sequence

from bittrue.base.errors import unknown
from bittrue.sim.software.st import literals, program
from bittrue.sim.software.st.arithmetic import quotient, remainder, wrap
from bittrue.sim.software.st.diagnostics import StError
from bittrue.sim.software.st.flow import AssignmentFlow
from bittrue.sim.software.st.lexer import Lexeme
from bittrue.sim.software.st.names import why_not_callable
from bittrue.sim.software.st.parser import Node
from bittrue.sim.software.st.program import (
    BIT_STRINGS,
    FLOATS,
    INTEGER_CONVERSIONS,
    INTEGERS,
    NUMBERS,
    Constant,
    DataType,
    Expression,
    Pou,
    Role,
    Variable,
)

# The types that the operands may share, and the type of the result where it is another.
_Signature = tuple[Sequence[DataType], DataType | None]
_OPERATORS: dict[str, _Signature] = {
    **dict.fromkeys(("+", "-", "*", "/", "NEG"), (NUMBERS, None)),
    **dict.fromkeys(("=", "<>", "<", "<=", ">", ">="), (tuple(DataType), DataType.BOOL)),
    **dict.fromkeys(("AND", "OR", "XOR"), ((DataType.BOOL, *BIT_STRINGS), None)),
    "NOT": ((DataType.BOOL,), None),
    "MOD": (INTEGERS, None),
}
_FUNCTIONS: dict[str, _Signature] = {
    "ABS": (NUMBERS, None),
    "SQRT": (FLOATS, None),
    "TRUNC": (FLOATS, DataType.DINT),
    "DINT_TO_REAL": ((DataType.DINT,), DataType.REAL),
    "DINT_TO_LREAL": ((DataType.DINT,), DataType.LREAL),
    "REAL_TO_LREAL": ((DataType.REAL,), DataType.LREAL),
    "LREAL_TO_REAL": ((DataType.LREAL,), DataType.REAL),
    "BOOL_TO_DINT": ((DataType.BOOL,), DataType.DINT),
    "SEL": (tuple(DataType), None),
    **dict.fromkeys(("SHL", "SHR"), (BIT_STRINGS, None)),
    **{name: ((source,), target) for name, (source, target) in INTEGER_CONVERSIONS.items()},
}
_SIGNATURES = _OPERATORS | _FUNCTIONS
# Folded, so that a constant index or loop limit is known however it is written.
_DINT_FOLDS: dict[str, Callable[..., int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": quotient,
    "MOD": remainder,
    "NEG": operator.neg,
}


class ExpressionChecker:
    def __init__(self, unit: Pou, earlier: Mapping[str, Pou], flow: AssignmentFlow) -> None:
        self._unit = unit
        self._earlier = earlier
        self._flow = flow

    def expect(self, source: Node, type_: DataType, what: str) -> Expression:
        expression = self._check(source, type_)
        if expression.type is not type_:
            raise StError(source.line, f"type mismatch: {what} must be {type_}, but this is {expression.type}")
        return expression

    def selector(self, source: Node) -> Expression:
        expression = self._check(source)
        if expression.type not in INTEGERS:
            raise StError(source.line, f"type mismatch: CASE selects by an integer, but this is {expression.type}")
        return expression

    def argument(self, source: Node, parameter: Variable) -> Expression:
        _refuse_untyped_argument(source)
        return self.expect(source, parameter.type, f"the input {parameter.name.text!r}")

    def variable(self, name: Lexeme) -> Variable:
        if name.key in self._unit.children:
            raise StError(name.line, f"{name.text!r} is an instance, not a value; name one of its outputs")
        if name.key not in self._unit.variables:
            known = [variable.name.text for variable in self._unit.variables.values()]
            # A generated unit may have thousands of variables, too many to list.
            raise StError(name.line, unknown("variable", name.text, known).partition("; choose from")[0])
        return self._unit.variables[name.key]

    def child(self, name: Lexeme) -> program.Child:
        if name.key not in self._unit.children:
            known = [child.name.text for child in self._unit.children.values()]
            raise StError(name.line, unknown("function block instance", name.text, known))
        return self._unit.children[name.key]

    def place(self, source: Node) -> program.Location:
        first, member, *subscripts = source.children
        if member is None:
            child, variable = None, self.variable(first)
        else:
            child = self.child(first)
            variable = _port(child.block, member, (Role.INPUT, Role.OUTPUT))
        name = variable.name.text
        if variable.bounds and not subscripts:
            raise StError(source.line, f"using the whole array {name!r} is not portable; go element by element")
        if len(subscripts) != len(variable.bounds):
            has = f"{len(variable.bounds)} dimension(s)" if variable.bounds else "no dimensions"
            raise StError(source.line, f"{name!r} has {has}, but is indexed in {len(subscripts)}")
        indices = [self.expect(index, DataType.DINT, "an index") for index in subscripts]
        for index, bounds in zip(indices, variable.bounds, strict=True):
            if isinstance(index, Constant) and index.value not in bounds:
                raise StError(source.line, variable.describe_bad_index(int(index.value), bounds))
        return program.Location(variable.type, source.line, child, variable, indices)

    def _check(self, source: Node, context: DataType = DataType.LREAL) -> Expression:
        """`context` is the type that an untyped real literal takes, if it is the whole expression."""
        if source.data == "reference":
            return self._read(source)
        if source.data == "binary":
            return self._chain(source)
        if source.data == "literal":
            return literals.in_expression(source.children[0], context)
        if source.data == "call":
            return self._call(source)
        symbol, operand = source.children
        if symbol == "NOT":
            return _apply(source.line, "NOT", [self._check(operand)])
        if operand.data == "literal" and (literal := operand.children[0]).text[0].isdigit():
            # The sign goes with the digits, or else the smallest DINT could not be written.
            return literals.in_expression(literal, context, "-")
        return _apply(source.line, "NEG", [self._check(operand, context)])

    def _read(self, source: Node) -> Expression:
        place = self.place(source)
        if place.child is None and not place.indices:
            if place.variable.role is Role.CONSTANT:
                return Constant(place.type, place.variable.initial[0])
            self._flow.read(place.variable, source.line)
        return place

    def _chain(self, source: Node) -> Expression:
        """Walks a + b + c + ... in a loop, since a long sum would exhaust the stack."""
        links: list[tuple[Lexeme, Node]] = []  # each operator with its right side, the last one first
        while source.data == "binary":
            source, symbol, right = source.children
            links.append((symbol, right))
        if _untyped_real(source):
            symbol, right = links.pop()
            if _untyped_real(right):
                raise StError(symbol.line, f"both sides of '{symbol}' are untyped literals; write LREAL#...")
            second = self._check(right)
            result = _binary(symbol, self._check(source, second.type), second, right)
        else:
            result = self._check(source)
        for symbol, right in reversed(links):
            result = _binary(symbol, result, self._check(right, result.type), right)
        return result

    def _call(self, source: Node) -> Expression:
        name, *arguments = source.children
        if name.key in _FUNCTIONS:
            return self._standard_call(name, arguments)
        function = self._function(name)
        assert function.result is not None
        parameters = function.having(Role.INPUT)
        _check_count(name, arguments, len(parameters))
        if any(argument.children[0] for argument in arguments):
            given = named_arguments(name, arguments, function)
        else:
            given = dict(zip(parameters, (argument.children[1] for argument in arguments), strict=True))
        values = [self.argument(given[parameter], parameter) for parameter in parameters]
        return program.FunctionCall(function.result.type, function, values)

    def _function(self, name: Lexeme) -> Pou:
        function = self._earlier.get(name.key)
        if function and function.result:
            return function
        if function or name.key in self._unit.children:
            raise StError(name.line, f"{name.text!r} has no result; call an instance in a statement of its own")
        if name.key == self._unit.name.key:
            raise StError(name.line, f"{name.text!r} calls itself, but recursion is not allowed")
        known = [*(unit.name.text for unit in self._earlier.values() if unit.result)]
        known += [key for key in _FUNCTIONS if key not in INTEGER_CONVERSIONS]
        cause = f"{unknown('function', name.text, known)} (a function must come before its callers)"
        raise StError(name.line, why_not_callable(name.key) or cause)

    def _standard_call(self, name: Lexeme, arguments: list[Node]) -> Expression:
        key, line = name.key, name.line
        _check_count(name, arguments, {"SEL": 3, "SHL": 2, "SHR": 2}.get(key, 1))
        values = []
        for label, value in (argument.children for argument in arguments):
            if label:
                raise StError(line, f"named arguments to {key} are not portable; give them in order")
            _refuse_untyped_argument(value)
            values.append(value)
        if key in ("SHL", "SHR"):
            bits, count = self._check(values[0]), self.expect(values[1], DataType.DINT, f"the count of {key}")
            return program.Operation(_result_type(line, key, [bits]), line, key, [bits, count])
        if key != "SEL":
            return _apply(line, key, [self._check(values[0])])
        selector = self.expect(values[0], DataType.BOOL, "the first argument of SEL")
        choices = [self._check(value) for value in values[1:]]
        return program.Operation(_result_type(line, key, choices), line, key, [selector, *choices])


def named_arguments(called: Lexeme, arguments: list[Node], callee: Pou) -> dict[Variable, Node]:
    given: dict[Variable, Node] = {}
    for name, value in (argument.children for argument in arguments):
        if name is None:
            raise StError(value.line, f"every argument in this call of {called.text!r} needs a name")
        parameter = _port(callee, name, (Role.INPUT,))
        if parameter in given:
            raise StError(name.line, f"the input {name.text!r} is given twice")
        if parameter.bounds:
            raise StError(name.line, f"copying the whole array {name.text!r} is not portable; go element by element")
        given[parameter] = value
    return given


def _port(unit: Pou, name: Lexeme, roles: Sequence[Role]) -> Variable:
    variable = unit.variables.get(name.key)
    if variable is None or variable.role not in roles:
        what = " or ".join(role.name.lower() for role in roles)
        known = [port.name.text for role in roles for port in unit.having(role)]
        raise StError(name.line, f"{unit.name.text}: {unknown(what, name.text, known)}")
    return variable


def _check_count(called: Lexeme, arguments: list[Node], count: int) -> None:
    if len(arguments) != count:
        raise StError(called.line, f"{called.text} takes {count} argument(s), but is given {len(arguments)}")


def _binary(symbol: Lexeme, left: Expression, right: Expression, right_as_written: Node) -> Expression:
    is_zero = isinstance(right, Constant) and right.value == 0
    if is_zero and symbol in ("/", "MOD") and _bare_literal(right_as_written):
        raise StError(symbol.line, "division by a literal zero is not portable; divide by a variable")
    return _apply(symbol.line, symbol.text, [left, right])


def _apply(line: int, operator: str, operands: list[Expression]) -> Expression:
    type_ = _result_type(line, operator, operands)
    values = [operand.value for operand in operands if isinstance(operand, Constant)]
    if len(values) == len(operands):
        if type_ is DataType.DINT and operator in _DINT_FOLDS and (values[-1] or operator not in ("/", "MOD")):
            return Constant(type_, wrap(_DINT_FOLDS[operator](*values)))
        if operator == "NEG" and type_ in FLOATS:
            return Constant(type_, -values[0])
    return program.Operation(type_, line, operator, operands)


def _result_type(line: int, operator: str, operands: list[Expression]) -> DataType:
    allowed, result = _SIGNATURES[operator]
    first, last = operands[0].type, operands[-1].type
    if first is last and first in allowed:
        return result or first
    spelling = "-" if operator == "NEG" else operator
    if first is not last:
        raise StError(line, f"type mismatch: '{spelling}' is given {first} and {last}; convert one explicitly")
    kinds = ("an integer" if one in INTEGERS else "a bit string" if one in BIT_STRINGS else one for one in allowed)
    wanted = allowed[0] if len(allowed) == 1 else " or ".join(dict.fromkeys(kinds))
    raise StError(line, f"type mismatch: '{spelling}' takes {wanted}, but is given {first}")


def _bare_literal(source: Node) -> Lexeme | None:
    """The literal, if the expression is no more than that and signs."""
    while source.data == "unary":
        _, source = source.children
    return source.children[0] if source.data == "literal" else None


def _untyped_real(source: Node) -> Lexeme | None:
    literal = _bare_literal(source)
    return literal if literal and literals.is_untyped_real(literal) else None


def _refuse_untyped_argument(source: Node) -> None:
    if literal := _untyped_real(source):
        raise StError(
            source.line,
            f"an untyped literal as an argument has only 32 bits on some PLCs; write LREAL#{literal.text} "
            f"or REAL#{literal.text}",
        )
