"""What several commands do alike."""

import contextlib
import functools
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bittrue._cli import options as shared
from bittrue.base.errors import BittrueError

if TYPE_CHECKING:
    from bittrue.host.linear.result import Bode
    from bittrue.host.reports.report import Report
    from bittrue.host.results.trace import Trace
    from bittrue.host.sweeps.results import Sweep

NOT_OK, BAD_INPUT, TOOL_FAILED = 1, 2, 3


def prints_to_stderr() -> contextlib.AbstractContextManager[Any]:
    """What a user's block prints must not land in the middle of a result."""
    return contextlib.redirect_stdout(sys.stderr)


@contextlib.contextmanager
def saving_partial(save: Callable[["Trace", str], object]) -> Iterator[None]:
    """If the run ends early, `save` gets the samples that had arrived and their leg, and returns where they went."""
    try:
        yield
    except (BittrueError, KeyboardInterrupt) as stop:
        if (trace := getattr(stop, "partial", None)) is not None:
            try:
                place = save(trace, vars(stop)["leg"])
            except BittrueError as error:
                click.echo(f"{trace.warnings[0]}, which cannot be kept: {error}", err=True)
            else:
                click.echo(f"{trace.warnings[0]}; they are in {place}", err=True)
        raise


def save_stopped_run(trace: "Trace", leg: str, out: Path | None = None) -> Path:
    from bittrue.host.reports.saving import save_stopped

    folder = out or Path(tempfile.mkdtemp(prefix="bittrue-"))
    return save_stopped(trace, folder, leg)


def print_result(result: "Report | Sweep | Bode", rendered: str, as_json: bool) -> None:
    text, _, verdict = rendered.rpartition("\n")
    coloured = click.style(verdict, fg="green" if result.ok else "red", bold=True)
    click.echo(result.to_json() if as_json else f"{text}\n{coloured}")


def _legs_of(options: dict[str, Any]) -> list[str]:
    """Those of sim, verify or hil."""
    from bittrue.host.commands.verifying import legs_named
    from bittrue.host.legs.registry import HIL_LEGS

    return [options["hdl"]] if "hdl" in options else legs_named(options["on"]) if "on" in options else HIL_LEGS


def print_comparison(comparison: Callable[..., "Report"], out: Path | None, as_json: bool, **options: Any) -> int:
    from bittrue.host.reports.saving import check_folder, running
    from bittrue.host.reports.text import render

    if out:
        shared.refuse_to_overwrite_inputs(options, *check_folder(out, _legs_of(options)))
    with (
        running(out) if out else contextlib.nullcontext(),
        saving_partial(functools.partial(save_stopped_run, out=out)),
        prints_to_stderr(),
    ):
        report = comparison(shared.take_block(options), **options)
    try:
        print_result(report, render(report, with_warnings=False), as_json)  # the warnings went to standard error
    finally:  # also if nothing reads the output
        if out:
            report.save(out)
            click.echo(f"the report is {out / 'report.html'}", err=True)
    return 0 if report.ok else NOT_OK
