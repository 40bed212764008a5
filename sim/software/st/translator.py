"""Statements and units to Python.

A function becomes a function. A function block becomes a factory, which returns an instance's list of ports and a
closure that runs one scan.
"""

from collections.abc import Iterable

from bittrue.sim.software.st import layout
from bittrue.sim.software.st.arithmetic import DINT_MAX, DINT_MIN
from bittrue.sim.software.st.lowering import Code, Lowering
from bittrue.sim.software.st.program import Assignment, Conditional, Loop, Pou, Role, Statement, Variable

# Python allows 20 nested loops and 100 indents, so deeper statements move into functions of their own.
_DEEPEST_BLOCK = 16


def translate(unit: Pou, storage: layout.Storage) -> str:
    own = unit.having(Role.LOCAL) + unit.having(Role.TEMPORARY)
    kept = [variable for variable in own if variable.bounds or variable.read_before_written]
    scratch = [variable for variable in own if not (variable.bounds or variable.read_before_written)]
    setup = [f"{layout.variable_name(variable)} = {_initial(variable, storage)}" for variable in kept]
    body = _BodyTranslator(storage).translate(unit.body, scratch)
    if unit.result:
        parameters = ", ".join(map(layout.variable_name, unit.having(Role.INPUT)))
        lines = [*setup, *body, f"return {layout.variable_name(unit.result)}"]
    else:
        parameters = ""
        port_values = tuple(value for port in layout.ports(unit) for value in port.initial)
        lines = [f"ports = list({storage.share(port_values)})", *setup]
        for child in unit.children.values():
            lines.append(f"{layout.child_ports(child)}, {layout.child_scan(child)} = {layout.unit_name(child.block)}()")
        lines += ["def scan():", *_indent(_nonlocal(map(layout.variable_name, kept)) + body), "return ports, scan"]
    return "\n".join([f"def {layout.unit_name(unit)}({parameters}):", *_indent(lines)])


def _initial(variable: Variable, storage: layout.Storage) -> str:
    return f"list({storage.share(variable.initial)})" if variable.bounds else repr(variable.initial[0])


def _indent(lines: list[str]) -> list[str]:
    return [" " + line for line in lines]


def _nonlocal(names: Iterable[str]) -> list[str]:
    listed = ", ".join(sorted(names))
    return [f"nonlocal {listed}"] if listed else []


class _BodyTranslator:
    def __init__(self, storage: layout.Storage) -> None:
        self._storage = storage
        self._counters: dict[Variable, Code] = {}
        self._assigned: set[str] = set()
        self._deep_blocks: list[str] = []

    def translate(self, body: list[Statement], scratch: list[Variable]) -> list[str]:
        lines = self._block(body, 0)
        if not self._deep_blocks:
            return lines
        # A bare annotation gives `nonlocal` something to bind to, and costs nothing in a scan.
        return [*(f"{layout.variable_name(variable)}: object" for variable in scratch), *self._deep_blocks, *lines]

    def _lowering(self) -> Lowering:
        return Lowering(self._storage, self._counters)

    def _block(self, body: list[Statement], depth: int) -> list[str]:
        if depth >= _DEEPEST_BLOCK:
            return self._deep_block(body)
        lines = []
        for statement in body:
            if isinstance(statement, Assignment):
                lines += self._assignment(statement)
            elif isinstance(statement, Conditional):
                lines += self._conditional(statement, depth)
            elif isinstance(statement, Loop):
                lines += self._loop(statement, depth)
            else:
                lines.append(f"{layout.child_scan(statement.child)}()")
        return lines

    def _deep_block(self, body: list[Statement]) -> list[str]:
        outer, self._assigned = self._assigned, set()
        lines = self._block(body, 0)
        name = f"block{len(self._deep_blocks)}"
        self._deep_blocks += [f"def {name}():", *_indent(_nonlocal(self._assigned) + lines)]
        self._assigned = outer
        return [f"{name}()"]

    def _assignment(self, assignment: Assignment) -> list[str]:
        lowering = self._lowering()
        target = lowering.place(assignment.target).text
        into = target if target.isidentifier() else None
        if into:
            self._assigned.add(into)
        value = lowering.value(assignment.value, into, assigned=True).text
        return lowering.lines if value == target and lowering.lines else [*lowering.lines, f"{target} = {value}"]

    def _conditional(self, conditional: Conditional, depth: int) -> list[str]:
        # A condition may need statements first, which `elif` has no room for, so a flag carries a chain along.
        chained = len(conditional.branches) > 1
        undecided = f"undecided{depth}"
        lines = [f"{undecided} = True"] if chained else []
        for condition, body in conditional.branches:
            lowering = self._lowering()
            test = lowering.value(condition).text
            branch = [*lowering.lines, f"if {test}:", *_indent(self._block(body, depth + 1))]
            lines += [f"if {undecided}:", *_indent([*branch, f" {undecided} = False"])] if chained else branch
        if conditional.otherwise:
            lines += [
                f"if {undecided}:" if chained else "else:",
                *_indent(self._block(conditional.otherwise, depth + 1)),
            ]
        return lines

    def _loop(self, loop: Loop, depth: int) -> list[str]:
        lowering = self._lowering()
        start, stop, step = (lowering.value(limit) for limit in (loop.start, loop.stop, loop.step))
        if step.low > 0 and stop.high + step.high <= DINT_MAX:
            trips = f"range({start.text}, {stop.text} + 1, {step.text})"
        elif step.high < 0 and stop.low + step.low >= DINT_MIN:
            trips = f"range({start.text}, {stop.text} - 1, {step.text})"
        else:
            trips = f"trips({loop.line}, {start.text}, {stop.text}, {step.text})"
        name = layout.variable_name(loop.counter)
        self._assigned.add(name)
        self._counters[loop.counter] = Code(name, 0, min(start.low, stop.low), max(start.high, stop.high))
        body = self._block(loop.body, depth + 1)
        del self._counters[loop.counter]
        return [*lowering.lines, f"for {name} in {trips}:", *_indent(body)]
