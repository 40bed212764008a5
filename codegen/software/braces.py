"""What C, C++, Java and Rust have in common."""

import re
import textwrap
from collections.abc import Sequence
from typing import ClassVar

from bittrue.codegen.printing.fields import Field
from bittrue.codegen.printing.module import Module, ModuleRoutine
from bittrue.codegen.printing.passes.copying import NamedConstant
from bittrue.codegen.printing.printer import INDENT, indented
from bittrue.codegen.printing.routine import BIT_OPERATORS, INTEGER_OPERATORS, LONGEST_CHOICE, UNARY, operators
from bittrue.codegen.printing.statements import Copy, For, If, Switch
from bittrue.model.ir.graph import Node
from bittrue.model.ir.ops import Op

_OPERATORS = ("DIV IDIV", "/"), ("IREM", "%"), ("EQ IEQ", "=="), ("NE INE XOR", "!="), ("AND", "&&"), ("OR", "||")


def block_comment(lines: Sequence[str], opening: str = "/*") -> list[str]:
    # Two question marks may start a trigraph.
    text = [re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", line) for line in lines]
    return [f"{opening} {text[0]} */"] if len(text) == 1 else [opening, *(f" * {t}".rstrip() for t in text), " */"]


class BraceModule(Module):
    COUNTING: ClassVar[str] = "for (int {0} = 0; {0} < {1}; {0}++) {{"

    def each_element(self, port: Field, statement: str) -> list[str]:
        """Loops around a statement, in which a $ stands for an element of the port."""
        counters = [f"i{axis}" for axis in range(len(port.shape))]
        lines = [statement.replace("$", self.element(port.name, counters))]
        for counter, length in reversed(list(zip(counters, port.shape, strict=True))):
            lines = [self.COUNTING.format(counter, length), *indented(lines), "}"]
        return lines

    def with_values(self, start: str, field: Field, end: str) -> list[str]:
        """The lines of a declaration, around the initialiser of a field that has every value."""
        text = start + self.nested(field) + end
        return textwrap.wrap(text, 108, subsequent_indent=INDENT, break_long_words=False, break_on_hyphens=False)


class BraceRoutine(ModuleRoutine):
    INFIX = operators(*_OPERATORS, *INTEGER_OPERATORS, *BIT_OPERATORS)
    PREFIX = {Op.NEG: "-", Op.NOT: "!"}  # noqa: RUF012
    CONSTANT: ClassVar[str] = "const"

    def define(self, node: Node, value: str) -> str:
        declared = f"{self.module.type_name(node.type)} {self.name(node)}"
        return self.assign(declared if node in self.reassigned else f"{self.CONSTANT} {declared}", value)

    def declare(self, node: Node) -> list[str]:
        return [f"{self.module.type_name(node.type)} {self.name(node)};"]

    def choice(self, condition: Node, if_true: Node, if_false: Node) -> str:
        return "{} ? {} : {}".format(*map(self.bracketed, (condition, if_true, if_false)))

    def bracketed(self, node: Node) -> str:
        return self.expression(node) if self.rank(node) >= UNARY else f"({self.expression(node)})"

    def branch(self, statement: If) -> list[str]:
        match statement.if_true, statement.if_false:
            case [Copy(target, if_true)], [Copy(_, if_false)]:
                value = self.choice(statement.condition, if_true, if_false)
                line = self.define(target, value) if statement.declares else self.assign(self.name(target), value)
                if len(line) <= LONGEST_CHOICE:
                    return [line]
        return self.spelled_out(statement)

    def spelled_out(self, statement: If) -> list[str]:
        declarations = [line for node in statement.declares for line in self.declare(node)]
        return [*declarations, *self.if_else(statement), "}"]

    def if_else(self, statement: If) -> list[str]:
        return self.ladder(statement, "if ({}) {{", "}} else if ({}) {{", "} else {")

    def is_label(self, node: Node) -> bool:
        return node.op is Op.CONST and node.type in self.module.enums and not isinstance(node, NamedConstant)

    def switch(self, statement: Switch) -> list[str]:
        declarations = [line for node in statement.declares for line in self.declare(node)]
        return [*declarations, *self.cases(statement), "}"]

    def cases(self, statement: Switch) -> list[str]:
        lines = [f"switch ({self.expression(statement.mode)}) {{"]
        for members, body in (*statement.cases, ([], statement.default)):
            *others, last = [f"case {self.label(member)}:" for member in members] or ["default:"]
            lines += [*others, f"{last} {{", *indented([*self.block(body), "break;"]), "}"]
        return lines

    def label(self, member: Node) -> str:
        return self.constant(member)

    def repeat(self, statement: For) -> list[str]:
        opening = self.counting(statement.loop.index, statement.loop.trips)
        marks = [line for carry in statement.unread for line in self.mark_used(self.name(carry))]
        return [opening, *indented(self.block(statement.body)), "}", *marks]

    def counting(self, index: Node, trips: int) -> str:
        name = self.name(index)
        return f"for ({self.module.type_name(index.type)} {name} = 0; {name} < {trips}; {name}++) {{"

    def mark_used(self, variable: str) -> list[str]:
        return []
