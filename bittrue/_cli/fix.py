"""The command that chooses fixed-point words."""

from pathlib import Path
from typing import Any

import click

import bittrue as bt
from bittrue._cli import options as shared
from bittrue._cli.common import prints_to_stderr
from bittrue.base.errors import InputError
from bittrue.base.formatting import to_json


@click.command()
@shared.float_block_options
@shared.stimulus_options
@click.option("--atol", multiple=True, metavar="[PORT=]NUMBER", help="Absolute tolerance.  [default: 1 % of the peak]")
@click.option("--rtol", multiple=True, metavar="[PORT=]NUMBER", help="Relative tolerance, at each sample.")
@click.option("--range", "ranges", multiple=True, metavar="NAME=LOW:HIGH", help="What an input or a tunable can be.")
@click.option(
    "--prove/--observe", default=True, help="Prove errors where possible, or only observe them.  [default: prove]"
)
@click.option("--board", default="virtual", metavar="NAME", help="Fit products to its multipliers.  [default: 18 bits]")
@click.option("--out", type=Path, metavar="FILE", help="Write the plan here, and its page beside it. Edits are kept.")
@shared.json_option
def fix(as_json: bool, **options: Any) -> None:
    """Choose the cheapest fixed-point words that meet a tolerance."""
    from bittrue.host.commands.fixing import page_beside
    from bittrue.host.reports.plan_text import plan_text

    if out := options["out"]:
        shared.refuse_to_overwrite_inputs(options, out)
    for name in ("atol", "rtol"):
        pairs = (text.rpartition("=") for text in options[name])
        options[name] = {port.strip() or "*": _number(number, name) for port, _, number in pairs}
    options["ranges"] = dict(map(_range, options["ranges"]))
    with prints_to_stderr():
        plan = bt.fix(shared.take_block(options), **options)
    click.echo(to_json(plan.to_dict()) if as_json else plan_text(plan))
    if out:
        click.echo(f"the plan is {out}, and its page {page_beside(out)}", err=True)
    elif not as_json:
        click.echo("to keep the plan, give --out plan.toml", err=True)


def _number(text: str, option: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"--{option} takes numbers, and not {text!r}") from None


def _range(text: str) -> tuple[str, tuple[float, ...]]:
    name, _, ends = text.rpartition("=")
    if not name or len(parts := ends.replace(",", ":").split(":")) != 2:
        raise InputError(f"--range is written NAME=LOW:HIGH, as in kp=0:10, and not {text}")
    return name.strip(), tuple(_number(part, "range") for part in parts)
