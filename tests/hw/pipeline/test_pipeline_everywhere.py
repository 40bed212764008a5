"""Blocks in words on the pipeline: as `show` tells of them, in each HDL, under each bus, and on the virtual board."""

import json
import random

import numpy as np
import pytest

import bittrue as bt
from bittrue.boards.building import BuildRequest
from bittrue.codegen.hdl.files import hdl_files
from bittrue.host.setup.block_loading import import_place
from bittrue.host.setup.job import TracedBlock
from bittrue.host.setup.options import CompileOptions
from bittrue.hw.gateware import machine_of
from bittrue.hw.pipeline.design import pipeline_of
from bittrue.hw.tops.bus.kinds import BUSES
from bittrue.model.ir.rows import cell_rows
from bittrue.model.passes.rewrite import pruned
from support import hdl_tools as tools
from support.blocks import ROOT
from support.pipeline_bench import RandomGraph, any_value, check_engine

NAME = f"{__file__}:Leaky"


class Leaky(bt.Block):
    """Its output comes before its state is written."""

    gain: int = 77

    x = bt.Input(dtype=np.int16, shape=2)
    before = bt.Output(dtype=np.int16)
    level = bt.State(0, dtype=np.int16)

    def step(self):
        self.before = self.level
        leak = (self.level.astype(np.int32) * 23457) >> 15
        kept = (leak * 31111) >> 15
        self.level = (kept + self.x[0].astype(np.int32) * self.gain - self.x[1]).astype(np.int16)


class Crc(bt.Block):
    byte = bt.Input(dtype=np.uint8)
    crc = bt.Output(dtype=np.uint8)
    held = bt.State(0, dtype=np.uint8)

    def step(self):
        def shift(_, crc):
            return bt.where((crc & 0x80) != 0, (crc << 1) ^ 0x07, crc << 1)

        self.crc = self.held = bt.loop(8, shift, self.held ^ self.byte)


STIMULUS = {"x": np.random.default_rng(1).integers(-300, 300, (12, 2)), "gain": np.repeat([77, -5, 1000], 4)}
RETUNED = {"machine": "pipeline", "tunable": "gain", "stimulus": STIMULUS}


def test_a_loop_is_written_out():
    traced = TracedBlock(Crc(), CompileOptions(machine="pipeline"))
    check_engine(traced.graph, traced.design)
    assert traced.design.interval <= 3 and not traced.design.multipliers


def in_fixed_point(name):
    block = getattr(import_place(f"{ROOT}/benchmarks/rtl/blocks.py"), name)()
    return TracedBlock(block, CompileOptions(fixed=bt.fix(block, "random", steps=300, atol=2e-3, prove=False)))


def test_fixed_point_runs_on_the_pipeline_unless_another_machine_is_named():
    traced = in_fixed_point("Biquad")
    assert machine_of(traced.design) == traced.gateware().machine == "pipeline"
    check_engine(traced.graph, traced.design)
    assert traced.again(machine="fast").gateware().machine == "fast"


@pytest.mark.full
@pytest.mark.parametrize(("name", "interval"), [("Pid", 3), ("Fir32", 1), ("Buck", 2)])
def test_the_benchmarks_kernels_agree_with_their_models(name, interval):
    traced = in_fixed_point(name)
    check_engine(traced.graph, traced.design)
    assert traced.design.interval <= interval


def test_show_gives_the_latency_the_interval_and_the_loop(cli):
    facts = json.loads(cli("show", NAME, "--machine", "pipeline", "--json").out)
    assert (facts["machine"], facts["cycles"], facts["interval"]) == ("pipeline", 2, 3)
    assert [step["name"] for step in facts["loop"]][:3] == ["level", "leak", "kept"]
    text = cli("show", NAME, "--machine", "pipeline", "--clock", "50").out
    assert "latency:" in text and "1 cycle, 20.0 ns" in text
    assert f"leak, {__file__}, line {facts['loop'][1]['line']}" in cli("show", NAME, "--machine", "pipeline").out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"machine": "small"}, "goes only on a board"),
        ({"clock_mhz": 50}, "a clock is for a board or for the pipeline"),
        ({"machine": "pipeline", "clock_mhz": -1}, "a number of MHz above 0"),
        ({"machine": "pipelin"}, "did you mean 'pipeline'"),
    ],
)
def test_options_that_cannot_hold(options, words):
    with pytest.raises(bt.InputError, match=words):
        bt.component(Crc(), **options)


@pytest.mark.parametrize("board", list(bt.BOARDS))
def test_a_board_places_registers_for_its_own_chip_and_clock(board):
    graph = TracedBlock(Leaky()).graph
    request = BuildRequest(bt.BOARDS[board], graph.fmt, 10**6, graph, pipeline_first=True)
    assert request.choices[0] == ("pipeline", "balanced") and request.choices[-1][0] == "small"
    fabric = request.gateware(*request.choices[0]).design.fabric
    assert fabric.mhz <= max(request.chip.fast_mhz, request.chip.small_mhz) * 1.001
    assert bool(fabric.multipliers) == request.chip.has_dsp


@pytest.mark.parametrize(
    "language", ["verilog", *(pytest.param(x, marks=pytest.mark.full) for x in tools.LANGUAGES[1:])]
)
def test_an_export_passes_its_bench(tmp_path, language):
    names = tools.export(tmp_path, Leaky(), language, **RETUNED)
    status, printed = tools.run_bench(tmp_path, names)
    assert status == 0 and "PASSED: 12 samples" in printed
    assert "| throughput | one sample every 3 cycles |" in (tmp_path / names[3]).read_text()


@pytest.mark.full
@pytest.mark.parametrize("bus", BUSES)
def test_each_bus_passes_its_bench(tmp_path, bus):
    source, bench, *_ = tools.export(tmp_path, Leaky(), "verilog", bus=bus, **RETUNED)
    status, printed = tools.simulate(tmp_path, [source, bench], "leaky_tb")
    assert status == 0 and "PASSED: 12 samples" in printed


@pytest.mark.full
def test_cocotb_with_stalls_and_the_virtual_board_agree_with_the_block():
    report = bt.verify(Leaky(), on="verilog,fpga", **RETUNED)
    assert report.ok and report.legs["fpga"]["cycles"] == 3, str(report)


@pytest.mark.parametrize(
    "seed", [*(pytest.param(k, marks=pytest.mark.full if k < 3 else pytest.mark.slow) for k in range(60))]
)
@pytest.mark.parametrize("language", tools.LANGUAGES)
def test_a_random_graph_runs_and_draws_no_warning_in_each_hdl(tmp_path, language, seed):
    graph, rng = pruned(RandomGraph(seed).built(40)), random.Random(seed)
    rows = [[any_value(rng, port.type) for port in graph.inputs] for _ in range(12)]
    design = pipeline_of(graph, "area" if seed % 2 else "balanced")
    files = hdl_files(graph, language, cell_rows(graph.inputs, rows), design)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    status, printed = tools.run_bench(tmp_path, list(files))
    assert status == 0 and "PASSED" in printed, printed
    if language != "vhdl":
        assert tools.verilator_findings(tmp_path, list(files)[:1]) == []
