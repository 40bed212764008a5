import math
import re
from pathlib import Path

import numpy as np
import pytest
from pendulum import Pendulum
from pi import Pi

import bittrue as bt
from bittrue.codegen.targets import MODULES
from bittrue.host.checks.causes import departure
from bittrue.host.legs import fpga_leg, software_legs
from bittrue.host.legs.base import LegOutputs
from bittrue.host.setup import job
from bittrue.model.ir.builder import Builder
from bittrue.model.ir.floats import BINARY64
from bittrue.model.passes.rewrite import rebuilt
from bittrue.sim.board.virtual_board import VirtualBoard, virtual_board
from support.blocks import computing, gateware_of


class Filter(bt.Block):
    x = bt.Input()
    y = bt.Output()
    slow = bt.State(0.0)
    past = bt.DelayLine(3)

    def step(self):
        self.past.push(self.x)
        scaled = self.past[2] * 0.375
        self.y = bt.where(self.t > 1.95, self.slow, 0.0)
        self.slow = 0.5 * self.slow + scaled


@pytest.fixture
def tamper(monkeypatch):
    def replace(leg, right, wrong):
        original = MODULES[leg].source
        monkeypatch.setattr(MODULES[leg], "source", lambda module: original(module).replace(right, wrong))

    return replace


def with_other_constant(graph, right, wrong):
    class Wrong(Builder):
        def constant(self, value, type_=None):
            return super().constant(wrong if value == right else value, type_)

    return rebuilt(graph, Wrong(graph.fmt))


@pytest.mark.parametrize("leg", ["python", "st"])
def test_the_operation_is_found_samples_before_the_output_shows_it(tamper, leg):
    tamper(leg, "0.375", "0.37500000000001")
    report = bt.verify(Filter(), "step", on="python,st")
    (cause,) = report.causes
    assert min(c.first_mismatch.sample for c in report.comparisons if c.first_mismatch) == 20
    assert (cause.leg, cause.sample, cause.operation, cause.variable) == (leg, 12, "mul", "scaled")
    assert (cause.file, cause.code, sorted(cause.operands)) == (__file__, "scaled = self.past[2] * 0.375", [0.375, 1])
    assert f"got 0.37500000000001, expected 0.375\n  at {__file__}, line {cause.line}:" in str(report)


def test_a_late_fault_is_rerun_from_the_models_state(tamper, monkeypatch):
    monkeypatch.setattr(departure, "LOOKS_BACK", 2)
    tamper("python", "0.375", "0.376")
    (cause,) = bt.verify(Filter(), "step:start=4", on="python").causes
    assert (cause.sample, cause.variable) == (42, "scaled")


@pytest.mark.full
def test_inside_an_integration(tamper):
    tamper("python", "9.81", "9.8")
    (cause,) = bt.verify(Pendulum(substeps=5), on="python").causes
    assert (cause.sample, cause.operation) == (0, "mul")
    assert "9.81 / self.length * bt.sin(theta)" in cause.code


def test_after_a_change_of_parameters(tamper):
    tamper("st", "LREAL#7.0", "LREAL#7.5")
    with bt.connect(Pi(), target="python") as dut:
        dut.run("random", steps=4)
        dut.set(kp=7.0)
        dut.run("random", steps=4)
        (cause,) = dut.report().causes
    assert (cause.leg, cause.sample, cause.code) == ("st", 4, "self.command = self.kp * error + self.integral")


@pytest.mark.skipif("fma" not in Path("/proc/cpuinfo").read_text().split(), reason="this processor cannot fuse")
def test_a_compiler_that_fuses_is_caught_at_the_sum(monkeypatch):
    original = software_legs.TOOLCHAINS["c"]

    def unguarded(files, folder):
        return original({name: re.sub(r"#\s*pragma.*", "", text) for name, text in files.items()}, folder)

    monkeypatch.setitem(software_legs.TOOLCHAINS, "c", unguarded)
    monkeypatch.setenv("CFLAGS", "-mfma -ffp-contract=fast")
    (cause,) = bt.verify(computing(lambda a, b, c: a * b + c, (), (), ()), on="c").causes
    assert (cause.leg, cause.operation) == ("c", "add")
    assert re.search(r"in \(\S+ \* \S+\) \+ \S+: got .* fused multiply-add", cause.message)


def miscompile(monkeypatch, name):
    original = getattr(job.TracedBlock, name)

    def tampered(traced, *arguments):
        other = traced.with_graph(with_other_constant(traced.graph, 0.375, 0.5))
        vars(other)["design_hash"] = traced.design_hash
        return getattr(original, "func", original)(other, *arguments)

    monkeypatch.setattr(job.TracedBlock, name, property(tampered) if hasattr(original, "func") else tampered)


@pytest.mark.parametrize(
    ("on", "part"), [("fpga", "image"), ("verilog", "design"), pytest.param("fpga", "gateware", marks=pytest.mark.slow)]
)
@pytest.mark.full
def test_in_hardware(monkeypatch, on, part):
    miscompile(monkeypatch, part)
    (cause,) = bt.verify(Filter(), "step", on=on, steps=22, loadable=part == "image").causes
    assert (cause.leg, cause.sample, cause.variable) == (on, 12, "scaled")


def test_on_a_board_behind_a_port(lab, monkeypatch):
    lab.plug("loadable", virtual_board(BINARY64, None))
    miscompile(monkeypatch, "image")
    assert bt.verify(Filter(), "step", on="fpga", port="loadable").causes[0].variable == "scaled"
    with bt.connect(Filter(), port="loadable") as dut:
        dut.run("step")
        assert "the board is still connected" in dut.report().causes[0].message
    assert dut.report().causes[0].variable == "scaled"


def test_a_board_with_its_design_built_in_is_not_reprogrammed(lab, monkeypatch):
    lab.plug("fixed", VirtualBoard(gateware_of(Pi())))
    original = fpga_leg.FpgaLeg._from_words
    monkeypatch.setattr(
        fpga_leg.FpgaLeg, "_from_words", lambda leg, got: original(leg, got._replace(words=got.words ^ 1))
    )
    (cause,) = bt.hil(Pi(), port="fixed").causes
    assert "only its first wrong output can be named, since the board has its design built in" in cause.message


def test_a_fault_that_does_not_recur_is_not_blamed_on_an_operation(monkeypatch):
    original, runs = fpga_leg.FpgaLeg.stream, []

    def glitching(self, chunks):
        answers = LegOutputs.joined(list(original(self, chunks)))
        if not runs:
            answers.encoded.words[7, 0] ^= 1
        runs.append(self)
        yield self._from_words(answers.encoded)

    monkeypatch.setattr(fpga_leg.FpgaLeg, "stream", glitching)
    (cause,) = bt.hil(Pi(), loadable=True).causes
    assert (cause.sample, cause.operation, cause.line) == (7, None, None)
    assert cause.message.startswith("fpga: only its first wrong output can be named, since that output changes")


def test_a_block_too_large_to_expose_says_so(tamper, monkeypatch):
    monkeypatch.setattr(departure, "MOST_IN_SOFTWARE", 3)
    tamper("python", "0.375", "0.376")
    assert "too many operations" in bt.verify(Filter(), on="python").causes[0].message


class Ratio(bt.Block):
    x = bt.Input()
    y = bt.Output()
    seen = bt.Probe()
    kept = bt.State(0.0)

    def step(self):
        guarded = bt.where(self.x != 0, 1 / self.x, 0.0)
        self.y = self.kept * 0.0 + guarded
        self.seen = 2 * self.x
        self.kept = 1 / (self.x - 3)


@pytest.mark.parametrize("float_format", ["binary32", "binary64"])
def test_a_nan_is_traced_through_state_to_its_infinity_and_past_a_guard(float_format):
    report = bt.verify(Ratio(), {"x": [0, 1, 2, 3, 4]}, on="python", float=float_format)
    nan, infinity = report.causes
    assert (nan.kind, nan.sample, nan.operation, nan.operands) == ("nan", 4, "mul", (math.inf, 0))
    assert (infinity.kind, infinity.sample, infinity.code) == ("infinity", 3, "self.kept = 1 / (self.x - 3)")
    assert "that infinity first arises at sample 3, in 1.0 / 0.0" in str(report)


@pytest.mark.parametrize(
    ("function", "values", "words"),
    [
        (lambda a: 2 * bt.log(a), [1, -1], "the NaN in y first arises at sample 1, in log(-1.0)"),
        (lambda a: bt.exp(a) + 1, [1, 2, 1e3], "the infinity in y first arises at sample 2, in exp(1000.0)"),
        (lambda a: a + 1, [1, np.nan], "the NaN in y first arises at sample 1, in the input a"),
        (lambda a: bt.loop(12, lambda _, x: x * x, a), [2], "at sample 0, in 1.3407807929942597e+154 * 1.34"),
    ],
)
def test_a_run_warns_of_where_it_arises(function, values, words):
    with pytest.warns(bt.BittrueWarning) as warned:
        bt.run(computing(function, ()), {"a": values})
    assert words in str(warned[-1].message)


def test_in_a_diagram_the_part_is_named():
    parts = {"safe": bt.MathFunction(function="exp"), "risky": bt.MathFunction(function="log")}
    diagram = bt.Diagram.of(
        parts, {"safe": "u", "risky": "u", "y": "safe", "z": "risky"}, inputs="u", outputs=["y", "z"]
    )
    (cause,) = bt.verify(diagram, {"u": [1, -1]}, on="python").causes
    assert (cause.part, "in the part risky" in cause.message) == ("risky", True)


def test_probes_are_traced_on_every_leg_and_left_out_of_exports(tmp_path):
    report = bt.hil(Ratio(), {"x": [1, 2]}, loadable=True)
    assert [trace["seen"].tolist() for trace in report.traces.values()] == [[2, 4]] * 4
    exported = bt.export(Ratio(), ["c", "python", "st", "verilog"], tmp_path, steps=1)
    assert not any(re.search(r"\bseen\b", path.read_text()) for path in exported)
