"""Follows marks through each sample, to count those on which an output or the state depends."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from bittrue.model.evaluation.evaluator import Evaluator, Observer
from bittrue.model.evaluation.interpreter import Interpreter
from bittrue.model.ir.arithmetic import Meaning
from bittrue.model.ir.checks import Check
from bittrue.model.ir.graph import Graph, Node, Role
from bittrue.model.ir.ops import Op

MARKS = STATE, TRANSITION, WHERE = "state", "transition", "where"  # the kinds of their checks


class _Marked(NamedTuple):
    value: Any
    bits: int  # two for each mark that it depends on: its condition failed, and it held


class Counting(Interpreter):
    """Only the side of a select that is taken passes its marks on."""

    def __init__(self, graph: Graph) -> None:
        # Margins, and the test of an integration's stability, compute what the block itself may not.
        kept = (one for one in graph.monitors if not one.requirement or one.requirement.role is Role.VERDICT)
        graph = dataclasses.replace(graph, monitors=tuple(one for one in kept if one.integration is None))
        self._positions: dict[Check, int] = {}
        self._samples = Counter[int]()  # by their bits
        super().__init__(graph, self._observe)

    def count(self, mark: Check, held: bool) -> int:
        """The samples in which its condition was so, and that mattered."""
        if mark not in self._positions:
            return 0
        return sum(count for bits, count in self._samples.items() if bits >> (self._positions[mark] + held) & 1)

    def _evaluator(self, observer: Observer | None) -> Evaluator:
        run = super()._evaluator(observer)

        def counted(leaves: Sequence[Any]) -> list[Any]:
            values, bits = _apart(run(leaves))
            self._samples[bits] += 1
            return values

        return counted

    def _observe(self, node: Node, meaning: Meaning) -> Meaning:
        op, is_mark = node.op, node.op is Op.CHECK and node.detail.kind in MARKS
        position = self._positions.setdefault(node.detail, 2 * len(self._positions)) if is_mark else 0

        def run(*operands: Any) -> Any:
            if not is_mark and _Marked not in map(type, operands):
                return meaning(*operands)
            values, bits = _apart(operands)
            if op is Op.SELECT:
                _, bits = _apart([operands[0 if values[2] else 1], operands[2]])
            elif op is Op.CHECK or (op is Op.AND and not values[0]):  # which guards its second operand
                _, bits = _apart(operands[:1])
            if is_mark:
                bits |= 1 << (position + bool(values[1]))
            return _Marked(meaning(*values), bits)

        return run


def _apart(operands: Sequence[Any]) -> tuple[list[Any], int]:
    values, bits = list(operands), 0
    for k, operand in enumerate(operands):
        if type(operand) is _Marked:
            values[k] = operand.value
            bits |= operand.bits
    return values, bits
