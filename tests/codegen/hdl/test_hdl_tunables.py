"""Tunables in the three HDLs."""

import numpy as np
import pytest
from pi import Pi

import bittrue as bt
from support import hdl_tools

STIMULUS = {
    "setpoint": "sine",
    "measured": 0.25,
    "kp": np.repeat([2.0, 3.5, 3.5, -1.0, 2.0], 2),
    "ki": [0.5] * 7 + [9] * 3,
}


@pytest.mark.parametrize(
    "hdl", ["verilog", *(pytest.param(h, marks=pytest.mark.full) for h in ("systemverilog", "vhdl"))]
)
def test_gains_that_change_during_the_stimulus(hdl):
    simulator = "icarus" if hdl == "systemverilog" else None
    report = bt.simulate(Pi(), STIMULUS, hdl=hdl, simulator=simulator, tunable="all", format="float", float="binary32")
    assert report.ok


@pytest.mark.parametrize("language", hdl_tools.LANGUAGES)
@pytest.mark.full
def test_the_bench_changes_gains_and_the_example_compiles(tmp_path, language):
    names = hdl_tools.export(tmp_path, Pi(), language, stimulus=STIMULUS, tunable="all", float="binary32")
    status, printed = hdl_tools.simulate(tmp_path, names[:3], "pi_tb")
    assert (status, "PASSED: 10 samples" in printed) == (0, True)
    assert "| `limit` | 10.0 |" in (tmp_path / names[3]).read_text()
    if language != "vhdl":
        assert hdl_tools.verilator_findings(tmp_path, names[:2]) == []

    # The first samples run on the defaults, so the bench finds a wrong one.
    other = hdl_tools.export(tmp_path / "other", Pi(kp=2.5), language, tunable="all", float="binary32")[0]
    (tmp_path / names[0]).write_bytes((tmp_path / "other" / other).read_bytes())
    assert "FAILED" in hdl_tools.run_bench(tmp_path, names)[1]
