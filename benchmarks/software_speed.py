"""Times the tools and the emitted C, and prints the manual's table. Each figure is the best of several runs."""

import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import kernel_data as data
import kernels
import numpy as np

import bittrue as bt
from bittrue.host.setup.job import TracedBlock
from bittrue.sim.board.virtual_board import VirtualBoard

HERE = Path(__file__).resolve().parent
BITTRUE = Path(sys.executable).with_name("bittrue")


def command_seconds(*arguments, runs=7):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run([BITTRUE, *map(str, arguments)], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def board_cycles_a_second(steps=5):
    """While the library's turbofan runs, with its link: in the board alone, and with the host's checking counted in."""
    block, advance, runs = bt.Turbofan(), VirtualBoard.advance, []
    inputs = {name: values[:steps] for name, values in block.stimulus().items()}
    cycles = steps * TracedBlock(block).design.cycles

    def timed(*arguments):
        start = time.perf_counter()
        sent = advance(*arguments)
        runs[-1][0] += time.perf_counter() - start
        return sent

    with bt.connect(block) as dut, mock.patch.object(VirtualBoard, "advance", timed):
        for _ in range(60):
            runs.append([0.0, 0.0])
            start = time.perf_counter()
            dut.run(inputs)
            runs[-1][1] = time.perf_counter() - start
        return cycles / np.min(runs, axis=0)


def tables_header(substeps):
    values = {name: value for name, value in vars(data).items() if name.isupper() and name != "RANGES"}
    values |= data.samples("Turbofan", 5000) | {"LAG_SLOPES": np.diff(data.LAG_TABLE) * 25}
    lines = [f"#define SUBSTEPS {substeps}"]
    for name, value in values.items():
        numbers = ", ".join(map(repr, np.ravel(value).tolist()))
        lines.append(
            f"static const double {name}[] = {{{numbers}}};" if np.ndim(value) else f"#define {name} {value!r}"
        )
    return "\n".join(lines) + "\n"


def c_nanoseconds(substeps, folder):
    """Of a step of the emitted turbofan kernel, and of the hand-written one."""
    bt.export(kernels.Turbofan(substeps=substeps), "c", folder, steps=1)
    (folder / "tables.h").write_text(tables_header(substeps))
    sources = {"emitted": folder / "turbofan.c", "plain": HERE / "plain_turbofan.c"}
    for name, source in sources.items():
        command = ["cc", "-O2", f"-I{folder}", HERE / "time_turbofan.c", source, "-o", folder / name, "-lm"]
        subprocess.run(command, check=True)
    runs = np.array([[subprocess.check_output(folder / name).split() for name in sources] for _ in range(200)], float)
    if not math.isclose(*runs[0, :, 1], rel_tol=1e-11):
        sys.exit(f"the two turbofans disagree: their outputs sum to {runs[0, :, 1]}")
    return runs[:, :, 0].min(axis=0)


def pid_nanoseconds(block, output, folder):
    """Of a step with six tunables, and with none."""
    samples = data.samples("Pid", 5000)
    errors = ", ".join(map(repr, (samples["ref"] - samples["meas"]).tolist()))
    programs = []
    for tunable in ("kp,ki,kd,n,lower,upper", None):
        own = folder / f"{type(block).__name__}_{'tunable' if tunable else 'fixed'}"
        bt.export(block, "c", own, name="pid", tunable=tunable, steps=1)
        (own / "errors.h").write_text(f"#define OUTPUT {output}\nstatic const double errors[] = {{{errors}}};\n")
        programs.append(own / "program")
        subprocess.run(
            ["cc", "-O2", f"-I{own}", HERE / "time_pid.c", own / "pid.c", "-o", programs[-1], "-lm"], check=True
        )
    runs = np.array([[subprocess.check_output(program).split() for program in programs] for _ in range(100)], float)
    if runs[0, 0, 1] != runs[0, 1, 1]:
        sys.exit(f"the two PIDs disagree: their outputs sum to {runs[0, :, 1]}")
    return runs[:, :, 0].min(axis=0)


def pid_rows(folder):
    kernel = kernels.Pid()
    gains = {name: getattr(kernel, name) for name in ("kp", "ki", "kd", "n", "lower", "upper", "sample_time")}
    for title, block, output in (
        ("the PID kernel", kernel, "command"),
        ("the library's `discrete_pid`", bt.DiscretePID(anti_windup="clamping", **gains), "y"),
    ):
        tunable, fixed = pid_nanoseconds(block, output, folder)
        figure = f"{tunable:.2f} ns against {fixed:.2f}: {tunable / fixed:.2f}x"
        yield f"the C of {title}, with six tunables against none", figure


def rows(folder):
    yield "`bittrue --help`", f"{command_seconds('--help'):.2f} s"
    yield "`bittrue list`", f"{command_seconds('list'):.2f} s"
    for title, block in (
        ("the library's turbofan", "turbofan"),
        ("the turbofan kernel", f"{HERE}/kernels.py:Turbofan"),
    ):
        seconds = command_seconds("export", block, "--to", "verilog", "--out", folder, runs=3)
        yield f"`bittrue export --to verilog` of {title}, with its bench", f"{seconds:.1f} s"
    alone, checked = board_cycles_a_second() / 1e6
    yield "the virtual board, running the library's turbofan", f"{alone:.1f} M cycles/s"
    yield "the same, with the host running the bit-true model between", f"{checked:.1f} M cycles/s"
    for substeps in (1, 100):
        emitted, plain = c_nanoseconds(substeps, folder)
        figure = f"{emitted:,.0f} ns against {plain:,.0f}: {emitted / plain:.2f}x"
        yield f"the turbofan kernel's C against plain C with libm, `substeps={substeps}`", figure
    yield from pid_rows(folder)


if __name__ == "__main__":
    print("| binary64 | measured |\n| --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for row in rows(Path(scratch)):
            print("| {} | {} |".format(*row), flush=True)
