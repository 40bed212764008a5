"""The result of a build."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bittrue.base.formatting import table, to_json
from bittrue.boards.chips import RESOURCES
from bittrue.host.setup.job import TracedBlock

if TYPE_CHECKING:
    from bittrue.boards.building import Products

BUILD_VERSION = 1


@dataclass(frozen=True, repr=False, kw_only=True)
class Build:
    """What `bt.build` and `bt.flash` made. Printing it gives a table.

    A project for a vendor's tools has no `bitstream`, and no measured figures.

    Attributes:
        block: The block's name, or None for a loadable core that was built with no block.
        board: The board's name, or None for a core by itself.
        chip: The FPGA's part number.
        machine: "fast", "small" or "loadable".
        optimize: The goal that the fast machine was laid out for.
        float_format: "binary32" or "binary64".
        baud: The link's rate, or None for a core by itself.
        luts: The look-up tables in use; on an iCE40, the logic cells.
        flip_flops: The flip-flops in use.
        dsps: The multiplier blocks in use.
        brams: The RAM blocks in use.
        sprams: The single-port RAMs in use, on an iCE40 UltraPlus.
        available: How many of each of those the chip has.
        fmax_mhz: The fastest clock at which the routed design meets timing.
        clock_mhz: The clock that it runs at.
        cycles: The clock cycles of one step, without the link.
        step_us: The same, in microseconds.
        output_cycles: Of a core by itself: the cycles until its last output is written.
        output_us: The same, in microseconds.
        memories: Of a loadable core: its `program_words`, `data_words` and `near_words`.
        bitstream: The file that was written.
        project: The folder of the project that was written in its place.
        tools: The tools' versions.
    """

    block: str | None
    board: str | None
    chip: str
    machine: str
    optimize: str | None
    float_format: str
    baud: int | None
    luts: int | None = None
    flip_flops: int | None = None
    dsps: int | None = None
    brams: int | None = None
    sprams: int | None = None
    available: Mapping[str, int] = dataclasses.field(default_factory=dict)
    fmax_mhz: float | None = None
    clock_mhz: float
    cycles: int | None
    step_us: float | None
    output_cycles: int | None = None
    output_us: float | None = None
    memories: Mapping[str, int] | None
    bitstream: Path | None
    project: Path | None
    tools: tuple[str, ...] = ()

    def to_json(self, **more: Any) -> str:
        """The text of build.json.

        Args:
            **more: Further keys for it.
        """
        return to_json({"version": BUILD_VERSION, **dataclasses.asdict(self), **more})

    def __repr__(self) -> str:
        core = "the loadable core" if self.memories else f"the {self.machine} machine"
        core += f" ({self.optimize})" if self.optimize else ""
        place = f"for {self.board} ({self.chip})" if self.board else f"by itself on an {self.chip}"
        title = f"{self.block + ' on ' if self.block else ''}{core}, {place}, {self.float_format}"
        rows = [
            (f"{label}:", f"{used:,}" + (f" of {self.available[name]:,}" if name in self.available else ""))
            for name, label in RESOURCES.items()
            if (used := getattr(self, name)) or (used == 0 and name != "sprams")
        ]
        timing = f"timing met, up to {self.fmax_mhz:.1f} MHz" if self.fmax_mhz else "not synthesized, so not yet timed"
        rows.append(("clock:", f"{self.clock_mhz:g} MHz; {timing if self.board else 'the limit of the routed core'}"))
        digits = 2 if self.board else 3
        if self.cycles:
            rows.append(("step:", f"{self.cycles:,} cycles, {self.step_us:,.{digits}f} µs"))
        if self.output_cycles:
            rows.append(("outputs:", f"{self.output_cycles:,} cycles, {self.output_us:,.{digits}f} µs"))
        if self.memories:
            rows.append(
                ("holds:", "{program_words:,} instructions, {data_words:,} words of data".format(**self.memories))
            )
        if self.baud:
            rows.append(("link:", f"{self.baud:,} baud"))
        if self.bitstream:
            rows.append(("bitstream:", str(self.bitstream)))
        if self.project:
            rows.append(("project:", f"{self.project}; there, `bash build_top.sh` or build_top.bat runs its tools"))
        return "\n".join([title, "", *table(rows)])


def build_of(products: "Products", traced: TracedBlock | None, out: Path | None) -> Build:
    facts = dict(products.facts)
    if traced and facts["memories"]:
        facts["cycles"] = traced.image.cycles
    return Build(
        block=traced.graph.name if traced else None,
        step_us=facts["cycles"] and facts["cycles"] / facts["clock_mhz"],
        bitstream=out / products.bitstream if out and products.bitstream else None,
        project=None if products.bitstream or not facts["board"] else out,
        tools=tuple(facts.pop("tools", ())),
        **facts.pop("used", {}),
        **facts,
    )
