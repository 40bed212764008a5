"""The PLC target: one function block in the subset of IEC 61131-3 Structured Text that compilers agree on.

Every name has a prefix, since vendors reserve different words, and ignore case.
"""

import re
import uuid
from collections.abc import Iterable, Mapping, Sequence

from bittrue.base.identifiers import Namer, ascii_name, snake_case
from bittrue.base.version import bittrue_version
from bittrue.codegen.plc.st_bench import bench_units
from bittrue.codegen.plc.st_routine import StRoutine, if_then
from bittrue.codegen.plc.st_support import Functions, is_literal, type_name, untyped
from bittrue.codegen.plc.st_units import Pou, PouVariable, comment, harmless, plain_text
from bittrue.codegen.printing.module import GREETING, Field, Files, Module, Printed
from bittrue.codegen.printing.printer import header, header_line, one_line
from bittrue.codegen.printing.templating import render
from bittrue.codegen.printing.vectors import Vectors
from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.graph import Function, Graph, Node, Table
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import Port, element_names

# CODESYS and TwinCAT write the first. The second is the published schema's, which Beremiz and OpenPLC read.
PLCOPEN_NAMESPACES = ("tc6_0200", "tc6_0201")


class StructuredText(Module):
    TEMPLATES = "st"
    INPUT, OUTPUT, state_prefix = "", "", ""
    MEMBER, PARAMETER = "s_", "i_"
    STATE_IN_ARRAYS = False

    def __init__(self, graph: Graph) -> None:
        self.stem = snake_case(graph.name)
        self._functions = Functions(graph.name[:24], graph.fmt)
        self.units = self._functions.units  # and last the function block
        super().__init__(graph)

    def source(self) -> str:
        return plain_text(self.units)

    def sources(self) -> Files:
        return {f"{self.stem}.st": self.source()}

    def bench(self, vectors: Vectors) -> Files:
        """With the forms that PLC tools import, PLCopen XML and TwinCAT's POU files, which hold the block as well."""
        bench = bench_units(self, vectors)
        units, mark = [*self.units, *bench], re.sub(r"-(?=-)", "- ", header_line(self.graph))
        files = {f"{self.stem}_test.st": plain_text(bench)}
        for namespace in PLCOPEN_NAMESPACES:
            facts = {"name": self.stem, "namespace": namespace, "version": bittrue_version(), "harmless": harmless}
            files[f"{self.stem}_{namespace}.xml"] = self.render("plcopen", mark=mark, units=units, **facts)
        for unit in units:
            identity = uuid.uuid5(uuid.NAMESPACE_OID, f"bittrue {unit.name}")
            head = [*comment(unit.description), *unit.declaration()]
            files[f"{unit.name}.TcPOU"] = self.render("tcpou", mark=mark, unit=unit, identity=identity, head=head)
        return files

    def driver(self) -> Files:
        """In C, for the function block as matiec translates it."""

        def elements(port: Field) -> list[str]:
            return element_names(port.name.upper() + (".value.table" if port.shape else ".value"), port.shape)

        inputs, outputs = ([one for port in side for one in elements(port)] for side in (self.inputs, self.outputs))
        return {"driver.c": matiec_driver(self.class_name, inputs, outputs)}

    def routine(self, places: Mapping[Node, str]) -> StRoutine:
        return StRoutine(self, places, self._functions)

    def comment(self, lines: Sequence[str]) -> list[str]:
        return comment(lines)

    def special(self, value: float, fmt: FloatFormat) -> str:
        return untyped(value, fmt)

    def type_name(self, type_: Type) -> str:
        return type_name(type_, self.graph.fmt)

    def element(self, name: str, index: Sequence[int | str]) -> str:
        return f"{name}[{', '.join(map(str, index))}]" if index else name

    def name_class(self) -> str:
        return ascii_name(f"FB_{self.graph.name}")

    def name_ports(self) -> dict[str, str]:
        namer = self.new_namer()
        inputs = namer.claim_all((port.name for port in self.graph.inputs), "i_")
        return inputs | namer.claim_all((port.name for port in self.graph.outputs), "o_")

    def name_function(self, name: str) -> str:
        return self._functions.claim(name)

    def name_tables(self, tables: Iterable[Table]) -> None:
        """Each unit declares those that it reads."""

    def new_namer(self) -> Namer:
        return Namer(self.is_reserved)

    new_state_namer = new_namer

    def print_function(self, function: Function) -> Printed:
        printed = super().print_function(function)
        assert isinstance(printed.routine, StRoutine)
        inputs = [PouVariable(one.name, self.type_name(one.type)) for one in printed.parameters]
        summary = [printed.description] if function.description else []
        body = [*printed.body, f"{printed.name} := {printed.result};"]
        self.units.append(printed.routine.function(printed.name, printed.type, summary, inputs, body))
        return printed

    def print_step(self) -> list[str]:
        graph, routine = self.graph, self.routine(self.places())
        state, body = [], []
        for register in graph.registers:
            name, type_ = routine.name(register.node), self.type_name(register.node.type)
            if is_literal(register.initial):
                state.append(PouVariable(name, type_, initial=[untyped(register.initial, graph.fmt)]))
            else:
                state.append(PouVariable(name, type_))
                body.append(routine.assign(name, routine.constant(register.initial)))
        if body:
            started = self.state_namer.claim("s_started")
            state.append(PouVariable(started, "BOOL", initial=["FALSE"]))
            body = if_then(f"NOT {started}", [*body, f"{started} := TRUE;"])
        body += routine.step_body(graph, self.elements("", self.outputs))
        sections = {
            "VAR_INPUT": list(map(self._declaration, graph.inputs)),
            "VAR_OUTPUT": list(map(self._declaration, graph.outputs)),
            "VAR CONSTANT": routine.constants,
            "VAR": [*state, *routine.statics],
            "VAR_TEMP": routine.temporaries(),
        }
        usage = (
            f"Declare an instance of {self.class_name}, set its inputs, and call it once a sample. "
            "Results are exact where the compiler neither fuses nor reorders float operations."
        )
        self.units.append(Pou(self.class_name, None, header(graph, self.ports, usage), sections, body))
        return body

    def _declaration(self, port: Port) -> PouVariable:
        return PouVariable(self.ports[port.name], self.type_name(port.type), port.shape, comment=one_line(port.unit))


def matiec_driver(block: str, inputs: list[str], outputs: list[str]) -> str:
    module = {"header_file": "iec_std_lib.h", "TEMPLATES": "st"}
    return render("c/driver", m=module, greeting=GREETING, block=block.upper(), inputs=inputs, outputs=outputs)
