"""Each proved range and bound, under its worst input and under random search."""

import numpy as np
import pytest
from scipy import signal

import bittrue as bt
from bittrue.host.legs.model_legs import ModelLeg
from bittrue.host.setup.job import Inputs, TracedBlock
from bittrue.host.setup.options import CompileOptions
from bittrue.model.fixed.equations.regrouping import sheet_of
from bittrue.model.fixed.proofs.ranges import Ranges
from bittrue.model.tracing.tracer import trace
from support.fixed_blocks import Resonator, Tame, past_their_ranges, reached, stimulus_of

TOP = 32767 / 32768
B, A = signal.butter(2, 0.1)
TAPS = signal.firwin(9, 0.3)


class Biquad(bt.Block):
    x = bt.Input(format="Q1.15")
    y = bt.Output()
    xs = bt.State(np.zeros(2))
    ys = bt.State(np.zeros(2))

    def step(self):
        y = B[0] * self.x + B[1] * self.xs[0] + B[2] * self.xs[1] - A[1] * self.ys[0] - A[2] * self.ys[1]
        self.xs, self.ys, self.y = [self.x, self.xs[0]], [y, self.ys[0]], y


class Fir(bt.Block):
    x = bt.Input(format="Q1.15")
    y = bt.Output()
    past = bt.DelayLine(9)

    def step(self):
        self.past.push(self.x)
        self.y = bt.loop(9, lambda k, total: total + bt.take(TAPS, k) * self.past[k], 0.0)


class Windup(bt.Block):
    e = bt.Input(range=(-1, 1))
    y = bt.Output()
    integral = bt.State(0.0)

    def step(self):
        wanted = 2.0 * self.e + self.integral
        deepens = ((wanted > 3.0) & (self.e > 0.0)) | ((wanted < -3.0) & (self.e < 0.0))
        self.integral = bt.where(deepens, self.integral, self.integral + 0.05 * self.e)
        self.y = bt.clip(wanted, -3.0, 3.0)


class Gated(bt.Block):
    x = bt.Input(range=(-1, 1))
    on = bt.Input(dtype=bool)
    clear = bt.Input(dtype=bool)
    y = bt.Output()

    def parts(self):
        return {"ring": Resonator()}

    def step(self):
        self.y = self.ring(x=self.x, enable=self.on, reset=self.clear).y


def real_ranges(block):
    sheet = sheet_of(trace(block).graph)
    ranges = Ranges(sheet, {value: value.detail.range or (-1.0, 1.0) for value in sheet.arguments if value.real})
    return {value.name: tuple(end / value.scale for end in ranges[value]) for value in sheet.values}


def lowered_run(block, plan):
    traced = TracedBlock(block, CompileOptions(fixed=plan))
    return lambda x: ModelLeg(traced).run(Inputs.of(traced.graph, x[:, None], through_ports=True)).values[:, 0]


@pytest.mark.parametrize(
    ("block", "b", "a", "dsps"), [(Biquad(), B, A, 3), pytest.param(Fir(), TAPS, [1], 5, marks=pytest.mark.full)]
)
def test_a_filters_proofs_hold_for_its_worst_input_and_are_close(block, b, a, dsps):
    rng = np.random.default_rng(1)
    plan = bt.fix(block, {"x": rng.integers(-32768, 32768, 100) / 32768}, atol=1e-4)
    assert plan.outputs["y"].error_is == "proved"
    assert plan.dsps <= dsps
    assert {entry.range_is for entry in plan.values.values()} == {"proved"}

    impulse = signal.lfilter(b, a, np.eye(1, 120)[0])
    worst = np.where(impulse[::-1] > 0, TOP, -1.0)
    cells = np.concatenate([worst, np.clip(-worst, -1, TOP)])[:, None]
    assert past_their_ranges(block, plan, cells) == []
    assert plan.values["y"].range[1] == pytest.approx(abs(impulse).sum(), rel=1e-3)
    assert reached(block, plan, cells)["y"] == pytest.approx(plan.values["y"].range, rel=1e-3)

    # Hill climbing, from the signs of the difference of the two impulse responses.
    run, bound = lowered_run(block, plan), plan.outputs["y"].error
    missed = run(np.eye(1, 40)[0] * -1) + impulse[:40]
    found, x = 0.0, np.where(missed[::-1] > 0, TOP, -1.0)
    for _ in range(60):
        other = np.clip(x + rng.integers(-300, 300, 40) * (rng.random(40) < 0.3) / 32768, -1, TOP)
        if (error := abs(run(other) - signal.lfilter(b, a, other)).max()) > found:
            found, x = error, other
    assert 0.4 * bound < found <= bound <= 1e-4


def test_anti_windup_bounds_the_integral():
    low, high = real_ranges(Windup())["integral"]
    assert 3.0 <= high <= 4.0
    assert -4.0 <= low <= -3.0


def test_a_part_that_is_held_and_reset_keeps_its_peak_gain():
    a, state = np.array([[0.8, -0.5], [0.5, 0.8]]), np.array([0.3, 0.0])
    gain = sum(abs((np.linalg.matrix_power(a, k) @ state)[1]) for k in range(600))
    free = max((np.linalg.matrix_power(a, k) @ [0.25, 0.0])[1] for k in range(600))
    assert gain <= real_ranges(Gated())["ring.s[1]"][1] <= gain + free + 1e-4


@pytest.mark.parametrize(
    "seed",
    [
        *(pytest.param(k, marks=pytest.mark.full) for k in (1, 4, 14)),
        *(pytest.param(k, marks=pytest.mark.slow) for k in range(5, 60) if k != 14),
    ],
)
def test_a_random_block_keeps_its_promises_on_an_unseen_stimulus_on_every_kind_of_leg(seed):
    block, unseen = Tame(seed=seed, jumps=seed % 2 == 1), stimulus_of(seed + 1000, 400)
    plan = bt.fix(block, atol=1e-3)
    assert past_their_ranges(block, plan, np.column_stack(list(unseen.values())).astype(float)) == []
    ends = unseen | {"u": np.where(unseen["u"] > 0.5, 3.0, -2.0), "v": np.where(unseen["v"] > 0, 2 - 2**-14, -2.0)}
    assert past_their_ranges(block, plan, np.column_stack(list(ends.values())).astype(float)) == []
    report = bt.verify(block, unseen, fixed=plan, on="python,c")
    assert report.exact
    flagged = "overflow" in report.formats and report.traces["python"]["overflow"].any()
    assert report.in_range != flagged
    assert report.accurate or flagged
    for c in report.comparisons:
        if c.output in plan.outputs and plan.outputs[c.output].error_is == "proved":
            assert c.worst_error <= plan.outputs[c.output].error
    assert bt.verify(block, unseen, steps=20, fixed=plan, on="st,verilog").exact


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_a_random_block_agrees_on_all_legs_and_machines(seed):
    block = Tame(seed=seed, jumps=seed % 2 == 1)
    plan = bt.fix(block, atol=1e-3)
    assert bt.verify(block, steps=40, fixed=plan).ok
    for machine in ("pipeline", "fast", "small"):
        assert bt.hil(block, steps=40, fixed=plan, machine=machine).ok
