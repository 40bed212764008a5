"""A chain of selects on one mode is a switch."""

import enum
import re

import numpy as np
import pytest

import bittrue as bt
from bittrue.sim.software.st.checker import check
from bittrue.sim.software.st.diagnostics import StError
from bittrue.sim.software.st.parser import parse
from support.misra import listed_deviations, misra_findings
from support.random_charts import RandomChart, buttons
from support.toolchains import STRICT, TARGETS, verified


class Gear(enum.Enum):
    BACK, IDLE, LOW, HIGH = -1, 0, 3, 7


class Gearbox(bt.Block):
    """Chains that cover every member, test one twice, share work, and divide only where it is safe."""

    gear = bt.Input(dtype=Gear)
    x = bt.Input()
    every, twice, shared, safe = (bt.Output() for _ in range(4))

    def step(self):
        back, idle, low, high = (self.gear == member for member in Gear)
        self.every = np.select([back, idle, low, high], [-self.x, 0.0, self.x, 2 * self.x], self.x * 9.0)
        self.twice = np.select([back | idle, low, low | high], [1.0, 2.0, 3.0], self.every)
        square = self.twice * self.twice
        self.shared = np.select([high, low, idle], [self.twice, square + 1.0, square - 1.0], 5.0)
        inverse = 1.0 / self.gear.astype(int)
        self.safe = np.select([idle, low, high], [self.shared, inverse, -inverse], inverse * self.shared)


class Many(bt.Block):
    count: int = 6

    button = bt.Input(shape=3, dtype=bool)
    gear = bt.Input(dtype=Gear)
    y = bt.Output()
    digests = bt.Output()

    def parts(self):
        return {"box": Gearbox(), **{f"c{k}": RandomChart(seed=k) for k in range(self.count)}}

    def stimulus(self):
        return {"button": buttons(0, 60), "gear": [*Gear] * 15}

    def step(self):
        charts = [getattr(self, f"c{k}")(button=self.button) for k in range(self.count)]
        self.digests = [one.digest + one.last + one.mode.astype(int) for one in charts]
        self.y = self.box(gear=self.gear, x=self.t).safe


@pytest.mark.parametrize(
    ("target", "file", "pattern"),
    [
        ("c", "*t.c", r"switch \(\w+->mode_now\) \{\s+case RANDOM_CHART_MODE_S\d"),
        ("cpp", "*t.cpp", r"switch \(\S+\) \{\s+case \S*Mode::S\d"),
        ("rust", "*t.rs", r"match self.mode_now \{\s+Mode::S\d"),
        ("java", "*t.java", r"switch \(\S+\) \{\s+case S\d"),
        ("matlab", "*t.m", r"switch \S+\s+case \S*MODE_S\d"),
        ("st", "*t.st", r"CASE \w+ OF\s+0(, \d)*: \(\* Mode_S\d"),
    ],
)
def test_a_chart_is_a_switch(target, file, pattern, tmp_path):
    bt.export(RandomChart(seed=0), target, tmp_path)
    assert any(re.search(pattern, path.read_text()) for path in tmp_path.rglob(file))


def test_structured_text_agrees_and_divides_only_where_the_block_does():
    assert not verified(Many(count=3), on=["st"]).warnings


@pytest.mark.full
@pytest.mark.parametrize("target", TARGETS)
def test_each_compiler_agrees_and_has_nothing_to_warn_of(target, monkeypatch):
    for variable, flags in STRICT.items():
        monkeypatch.setenv(variable, flags)
    assert verified(Many(), on=[target]).ok


@pytest.mark.full
def test_the_hardware_agrees():
    assert bt.hil(RandomChart(seed=5), loadable=True).ok
    assert verified(RandomChart(seed=5), on=["verilog"]).ok


@pytest.mark.full
def test_a_switch_breaks_no_more_rules_of_misra(tmp_path):
    bt.export(RandomChart(seed=5), "c", tmp_path)
    assert misra_findings([*tmp_path.rglob("random_chart.c")]).keys() <= listed_deviations("The block's C")


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("CASE n OF 1: n := 2; 0, 1: n := 3; END_CASE;", "the label 1 comes twice"),
        ("CASE n > 0 OF 1: n := 2; END_CASE;", "CASE selects by an integer"),
        ("CASE n OF 1: ELSE n := 2; END_CASE;", "an empty branch"),
        ("CASE n OF 1: t := 2; END_CASE; n := t;", "may be read before it is written"),
    ],
)
def test_the_interpreter_refuses_a_case_that_a_plc_would(statement, words):
    with pytest.raises(StError, match=words):
        check(
            parse(f"FUNCTION_BLOCK b VAR n : DINT; END_VAR VAR_TEMP t : DINT; END_VAR {statement} END_FUNCTION_BLOCK")
        )
