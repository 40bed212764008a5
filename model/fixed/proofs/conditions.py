"""The cases in which a condition can hold."""

import functools
import itertools
from collections.abc import Mapping

from bittrue.model.fixed.equations.sheet import Kind, Literal, Value
from bittrue.model.ir.arithmetic import OPERATIONS
from bittrue.model.ir.ops import Op

_MOST_ATOMS = 4  # comparisons in a condition whose cases are tried one by one


@functools.lru_cache(maxsize=4096)
def settings_of(literals: tuple[Literal, ...]) -> list[tuple[Literal, ...]]:
    """Settings of the comparisons in the conditions, of which one holds whenever the literals do."""
    certain: dict[Literal, None] = {}
    doubtful, pending = [], list(literals)
    while pending:
        condition, truth = pending.pop()
        if condition.kind is not Kind.LOGIC:
            certain[condition, truth] = None
        elif condition.detail is Op.NOT:
            pending.append((condition.args[0], not truth))
        elif condition.detail is (Op.AND if truth else Op.OR):
            pending += [(arg, truth) for arg in condition.args]
        else:
            doubtful.append((condition, truth))
    atoms, unread = dict[Value, None](), [condition for condition, _ in doubtful]
    for _ in range(8 * _MOST_ATOMS):
        if unread and unread[-1].kind is Kind.LOGIC:
            unread += unread.pop().args
        elif unread:
            atoms[unread.pop()] = None
    if unread or len(atoms) > _MOST_ATOMS:
        return [tuple(certain)]
    cases = (dict(zip(atoms, truths, strict=True)) for truths in itertools.product((False, True), repeat=len(atoms)))
    return [(*certain, *case.items()) for case in cases if all(_holds(c, case) == truth for c, truth in doubtful)]


def _holds(condition: Value, atoms: Mapping[Value, bool]) -> bool:
    if condition in atoms:
        return atoms[condition]
    return bool(OPERATIONS[condition.detail].meaning(*(_holds(arg, atoms) for arg in condition.args)))
