"""Outside bus models drive the exported tops, with stalls, partial writes, bad addresses and resets."""

import pytest
from cocotb_tools.check_results import get_results

import bittrue as bt
from bittrue.sim.hdl.simulators import find_simulator
from support.bus_blocks import Scaler

FULL = [("axi-lite", "verilog"), ("wishbone", "vhdl"), ("axi-stream", "verilog")]
EVERY = [(bus, language) for bus, _ in FULL for language in ("verilog", "systemverilog", "vhdl")]


@pytest.mark.parametrize(
    ("bus", "language", "rounds"),
    [
        *(pytest.param(*case, 4, marks=pytest.mark.full) for case in FULL),
        *(pytest.param(*case, 40, marks=pytest.mark.slow) for case in EVERY),
    ],
)
def test_nothing_hangs_or_is_lost_or_torn(tmp_path, bus, language, rounds):
    source = bt.export(Scaler(), language, tmp_path, bus=bus, tunable="gain,offset", steps=1)[0]
    simulator = find_simulator(language, "ghdl" if language == "vhdl" else "icarus")
    runner, shared = simulator.runner(None), {"hdl_toplevel": "scaler", "build_dir": tmp_path}
    runner.build(sources=[source], timescale=("1ns", "1ps"), **shared | simulator.build_options(None))
    chosen = "bad_|stream_" if bus == "axi-stream" else "bad_|registers_"
    given = {"seed": rounds, "test_filter": chosen, "extra_env": {"BUS": bus, "ROUNDS": str(rounds)}}
    results = runner.test("support.bus_models", **given, **shared | simulator.test_options(None))
    assert get_results(results) == (3 if bus == "axi-stream" else 4, 0)
