"""Simulink's inherited sample times, which follow the signals. A part of ours inherits only from its diagram."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable
from fractions import Fraction

from bittrue.base.errors import InputError
from bittrue.model.definition.block import with_parameters
from bittrue.simulink.importer.findings import Findings
from bittrue.simulink.importer.netlist import CONSTANT, CONTINUOUS, Netlist, Part, Rate, Signal, wire_of


def common_period(periods: Iterable[float]) -> float:
    """The longest of which all are whole multiples, as far as they are simple fractions of each other."""
    first, *others = sorted(set(periods))
    ratios = [Fraction(other / first).limit_denominator(10**6) for other in others]
    parts = math.lcm(*(ratio.denominator for ratio in ratios))
    return first if parts == 1 else float(f"{first / min(parts, 10**18):.15g}")


def _joined(rates: Iterable[Rate]) -> Rate:
    """What a block between these runs at. Constants decide nothing."""
    known = [rate for rate in rates if rate is not None and rate != CONSTANT]
    return None if not known else CONTINUOUS if CONTINUOUS in known else common_period(known)


def _parts(signals: Iterable[Signal]) -> list[Part]:
    return [source for signal in signals if isinstance(source := wire_of(signal).source, Part)]


def settle_rates(netlist: Netlist, findings: Findings) -> None:
    """Forward from the known rates, then backward, and then forward again; what remains runs at every step."""
    sources = {part: _parts(part.inputs) for part in netlist.parts}
    rates = {part: part.rate for part in netlist.parts}
    callers: dict[Part, list[Part]] = {}  # the conditions of the nearest subsystem that has any
    open_parts = []
    for part in (part for part in netlist.parts if part.rate is None):
        scope = next((scope for scope in reversed(part.scope.lineage) if scope.kind or scope.sample_time), None)
        if scope and scope.sample_time:
            rates[part] = scope.sample_time
            continue
        if scope:
            callers[part] = _parts([scope.gates["enable"]])
            sources[part] = sources[part] if scope.kind == "enabled" else callers[part]
        open_parts.append(part)
    readers: dict[Part, list[Part]] = defaultdict(list)
    for part in netlist.parts:
        for source in _parts(part.inputs):
            readers[source].append(part)

    def spread(parts: list[Part], neighbours: dict[Part, list[Part]]) -> list[Part]:
        """Returns those that still have no rate."""
        followers = defaultdict(list)
        for part in parts:
            for neighbour in neighbours.get(part, ()):
                followers[neighbour].append(part)
        pending = deque(parts)
        while pending:
            part = pending.popleft()
            rate = _joined([rates[part], *(rates[neighbour] for neighbour in neighbours.get(part, ()))])
            if rate != rates[part]:
                rates[part] = rate
                pending += followers[part]
        return [part for part in parts if rates[part] is None]

    forward = {part: own for part, own in sources.items() if not part.follows_output}
    unknown = spread(open_parts, forward)
    unknown = spread(unknown, {part: callers[part] + sources[part] if part in callers else [] for part in unknown})
    for neighbours in (readers, sources, readers):
        unknown = spread(unknown, neighbours)
    for part in netlist.parts:
        rate = None if part.scope.triggered else rates[part]
        period = rate if rate != CONSTANT else None
        try:
            if part.remake:
                part.block = part.remake(_joined(rates[source] for source in _parts(part.inputs)), period)
            elif part.timed and period and period != _period_around(part):
                part.block = with_parameters(part.block, sample_time=period)
        except InputError as error:
            findings.problem(part.path, str(error))


def _period_around(part: Part) -> float:
    """That of the subsystem which it stands in, for a block that would hold there anyway."""
    return next((scope.sample_time for scope in reversed(part.scope.lineage) if scope.sample_time), 0.0)
