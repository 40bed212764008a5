"""Every number of every block can be tuned, but for those that decide its structure."""

import numpy as np
import pytest
from scipy import signal

import bittrue as bt
from bittrue.host.setup.job import prepare
from bittrue.host.setup.options import RunOptions
from bittrue.host.stimuli.tuned_values import TunedValues
from bittrue.model.definition.block import with_parameters
from bittrue.model.evaluation.interpreter import Interpreter
from bittrue.model.ir.rows import number_rows
from bittrue.model.tracing.reference import Reference
from bittrue.model.tracing.tracer import trace
from support.agreement import same_bits
from support.library import DEFAULTS, MODES

COUNTS = {"inputs", "outputs", "samples", "axis", "shape", "indices", "columns", "first", "seed"}
STRUCTURAL = {bt.TransportDelay: {"delay"}, bt.ZeroPole: {"zeros", "poles"}, bt.DiscreteZeroPole: {"zeros", "poles"}}
STEPS = 24


def other_values(graph, random):
    """Rows for all tunables: the defaults, and then some of the entries moved, or made 0 or 1."""
    defaults = np.array([x for port in graph.inputs if port.tunable for x in port.default], float)
    yield defaults
    for _ in range(12):
        moved = np.where(np.isinf(defaults), np.sign(defaults) * 0.7, defaults * random.uniform(0.8, 1.2) + 0.05)
        choices = [defaults, moved, np.zeros_like(moved), np.ones_like(moved)]
        odd = min(0.15, 1 / len(defaults))
        yield np.choose(random.choice(4, len(defaults), p=[0.4 - odd, 0.6 - odd, odd, odd]), choices)


def is_valid(checks, row):
    try:
        checks.check(row)
    except bt.InputError:
        return False
    return True


def check_tuning(block):
    block = with_parameters(block, substeps=block.substeps or 2)
    traced, samples, _ = prepare(block, None, RunOptions({"tunable": "all"}))
    graph, fixed = traced.graph, set(traced.left_fixed)
    if len(getattr(block, "chains", [[]])[0]) > 1 and hasattr(block, "denominator"):  # a polynomial that is split
        fixed -= {"numerator", "denominator", "initial"}
    assert fixed <= STRUCTURAL.get(type(block), COUNTS - ({"columns"} if hasattr(block, "rows") else set()))
    if not any(port.tunable for port in graph.inputs):
        return
    checks = TunedValues(block, graph)
    rows = [row for row in other_values(graph, np.random.default_rng(0)) if is_valid(checks, row)][:5]
    assert len(rows) > 1
    inputs = [row[: -len(rows[0])] for row in number_rows(graph.inputs, samples[:STEPS])]
    numbers = list(number_rows([port for port in graph.inputs if port.tunable], np.array(rows)))
    model = Interpreter(graph)
    for row, held in zip(rows, numbers, strict=True):
        plain = Interpreter(trace(checks.block_at(row)).graph)
        model.reset()
        assert same_bits([model.step([*u, *held]) for u in inputs], [plain.step(u) for u in inputs]), row
    model.reset()
    reference = Reference(block, graph.dt, graph.inputs)
    changing = [[*u, *numbers[k * len(rows) // STEPS]] for k, u in enumerate(inputs)]
    assert same_bits(list(map(model.step, changing)), list(map(reference.step, changing)))


@pytest.mark.parametrize("name", ["discrete_pid", "lookup_table", "second_order_sections", "pulse"])
def test_a_tuned_block_gives_the_bits_of_one_with_those_parameters(name):
    check_tuning(DEFAULTS[name])


@pytest.mark.full
@pytest.mark.parametrize("block", [*DEFAULTS.values(), *MODES], ids=lambda block: type(block).__name__)
def test_so_does_every_block_in_every_mode(block):
    check_tuning(block)


def test_a_filter_is_tuned_to_another_design():
    u, (b, a) = np.sin(np.arange(40.0)), signal.butter(4, 0.4)
    block = bt.DiscreteFilter(**dict(zip(("numerator", "denominator"), signal.butter(4, 0.25), strict=True)))
    found = bt.run(block, {"u": u, "numerator": b, "denominator": a}, tunable="all")
    assert found["y"] == pytest.approx(signal.lfilter(b, a, u), abs=1e-12)
    with pytest.raises(bt.InputError, match="split into sections to keep their digits"):
        bt.run(block, {"u": u, "denominator": signal.butter(4, 0.01)[1]}, tunable="denominator")
    with pytest.raises(bt.InputError, match="cannot start with 0"):
        bt.run(bt.TransferFunction(), {"u": u, "denominator": [0.0, 1.0]}, tunable="denominator")


@pytest.mark.parametrize("block", [bt.Step(time=7.3), bt.Pulse(period=0.7, width=0.3, delay=0.2)], ids=repr)
def test_tunable_times_keep_their_samples_in_binary32(block):
    tuned, fixed = (bt.run(block, steps=400, float="binary32", tunable=tunable) for tunable in ("all", None))
    assert tuned["y"].tolist() == fixed["y"].tolist()
