"""Holoso's side of the comparison: its environment, its Verilog, and its best figures."""

import functools
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from bittrue.base import cache
from bittrue.boards.out_of_context import measure

HERE = Path(__file__).resolve().parent
REQUIREMENTS = ("holoso==0.8.1", "jaxtyping")
FLAGS = ("", "-nowidelut")


class Case(NamedTuple):
    title: str
    kernel: str
    parameters: dict
    bits: int
    pipelining: str  # the faster of Holoso's two
    routed: bool = True  # if not, Holoso's core is taken to reach the clock of the last one that was


CASES = [
    Case("inertia, binary32", "Inertia", {}, 32, "lean"),
    Case("inertia, binary64", "Inertia", {}, 64, "staged"),
    Case("PID, binary32", "Pid", {}, 32, "lean"),
    Case("Lorenz, binary32", "Lorenz", {}, 32, "staged"),
    Case("turbofan, binary32", "Turbofan", {"substeps": 1}, 32, "staged"),
    Case("turbofan, 100 substeps, binary32", "Turbofan", {"substeps": 100}, 32, "staged", routed=False),
    Case("turbofan, binary64", "Turbofan", {"substeps": 1}, 64, "staged", routed=False),
]


@functools.cache
def _python(base):
    folder = HERE.parent / "build" / "holoso"
    if not (folder / "ready").exists():
        if not shutil.which(base):
            sys.exit(f"Holoso needs Python 3.14, and there is no {base}; name one with --python")
        subprocess.run([base, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin" / "python", "-m", "pip", "install", "--quiet", *REQUIREMENTS], check=True)
        (folder / "ready").touch()
    return folder / "bin" / "python"


def compiled(case, python):
    """Its Verilog `sources`, its least and most `cycles`, and the CPU `seconds` that Holoso took."""
    arguments = [case.kernel, json.dumps(case.parameters), str(case.bits), case.pipelining]

    def build(folder):
        subprocess.run([_python(python), HERE / "with_holoso.py", *arguments, folder / "out.json"], check=True)
        return folder / "out.json"

    scripts = [(HERE / name).read_bytes() for name in ("with_holoso.py", "plain_kernels.py", "kernel_data.py")]
    key = cache.digest([*REQUIREMENTS, *arguments, *scripts])
    return json.loads(cache.cached(f"holoso-{key}.json", build).read_text())


def figures(python, seed):
    """For each case, with the flags that give the least product of time and LUTs."""
    best = None
    for case in CASES:
        made = compiled(case, python)
        tried = []
        for flags in FLAGS if case.routed else [best["flags"]]:
            found = measure(made["sources"], "dut", flags=flags, seed=seed, route=case.routed)
            tried.append({**found.used, "fmax_mhz": found.fmax_mhz or best["fmax_mhz"], "flags": flags})
            print(f"Holoso, {case.title}: {tried[-1]}", file=sys.stderr, flush=True)
        best = min(tried, key=lambda one: one["luts"] / one["fmax_mhz"])
        yield best | {"cycles": made["cycles"], "seconds": made["seconds"]}
