"""Structured Text in the forms that PLC tools take: plain text, PLCopen XML and TwinCAT's POU files."""

import re
import uuid

from bittrue.base.identifiers import snake_case
from bittrue.base.version import bittrue_version
from bittrue.codegen.plc.st import block_name, port_names, st_units
from bittrue.codegen.plc.st_bench import bench_units
from bittrue.codegen.plc.st_units import comment, harmless, plain_text
from bittrue.codegen.printing.module import GREETING, Files
from bittrue.codegen.printing.printer import header_line
from bittrue.codegen.printing.vectors import Vectors
from bittrue.codegen.templating import render
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ports import element_names

# CODESYS and TwinCAT write the first. The second is the published schema's, which Beremiz and OpenPLC read.
PLCOPEN_NAMESPACES = ("tc6_0200", "tc6_0201")


def plc_files(graph: Graph, vectors: Vectors) -> Files:
    stem, block, bench = snake_case(graph.name), st_units(graph), bench_units(graph, vectors)
    units = [*block, *bench]
    mark = re.sub(r"-(?=-)", "- ", header_line(graph))
    files = {f"{stem}.st": plain_text(block), f"{stem}_test.st": plain_text(bench)}
    for namespace in PLCOPEN_NAMESPACES:
        facts = {"name": stem, "namespace": namespace, "version": bittrue_version()}
        files[f"{stem}_{namespace}.xml"] = render("st/plcopen", mark=mark, units=units, harmless=harmless, **facts)
    for unit in units:
        identity = uuid.uuid5(uuid.NAMESPACE_OID, f"bittrue {unit.name}")
        declaration = [*comment(unit.description), *unit.declaration()]
        files[f"{unit.name}.TcPOU"] = render("st/tcpou", mark=mark, unit=unit, identity=identity, head=declaration)
    return files


def matiec_driver(graph: Graph) -> str:
    """A driver in C for the function block, as iec2c translates it."""
    names = port_names(graph)
    inputs, outputs = (
        [
            element
            for port in ports
            for element in element_names(f"{names[port.name].upper()}.value{'.table' * bool(port.shape)}", port.shape)
        ]
        for ports in (graph.inputs, graph.outputs)
    )
    return matiec_driver_of(block_name(graph), inputs, outputs)


def matiec_driver_of(block: str, inputs: list[str], outputs: list[str]) -> str:
    module = {"header_file": "iec_std_lib.h", "TEMPLATES": "st"}
    return render("c/driver", m=module, greeting=GREETING, block=block.upper(), inputs=inputs, outputs=outputs)
