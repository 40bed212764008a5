"""Running the exported HDL under cocotb."""

from pathlib import Path
from typing import Unpack

from bittrue.base import files
from bittrue.base.errors import InputError, unknown
from bittrue.host.commands.comparison import MismatchSearch, compare_legs
from bittrue.host.commands.runner import warn
from bittrue.host.legs.hdl_leg import HDLS, HdlLeg
from bittrue.host.reports import own_files
from bittrue.host.reports.report import Report
from bittrue.host.setup.invocation import Invocation
from bittrue.host.setup.job import prepare
from bittrue.host.setup.keywords import SimulateKeywords, with_options
from bittrue.host.setup.options import RunOptions
from bittrue.host.stimuli.stimulus import StimulusLike
from bittrue.model.definition.block import Block


@with_options
def simulate(
    block: Block,
    stimulus: StimulusLike = None,
    *,
    hdl: str = "verilog",
    simulator: str | None = None,
    waves: files.PathLike | None = None,
    **keywords: Unpack[SimulateKeywords],
) -> Report:
    """Runs a block's exported HDL under cocotb, with its handshakes stalled at random, and returns a `Report`.

    Without `steps`, a long stimulus is cut short, and the report says so.

    Args:
        block: An instance of a `bt.Block`.
        stimulus: The inputs: a dict of them by name, a file, a generated kind such as "sine:amplitude=2", or None for
            the block's own.
        hdl: "verilog", "systemverilog" or "vhdl".
        simulator: "icarus", "verilator" or "ghdl". By default the first that is installed and takes the language.
        waves: A .vcd or .fst file to write, for a waveform viewer.
    """
    if hdl not in HDLS:
        raise InputError(unknown("HDL", str(hdl), HDLS))
    trace, options = None if waves is None else _waves_file(waves), RunOptions(keywords)
    traced, samples, notes = prepare(block, stimulus, options)
    seed = options.stimulus.seed
    leg = HdlLeg(traced, hdl, seed, shorten=options.stimulus.steps is None, simulator=simulator, waves=trace)
    other_hdl = None if hdl == "verilog" else hdl
    invocation = Invocation.of("sim", block, stimulus, options, hdl=other_hdl, simulator=simulator)
    search = MismatchSearch(invocation, lambda name, leg, other: HdlLeg(other, hdl, seed, simulator=simulator))
    try:
        report = compare_legs(traced, samples, {hdl: leg}, options.tolerance, warnings=notes, search=search)
    finally:  # a design that fails leaves its waves too
        if trace:
            own_files.remember(trace)
    warn(report.warnings, of=block)
    return report


def _waves_file(waves: files.PathLike) -> Path:
    if isinstance(waves, bool) or Path(waves).suffix.lower() not in (".vcd", ".fst"):
        raise InputError(f"waves go to a file whose name ends in .vcd or .fst, and not to {str(waves)!r}")
    files.check_writable(Path(waves), folder=False)
    own_files.check_replaceable(Path(waves))
    return Path(waves)
