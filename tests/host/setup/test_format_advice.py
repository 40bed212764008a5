import json
import math
import shlex

import numpy as np
import pytest
from pi import Pi

import bittrue as bt
from bittrue.host.setup.format_advice import suited_format
from bittrue.model.ir.ports import QFormat, port_format
from support.blocks import Lorenz, Mixed, computing

LOUD = (
    "pi:Pi",
    "--loadable",
    "--stimulus",
    "setpoint=sine:amplitude=5e4",
    "--stimulus",
    "measured=noise:amplitude=1e-3",
)


def test_auto_mends_a_run_and_prints_what_to_paste(cli):
    assert cli("hil", *LOUD).status == 1
    chosen = cli("hil", *LOUD, "--format", "auto")
    assert (chosen.status, "warning" in chosen.err) == (0, False)
    (line,) = (line for line in chosen.out.splitlines() if line.startswith("chosen formats: "))
    assert line.endswith("--format setpoint=Q18.14 --format measured=Q1.31 --format command=Q19.13")
    pasted = cli("hil", *LOUD, *shlex.split(line.partition(": ")[2]), "--json")
    assert json.loads(pasted.out)["formats"] == {"setpoint": "Q18.14", "measured": "Q1.31", "command": "Q19.13"}


def test_auto_beside_given_formats():
    assert bt.run(Pi(), "sine", format={"setpoint": "auto"}).chosen_formats == {"setpoint": "Q2.30"}
    report = bt.hil(Mixed(), format={"*": "auto", "gain": "Q8.8"}, loadable=True)
    assert (report.ok, report.formats["gain"], list(report.chosen_formats)) == (True, "Q8.8", ["grid", "cube"])
    assert bt.run(computing(lambda a: 1 / a, ()), "step", format="auto").chosen_formats == {"a": "Q3.29", "y": "float"}


@pytest.mark.parametrize("width", [8, 18, 32, 64])
def test_a_suited_format_has_headroom_and_wastes_no_bit(width):
    for peak in [*np.geomspace(1e-12, 1e17, 300), 0.5, 1.0, 1024.0]:
        fixed = port_format(suited_format(QFormat(width // 2, width // 2), peak))
        assert 2 * peak < 2.0 ** (fixed.integer_bits - 1) <= max(4 * peak, 1)
        assert fixed.width >= width and peak / fixed.resolution >= min(2**13.9, 2 ** (width - 4.1))
    assert [suited_format(None, peak) for peak in (0, 1e-30, 1e30, math.nan)] == ["Q16.16", "float", "float", "float"]


@pytest.mark.parametrize("command", ["show", "build --board icebreaker"])
def test_auto_needs_a_run(cli, command):
    done = cli(*command.split(), "pi:Pi", "--format", "auto")
    assert (done.status, "this is no run" in done.err) == (2, True)
    assert "did you mean 'command'" in cli("run", "pi:Pi", "--format", "comand=auto").err


def test_few_bits_warn():
    report = bt.hil(computing(lambda a: a * 0.002, ()), "random", loadable=True)
    assert report.ok
    (warning,) = report.warnings
    assert "uses only 11 of the 32 bits of Q16.16; Q1.31 suits it (--format y=Q1.31)" in warning
    assert [use.bits_used for use in report.ports] == [19, 11]
    assert not bt.hil(computing(lambda a: a, ()), "step", format="Q32.0", loadable=True).warnings


class SteppedLorenz(Lorenz, fixed_step=0.02):
    """Only its rounding is in question."""


@pytest.mark.parametrize(
    ("block", "options"),
    [(Pi(), {"atol": 1e-5}), (Pi(), {"atol": 1e-7}), (SteppedLorenz(), {"rtol": 1e-3, "dt": 0.02, "steps": 900})],
)
def test_the_word_on_binary32_is_that_of_a_real_run(block, options):
    foretold, real = (bt.verify(block, on="python", float=name, **options) for name in ("binary64", "binary32"))
    (found,) = (c for c in real.comparisons if c.leg == "python")
    assert foretold.ok
    assert (foretold.binary32.accurate, foretold.binary32.worst_error) == (real.accurate, found.worst_error)
    assert foretold.binary32.first_sample == (found.first_inaccurate and found.first_inaccurate.sample)
    assert f"binary32 would {'meet' if real.accurate else 'not meet'} the tolerance" in str(foretold)
    assert real.binary32 is None


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("sfix16_En13", "Q3.13"),
        ("ufix12_En12", "UQ0.12"),
        ("sfix12", "Q12.0"),
        ("fixdt(0, 16, 8)", "UQ8.8"),
        ("sfix99", "Qm.n"),
    ],
)
def test_a_simulink_type_is_told_its_name_here(theirs, ours):
    with pytest.raises(bt.InputError, match=f"is not a port format; write {ours},"):
        bt.run(bt.Atmosphere(), format=theirs)
