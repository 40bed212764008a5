"""A sweep from start to end."""

import contextlib
import math
import numbers
import os
import shlex
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from bittrue.base import files
from bittrue.base.errors import InputError, ToolError, unknown
from bittrue.base.log import log
from bittrue.base.progress import Progress
from bittrue.host.commands.runner import warn
from bittrue.host.legs.hdl_leg import HDLS
from bittrue.host.legs.registry import HIL_LEGS, LEGS
from bittrue.host.setup.invocation import BlockName
from bittrue.host.setup.keywords import RunKeywords, with_options
from bittrue.host.setup.options import FPGA, BoardOptions, RunOptions, target_names
from bittrue.host.stimuli.expectations import file_of
from bittrue.host.stimuli.stimulus import Layers, StimulusLike
from bittrue.host.sweeps import journal, pools, results, worker
from bittrue.host.sweeps.identity import identity_of
from bittrue.host.sweeps.results import MARGIN, WORST_ERROR, Sweep
from bittrue.host.sweeps.spec import SweepSpec, is_parameter
from bittrue.host.sweeps.variables import Draw, draws_of, variable_of
from bittrue.host.sweeps.worker_bundle import WorkerBundle, packed, users_import_path
from bittrue.model.definition.block import Block

_PROBES = 16  # cases that are tried before a sweep is refused


@with_options
def sweep(
    block: Block | BlockName | files.PathLike,
    vary: Mapping[str, Any] | None = None,
    stimulus: StimulusLike = None,
    *,
    cases: int | None = None,
    out: files.PathLike | None = None,
    workers: int | None = None,
    cluster: Any = None,
    timeout: float | None = None,
    retry: bool = False,
    rank: str | None = None,
    worst: int = 5,
    on: str | Sequence[str] | None = None,
    **keywords: Unpack[RunKeywords],
) -> Sweep:
    """Compares the legs in every combination of some values, or in cases drawn at random. Returns a `Sweep`.

    The board has a loadable core, unless `machine` asks for a core for each case.

    Args:
        block: An instance of a `bt.Block`, or a name as on the command line.
        vary: A list of values, or text such as "uniform:1,3", for each parameter, or for "dt", "stimulus",
            "stimulus.PORT", "stimulus.PORT.amplitude", "faults" or "faults.start".
        stimulus: The inputs, as for `bt.run`.
        cases: Draws this many cases at random, by `seed`. By default the whole grid runs.
        out: A folder for the table and a journal. A sweep that was stopped goes on from there.
        workers: Cases to run at once. By default one for each core.
        cluster: A Dask client, or the address of a Dask scheduler, to run on.
        timeout: Seconds after which a case is ended.
        retry: On resuming, runs again the cases that ended in an error.
        rank: What makes a case bad: "margin", the least of its requirements', which is the default if it has any;
            "REQUIREMENT.margin"; "worst_error"; or "OUTPUT.max", "OUTPUT.min" or "OUTPUT.final".
        worst: How many of the worst cases to list.
        on: The targets, as a list or as "c,st". By default python, st and fpga.
    """
    on = HIL_LEGS if on is None else target_names(on, LEGS)
    if FPGA in on and keywords.get("machine") is None:
        keywords.setdefault("loadable", True)
    options = RunOptions(keywords)
    options.check_legs(on)
    workers = _worker_count(workers, cluster, options.board)
    _check_limits(timeout, worst)
    if not isinstance(block, Block | BlockName | str | os.PathLike) or not isinstance(vary or {}, Mapping):
        raise InputError("a sweep takes a block, as an instance or by name, and then a dict of what to vary")
    block = block if isinstance(block, Block | BlockName) else BlockName(os.fspath(block))
    spec = SweepSpec(block, stimulus, on, options.changed)
    draws = draws_of([variable_of(name, values) for name, values in (vary or {}).items()], cases, options.stimulus.seed)
    commands = list(map(spec.command_of, draws))
    if options.compile.optimize and not set(on) & set(HDLS) and (options.board.loadable or FPGA not in on):
        warn(["--optimize shapes a block's own core, and no leg of this sweep has one; --machine fast gives it one"])

    with _folder(out) as folder, journal.opened(folder) as record, contextlib.ExitStack() as stack:
        client = None if cluster is None else stack.enter_context(pools.client_of(cluster))
        bundle = WorkerBundle(packed([spec])[0], os.getcwd(), users_import_path())
        identity = identity_of(spec, draws)
        if record.header:
            record.check_is_for(identity)
            header, bundle = record.header, bundle.with_files(record.header["sha256"], record.header["import_path"])
        else:
            written = results.TABLE, results.SUMMARY, results.JUNIT, results.COVERAGE
            for name in (name for name in written if (folder / name).exists()):
                raise files.not_ours(folder / name)
            header, bundle = _probed(spec, draws, bundle, timeout, here=not client)
        rank = _checked_rank(rank, header["outputs"], header.get("requirements", ()))
        if not record.header:
            record.begin({"sweep": identity, **header})

        def answers(verb: str, numbers: Collection[int]) -> pools.Outcomes:
            requests = dict(zip(numbers, packed((verb, draws[number]) for number in numbers), strict=True))
            if client:
                return pools.on_a_cluster(bundle, requests, timeout, client)
            return pools.on_this_machine(bundle, requests, timeout, workers)

        done = record.finished(retry=retry)
        if done:
            log.info("%s of %s cases are done already", f"{len(done):,}", f"{len(draws):,}")
            with contextlib.closing(answers(worker.DIGEST, [number for number in done if done[number]])) as digests:
                for number, answer in digests:
                    if answer.get("digest") != done[number]:
                        raise record.holds_another(f"the samples or the graph of case {number}")
        if pending := [draw.number for draw in draws if draw.number not in done]:
            for name in (results.SUMMARY, results.JUNIT):  # a sweep that is killed must leave no earlier verdict
                (folder / name).unlink(missing_ok=True)
        outcomes = answers(worker.RUN, pending)
        with Progress("sweep", len(draws), "cases") as progress, contextlib.closing(outcomes):
            for finished, (number, outcome) in enumerate(outcomes, len(done) + 1):
                record.add(number, outcome)
                progress.reached(finished)
        found = [results.case_of(draw, commands[draw.number], record.outcomes[draw.number]) for draw in draws]
        legs = {name: _board_text(options.board, options.compile.machine) if name == FPGA else "" for name in on}
        result = Sweep(header["name"], legs, tuple(found), tuple(results.ranked(found, rank)[:worst]), rank, spec)
        results.save(result, folder)
    return result


def _worker_count(workers: int | None, cluster: Any, board_options: BoardOptions) -> int:
    if workers is not None and (not isinstance(workers, numbers.Integral) or workers < 1):
        raise InputError(f"workers must be a whole number of 1 or more, not {workers!r}")
    if workers and cluster is not None:
        raise InputError("a cluster has its own workers; give --workers or --cluster")
    if board_options.board or board_options.port:
        if cluster is not None or (workers or 1) > 1:
            raise InputError("a real board runs one case at a time, on this machine; leave out --workers and --cluster")
        return 1
    return int(workers or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()) or 1)


def _check_limits(timeout: float | None, worst: int) -> None:
    if timeout is not None and not (isinstance(timeout, numbers.Real) and 0 < timeout < math.inf):
        raise InputError(f"timeout must be a number of seconds above 0, not {timeout!r}")
    if not isinstance(worst, numbers.Integral) or worst < 0:
        raise InputError(f"worst must be a whole number of 0 or more, not {worst!r}")


def _checked_rank(rank: str | None, is_array: Mapping[str, bool], requirements: Sequence[str]) -> str:
    if rank is None:
        return MARGIN if requirements else WORST_ERROR
    measures = [f"{name}.{one}" for name in is_array for one in ("min", "max")]
    measures += [f"{name}.final" for name in is_array if not is_array[name]]
    measures += [MARGIN, *(f"{name}.{MARGIN}" for name in requirements)] if requirements else []
    if rank not in (WORST_ERROR, *measures):
        raise InputError(f"cannot rank by an {unknown('column', str(rank), [WORST_ERROR, *measures])}")
    return rank


def _board_text(board_options: BoardOptions, machine: str | None) -> str:
    board = f"board {board_options.board.name}" if board_options.board else "virtual board (simulated gateware)"
    core = "a loadable core" if board_options.loadable else f"the {machine or 'fast'} machine"
    return f"{f'whatever answers on {board_options.port}' if board_options.port else board}, with {core}"


@contextlib.contextmanager
def _folder(out: files.PathLike | None) -> Iterator[Path]:
    """With no `out`, a temporary one, which stays only if the sweep is stopped."""
    folder = Path(out) if out is not None else Path(tempfile.mkdtemp(prefix="bittrue-sweep-"))
    try:
        yield folder
    except (KeyboardInterrupt, ToolError):
        if (folder / journal.JOURNAL).exists():
            log.warning(
                "the finished cases are kept; run the same sweep with --out %s to go on", shlex.quote(str(folder))
            )
            out = folder
        raise
    finally:
        if out is None:
            shutil.rmtree(folder, ignore_errors=True)


def _probed(
    spec: SweepSpec, draws: Sequence[Draw], bundle: WorkerBundle, timeout: float | None, *, here: bool
) -> tuple[dict[str, Any], WorkerBundle]:
    """Loads one case that works, to learn which files the sweep reads. If it is to run `here`, builds what it needs."""
    stimuli = {path for draw in draws if (path := Layers.of(spec.stimulus_of(draw)).file)}
    stimuli |= {Path(path) for path in [file_of(spec.keywords.get("expected"))] if path}
    for path in sorted(path for path in stimuli if not os.path.isfile(path)):
        raise InputError(f"there is no file {path}, or it is a pipe, which only one case could read")
    spread = sorted({k * (len(draws) - 1) // (_PROBES - 1) for k in range(_PROBES)})
    failures = []
    with contextlib.closing(pools.Worker(bundle, timeout)) as scout:
        for draw in (draws[k] for k in spread):
            probe, warm = packed([(worker.PROBE, draw), (worker.WARM, draw)])
            facts = scout.ask(probe)
            warmed = scout.ask(warm, timed=False) if here and "files" in facts else facts
            if "problem" not in warmed:
                break
            failures.append(warmed)
            if "files" in facts and not warmed.get("bad_input"):  # a tool or a board, which no other case would mend
                raise ToolError(warmed["problem"])
        else:
            raise _refusal(failures[0], draws[0])
    bundle = bundle.with_files([*facts["files"], *map(str, stimuli)], facts["import_path"])
    header = {
        "name": facts["name"],
        "outputs": facts["outputs"],
        "requirements": facts["requirements"],
        "sha256": {_portable(path): digest for path, digest in bundle.digests.items()},
        "import_path": list(map(_portable, facts["import_path"])),
    }
    return header, bundle


def _portable(path: str) -> str:
    """So that a project can move with its sweep."""
    return os.path.relpath(path) if Path(path).absolute().is_relative_to(Path.cwd()) else path


def _refusal(failure: Mapping[str, Any], draw: Draw) -> Exception:
    problem = f"no case that was tried can run; case 0: {failure['problem']}"
    misnamed = [name for name in filter(is_parameter, draw.values) if f"parameter {name!r}; choose" in problem]
    hint = f" (an input is varied as stimulus.{misnamed[0]})" if misnamed else ""
    return (InputError if failure.get("bad_input") else ToolError)(problem + hint)
