"""The page of a bus top's signals and registers, in Markdown."""

import re

from amaranth.lib.wiring import In

from bittrue.codegen.hdl.ports_page import markdown_text, port_cells
from bittrue.codegen.printing.printer import MARK
from bittrue.codegen.printing.templating import render
from bittrue.hw.tops.bus.beats import Beat
from bittrue.hw.tops.bus.kinds import TITLES
from bittrue.hw.tops.bus.register_file import copying_cycles
from bittrue.hw.tops.bus.register_map import Kind, Register
from bittrue.hw.tops.bus.tops import BusTop, StreamTop, timing_registers
from bittrue.model.ir.graph import Graph

_ACCESS = {Kind.CONSTANT: "read", Kind.RESULT: "read", Kind.CONTROL: "write", Kind.STATUS: "read, clear"}
_ROLES = {Kind.INPUT: "input", Kind.TUNABLE: "tunable", Kind.RESULT: "output"}
_MOST_VALUES = 2  # words of a register whose first value is shown


def bus_page(graph: Graph, top: BusTop, name: str) -> str:
    paragraphs = map(markdown_text, re.split(r"\n\s*\n", graph.description))
    registers, timing = top.registers.registers if top.registers else (), timing_registers(top.design)
    members = top.signature.members.items()
    beats = {"s_axis_tdata": top.taken, "m_axis_tdata": top.given} if isinstance(top, StreamTop) else {}
    return render(
        "hdl/bus.md",
        mark=MARK,
        title=markdown_text(graph.name),
        description=list(filter(None, paragraphs)),
        name=name,
        graph=graph,
        top=top,
        bus=TITLES[top.bus],
        timing=timing,
        signals=[(one, "in" if member.flow == In else "out", len(getattr(top, one))) for one, member in members],
        beats={signal: _lanes(beat) for signal, beat in beats.items()},
        flagged=[markdown_text(port.name) for port in graph.outputs],
        rows=[_row(register, timing) for register in registers],
        ports=[[f"`{one.name}`", str(one.width), *port_cells(one.port)] for one in registers if one.port],
        longest_wait=copying_cycles(top.registers) if top.registers else 0,
    )


def _lanes(beat: Beat) -> list[list[str]]:
    return [
        [f"{low + port.size * pitch - 1} to {low}", f"{width} in {pitch}", *port_cells(port)]
        for port, low, width, pitch in beat.lanes
    ]


def _row(register: Register, timing: dict[str, int]) -> list[str]:
    words = register.initial or (timing[register.name],)
    first = ", ".join(f"0x{word:X}" for word in words[:_MOST_VALUES]) + (", ..." if words[_MOST_VALUES:] else "")
    about = register.description
    if register.port:
        about = f"The {_ROLES[register.kind]} {markdown_text(register.port.name)}."
    access = _ACCESS.get(register.kind, "read, write")
    return [f"0x{register.offset:03X}", f"`{register.name}`", str(len(words)), access, first, about]
