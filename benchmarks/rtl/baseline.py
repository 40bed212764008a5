"""The worst error of each output of the baseline's Verilog, against `models`, in Icarus Verilog."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from rtl import models

from bittrue.base import cache

HERE = Path(__file__).resolve().parent


def source(name):
    return (HERE / f"{name}.v").read_text()


def worst_errors(name):
    """By the name of the block's output, in its unit."""

    def build(folder):
        (folder / "errors.json").write_text(json.dumps(CHECKS[name]()))
        return folder / "errors.json"

    key = cache.digest([source(name), *((HERE / one).read_bytes() for one in ("baseline.py", "models.py"))])
    return json.loads(cache.cached(f"baseline-{key}.json", build).read_text())


def simulate(name, inputs, outputs, *, reset=True, every=1):
    """Ports are {name: (bits, values)} and {name: bits}. Row k has the outputs after the edge that takes input k."""
    word = 0
    for bits, values in inputs.values():
        word = word << bits | np.asarray(values, np.int64) & (1 << bits) - 1
    width = sum(bits for bits, _ in inputs.values())
    ports = ["clk", *["rst"] * reset, *inputs, *outputs]
    bench = f"""module bench;
        reg clk = 0, rst = 1; reg [{width - 1}:0] rows[0:{len(word) - 1}]; integer k;
        {"".join(f"reg [{bits - 1}:0] {port} = 0;" for port, (bits, _) in inputs.items())}
        {"".join(f"wire [{bits - 1}:0] {port};" for port, bits in outputs.items())}
        {name} dut({", ".join(f".{port}({port})" for port in ports)});
        initial begin
            $readmemh("in.hex", rows);
            repeat (40) begin #1 clk = 1; #1 clk = 0; end
            rst = 0;
            for (k = 0; k < {len(word)}; k = k + 1) begin
                {{{", ".join(inputs)}}} = rows[k];
                #1 clk = 1; #1 clk = 0;
                if (k % {every} == 0) $display("{"%0d " * len(outputs)}", {", ".join(outputs)});
            end
        end
    endmodule"""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.hex").write_text("\n".join(f"{one:x}" for one in word.tolist()))
        Path(folder, "bench.v").write_text(bench)
        subprocess.run(["iverilog", "-o", "sim", "bench.v", HERE / f"{name}.v"], cwd=folder, check=True)
        text = subprocess.run(["vvp", "sim"], cwd=folder, check=True, capture_output=True, text=True).stdout
    return np.array([-1 if one == "x" else int(one) for one in text.split()]).reshape(-1, len(outputs))


def signed(words):
    return (words + 32768) % 65536 - 32768


def worst(error):
    return float(abs(error).max())


def around(angle):
    return (angle + np.pi) % (2 * np.pi) - np.pi


def every_second_clock(name, samples, output):
    inputs = {port: (16, np.pad(np.repeat(words, 2), (0, 8))) for port, words in samples.items()}
    valid = np.pad(np.tile([1, 0], len(next(iter(samples.values())))), (0, 8))
    rows = simulate(name, inputs | {"in_valid": (1, valid)}, {output: 16, "out_valid": 1})
    return signed(rows[rows[:, 1] == 1, 0])


def pid():
    setpoint, meas = (np.round(one * 2**14) for one in models.pid_stimulus())
    got = every_second_clock("pid", {"setpoint": setpoint, "meas": meas}, "command") / 2**12
    return {"command": worst(got - models.pid(setpoint / 2**14, meas / 2**14))}


def biquad():
    x = np.round(models.filter_stimulus() * 2**15)
    return {"y": worst(every_second_clock("biquad", {"x": x}, "y") / 2**15 - models.biquad(x / 2**15))}


def fir32():
    x = np.round(models.filter_stimulus() * 2**15)
    got = signed(simulate("fir32", {"x": (16, np.pad(x, (0, 3)))}, {"y": 16}, reset=False)[3:, 0])
    return {"y": worst(got / 2**15 - models.fir32(x / 2**15))}


def buck():
    gate = models.buck_stimulus()
    rows = simulate("buck", {"gate": (1, gate)}, {"current": 16, "voltage": 16})[3:]
    error = rows / [2**11, 2**10] - models.buck(gate)[:-3]
    return {"current": worst(error[:, 0]), "voltage": worst(error[:, 1])}


def pmsm():
    high, low = models.pmsm_stimulus()
    expected = models.pmsm(high, low)
    inputs = {"high": (3, high @ [1, 2, 4]), "low": (3, low @ [1, 2, 4])}
    rows = simulate("pmsm", inputs, {"ia": 16, "ib": 16, "ic": 16, "angle": 16}, every=10)[2:]
    at = 10 * np.arange(2, len(rows) + 2)
    currents = [signed(rows[:, k]) / 2**9 - expected[at - latency + 1, k] for k, latency in enumerate((11, 12, 12))]
    angle = around(rows[:, 3] * 2 * np.pi / 2**16 - expected[at - 10, 3])
    return {"currents": worst(np.array(currents)), "angle": worst(angle)}


CHECKS = {check.__name__: check for check in (pid, biquad, fir32, buck, pmsm)}
