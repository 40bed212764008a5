"""The command for a leg's segments."""

import json
from pathlib import Path
from typing import Any

import click

from bittrue._cli import options as shared
from bittrue._cli.common import NOT_OK, save_stopped_run, saving_partial
from bittrue.base.errors import InputError


def _one_of(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


@click.command()
@click.argument("segment", type=_one_of("thigh", "shank", "foot"))
@click.option("--stature", required=True, metavar="LENGTH", help="With its unit: 1.8m, 6ft, '5ft 11in'.")
@click.option("--sex", required=True, type=_one_of("male", "female"))
@click.option("--side", type=_one_of("right", "left"), default="right", show_default=True)
@click.option("--step", default="5mm", show_default=True, metavar="LENGTH", help="A cell's width, from 2 to 20 mm.")
@click.option("--mass", metavar="MASS", help="The whole body's: 80kg, 175lb.  [default: usual at the stature]")
@click.option("--girth", "girths", multiple=True, metavar="NAME=LENGTH", help="Of thigh, lower_thigh, calf or ankle.")
@click.option("--length", metavar="LENGTH", help="The segment's, as measured.  [default: usual at the stature]")
@click.option("--out", multiple=True, type=Path, metavar="FILE", help="Write it as .osim or .urdf, right-handed.")
@click.option("--report", type=Path, metavar="DIR", help="Write the validity report here.")
@click.option("--hil", is_flag=True, help="Stream the cells through a board, Python and ST, and compare.")
@shared.board_options
@shared.json_option
@click.pass_context
def segment(context: click.Context, /, report: Path | None, hil: bool, as_json: bool, **options: Any) -> int:
    """Estimate the mass, centre and inertia tensor of a thigh, shank or foot."""
    from bittrue.anatomy.person import Person
    from bittrue.anatomy.segments import Cut
    from bittrue.base.formatting import to_json
    from bittrue.host.segments import report as segment_report
    from bittrue.host.segments.loop import stream_cells
    from bittrue.host.setup.options import BoardOptions

    pairs = [text.partition("=") for text in options.pop("girths")]
    girths = {name.strip(): girth for name, _, girth in pairs}
    if len(girths) < len(pairs):
        raise InputError("--girth names one girth twice")
    length, outs = options.pop("length"), options.pop("out")
    lengths = {} if length is None else {options["segment"]: length}
    person = Person(
        options.pop("stature"), options.pop("sex"), mass=options.pop("mass"), girths=girths, lengths=lengths
    )
    cut = Cut(person, options.pop("segment"), options.pop("side"), options.pop("step"))
    for name in options:
        if not hil and context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE:
            raise InputError(f"--{name} is for --hil")
    BoardOptions.of(options)
    if report:
        segment_report.check_report_folder(report)
    for path in outs:
        segment_report.check_model_file(path)

    result = cut.inertia()
    for path in outs:
        segment_report.write_model_file(result, path)
    if not as_json:
        click.echo(segment_report.text_of(cut, result))
    if report:
        click.echo(f"the validity report is {segment_report.write_report(cut, result, report)}", err=True)
    facts = segment_report.facts_of(cut, result)
    with saving_partial(save_stopped_run):
        streamed = stream_cells(cut, result, **options) if hil else None
    if streamed:
        facts |= {"ok": streamed.ok, "steps_from_host": streamed.steps_from_host}
        facts["hil"] = json.loads(streamed.report.to_json())
    if as_json:
        click.echo(to_json(facts))
    elif streamed:
        click.echo(f"\n{streamed}")
    return NOT_OK if streamed and not streamed.ok else 0
