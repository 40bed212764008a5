"""The PLC target: one function block in the subset of IEC 61131-3 Structured Text that compilers agree on.

Every name has a prefix, since vendors reserve different words, and ignore case.
"""

import math
from collections.abc import Iterable

import numpy as np

from bittrue.base.identifiers import Namer, ascii_name
from bittrue.codegen.plc.st_support import constant_array, is_literal, support_function, type_name, untyped
from bittrue.codegen.plc.st_units import Unit, Variable, plain_text
from bittrue.codegen.printing.printer import (
    COMPARISON,
    INTEGER_OPERATORS,
    WHOLE,
    Routine,
    header,
    indented,
    one_line,
    operators,
)
from bittrue.codegen.printing.statements import For, If
from bittrue.model.ir.floats import BINARY32, FloatFormat
from bittrue.model.ir.graph import Function, Graph, Memory, Node, Table, functions_called
from bittrue.model.ir.ops import INT_MIN, Number, Op, Type
from bittrue.model.ir.ports import Port

_SUPPORT = {
    Op.ABS: "magnitude",
    Op.FLOOR: "floor",
    Op.TO_INT: "truncate",
    Op.EXPONENT: "exponent",
    Op.POW2: "power_of_two",
}


def block_name(graph: Graph) -> str:
    return ascii_name(f"FB_{graph.name}")


def port_names(graph: Graph) -> dict[str, str]:
    namer = Namer(lambda name: False)
    inputs = namer.claim_all((port.name for port in graph.inputs), "i_")
    return inputs | namer.claim_all((port.name for port in graph.outputs), "o_")


def st_units(graph: Graph) -> list[Unit]:
    """Each unit comes before those that call it."""
    library = Library(graph.name[:24], graph.fmt)
    for function in functions_called(graph.roots):
        library.add(function)
    block = _block(graph, StRoutine(library))
    return [*library.units, block]


def st_source(graph: Graph) -> str:
    return plain_text(st_units(graph))


def if_then(condition: str, body: list[str]) -> list[str]:
    return [f"IF {condition} THEN", *indented(body), "END_IF;"]


def for_loop(counter: str, trips: int, body: list[str]) -> list[str]:
    return [f"FOR {counter} := 0 TO {trips - 1} DO", *indented(body), "END_FOR;"]


def _is_special(value: Number) -> bool:
    return not math.isfinite(value)


def _block(graph: Graph, routine: "StRoutine") -> Unit:
    ports = port_names(graph)
    routine.namer.take(ports.values())

    def elements(some: Iterable[Port]) -> list[str]:
        return [ports[p.name] + (str(list(index)) if index else "") for p in some for index in np.ndindex(p.shape)]

    def declare(port: Port) -> Variable:
        return Variable(ports[port.name], type_name(port.type, graph.fmt), port.shape, comment=one_line(port.unit))

    routine.places.update(zip(graph.arguments, elements(graph.inputs), strict=True))
    state, body = [], []
    for register in graph.registers:
        initial = [untyped(register.initial, graph.fmt)] if is_literal(register.initial) else []
        state.append(routine.declare(register.node, f"s_{register.name}", *initial))
        body += [] if initial else [routine.assign(routine.name(register.node), routine.constant(register.initial))]
    if body:
        started = routine.namer.claim("s_started")
        state.append(Variable(started, "BOOL", initial=["FALSE"]))
        body = if_then(f"NOT {started}", [*body, f"{started} := TRUE;"])
    body += routine.step_body(graph, elements(graph.outputs))
    sections = {
        "VAR_INPUT": list(map(declare, graph.inputs)),
        "VAR_OUTPUT": list(map(declare, graph.outputs)),
        "VAR CONSTANT": routine.constants,
        "VAR": [*state, *routine.statics],
        "VAR_TEMP": routine.temporaries(),
    }
    usage = (
        f"Declare an instance of {block_name(graph)}, set its inputs, and call it once a sample. "
        "Results are exact where the compiler neither fuses nor reorders float operations."
    )
    return Unit(block_name(graph), None, header(graph, ports, usage), sections, body)


class Library:
    """The functions of a function block. They carry its name, so that two exports can share a project."""

    def __init__(self, owner: str, fmt: FloatFormat) -> None:
        self.fmt = fmt
        self.units: list[Unit] = []
        self._owner = owner
        self._names: dict[object, str] = {}
        self._namer = Namer(lambda name: False)

    def function_name(self, key: object, wanted: str = "") -> str:
        if key not in self._names:
            self._names[key] = self._namer.claim(f"F_{self._owner}_{wanted or key}")
            if isinstance(key, str):
                self.units.append(support_function(key, self._names[key], self.fmt))
            if isinstance(key, Table):
                self._table_function(key)
        return self._names[key]

    def add(self, function: Function) -> None:
        routine = StRoutine(self)
        inputs = [routine.declare(node, f"i_{node.name}") for node in function.arguments]
        body, result = routine.function_body(function)
        name = self.function_name(function, function.name)
        summary = [one_line(function.description)] if function.description else []
        self._add_function(summary, name, function.result.type, routine, inputs, [*body, f"{name} := {result};"])

    def _table_function(self, table: Table) -> None:
        """For a table that holds an infinity or a NaN, which no initialiser can."""
        routine, name = StRoutine(self), self._names[table]
        body = [f"{name} := {routine.array(table)}[i_index];"]
        for index, value in enumerate(table.values):
            if _is_special(value):
                body += if_then(f"i_index = {index}", [f"{name} := {routine.constant(value)};"])
        self._add_function([], name, table.type, routine, [Variable("i_index", "DINT")], body)

    def _add_function(
        self, summary: list[str], name: str, type_: Type, routine: "StRoutine", inputs: list[Variable], body: list[str]
    ) -> None:
        sections = {
            "VAR_INPUT": inputs,
            "VAR": [*routine.statics, *routine.temporaries()],
            "VAR CONSTANT": routine.constants,  # last, or matiec takes the variables for constants too
        }
        self.units.append(Unit(name, type_name(type_, self.fmt), summary, sections, body))


class StRoutine(Routine):
    INFIX = operators(
        *INTEGER_OPERATORS,
        ("DIV", "/"),
        ("EQ IEQ", "="),
        ("NE INE", "<>"),
        ("AND", "AND"),
        ("OR", "OR"),
        ("XOR", "XOR"),
    )
    PREFIX = {Op.NEG: "-", Op.NOT: "NOT "}  # noqa: RUF012

    def __init__(self, library: Library) -> None:
        super().__init__(library.fmt, Namer(lambda name: False), {})
        self._library = library
        self._real = type_name(Type.FLOAT, self.fmt)
        self._declared: dict[object, str] = {}
        self.constants: list[Variable] = []
        self.statics: list[Variable] = []

    def declare(self, node: Node, wanted: str, *initial: str) -> Variable:
        self.places[node] = self.namer.claim(wanted)
        return Variable(self.places[node], type_name(node.type, self.fmt), initial=initial)

    def temporaries(self) -> list[Variable]:
        return [Variable(name, type_name(type_, self.fmt)) for name, type_ in self.variables.items()]

    def array(self, array: object) -> str:
        if array not in self._declared and isinstance(array, Table):
            self._declared[array] = name = self.namer.claim(f"c_{array.name}")
            self.constants.append(constant_array(name, array.values, array.type, self.fmt))
        if array not in self._declared and isinstance(array, Memory):
            self._declared[array] = name = self.namer.claim(f"s_{array.name}")
            self.statics.append(Variable(name, self._real, (array.length,)))
        return self._declared[array]

    def variable(self, wanted: str) -> str:
        return f"v_{wanted}"

    def may_inline(self, node: Node) -> bool:
        # A compiler may keep a REAL expression in more bits until it is assigned.
        return self.fmt != BINARY32 or node.op not in (Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.SQRT, Op.TO_FLOAT)

    def constant(self, value: Number) -> str:
        if not isinstance(value, float):
            return "((-2147483647) - 1)" if value == INT_MIN else untyped(value, self.fmt)
        if math.isnan(value):
            return f"{self._library.function_name('not_a_number')}({self.constant(0.0)})"
        if math.isinf(value):
            return f"{self._library.function_name('infinity')}({self.constant(math.copysign(1.0, value))})"
        if is_literal(value) and value.hex() != (-0.0).hex():
            literal = f"{self._real}#{untyped(abs(value), self.fmt)}"
            return f"(-{literal})" if value < 0 else literal
        return self._named(value)

    def operand_of(self, node: Node, position: int) -> str:
        """Every operation gets brackets, since vendors rank some operators differently."""
        arg = node.args[position]
        if node.op is Op.DIV and position == 1 and arg.op is Op.CONST and arg.detail == 0:
            return self._named(arg.detail)
        if arg.op is Op.ABS and arg in self.inlined and self.RANKS.get(node.op) == COMPARISON:
            return f"ABS({self.expression(arg.args[0])})"  # the sign of a zero does not count here
        return self.expression(arg) if self.rank(arg) == WHOLE else f"({self.expression(arg)})"

    def _named(self, value: float) -> str:
        """A zero is a variable, since compilers refuse to divide by a constant one."""
        if value.hex() not in self._declared and value:
            self.constants.append(constant_array(self.namer.claim("c_value"), [value], Type.FLOAT, self.fmt))
            self._declared[value.hex()] = f"{self.constants[-1].name}[0]"
        if value.hex() not in self._declared:
            self.statics.append(Variable(self.namer.claim("c_zero"), self._real, initial=[untyped(value, self.fmt)]))
            self._declared[value.hex()] = self.statics[-1].name
        return self._declared[value.hex()]

    def callee(self, node: Node) -> str:
        if node.op is Op.CALL or node.op in _SUPPORT:
            return self._library.function_name(_SUPPORT.get(node.op, node.detail))
        return f"DINT_TO_{self._real}" if node.op is Op.TO_FLOAT else node.op.name

    def entry(self, array: object, index: str) -> str:
        if isinstance(array, Table) and array not in self._declared and any(map(_is_special, array.values)):
            return f"{self._library.function_name(array, array.name)}({index})"
        return f"{self.array(array)}[{index}]"

    def assign(self, target: str, value: str) -> str:
        return f"{target} := {value};"

    def branch(self, statement: If) -> list[str]:
        return [*self.ladder(statement, "IF {} THEN", "ELSIF {} THEN", "ELSE"), "END_IF;"]

    def repeat(self, statement: For) -> list[str]:
        return for_loop(self.name(statement.loop.index), statement.loop.trips, self.block(statement.body))
