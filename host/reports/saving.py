"""The folder of a comparison's results."""

import contextlib
import dataclasses
import functools
import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from bittrue.base import files
from bittrue.base.errors import InputError
from bittrue.base.formatting import to_json
from bittrue.host.legs.model_legs import REFERENCE
from bittrue.host.legs.registry import LEGS
from bittrue.host.reports import junit
from bittrue.host.reports.page.rendering import PAGE_MARK, page_of
from bittrue.host.reports.plot_data import PlotData
from bittrue.host.results.result import RESULT_VERSION, Result
from bittrue.host.results.trace import TRACE_VERSION, Trace
from bittrue.host.setup.invocation import STIMULUS_FILE
from bittrue.host.setup.options import FPGA

RESULT, PAGE, JUNIT = "result.json", "report.html", "junit.xml"
_MARKS = {PAGE: PAGE_MARK.encode(), JUNIT: junit.MARK.encode()}
_TRACES = {leg: f"{leg}.csv" for leg in LEGS}

_Writers = dict[str, Callable[[Path], object]]


def check_folder(folder: Path, legs: Iterable[str]) -> list[Path]:
    """Finds out before a run whether it can be saved. Returns the files that saving it may replace or remove."""
    files.check_writable(folder, folder=True)
    _earlier_files(folder, [PAGE, JUNIT, *(_TRACES[leg] for leg in (REFERENCE, *legs))])
    return [folder / name for name in (RESULT, PAGE, JUNIT, *_TRACES.values())]


@contextlib.contextmanager
def running(folder: Path) -> Iterator[None]:
    """Leaves no earlier verdict in the folder, however the run ends. A run that is refused changes nothing."""
    names = _earlier_files(folder, [PAGE, JUNIT])
    verdicts = {name: files.read_bytes(folder / name) for name in (PAGE, JUNIT, RESULT) if (folder / name).exists()}
    if verdicts:
        message = "the run did not finish"
        _write_result(folder, _stopped(0, [message]) | {"legs": {}}, names)
        (folder / PAGE).unlink(missing_ok=True)
        files.write_bytes(folder / JUNIT, junit.of_stopped_run(message))
    try:
        yield
    except InputError as refusal:
        for name, data in verdicts.items() if refusal.partial is None else ():
            files.write_bytes(folder / name, data)
        raise


def save(report: Result, plot_data: PlotData | None, folder: Path) -> None:
    writers: _Writers = {}
    for leg, trace in report.traces.items():
        twin = next(other for other, one in report.traces.items() if other == leg or one.has_samples_of(trace))
        writers[_TRACES[leg]] = trace.to_csv if twin == leg else functools.partial(_copy, folder / _TRACES[twin])
    if plot_data and (invocation := plot_data.lacking_stimulus):
        stimulus = Trace(report.dt, plot_data.inputs, [plot_data.given])
        stimulus.steps, writers[STIMULUS_FILE] = report.steps, stimulus.to_csv  # a connection may have run on
        command = dataclasses.replace(invocation, stimulus=folder / STIMULUS_FILE).line()
        report = dataclasses.replace(report, repeat={**report.repeat, "command": command})
    writers[JUNIT] = lambda path: files.write_bytes(path, junit.of_report(report))
    writers[PAGE] = lambda path: files.write_bytes(path, page_of(report, plot_data).encode(errors="backslashreplace"))
    _replace(folder, writers, report.facts())


def save_stopped(trace: Trace, folder: Path, leg: str = FPGA) -> Path:
    """Writes what a leg had given when its run ended early, and results that no one can take for a pass."""
    writers: _Writers = {
        _TRACES[leg]: trace.to_csv,
        JUNIT: lambda path: files.write_bytes(path, junit.of_stopped_run(trace.warnings[0])),
    }
    _replace(folder, writers, _stopped(trace.steps, trace.warnings) | {"legs": {leg: {}}})
    return folder / _TRACES[leg]


def _stopped(steps: int, warnings: Iterable[str]) -> dict[str, Any]:
    return {"version": RESULT_VERSION, "ok": False, "stopped": True, "steps": steps, "warnings": list(warnings)}


def _replace(folder: Path, writers: _Writers, facts: Mapping[str, Any]) -> None:
    """At every moment, result.json lists the files that are ours, and says ok only once they are all of this run."""
    earlier = _earlier_files(folder, writers)
    read = {Path(path).resolve() for path in facts.get("repeat", {}).get("sha256", ())}
    if replaced := [name for name in writers if (folder / name).resolve() in read]:
        raise InputError(f"saving would replace {folder / replaced[0]}, which this run read; write somewhere else")
    kept = {
        name for name in earlier if (folder / name).resolve() in read or (name == STIMULUS_FILE and "stopped" in facts)
    }
    _write_result(folder, _stopped(0, ["the results were not all written"]) | {"legs": {}}, {*earlier, *writers})
    for name in earlier - kept:
        with contextlib.suppress(OSError):
            (folder / name).unlink()
    for name, write in writers.items():
        write(folder / name)
    _write_result(folder, facts, {*kept, *writers})


def _write_result(folder: Path, facts: Mapping[str, Any], names: Iterable[str]) -> None:
    listed = {"files": sorted(names), "trace_version": TRACE_VERSION}
    files.write_bytes(folder / RESULT, to_json({**facts, **listed}).encode() + b"\n")


def _earlier_files(folder: Path, wanted: Iterable[str]) -> set[str]:
    """Those of the last run there. A stranger's file under a wanted name is refused."""
    names: set[str] = set()
    if (folder / RESULT).exists():
        try:
            result = json.loads(files.read_bytes(folder / RESULT))
            names = {*result.get("files", ()), *(_TRACES[leg] for leg in result["legs"])}
        except (ValueError, LookupError, TypeError, AttributeError):
            raise files.not_ours(folder / RESULT) from None
    names &= {STIMULUS_FILE, *_TRACES.values()}
    names |= {name for name, mark in _MARKS.items() if mark in files.first_bytes(folder / name)}
    for name in wanted:
        if name not in names and (folder / name).exists():
            raise files.not_ours(folder / name)
    return names


def _copy(source: Path, path: Path) -> None:
    with files.replacing(path) as file, source.open("rb") as original:
        shutil.copyfileobj(original, file.buffer)
