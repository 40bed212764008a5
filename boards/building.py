"""Bitstreams, kept by content; and projects for the vendors' own tools."""

import functools
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bittrue.base import cache
from bittrue.base.errors import InputError
from bittrue.base.sources import code_digest
from bittrue.boards.board import Board, new_platform
from bittrue.boards.chips import Chip, chip_of
from bittrue.boards.clocks import ClockSetting, clocks
from bittrue.boards.deadline import Deadline
from bittrue.boards.fitting import first_clock, fit, in_time, usable_clocks
from bittrue.boards.flow import NETLIST, OpenFlow, write_sources
from bittrue.hw import gateware as cores
from bittrue.hw.gateware import INSTRUCTION_SET, LOADABLE, Gateware
from bittrue.hw.link.frames import Identity
from bittrue.hw.schedule.goals import AREA, BALANCED, FAST, PIPELINE, SMALL, SPEED
from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.graph import Graph

_FACTS = "facts.json"


@dataclass(frozen=True)
class BuildRequest:
    """What to build. A loadable core has no `graph`; otherwise no `machine` and no `goal` mean what fits."""

    board: Board
    fmt: FloatFormat
    baud: int
    graph: Graph | None = None
    design_hash: bytes = INSTRUCTION_SET
    machine: str | None = None
    clock_mhz: float | None = None
    goal: str | None = None
    deadline: Deadline | None = None
    pipeline_first: bool = False  # with no `machine`

    @functools.cached_property
    def chip(self) -> Chip:
        return chip_of(new_platform(self.board))

    @property
    def choices(self) -> list[tuple[str, str]]:
        """The machines to try in turn, each with its goal."""
        if self.graph is None or self.machine == SMALL:
            return [(SMALL if self.graph else LOADABLE, AREA)]
        pipeline = [(PIPELINE, self.goal or BALANCED)] if self.pipeline_first else []
        if self.machine == PIPELINE:
            return [(PIPELINE, self.goal or BALANCED)]
        fast = [(FAST, goal) for goal in ([self.goal] if self.goal else [BALANCED, AREA])]
        if self.machine or self.goal in (SPEED, BALANCED):
            return [*pipeline, *fast]
        return [*pipeline, *(fast if self.fmt.width in self.chip.fast_formats else []), (SMALL, AREA)]

    def identity(self, products: "Products") -> Identity:
        """What a board that runs the products says of its core."""
        machine, goal = products.facts["machine"], products.facts["optimize"] or ""
        return Identity(self.design_hash, self.board.name, machine, goal, self.fmt.width)

    def gateware(self, machine: str, goal: str) -> Gateware:
        if self.graph is None:
            return cores.loadable(self.fmt, self.chip.memories, self.chip.data_style)
        possible = usable_clocks(clocks(new_platform(self.board), self.chip), self.baud, self.clock_mhz)
        fabric = self.chip.fabric_at(first_clock(self.chip, machine, possible).mhz)
        return cores.dedicated(self.graph, self.design_hash, machine, goal, fabric)


@dataclass(frozen=True)
class Products:
    facts: dict[str, Any]
    files: dict[str, bytes]
    bitstream: str | None  # among the files


def products_of(request: BuildRequest) -> Products:
    platform = new_platform(request.board)
    if not platform.default_clk:
        raise InputError(f"the platform of {request.board.name} has no default clock")
    usable = usable_clocks(clocks(platform, request.chip), request.baud, request.clock_mhz)
    choices, slowest = _in_time(request, usable)
    if not request.chip.open_flow:
        return _project(request, request.gateware(*choices[0]), usable)
    flow = OpenFlow(request.board, request.chip)

    def build(scratch: Path) -> Path:
        folder, candidates = scratch / "work", [functools.partial(request.gateware, *one) for one in choices]
        fitted = fit(flow, request.chip, candidates, usable, request.baud, folder, request.deadline)
        bitstream, routed = flow.pack(folder), fitted.routed
        facts = _facts(request, fitted.gateware, fitted.clock.mhz) | {"fmax_mhz": round(routed.fmax_mhz, 2)}
        facts |= {"used": routed.used, "available": routed.available, "tools": [tool.version for tool in flow.tools]}
        with zipfile.ZipFile(scratch / "products.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(_FACTS, json.dumps({"facts": facts, "bitstream": bitstream.name}))
            for path in (bitstream, folder / NETLIST, folder / flow.log_name):
                archive.write(path, path.name)
        return scratch / "products.zip"

    pins = [platform.resources, platform.connectors, *(getattr(platform, fact, 0) for fact in ("package", "speed"))]
    wanted = [
        request.board.name,
        request.board.uart,
        request.chip,
        request.fmt,
        request.design_hash,
        choices,
        slowest,
        request.baud,
        usable,
        request.graph and (PIPELINE, AREA) in choices and request.graph.dt,  # which decides how far it shares
    ]
    code = code_digest(__name__, "amaranth", "amaranth-boards")
    key = cache.digest([repr([pins, wanted]), *(tool.version for tool in flow.tools), code])
    with zipfile.ZipFile(cache.cached(f"bitstream-{key}.zip", build)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    return Products(files=files, **json.loads(files.pop(_FACTS)))


def _in_time(request: BuildRequest, usable: list[ClockSetting]) -> tuple[list[tuple[str, str]], list[float]]:
    """The choices that can meet the deadline, and if it rules any clock out, the slowest that each may have."""
    choices, deadline = request.choices, request.deadline
    if deadline is None:
        return choices, []
    cores = {choice: request.gateware(*choice) for choice in choices}
    if all(deadline.clocks(core, usable) == usable for core in cores.values()):
        return choices, []  # the same build as for a lock-step run
    if choices[0][0] == FAST and not request.goal:
        cores[FAST, SPEED] = request.gateware(FAST, SPEED)
    able = in_time(request.chip, list(cores.values()), usable, deadline)
    return [(one.machine, one.goal or AREA) for one in able], [deadline.clocks(one, usable)[-1].mhz for one in able]


def _project(request: BuildRequest, gateware: Gateware, usable: list[ClockSetting]) -> Products:
    if request.deadline:
        usable = request.deadline.clocks(gateware, usable)
    clock = first_clock(request.chip, gateware.machine, usable)
    options = {"script_after_route": _VIVADO_TIMING} if new_platform(request.board).toolchain == "Vivado" else {}
    plan = write_sources(request.board, request.chip, gateware, clock, request.baud, **options)
    files = {name: text.encode() if isinstance(text, str) else text for name, text in plan.files.items()}
    return Products(_facts(request, gateware, clock.mhz), {n: t for n, t in files.items() if ".debug." not in n}, None)


_VIVADO_TIMING = """
foreach kind {-setup -hold} {
    if {[get_property SLACK [get_timing_paths $kind -max_paths 1]] < 0} {
        error "timing is not met, so no bitstream is written: build again with a lower --clock"
    }
}
"""


def _facts(request: BuildRequest, gateware: Gateware, mhz: float) -> dict[str, Any]:
    identity = gateware.identity
    memories = {name: getattr(identity, name) for name in ("program_words", "data_words", "near_words")}
    return {
        "board": request.board.name,
        "chip": request.chip.name,
        "machine": gateware.machine,
        "optimize": gateware.goal,
        "float_format": request.fmt.name,
        "baud": request.baud,
        "clock_mhz": round(mhz, 6),
        "cycles": None if identity.loadable else gateware.cycles,
        "longest_interval": None if identity.loadable else gateware.cycles + gateware.tune_cycles,
        "memories": memories if identity.loadable else None,
    }
