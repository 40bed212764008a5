"""The commands that deal with generated code."""

from pathlib import Path
from typing import Any

import click

import bittrue as bt
from bittrue._cli import options as shared
from bittrue._cli.common import print_comparison, prints_to_stderr
from bittrue.base.formatting import to_json
from bittrue.codegen.hdl.languages import SUFFIXES
from bittrue.hw.tops.bus.kinds import BUSES

_TARGETS = "python, c, cpp, rust, java, matlab, st, verilog, systemverilog, vhdl"
_OTHERS = "fmu, simulink, or block (a model as an editable Python diagram)"


@click.command()
@shared.block_options
@click.option("--to", "target", required=True, multiple=True, metavar="TARGET[,...]", help=f"{_TARGETS}, {_OTHERS}.")
@click.option("--out", type=Path, default=".", metavar="DIR", help="Where to write.  [default: here]")
@click.option("--name", metavar="NAME", help="Name the files and the code in them.  [default: the block's class]")
@click.option("--bus", type=click.Choice(BUSES), help="Put the HDL's top on a bus, and add its C driver and SVD file.")
@shared.stimulus_options
@shared.json_option
def export(as_json: bool, **options: Any) -> None:
    """Write a block as source code, with a test bench that holds the stimulus."""
    with prints_to_stderr():
        paths = [str(path) for path in bt.export(shared.take_block(options), **options)]
    click.echo(to_json(paths) if as_json else "\n".join(paths))


@click.command()
@shared.block_options
@shared.stimulus_options
@click.option("--on", multiple=True, metavar="LEG[,...]", help=f"{_TARGETS} or fpga.  [default: all but fpga]")
@shared.board_options
@shared.plc_option
@shared.comparison_options
def verify(on: tuple[str, ...], **options: Any) -> int:
    """Run a block's code on all ten targets, and compare every bit."""
    return print_comparison(bt.verify, on=on or None, **options)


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
    if options["waves"] == "":
        options["waves"] = Path(options["out"] or "", "waves.vcd")
    return print_comparison(bt.simulate, **options)


COMMANDS = (verify, export, sim)
