"""The page of ports, formats and latency, in Markdown."""

import re

from bittrue.codegen.hdl.interface import Interface, PortBus
from bittrue.codegen.printing.printer import MARK, one_line
from bittrue.codegen.printing.templating import render
from bittrue.hw.tops.hdl_names import inner_name

# What Markdown or HTML could act on: some signs anywhere, others only where a line starts or a link could.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#@{}]|^[-+=]|(?<=\d)[.)](?= |$)|:(?=//)|(?<=www)\.")


def ports_page(top: Interface) -> str:
    paragraphs = map(_text, re.split(r"\n\s*\n", top.graph.description))
    return render(
        "hdl/ports.md",
        mark=MARK,
        top=top,
        text=_text,
        description=list(filter(None, paragraphs)),
        inner=inner_name(top.name, ""),
        slowest_clock=f"{top.latency / top.graph.dt:,.7g} Hz",
        rows=[*(_row(bus, "in") for bus in top.inputs), *(_row(bus, "out") for bus in top.outputs)],
    )


def _text(text: str) -> str:
    return _MARKUP.sub(lambda found: f"\\{found[0]}", one_line(text))


def _row(bus: PortBus, direction: str) -> list[str]:
    port, span, step = bus.port, "", ""
    if port.fixed:
        end = 2 ** (port.fixed.integer_bits - 1)
        span, step = f"-{end} to under {end}", f"2^-{port.fixed.fraction_bits}" if port.fixed.fraction_bits else "1"
    shape = " x ".join(map(str, port.shape))
    named = [f"`{bus.name}`", direction, str(bus.width), _text(port.name)]
    return [*named, shape, port.format, span, step, _text(port.unit), _text(port.description)]
