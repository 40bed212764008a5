"""The command for campaigns."""

from pathlib import Path
from typing import Any

import click

from bittrue._cli import options as shared
from bittrue._cli.common import NOT_OK, print_result
from bittrue.base.errors import InputError


@click.command()
@shared.block_options
@click.option("--vary", multiple=True, metavar="NAME=VALUES", help="What changes from case to case; see above.")
@click.option("--cases", type=int, metavar="N", help="Draw this many cases at random.  [default: the whole grid]")
@shared.stimulus_options
@click.option("--on", multiple=True, metavar="LEG[,...]", help="Code targets or fpga.  [default: python,st,fpga]")
@shared.link_options
@shared.plc_option
@shared.tolerance_options
@shared.coverage_option
@click.option("--workers", type=int, metavar="N", help="Cases to run at once.  [default: one for each core]")
@click.option("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler's workers, as in tcp://host:8786.")
@click.option("--timeout", type=float, metavar="SECONDS", help="End a case that takes longer.")
@click.option("--out", type=Path, metavar="DIR", help="Write the table here, and a journal from which to resume.")
@click.option("--retry", is_flag=True, help="On resuming, run again the cases that ended in an error.")
@click.option(
    "--rank",
    metavar="COLUMN",
    help="margin, REQUIREMENT.margin, worst_error, or OUTPUT.max, .min or .final.  [default: margin, or worst_error]",
)
@click.option("--worst", type=int, default=5, show_default=True, metavar="N", help="How many of the worst to list.")
@shared.json_option
def sweep(vary: tuple[str, ...], on: tuple[str, ...], as_json: bool, **options: Any) -> int:
    """Compare the legs over a grid of cases, or a seeded Monte Carlo.

    NAME is a parameter, dt, stimulus, stimulus.PORT, or an argument of a generated stimulus, such as
    stimulus.amplitude or stimulus.PORT.frequency; or faults, faults.value, faults.start or faults.end.
    The board has a loadable core, unless --machine asks for a core for each case.

    \b
    VALUES is a list:  1,2,5   0:0.5:2   linspace:0,2,5   geomspace:0.1,10,3   a.csv,b.csv
    or with --cases:   uniform:1,3   loguniform:0.1,10   normal:2,0.1   integers:1,6
    """
    from bittrue.host.sweeps import sweeping

    variables: dict[str, str] = {}
    for name, equals, values in (text.partition("=") for text in vary):
        if not equals or not name.strip():
            raise InputError(f"--vary takes NAME=VALUES, as in kp=1,2,3, and not {name + equals + values!r}")
        if name.strip() in variables:
            raise InputError(f"--vary names {name.strip()} twice; give all its values at once")
        variables[name.strip()] = values
    result = sweeping.sweep(shared.take_block_name(options), variables, on=on or None, **options)
    print_result(result, str(result), as_json)
    return 0 if result.ok else NOT_OK
