"""Python's integers that are floats here: a state or loop value that starts as a plain 1, a power, a wide literal.

A float holds them exactly up to its last digit. Beyond that only a remainder or a quotient makes the loss matter.
"""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from bittrue.model.ir.checks import WRAP, Check
from bittrue.model.ir.graph import Node
from bittrue.model.ir.ops import Op, Type
from bittrue.model.signals import scalars
from bittrue.model.signals.scalars import Element
from bittrue.model.signals.signal import Signal, SignalLike, as_signal, data_of, elements_of

_KEEP_WHOLE = {Op.ADD: 2, Op.SUB: 2, Op.MUL: 2, Op.NEG: 1, Op.ABS: 1, Op.SELECT: 2, Op.CHECK: 1}  # operands that count


def are_plain_integers(value: Any) -> bool:
    if isinstance(value, list | tuple | range):
        return all(map(are_plain_integers, value))
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "iu"
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def mark(value: SignalLike) -> Signal:
    if builder := scalars.active_builder():
        builder.integers.update(e for e in elements_of(value) if isinstance(e, Node) and e.op is not Op.CONST)
    return as_signal(value)


def note_update(held: Signal, update: SignalLike) -> None:
    """A state or a loop's value that is given a float is one from then on, in Python too."""
    builder = scalars.active_builder()
    if builder and not builder.integers.isdisjoint(elements_of(held)) and _sources(elements_of(update)) is None:
        builder.integers.difference_update(elements_of(held))


def exactly(result: Signal, x: Signal, y: Signal) -> Signal:
    """The remainder or quotient of two scalars, checked if Python would compute it on integers."""
    builder = scalars.active_builder()
    if not builder or not (sources := _sources([data_of(x), data_of(y)])):
        return result
    integers, digits = builder.integers, builder.fmt.fraction_bits + 1
    marked = sources & integers  # a later assignment may still show one of them to be a float
    check = Check(
        WRAP,
        lambda result, x, _: max(abs(result), abs(x)) >= 2**digits and marked <= integers,
        f"an integer that is held in a float passes {digits} bits and loses digits",
        "the division of {} by {}",
        "keep it smaller, as by taking the remainder of each factor first",
    )
    return mark(Signal(scalars.checked(check, data_of(result), data_of(x), data_of(y))))


def _sources(elements: Iterable[Element]) -> set[Node] | None:
    """The integers that they are made from, or None if anything else goes into them."""
    integers = scalars.require_builder().integers
    found: set[Node] = set()
    seen: set[Node] = set()
    pending = list(elements)
    while pending:
        node = pending.pop()
        if not isinstance(node, Node) or node.op is Op.CONST:
            if not float(node.detail if isinstance(node, Node) else node).is_integer():
                return None
        elif node in integers or node.type is not Type.FLOAT or node.op is Op.TO_FLOAT:
            found.add(node)
        elif node not in seen:
            seen.add(node)
            if node.op is Op.TABLE and all(float(value).is_integer() for value in node.detail.values):
                found.add(node)
            elif node.op is Op.CALL and node.detail.name == "pow":
                pending += node.args
            elif node.op in _KEEP_WHOLE:
                pending += node.args[: _KEEP_WHOLE[node.op]]
            else:
                return None
    return found
