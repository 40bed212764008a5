"""Nothing stale and nothing lost, when a run is killed or its folder is not empty."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

KILLING = """
import os, sys
from bittrue.__main__ import main
from bittrue.host.legs import recording

def append(self, answers, original=recording.Recording.append):
    original(self, answers)
    os.kill(os.getpid(), {number})

recording.Recording.append = append
main()
"""
VERIFY = ("verify", "gain", "--on", "python", "--out", "r")


def killed(number, *arguments):
    """Once its first samples have arrived."""
    command = [sys.executable, "-c", KILLING.format(number=int(number)), *arguments, "--steps", "1000"]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_leaves_no_earlier_ok(cli, number):
    assert cli(*VERIFY).status == 0
    done = killed(number, *VERIFY)
    assert json.loads(Path("r/result.json").read_text())["ok"] is False
    assert "<error" in Path("r/junit.xml").read_text() and not Path("r/report.html").exists()
    if number == signal.SIGTERM:
        assert (done.returncode, len(Path("r/python.csv").read_text().splitlines())) == (143, 65)
    assert cli(*VERIFY).status == 0


def test_a_run_that_is_refused_loses_nothing(cli):
    cli(*VERIFY)
    before = {path: path.read_bytes() for path in Path("r").iterdir()}
    assert cli(*VERIFY, "--set", "gian=2").status == 2
    assert {path: path.read_bytes() for path in Path("r").iterdir()} == before


@pytest.mark.parametrize("text", ["notes", "t,u\n0.0,1.0\n0.1,2.0\n", "t,u,y\n0,1,1\n0.1,2.50,2.5\n"])
def test_a_trace_replaces_no_file_of_the_users(cli, text):
    Path("a.csv").write_text(text)
    done = cli("run", "gain", "--out", "a.csv")
    assert (done.status, Path("a.csv").read_text(), "a.csv exists" in done.err) == (2, text, True)


def test_a_trace_replaces_an_earlier_one(cli, monkeypatch, tmp_path):
    assert cli("run", "sum", "--out", "a.csv").status == 0
    assert cli("run", "gain", "--out", "a.csv").status == 0
    monkeypatch.setenv("BITTRUE_CACHE", str(tmp_path / "forgotten"))
    assert cli("run", "gain", "--steps", 3, "--out", "a.csv").status == 0


def test_waves_replace_no_capture_of_the_users(cli):
    Path("a.vcd").write_text("$date mine $end")
    assert (cli("sim", "gain", "--waves", "a.vcd").status, Path("a.vcd").read_text()) == (2, "$date mine $end")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("options", [(), ("--out", "/dev/full")])
def test_a_full_disk_gives_one_message_and_status_3(options):
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "bittrue", "run", "gain", *options]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "No space left" in line) == (3, True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps to this limit")
def test_a_cap_on_address_space_gives_one_message_and_status_3():
    command = ["sh", "-c", 'ulimit -v 100000; exec "$0" -m bittrue run gain', sys.executable]
    done = subprocess.run(command, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "ulimit -v" in line) == (3, True)
