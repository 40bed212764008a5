import csv
import json
import os
import pickle
import shlex
import subprocess
import sys
from pathlib import Path

import junitparser
import numpy as np
import pytest
from pi import Pi

import bittrue as bt
from bittrue.host.reports import saving
from support import texts
from support.agreement import same_bits
from support.blocks import EXAMPLES, Mixed

VERIFY = ("verify", f"{EXAMPLES}/pi.py", "--on")


def result_in(folder):
    return json.loads(Path(folder, "result.json").read_text())


def junit_in(folder):
    (suite,) = junitparser.JUnitXml.fromfile(f"{folder}/junit.xml")
    return suite, {(case.classname.rpartition(".")[2], case.name): case.result for case in suite}


def test_a_folder_of_results(cli):
    done = cli("hil", "pi:Pi", "--loadable", "--stimulus", "setpoint=step:amplitude=70", "--atol", 1e-3, "--out", "r")
    result, (suite, cases) = result_in("r"), junit_in("r")
    assert (done.status, result["version"], result["trace_version"]) == (1, 2, 2)
    assert sorted(os.listdir("r")) == sorted([*result["files"], "result.json"])
    assert set(result["files"]) == {"report.html", "junit.xml", "reference.csv", "python.csv", "st.csv", "fpga.csv"}
    assert Path("r/st.csv").read_text() == Path("r/python.csv").read_text() != Path("r/fpga.csv").read_text()
    failed = {key: found[0].message for key, found in cases.items() if found}
    assert (suite.tests, suite.failures) == (len(cases), 2)
    assert "outside the tolerance" in failed["fpga", "command is accurate"]
    assert "saturates Q8.24" in failed["range", "command is in range"]


def test_a_leg_that_did_not_run_is_no_pass(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert cli("verify", "pi:Pi", "--out", "r").status == 1
    suite, cases = junit_in("r")
    assert (suite.failures, [key for key in cases if key[0] == "rust"]) == (8, [("rust", "runs")])
    assert "not run: c, cpp, rust" in Path("r/report.html").read_text()


def test_a_run_replaces_all_of_an_earlier_one_and_nothing_else(cli):
    cli(*VERIFY, "python,st", "--out", "r")
    Path("r/c.csv").write_text("mine")
    cli(*VERIFY, "python", "--out", "r")
    assert {path.name for path in Path("r").glob("*.csv")} == {"reference.csv", "python.csv", "c.csv"}
    saving.save_stopped(stopped := bt.run(Pi(), {"setpoint": np.nan, "measured": 0}), Path("r"))
    assert sorted(os.listdir("r")) == ["c.csv", "fpga.csv", "junit.xml", "result.json"]
    assert (result_in("r")["steps"], junit_in("r")[0].errors) == (stopped.steps, 1)


@pytest.mark.parametrize("name", ["report.html", "result.json", "junit.xml", "python.csv"])
def test_a_strangers_file_is_not_replaced(cli, name):
    Path(name).write_text("{}")
    done = cli(*VERIFY, "python", "--out", ".")
    assert (done.status, os.listdir(), Path(name).read_text()) == (2, [name], "{}")
    assert (done.out, "bittrue did not write it" in done.err) == ("", True)


def test_a_save_that_is_cut_short_is_no_pass(tmp_path, monkeypatch):
    report = bt.verify(Pi(), on="python")
    report.save(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(saving, "page_of", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        report.save(tmp_path)
    assert (result_in(tmp_path)["ok"], (tmp_path / "report.html").exists()) == (False, False)
    report.save(tmp_path)
    assert result_in(tmp_path)["ok"]


def test_the_command_repeats_a_run_that_was_made_from_python(cli):
    options = {"dt": 0.02, "steps": 9, "seed": 4, "optimize": "area", "atol": 1e-3}
    stimulus = {"setpoint": "noise:amplitude=2", "measured": -1.5}
    report = bt.hil(Pi(kp=-1 / 3), stimulus, loadable=True, format={"command": "Q6.10"}, **options)
    report.save("first")
    command = shlex.split(report.repeat["command"])
    assert command[:2] == ["bittrue", "hil"]
    assert {f"--{name}" for name in options} < set(command)
    cli(*command[1:], "--out", "again")
    assert Path("again/fpga.csv").read_text() == Path("first/fpga.csv").read_text()


def test_a_stimulus_that_no_option_spells_is_saved(cli):
    with bt.connect(Pi(), dt=0.25, target="python") as dut:
        dut.step(setpoint=1 / 3, measured=1e6)
    for report in (dut.report(), bt.verify(Pi(), {"setpoint": np.sin, "measured": np.arange(5)}, on="python")):
        assert report.repeat["command"] is None
        report.save("first")
        cli(*shlex.split(result_in("first")["repeat"]["command"])[1:], "--out", "again")
        assert Path("again/python.csv").read_text() == Path("first/python.csv").read_text()


def test_a_block_that_no_file_holds_has_no_command(tmp_path):
    class Local(Pi):
        pass

    bt.verify(Local(), on="python").save(tmp_path)
    assert result_in(tmp_path)["repeat"]["command"] is None


def test_a_report_can_be_pickled(tmp_path):
    report = bt.verify(Mixed(), on="python")
    again = pickle.loads(pickle.dumps(report))
    again.save(tmp_path)
    assert same_bits(again.traces["python"]["cube"], report.traces["python"]["cube"])


def test_users_text_stays_text(cli):
    Path(texts.FILE).write_text(texts.SOURCE)
    arguments = texts.FILE, "--set", f"label={texts.SHELL}", f"--stimulus=-{texts.SHELL}=ramp:offset=-1"
    assert cli("verify", *arguments, "--on", "python", "--out", "r").status == 1
    assert texts.SCRIPT + "\\x01 is in range" in {name for _, name in junit_in("r")[1]}
    with open("r/python.csv", newline="") as file:
        assert next(csv.reader(file))[1:3] == [f"'{texts.FORMULA}", f"'-{texts.SHELL}"]

    first = result_in("r")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    subprocess.run(first["repeat"]["command"] + " --out again", shell=True, env=environment, capture_output=True)
    assert not Path("run").exists()
    assert result_in("again") == first
    assert first["repeat"]["parameters"]["label"] == texts.SHELL
    cli("run", texts.FILE, "--stimulus", "r/python.csv", "--out", "back.csv")
    assert Path("back.csv").read_text() == Path("r/python.csv").read_text()
