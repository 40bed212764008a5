"""The pipelined machines that a graph can be given: which units there are, and which of them share a lane."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bittrue.hw.schedule.description import Lane, Machine, UnitKind
from bittrue.hw.units import simple
from bittrue.hw.units.actions import READS, WRITES, Action, Transfer
from bittrue.hw.units.adder import Adder
from bittrue.hw.units.converter import Converter
from bittrue.hw.units.divider import Divider, NarrowDivider
from bittrue.hw.units.multiplier import IntegerMultiplier, Multiplier
from bittrue.hw.units.unit import Unit
from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.ops import Op

_RAM_DELAY = 2  # a block RAM, and a register after it

Layout = Mapping[str, str]  # the lanes of units by their names; all others share the general one

ONE_LANE: Layout = {}
TWO_LANES: Layout = dict.fromkeys(("multiplier", "divider", "int_multiplier", "shifter"), "multiply")
CROSSED_LANES: Layout = {**TWO_LANES, "comparator": "multiply", "logic": "logic"}
THREE_LANES: Layout = {**TWO_LANES, "adder": "add", "bitwise": "add", "outputs": "write", "logic": "logic"}
OWN_LANES: Layout = {**THREE_LANES, "divider": "divide", "comparator": "compare", "tables": "look_up", "inputs": "read"}


@dataclass(frozen=True)
class Ports:
    """The delays are those of whatever converts the ports' words outside the core."""

    read_delay: int = 0
    write_delay: int = -1  # an output register takes its word in the very row
    direct_inputs: int = 0  # how many limbs, if the core takes a sample's all at once
    tunables: bool = False  # which are never taken so


def pipelined_machine(
    fmt: FloatFormat,
    layout: Layout = THREE_LANES,
    ports: Ports = Ports(),
    *,
    copies: Mapping[str, int] | None = None,
    narrow_divider: bool = False,
) -> Machine:
    """`copies` has the number of some units, by name. Each further one has a lane to itself."""
    units = _units(fmt, ports, narrow_divider)
    members: dict[str, list[UnitKind]] = {}
    for unit in units:
        members.setdefault(layout.get(unit.name, "general"), []).append(unit)
    for unit in units:
        for number in range(2, (copies or {}).get(unit.name, 1) + 1):
            members[f"{unit.name}_{number}_lane"] = [dataclasses.replace(unit, name=f"{unit.name}_{number}")]
    for element in range(ports.direct_inputs):
        members[f"input_{element}"] = [UnitKind(f"input_{element}", READS, -1)]
    lanes = tuple(Lane(name, tuple(own), boolean=name == "logic") for name, own in members.items())
    return Machine(fmt, lanes, direct_inputs=ports.direct_inputs)


def _units(fmt: FloatFormat, ports: Ports, narrow_divider: bool) -> list[UnitKind]:
    def kind(name: str, circuit: type[Unit], actions: Sequence[Action] = ()) -> UnitKind:
        return UnitKind(name, tuple(actions or circuit.OPS), *circuit.timing(fmt), circuit)

    return [
        kind("adder", Adder),
        kind("multiplier", Multiplier),
        kind("divider", NarrowDivider if narrow_divider else Divider),
        kind("int_multiplier", IntegerMultiplier),
        kind("comparator", simple.SimpleUnit, (*simple.FLOAT_TESTS, *simple.INTEGER_TESTS)),
        kind("selector", simple.SimpleUnit, simple.MOVES),
        kind("integers", simple.IntegerUnit),
        kind("logic", simple.SimpleUnit, simple.LOGIC),
        kind("converter", Converter),
        UnitKind("tables", (Op.TABLE,), _RAM_DELAY),
        UnitKind("memory", (Op.LOAD, Transfer.STORE), _RAM_DELAY),
        *([UnitKind("inputs", READS, ports.read_delay)] if ports.tunables or not ports.direct_inputs else []),
        UnitKind("outputs", WRITES, ports.write_delay),
        kind("bitwise", simple.SimpleUnit, simple.BITWISE),
        kind("shifter", simple.Shifter),
    ]
