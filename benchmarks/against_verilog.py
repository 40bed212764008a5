"""Measures five kernels in fixed point, from float blocks and as Verilog written directly, and rewrites the manual.

Both go through the same Yosys and nextpnr, with the same part and seed. The tolerance of each plan is the baseline's
own worst error. A first run takes about ten minutes.
"""

import argparse
import contextlib
import statistics
import sys
import time
from typing import NamedTuple

import kernel_data
import kernels
import numpy as np
import plain_kernels
from manual_tables import rewrite, table
from rtl import baseline, blocks, models

import bittrue as bt
from bittrue.boards.bare_core import bare_core
from bittrue.boards.out_of_context import measure
from bittrue.host.legs.registry import open_leg
from bittrue.host.setup.job import Inputs, prepare
from bittrue.host.setup.options import RunOptions
from bittrue.model.ir.ports import spans

SIMULATED_CYCLES = 1000  # in which the Verilog that is measured is held to the bit-true model
# The baseline's clocks from one sample to the next, and its registers from input to output.
BASELINE = {"pid": (2, 5), "biquad": (2, 5), "fir32": (1, 4), "buck": (1, 4), "pmsm": (1, 12)}
FAN_SAMPLES, FAN_SHARE = 4000, 1e-3  # its tolerance is that share of each output's peak


class Case(NamedTuple):
    block: bt.Block
    stimulus: dict
    expected: dict  # from plain Python
    atol: dict


def on_grid(values, fraction_bits):
    return np.round(values * 2**fraction_bits) / 2**fraction_bits


def case_of(name):
    if name == "turbofan":
        stimulus, plain = kernel_data.samples("Turbofan", FAN_SAMPLES), plain_kernels.Turbofan(substeps=1)
        rows = np.array([plain.step(*row) for row in zip(*stimulus.values(), strict=True)])
        expected = {"thrust": rows[:, 0], "fuel_flow": rows[:, 1]}
        atol = {port: FAN_SHARE * abs(values).max() for port, values in expected.items()}
        return Case(kernels.Turbofan(substeps=1), stimulus, expected, atol)
    if name == "pid":
        ref, meas = (on_grid(one, 14) for one in models.pid_stimulus())
        stimulus, expected = {"ref": ref, "meas": meas}, {"command": models.pid(ref, meas)}
    elif name == "buck":
        gate = models.buck_stimulus()[::2]
        current, voltage = models.buck_by_euler(gate, 2 * models.H).T
        stimulus, expected = {"gate": gate}, {"current": current, "voltage": voltage}
    elif name == "pmsm":
        high, low = (one[::10] for one in models.pmsm_stimulus())
        rows = np.vstack([np.zeros(4), models.pmsm(high, low, 10 * models.H)[:-1]])
        stimulus, expected = {"high": high, "low": low}, {"currents": rows[:, :3], "angle": rows[:, 3]}
    else:
        x = on_grid(models.filter_stimulus(), 15)
        stimulus, expected = {"x": x}, {"y": getattr(models, name)(x)}
    return Case(getattr(blocks, name.capitalize())(), stimulus, expected, baseline.worst_errors(name))


def worst_share(case, traced, samples):
    """The worst error as a share of the tolerance, over the whole stimulus. The exported C runs it."""
    graph = traced.graph
    with contextlib.closing(open_leg("c", traced)) as leg:
        values = leg.run(Inputs.of(graph, samples[:], through_ports=True)).values
    shares = []
    for port, columns in spans(graph.outputs):
        if port.name in case.expected:
            error = values[:, columns] - case.expected[port.name].reshape(len(values), -1)
            shares.append(
                baseline.worst(baseline.around(error) if port.unit == "rad" else error) / case.atol[port.name]
            )
        elif values[:, columns].any():
            sys.exit(f"{graph.name} raises its flag")
    return max(shares)


def fixed(name):
    """The block in fixed point, once it is seen to be right, with its error and the CPU seconds of `fix`."""
    case, began = case_of(name), time.process_time()
    ranges = kernel_data.RANGES["Turbofan"] if name == "turbofan" else None
    plan = bt.fix(case.block, case.stimulus, atol=case.atol, ranges=ranges)
    seconds, options = time.process_time() - began, {"fixed": plan, "machine": "pipeline"}
    traced, samples, _ = prepare(case.block, case.stimulus, RunOptions(options))
    if (share := worst_share(case, traced, samples)) > 1:
        sys.exit(f"{name} has {share:.2f} times the error that it may")
    steps = SIMULATED_CYCLES // traced.design.interval
    if not (report := bt.simulate(case.block, case.stimulus, steps=steps, **options)).exact:
        sys.exit(f"{name} is wrong:\n{report}")
    return traced, {"share": share, "seconds": seconds}


def ours(title, traced, known, seed):
    facts = bare_core(traced.graph, traced.design, traced.goal, seed).facts
    return told(f"bittrue, {title}", facts | facts["used"] | known)


def theirs(name, seed):
    found = measure({f"{name}.v": baseline.source(name)}, name, flags="-nowidelut", seed=seed)
    timing = dict(zip(("interval", "cycles"), BASELINE[name], strict=True))
    return told(f"baseline, {name}", {**found.used, **timing, "fmax_mhz": found.fmax_mhz})


def float_turbofan(seed):
    options = RunOptions({"float": "binary32", "format": "float"})
    traced, *_ = prepare(kernels.Turbofan(substeps=1), None, options)
    return ours("turbofan in binary32", traced, {}, seed)


def told(title, figures):
    shown = ("fmax_mhz", "interval", "cycles", "luts", "dsps", "share", "seconds")
    print(title, {key: figures[key] for key in shown if key in figures}, file=sys.stderr, flush=True)
    return figures


def nanoseconds(figures, key):
    return 1000 * figures[key] / figures["fmax_mhz"]


def cost(figures):
    return figures["luts"] + 100 * figures["dsps"]


def cells(figures):
    times = [f"{figures[key]}, {nanoseconds(figures, key):,.1f} ns" for key in ("interval", "cycles")]
    sizes = [f"{figures[key]:,}" for key in ("luts", "flip_flops", "dsps", "brams")]
    return [f"{figures['fmax_mhz']:.1f}", *times, *sizes]


def tables(seed):
    made = {name: fixed(name) for name in (*BASELINE, "turbofan")}
    mine = {title: ours(title, *one, seed) for title, one in made.items()}
    others = {name: theirs(name, seed) for name in BASELINE} | {"turbofan, our binary32 core": float_turbofan(seed)}
    ratios = []
    for name, they in others.items():
        we = mine[name.partition(",")[0]]
        times = [nanoseconds(we, key) / nanoseconds(they, key) for key in ("interval", "cycles")]
        sizes = [we["luts"] / they["luts"], we["dsps"] / they["dsps"], cost(we) / cost(they)]
        shown = (*times, *sizes, times[0] * sizes[0])
        ratios.append([name.replace(", our", ", against our"), *(f"{ratio:.2f}" for ratio in shown)])
    mean = statistics.geometric_mean(cost(mine[name]) / cost(others[name]) for name in BASELINE)
    ratios.insert(len(BASELINE), ["geometric mean of the five", "", "", "", "", f"{mean:.2f}", ""])
    columns = ["MHz", "interval", "latency", "LUT4", "flip-flops", "DSPs", "RAMs"]
    own = [[name, *cells(we), f"{we['share']:.2f}", f"{we['seconds']:.0f}"] for name, we in mine.items()]
    compared = ["interval", "latency", "LUT4", "DSPs", "LUT4 + 100 x DSPs", "interval x LUT4"]
    return [
        table(["fixed point ÷ baseline", *compared], ratios),
        table(["fixed point", *columns, "error ÷ tolerance", "`fix`, CPU s"], own),
        table(["baseline", *columns], [[name, *cells(they)] for name, they in others.items()]),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help="measures only our side of these, and rewrites nothing")
    parser.add_argument("--seed", type=int, default=1, help="for placement; only 1 rewrites the manual")
    arguments = parser.parse_args()
    for name in arguments.kernels:
        ours(name, *fixed(name), arguments.seed)
    if not arguments.kernels:
        rewrite(tables(arguments.seed), save=arguments.seed == 1)


if __name__ == "__main__":
    main()
