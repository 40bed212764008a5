"""Running a block on one leg, or on several for comparison."""

import contextlib
import warnings
from collections.abc import Iterable, Iterator

from bittrue.base.errors import BittrueWarning, InputError
from bittrue.boards.catalog import VIRTUAL
from bittrue.host.checks.causes.departure import CannotRerun
from bittrue.host.checks.model_run import ModelRun
from bittrue.host.commands.comparison import MismatchSearch, Tolerance, compare
from bittrue.host.legs.base import Leg
from bittrue.host.legs.recording import Recording, record
from bittrue.host.legs.registry import FPGA, open_leg
from bittrue.host.legs.stopping import keeping
from bittrue.host.reports.report import Report
from bittrue.host.results.trace import Trace
from bittrue.host.setup.board_options import BoardLike, BoardOptions, hookup_of
from bittrue.host.setup.invocation import Invocation
from bittrue.host.setup.job import Formats, Job, TracedBlock, prepare
from bittrue.host.stimuli.stimulus import StimulusLike
from bittrue.hw.link.frames import BAUD
from bittrue.model.definition.block import Block


@contextlib.contextmanager
def software_in_the_loop(traced: TracedBlock, plc: str | None = None) -> Iterator[dict[str, Leg]]:
    """The legs that a board is compared with, beside the reference."""
    with contextlib.ExitStack() as opened:
        yield {
            name: opened.enter_context(contextlib.closing(open_leg(name, traced, plc=plc))) for name in ("python", "st")
        }


def mismatch_search(
    invocation: Invocation, board_options: BoardOptions, plc: str | None = None, seed: int = 0, *, in_use: bool = False
) -> MismatchSearch:
    """No real board is programmed for it, and none that is still `in_use` is touched."""

    def reopen(name: str, leg: Leg, traced: TracedBlock) -> Leg:
        if name != FPGA:
            return open_leg(name, traced, plc=plc, seed=seed)
        facts = leg.facts()
        if facts["port"]:
            if not facts["loadable"]:
                raise CannotRerun("the board has its design built in; a loadable core or the virtual board tells more")
            if in_use:
                raise CannotRerun("the board is still connected; ask for the report once the connection is closed")
            leg.close()
        same = BoardOptions(
            None,
            facts["port"],
            board_options.baud,
            facts["loadable"],
            None if facts["loadable"] else board_options.machine,
        )
        return open_leg(name, traced, board_options=same)

    return MismatchSearch(invocation, reopen)


def warn(messages: Iterable[str], stacklevel: int = 3) -> None:
    for message in messages:
        warnings.warn(message, BittrueWarning, stacklevel=stacklevel)


def run(
    block: Block,
    stimulus: StimulusLike = None,
    *,
    target: str = "python",
    dt: float | None = None,
    steps: int | None = None,
    resample: str | None = None,
    float: str = "binary64",
    format: Formats = None,
    optimize: str | None = None,
    seed: int = 0,
    board: BoardLike = VIRTUAL,
    port: str | None = None,
    baud: int = BAUD,
    loadable: bool = False,
    machine: str | None = None,
    plc: str | None = None,
) -> Trace:
    """Runs one leg, and returns its trace.

    `stimulus` is a dict of inputs by name, a file, a generated kind, or None for the block's own.
    `format` is one port format for all float ports, or a dict of them by port; "auto" chooses from the run.
    """
    traced, samples, notes = prepare(block, stimulus, dt, steps, float, format, seed, optimize, resample)
    if plc is not None and target != "st":
        raise InputError(f"a PLC compiler is for the target st, and not for {target}")
    board_options = hookup_of(board, port, baud, loadable, machine)
    opened = open_leg(target, traced, board_options=board_options, seed=seed, shorten=steps is None, plc=plc)
    stretch = opened.stretch(len(samples)) or len(samples)
    if stretch < len(samples):
        notes.append(f"{target} is slow, and ran only the first {stretch:,} of {len(samples):,} samples (see --steps)")
    job = Job(traced, samples[:stretch] if stretch < len(samples) else samples, opened.hardware)
    recording = Recording(traced.graph, hardware=opened.hardware)
    with keeping(job, recording):
        with contextlib.closing(opened) as leg:
            record(target, leg, job, recording)
        expected = ModelRun(job)
    if format and not leg.hardware and not traced.chosen_formats:
        notes.append(f"port formats are for hardware, and do not apply to the target {target}")
    notes += [] if expected.unstable else leg.warnings()
    trace = expected.trace(recording.values, hardware=leg.hardware, warnings=notes)
    trace.warnings += tuple(cause.message for cause in expected.origins)
    warn(trace.warnings)
    return trace


def hil(
    block: Block,
    stimulus: StimulusLike = None,
    *,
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
    """Streams the stimulus through a board, and compares it with the reference, Python and Structured Text."""
    invocation, tolerance = Invocation.of("hil", hil, locals()), Tolerance(atol, rtol)
    traced, samples, notes = prepare(block, stimulus, dt, steps, float, format, seed, optimize, resample)
    board_options = hookup_of(board, port, baud, loadable, machine)
    job, recording = Job(traced, samples, through_ports=True), Recording(traced.graph, hardware=True)
    with software_in_the_loop(traced, plc) as legs, keeping(job, recording):
        with contextlib.closing(open_leg(FPGA, traced, board_options=board_options)) as leg:
            record(FPGA, leg, job, recording)
        search = mismatch_search(invocation, board_options, plc)
        report = compare(job, legs | {FPGA: leg}, {FPGA: recording}, tolerance, warnings=notes, search=search)
    warn(report.warnings)
    return report
