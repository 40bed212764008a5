"""The size and speed of a Verilog module by itself, with no pins, on an ECP5-25F of speed grade 6."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bittrue.base import cache
from bittrue.base.errors import ToolError
from bittrue.base.log import log
from bittrue.boards import synthesis_tools
from bittrue.boards.flow import tell_of_first_use

CHIP = "LFE5U-25F"
_PART = ("--package", "CABGA381", "--speed", "6", "--freq", "100", "--out-of-context", "--timing-allow-fail")
_RESOURCES = {"Total LUT4s": "luts", "TRELLIS_FF": "flip_flops", "MULT18X18D": "dsps", "DP16KD": "brams"}


@dataclass(frozen=True)
class Measured:
    used: Mapping[str, int]  # `luts` has those that serve as carry chains and as RAM
    available: Mapping[str, int]
    fmax_mhz: float | None  # None if it was not routed
    log: str  # nextpnr's, with the critical path
    tools: tuple[str, ...]

    @property
    def fits(self) -> bool:
        return all(self.used[name] <= self.available[name] for name in self.used)


def measure(sources: Mapping[str, str], top: str, *, flags: str, seed: int = 1, route: bool = True) -> Measured:
    """`sources` has each file's text by its name. A module that the chip cannot hold is counted, and not routed."""
    yosys, nextpnr = synthesis_tools.find("yosys"), synthesis_tools.find("nextpnr-ecp5")
    script = f"read_verilog {' '.join(sources)}; synth_ecp5 -top {top} -noiopad {flags} -json netlist.json"
    key = cache.digest([yosys.version, script, *sources.values()])

    def synthesize(folder: Path) -> Path:
        log.info("synthesizing %s", top)
        for name, text in sources.items():
            (folder / name).write_text(text, encoding="utf-8")
        yosys.run(["-p", script], folder, tell_of_first_use)
        return folder / "netlist.json"

    def run_nextpnr(*options: str) -> Measured:
        arguments = ["--25k", *_PART, *options, "--json", "netlist.json"]

        def build(folder: Path) -> Path:
            (folder / "netlist.json").write_bytes(cache.cached(f"netlist-{key}.json", synthesize).read_bytes())
            log.info("packing" if "--pack-only" in options else "placing and routing")
            (folder / "log").write_text(nextpnr.run(arguments, folder, tell_of_first_use), encoding="utf-8")
            return folder / "log"

        name = f"nextpnr-{cache.digest([key, nextpnr.version, json.dumps(arguments)])}.log"
        return _read(cache.cached(name, build).read_text(encoding="utf-8"), (yosys.version, nextpnr.version))

    packed = run_nextpnr("--pack-only")
    return run_nextpnr("--seed", str(seed)) if route and packed.fits else packed


def _read(text: str, versions: tuple[str, ...]) -> Measured:
    used, available = {}, {}
    for label, name in _RESOURCES.items():
        if not (row := re.search(rf"{label}:\s+(\d+)/\s*(\d+)", text)):
            raise ToolError(f"nextpnr's log has no count of {label}")
        used[name], available[name] = int(row[1]), int(row[2])
    limits = re.findall(r"Max frequency for clock.*?: ([\d.]+) MHz", text)
    return Measured(used, available, float(limits[-1]) if limits else None, text, versions)
