"""Simulink's Switch ignores its threshold where its control is Boolean, also if that has passed a delay or a mux."""

from collections import defaultdict

from bittrue.blocks import delays, logic, routing
from bittrue.model.definition.block import with_parameters
from bittrue.simulink.importer.netlist import Netlist, Part, RootInput, wire_of

_CONDITIONS = logic.RelationalOperator, logic.LogicalOperator, logic.Trigger
# These keep their data's type there, and give floats here.
_CARRIERS = (
    delays.UnitDelay, delays.Delay, delays.ZeroOrderHold, logic.Switch, logic.Merge,
    routing.Mux, routing.Demux, routing.Selector, routing.Reshape, routing.Concatenate, routing.Transpose,
)  # fmt: skip


def _data(part: Part) -> list[Part | RootInput]:
    """The sources whose type it takes."""
    block, inputs = part.block, part.inputs
    if isinstance(block, logic.Switch):
        inputs = inputs[::2]
    elif isinstance(block, logic.Merge):
        inputs = inputs[: block.inputs]
    return [wire_of(signal).source for signal in inputs] if isinstance(block, _CARRIERS) else []


def settle_switches(netlist: Netlist) -> None:
    carriers: dict[Part | RootInput, list[Part]] = defaultdict(list)
    for part in netlist.parts:
        for source in _data(part):
            carriers[source].append(part)
    pending: list[Part | RootInput] = [port for port in netlist.inputs if port.declaration.dtype is bool]
    pending += (part for part in netlist.parts if part.boolean or isinstance(part.block, _CONDITIONS))
    boolean = set(pending)
    while pending:
        for part in carriers[pending.pop()]:
            if part not in boolean and boolean.issuperset(_data(part)):
                boolean.add(part)
                pending.append(part)
    for part in netlist.parts:
        if isinstance(part.block, logic.Switch) and wire_of(part.inputs[1]).source in boolean:
            part.block = with_parameters(part.block, criterion="!=", threshold=0.0)
