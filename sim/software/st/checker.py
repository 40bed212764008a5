"""Checks statements, and so turns a syntax tree into a program."""

import functools
from collections.abc import Callable, Mapping, Sequence

from bittrue.sim.software.st import literals, program
from bittrue.sim.software.st.declarations import declare
from bittrue.sim.software.st.diagnostics import StError
from bittrue.sim.software.st.expressions import ExpressionChecker, named_arguments
from bittrue.sim.software.st.flow import AssignmentFlow
from bittrue.sim.software.st.lexer import Lexeme
from bittrue.sim.software.st.names import check_new_name
from bittrue.sim.software.st.parser import Node
from bittrue.sim.software.st.program import Constant, DataType, Expression, Location, Operation, Pou, Role, Statement


def check(sources: list[Node]) -> dict[str, Pou]:
    """The units, by their names in upper case."""
    names: dict[str, Lexeme] = {}
    for name in (source.children[0] for source in sources):
        check_new_name(name, names.get(name.key))
        names[name.key] = name
    units: dict[str, Pou] = {}
    for source in sources:
        unit, body = declare(source, units, names), source.children[-1]
        flow = AssignmentFlow(unit, body)
        unit.body = _StatementChecker(unit, units, flow).block(body, source.line, "body")
        if unit.result:
            flow.read(unit.result, source.line)
        units[unit.name.key] = unit
    return units


def _matches(selector: Expression, seen: set[object], case: Node) -> Expression:
    """Whether the selector is one of a case's labels. `seen` are those of the cases before it."""
    tests = []
    for label in case.children[:-1]:
        if (value := literals.in_declaration(label, selector.type)) in seen:
            raise StError(label.line, f"the label {value} comes twice in one CASE")
        seen.add(value)
        tests.append(Operation(DataType.BOOL, label.line, "=", [selector, Constant(selector.type, value)]))
    return functools.reduce(lambda a, b: Operation(DataType.BOOL, a.line, "OR", [a, b]), tests)


class _StatementChecker:
    def __init__(self, unit: Pou, earlier: Mapping[str, Pou], flow: AssignmentFlow) -> None:
        self._flow = flow
        self._earlier = earlier
        self._expressions = ExpressionChecker(unit, earlier, flow)

    def block(self, body: Node, line: int, what: str) -> list[Statement]:
        if not body.children:
            raise StError(line, f"an empty {what} is not portable")
        statements: list[Statement] = []
        for source in body.children:
            try:
                if source.data == "assignment":
                    statements.append(self._assignment(source))
                elif source.data == "conditional":
                    statements.append(self._conditional(source.children, self._test))
                elif source.data == "selection":
                    selector, *cases = source.children
                    matches = functools.partial(_matches, self._expressions.selector(selector), set())
                    statements.append(self._conditional(cases, matches))
                elif source.data == "loop":
                    statements.append(self._loop(source))
                else:
                    statements += self._child_call(source)
            except RecursionError:
                raise StError(source.line, "this is nested too deeply") from None
        return statements

    def _assignment(self, source: Node) -> program.Assignment:
        reference, expression = source.children
        target = self._expressions.place(reference)
        name, role = target.variable.name.text, target.variable.role
        if role in ((Role.OUTPUT,) if target.child else (Role.INPUT, Role.CONSTANT)):
            owner = f" of {target.child.name.text!r}" if target.child else ""
            raise StError(source.line, f"cannot assign to the {role.name.lower()} {name!r}{owner}")
        value = self._expressions.expect(expression, target.type, f"a value for {name!r}")
        if target.child is None:
            self._flow.write(target.variable, source.line)
        else:
            self._flow.change(target.child, source.line)
        return program.Assignment(target, value)

    def _child_call(self, source: Node) -> list[Statement]:
        name, *arguments = source.children
        if (callee := self._earlier.get(name.key)) and callee.result:
            raise StError(source.line, f"the result of the function {name.text!r} must be used")
        child = self._expressions.child(name)
        self._flow.change(child, source.line)
        inputs = []
        for port, value in named_arguments(name, arguments, child.block).items():
            target = Location(port.type, value.line, child, port, [])
            inputs.append(program.Assignment(target, self._expressions.argument(value, port)))
        return [*inputs, program.ChildCall(child)]

    def _test(self, branch: Node) -> Expression:
        return self._expressions.expect(branch.children[1], DataType.BOOL, "a condition")

    def _conditional(self, sources: Sequence[Node], test: Callable[[Node], Expression]) -> program.Conditional:
        branches = []
        otherwise: list[Statement] = []
        before = self._flow.written
        on_every_path = -1 if sources[-1].data == "else_branch" else before
        for branch in sources:
            self._flow.written = before
            if branch.data == "else_branch":
                otherwise = self.block(branch.children[-1], branch.line, "branch")
            else:
                branches.append((test(branch), self.block(branch.children[-1], branch.line, "branch")))
            on_every_path &= self._flow.written
        self._flow.written = on_every_path
        return program.Conditional(branches, otherwise)

    def _loop(self, source: Node) -> program.Loop:
        name, *limits, body = source.children
        counter = self._expressions.variable(name)
        if counter.type is not DataType.DINT or counter.bounds or counter.role not in (Role.LOCAL, Role.TEMPORARY):
            raise StError(source.line, f"the loop counter {name.text!r} must be a DINT in VAR or VAR_TEMP")
        start, stop, step = (
            self._expressions.expect(limit, DataType.DINT, "a loop's limit") if limit else Constant(DataType.DINT, 1)
            for limit in limits
        )
        if isinstance(step, Constant) and step.value == 0:
            raise StError(source.line, "a loop with BY 0 never ends")
        loop = program.Loop(source.line, counter, start, stop, step, [])
        with self._flow.inside(loop, body):
            return loop._replace(body=self.block(body, source.line, "loop"))
