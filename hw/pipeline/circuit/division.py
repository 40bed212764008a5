"""Integer division, toward zero."""

from bittrue.hw.pipeline.circuit.nets import Kind, Net, width_of
from bittrue.hw.pipeline.circuit.sums import Arithmetic, Sum, just


def quotient_and_remainder(nets: Arithmetic, a: Net, b: Net) -> tuple[Net, Net]:
    """The divisor is never 0."""
    (dividend, a_negative), (divisor, b_negative) = _magnitude(nets, a), _magnitude(nets, b)
    if divisor.constant:
        quotient, rest = _by_constant(nets, dividend, max(divisor.low, 1))
    else:
        quotient, rest = _restoring(nets, dividend, divisor)
    return _negated_if(nets, quotient, nets.bitwise(Kind.XOR, a_negative, b_negative)), _negated_if(
        nets, rest, a_negative
    )


def _magnitude(nets: Arithmetic, a: Net) -> tuple[Net, Net]:
    """With the Boolean that says that it is negative."""
    negative = nets.inverse(nets.at_least(a, 0))
    return nets.wrap(_negated_if(nets, a, negative), width_of(0, max(-a.low, a.high)), signed=False), negative


def _negated_if(nets: Arithmetic, a: Net, condition: Net) -> Net:
    return nets.select(nets.built(just(a) * -1), a, condition)


def _by_constant(nets: Arithmetic, dividend: Net, divisor: int) -> tuple[Net, Net]:
    """A product with the reciprocal, rounded up to the fewest bits with which no dividend comes out wrong."""
    places = 0
    while -(1 << places) % divisor * dividend.high >= 1 << places:
        places += 1
    quotient = nets.shift(nets.built(just(dividend) * -(-(1 << places) // divisor)), -places)
    if divisor.bit_count() == 1:
        return quotient, nets.bitwise(Kind.AND, dividend, nets.constant(divisor - 1))
    return quotient, nets.index(nets.built(just(dividend) - just(quotient) * divisor), divisor)


def _restoring(nets: Arithmetic, dividend: Net, divisor: Net) -> tuple[Net, Net]:
    """A subtraction and a choice for each bit."""
    quotient = rest = nets.constant(0)
    for position in reversed(range(dividend.width)):
        rest = nets.built(Sum.of([(rest, 2), (nets.bit(dividend, position), 1)]))
        difference = nets.built(just(rest) - just(divisor))
        fits = nets.at_least(difference, 0)
        rest = nets.index(nets.select(difference, rest, fits), min(divisor.high, rest.high + 1))
        quotient = nets.built(Sum.of([(quotient, 2), (fits, 1)]))
    return quotient, rest
