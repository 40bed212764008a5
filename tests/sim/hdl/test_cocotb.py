import re
import shutil
import subprocess
from fractions import Fraction

import cocotb_bench
import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from loops import Fir
from pi import Pi

import bittrue as bt
from bittrue.codegen.hdl.files import hdl_text
from bittrue.codegen.hdl.netlist.hierarchy import circuit_of
from bittrue.hw.fast.engine import design_of
from bittrue.hw.link.frames import Identity
from bittrue.hw.link.uart_top import UartTop
from bittrue.model.tracing.tracer import trace
from bittrue.sim.hdl import cosimulation
from bittrue.sim.hdl import simulators as hdl_simulators
from support.awkward import awkward
from support.blocks import Lorenz, computing, dense_inertia
from support.hdl_blocks import EveryUnit
from support.hdl_tools import LANGUAGES
from support.random_blocks import RandomBlock

in_each_language = pytest.mark.parametrize("hdl", LANGUAGES)


@in_each_language
def test_the_inertia_block_is_exact(hdl):
    report = bt.simulate(dense_inertia(), hdl=hdl)
    assert report.ok
    assert list(report.legs) == ["reference", hdl]


@in_each_language
def test_every_unit_is_exact_in_binary32(hdl):
    assert bt.simulate(EveryUnit(), hdl=hdl, float="binary32", format={"x": "Q3.5"}, steps=10).exact


@pytest.mark.full
@in_each_language
def test_loops_and_tables(hdl):
    assert bt.simulate(bt.Turbofan(substeps=2), hdl=hdl, steps=3).ok


@pytest.mark.slow
@in_each_language
def test_the_default_turbofan_is_exact(hdl):
    report = bt.simulate(bt.Turbofan(), hdl=hdl)
    assert report.ok
    assert report.traces[hdl].steps >= 2


@pytest.mark.slow
@in_each_language
def test_lorenz_is_the_same_after_two_hundred_steps(hdl):
    report = bt.simulate(Lorenz(), hdl=hdl, dt=0.01, steps=200)
    assert report.ok
    assert report.traces[hdl]["position"].shape == (200, 3)
    assert report.traces[hdl]["position"].tobytes() == report.traces["reference"]["position"].tobytes()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_random_blocks_agree(seed):
    float_name = ["binary64", "binary32"][seed % 2]
    assert bt.verify(RandomBlock(seed=seed), on=LANGUAGES, float=float_name, steps=8, seed=seed).exact


@pytest.mark.slow
@in_each_language
def test_any_port_name_reaches_the_bench(hdl):
    """The second set are words of C++, of the generated VHDL, and of Verilator, cocotb and Amaranth."""
    assert bt.simulate(awkward("input"), hdl=hdl, float="binary32", steps=2).ok
    names = "char reference trace name eval value get keys set log mux resize work inherit boolean signature dut rtl"
    members = {f"p{k}": bt.Output(name=name) for k, name in enumerate(names.split())}

    def step(self):
        for k, member in enumerate(members):
            setattr(self, member, self.x + k)

    assert bt.simulate(type("Named", (bt.Block,), {**members, "x": bt.Input(), "step": step})(), hdl=hdl, steps=2).ok


@pytest.mark.parametrize(
    ("hdl", "right", "wrong", "words"),
    [
        ("verilog", "command <= engine_write_word", "command <= 32'bx", "undefined bits"),
        ("vhdl", "command_nan <= engine_nan", "command_nan <= 'U'", "undefined bits"),
        ("verilog", "assign in_ready = ", "assign in_ready = 1'b0 & ", "did not rise"),
        ("vhdl", "end entity", "end nonsense", "the simulation in GHDL failed"),
    ],
)
def test_a_broken_design_fails_and_leaves_its_waves(monkeypatch, tmp_path, hdl, right, wrong, words):
    original = cosimulation.hdl_source
    monkeypatch.setattr(cosimulation, "hdl_source", lambda *design: original(*design).replace(right, wrong))
    with pytest.raises(bt.ToolError, match=words):
        bt.simulate(Pi(), hdl=hdl, steps=2, waves=tmp_path / "waves.vcd")
    assert (tmp_path / "waves.vcd").exists() == ("nonsense" not in wrong)


def changes_of(path, name):
    """The defined values that the first vector of this name takes."""
    text = path.read_text()
    code = re.search(rf"\$var \w+ +\d+ (\S+) {name} ?\[", text)[1]
    return [int(bits, 2) for bits in re.findall(rf"^b([01]+) {re.escape(code)}$", text, re.MULTILINE)]


@pytest.mark.full
@in_each_language
def test_waves_show_the_ports_and_the_inside(cli, tmp_path, hdl):
    stimulus = "--stimulus", "setpoint=5", "--stimulus", "measured=0"
    done = cli("sim", "pi:Pi", "--hdl", hdl, "--steps", 2, *stimulus, "--waves", "--out", "results")
    assert (done.status, "waves in results/waves.vcd" in done.out) == (0, True)
    assert changes_of(tmp_path / "results/waves.vcd", "command")[-2:] == [10.25 * 2**24, 10.5 * 2**24]
    assert len(changes_of(tmp_path / "results/waves.vcd", "general_bus")) > 2


@pytest.mark.parametrize("hdl", ["verilog", "vhdl"])
def test_waves_may_be_fst(tmp_path, hdl):
    bt.simulate(computing(lambda a: -a, ()), hdl=hdl, steps=2, waves=tmp_path / "deep/trace.fst")
    assert (tmp_path / "deep/trace.fst").read_bytes()[0] in (0, 254)  # the header block, or the whole file packed


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--waves", "trace.csv"], "ends in .vcd or .fst"),
        (["--simulator", "icarsu"], "did you mean 'icarus'"),
        (["--hdl", "vhdl", "--simulator", "icarus"], "icarus does not simulate vhdl; choose ghdl"),
    ],
)
def test_bad_options_are_named(cli, arguments, words):
    done = cli("sim", "pi:Pi", *arguments)
    assert (done.status, done.out) == (2, "")
    assert words in done.err


def test_without_steps_a_long_run_is_cut_short_and_says_so(monkeypatch):
    monkeypatch.setattr(hdl_simulators.Icarus, "SHORT_RUN", 1)
    report = bt.simulate(Pi())
    assert report.ok
    assert "only the first 2 of 60 samples (see --steps)" in str(report)
    with pytest.warns(bt.BittrueWarning, match="only the first 2 of 60 samples"):
        assert bt.run(Pi(), target="verilog").steps == 2
    assert bt.run(Pi(), target="verilog", steps=3).steps == 3


@pytest.mark.parametrize(("hdl", "package"), [("verilog", "iverilog"), ("systemverilog", "iverilog"), ("vhdl", "ghdl")])
def test_a_missing_simulator_is_named(cli, monkeypatch, hdl, package):
    monkeypatch.setenv("PATH", "")
    done = cli("sim", "estimate_inertia_tensor", "--hdl", hdl)
    assert (done.status, done.out) == (3, "")
    assert f"apt-get install {package}" in done.err


@pytest.mark.parametrize(("version", "chosen"), [("5.006", "Icarus"), ("5.036", "Verilator"), ("6.002", "Verilator")])
def test_verilator_is_chosen_for_systemverilog_only_if_it_is_recent(monkeypatch, tmp_path, version, chosen):
    (tmp_path / "verilator").write_text(f"#!/bin/sh\necho Verilator {version} 2025-01-01\n")
    (tmp_path / "verilator").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert hdl_simulators.find_simulator("systemverilog").TITLE.startswith(chosen)
    assert hdl_simulators.find_simulator("verilog").TITLE.startswith("Icarus")


def test_the_installed_verilator_runs_or_is_refused_for_its_age(cli):
    version = subprocess.run([shutil.which("verilator"), "--version"], capture_output=True, text=True).stdout
    done = cli("sim", "pi:Pi", "--simulator", "verilator", "--steps", 5)
    if float(re.search(r"\d+\.\d+", version)[0]) >= 5.036:
        assert (done.status, "simulated in Verilator" in done.out) == (0, True)
    else:
        assert (done.status, "Verilator 5.036 or later" in done.err) == (3, True)


def test_a_memory_whose_depth_is_no_power_of_two():
    assert bt.simulate(Fir(taps=[0.5, -1, 2]), hdl="vhdl", steps=5).ok


def test_the_driver_in_a_users_own_bench():
    assert cocotb_bench.main() == 0


def test_the_uart_top_under_an_independent_uart(tmp_path):
    top = UartTop(design_of(trace(Pi(), 0.5).graph), Identity(bytes(range(16)), "bench"), Fraction(25, 3))
    (tmp_path / "top.v").write_text(hdl_text(circuit_of(top, "top"), "verilog"))
    runner = get_runner("icarus")
    runner.build(sources=[tmp_path / "top.v"], hdl_toplevel="top", build_dir=tmp_path, timescale=("1ns", "1ps"))
    assert get_results(runner.test("support.uart_bench", "top", build_dir=tmp_path)) == (1, 0)


@pytest.mark.full
def test_hundreds_of_ports_and_one_named_like_the_block():
    def step(self):
        for k in range(400):
            setattr(self, f"y{k}", self.many + k)

    members = {"many": bt.Input(), **{f"y{k}": bt.Output() for k in range(400)}, "step": step}
    assert bt.simulate(type("Many", (bt.Block,), members)(), steps=1).ok


def test_a_top_too_wide_for_amaranth_is_refused():
    with pytest.raises(bt.InputError, match="64,000 bits"):
        bt.component(computing(lambda a: a[0], (2048,)))
