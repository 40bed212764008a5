"""A block as source files, as an FMU, or as an Amaranth component."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Unpack

from bittrue.base import files
from bittrue.base.errors import InputError
from bittrue.codegen.hdl.languages import SUFFIXES
from bittrue.codegen.printing.printer import MARK
from bittrue.codegen.printing.vectors import Vectors
from bittrue.codegen.software.fmu import Fmu
from bittrue.codegen.targets import TARGETS
from bittrue.host.commands.runner import warn
from bittrue.host.setup.job import TracedBlock, prepare
from bittrue.host.setup.keywords import CompileKeywords, JobKeywords, with_options
from bittrue.host.setup.options import CompileOptions, RunOptions, target_names
from bittrue.host.stimuli.stimulus import Samples, StimulusLike
from bittrue.model.definition.block import Block
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.graph import operations_run
from bittrue.sim.software.toolchains import shared_library

FMU, SIMULINK, BLOCK = "fmu", "simulink", "block"
_BENCH_SAMPLES = 200  # at most, unless the user says how many
_BENCH_OPERATIONS = 10**7  # likewise; the model takes a second or two over that many
_MARKED_BYTES = 140  # at the start of a text, and at the end of an archive


@with_options
def export(
    block: Block,
    target: str | Sequence[str],
    out: files.PathLike,
    *,
    stimulus: StimulusLike = None,
    **keywords: Unpack[JobKeywords],
) -> list[Path]:
    """Writes a block as source files, and returns their paths. It replaces no file that it did not write.

    Args:
        block: An instance of a `bt.Block`.
        target: One or more of the ten code targets, "fmu", "simulink" for a model, or "block" for a diagram or an
            imported model as Python.
        out: The folder to write to.
        stimulus: The inputs, as for `bt.run`. Each test bench holds their first `steps` samples.
    """
    options = RunOptions(keywords)
    targets = target_names(target, [*TARGETS, FMU, SIMULINK, BLOCK])
    files.check_writable(Path(out), folder=True)
    traced, samples, notes = prepare(block, stimulus, options)
    coded = [one for one in targets if one not in (SIMULINK, BLOCK)]
    held = (
        _bench_vectors(traced, samples, coded, options.stimulus.steps, notes if stimulus is not None else [])
        if coded
        else {}
    )
    made = {name: data for one in held for name, data in _files_of(traced, one, held[one]).items()}
    for name, text in _drawn(traced, targets, len(samples), notes):
        if made.setdefault(name, text.encode()) != text.encode():
            raise InputError(f"two of these targets would write {name}; export them to different folders")
    paths = {Path(out, name): data for name, data in made.items()}
    for path, data in paths.items():
        if path.exists() and not _is_ours(path, data):
            raise (
                files.not_ours(path)
                if BLOCK not in targets
                else InputError(f"{path} exists, and may hold edits; move it, or use another folder")
            )
    for path, data in paths.items():
        files.write_bytes(path, data)
    warn(notes)
    return list(paths)


def _bench_vectors(
    traced: TracedBlock, samples: Samples, targets: Sequence[str], steps: int | None, notes: list[str]
) -> dict[str, Vectors]:
    affordable = _BENCH_OPERATIONS // max(operations_run(traced.graph.roots), 1)
    vectors = Vectors(traced.graph, samples[: steps or max(1, min(_BENCH_SAMPLES, affordable))])
    if len(vectors) < len(samples):
        notes.append(f"the test benches hold the first {len(vectors)} of {len(samples)} samples (see --steps)")
    held = dict.fromkeys(targets, vectors)
    if steps is None and (hdls := held.keys() & SUFFIXES):
        from bittrue.codegen.hdl.files import brief_bench_length  # Amaranth is slow to load

        brief = Vectors(traced.graph, vectors.samples[: brief_bench_length(traced.graph, traced.goal)])
        held |= dict.fromkeys(hdls, brief)
        if len(brief) < len(vectors):
            notes.append(f"HDL simulators are slow, so their benches hold only {len(brief)} samples (see --steps)")
    return held


def _drawn(traced: TracedBlock, targets: Sequence[str], steps: int, notes: list[str]) -> Iterator[tuple[str, str]]:
    """The targets that are made from the block's parts, and not from its graph. They load the whole library."""
    if BLOCK in targets:
        from bittrue.codegen.diagram_source import diagram_files

        yield from diagram_files(traced.block, traced.graph.dt).items()
    if SIMULINK in targets:
        from bittrue.simulink.exporter.exporting import simulink_files

        model = simulink_files(traced.block, traced.graph, steps)
        notes += model.notes + ["a Simulink model computes in double, whatever --float says"] * (
            traced.graph.fmt != BINARY64
        )
        yield from model.files.items()


def _files_of(traced: TracedBlock, target: str, vectors: Vectors) -> dict[str, bytes]:
    if target == FMU:
        fmu = Fmu(traced.graph)
        return {f"{fmu.name}.fmu": fmu.archive(shared_library(fmu.build_files()))}
    options = {"goal": traced.goal} if target in SUFFIXES else {}
    return {name: text.encode() for name, text in TARGETS[target](traced.graph, vectors, **options).items()}


def _is_ours(path: Path, new: bytes) -> bool:
    data = files.read_bytes(path) if path.is_file() else b""
    return data == new or MARK.encode() in (data[-_MARKED_BYTES:] if path.suffix == ".fmu" else data[:_MARKED_BYTES])


@with_options
def component(block: Block, **keywords: Unpack[CompileKeywords]) -> Any:
    """Returns the exported top as an Amaranth component, for a design of your own.

    Args:
        block: An instance of a `bt.Block`.
    """
    from bittrue.hw.tops.parallel_top import parallel_top  # Amaranth is slow to load

    return parallel_top(TracedBlock(block, CompileOptions.of(keywords)).design)
