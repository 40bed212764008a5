"""The C++ target: one C++11 class, which shares its arithmetic with the C target."""

from bittrue.base.identifiers import words
from bittrue.codegen.printing.module import Files
from bittrue.codegen.software.c import C, CRoutine
from bittrue.model.ir.graph import Node
from bittrue.model.ir.ops import Op


class _Routine(CRoutine):
    def call(self, node: Node) -> str:
        if node.op is Op.TO_FLOAT:
            return f"static_cast<{self.module.real}>({self.expression(node.args[0])})"
        return super().call(node)

    def callee(self, node: Node) -> str:
        return f"std::{node.op.name.lower()}" if node.op in (Op.SQRT, Op.ABS, Op.FLOOR) else super().callee(node)


class Cpp(C):
    TEMPLATES = "cpp"
    ROUTINE = _Routine
    HEADER_SUFFIX, SUFFIX, COMPILE = "hpp", "cpp", "c++ {files}"
    RESERVED = C.RESERVED | words("Inputs Outputs State")
    OWN_VARIABLES = words("in out unfused")
    INPUT, OUTPUT, state_prefix = "in.", "out.", "state_."

    def sources(self) -> Files:
        usage = f"Make one {self.class_name}, and call its step() once a sample."
        header = self.render("header", top=self.header(usage))
        return {self.header_file: header, f"{self.stem}.cpp": self.render("source")}
