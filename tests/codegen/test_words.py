"""Integers of every width, in every software target."""

import contextlib
import re

import numpy as np
import pytest

from bittrue.codegen.printing.vectors import Vectors
from bittrue.codegen.targets import TARGETS as FILES
from bittrue.host.legs.software_legs import software_leg
from bittrue.host.setup.job import Inputs
from bittrue.model.ir.ops import Type
from bittrue.model.ir.rows import number_rows
from support.benches import run_bench
from support.every_word import word_graph, words_of
from support.toolchains import STRICT, TARGETS, needs_matiec

FEW = [Type.word(12, signed=True), Type.word(16, signed=False), Type.word(64, signed=False)]
AWKWARD = [Type.INT, *words_of(1, 8, 13, 16, 31, 32, 33, 63, 64)]


def assert_agrees(types, target, plc=None):
    traced, cells = word_graph(types)
    graph = traced.graph
    with contextlib.closing(software_leg(target, plc, traced)) as leg:
        got = number_rows(graph.outputs, leg.run(Inputs(cells, cells, cells, cells.view(np.uint64))).values)
        assert not leg.warnings()
    names = [name for port in graph.outputs for name in port.columns]
    for row, expected in zip(got, Vectors(graph, cells).outputs, strict=True):
        assert dict(zip(names, row, strict=True)) == dict(zip(names, expected, strict=True))


@pytest.fixture
def no_undefined_behaviour(monkeypatch):
    """Without the optimiser, Rust checks for overflow too."""
    for variable in ("CFLAGS", "CXXFLAGS"):
        monkeypatch.setenv(variable, f"{STRICT[variable]} -O0 -fsanitize=undefined -fno-sanitize-recover=all")
    monkeypatch.setenv("RUSTFLAGS", f"{STRICT['RUSTFLAGS']} -Copt-level=0 -Coverflow-checks=on")


@pytest.mark.parametrize("target", ["python", "c", "st"])
def test_every_operation_at_a_few_widths(target):
    assert_agrees(FEW, target)


@pytest.mark.full
@pytest.mark.usefixtures("no_undefined_behaviour")
@pytest.mark.parametrize("target", TARGETS)
def test_every_operation_at_awkward_widths(target):
    assert_agrees(AWKWARD, target)


@pytest.mark.slow
@pytest.mark.parametrize("first", range(1, 65, 8))
@pytest.mark.parametrize("target", TARGETS)
def test_every_operation_at_every_width(target, first):
    assert_agrees(words_of(*range(first, first + 8)), target)


@needs_matiec
@pytest.mark.full
def test_matiec_agrees():
    assert_agrees(AWKWARD, "st", "matiec")


@pytest.mark.full
@pytest.mark.parametrize("target", TARGETS)
def test_a_bench_holds_wide_words_exactly_and_no_file_has_a_float(target, tmp_path):
    traced, cells = word_graph(FEW)
    vectors = Vectors(traced.graph, cells[35:45])

    def verdict():
        for name, text in FILES[target](traced.graph, vectors).items():
            (tmp_path / name).write_text(text)
        return run_bench(target, sorted(tmp_path.glob("*.*"), key=lambda path: len(path.name))[:3])

    assert verdict() == "PASSED: 10 samples"
    for path in tmp_path.glob("*.*") if target in ("c", "st") else ():
        assert not re.search(r"\b(double|float|L?REAL|math\.h|pragma)\b", path.read_text()), path
    vectors.outputs[4][sum(port.size for port in traced.graph.outputs[:4])] ^= 1  # the lowest bit of a uint64
    assert re.search(r"FAILED.* sample 4", verdict())
