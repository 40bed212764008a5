"""Random blocks on words, modes and tunables give the same bits on every leg."""

import pytest

import bittrue as bt
from support.random_blocks import RandomWords

pytestmark = pytest.mark.filterwarnings("ignore::bittrue.BittrueWarning")


def assert_exact(command, seed, steps=20, **options):
    block = RandomWords(seed=seed)
    stimulus, tunable = block.tuning(steps)
    float_name = ["binary64", "binary32"][seed // 2 % 2]
    report = command(block, stimulus, tunable=tunable, float=float_name, seed=seed, **options)
    assert report.exact, str(report)


@pytest.mark.parametrize("seed", [0, 3, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(4, 24))])
def test_python_and_structured_text_agree(seed):
    assert_exact(bt.verify, seed, on=["python", "st"])


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(24, 32))])
def test_a_loadable_core_agrees(seed):
    assert_exact(bt.hil, seed, steps=10, loadable=True)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(32, 44))
def test_every_target_agrees(seed):
    assert_exact(bt.verify, seed)


@pytest.mark.slow
@pytest.mark.parametrize("machine", ["fast", "small"])
@pytest.mark.parametrize("seed", range(44, 50))
def test_both_machines_agree(seed, machine):
    assert_exact(bt.hil, seed, machine=machine)
