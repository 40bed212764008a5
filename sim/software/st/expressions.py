"""Checks expressions: names, types, and the forms on which PLCs differ."""

import operator
from collections.abc import Callable, Mapping, Sequence

from bittrue.base.errors import unknown
from bittrue.sim.software.st import literals, syntax
from bittrue.sim.software.st.arithmetic import quotient, remainder, wrap
from bittrue.sim.software.st.diagnostics import StError
from bittrue.sim.software.st.flow import AssignmentFlow
from bittrue.sim.software.st.names import why_not_callable
from bittrue.sim.software.st.program import (
    FLOATS,
    NUMBERS,
    Child,
    Constant,
    DataType,
    Expression,
    FunctionCall,
    Location,
    Operation,
    Pou,
    Role,
    Variable,
)

# The types that the operands may share, and the type of the result where it is another.
_Signature = tuple[Sequence[DataType], DataType | None]
_OPERATORS: dict[str, _Signature] = {
    **dict.fromkeys(("+", "-", "*", "/", "NEG"), (NUMBERS, None)),
    **dict.fromkeys(("=", "<>", "<", "<=", ">", ">="), (tuple(DataType), DataType.BOOL)),
    **dict.fromkeys(("AND", "OR", "XOR", "NOT"), ((DataType.BOOL,), None)),
    "MOD": ((DataType.DINT,), None),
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

    def expect(self, source: syntax.Expression, type_: DataType, what: str) -> Expression:
        expression = self._check(source, type_)
        if expression.type is not type_:
            raise StError(source.line, f"type mismatch: {what} must be {type_}, but this is {expression.type}")
        return expression

    def argument(self, source: syntax.Expression, parameter: Variable) -> Expression:
        _refuse_untyped_argument(source)
        return self.expect(source, parameter.type, f"the input {parameter.name.text!r}")

    def variable(self, name: syntax.Name) -> Variable:
        if name.key in self._unit.children:
            raise StError(name.line, f"{name.text!r} is an instance, not a value; name one of its outputs")
        if name.key not in self._unit.variables:
            known = [variable.name.text for variable in self._unit.variables.values()]
            # A generated unit may have thousands of variables, too many to list.
            raise StError(name.line, unknown("variable", name.text, known).partition("; choose from")[0])
        return self._unit.variables[name.key]

    def child(self, name: syntax.Name) -> Child:
        if name.key not in self._unit.children:
            known = [child.name.text for child in self._unit.children.values()]
            raise StError(name.line, unknown("function block instance", name.text, known))
        return self._unit.children[name.key]

    def place(self, source: syntax.Reference) -> Location:
        if source.member is None:
            child, variable = None, self.variable(source.name)
        else:
            child = self.child(source.name)
            variable = _port(child.block, source.member, (Role.INPUT, Role.OUTPUT))
        name = variable.name.text
        if variable.bounds and not source.indices:
            raise StError(source.line, f"using the whole array {name!r} is not portable; go element by element")
        if len(source.indices) != len(variable.bounds):
            has = f"{len(variable.bounds)} dimension(s)" if variable.bounds else "no dimensions"
            raise StError(source.line, f"{name!r} has {has}, but is indexed in {len(source.indices)}")
        indices = [self.expect(index, DataType.DINT, "an index") for index in source.indices]
        for index, bounds in zip(indices, variable.bounds, strict=True):
            if isinstance(index, Constant) and index.value not in bounds:
                raise StError(source.line, variable.describe_bad_index(int(index.value), bounds))
        return Location(variable.type, source.line, child, variable, indices)

    def _check(self, source: syntax.Expression, context: DataType = DataType.LREAL) -> Expression:
        """`context` is the type that an untyped real literal takes, if it is the whole expression."""
        if isinstance(source, syntax.Reference):
            return self._read(source)
        if isinstance(source, syntax.Binary):
            return self._chain(source)
        if isinstance(source, syntax.Literal):
            return literals.in_expression(source, context)
        if isinstance(source, syntax.Call):
            return self._call(source)
        if source.operator == "NOT":
            return _apply(source.line, "NOT", [self._check(source.operand)])
        if isinstance(source.operand, syntax.Literal) and source.operand.text[0].isdigit():
            # The sign goes with the digits, or else the smallest DINT could not be written.
            return literals.in_expression(source.operand._replace(sign="-"), context)
        return _apply(source.line, "NEG", [self._check(source.operand, context)])

    def _read(self, source: syntax.Reference) -> Expression:
        place = self.place(source)
        if place.child is None and not place.indices:
            if place.variable.role is Role.CONSTANT:
                return Constant(place.type, place.variable.initial[0])
            self._flow.read(place.variable, source.line)
        return place

    def _chain(self, last: syntax.Binary) -> Expression:
        """Walks a + b + c + ... in a loop, since a long sum would exhaust the stack."""
        links = [last]
        while isinstance(links[-1].left, syntax.Binary):
            links.append(links[-1].left)
        first = links.pop()
        if _is_untyped_real(first.left):
            if _is_untyped_real(first.right):
                raise StError(first.line, f"both sides of '{first.operator}' are untyped literals; write LREAL#...")
            right = self._check(first.right)
            result = self._binary(first, self._check(first.left, right.type), right)
        else:
            result = self._check(first.left)
            links.append(first)
        for link in reversed(links):
            result = self._binary(link, result, self._check(link.right, result.type))
        return result

    def _binary(self, source: syntax.Binary, left: Expression, right: Expression) -> Expression:
        is_zero = isinstance(right, Constant) and right.value == 0
        if is_zero and source.operator in ("/", "MOD") and _bare_literal(source.right):
            raise StError(source.line, "division by a literal zero is not portable; divide by a variable")
        return _apply(source.line, source.operator, [left, right])

    def _call(self, source: syntax.Call) -> Expression:
        if source.name.key in _FUNCTIONS:
            return self._standard_call(source)
        function = self._function(source.name)
        assert function.result is not None
        parameters = function.having(Role.INPUT)
        _check_count(source, len(parameters))
        if any(argument.name for argument in source.arguments):
            given = named_arguments(source, function)
        else:
            given = dict(zip(parameters, (argument.value for argument in source.arguments), strict=True))
        arguments = [self.argument(given[parameter], parameter) for parameter in parameters]
        return FunctionCall(function.result.type, function, arguments)

    def _function(self, name: syntax.Name) -> Pou:
        function = self._earlier.get(name.key)
        if function and function.result:
            return function
        if function or name.key in self._unit.children:
            raise StError(name.line, f"{name.text!r} has no result; call an instance in a statement of its own")
        if name.key == self._unit.name.key:
            raise StError(name.line, f"{name.text!r} calls itself, but recursion is not allowed")
        known = [*(unit.name.text for unit in self._earlier.values() if unit.result), *_FUNCTIONS]
        cause = f"{unknown('function', name.text, known)} (a function must come before its callers)"
        raise StError(name.line, why_not_callable(name.key) or cause)

    def _standard_call(self, source: syntax.Call) -> Expression:
        key = source.name.key
        _check_count(source, 3 if key == "SEL" else 1)
        for argument in source.arguments:
            if argument.name:
                raise StError(source.line, f"named arguments to {key} are not portable; give them in order")
            _refuse_untyped_argument(argument.value)
        values = [argument.value for argument in source.arguments]
        if key != "SEL":
            return _apply(source.line, key, [self._check(values[0])])
        selector = self.expect(values[0], DataType.BOOL, "the first argument of SEL")
        choices = [self._check(value) for value in values[1:]]
        return Operation(_result_type(source.line, key, choices), source.line, key, [selector, *choices])


def named_arguments(call: syntax.Call, callee: Pou) -> dict[Variable, syntax.Expression]:
    given: dict[Variable, syntax.Expression] = {}
    for name, value in call.arguments:
        if name is None:
            raise StError(value.line, f"every argument in this call of {call.name.text!r} needs a name")
        parameter = _port(callee, name, (Role.INPUT,))
        if parameter in given:
            raise StError(name.line, f"the input {name.text!r} is given twice")
        if parameter.bounds:
            raise StError(name.line, f"copying the whole array {name.text!r} is not portable; go element by element")
        given[parameter] = value
    return given


def _port(unit: Pou, name: syntax.Name, roles: Sequence[Role]) -> Variable:
    variable = unit.variables.get(name.key)
    if variable is None or variable.role not in roles:
        what = " or ".join(role.name.lower() for role in roles)
        known = [port.name.text for role in roles for port in unit.having(role)]
        raise StError(name.line, f"{unit.name.text}: {unknown(what, name.text, known)}")
    return variable


def _check_count(call: syntax.Call, count: int) -> None:
    if len(call.arguments) != count:
        raise StError(call.line, f"{call.name.text} takes {count} argument(s), but is given {len(call.arguments)}")


def _apply(line: int, operator: str, operands: list[Expression]) -> Expression:
    type_ = _result_type(line, operator, operands)
    values = [operand.value for operand in operands if isinstance(operand, Constant)]
    if len(values) == len(operands):
        if type_ is DataType.DINT and operator in _DINT_FOLDS and (values[-1] or operator not in ("/", "MOD")):
            return Constant(type_, wrap(_DINT_FOLDS[operator](*values)))
        if operator == "NEG":
            return Constant(type_, -values[0])
    return Operation(type_, line, operator, operands)


def _result_type(line: int, operator: str, operands: list[Expression]) -> DataType:
    allowed, result = _SIGNATURES[operator]
    first, last = operands[0].type, operands[-1].type
    if first is last and first in allowed:
        return result or first
    spelling = "-" if operator == "NEG" else operator
    if first is not last:
        raise StError(line, f"type mismatch: '{spelling}' is given {first} and {last}; convert one explicitly")
    raise StError(line, f"type mismatch: '{spelling}' takes {' or '.join(allowed)}, but is given {first}")


def _bare_literal(source: syntax.Expression) -> syntax.Literal | None:
    """The literal, if the expression is no more than that and signs."""
    while isinstance(source, syntax.Unary):
        source = source.operand
    return source if isinstance(source, syntax.Literal) else None


def _is_untyped_real(source: syntax.Expression) -> bool:
    literal = _bare_literal(source)
    return literal is not None and literals.is_untyped_real(literal)


def _refuse_untyped_argument(source: syntax.Expression) -> None:
    if (literal := _bare_literal(source)) and literals.is_untyped_real(literal):
        raise StError(
            source.line,
            f"an untyped literal as an argument has only 32 bits on some PLCs; write LREAL#{literal.text} "
            f"or REAL#{literal.text}",
        )
