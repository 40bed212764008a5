import json
import os
import subprocess
import sys

import pytest
from pi import Pi

import bittrue as bt
from bittrue.codegen.software import rust
from bittrue.codegen.targets import TARGETS
from bittrue.host.legs.hdl_leg import HDLS
from bittrue.host.legs.software_legs import SOFTWARE
from support.blocks import EXAMPLES

PI = f"{EXAMPLES / 'pi.py'}:Pi"
EVERYTHING = [*TARGETS, "fmu"]
INSTALLS = {"c": "gcc", "cpp": "g++", "rust": "rustc", "java": "default-jdk-headless", "matlab": "octave"}


@pytest.fixture
def bare_machine(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    for variable in ("CC", "CXX", "RUSTC", "JAVAC", "JAVA", "OCTAVE"):
        monkeypatch.delenv(variable, raising=False)


@pytest.mark.parametrize("block", ["estimate_inertia_tensor", pytest.param("turbofan", marks=pytest.mark.slow)])
def test_verify_runs_every_target(block, cli):
    done = cli("verify", block, "--json")
    result = json.loads(done.out)
    assert (done.status, result["ok"], result["not_run"]) == (0, True, {})
    assert list(result["legs"]) == ["reference", *SOFTWARE, *HDLS]
    assert len(result["legs"]) == 11


def test_a_missing_toolchain_is_not_run_and_says_how_to_install_it(cli, bare_machine):
    done = cli("verify", PI)
    assert done.status == 1
    for target, package in INSTALLS.items():
        (line,) = (line for line in done.out.splitlines() if line.startswith(f"{target}: "))
        assert line.startswith(f"{target}: not run: ")
        assert f"apt-get install {package} " in line
    assert done.out.rstrip().endswith(f"not run: {', '.join([*INSTALLS, *HDLS])}")
    assert list(bt.verify(Pi()).legs) == ["reference", "python", "st"]


@pytest.mark.parametrize("command", ["verify --on python,c", "run --target c", "export --to python,fmu"])
def test_a_missing_toolchain_that_was_asked_for_is_a_failed_tool(command, cli, bare_machine, tmp_path):
    done = cli(*command.split(), PI)
    assert (done.status, done.out, list(tmp_path.iterdir())) == (3, "", [])
    assert "apt-get install gcc" in done.err


def test_windows_is_told_of_the_test_benches(monkeypatch):
    monkeypatch.setattr("bittrue.sim.software.toolchains.WINDOWS", True)
    with pytest.raises(bt.ToolError, match="use WSL, or the exported test bench"):
        bt.verify(Pi(), on="matlab")


def test_sources_need_no_toolchain(cli, bare_machine):
    assert cli("export", PI, "--to", ",".join(SOFTWARE)).status == 0


def test_a_wrong_target_fails_alone(cli, monkeypatch):
    monkeypatch.setattr(rust.Rust, "narrowed", lambda self, digits: f"({digits} + 1e-3)")
    done = cli("verify", PI, "--on", "c", "--on", "rust", "--float", "binary32")
    assert done.status == 1
    assert "rust differs from the bit-true model" in done.out
    assert "c differs" not in done.out


def test_a_program_that_dies_is_a_failed_tool(cli, monkeypatch, tmp_path):
    (tmp_path / "dies.h").write_text("#include <stdio.h>\n#define fread(...) (exit(9), 0)\n")
    monkeypatch.setenv("CFLAGS", f"-include {tmp_path / 'dies.h'}")
    done = cli("run", PI, "--target", "c")
    assert done.status == 3
    assert "the c program stopped early (exit status 9)" in done.err


@pytest.mark.parametrize(
    ("names", "message"), [("c++", "did you mean 'cpp'"), ("jav", "did you mean 'java'"), (",", "no target is named")]
)
@pytest.mark.parametrize("command", ["verify --on", "export --to"])
def test_a_bad_target_is_bad_input(command, names, message, cli):
    done = cli(*command.split(), names, PI)
    assert done.status == 2
    assert message in done.err


@pytest.mark.slow
def test_exports_are_reproducible(tmp_path):
    for seed in "12":
        command = [sys.executable, "-m", "bittrue", "export", "turbofan", "--to", ",".join(EVERYTHING), "--out", seed]
        environment = os.environ | {"PYTHONHASHSEED": seed, "BITTRUE_CACHE": f"cache{seed}", "TZ": f"UTC+{seed}"}
        subprocess.run([*command, "--steps", "3"], cwd=tmp_path, env=environment, check=True)
    first, second = ({path.name: path.read_bytes() for path in (tmp_path / seed).iterdir()} for seed in "12")
    assert first == second
    assert {"turbofan.py", "turbofan.st", "turbofan.v", "turbofan.fmu"} < set(first)


def test_an_export_replaces_its_own_files(tmp_path):
    before = {path: path.read_bytes() for path in bt.export(Pi(), EVERYTHING, tmp_path)}
    assert bt.export(Pi(kp=3.0), EVERYTHING, tmp_path) == list(before)
    assert before[tmp_path / "pi.c"] != (tmp_path / "pi.c").read_bytes()


@pytest.mark.parametrize("name", ["pi.py", "pi_test.c", "pi.fmu"])
@pytest.mark.parametrize("content", ["mine", ""])
def test_one_foreign_file_stops_the_whole_export(name, content, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(bt.InputError, match=f"{name} exists, and bittrue did not write it"):
        bt.export(Pi(), ["st", "python", "c", "fmu"], tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, content)]
