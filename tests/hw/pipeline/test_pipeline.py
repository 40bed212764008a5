"""The pipeline gives the bit-true model's words, at the latency and the interval that it states."""

import dataclasses

import pytest
from scipy import signal

import bittrue as bt
from bittrue.base.errors import InputError
from bittrue.hw.pipeline import fabric
from bittrue.hw.pipeline.design import pipeline_of
from bittrue.hw.pipeline.fabric import ECP5_FABRIC
from bittrue.model.ir.ops import Op, Type
from bittrue.model.passes.rewrite import pruned
from bittrue.model.tracing.tracer import trace
from support.pipeline_bench import RandomGraph, Sketch, check_engine, sint

FABRICS = [
    ECP5_FABRIC,
    dataclasses.replace(ECP5_FABRIC, mhz=40),
    dataclasses.replace(ECP5_FABRIC, mhz=300, multipliers=2),
    fabric.XILINX7_FABRIC,
    fabric.ICE40_UP_FABRIC,
    fabric.ICE40_FABRIC,
    fabric.GOWIN_FABRIC,
]
SEEDS = [
    *range(14),
    *(pytest.param(seed, marks=pytest.mark.full) for seed in range(14, 140)),
    *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(140, 2000)),
]


def checked(graph, *options):
    design = pipeline_of(graph, *options)
    check_engine(graph, design)
    return design


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_graph_agrees_with_the_model(seed):
    graph = pruned(RandomGraph(seed).built())
    design = pipeline_of(graph, "balanced" if seed % 3 else "area", FABRICS[seed % len(FABRICS)])
    check_engine(graph, design, seed, samples=12)


def fir(taps, dt=1.0):
    """In direct form, with a chain of sums."""
    s = Sketch()
    delayed, total = s.input(sint(16)), 0
    for tap in taps:
        total = s.apply(Op.IADD, total, s.apply(Op.IMUL, delayed, tap, sint(34)), sint(40))
        s.updates[older := s.state(sint(16))] = delayed
        delayed = older
    return pruned(s.graph(s.apply(Op.SHR, total, 19, sint(40)), dt=dt))


def test_a_symmetric_fir_takes_a_sample_each_clock_with_half_the_multipliers():
    design = checked(fir([round(tap * 2**19) for tap in signal.firwin(32, 0.2)]))
    assert (design.interval, design.loop) == (1, ())
    assert design.multipliers <= 16 and design.cycles <= 6


def lag(products):
    s = Sketch()
    x, value = s.input(sint(16)), (state := s.state(sint(18), 5, "level"))
    for k in range(products):
        value = s.cast(s.apply(Op.SHR, s.apply(Op.IMUL, value, 94373 + 2 * k, sint(36)), 17, sint(36)), sint(18))
    s.updates[state] = s.apply(Op.IADD, value, x, sint(18))
    return s.graph(s.updates[state])


@pytest.mark.parametrize(("products", "mhz", "interval"), [(0, 135, 1), (1, 135, 2), (3, 135, 4), (1, 80, 1)])
def test_the_interval_is_that_of_the_feedback_at_the_clock(products, mhz, interval):
    design = checked(lag(products), "balanced", dataclasses.replace(ECP5_FABRIC, mhz=mhz))
    assert design.interval == interval
    assert [step.name for step in design.loop] == ["level"] * (interval > 1)


@pytest.mark.parametrize(("factor", "bits", "multipliers"), [(7, 16, 0), (29, 16, 0), (94373, 16, 1), (94373, 30, 2)])
def test_a_product_by_a_constant_takes_multipliers_only_where_adders_cost_more(factor, bits, multipliers):
    s = Sketch()
    assert checked(s.graph(s.apply(Op.IMUL, s.input(sint(bits)), factor, sint(60)))).multipliers == multipliers


def test_what_a_few_booleans_decide_takes_no_arithmetic():
    s = Sketch()
    poles = [s.builder.apply(Op.SELECT, s.cast(24, sint(8)), s.cast(0, sint(8)), s.input(Type.BOOL)) for _ in range(3)]
    total = s.apply(Op.ISUB, s.apply(Op.IADD, poles[0], poles[1], sint(9)), poles[2], sint(9))
    assert checked(s.graph(s.apply(Op.IMUL, total, 94373, sint(30)))).profile().units == []


def test_work_on_tunables_is_off_the_path_of_a_sample():
    s = Sketch()
    x, a, b = s.input(sint(16)), s.input(sint(16), tunable=True), s.input(sint(16), tunable=True)
    gain = s.apply(Op.IMUL, s.apply(Op.IMUL, a, b, sint(16)), a, sint(16))
    design = checked(s.graph(s.apply(Op.IMUL, x, gain, sint(32))))
    assert (design.cycles, design.interval) == (2, 1) and design.tune_cycles >= 2


@pytest.mark.parametrize(("dt", "multipliers"), [(1e-3, 1), (40e-9, 2), (7e-9, 8)])
def test_the_goal_of_area_shares_multipliers_as_far_as_dt_allows(dt, multipliers):
    graph = fir([94373 + 1234 * k for k in range(8)], dt)
    design = checked(graph, "area")
    assert design.multipliers == multipliers and pipeline_of(graph).multipliers == 8
    assert design.interval == 1 or design.interval / design.mhz < dt * 1e6


def test_a_chip_with_few_multipliers_shares_them_unless_the_goal_is_speed():
    graph = fir([94373 + 1234 * k for k in range(8)])
    design = checked(graph, "balanced", small := dataclasses.replace(ECP5_FABRIC, multipliers=4))
    assert (design.multipliers, design.interval) == (4, 2)
    assert pipeline_of(graph, "speed", small).multipliers == 8


def test_a_block_with_no_inputs_runs():
    s = Sketch()
    count = s.state(sint(3), -2)
    s.updates[count] = s.apply(Op.IADD, count, 1, sint(3))
    assert checked(s.graph(count)).interval == 1


class Halved(bt.Block):
    n = bt.Input(dtype=int)
    half = bt.Output(dtype=bool)

    def step(self):
        self.half = self.n * 0.5 > 3.0


def test_a_float_is_refused_with_its_place():
    with pytest.raises(InputError, match=r"integers only.*its port u is a float\. Give --fixed auto"):
        pipeline_of(trace(bt.Gain()).graph)
    with pytest.raises(InputError, match=r"computes a float at .*test_pipeline\.py:\d+\. Give --fixed"):
        pipeline_of(trace(Halved()).graph)
