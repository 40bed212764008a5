"""Prints the CPU time that diagrams of growing size take to trace and to schedule."""

import time

import bittrue as bt
from bittrue.hw.fast.engine import design_of
from bittrue.model.tracing.tracer import trace


def chain(blocks: int, *, continuous: bool) -> bt.Diagram:
    """Limited first-order loops of four blocks each, one after the other."""
    parts: dict[str, bt.Block] = {}
    wires: dict[str, str | list[str]] = {}
    last = "u"
    for k in range(blocks // 4):
        state = bt.Integrator() if continuous else bt.UnitDelay()
        parts |= {f"sum{k}": bt.Sum(signs="+-"), f"gain{k}": bt.Gain(gain=0.5 + k / 1e4), f"limit{k}": bt.Saturation()}
        parts[f"state{k}"] = state
        wires |= {f"sum{k}": [last, f"state{k}"], f"gain{k}": f"sum{k}", f"limit{k}": f"gain{k}"}
        wires[f"state{k}"] = f"limit{k}"
        last = f"state{k}" if k % 2 else f"limit{k}"
    return bt.Diagram.of(parts, wires | {"y": last}, inputs=["u"], outputs=["y"])


design_of(trace(chain(8, continuous=True)).graph)  # the imports are not timed
print("| blocks | states | build and trace, s | schedule, s | together, s |\n" + "| --- " * 5 + "|")
for continuous in (False, True):
    for blocks in (250, 1000, 4000):
        began = time.process_time()
        graph = trace(chain(blocks, continuous=continuous)).graph
        traced = time.process_time()
        cycles = design_of(graph).cycles
        done = time.process_time()
        kind = "continuous" if continuous else "discrete"
        print(f"| {blocks:,} | {kind} | {traced - began:.1f} | {done - traced:.1f} | {done - began:.1f} |", flush=True)
