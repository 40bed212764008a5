"""Measures what each bus's top adds to the PID kernel with six tunables, and prints the manual's table.

One placement's clock varies by several per cent, so each top gets several seeds. A first run takes ten minutes.
"""

import argparse
import statistics

import kernels

from bittrue.boards.out_of_context import measure
from bittrue.codegen.hdl.bus.files import bus_source
from bittrue.codegen.hdl.files import hdl_source
from bittrue.host.setup.job import TracedBlock
from bittrue.host.setup.options import CompileOptions
from bittrue.hw.tops.bus.kinds import BUSES

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--float", default="binary32")
parser.add_argument("--bus", nargs="+", default=BUSES)
parser.add_argument("--seeds", type=int, default=3, help="0 measures only the size")
given = parser.parse_args()

traced = TracedBlock(kernels.Pid(), CompileOptions(float=given.float, format="float", tunable="kp,ki,kd,n,lower,upper"))
sources = {"handshake": hdl_source(traced.graph, traced.design, "verilog")}
sources |= {f"`{bus}`": bus_source(traced.graph, traced.design, bus, "verilog")[1] for bus in given.bus}

columns = ["top", "LUT4", "added", "flip-flops", "RAMs", *(["MHz, by seed", "median", "ratio"] if given.seeds else [])]
print(f"| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")
plain_luts = plain_mhz = 0
for title, source in sources.items():
    # As `bittrue build --core-only` does.
    flow = {"sources": {"pid.v": source}, "top": "pid", "flags": "-nowidelut"}
    used = measure(**flow, route=False).used
    plain_luts = plain_luts or used["luts"]
    row = [title, f"{used['luts']:,}", f"{used['luts'] - plain_luts:,}", f"{used['flip_flops']:,}", str(used["brams"])]
    if clocks := [measure(**flow, seed=1 + k).fmax_mhz for k in range(given.seeds)]:
        median = statistics.median(clocks)
        plain_mhz = plain_mhz or median
        row += [", ".join(f"{mhz:.1f}" for mhz in clocks), f"{median:.1f}", f"{median / plain_mhz:.2f}"]
    print(f"| {' | '.join(row)} |", flush=True)
