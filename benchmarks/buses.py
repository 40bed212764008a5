"""Measures what each bus's top adds to a PID with six tunables, and prints the manual's table.

One placement's clock varies by several per cent, so each top is placed with three seeds. A first run takes ten minutes.
"""

import argparse
import statistics

import kernel_data as data

import bittrue as bt
from bittrue.boards.bare_core import bare_core
from bittrue.host.setup.job import TracedBlock
from bittrue.host.setup.options import CompileOptions
from bittrue.hw.tops.bus.kinds import BUSES

PID = bt.DiscretePID(
    kp=data.KP, ki=data.KI, kd=data.KD, n=data.FILTER, lower=data.LOWEST, upper=data.HIGHEST, anti_windup="clamping"
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--float", default="binary32")
parser.add_argument("--bus", nargs="+", default=BUSES)
parser.add_argument("--seeds", type=int, default=3)
given = parser.parse_args()

options = CompileOptions(dt=data.PID_PERIOD, float=given.float, format="float", tunable="kp,ki,kd,n,lower,upper")
traced, plain = TracedBlock(PID, options), None
print("| top | LUT4 | added | flip-flops | RAMs | MHz, by seed | median | against the handshake |")
print("| --- " * 8 + "|")
for bus in (None, *given.bus):
    runs = [bare_core(traced.graph, traced.design, traced.goal, 1 + k, bus=bus).facts for k in range(given.seeds)]
    used, clocks = runs[0]["used"], [run["fmax_mhz"] for run in runs]
    plain = plain or (used["luts"], statistics.median(clocks))
    size = f"{used['luts']:,}", f"{used['luts'] - plain[0]:+,}", f"{used['flip_flops']:,}", str(used["brams"])
    speed = ", ".join(f"{mhz:.1f}" for mhz in clocks), f"{statistics.median(clocks):.1f}"
    print(
        f"| {bus or 'handshake'} | {' | '.join([*size, *speed])} | {statistics.median(clocks) / plain[1]:.2f} |",
        flush=True,
    )
