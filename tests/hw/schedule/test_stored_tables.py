import numpy as np
import pytest

import bittrue as bt
from bittrue.host.setup.job import TracedBlock
from bittrue.host.setup.options import CompileOptions

STEPS = 14


class Maps(bt.Block):
    curve: bt.Array = np.sin(np.arange(40.0))
    grid: bt.Array = np.cos(np.arange(30.0)).reshape(5, 6)
    codes: tuple[int, ...] = (3, 1, 4, 1, 5, 9, 2, 6, 5)

    u = bt.Input()
    y = bt.Output()
    code = bt.Output()
    past = bt.DelayLine(3)

    def step(self):
        self.past.push(bt.interp2(self.u, -self.u, np.arange(5) - 2.0, np.arange(6) - 3.0, self.grid))
        self.y = self.past[2] + bt.loop(30, lambda _, x: bt.interp(x, np.arange(40) / 8 - 2, self.curve), self.u)
        self.code = bt.take([7, 7, 7, *self.codes], 3 * self.u + 4)


@pytest.mark.full
def test_a_tunable_table_costs_a_step_about_what_a_fixed_one_does():
    fixed, tuned = (TracedBlock(Maps(), CompileOptions(tunable=tunable)) for tunable in (None, "all"))
    assert tuned.design.cycles < 1.2 * fixed.design.cycles
    assert tuned.image.cycles < 1.3 * fixed.image.cycles
    assert tuned.design.program.memory_size <= 3 + 2 * 40 + 30 + 12


@pytest.mark.parametrize(
    "way",
    [
        pytest.param({"loadable": True}, marks=pytest.mark.full),
        pytest.param({"machine": "fast"}, marks=pytest.mark.slow),
    ],
    ids=["small", "fast"],
)
def test_its_entries_change_during_a_run(way):
    random = np.random.default_rng(0)
    stimulus = {
        "u": np.linspace(-3.5, 3.5, STEPS),
        "curve": random.normal(size=(2, 40)).repeat(STEPS // 2, axis=0),
        "grid": random.normal(size=(STEPS, 5, 6)),
        "codes": random.integers(-9, 9, (STEPS // 2, 9)).repeat(2, axis=0),
    }
    assert bt.hil(Maps(), stimulus, tunable="all", format="float", **way).ok
