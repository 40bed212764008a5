"""The files of an HDL export."""

import textwrap

from amaranth.lib.wiring import Component

from bittrue.codegen.hdl.bench import Bench, brief_length
from bittrue.codegen.hdl.example import Example
from bittrue.codegen.hdl.interface import Interface
from bittrue.codegen.hdl.languages import SUFFIXES
from bittrue.codegen.hdl.modes import mode_constants
from bittrue.codegen.hdl.netlist.circuit import HdlModule
from bittrue.codegen.hdl.netlist.hierarchy import circuit_of
from bittrue.codegen.hdl.ports_page import ports_page
from bittrue.codegen.hdl.text import comment
from bittrue.codegen.hdl.verilog import verilog_text
from bittrue.codegen.hdl.vhdl import comment_text, vhdl_text
from bittrue.codegen.printing.printer import INDENT, header, header_line
from bittrue.hw.design import Design
from bittrue.hw.tops.parallel_top import parallel_top
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ports import Array

_COMMANDS = {
    "verilog": ["iverilog -o {bench}.vvp {files} && vvp {bench}.vvp"],
    "systemverilog": [
        "iverilog -g2012 -o {bench}.vvp {files} && vvp {bench}.vvp",
        "verilator --binary --top-module {bench} {files} && obj_dir/V{bench}",
    ],
    "vhdl": ["ghdl -a {files} && ghdl --elab-run {bench}"],
}


def brief_bench_length(graph: Graph, design: Design) -> int:
    return brief_length(Interface(graph, design))


def hdl_files(graph: Graph, language: str, vectors: Array, design: Design) -> dict[str, str]:
    """By file name, the source first. The bench holds `vectors`, which has a row for each sample."""
    top, suffix = Interface(graph, design), SUFFIXES[language]
    example, bench = Example(top), Bench(top, vectors)

    def file(part: Example | Bench, *more: str) -> str:
        lines = [header_line(graph), "", *textwrap.wrap(part.description, 110), *more]
        text = part.vhdl() if language == "vhdl" else part.verilog(system=language == "systemverilog")
        return f"{hdl_comment(language, lines)}\n{text}"

    return {
        top.name + suffix: hdl_source(graph, design, language),
        example.name + suffix: file(example),
        bench.name + suffix: file(bench, *how_to_run(top.name, bench.name, language)),
        f"{top.name}_ports.md": ports_page(top),
    }


def how_to_run(top: str, bench: str, language: str) -> list[str]:
    both = f"{top}{SUFFIXES[language]} {bench}{SUFFIXES[language]}"
    return ["", "To run it:", *(INDENT + command.format(bench=bench, files=both) for command in _COMMANDS[language])]


def hdl_source(graph: Graph, design: Design, language: str) -> str:
    top = Interface(graph, design)
    usage = (
        f"The top is {top.name}, at the end of this file. Hold rst high for a cycle of clk first. It takes a sample "
        f"when in_valid and in_ready are both high, and raises out_valid {top.latency} cycles later. The outputs, and "
        "their _saturated and _nan flags, then hold until out_ready. An array is one bus, row by row, with its first "
        "element in the lowest bits."
    )
    if top.pipelined:
        usage += (
            f" It is a pipeline, which takes a sample every {top.interval} cycles at most, and stands still while "
            "outputs wait."
        )
    if top.strobes:
        usage += (
            " In any cycle with tune high, it loads all the tunables from their buses, for the next sample to enter. "
            "They start as their defaults, and rst leaves them alone. The first sample after tune or rst takes "
            f"{top.tune_cycles} cycles more."
        )
    text = hdl_text(top_circuit(parallel_top(design), top.name, graph), language)
    return f"{hdl_comment(language, header(graph, top.names, usage, hardware=True))}\n{text}"


def top_circuit(top: Component, name: str, graph: Graph) -> HdlModule:
    circuit = circuit_of(top, name)
    circuit.constants = mode_constants(graph, [name, *circuit.names.values()])
    return circuit


def hdl_text(circuit: HdlModule, language: str) -> str:
    return vhdl_text(circuit) if language == "vhdl" else verilog_text(circuit, system=language == "systemverilog")


def hdl_comment(language: str, lines: list[str]) -> str:
    return comment("--", map(comment_text, lines)) if language == "vhdl" else comment("//", lines)
