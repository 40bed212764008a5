"""Delay lines as shift registers give what their rings gave."""

import numpy as np
import pytest

import bittrue as bt
from bittrue.model.evaluation.interpreter import Interpreter
from bittrue.model.passes.delay_lines import as_registers
from bittrue.model.passes.rewrite import unrolled
from bittrue.model.tracing.tracer import trace


class Line(bt.Block):
    length: int = 5
    pushes: int = 1

    x = bt.Input()
    y = bt.Output()
    past = bt.DelayLine(lambda self: self.length, initial=0.25)

    def step(self):
        before = self.past[-1]
        for k in range(self.pushes):
            self.past.push(self.x + k)
        self.y = before + bt.loop(min(self.length, 4), lambda k, total: 2.0 * total + self.past[k], 0.0)


class Gated(bt.Block):
    enabled: bool = True
    cleared: bool = True

    x = bt.Input()
    y = bt.Output()

    def parts(self):
        return {"line": Line()}

    def step(self):
        self.y = self.line(
            x=self.x, enable=self.x > -0.5 if self.enabled else True, reset=abs(self.x) > 1.8 if self.cleared else False
        )


class Varying(Line):
    def step(self):
        self.past.push(self.x)
        self.y = self.past[2] + self.past[abs(self.x)]


@pytest.mark.parametrize(
    ("block", "memories"),
    [
        (Line(), 0),
        (Line(length=1), 0),
        (Gated(), 0),
        (Gated(enabled=False), 0),
        (Gated(cleared=False), 0),
        (Line(length=100), 1),
        (Line(pushes=2), 1),
        (Varying(), 1),
    ],
    ids=repr,
)
def test_a_line_that_is_read_densely_at_constant_distances_becomes_registers(block, memories):
    ring = trace(block).graph
    shifted = as_registers(unrolled(ring, 1000))
    assert len(shifted.memories) == memories
    assert memories or not any(
        "#newest" in register.name or "#filled" in register.name for register in shifted.registers
    )
    before, after = Interpreter(ring), Interpreter(shifted)
    for x in np.random.default_rng(1).normal(size=250).tolist():
        assert after.step([x]) == before.step([x])
