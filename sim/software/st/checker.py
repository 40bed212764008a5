"""Checks statements, and so turns a syntax tree into a program."""

from collections.abc import Mapping

from bittrue.sim.software.st import syntax
from bittrue.sim.software.st.declarations import declare
from bittrue.sim.software.st.diagnostics import StError
from bittrue.sim.software.st.expressions import ExpressionChecker, named_arguments
from bittrue.sim.software.st.flow import AssignmentFlow
from bittrue.sim.software.st.names import check_new_name
from bittrue.sim.software.st.program import (
    Assignment,
    ChildCall,
    Conditional,
    Constant,
    DataType,
    Location,
    Loop,
    Pou,
    Role,
    Statement,
)


def check(sources: list[syntax.Pou]) -> dict[str, Pou]:
    """The units, by their names in upper case."""
    names: dict[str, syntax.Name] = {}
    for source in sources:
        check_new_name(source.name, names.get(source.name.key))
        names[source.name.key] = source.name
    units: dict[str, Pou] = {}
    for source in sources:
        unit = declare(source, units, names)
        flow = AssignmentFlow(unit, source.body)
        unit.body = _StatementChecker(unit, units, flow).block(source.body, source.name.line, "body")
        if unit.result:
            flow.read(unit.result, source.name.line)
        units[source.name.key] = unit
    return units


class _StatementChecker:
    def __init__(self, unit: Pou, earlier: Mapping[str, Pou], flow: AssignmentFlow) -> None:
        self._flow = flow
        self._earlier = earlier
        self._expressions = ExpressionChecker(unit, earlier, flow)

    def block(self, body: list[syntax.Statement], line: int, what: str) -> list[Statement]:
        if not body:
            raise StError(line, f"an empty {what} is not portable")
        statements: list[Statement] = []
        for source in body:
            try:
                if isinstance(source, syntax.Assignment):
                    statements.append(self._assignment(source))
                elif isinstance(source, syntax.Conditional):
                    statements.append(self._conditional(source))
                elif isinstance(source, syntax.Loop):
                    statements.append(self._loop(source))
                else:
                    statements += self._child_call(source)
            except RecursionError:
                raise StError(source.line, "this is nested too deeply") from None
        return statements

    def _assignment(self, source: syntax.Assignment) -> Assignment:
        target = self._expressions.place(source.target)
        name, role = target.variable.name.text, target.variable.role
        if role in ((Role.OUTPUT,) if target.child else (Role.INPUT, Role.CONSTANT)):
            owner = f" of {target.child.name.text!r}" if target.child else ""
            raise StError(source.line, f"cannot assign to the {role.name.lower()} {name!r}{owner}")
        value = self._expressions.expect(source.value, target.type, f"a value for {name!r}")
        if target.child is None:
            self._flow.write(target.variable, source.line)
        else:
            self._flow.change(target.child, source.line)
        return Assignment(target, value)

    def _child_call(self, source: syntax.Call) -> list[Statement]:
        if (callee := self._earlier.get(source.name.key)) and callee.result:
            raise StError(source.line, f"the result of the function {source.name.text!r} must be used")
        child = self._expressions.child(source.name)
        self._flow.change(child, source.line)
        inputs = [
            Assignment(Location(port.type, value.line, child, port, []), self._expressions.argument(value, port))
            for port, value in named_arguments(source, child.block).items()
        ]
        return [*inputs, ChildCall(child)]

    def _conditional(self, source: syntax.Conditional) -> Conditional:
        branches = []
        otherwise: list[Statement] = []
        before = self._flow.written
        on_every_path = before if source.branches[-1].condition else -1
        for branch in source.branches:
            self._flow.written = before
            if branch.condition is None:
                otherwise = self.block(branch.body, branch.line, "branch")
            else:
                condition = self._expressions.expect(branch.condition, DataType.BOOL, "a condition")
                branches.append((condition, self.block(branch.body, branch.line, "branch")))
            on_every_path &= self._flow.written
        self._flow.written = on_every_path
        return Conditional(branches, otherwise)

    def _loop(self, source: syntax.Loop) -> Loop:
        counter = self._expressions.variable(source.counter)
        if counter.type is not DataType.DINT or counter.bounds or counter.role not in (Role.LOCAL, Role.TEMPORARY):
            raise StError(source.line, f"the loop counter {source.counter.text!r} must be a DINT in VAR or VAR_TEMP")
        start, stop, step = (
            self._expressions.expect(limit, DataType.DINT, "a loop's limit") if limit else Constant(DataType.DINT, 1)
            for limit in (source.start, source.stop, source.step)
        )
        if isinstance(step, Constant) and step.value == 0:
            raise StError(source.line, "a loop with BY 0 never ends")
        loop = Loop(source.line, counter, start, stop, step, [])
        with self._flow.inside(loop, source.body):
            return loop._replace(body=self.block(source.body, source.line, "loop"))
