"""Runs an exported top in an HDL simulator, under cocotb."""

import contextlib
import logging
import pickle
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from bittrue.base import tools
from bittrue.base.errors import InputError, ToolError
from bittrue.codegen.hdl.files import hdl_source
from bittrue.codegen.hdl.interface import PREFIX, Interface
from bittrue.codegen.hdl.languages import SUFFIXES
from bittrue.codegen.hdl.wrapper import wrapper_source
from bittrue.hw.design import Design
from bittrue.hw.tops.hdl_names import inner_name, module_name
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ports import Encoded, Words
from bittrue.sim.hdl.simulators import Simulator
from bittrue.sim.hdl.word_driver import TopPorts

_LONGEST_LINE = 400  # longer ones are commands to a compiler, which would bury its complaint


def simulate(
    graph: Graph, design: Design, words: Words, *, language: str, simulator: Simulator, seed: int, waves: Path | None
) -> Encoded:
    """`waves` is written even if the simulation fails, which is when it is needed most."""
    top, ports = module_name(graph), TopPorts.of(design)
    text = hdl_source(graph, design, language)
    if simulator.WANTS_WRAPPER:
        top, ports = inner_name(top, "wrapper"), TopPorts.of(design, PREFIX)
        text += wrapper_source(Interface(graph, design), top)
    trace = f"waves{waves.suffix.lower()}" if waves else None
    with tempfile.TemporaryDirectory(prefix="bittrue-") as scratch:
        folder = Path(scratch)
        source, log = folder / f"top{SUFFIXES[language]}", folder / "log.txt"
        source.write_text(text, encoding="utf-8")
        (folder / "job.pickle").write_bytes(pickle.dumps((ports, int(seed), words)))
        shared: dict[str, Any] = {"hdl_toplevel": top, "build_dir": folder, "log_file": log}
        failure = ""
        try:
            runner = simulator.runner(trace)
            runner.log.setLevel(logging.CRITICAL)
            runner.build(sources=[source], timescale=("1ns", "1ps"), **shared | simulator.build_options(trace))
            runner.test("bittrue.sim.hdl.bench", seed=seed, **shared | simulator.test_options(trace))
        except (Exception, SystemExit) as error:  # cocotb's runner reports in many ways, and exits in some
            failure = str(error)
        if waves and trace and (folder / trace).exists():
            _deliver(folder / trace, waves)
        with contextlib.suppress(FileNotFoundError), np.load(folder / "answers.npz") as answers:
            return Encoded(*answers.values())
        lines = log.read_text(errors="replace").splitlines() if log.exists() else []
        tools.check_resources(simulator.TITLE, 1, "\n".join([failure, *lines[-40:]]), folder)
        printed = "\n".join(line for line in lines if len(line) < _LONGEST_LINE)[-3000:]
        raise ToolError(f"the simulation in {simulator.TITLE} failed: {failure}\n{printed}")


def _deliver(written: Path, waves: Path) -> None:
    try:
        waves.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(written, waves)
    except OSError as error:
        raise InputError(f"cannot write {waves}: {error.strerror}") from None
