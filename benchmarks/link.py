"""Prints the link's figures: line use, the time to load a block, the time to give up, and a long run's memory."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = str(ROOT / "tests"), str(ROOT / "examples")

import pytest  # noqa: E402
from pi import Pi  # noqa: E402

import bittrue as bt  # noqa: E402
from bittrue.model.ir.floats import BINARY64  # noqa: E402
from bittrue.sim.board.virtual_board import VirtualBoard, virtual_board  # noqa: E402
from support.blocks import computing, gateware_of  # noqa: E402
from support.lab import Lab  # noqa: E402
from support.serving import on_a_pty  # noqa: E402
from support.stand_ins import Mirror  # noqa: E402


def line_use(packet):
    block, samples = bt.EstimateInertiaTensor(), 10_000
    with pytest.MonkeyPatch.context() as monkeypatch:
        lab = Lab(monkeypatch)
        lab.plug("tty", VirtualBoard(gateware_of(block)), packet=packet, timer=0.016, delay=0.001)
        with bt.connect(block, port="tty") as dut:
            began = lab.now
            dut.run("random", steps=samples)
    print(f"port data on the line, with packets of {packet} bytes: {samples * 720 / (lab.now - began) / 1e6:.1%}")


def loading(name, block, **change):
    """The host's processor time, which leaves out the simulator's, and the line's simulated time."""
    board = virtual_board(BINARY64, None)
    with pytest.MonkeyPatch.context() as monkeypatch:
        lab, simulating = Lab(monkeypatch), [0.0]

        def advance(cycles, inner=board.advance):
            simulating[0] -= time.process_time()
            data = inner(cycles)
            simulating[0] += time.process_time()
            return data

        def now():
            return time.process_time() - simulating[0] + lab.now

        board.advance = advance
        lab.plug("tty", board, timer=0.016, delay=0.001)
        began = now()
        with bt.connect(block, port="tty") as dut:
            loaded = now()
            dut.run(steps=1)
            changing = now()
            dut.set(**change)
            print(f"{name}: traced and loaded in {loaded - began:.2f} s; set() in {now() - changing:.2f} s")


def command(*arguments):
    """Its exit status, seconds, and peak memory in MB. getrusage would count this process's own peak in that."""
    script = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read())); import bittrue.__main__"
    began = time.monotonic()
    done = subprocess.run([sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True)
    return done.returncode, time.monotonic() - began, int(re.search(r"VmHWM:\s*(\d+)", done.stdout)[1]) / 1024


class Silent(Mirror):
    def send(self, data):
        pass


def with_a_stand_in(folder):
    source = Path(folder, "same.py")
    source.write_text(
        "import bittrue as bt\n"
        "class Computing(bt.Block):\n    a = bt.Input()\n    y = bt.Output()\n"
        "    def step(self):\n        self.y = self.a\n"
    )
    identity = gateware_of(computing(lambda a: a, ())).identity
    with on_a_pty(Silent(identity)) as device:
        status, seconds, _ = command("hil", source, "--port", device)
        print(f"a silent port: exit {status} after {seconds:.1f} s, start-up included")
    with on_a_pty(Mirror(identity)) as device:
        for steps in (100_000, 1_000_000):
            status, seconds, megabytes = command("hil", source, "--port", device, "--steps", steps)
            print(f"hil on {steps:,} samples: exit {status} after {seconds:.0f} s, in {megabytes:.0f} MB")


if __name__ == "__main__":
    for size in (62, 510):
        line_use(size)
    loading("PI", Pi(), kp=3.0)
    loading("turbofan", bt.Turbofan(), time_constant=2.0)
    with tempfile.TemporaryDirectory() as scratch:
        with_a_stand_in(scratch)
