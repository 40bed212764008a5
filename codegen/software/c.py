"""The C target: C99, with the state in a struct of the caller's."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from bittrue.base.identifiers import snake_case, words
from bittrue.codegen.printing.module import Field, Files
from bittrue.codegen.printing.vectors import Vectors
from bittrue.codegen.software import c_names
from bittrue.codegen.software.braces import BraceModule, BraceRoutine, block_comment
from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.graph import Graph, Node
from bittrue.model.ir.ops import INT_MIN, Number, Op

_LIBM = {Op.SQRT: "sqrt", Op.ABS: "fabs", Op.FLOOR: "floor"}
_PRODUCTS = (Op.MUL, Op.DIV)  # a compiler may turn a division by a power of two into a product


class CRoutine(BraceRoutine):
    module: "C"
    CALLEES: ClassVar[Mapping[Op, str]] = {
        Op.TO_INT: "to_int32",
        Op.EXPONENT: "exponent_of",
        Op.POW2: "power_of_two",
        Op.IADD: "wrapping_add",
        Op.ISUB: "wrapping_sub",
        Op.IMUL: "wrapping_mul",
    }

    def __init__(self, module: "C", places: Mapping[Node, str]) -> None:
        super().__init__(module, places)
        self._factors: set[Node] = set()  # which only a product reads

    def operand_of(self, node: Node, position: int) -> str:
        if node.op in _PRODUCTS and node.args[position] in self.inlined:
            self._factors.add(node.args[position])
        return super().operand_of(node, position)

    def is_wrapped(self, node: Node) -> bool:
        return self.module.GUARDS_PRODUCTS and node.op in _PRODUCTS and node not in self._factors

    def finish(self, node: Node, text: str) -> str:
        if not self.is_wrapped(node):
            return text
        self.module.helpers.add("unfused")
        return f"unfused({text})"

    def call(self, node: Node) -> str:
        if node.op is Op.TO_FLOAT:
            return f"({self.module.real}){self.operand_of(node, 0)}"
        return super().call(node)

    def callee(self, node: Node) -> str:
        if node.op not in _LIBM:
            return super().callee(node)
        return f"{_LIBM[node.op]}f" if self.module.single else _LIBM[node.op]

    def mark_used(self, variable: str) -> list[str]:
        return [f"(void){variable};"]


class C(BraceModule):
    TEMPLATES = "c"
    ROUTINE = CRoutine
    HEADER_SUFFIX, SUFFIX, COMPILE = "h", "c", "cc {files} -lm"
    RESERVED = c_names.KEYWORDS | c_names.MACROS | c_names.CALLED
    OWN_VARIABLES = words("in out state unfused")
    GUARDS_PRODUCTS: ClassVar[bool] = True
    TYPES: ClassVar[Mapping[str, str]] = {"binary64": "double", "binary32": "float", "int": "int32_t", "bool": "bool"}
    INPUT, OUTPUT, state_prefix = "in->", "out->", "state->"

    def __init__(self, graph: Graph) -> None:
        name = snake_case(graph.name)
        self.stem = f"{name}_block" if name in c_names.SYSTEM_HEADERS else name
        self.header_file = f"{self.stem}.{self.HEADER_SUFFIX}"
        self._own_macros = {f"{self.stem.upper()}_{ending}" for ending in ("H", "HPP", "DT")}
        super().__init__(graph)

    def sources(self) -> Files:
        stem = self.stem
        usage = f"Call {stem}_init() on a {stem}_state, and then {stem}_step() once a sample. Link with -lm."
        return {self.header_file: self.render("header", top=self.header(usage)), f"{stem}.c": self.render("source")}

    def bench(self, vectors: Vectors) -> Files:
        test = f"{self.stem}_test"
        files = f"{self.stem}.{self.SUFFIX} {test}.{self.SUFFIX}"
        command = f"{self.COMPILE.format(files=files)} -o {test} && ./{test}"
        return {f"{test}.{self.SUFFIX}": self.render_bench("c/bench", vectors, command)}

    def driver(self) -> Files:
        return {f"{self.stem}_driver.{self.SUFFIX}": self.render("c/driver")}

    def is_reserved(self, name: str) -> bool:
        return super().is_reserved(name) or name in self._own_macros or bool(c_names.MACRO_FAMILIES.fullmatch(name))

    def comment(self, lines: Sequence[str]) -> list[str]:
        return block_comment(lines)

    def special(self, value: float, fmt: FloatFormat) -> str:
        return "INFINITY" if value > 0 else "-INFINITY" if value < 0 else "NAN"

    def literal(self, value: Number, fmt: FloatFormat | None = None) -> str:
        return "INT32_MIN" if type(value) is int and value == INT_MIN else super().literal(value, fmt)

    def members(self, fields: Sequence[Field]) -> list[str]:
        return list(map(self._member, fields)) or ["char none; /* a struct cannot be empty */"]

    def _member(self, field: Field) -> str:
        declaration = f"{self.type_name(field.type)} {self.element(field.name, field.shape)};"
        return f"{declaration} {self.comment([field.comment])[0]}" if field.comment else declaration
