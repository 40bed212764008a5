"""The MATLAB target: one handle class, in the language that MATLAB and GNU Octave share.

Integers are held in doubles, since MATLAB's own integer types saturate where the graph's wrap.
"""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from bittrue.base.identifiers import words
from bittrue.codegen.printing.module import Field, Files, Module, ModuleRoutine
from bittrue.codegen.printing.printer import indented, operators, wrapped
from bittrue.codegen.printing.statements import For, If
from bittrue.codegen.printing.vectors import Vectors
from bittrue.model.ir.floats import BINARY32, FloatFormat
from bittrue.model.ir.graph import Node, Table
from bittrue.model.ir.ops import Op, Type
from bittrue.model.ir.ports import element_ports, spans

_KEYWORDS = words(
    """arguments break case catch classdef continue do else elseif end end_try_catch end_unwind_protect endarguments
    endclassdef endenumeration endevents endfor endfunction endif endmethods endparfor endproperties endspmd endswitch
    endwhile enumeration events for function global if methods otherwise parfor persistent properties return spmd
    switch try until unwind_protect unwind_protect_cleanup while"""
)
_CALLED = words(
    """Inf NaN abs double false floor int32 logical single true zeros ans nargin nargout varargin varargout
    exponent_of power_of_two real_sqrt to_int32 wrap_int32 wrapping_mul dt obj reset step"""
)


class _Routine(ModuleRoutine):
    INFIX = operators(
        ("IADD", "+"), ("ISUB", "-"), ("DIV", "/"), ("EQ IEQ", "=="), ("NE INE XOR", "~="), ("AND", "&&"), ("OR", "||")
    )
    PREFIX = {Op.NEG: "-", Op.NOT: "~"}  # noqa: RUF012
    CALLEES: ClassVar[Mapping[Op, str]] = {
        Op.SQRT: "real_sqrt",
        Op.ABS: "abs",
        Op.FLOOR: "floor",
        Op.TO_INT: "to_int32",
        Op.TO_FLOAT: "{real}",
        Op.EXPONENT: "exponent_of",
        Op.POW2: "power_of_two",
        Op.IMUL: "wrapping_mul",
    }

    def is_wrapped(self, node: Node) -> bool:
        return node.op in (Op.IADD, Op.ISUB)

    def finish(self, node: Node, text: str) -> str:
        if not self.is_wrapped(node):
            return text
        self.module.helpers.add("wrap_int32")
        return f"wrap_int32({text})"

    def entry(self, array: object, index: str) -> str:
        if isinstance(array, Table):
            return f"{self.module.names[array]}({index})"
        return super().entry(array, index)

    def publish(self, outputs: Sequence[str], values: Sequence[str]) -> list[str]:
        pairs = zip(element_ports(self.module.graph.outputs), values, strict=True)
        return super().publish(outputs, [f"int32({text})" if port.type is Type.INT else text for port, text in pairs])

    def branch(self, statement: If) -> list[str]:
        return [*self.ladder(statement, "if {}", "elseif {}", "else"), "end"]

    def repeat(self, statement: For) -> list[str]:
        opening = f"for {self.name(statement.loop.index)} = 0:{statement.loop.trips - 1}"
        return [opening, *indented(self.block(statement.body)), "end"]


class Matlab(Module):
    TEMPLATES = "matlab"
    ROUTINE = _Routine
    RESERVED = _KEYWORDS | _CALLED
    OWN_VARIABLES = words("result")
    OWN_MEMBERS = words("addlistener delete eq findobj findprop ge gt isvalid le listener lt ne notify")  # of a handle
    TYPES: ClassVar[Mapping[str, str]] = {
        "binary64": "double",
        "binary32": "single",
        "int": "double",
        "bool": "logical",
    }
    INPUT, OUTPUT, state_prefix = "", "", "obj."

    def sources(self) -> Files:
        outputs, inputs = (", ".join(port.name for port in ports) for ports in (self.outputs, self.inputs))
        results = f"[{outputs}]" if len(self.outputs) > 1 else outputs
        usage = f"Make one block = {self.class_name}(), and call {results} = block.step({inputs}) once a sample."
        return {f"{self.class_name}.m": self.render("source", top=self.header(usage), results=results)}

    def bench(self, vectors: Vectors) -> Files:
        test = f"{self.class_name}Test"
        return {f"{test}.m": self.render_bench("bench", vectors, f"matlab -batch {test}\n    octave-cli {test}.m")}

    def driver(self) -> Files:
        return {f"{self.class_name}Driver.m": self.render("driver")}

    def comment(self, lines: Sequence[str]) -> list[str]:
        return [f"% {line}".rstrip() for line in lines]

    def special(self, value: float, fmt: FloatFormat) -> str:
        text = "Inf" if value > 0 else "-Inf" if value < 0 else "NaN"
        return self.narrowed(text) if fmt == BINARY32 else text

    def narrowed(self, digits: str) -> str:
        return f"single({digits})"

    def element(self, name: str, index: Sequence[int | str]) -> str:
        shifted = [str(int(i) + 1) if str(i).isdigit() else f"{i} + 1" for i in index]
        return f"{name}({', '.join(shifted)})" if index else name

    def zeros(self, field: Field, integer: str = "double") -> str:
        size = ", ".join(map(str, field.shape if len(field.shape) > 1 else (*field.shape, 1)))
        kind = integer if field.type is Type.INT else self.type_name(field.type)
        return f"false({size})" if kind == "logical" else f"zeros({size}, '{kind}')"

    def row(self, table: Table) -> list[str]:
        """The lines between a row vector's brackets."""
        entries = (self.literal(value).removeprefix("single(").removesuffix(")") for value in table.values)
        return [f"{line} ..." for line in wrapped(entries)]

    def vector_lines(self, vectors: Vectors) -> list[str]:
        return [", ".join(self.doubles(row)) for row in vectors.rows()]

    def sample(self) -> list[str]:
        """Steps `block` with the elements in `given`, and leaves the outputs' in `got`. Both go row by row."""
        arguments = []
        for port, columns in spans(self.graph.inputs):
            text = f"given({columns.start + 1}:{columns.stop})" if port.shape else f"given({columns.stop})"
            axes = len(port.shape)
            arguments.append(f"permute(reshape({text}, {list(port.shape[::-1])}), {axes}:-1:1)" if axes > 1 else text)
        names = [f"y{k + 1}" for k in range(len(self.outputs))]
        flat = [
            f"reshape(permute({name}, {max(len(port.shape), 2)}:-1:1), 1, [])" if port.shape else name
            for name, port in zip(names, self.outputs, strict=True)
        ]
        return [
            f"[{', '.join(names)}] = block.step({', '.join(arguments)});",
            f"got = [{', '.join(f'double({text})' for text in flat)}];",
        ]
