import sys

import pytest

import bittrue as bt
from bittrue.base.tools import Executable

PYTHON = Executable("python", (sys.executable, "-c"), "3")


@pytest.mark.parametrize(
    "command", ["hil estimate_inertia_tensor", "verify estimate_inertia_tensor --on cpp", "doctor"]
)
def test_a_variable_that_names_no_program_is_never_passed_over(cli, lab, monkeypatch, command):
    monkeypatch.setenv("CXX", "/no/such")
    done = cli(*command.split())
    assert (done.status, "CXX names /no/such" in done.out + done.err) == (3, True)


def test_a_failure_is_quoted_from_its_first_error():
    with pytest.raises(bt.ToolError) as failure:
        PYTHON.run(["print('link.error is fine\\n' * 999 + 'a.c:1: ERROR: first\\n' + 'more\\n' * 999); exit(1)"])
    assert str(failure.value).splitlines()[1:3] == ["a.c:1: ERROR: first", "more"]


def test_a_tool_that_never_ends_is_stopped():
    with pytest.raises(bt.ToolError, match=r"python did not finish in 0\.1 s"):
        PYTHON.run(["import time; time.sleep(600)"], timeout=0.1)
