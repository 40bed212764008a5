"""Bitstreams, kept by content; and projects for the vendors' own tools."""

import dataclasses
import functools
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bittrue.base import cache
from bittrue.base.errors import InputError, ToolError
from bittrue.base.sources import code_digest
from bittrue.boards.board import Board, new_platform
from bittrue.boards.chips import Chip, chip_of
from bittrue.boards.clocks import clocks
from bittrue.boards.fitting import first_clock, fit, usable_clocks
from bittrue.boards.flow import NETLIST, OpenFlow, write_sources
from bittrue.hw import gateware as cores
from bittrue.hw.gateware import FAST, LOADABLE, SMALL, Gateware
from bittrue.hw.link.frames import Identity
from bittrue.hw.schedule.goals import AREA, BALANCED, SPEED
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
    hashes: Identity = dataclasses.field(default_factory=Identity)
    machine: str | None = None
    clock_mhz: float | None = None
    goal: str | None = None

    @functools.cached_property
    def chip(self) -> Chip:
        return chip_of(new_platform(self.board))

    @property
    def choices(self) -> list[tuple[str, str]]:
        """The machines to try in turn, each with its goal."""
        if self.graph is None or self.machine == SMALL:
            return [(SMALL if self.graph else LOADABLE, AREA)]
        fast = [(FAST, goal) for goal in ([self.goal] if self.goal else [BALANCED, AREA])]
        if self.machine or self.goal in (SPEED, BALANCED):
            return fast
        return [*(fast if self.fmt.width in self.chip.fast_formats else []), (SMALL, AREA)]

    def gateware(self, machine: str, goal: str) -> Gateware:
        if self.graph is None:
            return cores.loadable(self.fmt, self.chip.memories, self.chip.data_style)
        return cores.dedicated(self.graph, self.hashes, machine, goal)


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
    if not request.chip.open_flow:
        return _project(request, usable)
    flow = OpenFlow(request.board, request.chip)

    def build(scratch: Path) -> Path:
        folder, candidates = scratch / "work", [functools.partial(request.gateware, *one) for one in request.choices]
        fitted = fit(flow, request.chip, candidates, usable, request.baud, folder)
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
        request.hashes,
        request.choices,
        request.baud,
        usable,
    ]
    code = code_digest(__name__, "amaranth", "amaranth-boards")
    key = cache.digest([repr([pins, wanted]), *(tool.version for tool in flow.tools), code])
    try:
        with zipfile.ZipFile(cache.cached(f"bitstream-{key}.zip", build)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
    except OSError as error:
        raise ToolError(f"cannot build the bitstream: {error}. BITTRUE_CACHE chooses its folder") from error
    return Products(files=files, **json.loads(files.pop(_FACTS)))


def _project(request: BuildRequest, usable: list[Any]) -> Products:
    gateware = request.gateware(*request.choices[0])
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
        "memories": memories if identity.loadable else None,
    }
