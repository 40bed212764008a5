"""The command that simulates HDL."""

from pathlib import Path
from typing import Any

import click

from bittrue._cli import options as shared
from bittrue._cli.common import print_comparison
from bittrue.codegen.hdl.languages import SUFFIXES


@click.command()
@shared.block_options
@shared.stimulus_options
@click.option("--hdl", type=click.Choice(list(SUFFIXES)), default="verilog", show_default=True)
@click.option("--simulator", metavar="icarus|verilator|ghdl", help="[default: one that is installed]")
@click.option(
    "--waves",
    is_flag=False,
    flag_value="",
    metavar="[FILE]",
    help="Write a .vcd or .fst trace for a waveform viewer.  [default: waves.vcd, in --out or here]",
)
@shared.comparison_options
def sim(**options: Any) -> int:
    """Simulate a block's exported HDL under cocotb, and compare it with the reference."""
    from bittrue.host.commands import simulating

    if options["waves"] == "":
        options["waves"] = Path(options["out"] or "", "waves.vcd")
    return print_comparison(simulating.simulate, **options)


COMMANDS = (sim,)
