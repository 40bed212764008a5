"""What the functions share: facts about the current format, exact steps, and polynomials."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from bittrue.model.ir.ops import Type
from bittrue.model.signals import scalars
from bittrue.model.signals.primitives import where
from bittrue.model.signals.signal import Signal, as_signal, data_of

T = TypeVar("T")


def for_format(versions: Mapping[int, T]) -> T:
    return versions[scalars.current_format().width]


def digits() -> int:
    """The bits in a mantissa, with the hidden one."""
    return scalars.current_format().fraction_bits + 1


def largest() -> float:
    """The largest finite number. Comparing with it spares a PLC the making of an infinity."""
    return scalars.current_format().largest


def in_format(number: float) -> Signal:
    """A constant whose arithmetic rounds to the current format, where a plain number's would round to binary64."""
    return Signal(scalars.node_of(number) if scalars.active_builder() else number)


def is_float(x: Signal) -> bool:
    return scalars.type_of(data_of(x)) is Type.FLOAT


def nearest_multiple(unrounded: Signal, step: float = 1.0) -> Signal:
    """`step` is a power of two, and the number is below 2**(digits - 2) steps."""
    shift = 1.5 * 2.0 ** (digits() - 1) * step
    return (unrounded + shift) - shift


def upper_half(x: Signal) -> Signal:
    """x rounded to half its digits (Veltkamp's split). Products of such halves, and of what they leave, are exact."""
    spread = x * (2.0 ** ((digits() + 1) // 2) + 1.0)
    return spread - (spread - x)


def sum_and_error(base: Signal | float, addend: Signal) -> tuple[Signal, Signal]:
    """The rounded sum, and exactly what it lost. `base` is the larger, or a multiple of the last place of `addend`."""
    total = base + addend
    return total, (base - total) + addend


def product_and_error(a: Signal, b: Signal) -> tuple[Signal, Signal]:
    """The rounded product, and exactly what it lost (Dekker's product)."""
    a_head, b_head = upper_half(a), upper_half(b)
    a_tail, b_tail = a - a_head, b - b_head
    product = a * b
    return product, (a_head * b_head - product) + a_head * b_tail + a_tail * b_head + a_tail * b_tail


def negated_if(negative: Signal, unsigned: Signal) -> Signal:
    return where(negative, -unsigned, unsigned)


def with_sign_of(x: Signal, magnitude: Signal | float) -> Signal:
    """Completes an odd function. A zero or NaN in x passes unchanged."""
    return where(abs(x) > 0.0, negated_if(x < 0.0, as_signal(magnitude)), x)


def polynomial(x: Signal, versions: Mapping[int, Sequence[float]]) -> Signal:
    """By Estrin's scheme, whose independent products keep a pipelined multiplier busy."""
    terms = [as_signal(coefficient) for coefficient in for_format(versions)]
    power = x
    while len(terms) > 1:
        terms = [terms[k] + power * terms[k + 1] if k + 1 < len(terms) else terms[k] for k in range(0, len(terms), 2)]
        power = power * power
    return terms[0]
