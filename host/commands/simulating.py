"""Running the exported HDL under cocotb."""

from pathlib import Path

from bittrue.base import files
from bittrue.base.errors import InputError, unknown
from bittrue.host.commands.comparison import MismatchSearch, Tolerance, compare_legs
from bittrue.host.commands.runner import warn
from bittrue.host.legs.hdl_leg import HDLS, HdlLeg
from bittrue.host.reports.report import Report
from bittrue.host.setup.invocation import Invocation
from bittrue.host.setup.job import Formats, prepare
from bittrue.host.stimuli.stimulus import StimulusLike
from bittrue.model.definition.block import Block


def simulate(
    block: Block,
    stimulus: StimulusLike = None,
    *,
    hdl: str = "verilog",
    simulator: str | None = None,
    waves: files.PathLike | None = None,
    dt: float | None = None,
    steps: int | None = None,
    resample: str | None = None,
    float: str = "binary64",
    format: Formats = None,
    optimize: str | None = None,
    seed: int = 0,
    atol: float | None = None,
    rtol: float | None = None,
) -> Report:
    """Runs the exported HDL under cocotb, with its handshakes stalled at random, against the reference.

    `simulator` is icarus, verilator or ghdl; by default, the first that is installed and takes the language.
    `waves` is a .vcd or .fst file to write. Without `steps`, a long stimulus is cut short, and the report says so.
    """
    invocation = Invocation.of("sim", simulate, locals())
    if hdl not in HDLS:
        raise InputError(unknown("HDL", str(hdl), HDLS))
    trace = None if waves is None else _waves_file(waves)
    tolerance = Tolerance(atol, rtol)
    traced, samples, notes = prepare(block, stimulus, dt, steps, float, format, seed, optimize, resample)
    leg = HdlLeg(traced, hdl, seed, shorten=steps is None, simulator=simulator, waves=trace)
    search = MismatchSearch(invocation, lambda name, leg, other: HdlLeg(other, hdl, seed, simulator=simulator))
    report = compare_legs(traced, samples, {hdl: leg}, tolerance, warnings=notes, search=search)
    warn(report.warnings)
    return report


def _waves_file(waves: files.PathLike) -> Path:
    if isinstance(waves, bool) or Path(waves).suffix.lower() not in (".vcd", ".fst"):
        raise InputError(f"waves go to a file whose name ends in .vcd or .fst, and not to {str(waves)!r}")
    files.check_writable(Path(waves), folder=False)
    return Path(waves)
