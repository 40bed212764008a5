import pytest
from pi import Pi

import bittrue as bt
from support import hdl_tools as tools


def test_a_bus_export_passes_its_bench(tmp_path):
    source, bench, *_ = tools.export(tmp_path, Pi(), "verilog", bus="axi-lite", steps=4)
    status, printed = tools.simulate(tmp_path, [source, bench], "pi_tb")
    assert (status, printed.splitlines()[0]) == (0, "PASSED: 4 samples, identical in every bit")


def test_a_bus_needs_an_hdl(tmp_path):
    with pytest.raises(bt.InputError, match="a bus is for verilog"):
        bt.export(Pi(), "c", tmp_path, bus="wishbone")
