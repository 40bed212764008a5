import json
import subprocess
import sys

import pytest

import bittrue as bt
from bittrue.blocks.catalog import LIBRARY
from bittrue.host.setup.block_loading import load_block
from support.blocks import EXAMPLES

MINE = """\
import bittrue as bt

class Forgetful(bt.Block):
    x = bt.Input()
    y = bt.Output()

    def step(self):
        pass

class Branching(Forgetful):
    def step(self):
        if self.x > 0:
            self.y = 1.0
"""
FILES = {
    "mine.py": MINE,
    "broken.py": "def (",
    "short.csv": "mass\n1\n",
    "words.csv": "mass,mass_dot\n1,heavy\n",
    "bad.toml": "full_mass = ",
    "bad.mat": "not MATLAB",
}
INERTIA = "estimate_inertia_tensor"


@pytest.mark.parametrize("command", ["hil", "run"])
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["turbofn"], "unknown block 'turbofn'; did you mean 'turbofan'?"),
        ([INERTIA, "--set", "ful_mass=3"], "unknown parameter 'ful_mass'; did you mean 'full_mass'?"),
        ([INERTIA, "--set", "full_mass=heavy"], "full_mass must be a number, not 'heavy'"),
        ([INERTIA, "--set", "full_mass=1"], "must differ"),
        ([INERTIA, "--set", "full_mass"], "NAME=VALUE"),
        ([INERTIA, "--stimulus", "short.csv"], "short.csv has no column 'mass_dot'"),
        ([INERTIA, "--stimulus", "words.csv"], "words.csv, line 2, column 'mass_dot': 'heavy' is not a number"),
        ([INERTIA, "--stimulus", "absent.csv"], "cannot read absent.csv"),
        ([INERTIA, "--stimulus", "mas=step"], "did you mean 'mass'"),
        ([INERTIA, "--params", "bad.toml"], "bad.toml is not valid TOML"),
        ([INERTIA, "--params", "bad.mat"], "bad.mat is not a readable MATLAB file"),
        ([INERTIA, "--format", "inertai=Q8.8"], "did you mean 'inertia'"),
        ([INERTIA, "--steps", "0"], "steps must be"),
        (["mine.py:Forgetful"], "output y is never assigned"),
        (["mine.py:Branching"], "mine.py, line 12:\n    if self.x > 0:"),
        (["mine.py:Branchin"], "did you mean 'Branching'"),
        (["mine.py"], "it defines Forgetful, Branching"),
        (["broken.py:X"], "SyntaxError"),
        (["absent.py:X"], "there is no file absent.py"),
        (["absent:X"], "No module named 'absent'"),
    ],
)
def test_bad_input_gives_one_message_and_exit_2(cli, tmp_path, command, arguments, words):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    done = cli(command, *arguments, "--out", "written")
    assert (done.status, done.out) == (2, "")
    assert done.err.startswith("error: ")
    assert done.err.count("error: ") == 1
    assert words in done.err
    assert {path.name for path in tmp_path.iterdir()} == set(FILES)


def test_list_agrees_with_the_blocks(cli):
    printed = cli("list").out
    for name, entry in LIBRARY.items():
        assert type(load_block(name)) is getattr(bt, entry.class_name)
        assert type(load_block(name)).__doc__.splitlines()[0] in printed


@pytest.mark.parametrize("argument", ["list", "--help"])
def test_listing_and_help_do_not_load_numpy(argument, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "bittrue", argument]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "click" in done.stderr
    assert "numpy" not in done.stderr


@pytest.mark.parametrize("module", ["click", "numpy"])
@pytest.mark.parametrize("raised", ["raise", "raise ImportError"])
def test_ctrl_c_during_an_import_gives_no_traceback(module, raised, tmp_path):
    slow = f"import os, time\ntry:\n os.kill(os.getpid(), 2); time.sleep(9)\nexcept KeyboardInterrupt:\n {raised}"
    (tmp_path / f"{module}.py").write_text(slow)
    start = "import signal; signal.signal(2, signal.default_int_handler); from bittrue.__main__ import main; main()"
    done = subprocess.run([sys.executable, "-c", start, "run", INERTIA], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (130, "error: interrupted")


def test_show(cli):
    text = " ".join(cli("show", "turbofan", "--set", "units=english").out.split())
    for words in ("altitude input scalar Q21.11 ft", "has state: yes", "continuous: yes", "fuel_flow (from throttle,"):
        assert words in text
    facts = json.loads(
        cli("show", INERTIA, "--json", "--set", "empty_inertia=[1 2;3 4]", "--set", "full_inertia=[5 6;7 8]").out
    )
    assert (facts["stateful"], facts["continuous"], facts["outputs"][0]["shape"]) == (False, False, [2, 2])
    assert facts["cycles"] > 0


@pytest.mark.parametrize("target", ["reference", "python", "st", "verilog", "fpga"])
def test_run_writes_a_trace_on_every_target(cli, tmp_path, target):
    arguments = (
        "run",
        f"{EXAMPLES}/pi.py",
        "--target",
        target,
        "--steps",
        2,
        "--stimulus",
        "measured=0",
        "--stimulus",
        "setpoint=5",
    )
    expected = "t,setpoint,measured,command\n0.0,5.0,0.0,10.25\n0.1,5.0,0.0,10.5\n"
    assert cli(*arguments)[:2] == (0, expected)
    assert cli(*arguments, "--out", "deep/trace.csv")[:2] == (0, "")
    assert (tmp_path / "deep/trace.csv").read_text() == expected


def test_sim_and_export_take_a_module(cli, tmp_path):
    assert json.loads(cli("sim", "pi:Pi", "--steps", 5, "--json").out)["ok"]
    assert cli("export", "pi:Pi", "--to", "python,st,verilog", "--out", "code").status == 0
    assert {path.name for path in (tmp_path / "code").iterdir()} > {"pi.py", "pi.st", "pi.v"}
    assert cli("export", "pi:Pi", "--to", "python,verilgo", "--out", "more").status == 2
    assert not (tmp_path / "more").exists()


def test_out_never_replaces_what_the_run_reads(cli, tmp_path):
    (tmp_path / "log.csv").write_text(log := "mass,mass_dot,note\n1,2,keep\n")
    done = cli("run", INERTIA, "--stimulus", "log.csv", "--out", tmp_path / "log.csv")
    assert (done.status, (tmp_path / "log.csv").read_text()) == (2, log)


def test_what_a_block_prints_stays_out_of_the_result(cli, tmp_path):
    (tmp_path / "mine.py").write_text(MINE.replace("pass", "print('hello'); self.y = self.x"))
    done = cli("run", "mine.py:Forgetful", "--json")
    assert json.loads(done.out)["ok"]
    assert "hello" in done.err


def test_options_that_would_be_silently_ignored_are_not(cli, tmp_path):
    (tmp_path / "log.csv").write_text("timestamp,mass,mass_dot\n0,1,2\n0.01,1,2\n")
    assert "column 'timestamp'" in cli("run", INERTIA, "--stimulus", "log.csv").err
    assert "do not apply to the target python" in cli("run", INERTIA, "--format", "Q2.2").err
    assert cli("run", INERTIA, "--board", "nonsense").status == 2
