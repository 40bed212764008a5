"""The Python target: one class, on the standard library alone."""

import builtins
import keyword
import math
import sys
from collections.abc import Iterable, Mapping

import numpy as np

from bittrue.base.identifiers import Namer, snake_case
from bittrue.codegen.printing.printer import (
    INTEGER_OPERATORS,
    Routine,
    bench_header,
    header,
    indented,
    one_line,
    operators,
    wrapped,
)
from bittrue.codegen.printing.statements import Copy, For, If
from bittrue.codegen.printing.vectors import Vectors
from bittrue.codegen.templating import render
from bittrue.model.ir.floats import BINARY32, FloatFormat
from bittrue.model.ir.graph import Function, Graph, Memory, Node, Table, functions_called
from bittrue.model.ir.ops import Number, Op, Type
from bittrue.model.ir.ports import Port, element_names, spans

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
_CALLEES = {
    Op.DIV: "_divide",
    Op.SQRT: "_sqrt",
    Op.ABS: "abs",
    Op.FLOOR: "_floor",
    Op.TO_INT: "_to_int",
    Op.TO_FLOAT: "float",
    Op.EXPONENT: "_exponent",
    Op.POW2: "_power_of_two",
}
_ROUNDING = (Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.SQRT, Op.TO_FLOAT)
_NEEDED_NAMES = {"self", "math", "ctypes", "abs", "float", "int", "bool", "range"}


def _is_reserved(name: str) -> bool:
    return keyword.iskeyword(name) or name in _NEEDED_NAMES


def _literal(value: Number) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return "math.nan" if math.isnan(value) else "math.inf" if value > 0 else "-math.inf"
    return repr(value)


def _docstring(lines: list[str]) -> list[str]:
    text = [line.replace("\\", "\\\\").replace('"', '\\"') for line in lines]
    return [f'"""{text[0]}"""'] if len(text) == 1 else [f'"""{text[0]}', *text[1:], '"""']


def class_name(graph: Graph) -> str:
    return Namer(lambda name: _is_reserved(name) or hasattr(builtins, name)).claim(graph.name)


def python_source(graph: Graph) -> str:
    return _Module(graph).text()


def python_files(graph: Graph, vectors: Vectors) -> dict[str, str]:
    name = snake_case(graph.name)
    stem = f"{name}_block" if keyword.iskeyword(name) or name in sys.stdlib_module_names else name
    usage = f"It prints PASSED, or else fails with the first difference. Run it with:\n\n    python3 {stem}_test.py"
    samples = [
        (repr(list(_by_port(graph.inputs, inputs).values())), repr(_by_port(graph.outputs, outputs)))
        for inputs, outputs in zip(vectors.inputs, vectors.outputs, strict=True)
    ]
    top = _docstring(bench_header(graph, len(vectors), usage))
    bench = render("python/bench", top=top, stem=stem, name=class_name(graph), samples=samples)
    return {f"{stem}.py": python_source(graph), f"{stem}_test.py": bench}


def _by_port(ports: Iterable[Port], row: list[Number]) -> dict[str, object]:
    return {port.name: np.reshape(row[columns], port.shape).tolist() for port, columns in spans(ports)}


class _Module:
    """Names at module level start with an underscore, which no user's name does once it is made legal."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.helpers: set[str] = set()
        self._private = Namer(lambda name: f"_{name}" in _HELPERS)
        self._attributes = Namer(lambda name: keyword.iskeyword(name) or name in ("step", "reset", "dt"))
        self.names: dict[object, str] = {f: f"_{self._private.claim(f.name)}" for f in functions_called(graph.roots)}
        self._functions = [function for function in self.names if isinstance(function, Function)]

    def array(self, array: object) -> str:
        if array not in self.names and isinstance(array, Table):
            self.names[array] = f"_{self._private.claim(array.name.upper())}"
        if array not in self.names and isinstance(array, Memory):
            self.names[array] = f"self.{self._attributes.claim(array.name)}"
        return self.names[array]

    def text(self) -> str:
        graph = self._graph
        namer = Namer(_is_reserved, ignore_case=False)
        ports = namer.claim_all(port.name for port in (*graph.inputs, *graph.outputs))
        definitions = [*map(self._function, self._functions), self._class(namer, ports)]
        limits = {"lowest": graph.fmt.min_exponent, "highest": graph.fmt.max_exponent}
        helpers = [text.strip().format(**limits) for name, text in _HELPERS.items() if name in self.helpers]
        tables = [
            "\n".join([f"{name} = (", *indented(wrapped([*map(_literal, table.values), ""])), ")"])
            for table, name in self.names.items()
            if isinstance(table, Table)
        ]
        body = "\n\n\n".join([*tables, *helpers, *("\n".join(lines) for lines in definitions)])
        usage = f"Make one {class_name(graph)}(), and call its step() once a sample. Arrays are nested lists."
        spelled = ports | {port.name: repr(port.name) for port in graph.outputs}
        imports = [f"import {module}" for module in ("ctypes", "math") if f"{module}." in body]
        top = [*_docstring(header(graph, spelled, usage)), *([""] if imports else []), *imports]
        return "\n".join([*top, "", "", body, ""])

    def _function(self, function: Function) -> list[str]:
        namer = Namer(_is_reserved, ignore_case=False)
        places = {node: namer.claim(node.name or "x") for node in function.arguments}
        body, result = _Routine(self, self._graph.fmt, namer, places).function_body(function)
        arguments = ", ".join(f"{name}: {node.type.kind}" for node, name in places.items())
        summary = _docstring([one_line(function.description)]) if function.description else []
        signature = f"def {self.names[function]}({arguments}) -> {function.result.type.kind}:"
        return [signature, *indented([*summary, *body, f"return {result}"])]

    def _class(self, namer: Namer, ports: Mapping[str, str]) -> list[str]:
        graph = self._graph
        places = {register.node: f"self.{self._attributes.claim(register.name)}" for register in graph.registers}
        reset = [f"{places[register.node]} = {_literal(register.initial)}" for register in graph.registers]
        reset += [f"{self.array(memory)} = [0.0] * {memory.length}" for memory in graph.memories]

        body = []
        arguments = iter(graph.arguments)
        for port in graph.inputs:
            for element in element_names(ports[port.name], port.shape):
                node = next(arguments)
                places[node] = namer.claim(element) if port.shape else element
                body.append(f"{places[node]} = {self._converted(element, port.type)}")
        outputs = [
            [namer.claim(element) if port.shape else element for element in element_names(ports[port.name], port.shape)]
            for port in graph.outputs
        ]
        body += _Routine(self, graph.fmt, namer, places).step_body(graph, [name for port in outputs for name in port])
        nested = [
            str(np.reshape(names, port.shape).tolist()) for port, names in zip(graph.outputs, outputs, strict=True)
        ]
        entries = [
            f"{port.name!r}: {text.replace(chr(39), '')}," for port, text in zip(graph.outputs, nested, strict=True)
        ]
        parameters = "".join(
            f", {ports[port.name]}: {'list' if port.shape else port.type.kind}" for port in graph.inputs
        )
        members = [
            f"dt = {graph.dt!r}",
            "",
            "def __init__(self) -> None:",
            *indented(["self.reset()"]),
            "",
            "def reset(self) -> None:",
            *indented(['"""Returns to the initial state."""', *reset]),
            "",
            f"def step(self{parameters}) -> dict:",
            *indented(['"""Runs one sample, and returns the outputs by name."""', *body]),
            *indented(["return {", *indented(entries), "}"]),
        ]
        return [f"class {class_name(graph)}:", *indented(members)]

    def _converted(self, argument: str, type_: Type) -> str:
        if type_ is Type.FLOAT and self._graph.fmt == BINARY32:
            self.helpers.add("_single")
            return f"_single({argument})"
        return f"{type_.kind}({argument})"


class _Routine(Routine):
    INFIX = operators(*INTEGER_OPERATORS, ("EQ IEQ", "=="), ("NE INE XOR", "!="), ("AND", "and"), ("OR", "or"))
    PREFIX = {Op.NEG: "-", Op.NOT: "not "}  # noqa: RUF012
    RANKS = {}  # noqa: RUF012

    def __init__(self, module: _Module, fmt: FloatFormat, namer: Namer, places: Mapping[Node, str]) -> None:
        super().__init__(fmt, namer, places)
        self._module = module

    def constant(self, value: Number) -> str:
        return _literal(value)

    def callee(self, node: Node) -> str:
        if node.op is Op.CALL:
            return self._module.names[node.detail]
        self._module.helpers.add(_CALLEES[node.op])
        return _CALLEES[node.op]

    def is_wrapped(self, node: Node) -> bool:
        return node.op in (Op.IADD, Op.ISUB, Op.IMUL) or (self.fmt == BINARY32 and node.op in _ROUNDING)

    def finish(self, node: Node, text: str) -> str:
        if not self.is_wrapped(node):
            return text
        wrapper = "_int32" if node.type is Type.INT else "_single"
        self._module.helpers.add(wrapper)
        return f"{wrapper}({text})"

    def entry(self, array: object, index: str) -> str:
        return f"{self._module.array(array)}[{index}]"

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
