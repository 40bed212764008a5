"""The command that measures a frequency response."""

import re
from pathlib import Path
from typing import Any

import click

import bittrue as bt
from bittrue._cli import options as shared
from bittrue._cli.common import NOT_OK, print_result, prints_to_stderr
from bittrue.base.errors import InputError


@click.command()
@shared.block_options
@click.option("--at", multiple=True, metavar="INPUT=VALUE", help="Where an input is held.  [default: 0]")
@click.option("--input", metavar="NAME", help="The one that carries the tones.  [default: the first]")
@click.option("--output", metavar="NAME", help="The one that is measured.  [default: the first]")
@click.option("--frequencies", metavar="LOW:HIGH[:COUNT]|F,F...", help="In Hz.  [default: 20, up to 0.4 / dt]")
@click.option("--amplitude", type=float, help="Of the tones.  [default: 5 % of the input, and at least 0.05]")
@click.option("--target", default="python", show_default=True, help="reference, fpga, or a code target.")
@shared.board_options
@shared.plc_option
@click.option("--atol", type=float, help="Absolute tolerance of a tone's output.  [default: 1 % of the largest]")
@click.option("--rtol", type=float, help="Relative tolerance, at each frequency.")
@click.option("--out", type=Path, metavar="FILE", help="Write the page here, as .html.")
@shared.json_option
def bode(at: tuple[str, ...], frequencies: str | None, out: Path | None, as_json: bool, **options: Any) -> int:
    """Plot a block's linear model beside its measured response, with the margins."""
    from bittrue.host.linear.result import check_page

    if out:
        check_page(out)
    inputs, hertz = shared.values_by_name(at, "at"), None if frequencies is None else _hertz(frequencies)
    with prints_to_stderr():
        result = bt.bode(shared.take_block(options), inputs, frequencies=hertz, **options)
    if out:
        result.save(out)
        click.echo(f"the page is {out}", err=True)
    print_result(result, str(result), as_json)
    return 0 if result.ok else NOT_OK


def _hertz(text: str) -> list[float]:
    try:
        numbers = list(map(float, re.split(":" if ":" in text else ",", text)))
        if ":" not in text:
            return numbers
        low, high, count = numbers if len(numbers) == 3 else (*numbers, 20)
        if 0 < low < high and 2 <= count <= 10_000:
            return [low * (high / low) ** (k / (int(count) - 1)) for k in range(int(count))]
    except ValueError:
        pass
    raise InputError(f"--frequencies is written LOW:HIGH or LOW:HIGH:COUNT, as in 0.1:50, or as a list; not {text}")
