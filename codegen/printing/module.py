"""A block in one language: its names, tables, functions and step, ready for that language's templates."""

import abc
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from bittrue.base.identifiers import Namer, pascal_case
from bittrue.codegen.printing.printer import Routine, bench_header, header, header_line, one_line, shortest
from bittrue.codegen.printing.templating import render
from bittrue.codegen.printing.vectors import Vectors
from bittrue.model.ir.floats import BINARY32, BINARY64, FloatFormat
from bittrue.model.ir.graph import Function, Graph, Node, Register, Table, functions_called, reachable
from bittrue.model.ir.ops import Number, Op, Type
from bittrue.model.ir.ports import Port

Index = tuple[int, ...]
Files = dict[str, str]

GREETING = 1985.0754  # a driver's first number


@dataclass(frozen=True, eq=False)
class Field:
    """A port, a state or a table, under its name in the target. Elements that `values` lacks are zero."""

    name: str
    type: Type
    shape: Index = ()
    comment: str = ""
    values: Mapping[Index, Number] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Printed(NamedTuple):
    """A function of the math library."""

    name: str
    description: str
    parameters: list[Field]
    type: Type
    body: list[str]
    result: str
    routine: "ModuleRoutine"


class Module(abc.ABC):
    TEMPLATES: ClassVar[str]
    ROUTINE: ClassVar[type["ModuleRoutine"]]
    RESERVED: ClassVar[frozenset[str]] = frozenset()  # for every name
    OWN_VARIABLES: ClassVar[frozenset[str]] = frozenset()  # the templates', which a port may still be named after
    OWN_MEMBERS: ClassVar[frozenset[str]] = frozenset()  # which no state may be named after
    TYPES: ClassVar[Mapping[str, str]]  # by "binary64", "binary32", "int" and "bool"
    # What stands before the name of an input, an output and a state.
    INPUT: ClassVar[str]
    OUTPUT: ClassVar[str]
    state_prefix: str
    # What starts the name itself of a state, and of a function's parameter.
    MEMBER: ClassVar[str] = ""
    PARAMETER: ClassVar[str] = ""
    STATE_IN_ARRAYS: ClassVar[bool] = True  # else each element of a state is a variable

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.single = graph.fmt == BINARY32
        self.real = self.type_name(Type.FLOAT)
        self.helpers: set[str] = set()  # every function that the printed lines call
        self.class_name = self.name_class()
        self.namer = Namer(lambda name: name == self.class_name or self.is_reserved(name), ignore_case=False)
        self.ports = self.name_ports()
        self.inputs, self.outputs = (list(map(self._port, ports)) for ports in (graph.inputs, graph.outputs))

        functions = functions_called(graph.roots)
        read = [node for function in functions for node in reachable([function.result])] + reachable(graph.roots)
        self.names: dict[object, str] = {function: self.name_function(function.name) for function in functions}
        self.tables: list[tuple[str, Table]] = []
        self.name_tables(dict.fromkeys(node.detail for node in read if node.op is Op.TABLE))

        self.state_namer = self.new_state_namer()
        groups: list[tuple[str, dict[Index, Register]]]
        groups = _arrays(graph.registers) if self.STATE_IN_ARRAYS else [(r.name, {(): r}) for r in graph.registers]
        self._registers = {self._state(name, group): group for name, group in groups}
        self.names |= {memory: self.state_namer.claim(self.MEMBER + memory.name) for memory in graph.memories}
        self.delay_lines = [Field(self.names[memory], Type.FLOAT, (memory.length,)) for memory in graph.memories]
        self.state = [*self._registers, *self.delay_lines]
        self.reads_inputs = not set(graph.arguments).isdisjoint(read)

        self.functions = list(map(self.print_function, functions))
        self.step = self.print_step()

    @abc.abstractmethod
    def sources(self) -> Files:
        """What a user's program is built with."""

    @abc.abstractmethod
    def bench(self, vectors: Vectors) -> Files:
        """A program that checks the sources against the vectors."""

    def driver(self) -> Files:
        """The program that bittrue runs the sources with, if not in its own process. See `sim.software.driven`."""
        return {}

    def routine(self, places: Mapping[Node, str]) -> "ModuleRoutine":
        return self.ROUTINE(self, places)

    @abc.abstractmethod
    def comment(self, lines: Sequence[str]) -> list[str]:
        """Users' text, as a comment that nothing in it can end."""

    @abc.abstractmethod
    def special(self, value: float, fmt: FloatFormat) -> str:
        """An infinity or a NaN."""

    def is_reserved(self, name: str) -> bool:
        return name in self.RESERVED

    def name_class(self) -> str:
        name = pascal_case(self.graph.name)
        return f"{name}Block" if self.is_reserved(name) else name

    def name_ports(self) -> dict[str, str]:
        names = self.namer.nested().claim_all(port.name for port in (*self.graph.inputs, *self.graph.outputs))
        if not self.INPUT:  # then ports are variables
            self.namer.take(names.values())
        return names

    def name_function(self, name: str) -> str:
        return self.namer.claim(f"portable_{name}")

    def name_tables(self, tables: Iterable[Table]) -> None:
        printed: dict[tuple[str, str], str] = {}  # functions and parts each bring their own copy of a table
        for table in tables:
            if (content := (table.name, repr(table.values))) not in printed:
                printed[content] = self.namer.claim(table.name.upper())
                self.tables.append((printed[content], table))
            self.names[table] = printed[content]

    def new_state_namer(self) -> Namer:
        members = self.namer.nested()
        members.take(self.OWN_MEMBERS)
        return members

    def type_name(self, type_: Type) -> str:
        return self.TYPES[self.graph.fmt.name if type_ is Type.FLOAT else type_.kind]

    def literal(self, value: Number, fmt: FloatFormat | None = None) -> str:
        fmt = fmt or self.graph.fmt
        if not isinstance(value, float):
            return str(value).lower()
        if not math.isfinite(value):
            return self.special(value, fmt)
        return self.narrowed(shortest(value, fmt)) if fmt == BINARY32 else repr(value)

    def narrowed(self, digits: str) -> str:
        """The literal of a binary32 number."""
        return f"{digits}f"

    def literals(self, values: Iterable[Number]) -> list[str]:
        return [self.literal(value) for value in values]

    def doubles(self, values: Iterable[float]) -> list[str]:
        return [self.literal(value, BINARY64) for value in values]

    def element(self, name: str, index: Sequence[int | str]) -> str:
        return name + "".join(f"[{i}]" for i in index)

    def elements(self, prefix: str, fields: Iterable[Field]) -> list[str]:
        return [self.element(prefix + f.name, index) for f in fields for index in np.ndindex(f.shape)]

    def initial_values(self, *states: Field) -> Iterator[tuple[str, str]]:
        """Places and their literals, but for the elements of an array that start at zero."""
        for state in states:
            for index, value in state.values.items():
                if not state.shape or repr(value) not in ("0.0", "0", "False"):
                    yield self.element(self.state_prefix + state.name, index), self.literal(value)

    def new_namer(self) -> Namer:
        namer = self.namer.nested()
        namer.take(self.OWN_VARIABLES)
        return namer

    def print_function(self, function: Function) -> Printed:
        routine = self.routine({})
        routine.places = {node: routine.namer.claim(self.PARAMETER + (node.name or "x")) for node in function.arguments}
        parameters = [Field(name, node.type) for node, name in routine.places.items()]
        body, result = routine.function_body(function)
        description = one_line(function.description)
        return Printed(self.names[function], description, parameters, function.result.type, body, result, routine)

    def print_step(self) -> list[str]:
        return self.routine(self.places()).step_body(self.graph, self.elements(self.OUTPUT, self.outputs))

    def places(self) -> dict[Node, str]:
        places = dict(zip(self.graph.arguments, self.elements(self.INPUT, self.inputs), strict=True))
        for state, registers in self._registers.items():
            places |= {r.node: self.element(self.state_prefix + state.name, i) for i, r in registers.items()}
        return places

    def header(self, usage: str) -> list[str]:
        return self.comment(header(self.graph, self.ports, usage))

    def render(self, template: str, **values: object) -> str:
        path = template if "/" in template else f"{self.TEMPLATES}/{template}"
        shared = {"graph": self.graph, "fmt": self.graph.fmt, "first_line": header_line(self.graph)}
        return render(path, m=self, greeting=GREETING, **shared, **values)

    def render_bench(self, template: str, vectors: Vectors, command: str, **values: object) -> str:
        usage = f"It prints PASSED, or else fails with the first difference. Run it with:\n\n    {command}"
        top = self.comment(bench_header(self.graph, len(vectors), usage))
        return self.render(template, vectors=vectors, top=top, **values)

    def _port(self, port: Port) -> Field:
        comment = one_line(", ".join(filter(None, [port.unit, port.description])))
        return Field(self.ports[port.name], port.type, port.shape, comment)

    def _state(self, name: str, registers: Mapping[Index, Register]) -> Field:
        values = {index: register.initial for index, register in registers.items()}
        type_ = next(iter(registers.values())).node.type
        return Field(self.state_namer.claim(self.MEMBER + name), type_, _extent(registers), values=values)


class ModuleRoutine(Routine):
    CALLEES: ClassVar[Mapping[Op, str]]  # {real} stands for the float type

    def __init__(self, module: Module, places: Mapping[Node, str]) -> None:
        super().__init__(module.graph.fmt, module.new_namer(), places)
        self.module = module

    def constant(self, value: Number) -> str:
        return self.module.literal(value)

    def callee(self, node: Node) -> str:
        if node.op is Op.CALL:
            return self.module.names[node.detail]
        self.module.helpers.add(self.CALLEES[node.op])
        return self.CALLEES[node.op].format(real=self.module.real)

    def entry(self, array: object, index: str) -> str:
        prefix = "" if isinstance(array, Table) else self.module.state_prefix
        return self.module.element(prefix + self.module.names[array], [index])


def _arrays(registers: Iterable[Register]) -> list[tuple[str, dict[Index, Register]]]:
    """The elements of each state, which the graph holds apart, under the state's name."""
    found: dict[tuple[str, Type, int], dict[Index, Register]] = {}
    for register in registers:
        name = re.sub(r"(\[\d+\])+$", "", register.name)
        index = tuple(map(int, re.findall(r"\d+", register.name[len(name) :])))
        found.setdefault((name, register.node.type, len(index)), {})[index] = register
    return [(name, group) for (name, _, _), group in found.items()]


def _extent(indices: Iterable[Index]) -> Index:
    return tuple(max(axis) + 1 for axis in zip(*indices, strict=True))
