"""What a reviewer of the generated code looks for."""

import re

import numpy as np
import pytest
from motor_control import MotorControl
from pi import Pi

import bittrue as bt
from bittrue.sim.software.st.machine import compile_st
from support.agreement import agreed
from support.benches import run_bench
from support.blocks import ROOT
from support.toolchains import TARGETS


def source(block, target, folder, **options):
    paths = bt.export(block, target, folder, steps=1, **options)
    return next(path for path in paths if path.suffix not in (".h", ".hpp")).read_text()


def step_of(block, folder, **options):
    return source(block, "c", folder, **options).partition("_step(")[2]


@pytest.mark.parametrize("target", TARGETS)
def test_parameters_are_named_and_lines_are_cited(target, tmp_path):
    text = source(Pi(), target, tmp_path, dt=0.01)
    assert re.search(r"KI_TIMES_DT\b.* 0\.005\b.* ki \* dt", text)
    for name, value in [("KP", "2.0"), ("LIMIT", "10.0")]:
        (declaration,) = (line for line in text.splitlines() if re.search(rf"[ #]{value}\b", line) and "-" not in line)
        assert name in declaration
    lines = (ROOT / "examples/pi.py").read_text().splitlines()
    cited = [lines[int(number) - 1].split()[0] for number in re.findall(r" pi\.py:(\d+)", text)]
    assert cited == ["error", "self.integral", "self.command"]
    assert str(ROOT) not in text


class Alike(bt.Block):
    """Its numbers are all the same."""

    first: float = 4.0
    second: float = 4.0

    a = bt.Input()
    b = bt.Input()
    y = bt.Output()

    def step(self):
        mixed = self.first * self.a + self.second * self.b
        plain = 4.0 * mixed
        either = self.first * plain + 4.0 * plain
        self.y = either / self.second


def test_a_constant_is_named_only_after_what_it_came_from(tmp_path):
    step = step_of(Alike(), tmp_path)
    for text in ("FIRST * in->a", "SECOND * in->b", "4.0 * mixed", "4.0 * plain", "either * INVERSE_SECOND"):
        assert text in step


def test_a_tunable_leaves_the_other_parameters_their_names(tmp_path):
    step = step_of(Pi(), tmp_path, tunable="kp")
    assert "state->parameters.kp * error" in step
    assert "KI_TIMES_DT * error" in step


def test_fixed_point_constants_say_their_scale_and_the_code_has_no_float(tmp_path):
    block, stimulus = Pi(kp=2.3), {"setpoint": np.sin(np.arange(50.0)), "measured": 0.0}
    plan = bt.fix(block, stimulus, atol=1e-3, ranges={"setpoint": (-1, 1), "measured": (-1, 1)})
    paths = bt.export(block, "c", tmp_path, stimulus=stimulus, fixed=plan)
    header, text, bench = (path.read_text() for path in paths)
    found = {name: int(word) / 2 ** int(bits) for name, bits, word in re.findall(r" (\w+)_Q(\d+) = (-?\d+)", text)}
    assert found == pytest.approx({"KP": 2.3, "KI_TIMES_DT": 0.05, "LIMIT": 10, "MINUS_LIMIT": -10}, rel=0.01)
    assert "Q8.24 (value = word x 2^-24), V" in header
    assert not re.search(r"\b(double|float|math\.h|pragma|lm)\b", header + text + bench)
    assert run_bench("c", paths) == "PASSED: 50 samples"


class Awkward(bt.Block):
    """Its parameters decide structure, have no literal, or have names that a language keeps."""

    taps: int = 2
    eof: float = 1e-42
    nan: float = np.inf
    Dt: float = 0.0
    θ: float = -0.0

    x = bt.Input()
    y = bt.Output()

    def step(self):
        KP = sum(self.x * self.eof for _ in range(self.taps))
        self.y = [bt.minimum(KP, self.nan) * self.dt, bt.where(self.x > 1e9, self.x / self.Dt, self.x * self.θ)]


@pytest.mark.full
@pytest.mark.parametrize("target", TARGETS)
def test_any_parameter_can_be_a_constant(target, tmp_path):
    paths = bt.export(Awkward(), target, tmp_path, steps=3, float="binary32")
    assert run_bench(target, paths) == "PASSED: 3 samples"
    assert any("THETA" in path.read_text() for path in paths)


@pytest.mark.parametrize("block", [bt.Turbofan(substeps=2), MotorControl()], ids=["turbofan", "motor"])
def test_no_temporary_lacks_a_name(block, tmp_path):
    names = re.findall(r"^ +(?:const )?(?:double|bool|int32_t) (\w+)", step_of(block, tmp_path), re.MULTILINE)
    assert len(names) > 30
    assert [name for name in names if re.fullmatch(r"(t|value)(_\w+)?", name)] == []


def test_a_file_name_stays_in_its_comment(tmp_path):
    text = "import bittrue as bt\nclass B(bt.Block):\n x = bt.Input(); y = bt.Output()\n def step(s): s.y = s.x * s.x"
    exec(compile(text, "C:\\home\\me\\a *) (* \n???.py", "exec"), namespace := {"__name__": "mine"})
    assert agreed(namespace["B"](), steps=2, program=False).exact
    assert "/* a *) (* ? ? ?.py:4 */" in step_of(namespace["B"](), tmp_path)


def test_a_function_block_has_a_reset_input(tmp_path):
    instance = compile_st(source(Pi(kp=0.0, ki=10.0), "st", tmp_path)).instantiate("FB_Pi")
    assert instance.inputs[-1].name == "i_reset"
    assert [instance.scan([1.0, 0.0, reset])[0] for reset in (False, False, True, False)] == [1.0, 2.0, 1.0, 2.0]
