"""Exports under the linters, and under GHDL's synthesis."""

import re

import pytest

import bittrue as bt
from support import hdl_tools
from support.awkward import awkward
from support.blocks import Lorenz, Mixed, dense_inertia
from support.hdl_blocks import EveryUnit

pytestmark = pytest.mark.parametrize(
    ("block", "float_name"),
    [
        (dense_inertia(), "binary64"),
        (bt.Turbofan(), "binary64"),
        (EveryUnit(), "binary64"),
        (EveryUnit(), "binary32"),
        (Lorenz(), "binary32"),
        (Mixed(), "binary32"),
        (awkward("input"), "binary32"),
        (awkward("output"), "binary32"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)


@pytest.mark.parametrize("language", ["verilog", "systemverilog"])
@pytest.mark.full
def test_slang_and_verilator_find_nothing(tmp_path, block, float_name, language):
    source, example, bench, _ = hdl_tools.export(tmp_path, block, language, float=float_name, steps=2)
    assert hdl_tools.slang_findings(tmp_path, [source, example, bench]) == ""
    assert hdl_tools.verilator_findings(tmp_path, [source, example]) == []


@pytest.mark.full
def test_ghdl_synthesizes_with_no_warning_and_finds_the_memories(tmp_path, block, float_name):
    source, example, _, _ = hdl_tools.export(tmp_path, block, "vhdl", float=float_name, steps=2)
    _, printed = hdl_tools.synthesize_vhdl(tmp_path, [source, example], example.split(".")[0])
    messages = re.findall(r"^\S+:\d+:\d+: ?(.*)", printed, re.MULTILINE)
    assert [message for message in messages if not re.match("note: found R[AO]M", message)] == []
    assert len(messages) >= (tmp_path / source).read_text(encoding="utf-8").count(" is array ") > 0
