"""A Verilog module around an export, whose ports bear none of the user's names as they stand.

Verilator makes a C++ member of each port of its top, and so cannot take one called `trace`, `name` or `NAN`.
"""

from bittrue.codegen.hdl import verilog
from bittrue.codegen.hdl.interface import Interface
from bittrue.codegen.hdl.text import code, listed
from bittrue.codegen.printing.printer import indented


def wrapper_source(top: Interface, name: str) -> str:
    connections = top.prefixed_names()
    widths = dict.fromkeys(connections, 1) | dict(top.data_signals())
    inputs = {"clk", "rst", "in_valid", "out_ready", *top.strobes, *(bus.name for bus in top.inputs)}
    ports = [
        verilog.declared("input wire" if port in inputs else "output wire", widths[port], outer)
        for port, outer in connections.items()
    ]
    inside = verilog.instance(top.name, "dut", connections)
    return code([f"module {name} (", *indented(listed(ports)), ");", *indented(inside), "endmodule"])
