import json
import re
from pathlib import Path

import cmsis_svd
import numpy as np
import pytest
from lxml import etree
from pi import Pi

import bittrue as bt
from bittrue.host.setup.job import TracedBlock
from bittrue.host.setup.options import CompileOptions
from bittrue.hw.tops.bus.kinds import BUSES
from bittrue.hw.tops.bus.register_map import register_map
from support import hdl_tools as tools
from support.blocks import ROOT
from support.bus_blocks import Accumulator, Scaler, Tally
from support.every_port import EveryPort

SAMPLES = 6
PASSED = f"PASSED: {SAMPLES} samples, identical in every bit"
STIMULUS = {
    "narrow": np.linspace(-3, 3, SAMPLES),
    "wide": np.linspace(-2, 1.9, SAMPLES),
    "plus": np.linspace(0, 1e18, SAMPLES),
    "switch": np.arange(4.0 * SAMPLES).reshape(-1, 2, 2),  # its first element gives NaN
    "code": np.arange(SAMPLES) * 800,
    "offset": np.arange(-3, SAMPLES - 3) * 2**29,
    "gear": [-1, 2, 0] * (SAMPLES // 3),
    "on": np.arange(SAMPLES) % 2 == 0,
    "limit": [np.inf, np.inf, 5.0, 5.0, -1.0, -1.0],
    "shift": [-3, 1, 1, 2, 2, 2],
}


def bench_of(folder, names):
    return tools.simulate(folder, names[:2], names[1].split(".")[0])


class Irq(Tally):
    """It is named like a signal of its top."""


def test_the_command_writes_a_top_that_passes_its_bench(cli, tmp_path):
    done = cli("export", f"{__file__}:Irq", "--to", "verilog", "--bus", "axi-lite", "--steps", SAMPLES)
    ends = [".v", "_tb.v", "_registers.md", "_driver.h", "_driver.c", ".svd"]
    assert done.out.split() == [f"irq_top{end}" for end in ends]
    assert bench_of(tmp_path, done.out.split())[1].startswith(PASSED)


CASES = [("axi-lite", "vhdl"), ("wishbone", "verilog"), ("axi-stream", "systemverilog")]


@pytest.mark.parametrize(
    ("bus", "language"),
    [
        pytest.param(bus, language, marks=pytest.mark.full if (bus, language) in CASES else pytest.mark.slow)
        for bus in BUSES
        for language in tools.LANGUAGES
    ],
)
def test_every_kind_of_port_passes_the_bench_and_a_wrong_top_fails(tmp_path, bus, language):
    names = tools.export(tmp_path, EveryPort(), language, bus=bus, stimulus=STIMULUS, tunable="all", float="binary32")
    status, printed = bench_of(tmp_path, names)
    assert status == 0 and PASSED in printed, printed
    if language != "vhdl":
        assert tools.slang_findings(tmp_path, names[:2]) == ""
        assert tools.verilator_findings(tmp_path, names[:1]) == []

    source = tmp_path / names[0]
    text, count = re.subn(r"\btune <= .*;", "tune <= '0';" if language == "vhdl" else "tune <= 0;", source.read_text())
    source.write_text(text)
    status, printed = bench_of(tmp_path, names)
    assert count and status != 0 and "FAILED" in printed and "sample 2, " in printed and "sample 0, " not in printed


@pytest.mark.slow
@pytest.mark.parametrize("bus", BUSES)
@pytest.mark.parametrize("language", tools.LANGUAGES)
def test_a_block_with_no_inputs_passes_its_bench(tmp_path, bus, language):
    names = tools.export(tmp_path, bt.Ramp(), language, bus=bus, steps=SAMPLES)
    assert PASSED in bench_of(tmp_path, names)[1]


@pytest.mark.full
def test_the_svd_file_follows_the_schema_and_agrees_with_the_page_and_the_driver(tmp_path):
    _, _, page, header, _, svd = bt.export(EveryPort(), "verilog", tmp_path, bus="wishbone", tunable="all", steps=1)
    schema = etree.XMLSchema(etree.parse(Path(cmsis_svd.__file__).with_name("schemas") / "CMSIS-SVD_1_3_9.xsd"))
    schema.assertValid(etree.parse(svd))
    (core,) = cmsis_svd.SVDParser.for_xml_file(str(svd)).get_device().get_peripherals()
    words = {register.address_offset: register for register in core.get_registers()}
    assert list(words) == list(range(0, 4 * len({word.name for word in words.values()}), 4))
    assert [word.reset_value for word in words.values() if word.name == "TUNE_SHIFT"] == [2**32 - 3]
    assert any(word.description.endswith("a | b & <c> ??/") for word in words.values())

    listed = re.findall(r"^\| (0x\w+) \| `(\w+)`", page.read_text(), re.MULTILINE)
    assert [pair[::-1] for pair in listed] == re.findall(r"_REG_(\w+) (0x\w+)U", header.read_text())
    assert len(listed) == 29 and all(words[int(offset, 16)].name.startswith(name) for offset, name in listed)
    assert "<b>" not in page.read_text()


def test_the_id_follows_what_a_driver_relies_on_and_not_the_machine():
    def identity(block=None, bus="axi-lite", **options):
        return register_map(
            TracedBlock(block or Scaler(), CompileOptions(**{"tunable": "all"} | options)).graph, bus
        ).id

    assert identity() == identity(bus="wishbone", optimize="area")
    others = [identity(Scaler(gain=2.0)), identity(tunable="gain"), identity(format={"trim": "Q5.7"}), identity(dt=0.5)]
    assert len({identity(), identity(bus="axi-stream"), *others}) == 6


def test_a_bus_is_refused_where_it_has_no_place(tmp_path):
    with pytest.raises(bt.InputError, match="a bus is for verilog"):
        bt.export(Pi(), "c", tmp_path, bus="wishbone")
    with pytest.raises(bt.InputError, match="measure a bus with --core-only"):
        bt.build(Pi(), "ulx3s", tmp_path, bus="wishbone")
    assert not list(tmp_path.iterdir())


@pytest.mark.full
def test_a_fixed_point_core_and_its_c_start_with_the_word_of_a_default(tmp_path):
    plan = bt.fix(Accumulator(), "sine", atol=1e-2, tunable="k", ranges={"k": (0, 2)}, prove=False)
    options = {"fixed": plan, "tunable": "k", "stimulus": {"x": "sine", "k": [0.5, 0.5, 1, 1, 1.5, 1.5]}}
    paths = bt.export(Accumulator(), "verilog,c", tmp_path, bus="axi-lite", **options)
    assert PASSED in bench_of(tmp_path, [path.name for path in paths])[1]
    bits = int(re.search(r"k: UQ\d+\.(\d+), by default 0.5\n", paths[0].read_text())[1])
    assert f".k = {2**bits // 2}u," in (tmp_path / "accumulator.c").read_text()
    assert f"| `TUNE_K` | 1 | read, write | 0x{2**bits // 2:X} |" in paths[2].read_text()


def _wide_step(self):
    for k in range(34):
        setattr(self, f"y{k}", self.x[k] * self.gains[k])


Wide = type(
    "Wide",
    (bt.Block,),
    {
        "__annotations__": {"gains": tuple},
        "gains": tuple(float(k) for k in range(34)),
        "x": bt.Input(shape=(600,), format="Q8.32"),
        **{f"y{k}": bt.Output(format="Q6.3") for k in range(34)},
        "step": _wide_step,
    },
)


@pytest.mark.slow
@pytest.mark.parametrize("bus", BUSES)
def test_more_than_a_page_of_registers_and_more_than_a_word_of_flags(tmp_path, bus):
    names = tools.export(tmp_path, Wide(), "verilog", bus=bus, tunable="all", stimulus={"x": np.ones((2, 600))})
    assert "PASSED: 2 samples" in bench_of(tmp_path, names)[1]
    assert tools.run(tmp_path, "gcc", "-Wall", "-Wextra", "-c", "wide_driver.c") == ""


@pytest.mark.slow
def test_axi_lite_adds_at_most_400_luts_to_a_pid_with_six_tunables(cli, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    command = ["build", f"{ROOT}/benchmarks/kernels.py:Pid", "--core-only", "--json", "--float", "binary32"]
    command += ["--format", "float", "--tunable", "kp,ki,kd,n,lower,upper"]
    plain, on_bus = (json.loads(cli(*command, *bus).out) for bus in ([], ["--bus", "axi-lite"]))
    assert 0 < on_bus["luts"] - plain["luts"] <= 400
