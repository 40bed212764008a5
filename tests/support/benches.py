"""Runs an exported test bench as its own header says to."""

import re
import subprocess
import sys

from bittrue.codegen.plc.st import matiec_driver
from bittrue.codegen.printing.fields import Field
from bittrue.model.ir.ops import Type
from bittrue.sim.software.st.machine import compile_st


def bench_of(paths):
    return next(path for path in paths if path.stem.lower().endswith("test") and "A test bench" in path.read_text())


def run_bench(target, paths):
    """Its verdict, which must go with its exit status."""
    bench = bench_of(paths)
    if target == "st":
        return scan_bench("".join(path.read_text() for path in paths if path.suffix == ".st"))
    *_, command = re.search(r"Run it with:\n.*\n((?:.{0,3}    \S.*\n)+)", bench.read_text())[1].splitlines()
    command = command.lstrip(" */%").replace("python3", f"{sys.executable} -B -S")
    for compiler, variable in [("cc", "CFLAGS"), ("c++", "CXXFLAGS"), ("rustc", "RUSTFLAGS")]:
        command = re.sub(rf"^{re.escape(compiler)} ", f"{compiler} ${variable} ", command)
    done = subprocess.run(command, shell=True, cwd=bench.parent, capture_output=True, text=True)
    verdict = re.search(r"(PASSED|FAILED).*", done.stdout + done.stderr)
    assert verdict and (verdict[1] == "PASSED") == (done.returncode == 0), done.stdout + done.stderr
    return verdict[0]


def scan_bench(text):
    bench = compile_st(text).instantiate(re.findall(r"^FUNCTION_BLOCK (\w+)", text, re.MULTILINE)[-1])
    done, passed, sample = next(outputs for outputs in (bench.scan([]) for _ in range(1000)) if outputs[0])
    assert bench.scan([]) == [done, passed, sample]
    return f"PASSED: {sample} samples" if passed else f"FAILED: in sample {sample}"


def bench_driver(block):
    """For a bench in Structured Text, under matiec. It gives the verdict and the count of samples."""
    return matiec_driver(block, [], [], [Field(f"O_{name}.value", Type.FLOAT) for name in ("PASSED", "SAMPLE")], None)
