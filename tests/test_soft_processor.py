import re
import struct
import subprocess
import sys

import pytest

from support.blocks import EXAMPLES


@pytest.mark.full
def test_firmware_and_core_agree_with_plain_python_before_and_after_a_retuning():
    done = subprocess.run([sys.executable, EXAMPLES / "soft_processor/run.py"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "") and "PASSED: 12 samples" in done.stdout

    wanted, speed, integral = [], 0.0, 0.0
    for kp, ki in [(2.0, 0.5)] * 6 + [(3.5, 20.0)] * 6:
        integral += ki * 0.01 * (1.1 - speed)
        command = kp * (1.1 - speed) + integral
        speed += 0.1 * (command - speed)
        wanted.append((struct.pack(">d", command).hex(),) * 2)
    assert re.findall(r"^(\w{16})  (\w{16})$", done.stdout, re.MULTILINE) == wanted
    software, driver, core = map(int, re.findall(r"\d+", done.stdout.splitlines()[-1]))
    assert software > driver > core > 0
