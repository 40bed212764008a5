import subprocess
import sys

import pytest
from pi import Pi

import bittrue as bt
from support.blocks import EXAMPLES

HELD = {"setpoint": [1.0, 1.0], "measured": 0.0}
SUITE = """
import bittrue as bt
from pi import Pi

def test_loop(bittrue_board):
    dut = bittrue_board.connect(Pi(), dt=0.5)
    assert dut.step(setpoint=1, measured=0)["command"] == 2.25
    assert dut.report().legs["fpga"]["port"] == bittrue_board.port == PORT

def test_the_last_connection_was_closed(bittrue_board):
    assert bittrue_board.run(Pi(), "step").ok and bittrue_board.hil(Pi()).ok

def test_without_the_fixture():
    facts = bt.testing.assert_agrees(Pi()).legs["fpga"]
    assert (facts["port"], facts["loadable"]) == (PORT, True)
    assert list(bt.testing.assert_agrees(Pi(), on="python").legs) == ["reference", "python"]
"""


def test_it_returns_the_report_of_a_run_that_agrees():
    report = bt.testing.assert_agrees(Pi(), HELD, dt=0.5, loadable=True, expected={"command": [2.25, 2.5]})
    assert list(report.legs) == ["reference", "python", "st", "fpga"]


def test_it_says_what_does_not_agree(tmp_path):
    with pytest.raises(AssertionError, match=r"(?s)^NOT OK: exact, NOT in range.*saturates.*to repeat it: bittrue hil"):
        bt.testing.assert_agrees(Pi(kp=500), loadable=True, out=tmp_path)
    assert (tmp_path / "report.html").exists()
    with pytest.raises(AssertionError, match=r"^reference is not as expected in command at sample 1: got 2.5, expe"):
        bt.testing.assert_agrees(Pi(), HELD, dt=0.5, on="python", expected={"command": 2.25}, atol=0.1)
    with pytest.raises(bt.InputError, match="did you mean 'command'"):
        bt.testing.assert_agrees(Pi(), on="python", expected={"comand": 0})


@pytest.fixture
def suite(pytester):
    def run(port, *options):
        pytester.makepyfile(f"PORT = {port!r}\n{SUITE}")
        return pytester.runpytest_subprocess("-o", f"pythonpath={EXAMPLES}", "-p", "no:hypothesispytest", *options)

    return run


def test_the_fixture_takes_a_port(suite):
    with subprocess.Popen([sys.executable, "-m", "bittrue", "serve", "--loadable"], stdout=subprocess.PIPE) as server:
        try:
            port = server.stdout.readline().decode().strip()
            done = suite(port, f"--bittrue-port={port}")
        finally:
            server.terminate()
    done.assert_outcomes(passed=3)
    done.stdout.fnmatch_lines([f"bittrue: port {port}"])


def test_the_fixture_takes_a_board(suite):
    suite(None, "--bittrue-board", "virtual", "--bittrue-loadable").assert_outcomes(passed=3)
    suite(None, "--bittrue-board", "ulx3z").stderr.fnmatch_lines(["*unknown board 'ulx3z'; did you mean 'ulx3s'*"])


def test_the_plugin_loads_no_numpy():
    script = "import sys, bittrue._pytest_plugin; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
