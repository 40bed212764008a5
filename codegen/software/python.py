"""The Python target: one class, on the standard library alone."""

import builtins
import keyword
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from bittrue.base.identifiers import Namer, snake_case, words
from bittrue.codegen.printing.module import Files, Module, ModuleRoutine, Printed
from bittrue.codegen.printing.printer import INTEGER_OPERATORS, header, indented, operators, wrapped
from bittrue.codegen.printing.statements import Copy, For, If
from bittrue.codegen.printing.vectors import Vectors
from bittrue.model.ir.floats import BINARY32, BINARY64, FloatFormat
from bittrue.model.ir.graph import Graph, Node, Table
from bittrue.model.ir.ops import Number, Op, Type
from bittrue.model.ir.ports import Port, spans

_HELPERS = {
    "_single": '''
def _single(x: float) -> float:
    """Rounds to binary32. For one operation on binary32 operands, that equals computing in it."""
    return ctypes.c_float(x).value
''',
    "_divide": """
def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)
""",
    "_sqrt": """
def _sqrt(x: float) -> float:
    return math.sqrt(x) if x >= 0.0 else math.nan
""",
    "_floor": """
def _floor(x: float) -> float:
    return float(math.floor(x)) if x and math.isfinite(x) else x
""",
    "_to_int": """
def _to_int(x: float) -> int:
    return 0 if math.isnan(x) else int(max(-2147483648.0, min(x, 2147483647.0)))
""",
    "_exponent": """
def _exponent(x: float) -> int:
    return math.frexp(x)[1] - 1 if x and math.isfinite(x) else 0
""",
    "_power_of_two": """
def _power_of_two(n: int) -> float:
    return math.ldexp(1.0, max({lowest}, min(n, {highest})))
""",
    "_int32": """
def _int32(n: int) -> int:
    return (n + 0x80000000) % 0x100000000 - 0x80000000
""",
}
_ROUNDING = (Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.SQRT, Op.TO_FLOAT)


def _by_port(ports: Iterable[Port], row: Sequence[Any]) -> dict[str, object]:
    return {port.name: np.reshape(row[columns], port.shape).tolist() for port, columns in spans(ports)}


class _Routine(ModuleRoutine):
    module: "Python"

    INFIX = operators(*INTEGER_OPERATORS, ("EQ IEQ", "=="), ("NE INE XOR", "!="), ("AND", "and"), ("OR", "or"))
    PREFIX = {Op.NEG: "-", Op.NOT: "not "}  # noqa: RUF012
    RANKS = {}  # noqa: RUF012
    CALLEES: ClassVar[Mapping[Op, str]] = {
        Op.DIV: "_divide",
        Op.SQRT: "_sqrt",
        Op.ABS: "abs",
        Op.FLOOR: "_floor",
        Op.TO_INT: "_to_int",
        Op.TO_FLOAT: "float",
        Op.EXPONENT: "_exponent",
        Op.POW2: "_power_of_two",
    }

    def is_wrapped(self, node: Node) -> bool:
        return node.op in (Op.IADD, Op.ISUB, Op.IMUL) or (self.fmt == BINARY32 and node.op in _ROUNDING)

    def finish(self, node: Node, text: str) -> str:
        if not self.is_wrapped(node):
            return text
        wrapper = "_int32" if node.type is Type.INT else "_single"
        self.module.helpers.add(wrapper)
        return f"{wrapper}({text})"

    def entry(self, array: object, index: str) -> str:
        if isinstance(array, Table) and array not in self.module.names:
            self.module.add_table(array)
        return super().entry(array, index)

    def assign(self, target: str, value: str) -> str:
        return f"{target} = {value}"

    def branch(self, statement: If) -> list[str]:
        match statement.if_true, statement.if_false:
            case [Copy(target, if_true)], [Copy(_, if_false)]:
                condition = self.expression(statement.condition)
                choice = f"{self.expression(if_true)} if {condition} else {self.expression(if_false)}"
                return [self.assign(self.name(target), choice)]
        return self.ladder(statement, "if {}:", "elif {}:", "else:")

    def repeat(self, statement: For) -> list[str]:
        opening = f"for {self.name(statement.loop.index)} in range({statement.loop.trips}):"
        return [opening, *indented(self.block(statement.body))]


class Python(Module):
    """Names at module level start with an underscore, which no user's name does once it is made legal."""

    TEMPLATES = "python"
    ROUTINE = _Routine
    RESERVED = frozenset(keyword.kwlist) | words("self math ctypes abs float int bool range")
    TYPES: ClassVar[Mapping[str, str]] = {"binary64": "float", "binary32": "float", "int": "int", "bool": "bool"}
    INPUT, OUTPUT, state_prefix = "", "", "self."
    STATE_IN_ARRAYS = False

    def __init__(self, graph: Graph) -> None:
        name = snake_case(graph.name)
        self.stem = f"{name}_block" if keyword.iskeyword(name) or name in sys.stdlib_module_names else name
        self._private = Namer(lambda name: f"_{name}" in _HELPERS)
        super().__init__(graph)

    def source(self) -> str:
        limits = {"lowest": self.graph.fmt.min_exponent, "highest": self.graph.fmt.max_exponent}
        helpers = [text.strip().format(**limits) for name, text in _HELPERS.items() if name in self.helpers]
        tables = [
            "\n".join([f"{name} = (", *indented(wrapped([*self.literals(table.values), ""])), ")"])
            for name, table in self.tables
        ]
        body = "\n\n\n".join([*tables, *helpers, *map(self._definition, self.functions), self.render("class")])
        usage = f"Make one {self.class_name}(), and call its step() once a sample. Arrays are nested lists."
        spelled = self.ports | {port.name: repr(port.name) for port in self.graph.outputs}
        top = self.comment(header(self.graph, spelled, usage))
        if imports := [f"import {module}" for module in ("ctypes", "math") if f"{module}." in body]:
            top += ["", *imports]
        return "\n".join([*top, "", "", body])

    def sources(self) -> Files:
        return {f"{self.stem}.py": self.source()}

    def bench(self, vectors: Vectors) -> Files:
        samples = [
            (repr(list(_by_port(self.graph.inputs, inputs).values())), repr(_by_port(self.graph.outputs, outputs)))
            for inputs, outputs in zip(vectors.inputs, vectors.outputs, strict=True)
        ]
        test = f"{self.stem}_test.py"
        return {test: self.render_bench("bench", vectors, f"python3 {test}", samples=samples)}

    def comment(self, lines: Sequence[str]) -> list[str]:
        text = [line.replace("\\", "\\\\").replace('"', '\\"') for line in lines]
        return [f'"""{text[0]}"""'] if len(text) == 1 else [f'"""{text[0]}', *text[1:], '"""']

    def special(self, value: float, fmt: FloatFormat) -> str:
        return "math.inf" if value > 0 else "-math.inf" if value < 0 else "math.nan"

    def literal(self, value: Number, fmt: FloatFormat | None = None) -> str:
        return super().literal(value, BINARY64) if isinstance(value, float) else repr(value)

    def name_class(self) -> str:
        return Namer(lambda name: self.is_reserved(name) or hasattr(builtins, name)).claim(self.graph.name)

    def name_ports(self) -> dict[str, str]:
        return self.new_namer().claim_all(port.name for port in (*self.graph.inputs, *self.graph.outputs))

    def name_function(self, name: str) -> str:
        return f"_{self._private.claim(name)}"

    def name_tables(self, tables: Iterable[Table]) -> None:
        """Each is added when a line first reads it."""

    def add_table(self, table: Table) -> None:
        self.names[table] = f"_{self._private.claim(table.name.upper())}"
        self.tables.append((self.names[table], table))

    def new_state_namer(self) -> Namer:
        return Namer(lambda name: keyword.iskeyword(name) or name in ("step", "reset", "dt"))

    def new_namer(self) -> Namer:
        return Namer(self.is_reserved, ignore_case=False)

    def print_step(self) -> list[str]:
        """Each element of a port has a variable. An input's is first converted to the port's type."""
        routine, lines = self.routine(self.places()), []
        routine.namer.take(self.ports.values())

        def variable(element: str) -> str:
            return routine.namer.claim(element) if element.endswith("]") else element

        for node, element in zip(self.graph.arguments, self.elements("", self.inputs), strict=True):
            routine.places[node] = variable(element)
            convert = "_single" if node.type is Type.FLOAT and self.single else node.type.kind
            self.helpers.add(convert)
            lines.append(f"{routine.places[node]} = {convert}({element})")
        outputs = list(map(variable, self.elements("", self.outputs)))
        lines += routine.step_body(self.graph, outputs)
        entries = [
            f"{name!r}: {str(nested).replace(chr(39), '')},"
            for name, nested in _by_port(self.graph.outputs, outputs).items()
        ]
        return [*lines, "return {", *indented(entries), "}"]

    def _definition(self, function: Printed) -> str:
        parameters = ", ".join(f"{one.name}: {one.type.kind}" for one in function.parameters)
        summary = self.comment([function.description]) if function.description else []
        signature = f"def {function.name}({parameters}) -> {function.type.kind}:"
        return "\n".join([signature, *indented([*summary, *function.body, f"return {function.result}"])])
