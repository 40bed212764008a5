"""A block that starts from other values than its states declare."""

import functools
from collections.abc import Mapping
from typing import Any

from bittrue.model.definition.block import Block, marked
from bittrue.model.evaluation.named_states import given_states, state_ports
from bittrue.model.tracing.plan import Plan
from bittrue.model.tracing.tracer import run_period, trace_plan


def starting_from(block: Block, dt: float | None, states: Mapping[str, Any] | None) -> Block:
    """Every trace of the copy, and the reference, starts so. A part's own reset still restores what it declares."""
    if states is None or (isinstance(states, Mapping) and not states):
        return block
    planned = functools.partial(Plan, block, run_period(block, dt))
    ports = state_ports(trace_plan(block, planned, lambda integration, rates, start, memo: start))
    return marked(block, _starts=given_states(ports, states))
