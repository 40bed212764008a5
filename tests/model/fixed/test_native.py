"""The search's fast runner against the bit-true model."""

import numpy as np
import pytest

from bittrue.model.evaluation.interpreter import Interpreter
from bittrue.model.fixed.search.goal import run_graph, slots_of
from bittrue.model.fixed.search.native import Native
from bittrue.model.ir.rows import cell_rows, number_rows
from bittrue.model.tracing.tracer import trace
from support.random_blocks import RandomBlock


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(2, 6))])
def test_it_gives_the_models_values_on_a_random_block(seed):
    block = RandomBlock(seed=seed, library=True)
    graph, cells = trace(block).graph, np.column_stack(list(block.stimulus().values())).astype(float)
    model = Interpreter(graph)
    expected = cell_rows(graph.outputs, [model.step(row) for row in number_rows(graph.inputs, cells)])
    np.testing.assert_array_equal(run_graph(Native(graph), graph, slots_of(graph.inputs, cells)).T, expected)
