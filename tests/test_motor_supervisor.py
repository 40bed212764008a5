import subprocess
import sys

import pytest
from motor_supervisor import Rig, StopsOnAStuckSensor

import bittrue as bt
from support.blocks import EXAMPLES

STUCK = "tacho.y:stuck@1"


def test_a_sound_sensor_raises_no_alarm():
    trace = bt.run(Rig())
    assert trace.ok and not trace["alarm"].any() and "Doubting" in trace["mode"].tolist()
    assert trace["speed"][370] == pytest.approx(250, rel=0.02)


def test_a_stuck_sensor_stops_the_motor():
    trace = bt.run(Rig(), faults=STUCK, require=StopsOnAStuckSensor())
    assert trace.ok and [one.status for one in trace.requirements] == ["passed"] * 3
    assert trace["mode"][300] == "Fault" and trace["speed"][370] < 50


@pytest.mark.full
@pytest.mark.parametrize(
    ("line", "failing"),
    [
        ("", []),
        ("doubting.to(fault, after=self.doubt_time)", ["no overspeed", "alarm in time"]),
        (', exit={"applied": 0.0}', ["no drive during an alarm"]),
    ],
)
def test_the_command_fails_once_a_piece_of_the_logic_is_gone(line, failing, tmp_path):
    source = (EXAMPLES / "motor_supervisor.py").read_text()
    assert line in source
    (tmp_path / "rig.py").write_text(source.replace(line, ""))
    arguments = f"verify rig.py:Rig --on c --fault {STUCK} --require rig.py:StopsOnAStuckSensor".split()
    done = subprocess.run([sys.executable, "-m", "bittrue", *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == bool(failing), done.stdout + done.stderr
    for name in failing:
        assert any(row.startswith(name) and "failed" in row for row in done.stdout.splitlines())
