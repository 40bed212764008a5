"""Follows the result of a failed check through a sample, to see whether anything depends on it."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from bittrue.model.ir.arithmetic import OPERATIONS, Meaning
from bittrue.model.ir.checks import LOST_NAN, SATURATION, WRAP, Check, checks_of
from bittrue.model.ir.graph import Node
from bittrue.model.ir.ops import Number, Op, Type

_NEED_WHOLE = (Op.IDIV, Op.IREM, Op.IAND, Op.IOR, Op.IXOR, Op.SHL, Op.SHR, Op.CAST)  # a saturated infinity is not


class Fault(NamedTuple):
    """A check that failed."""

    check: Check
    node: Node
    operands: tuple[Number, ...]


class Tainted(NamedTuple):
    """A value that depends on a fault."""

    value: Any
    fault: Fault
    exact: float | None = None  # what it would be if integers had no bounds, where that is known


class CheckFailed(Exception):
    pass


def _checks(node: Node) -> tuple[Check, ...]:
    return (node.detail,) if node.op is Op.CHECK else checks_of(node.op, node.args)


def stopping(node: Node, meaning: Meaning) -> Meaning:
    """Raises CheckFailed where a check fails. Most runs have none, and so never pay for `tainting`."""
    for check in _checks(node):
        meaning = _stopping(meaning, check, is_check=node.op is Op.CHECK)
    return meaning


def _stopping(meaning: Meaning, check: Check, *, is_check: bool) -> Meaning:
    fails = check.fails

    def run(*operands: Any) -> Any:
        result = meaning(*operands)
        if fails(*operands) if is_check else fails(result, *operands):
            raise CheckFailed
        return result

    return run


def tainting(node: Node, meaning: Meaning) -> Meaning:
    """Gives a Tainted where a check fails, or where the result depends on an operand that is one."""
    if node.op is Op.SELECT:
        return _select
    checks, first = _checks(node), int(node.op is Op.CHECK)

    def run(*operands: Any) -> Any:
        for operand in operands:
            if type(operand) is Tainted:
                return _inherit(node, meaning(*map(untainted, operands)), operands, operand.fault)
        result = meaning(*operands)
        for check in checks:
            if check.fails(result, *operands[first:]):
                return Tainted(result, Fault(check, node, operands[first:]), _exact(node, operands))
        return result

    return run


def untainted(value: Any) -> Any:
    return value.value if type(value) is Tainted else value


def _select(if_true: Any, if_false: Any, condition: Any) -> Any:
    if type(condition) is not Tainted:
        return if_true if condition else if_false
    chosen = if_true if condition.value else if_false
    return chosen if type(chosen) is Tainted else _tainted(chosen, condition.fault)


def _tainted(value: Any, fault: Fault, exact: float | None = None) -> Any:
    """A NaN that comes out again was not swallowed."""
    return value if fault.check.kind == LOST_NAN and value != value else Tainted(value, fault, exact)


def _inherit(node: Node, result: Any, operands: Sequence[Any], fault: Fault) -> Any:
    if node.op in (Op.AND, Op.OR) and any(operand is (node.op is Op.OR) for operand in operands):
        return result  # the other side decides it alone
    exact = _exact(node, operands)
    # A sum that wraps back is right, and so is comparing a saturated number, as clamping it does.
    if exact == result and fault.check.kind == (SATURATION if node.type is Type.BOOL else WRAP):
        return result
    return _tainted(result, fault, exact)


def _exact(node: Node, operands: Sequence[Any]) -> float | None:
    values: list[Any] = [operand.exact if type(operand) is Tainted else operand for operand in operands]
    if None in values:
        return None
    if node.op is Op.TO_INT:
        return None if math.isnan(values[0]) else values[0] if math.isinf(values[0]) else int(values[0])
    if node.op not in OPERATIONS or not OPERATIONS[node.op].sized or node.args[0].type is not Type.INT:
        return None
    if node.op in _NEED_WHOLE and not all(map(math.isfinite, values)):
        return None
    if node.op is Op.CAST:
        return node.type.wrap(values[0])
    if node.op in (Op.SHL, Op.SHR) and not 0 <= values[1] < 128:
        return None
    exact: float = OPERATIONS[node.op].meaning(*values)
    return exact if abs(exact) < 2**128 else None
