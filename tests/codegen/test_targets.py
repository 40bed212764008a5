"""Every software target, built with warnings as errors and the optimiser at full strength."""

import itertools
import math
import re
import subprocess

import numpy as np
import pytest
from pi import Pi

import bittrue as bt
from bittrue.model.signals import primitives
from support.agreement import same_bits
from support.blocks import Lorenz, Mixed, computing, dense_inertia
from support.random_blocks import EDGES
from support.toolchains import FLOATS, STRICT, TARGETS, verified

both_floats = pytest.mark.parametrize("float_name", FLOATS)


@both_floats
@pytest.mark.parametrize("block", [dense_inertia(), bt.Turbofan()], ids=["inertia", "turbofan"])
@pytest.mark.full
def test_the_library_blocks(block, float_name):
    assert verified(block, float=float_name, steps=20).ok


@pytest.mark.slow
@both_floats
def test_lorenz_is_the_same_after_ten_thousand_steps(float_name):
    traces = verified(Lorenz(), on=[*TARGETS, "fpga"], dt=0.01, steps=10_000, float=float_name).traces
    path = traces["python"]["position"]
    assert all(same_bits(traces[leg]["position"], path) for leg in [*TARGETS, "fpga"])
    assert np.count_nonzero(np.diff(np.sign(path[5000:, 0]))) > 10  # it still moves from wing to wing


@both_floats
def test_every_operation_on_every_pair_of_edge_values(float_name):
    def every(a, b):
        m, n = a.astype(int), b.astype(int)
        arithmetic = [a + b, a - b, a * b, a / b, bt.sqrt(a), -a, abs(a), bt.floor(a), bt.minimum(a, b), a / 0.0]
        tests = [a < b, a <= b, a == b, a != b, m < n, m <= n, m == n, m != n, (a < b) ^ (m < n), ~(a < math.nan)]
        halves = [part for whole in (m, m + n, m - n, m * n) for part in (whole // 65536, whole % 65536)]
        library = [f(a) for f in (bt.exp, bt.log, bt.sin, bt.tan, bt.asin, bt.tanh, bt.round)]
        pairs = [f(a, b) for f in (bt.pow, bt.atan2, bt.hypot, bt.mod)]
        return [*arithmetic, *tests, *halves, primitives.exponent_of(a), primitives.power_of_two(m), *library, *pairs]

    values = [*EDGES, -1e-45, -0.3, 2.5, 1100.0, 16777217.0, 2147483647.0, -2147483649.0, 123456789.0]
    a, b = np.transpose(list(itertools.product(values, repeat=2)))
    got = verified(computing(every, (), ()), {"a": a, "b": b}, float=float_name).traces["c"]["y"]
    with np.errstate(all="ignore"):
        x, y = (side.astype(np.float32 if float_name == "binary32" else np.float64) for side in (a, b))
        assert same_bits(got[:, :8], np.transpose([x + y, x - y, x * y, x / y, np.sqrt(x), -x, abs(x), np.floor(x)]))


def test_a_loop_that_two_guards_share_keeps_its_whole_body():
    def shared(a, b):
        value = bt.loop(3, lambda _, x: (x * 1.5 + 1.0) / a, b)
        return [bt.where(a > 1.0, value, 0.0), bt.where(b > 1.0, value, 2.0)]

    got = verified(computing(shared, (), ()), {"a": [2.0, 0.5], "b": [0.0, 4.0]}, on=["python", "c", "st"])
    assert got.traces["c"]["y"].tolist() == [[1.15625, 2.0], [0.0, 134.0]]


@both_floats
def test_the_vectorizer_fuses_nothing(float_name):
    """GCC turns this pattern into one instruction even with -ffp-contract=off."""
    block = computing(lambda a, b, c: [p + c[k] if k % 2 else p - c[k] for k, p in enumerate(a * b)], *[(8,)] * 3)
    verified(block, on=["c", "cpp"], float=float_name)


def fusable(a, b, c):
    """Each way in which a product may reach a sum. A quarter of a tiny number rounds, so that is one too."""
    tiny = np.finfo(np.float32).tiny
    sums = [a * b + c, c - a * b * c, -(a * b) + c, bt.where(a > 0, a * b, b * c) + a, a * tiny / 4 + b * tiny]
    return [*sums, bt.loop(3, lambda i, x: (x + c) * a, b), bt.exp(a) + bt.sin(b)]


@pytest.mark.parametrize(
    ("contract", "float_name"),
    [
        ("fast", "binary32"),
        *(pytest.param(*case, marks=pytest.mark.full) for case in [("fast", "binary64"), *(("on", f) for f in FLOATS)]),
    ],
)
def test_clang_is_exact_with_contraction(contract, float_name, monkeypatch):
    for compiler, variable, name in [("CC", "CFLAGS", "clang"), ("CXX", "CXXFLAGS", "clang++")]:
        monkeypatch.setenv(compiler, name)
        monkeypatch.setenv(variable, f"{STRICT[variable]} -ffp-contract={contract}")
    verified(computing(fusable, (), (), ()), on=["c", "cpp"], float=float_name, format="float")


@pytest.mark.full
@pytest.mark.parametrize(
    "processor",
    [
        "x86_64-linux -mfma",
        "arm64-apple-macos",
        "thumbv7em-none-eabihf -mcpu=cortex-m7",
        "riscv64 -march=rv64gc -mabi=lp64d",
        "powerpc64le-linux",
    ],
)
def test_clang_fuses_nothing_for_any_processor(processor, tmp_path):
    bt.export(computing(fusable, (), (), ()), "c", tmp_path, steps=1)
    (tmp_path / "math.h").write_text(
        "double fabs(double), floor(double); int ilogb(double);\n"
        '#define INFINITY __builtin_inf()\n#define NAN __builtin_nan("")\n'
    )
    (tmp_path / "string.h").write_text("#define memcpy __builtin_memcpy\n#define memset __builtin_memset\n")

    def fused():
        options = f"--target={processor} -ffreestanding -I. -O3 -ffp-contract=fast -w -S -o -".split()
        assembly = subprocess.check_output(["clang", *options, "computing.c"], cwd=tmp_path, text=True)
        return re.findall(r"^\t(?:v?fn?m(?:add|sub)|fml[as]|vfn?m[as]|x[sv]n?m(?:add|sub))\S*", assembly, re.MULTILINE)

    assert fused() == []
    source = tmp_path / "computing.c"
    source.write_text(source.read_text().replace("#ifdef __clang__", "#if 0"))
    assert fused()


@pytest.mark.parametrize("option", ["-ffast-math", "-Ofast", "-ffinite-math-only", "-freciprocal-math"])
@pytest.mark.parametrize("target", ["c", "cpp"])
def test_gcc_refuses_fast_math(target, option, monkeypatch):
    for variable, value in {"CC": "gcc", "CXX": "g++", "CFLAGS": option, "CXXFLAGS": option}.items():
        monkeypatch.setenv(variable, value)
    with pytest.raises(bt.ToolError, match="Fast math changes results"):
        bt.run(Pi(), target=target)


def test_c_has_no_heap_and_no_globals(tmp_path):
    bt.export(bt.Turbofan(), "c", tmp_path)
    subprocess.run(["gcc", "-std=c99", "-c", "turbofan.c"], cwd=tmp_path, check=True)
    symbols = [
        line.split()[-2:] for line in subprocess.check_output(["nm", tmp_path / "turbofan.o"], text=True).splitlines()
    ]
    assert {kind for kind, _ in symbols} <= set("TtrU")  # code, constants, and what it calls
    assert {name for kind, name in symbols if kind == "T"} == {"turbofan_init", "turbofan_step"}
    assert {name for kind, name in symbols if kind == "U"} <= {"floor", "ilogb", "memset", "sqrt", "__stack_chk_fail"}


def test_a_table_that_two_functions_read_is_printed_once(tmp_path):
    _, source, _ = bt.export(computing(lambda a: bt.log(a) + bt.pow(a, a), ()), "c", tmp_path)
    assert source.read_text().count("static const double LOG_HEADS") == 1


@pytest.mark.parametrize("target", TARGETS)
def test_a_closed_loop_can_be_reset_and_retuned(target):
    def drive(**where):
        with bt.connect(Pi(), dt=0.01, **where) as dut:
            commands = [dut.step(setpoint=1.0, measured=0.1 * k)["command"] for k in range(3)]
            dut.reset()
            commands.append(dut.step(setpoint=1.0, measured=0.0)["command"])
            dut.set(kp=5.0)
            return [*commands, dut.step(setpoint=1.0, measured=0.5)["command"]]

    commands = drive(target=target)
    assert commands == drive(target="reference")
    assert commands[3] == commands[0]


def test_ports_of_every_type_and_rank():
    assert verified(Mixed()).traces["matlab"]["cube"].shape == (60, 2, 3, 2)


def test_a_block_that_reads_nothing_and_keeps_nothing():
    assert verified(computing(lambda a: 1.5, ()), steps=2).traces["rust"]["y"].tolist() == [1.5, 1.5]


class Large(bt.Block):
    """Past Java's limits on a method, an initialiser and a string, and past what Rust should keep on its stack."""

    x = bt.Input()
    y = bt.Output()
    cells = bt.State(np.linspace(1.0, 2.0, 1500))
    past = bt.DelayLine(5000)

    def step(self):
        def stirred(i, value):
            for k in range(600):
                value = value * 0.5 + self.cells[k] * self.x
            return value

        self.past.push(self.x)
        moved = np.roll(self.cells, 1) * 0.75 + self.cells * 0.25 + self.past[3]
        self.y = [bt.where(self.x > 0, bt.loop(2, stirred, self.x), moved.sum()), bt.take(TABLE, abs(self.x) * 2000)]
        self.cells = moved


TABLE = np.random.default_rng(1).normal(size=12_000)


@pytest.mark.parametrize("on", [["java"], pytest.param(TARGETS, marks=pytest.mark.slow)], ids=["java", "all"])
@pytest.mark.full
def test_a_large_block(on):
    assert verified(Large(), on=on, steps=8).ok
