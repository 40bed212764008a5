"""Follows which scalars surely hold a value that all PLCs agree on."""

from collections.abc import Iterator
from contextlib import contextmanager

from bittrue.sim.software.st.diagnostics import StError
from bittrue.sim.software.st.parser import Node
from bittrue.sim.software.st.program import Child, Constant, Expression, Location, Loop, Pou, Role, Variable


class AssignmentFlow:
    """The checker reports a unit's reads and writes here, in the order in which they run."""

    def __init__(self, unit: Pou, body: Node) -> None:
        self._unit = unit
        # One bit for each variable: branches copy and intersect this, and a unit may have thousands of both.
        self.written = 0
        self._counters = self._counters_in(body)
        self._frozen: dict[Variable | Child, str] = {}

    def read(self, variable: Variable, line: int) -> None:
        bit = 1 << variable.number
        if self.written & bit:
            return
        name = variable.name.text
        if self._counters & bit:
            raise StError(line, f"the loop counter {name!r} is read after its loop, where PLCs differ on its value")
        if variable.role is Role.TEMPORARY:
            raise StError(line, f"VAR_TEMP {name!r} may be read before it is written; some PLCs keep its last value")
        variable.read_before_written = True

    def write(self, variable: Variable, line: int) -> None:
        self.change(variable, line)
        self.written |= 1 << variable.number

    def change(self, changed: Variable | Child, line: int) -> None:
        """Some PLCs evaluate a loop's limits once and others on every trip, so they must hold still."""
        if changed in self._frozen:
            raise StError(line, f"{changed.name.text!r} is assigned inside {self._frozen[changed]}")

    @contextmanager
    def inside(self, loop: Loop, body: Node) -> Iterator[None]:
        """Surrounds the check of a loop's body."""
        # From the second trip on, the body starts after its own inner loops.
        before = self.written = self.written & ~self._counters_in(body)
        self.write(loop.counter, loop.line)
        limits = _variables_in([loop.stop, loop.step])
        if loop.counter in limits:
            raise StError(loop.line, f"the limits of the loop depend on its own counter {loop.counter.name.text!r}")
        outer = self._frozen
        self._frozen = outer | dict.fromkeys(limits, f"the loop on line {loop.line}, whose limits depend on it")
        self._frozen[loop.counter] = f"the loop on line {loop.line}, of which it is the loop counter"
        yield
        self._frozen = outer
        self.written = (self.written if _surely_runs(loop) else before) & ~(1 << loop.counter.number)

    def _counters_in(self, body: Node) -> int:
        counters = 0
        for loop in body.find_data("loop"):
            if counter := self._unit.variables.get(str(loop.children[0]).upper()):
                counters |= 1 << counter.number
        return counters


def _surely_runs(loop: Loop) -> bool:
    match loop.start, loop.stop, loop.step:
        case Constant(value=start), Constant(value=stop), Constant(value=step):
            return start <= stop if step > 0 else start >= stop
    return False


def _variables_in(expressions: list[Expression]) -> set[Variable | Child]:
    variables: set[Variable | Child] = set()
    pending = list(expressions)
    while pending:
        expression = pending.pop()
        if isinstance(expression, Location):
            pending += expression.indices
            variables.add(expression.child or expression.variable)
        elif not isinstance(expression, Constant):
            pending += expression.operands
    return variables
