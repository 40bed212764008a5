"""Static timing of a routed design from nextpnr's SDF file, with bounds for the arcs that nextpnr leaves out."""

import graphlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bittrue.base.errors import ToolError


class DelayBound(NamedTuple):
    """The least that a kind of cell is taken to need, in picoseconds."""

    cells: str  # a pattern for nextpnr's types
    setup: int = 0  # of every input
    clock_to_output: int = 0
    through: int = 0  # to every output, from each input that matches `unclocked`
    unclocked: str = ".*"


BOUNDS = (
    # Gowin. The RAMs' figures are the GW1N-9C's slowest grade, in the vendor's tables as Apicula has them.
    DelayBound(r"(SP|SDP|DP|p?ROM)(X9)?B?", setup=440, clock_to_output=4330),
    DelayBound(r"RAM16SDP\d", setup=60, clock_to_output=500, through=360, unclocked="RAD.*"),
    # Those tables have no multipliers. The GW2A's data sheet gives 2.4 ns from an input register to the output. This
    # is twice that for the GW1N, whose RAM is 1.7 times as slow, and twice again for inputs that have no register.
    DelayBound(r"MULT(9X9|18X18)", through=9600),
    # iCE40, where nextpnr puts 0.1 ns. These are the UP5K's worst, in the vendor's tables as IceStorm has them.
    DelayBound("ICESTORM_(SP)?RAM", setup=520),
    DelayBound("ICESTORM_DSP", setup=6510, clock_to_output=2120),
    DelayBound("ICESTORM_DSP_UNREGISTERED", setup=6510, clock_to_output=11_240, through=11_240),
)

_CLOCK = re.compile(r"[RW]?CLK[AB\d]?|CLOCK|WCK")
_OFF_THE_CLOCK = re.compile(r"[IOT]+BUF|SB_IO|TRELLIS_IO|.*PLL.*|S?GSR")  # the pins are asynchronous to it
_WORST = r"\([^:]*:[^:]*:(-?[\d.]+)\)"
_WIRE = re.compile(rf"\(INTERCONNECT (\S+)/(\S+) (\S+)/(\S+) {_WORST} {_WORST}")
_ARC = re.compile(rf"\(IOPATH (\S+) (\S+) {_WORST} {_WORST}")
_SETUP = re.compile(rf"\(SETUPHOLD \(posedge (\S+)\) \(\w+ \S+\) {_WORST}")

Pin = tuple[str, str]  # a cell's name, and its port's


@dataclass
class _TimedCell:
    kind: str
    arcs: dict[tuple[str, str], float]
    setups: dict[str, float]
    inputs: set[str] = field(default_factory=set)
    outputs: set[str] = field(default_factory=set)
    launches: dict[str, float] = field(default_factory=dict)  # from the clock to each output that is a register's
    clock_delay: float = 0.0


def fmax_mhz(sdf: str, netlist: Mapping[str, Any], *, bounded: bool = True) -> float:
    """Of the one clock. `netlist` is Yosys's JSON. Without `bounded`, this is the figure that nextpnr gives."""
    cells = dict(_cells(sdf))
    before: dict[Pin, list[tuple[Pin, float]]] = defaultdict(list)
    for driver, output, user, port, *delays in _WIRE.findall(sdf.replace("\\", "")):
        delay = max(map(float, delays))
        cells[driver].outputs.add(output)
        if _CLOCK.fullmatch(port):
            cells[user].clock_delay = max(cells[user].clock_delay, delay)
        else:
            cells[user].inputs.add(port)
            before[user, port].append(((driver, output), delay))
    if bounded:
        _add_lut_arcs(cells.values())
        for name in _unregistered_multipliers(netlist):
            cells[f"{name}_DSP"].kind += "_UNREGISTERED"
    arrival: dict[Pin, float] = {}
    for name, cell in cells.items():
        if bounded:
            _add_bounds(cell)
        arrival |= {(name, output): cell.clock_delay + delay for output, delay in cell.launches.items()}
        for (port, output), delay in cell.arcs.items():
            before[name, output].append(((name, port), delay))

    for pin in graphlib.TopologicalSorter({pin: [p for p, _ in ways] for pin, ways in before.items()}).static_order():
        if times := [arrival[source] + delay for source, delay in before.get(pin, ()) if source in arrival]:
            arrival[pin] = max(*times, arrival.get(pin, 0.0))
    if bounded:
        _refuse_gaps(cells, arrival)
    return 1e6 / max(
        arrival[name, port] + setup - cell.clock_delay
        for name, cell in cells.items()
        for port, setup in cell.setups.items()
        if (name, port) in arrival
    )


def _cells(sdf: str) -> Iterator[tuple[str, _TimedCell]]:
    for text in sdf.split("(CELLTYPE ")[2:]:  # the first is the whole design
        head = re.match(r'"(.*)"\)\s*\(INSTANCE (.*)\)', text := text.replace("\\", ""))
        assert head
        cell = _TimedCell(head[1], {}, {port: float(time) for port, time in _SETUP.findall(text)})
        for port, output, *delays in _ARC.findall(text):
            if _CLOCK.fullmatch(port):
                cell.launches[output] = max(map(float, delays))
            else:
                cell.arcs[port, output] = max(map(float, delays))
        yield head[2], cell


def _add_lut_arcs(cells: Collection[_TimedCell]) -> None:
    """nextpnr times only some of Gowin's LUT4s, and no smaller LUT. On the chip, each is a LUT4."""
    known = {ends: delay for cell in cells if cell.kind == "LUT4" for ends, delay in cell.arcs.items()}
    for cell in cells:
        if re.fullmatch("LUT[1-4]", cell.kind):
            cell.arcs = known


def _unregistered_multipliers(netlist: Mapping[str, Any]) -> Iterator[str]:
    for module in netlist["modules"].values():
        for name, cell in module["cells"].items():
            if cell["type"] == "SB_MAC16":
                halves = (cell["parameters"].get(f"{half}OUTPUT_SELECT", "0") for half in ("TOP", "BOT"))
                if any(int(selected, 2) != 1 for selected in halves):
                    yield name


def _add_bounds(cell: _TimedCell) -> None:
    for bound in BOUNDS:
        if not re.fullmatch(bound.cells, cell.kind):
            continue
        for port in cell.inputs:
            if bound.through and re.fullmatch(bound.unclocked, port):
                cell.arcs |= {(port, out): max(bound.through, cell.arcs.get((port, out), 0)) for out in cell.outputs}
            if bound.setup:
                cell.setups[port] = max(bound.setup, cell.setups.get(port, 0))
        if bound.clock_to_output:
            cell.launches = {out: max(bound.clock_to_output, cell.launches.get(out, 0)) for out in cell.outputs}


def _refuse_gaps(cells: Mapping[str, _TimedCell], arrival: Mapping[Pin, float]) -> None:
    """Every path that reaches a cell must go on or be checked there, and every register must start one."""
    for name, cell in cells.items():
        untimed = {port for port in cell.inputs if (name, port) in arrival} - {*cell.setups, *(a for a, _ in cell.arcs)}
        if cell.kind == "ICESTORM_LC" and "COUT" not in cell.outputs:
            untimed.discard("CIN")  # which feeds nothing else
        if cell.setups and cell.launches:
            untimed |= cell.outputs - {*cell.launches, *(output for _, output in cell.arcs)}
        if untimed and (cell.outputs or cell.clock_delay) and not _OFF_THE_CLOCK.fullmatch(cell.kind):
            raise ToolError(
                f"nextpnr has no delay for the pin {min(untimed)} of a {cell.kind}, and bittrue has no bound for it, "
                "so no clock can be trusted. The tools of bittrue's boards extra are known to work"
            )
