"""An operation of the graph, in its user's terms."""

import linecache
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bittrue.host
from bittrue.host.legs.model_legs import MODEL
from bittrue.host.results.findings import Cause
from bittrue.model.evaluation.faults import Fault
from bittrue.model.ir.arithmetic import OPERATIONS
from bittrue.model.ir.graph import Node
from bittrue.model.ir.ops import Op

_HOST = Path(bittrue.host.__file__).parent


def operation_name(node: Node) -> str:
    return str(node.detail.name) if node.op is Op.CALL else "loop" if node.op is Op.RESULT else node.op.name.lower()


def _expression(node: Node, operands: Sequence[Any]) -> str:
    shown = ["?" if operand is None else repr(operand) for operand in operands]
    match node.op:
        case Op.INPUT:
            return f"the input {node.detail}"
        case Op.STATE:
            return f"the state {node.detail}, as the last sample left it"
        case Op.CONST:
            return "a constant"
        case Op.RESULT:
            return "the result of a loop"
        case Op.TABLE | Op.LOAD:
            return f"{node.detail.name}[{shown[0]}]"
        case Op.SELECT:
            return f"where({', '.join([shown[2], *shown[:2]])})"
    if node.op in OPERATIONS and (sign := OPERATIONS[node.op].sign):
        return f" {sign} ".join(shown)
    return f"{operation_name(node)}({', '.join(shown)})"


def cause_of(fault: Fault, sample: int) -> Cause:
    check, node, operands = fault
    expression = check.expression.format(*map(repr, operands))
    words = {"opening": check.trouble, "expression": expression, "closing": f"; {check.remedy}"}
    return cause_at(node, operands, kind=check.kind, leg=MODEL, sample=sample, **words)


def cause_at(
    node: Node,
    operands: Sequence[Any],
    *,
    kind: str,
    leg: str,
    sample: int,
    opening: str,
    closing: str = "",
    expression: str = "",
) -> Cause:
    """Its message is the opening, the operation, the closing, and then the user's line."""
    named = f"{node.name} = " if node.name and node.args else ""
    message = f"{opening} at sample {sample}, in {expression or named + _expression(node, operands)}{closing}"
    if part := ".".join(getattr(node.source, "part", ())):  # a library block's line is the same for all of its kind
        message += f"\n  in the part {part}"
    # Work that bittrue adds to a block has the line that started the tracing.
    source = node.source if node.source and not Path(node.source.file).is_relative_to(_HOST) else None
    code = linecache.getline(*source).strip() if source else None
    if source:
        message += f"\n  at {source.file}, line {source.line}" + (f":\n    {code}" if code else "")
    elif node.args:
        message += "\n  in work that bittrue adds to the block, such as its integration"
    file, line = source or (None, None)
    numbers = tuple(operand for operand in operands if not isinstance(operand, list))
    return Cause(kind, leg, sample, message, operation_name(node), numbers, node.name, file, line, code, part or None)
