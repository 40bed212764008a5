"""The page of ports, formats and latency, in Markdown."""

import re

from bittrue.codegen.hdl.interface import Interface, PortBus
from bittrue.codegen.printing.printer import MARK, one_line
from bittrue.codegen.printing.templating import render
from bittrue.hw.tops.hdl_names import inner_name
from bittrue.model.ir.ports import Port

_MOST_SHOWN = 16  # of a tunable's elements
# What Markdown or HTML could act on: some signs anywhere, others only where a line starts or a link could.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#@{}]|^[-+=]|(?<=\d)[.)](?= |$)|:(?=//)|(?<=www)\.")


def ports_page(top: Interface) -> str:
    paragraphs = map(markdown_text, re.split(r"\n\s*\n", top.graph.description))
    return render(
        "hdl/ports.md",
        mark=MARK,
        top=top,
        text=markdown_text,
        description=list(filter(None, paragraphs)),
        inner=inner_name(top.name, ""),
        slowest_clock=f"{top.interval / top.graph.dt:,.7g} Hz",
        slowest_tuning_clock=f"{(top.interval + top.tune_cycles) / top.graph.dt:,.7g} Hz",
        rows=[
            *(_row(bus, "tunable" if bus.port.tunable else "in") for bus in top.inputs),
            *(_row(bus, "out") for bus in top.outputs),
        ],
        defaults={bus.name: _default(bus) for bus in top.inputs if bus.port.tunable},
    )


def markdown_text(text: str) -> str:
    return _MARKUP.sub(lambda found: f"\\{found[0]}", one_line(text))


def _default(bus: PortBus) -> str:
    values = [str(value) for value in bus.port.default or ()]
    return ", ".join(values if len(values) <= _MOST_SHOWN else [*values[:_MOST_SHOWN], "..."])


def _row(bus: PortBus, direction: str) -> list[str]:
    return [f"`{bus.name}`", direction, str(bus.width), *port_cells(bus.port)]


def port_cells(port: Port) -> list[str]:
    """Its name, shape, format, range, step, unit and description."""
    span, step, shape = "", "", " x ".join(map(str, port.shape))
    if fixed := port.fixed:
        end = 2 ** (fixed.integer_bits - fixed.signed)
        span = f"{-end if fixed.signed else 0} to under {end}"
        step = f"2^-{fixed.fraction_bits}" if fixed.fraction_bits else "1"
    elif port.type.members:
        span = markdown_text(", ".join(f"{name} = {value}" for name, value in port.type.members))
    elif port.type.kind == "word":
        span, step = f"{port.type.low} to {port.type.high}", "1"
    if port.range:
        span = f"{port.range[0]!r} to {port.range[1]!r}"
    name, format_, unit, description = map(markdown_text, (port.name, port.format, port.unit, port.description))
    return [name, shape, format_, span, step, unit, description]
