"""A block's graph with its parameters as inputs, which shows where the constants of its own graph come from."""

import functools
import warnings

import numpy as np

from bittrue.base.errors import BittrueError
from bittrue.model.definition.block import Block, parameter_values
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.graph import Graph, reachable
from bittrue.model.tracing.plan import Plan
from bittrue.model.tracing.substeps import DefaultSolver
from bittrue.model.tracing.tracer import trace_plan
from bittrue.model.tracing.tunable_choice import with_tunables
from bittrue.model.tracing.tunables import ALL, Signals

_MOST_ELEMENTS = 64  # a larger array is a table, whose entries need no names
_MOST_NODES = 100_000  # in all attempts: each parameter that decides structure costs one more


class _TooCostly(Exception):
    pass


def trace_parameters(block: Block, own: Graph) -> Graph | None:
    """In binary64. It is not checked, so it must not be run. None if the block is too large, or will not have it."""
    attempts = iter(range(_MOST_NODES // (len(reachable(own.roots)) + 100)))
    solver = DefaultSolver(block, own.dt)

    def attempt(tuning: Signals) -> Graph:
        if next(attempts, None) is None:
            raise _TooCostly
        return trace_plan(block, functools.partial(Plan, block, own.dt, tuning=tuning), solver)

    try:
        with warnings.catch_warnings(action="ignore"):
            blocks = Plan(block, own.dt).blocks
            tables = [
                ".".join((*path, name))
                for path, part in blocks.items()
                for name, value in parameter_values(part).items()
                if isinstance(value, np.ndarray | tuple) and np.size(np.array(value, object)) > _MOST_ELEMENTS
            ]
            names = [ALL, *(port.name for port in own.inputs if port.tunable)]
            return with_tunables(names, lambda some, but: Signals(some, BINARY64, blocks, [*but, *tables]), attempt)[0]
    except (BittrueError, _TooCostly):
        return None
