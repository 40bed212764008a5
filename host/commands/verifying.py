"""Running a block on every target."""

import contextlib
from collections.abc import Sequence

from bittrue.base.errors import InputError, MissingTool
from bittrue.boards.catalog import VIRTUAL
from bittrue.host.commands.comparison import Tolerance, compare_legs
from bittrue.host.commands.runner import mismatch_search, warn
from bittrue.host.legs.base import Leg
from bittrue.host.legs.hdl_leg import HDLS
from bittrue.host.legs.model_legs import REFERENCE
from bittrue.host.legs.registry import FPGA, LEGS, open_leg
from bittrue.host.legs.software_legs import SOFTWARE
from bittrue.host.reports.report import Report
from bittrue.host.setup.board_options import BoardLike, BoardOptions, hookup_of
from bittrue.host.setup.invocation import Invocation
from bittrue.host.setup.job import Formats, TracedBlock, prepare
from bittrue.host.setup.target_names import target_names
from bittrue.host.stimuli.stimulus import StimulusLike
from bittrue.hw.link.frames import BAUD
from bittrue.model.definition.block import Block


def verify(
    block: Block,
    stimulus: StimulusLike = None,
    *,
    on: str | Sequence[str] | None = None,
    board: BoardLike = VIRTUAL,
    port: str | None = None,
    baud: int = BAUD,
    loadable: bool = False,
    machine: str | None = None,
    plc: str | None = None,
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
    """Runs the code of all ten targets, or of those named in `on`, and compares each with the bit-true model.

    A target whose toolchain is missing is reported as not run. If `on` or `plc` asked for it, that is a ToolError.
    """
    invocation = Invocation.of("verify", verify, locals())
    names = legs_named(on)
    board_options, tolerance = hookup_of(board, port, baud, loadable, machine), Tolerance(atol, rtol)
    check_options(names, board_options, plc)
    traced, samples, notes = prepare(block, stimulus, dt, steps, float, format, seed, optimize, resample)
    with contextlib.ExitStack() as opened:
        legs, not_run = open_legs(opened, names, traced, board_options, plc, seed, shorten=steps is None)
        if asked := [name for name in not_run if on is not None or (name == "st" and plc)]:
            raise MissingTool("\n".join(f"{name} cannot run: {not_run[name]}" for name in asked))
        if format and not traced.chosen_formats and not any(leg.hardware for leg in legs.values()):
            notes.append("port formats are for hardware, and apply to none of the targets that ran")
        search = mismatch_search(invocation, board_options, plc, seed)
        report = compare_legs(traced, samples, legs, tolerance, warnings=notes, not_run=not_run, search=search)
    warn(report.warnings)
    return report


def legs_named(on: str | Sequence[str] | None) -> list[str]:
    return [*SOFTWARE, *HDLS] if on is None else target_names(on, LEGS)


def check_options(names: Sequence[str], board_options: BoardOptions, plc: str | None) -> None:
    if plc is not None and "st" not in names:
        raise InputError("a PLC compiler is for the target st, which is not among those to run")
    if board_options != BoardOptions() and FPGA not in names:
        raise InputError("a board and its options are for the target fpga, which is not among those to run")


def open_legs(
    opened: contextlib.ExitStack,
    names: Sequence[str],
    traced: TracedBlock,
    board_options: BoardOptions,
    plc: str | None,
    seed: int,
    *,
    shorten: bool,
) -> tuple[dict[str, Leg], dict[str, str]]:
    """Those that can run, and why each of the others cannot."""
    legs: dict[str, Leg] = {}
    not_run: dict[str, str] = {}
    for name in (name for name in names if name != REFERENCE):
        try:
            leg = open_leg(
                name, traced, board_options=board_options if name == FPGA else None, seed=seed, shorten=shorten, plc=plc
            )
            legs[name] = opened.enter_context(contextlib.closing(leg))
        except MissingTool as missing:
            not_run[name] = str(missing)
    return legs, not_run
