"""The Java target: one class, for Java 8 and later.

A method holds 64 KB of bytecode, and a class 65,535 constants. So a long step is cut into nested classes that share
their variables in arrays, and long tables are read from text.
"""

import html
import html.entities
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from bittrue.base.identifiers import pascal_case, words
from bittrue.codegen.printing.module import Field, Files
from bittrue.codegen.printing.printer import INTEGER_OPERATORS, header, indented, operators
from bittrue.codegen.printing.statements import If, Statement
from bittrue.codegen.printing.vectors import Vectors
from bittrue.codegen.software.braces import BRACE_OPERATORS, BraceModule, BraceRoutine, block_comment
from bittrue.model.ir.floats import BINARY32, FloatFormat
from bittrue.model.ir.graph import Graph, Node
from bittrue.model.ir.ops import Number, Op, Type

# In characters of source, which compile to well under two bytes each.
_LONGEST_METHOD = 30_000
_LONGEST_PART = 6_000  # HotSpot leaves methods of over 8,000 bytes to its interpreter
_MOST_TABLE_LITERALS = 2_000
_LINES_OF_A_STRING = 500  # a string constant holds 65,535 bytes


class _Routine(BraceRoutine):
    INFIX = operators(*BRACE_OPERATORS, *INTEGER_OPERATORS)
    CONSTANT = "final"
    CALLEES: ClassVar[Mapping[Op, str]] = {Op.ABS: "Math.abs", Op.EXPONENT: "exponentOf", Op.POW2: "powerOfTwo"}

    def call(self, node: Node) -> str:
        if node.op in (Op.TO_INT, Op.TO_FLOAT):
            return f"({self.module.type_name(node.type)}) {self.operand_of(node, 0)}"
        return super().call(node)

    def callee(self, node: Node) -> str:
        if node.op in (Op.SQRT, Op.FLOOR):
            return f"{'(float) ' if self.module.single else ''}Math.{node.op.name.lower()}"
        return super().callee(node)


class _RoutineInParts(_Routine):
    module: "Java"

    def name(self, node: Node) -> str:
        node = self.holder(node)
        if node not in self.places:
            self.places[node] = f"self.{node.type.kind}s_[{self.module.scratch[node.type]}]"
            self.module.scratch[node.type] += 1
        return self.places[node]

    def define(self, node: Node, value: str) -> str:
        note = f" // {_javadoc(node.name)}" if node.name else ""
        return self.assign(self.name(node), value) + note

    def declare(self, node: Node) -> list[str]:
        return []

    def counting(self, index: Node, trips: int) -> str:
        name = self.name(index)
        return f"for ({name} = 0; {name} < {trips}; {name}++) {{"

    def block(self, statements: Iterable[Statement]) -> list[str]:
        return self.module.packed(list(map(self.statement, statements)))

    def publish(self, outputs: Sequence[str], values: Sequence[str]) -> list[str]:
        return self.module.packed([[line] for line in super().publish(outputs, values)])

    def if_else(self, statement: If) -> list[str]:
        if_true, if_false = (indented(self.block(side)) for side in (statement.if_true, statement.if_false))
        return [f"if ({self.expression(statement.condition)}) {{", *if_true, "} else {", *if_false]


def _length(lines: Iterable[str]) -> int:
    return sum(len(line.strip()) for line in lines)


def _javadoc(text: str) -> str:
    """In ASCII, which every javac reads, and with nothing that starts an escape or a tag."""

    def spelled(character: str) -> str:
        if character.isascii() and character not in "\\@":
            return character
        return f"&{html.entities.codepoint2name.get(ord(character), f'#{ord(character)}')};"

    return "".join(map(spelled, html.escape(text, quote=False)))


class Java(BraceModule):
    TEMPLATES = "java"
    ROUTINE = _Routine
    RESERVED = words(
        """abstract assert boolean break byte case catch char class const continue default do double else enum extends
        false final finally float for goto if implements import instanceof int interface long native new null package
        private protected public return short static strictfp super switch synchronized this throw throws transient
        true try void volatile while yield DT Double Float Inputs Math Outputs String SuppressWarnings System java"""
    )
    OWN_VARIABLES = words("in out")
    TYPES: ClassVar[Mapping[str, str]] = {"binary64": "double", "binary32": "float", "int": "int", "bool": "boolean"}
    INPUT, OUTPUT, state_prefix = "in.", "out.", "this."

    def __init__(self, graph: Graph) -> None:
        self.parts: list[list[str]] = []
        self.scratch: Counter[Type] = Counter()
        super().__init__(graph)
        self.tables_as_text = sum(len(table.values) for _, table in self.tables) > _MOST_TABLE_LITERALS

    def print_step(self) -> list[str]:
        step, self.reset = super().print_step(), self._reset()
        if max(_length(step), _length(self.reset)) <= _LONGEST_METHOD:
            return step
        self.state_prefix = "self."
        me = f"final {self.class_name} self = this;"
        unused = ["final Inputs in = null;", "final Outputs out = null;"]
        self.reset = [me, *unused, *self.packed([[line] for line in self._reset()])]
        routine = _RoutineInParts(self, self.places())
        return [me, *routine.step_body(self.graph, self.elements(self.OUTPUT, self.outputs))]

    def packed(self, statements: list[list[str]]) -> list[str]:
        """The statements' lines if they are few, and else calls of parts that hold them."""
        while len(statements) > 1 and sum(map(_length, statements)) > _LONGEST_PART:
            calls, room = [], 0
            for lines in statements:
                if _length(lines) > room:
                    self.parts.append([])
                    calls.append([f"Part_{len(self.parts)}_.run(self, in, out);"])
                    room = _LONGEST_PART
                self.parts[-1] += lines
                room -= _length(lines)
            statements = calls
        lines = [line for statement in statements for line in statement]
        return self.packed([lines, []]) if _length(lines) > _LONGEST_PART else lines

    def sources(self) -> Files:
        usage = f"Make one {self.class_name}, and call its step() once a sample."
        top = block_comment(["<pre>", *map(_javadoc, header(self.graph, self.ports, usage)), "</pre>"], "/**")
        return {f"{self.class_name}.java": self.render("source", top=top)}

    def bench(self, vectors: Vectors) -> Files:
        name = self.class_name
        command = f"javac {name}.java {name}Test.java; java {name}Test"
        return {f"{name}Test.java": self.render_bench("bench", vectors, command)}

    def driver(self) -> Files:
        return {f"{self.class_name}Driver.java": self.render("driver")}

    def name_function(self, name: str) -> str:
        return self.namer.claim(f"portable{pascal_case(name)}")

    def comment(self, lines: Sequence[str]) -> list[str]:
        return block_comment(list(map(_javadoc, lines)), "/**")

    def special(self, value: float, fmt: FloatFormat) -> str:
        name = "POSITIVE_INFINITY" if value > 0 else "NEGATIVE_INFINITY" if value < 0 else "NaN"
        return f"{'Float' if fmt == BINARY32 else 'Double'}.{name}"

    def field_type(self, field: Field) -> str:
        return self.type_name(field.type) + "[]" * len(field.shape)

    def allocation(self, field: Field) -> str:
        return f"new {self.element(self.type_name(field.type), field.shape)}"

    def from_double(self, type_: Type, value: str) -> str:
        name = self.type_name(type_)
        return value if name == "double" else f"{value} != 0" if type_ is Type.BOOL else f"({name}) {value}"

    def as_text(self, rows: Iterable[Iterable[Number]]) -> list[str]:
        """The arguments of `parse`: strings of numbers, where each row starts a line."""
        numbers = (" ".join(repr(float(value)) for value in row) for row in rows)
        spelled = (row.replace("inf", "Infinity").replace("nan", "NaN") for row in numbers)
        text = [line for row in spelled for line in textwrap.wrap(row, 104, break_on_hyphens=False)]
        lines = [f'"{line} "{" +" if (k + 1) % _LINES_OF_A_STRING else ","}' for k, line in enumerate(text)]
        return [*lines[:-1], lines[-1].rstrip("+, ")]

    def _reset(self) -> list[str]:
        arrays = [f"{self.state_prefix}{state.name} = {self.allocation(state)};" for state in self.state if state.shape]
        return arrays + [f"{place} = {value};" for place, value in self.initial_values(*self.state)]
