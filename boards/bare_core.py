"""The exported top, measured by itself."""

from bittrue.base.errors import ToolError
from bittrue.boards.building import Products
from bittrue.boards.chips import RESOURCES
from bittrue.boards.deadline import Deadline
from bittrue.boards.out_of_context import CHIP, measure
from bittrue.codegen.hdl.bus.files import bus_source
from bittrue.codegen.hdl.files import hdl_source
from bittrue.hw.design import Design
from bittrue.hw.gateware import machine_of
from bittrue.hw.pipeline.design import PipelineDesign
from bittrue.hw.schedule.goals import FAST, SPEED
from bittrue.hw.tops.hdl_names import module_name
from bittrue.model.ir.graph import Graph

_HIGHEST_MHZ, _USUAL_MHZ = 400, 75  # that the chip's PLL makes, and that cores reach on it


def bare_core(
    graph: Graph, design: Design, goal: str, seed: int = 1, deadline: Deadline | None = None, bus: str | None = None
) -> Products:
    def check_time(mhz: float, likely_mhz: float) -> None:
        if deadline and not deadline.is_met(design.longest_interval, mhz):
            remedies = [] if goal == SPEED else ["--optimize speed"]
            if machine != FAST:
                remedies = ["another --clock", "a shorter feedback loop (`bittrue show` names it)"]
            elif graph.fmt.width > 32:
                remedies.append("--float binary32")
            core = "the core, after a change of its tunables," if design.tune_cycles else "the core"
            raise deadline.missed(core, design.longest_interval, likely_mhz, remedies)

    machine = machine_of(design)
    check_time(_HIGHEST_MHZ, design.mhz if isinstance(design, PipelineDesign) else _USUAL_MHZ)
    if bus:
        top, source = bus_source(graph, design, bus, "verilog")
    else:
        top, source = module_name(graph), hdl_source(graph, design, "verilog")
    # Wide LUTs buy about 5 % of clock with 15 % more logic.
    found = measure({f"{top}.v": source}, top, flags="" if goal == SPEED else "-nowidelut", seed=seed)
    if not found.fits:
        short = [name for name, used in found.used.items() if used > found.available[name]]
        lacks = " and ".join(f"{found.used[name]:,} {RESOURCES[name]} of {found.available[name]:,}" for name in short)
        other = "--float binary32" if machine == FAST else "--machine fast"
        raise ToolError(f"the core does not fit the {CHIP}: it needs {lacks}. Try --optimize area or {other}")
    if not found.fmax_mhz:
        raise ToolError("the core has no path from one register to another, so nextpnr finds no limit for its clock")
    check_time(found.fmax_mhz, found.fmax_mhz)
    profile = design.profile()
    facts: dict[str, object] = {
        "board": None,
        "chip": CHIP,
        "machine": machine,
        "optimize": goal,
        "interval": design.interval,
        "longest_interval": design.longest_interval,
        "float_format": graph.fmt.name,
    }
    facts |= {"baud": None, "memories": None, "used": found.used, "available": found.available, "tools": found.tools}
    facts |= {"clock_mhz": found.fmax_mhz, "fmax_mhz": found.fmax_mhz, "cycles": design.cycles}
    facts |= {"output_cycles": profile.output_cycles, "output_us": profile.output_cycles / found.fmax_mhz}
    return Products(facts, {f"{top}.v": source.encode(), "nextpnr-ecp5.log": found.log.encode()}, None)
