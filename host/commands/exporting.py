"""A block as source files, as an FMU, or as an Amaranth component."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Unpack

from bittrue.base import files
from bittrue.base.errors import InputError
from bittrue.codegen.hdl.languages import SUFFIXES
from bittrue.codegen.printing.module import Files
from bittrue.codegen.printing.vectors import Vectors
from bittrue.codegen.software.fmu import Fmu
from bittrue.codegen.targets import TARGETS
from bittrue.host.commands.export_folder import ExportFile, write_export
from bittrue.host.commands.export_origin import origin_of
from bittrue.host.commands.runner import warn
from bittrue.host.setup.job import TracedBlock, prepare
from bittrue.host.setup.keywords import CompileKeywords, JobKeywords, with_options
from bittrue.host.setup.options import CompileOptions, RunOptions, target_names
from bittrue.host.stimuli.stimulus import Samples, StimulusLike
from bittrue.hw.tops.bus.kinds import check_bus
from bittrue.model.definition.block import Block
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.graph import operations_run
from bittrue.sim.software.toolchains import shared_library

FMU, SIMULINK, BLOCK = "fmu", "simulink", "block"
_BENCH_SAMPLES = 200  # at most, unless the user says how many
_BENCH_OPERATIONS = 10**7  # likewise; the model takes a second or two over that many


@with_options
def export(
    block: Block,
    target: str | Sequence[str],
    out: files.PathLike,
    *,
    name: str | None = None,
    bus: str | None = None,
    stimulus: StimulusLike = None,
    **keywords: Unpack[JobKeywords],
) -> list[Path]:
    """Writes a block as source files, and returns their paths.

    It replaces only an earlier export of the same block that nobody has edited. If another file is in the way, or
    writing fails, the folder stays as it was.

    Args:
        block: An instance of a `bt.Block`.
        target: One or more of the ten code targets, "fmu", "simulink" for a model, or "block" for a diagram or an
            imported model as Python.
        out: The folder to write to.
        name: The name of the files, and of the class, functions or module in them. By default it is that of the
            block's class, so two blocks of one class need it to share a folder or a program.
        bus: Puts the HDL's top on "axi-lite", "wishbone" or "axi-stream", and adds its C driver and SVD file. By
            default the top has a bus for each port, and a handshake.
        stimulus: The inputs, as for `bt.run`. Each test bench holds their first `steps` samples.
    """
    options = RunOptions(keywords)
    targets = target_names(target, [*TARGETS, FMU, SIMULINK, BLOCK])
    check_bus(bus)
    if options.compile.fixed is not None and (drawn := [one for one in targets if one in (SIMULINK, BLOCK)]):
        raise InputError(f"the target {drawn[0]} is drawn from the block's parts, in floats, and takes no plan")
    if options.compile.states and (drawn := [one for one in targets if one in (SIMULINK, BLOCK)]):
        raise InputError(f"the target {drawn[0]} is drawn from the block's parameters, and takes no states")
    if options.compile.faults and (drawn := [one for one in targets if one in (SIMULINK, BLOCK)]):
        raise InputError(f"the target {drawn[0]} is drawn from the block's parts, and takes no fault")
    if bus and not SUFFIXES.keys() & targets:
        raise InputError(f"a bus is for {', '.join(SUFFIXES)}; export one of those too, and its driver comes with it")
    files.check_writable(Path(out), folder=True)
    if name is not None and not (isinstance(name, str) and any(map(str.isalnum, name))):
        raise InputError(f"an export's name needs a letter or a digit, and {name!r} has none")
    traced, samples, notes = prepare(block, stimulus, options)
    traced.check_without_board()
    if name:
        traced = traced.with_graph(dataclasses.replace(traced.graph, name=name))
    made: dict[str, ExportFile] = {}
    if coded := [one for one in targets if one not in (SIMULINK, BLOCK)]:
        held = _bench_vectors(traced, samples, coded, options.stimulus.steps, notes if stimulus is not None else [])
        for one, vectors in held.items():
            made |= {file: ExportFile(one, data) for file, data in _files_of(traced, one, vectors, bus).items()}
    for one, texts in _drawn(traced, targets, len(samples), notes):
        for file, text in texts.items():
            if made.setdefault(file, ExportFile(one, text.encode())).data != text.encode():
                raise InputError(f"two of these targets would write {file}; export them to different folders")
    notes += write_export(Path(out), made, origin_of(block, traced.graph.name, Path(out)))
    warn(notes)
    return [Path(out, file) for file in made]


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

        brief = Vectors(traced.graph, vectors.samples[: brief_bench_length(traced.graph, traced.design)])
        held |= dict.fromkeys(hdls, brief)
        if len(brief) < len(vectors):
            notes.append(f"HDL simulators are slow, so their benches hold only {len(brief)} samples (see --steps)")
    return held


def _drawn(traced: TracedBlock, targets: Sequence[str], steps: int, notes: list[str]) -> Iterator[tuple[str, Files]]:
    """The targets that are made from the block's parts, and not from its graph. They load the whole library."""
    if any(port.tunable for port in traced.graph.inputs) and (drawn := [t for t in targets if t in (BLOCK, SIMULINK)]):
        notes.append(f"tunables are for generated code; in the target {drawn[0]} they are parameters like any other")
        traced = traced.with_graph(dataclasses.replace(traced.again(tunable=None).graph, name=traced.graph.name))
    if BLOCK in targets:
        from bittrue.codegen.diagram_source import diagram_files

        yield BLOCK, diagram_files(traced.block, traced.graph.dt, traced.graph.name)
    if SIMULINK in targets:
        from bittrue.simulink.exporter.exporting import simulink_files

        model = simulink_files(traced.block, traced.graph, steps)
        notes += model.notes
        if traced.graph.fmt != BINARY64:
            notes.append("a Simulink model computes in double, whatever --float says")
        yield SIMULINK, model.files


def _files_of(traced: TracedBlock, target: str, vectors: Vectors, bus: str | None) -> dict[str, bytes]:
    if target == FMU:
        fmu = Fmu(traced.graph, traced.with_names.graph)
        return {f"{fmu.name}.fmu": fmu.archive(shared_library(fmu.build_files()))}
    if bus and target in SUFFIXES:
        from bittrue.codegen.hdl.bus.files import bus_files  # Amaranth is slow to load

        texts = bus_files(traced.graph, traced.design, bus, target, vectors.samples)
        return {name: text.encode() for name, text in texts.items()}
    if target in SUFFIXES:
        texts = TARGETS[target](traced.graph, vectors, design=traced.design)
    else:
        texts = TARGETS[target](traced.with_names.graph, vectors)
    return {name: text.encode() for name, text in texts.items()}


@with_options
def component(block: Block, *, bus: str | None = None, **keywords: Unpack[CompileKeywords]) -> Any:
    """Returns the exported top as an Amaranth component, for a design of your own.

    Args:
        block: An instance of a `bt.Block`.
        bus: "axi-lite", "wishbone" or "axi-stream", as for `bt.export`. The component has the export's signals, but
            takes its clock and reset from the domain `sync`.
    """
    from bittrue.hw.tops.bus.tops import bus_top  # Amaranth is slow to load
    from bittrue.hw.tops.parallel_top import parallel_top

    check_bus(bus)
    traced = TracedBlock(block, CompileOptions.of(keywords))
    traced.check_without_board()
    return bus_top(traced.graph, traced.design, bus) if bus else parallel_top(traced.design)
