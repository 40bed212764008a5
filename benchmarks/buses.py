"""Measures what each bus's top adds to the PID kernel with six tunables, and rewrites the manual's table.

One placement's clock varies by several per cent, so the clock is the median of three. A first run takes five minutes.
"""

import statistics

import kernels
from manual_tables import rewrite, table

from bittrue.boards.out_of_context import measure
from bittrue.codegen.hdl.bus.files import bus_source
from bittrue.codegen.hdl.files import hdl_source
from bittrue.host.setup.job import TracedBlock
from bittrue.host.setup.options import CompileOptions
from bittrue.hw.tops.bus.kinds import AXI_LITE, BUSES

SEEDS = (1, 2, 3)
TIMED = [("binary32", None), ("binary32", AXI_LITE)]  # the others are only counted

rows = []
for fmt, buses in [("binary32", BUSES), ("binary64", [AXI_LITE])]:
    traced = TracedBlock(kernels.Pid(), CompileOptions(float=fmt, format="float", tunable="kp,ki,kd,n,lower,upper"))
    graph, design, plain_luts, plain_mhz = traced.graph, traced.design, 0, 0.0
    for bus in (None, *buses):
        source = bus_source(graph, design, bus, "verilog")[1] if bus else hdl_source(graph, design, "verilog")
        flow = {"sources": {"pid.v": source}, "top": "pid", "flags": "-nowidelut"}  # as `build --core-only` has it
        used, speed = measure(**flow, route=False).used, ["", ""]
        plain_luts = plain_luts or used["luts"]
        if (fmt, bus) in TIMED:
            clocks = [measure(**flow, seed=seed).fmax_mhz for seed in SEEDS]
            plain_mhz = plain_mhz or statistics.median(clocks)
            speed = [", ".join(f"{mhz:.1f}" for mhz in clocks), f"{statistics.median(clocks) / plain_mhz:.2f}"]
        size = [used["luts"], used["luts"] - plain_luts, used["flip_flops"], used["brams"]]
        rows.append([f"`{bus}`" if bus else "handshake", fmt, *(f"{count:,}" for count in size), *speed])

header = ["the PID's top", "float", "LUT4", "added", "flip-flops", "RAMs", "MHz, by seed", "ratio of medians"]
rewrite([table(header, rows)], save=True)
