"""The source and the bench in one HDL, and what is the same for all three."""

import textwrap

from bittrue.codegen.driver.c_driver import CDriver
from bittrue.codegen.driver.svd import svd_text
from bittrue.codegen.hdl.bus.bench import BusBench
from bittrue.codegen.hdl.bus.page import bus_page
from bittrue.codegen.hdl.files import hdl_comment, hdl_text, how_to_run, top_circuit
from bittrue.codegen.hdl.languages import SUFFIXES
from bittrue.codegen.printing.printer import header, header_line
from bittrue.hw.design import Design
from bittrue.hw.tops.bus.kinds import TITLES
from bittrue.hw.tops.bus.tops import BusTop, bus_top
from bittrue.hw.tops.hdl_names import module_name
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ports import Array


def bus_files(graph: Graph, design: Design, bus: str, language: str, vectors: Array) -> dict[str, str]:
    """By file name, the source first. The bench holds `vectors`, which has a row for each sample."""
    top = bus_top(graph, design, bus, clocked=True)
    name, suffix = _name(graph, top), SUFFIXES[language]
    bench = BusBench(graph, top, name, vectors)
    about = [header_line(graph), "", *textwrap.wrap(bench.description, 110), *how_to_run(name, bench.name, language)]
    files = {
        name + suffix: _source(graph, top, language),
        bench.name + suffix: f"{hdl_comment(language, about)}\n{bench.text(language)}",
        _page_name(graph, top): bus_page(graph, top, name),
    }
    if top.registers:
        files |= CDriver(graph, top.registers, name).files() | {f"{name}.svd": svd_text(top.registers, name)}
    return files


def bus_source(graph: Graph, design: Design, bus: str, language: str) -> tuple[str, str]:
    """The top's name, and the text."""
    top = bus_top(graph, design, bus, clocked=True)
    return _name(graph, top), _source(graph, top, language)


def _name(graph: Graph, top: BusTop) -> str:
    """Simulators confuse a module with a port of the same name."""
    name = module_name(graph)
    return f"{name}_top" if name in top.signature.members else name


def _page_name(graph: Graph, top: BusTop) -> str:
    return f"{_name(graph, top)}_{'registers' if top.registers else 'ports'}.md"


def _source(graph: Graph, top: BusTop, language: str) -> str:
    name = _name(graph, top)
    usage = f"The top is {name}, at the end of this file. It speaks {TITLES[top.bus]}; see {_page_name(graph, top)}."
    ports = {port.name: port.name for port in (*graph.inputs, *graph.outputs)}
    text = hdl_text(top_circuit(top, name, graph), language)
    return f"{hdl_comment(language, header(graph, ports, usage, hardware=True))}\n{text}"
