"""Measures what six tunables add to a PID, and rewrites the manual's table. A first run takes about five minutes."""

import argparse

import kernel_data as data
import kernels
import manual_tables

import bittrue as bt
from bittrue.boards.bare_core import bare_core
from bittrue.host.setup.job import TracedBlock
from bittrue.host.setup.options import CompileOptions

BLOCKS = {
    "the PID kernel": kernels.Pid(),
    "`DiscretePID`": bt.DiscretePID(
        kp=data.KP, ki=data.KI, kd=data.KD, n=data.FILTER, lower=data.LOWEST, upper=data.HIGHEST, anti_windup="clamping"
    ),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--cycles", action="store_true", help="leave out what needs synthesis, and only print")
given = parser.parse_args()

columns = ["block, in binary32", "tunables", "cycles", "against fixed", "more after a change", "small machine"]
columns += [] if given.cycles else ["LUT4", "flip-flops", "MHz"]
rows = []
for title, block in BLOCKS.items():
    fixed = 0
    for tunable in (None, "kp,ki,kd,n,lower,upper"):
        options = CompileOptions(dt=data.PID_PERIOD, float="binary32", format="float", tunable=tunable)
        traced = TracedBlock(block, options)
        design = traced.design
        fixed = fixed or design.cycles
        row = [title, len(design.tunables), design.cycles, f"{design.cycles / fixed:.2f}", design.tune_cycles]
        row.append(traced.image.cycles)
        if not given.cycles:
            facts = bare_core(traced.graph, design, traced.goal).facts
            row += [f"{facts['used']['luts']:,}", f"{facts['used']['flip_flops']:,}", f"{facts['fmax_mhz']:.1f}"]
        rows.append([str(cell) for cell in row])
manual_tables.rewrite([manual_tables.table(columns, rows)], save=not given.cycles)
