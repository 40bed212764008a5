"""The functions by name."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from bittrue.model.fixed import value
from bittrue.model.fixed.functions import algebraic, circular, exponential, remainders
from bittrue.model.fixed.functions.costs import Cost, cost_of_way
from bittrue.model.fixed.functions.curves import mp
from bittrue.model.fixed.functions.estimates import (
    MARGIN,
    TOO_PRECISE,
    Estimate,
    Goal,
    bounded,
    is_constant,
    number,
    span_of,
)
from bittrue.model.fixed.functions.ranges import behaviour
from bittrue.model.fixed.value import Fixed, TooWide
from bittrue.model.ir.builder import Builder
from bittrue.model.ir.graph import Node
from bittrue.model.ir.ports import MAX_WIDTH

_FUNCTIONS: dict[str, Callable[..., Estimate]] = {
    "div": algebraic.divide,
    "sqrt": algebraic.sqrt,
    "hypot": algebraic.hypot,
    "exp": exponential.exp,
    "tanh": exponential.tanh,
    "log": exponential.log,
    "log10": exponential.log10,
    "pow": exponential.power,
    "sin": circular.sin,
    "cos": circular.cos,
    "tan": circular.tan,
    "asin": circular.asin,
    "acos": circular.acos,
    "atan": circular.atan,
    "atan2": circular.atan2,
    "round": remainders.round_half_even,
    "floor_divide": remainders.floor_divide,
    "mod": remainders.mod,
}
_CALLED = {
    "round_half_even": "round",
    "float_floor_divide": "floor_divide",
    "float_mod": "mod",
    "mod_by_constant": "mod",
}
_ALMOST = 1 - 2.0**-20


def meaning(call: Node) -> tuple[str, tuple[float, ...]]:
    """The name of the function that a CALL computes, and the constant operands that follow its arguments."""
    return _CALLED.get(call.detail.name, call.detail.name), call.detail.constants


def approximate(
    builder: Builder, name: str, operands: Sequence[Fixed], fraction_bits: int, tolerance: float | None = None
) -> tuple[Fixed, float]:
    """The function's value, and a bound on its error for all operands in their ranges.

    The bound is below `tolerance`, which is over half a step. By default it is one step, so that a result which
    the word can hold is exact. Raises `DomainError`, or `TooWide` if words are too short for that precision.
    """
    result = _build(builder, name, _goal(fraction_bits, tolerance), *operands)
    return result.value, result.error


def cost(name: str, operands: Sequence[Fixed], fraction_bits: int, tolerance: float | None = None) -> Cost:
    """Of what `approximate` would build. It fills in no table, and reads no operand's node."""
    found = cost_of_way(_build, name, _goal(fraction_bits, tolerance), *operands)
    if found is None:
        raise TooWide(TOO_PRECISE)
    return found


def _goal(fraction_bits: int, tolerance: float | None) -> Goal:
    half_step = math.ldexp(0.5, -fraction_bits)
    slack = (2 * half_step if tolerance is None else tolerance) * _ALMOST - half_step
    if not slack > 0:
        raise ValueError(f"a tolerance of {tolerance} is no more than the rounding to {fraction_bits} fraction bits")
    return Goal(fraction_bits, slack)


def _build(builder: Builder, name: str, goal: Goal, *operands: Any) -> Estimate:
    values = behaviour(name, *map(span_of, operands)).values
    if mp.ldexp(values.farthest, goal.bits) >= 1 << MAX_WIDTH:
        raise TooWide(f"{name} gives {values}, which with {goal.bits} fraction bits needs over {MAX_WIDTH} bits")
    middle = number(builder, (values.low + values.high) / 2, goal.bits).off_by(float(values.high - values.low) / 2)
    if middle.error <= goal.half_step + goal.slack or all(map(is_constant, operands)):
        result = middle
    else:
        result = bounded(builder, _FUNCTIONS[name](builder, *operands, goal), *values)
    if result.error > (goal.half_step + goal.slack) * MARGIN:
        raise TooWide(TOO_PRECISE)
    return Estimate(value.rounded(builder, result.value, goal.bits), result.error * MARGIN)
