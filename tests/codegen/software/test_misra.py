"""The C, under cppcheck's MISRA addon."""

import numpy as np
import pytest

import bittrue as bt
from bittrue.codegen.software.c import C
from bittrue.model.ir.ops import Type
from bittrue.sim.software.toolchains import write_files
from support.blocks import Mixed, computing
from support.every_word import word_graph
from support.misra import listed_deviations, misra_findings


@pytest.mark.full
def test_the_manual_lists_each_rule_that_is_broken_and_no_other(tmp_path):
    pid = bt.DiscretePID(kd=0.1, lower=-5.0, upper=5.0, anti_windup="clamping")
    bt.export(pid, "c", tmp_path, steps=1, tunable="kp,ki,kd,n,lower,upper", float="binary32")
    for block in (bt.Turbofan(substeps=2), Mixed()):
        bt.export(block, "c", tmp_path, steps=1)
    waves = computing(lambda a: bt.sin(a) * bt.sqrt(a), ())
    stimulus = {"a": np.linspace(1.0, 2.0, 20)}
    plan = bt.fix(waves, stimulus, atol=1e-3, ranges={"a": (1, 2)})
    bt.export(waves, "c", tmp_path, stimulus=stimulus, fixed=plan)
    words, _ = word_graph([Type.word(13, signed=False), Type.word(64, signed=True)])
    write_files(C(words.graph).sources(), tmp_path)
    found = misra_findings(sorted(path for path in tmp_path.glob("*.c") if not path.stem.endswith("_test")))
    assert found.keys() == listed_deviations("The block's C"), found
    assert any(place.startswith("turbofan.c") for place in found["21.15"])  # no #error kept it from looking
