"""Choosing a block's fixed-point words."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Unpack

from bittrue.base import files
from bittrue.base.errors import InputError
from bittrue.base.files import PathLike
from bittrue.host.commands.runner import warn
from bittrue.host.reports.page.plan_page import PLAN_MARK, plan_page
from bittrue.host.setup.fixed_point import ByPort, checked_ranges, request_of
from bittrue.host.setup.format_advice import is_auto
from bittrue.host.setup.job import prepare
from bittrue.host.setup.keywords import FixKeywords, with_options
from bittrue.host.setup.options import RunOptions
from bittrue.host.stimuli.stimulus import StimulusLike
from bittrue.model.definition.block import Block
from bittrue.model.fixed.plan import Plan
from bittrue.model.fixed.planning import make_plan


@with_options
def fix(
    block: Block,
    stimulus: StimulusLike = None,
    *,
    atol: ByPort = None,
    rtol: ByPort = None,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    prove: bool = True,
    out: PathLike | None = None,
    **keywords: Unpack[FixKeywords],
) -> Plan:
    """Chooses the cheapest fixed-point words that meet a tolerance, and returns them as a `Plan`.

    Give the plan, or its file, as `fixed=` to any function that takes a block. A port keeps the format that it
    declares or is given, and any other gets the shortest that will do. `board` says how wide the multipliers are.

    Args:
        block: An instance of a `bt.Block`, in floats.
        stimulus: The inputs, as for `bt.run`. What cannot be proved is observed on them, so they should reach as far
            and last as long as the real ones.
        atol: How far each output may be from the float block's: a number, or a dict of them by output, in which
            "*" stands for the rest. With neither this nor `rtol`, it is 1 % of the output's peak.
        rtol: Adds this share of the true value at each sample. It may be a dict too.
        ranges: The least and greatest value of inputs and tunables, by name, in place of any `bt.Input(range=)`.
        prove: Meet the tolerance for all inputs in range, wherever that can be proved. If false, the error is only
            observed, which usually saves a bit or two in each word.
        out: Writes the plan to this file, and its page beside it, as .html. Edits in a plan that is there are kept.
    """
    options, path = RunOptions(keywords), None if out is None else Path(out)
    earlier = _earlier(path) if path else None
    formats, ranges = options.compile.formats, checked_ranges(ranges)
    settled = {name: format_ for name, format_ in formats.items() if not is_auto(format_)}
    options.compile = dataclasses.replace(options.compile, format=settled)
    traced, samples, notes = prepare(block, stimulus, options, ranges)
    graph = traced.equations
    request = request_of(graph, formats, options.board.board, atol, rtol, ranges, prove=bool(prove), earlier=earlier)
    plan = make_plan(graph, samples[:], request)
    if path:
        plan.save(path)
        with files.replacing(page_beside(path)) as file:
            file.write(plan_page(plan))
    warn([*notes, *plan.notes], of=block)
    return plan


def page_beside(path: Path) -> Path:
    return path.with_suffix(".html")


def _earlier(path: Path) -> Plan | None:
    """The plan that is to be replaced. Nothing else is."""
    if path.suffix == ".html" or not path.name:
        raise InputError(f"a plan goes in a file such as plan.toml, and not in {path}")
    page = page_beside(path)
    for one in (path, page):
        files.check_writable(one, folder=False)
    if page.exists() and PLAN_MARK.encode() not in files.first_bytes(page):
        raise files.not_ours(page)
    return Plan.load(path) if files.first_bytes(path) else None
