"""Users' names and text, in every software target."""

import pytest

import bittrue as bt
from bittrue.base.identifiers import words
from support.agreement import outputs, same_bits
from support.awkward import awkward
from support.benches import run_bench
from support.blocks import computing
from support.toolchains import TARGETS, verified

TITLES = words(
    """main std Self String System Inputs State Numbers Block double int32 end Double Object θ 温度 time sys Exception
    Result Option Copy stdio sample block y1 size Test Integer Override vectors SIZE_X next exp Read obj"""
)


@pytest.mark.parametrize("role", ["input", "output", "state"])
def test_any_name_works_and_text_stays_a_comment(role):
    verified(awkward(role), steps=5)


def test_awkward_names_reach_hardware_and_a_trace(tmp_path):
    trace = outputs(awkward("input"), steps=5)
    assert bt.simulate(awkward("input"), steps=3).ok
    trace.to_csv(tmp_path / "trace.csv")
    assert ",'=1+1," in (tmp_path / "trace.csv").read_text()
    assert same_bits(bt.run(awkward("input"), tmp_path / "trace.csv")["result_"], trace["result_"])


@pytest.mark.parametrize("target", TARGETS)
def test_the_benches_take_them_too(target, tmp_path):
    assert run_bench(target, bt.export(awkward("output"), target, tmp_path, steps=3)) == "PASSED: 3 samples"


def named(name):
    return type(name, (type(computing(lambda a: bt.exp(a) + bt.floor(a), ())),), {})()


@pytest.mark.parametrize("name", ["Math", *(pytest.param(name, marks=pytest.mark.slow) for name in sorted(TITLES))])
def test_a_block_may_have_any_name(name, tmp_path):
    verified(named(name), steps=3)
    for target in TARGETS:
        assert run_bench(target, bt.export(named(name), target, tmp_path / target, steps=2)) == "PASSED: 2 samples"
