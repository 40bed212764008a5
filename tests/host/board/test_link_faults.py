"""The real gateware and the real host, with a bad line between them, in simulated time."""

import csv
import json
import random
from fractions import Fraction

import numpy as np
import pytest
from pi import Pi

import bittrue as bt
from bittrue.hw.gateware import INSTRUCTION_SET
from bittrue.hw.link import frames
from bittrue.hw.link.frames import HostFrame, HostKind, Identity
from bittrue.sim.board.virtual_board import VirtualBoard
from support.blocks import EXAMPLES, gateware_of
from support.lab import garbling
from support.stand_ins import Mirror

PI = f"{EXAMPLES}/pi.py:Pi"


def leave_a_mess(board):
    """Noise at power-up; then a host that steps the block, and is killed in the middle of a frame."""
    steps = b"\1\0\0\1\0\0\0\0\0" * 20
    board.send(random.Random(2).randbytes(600) + b"\0" + HostFrame(HostKind.HELLO, 1, 77).encode())
    board.send(HostFrame(HostKind.DATA, 0, 77, data=steps[:-4]).encode())
    board.send(HostFrame(HostKind.DATA, 0, 77, len(steps) - 4, data=steps).encode()[:100])


@pytest.mark.parametrize("baud_error", [-0.02, 0.02])
@pytest.mark.parametrize("machine", ["fast", pytest.param("small", marks=pytest.mark.slow)])
@pytest.mark.full
def test_every_fault_at_once_loses_and_repeats_nothing(lab, machine, baud_error):
    board = VirtualBoard(gateware_of(Pi(), machine), Fraction(25, 3), baud_error)
    leave_a_mess(board)
    lab.plug("tty", board, hertz=25e6 / 3, noise=garbling(1e-3))
    report = bt.hil(Pi(), port="tty", steps=10_000)
    assert report.ok
    assert 50 < report.legs["fpga"]["retries"] < 400  # about 200 bytes are hit


@pytest.mark.full
@pytest.mark.parametrize("baud_error", [-0.02, 0.02])
def test_a_baud_error_alone_costs_no_retry(lab, baud_error):
    lab.plug("tty", VirtualBoard(gateware_of(Pi()), Fraction(25, 3), baud_error), hertz=25e6 / 3)
    report = bt.hil(Pi(), port="tty", steps=1000)
    assert (report.ok, report.legs["fpga"]["retries"]) == (True, 0)


def test_a_long_round_trip(lab):
    lab.plug("tty", VirtualBoard(gateware_of(Pi())), delay=0.175)
    with bt.connect(Pi(), port="tty") as dut:
        for _ in range(4):
            dut.step(setpoint=1, measured=0)
        dut.run(steps=300)
        assert dut.report().ok


@pytest.mark.parametrize("packet", [62, 510])
@pytest.mark.full
def test_port_data_fills_the_line_behind_a_slow_bridge(lab, packet):
    block, samples = bt.EstimateInertiaTensor(), 3000
    lab.plug("tty", VirtualBoard(gateware_of(block)), packet=packet, timer=0.016, delay=0.001)
    with bt.connect(block, port="tty") as dut:
        began = lab.now
        dut.run("random", steps=samples)
    port_bits = samples * 18 * 4 * 10
    assert port_bits / (lab.now - began) / frames.BAUD >= 0.9


def interrupt():
    raise KeyboardInterrupt


MISHAPS = {
    "reset": (lambda bridge: setattr(bridge, "board", VirtualBoard(gateware_of(Pi()))), 3, "was reset during the run"),
    "silence": (lambda bridge: setattr(bridge, "board", None), 3, "stopped answering"),
    "noise": (lambda bridge: setattr(bridge, "noise", garbling(0.05)), 3, "too noisy"),
    "din": (lambda bridge: setattr(bridge, "noise", garbling(0.5)), 3, "too noisy"),
    "Ctrl-C": (lambda bridge: interrupt(), 130, "interrupted"),
}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_run_that_cannot_go_on_says_why_and_keeps_its_samples(lab, cli, tmp_path, mishap):
    happen, status, words = MISHAPS[mishap]
    bridge = lab.plug("tty", VirtualBoard(gateware_of(Pi())))
    bridge.after[3000] = lambda: happen(bridge)
    done = cli("hil", PI, "--port", "tty", "--steps", 5000, "--out", "out")
    assert (done.status, done.out) == (status, "")
    assert words in done.err
    assert lab.now - bridge.happened_at < 5

    with (tmp_path / "out/fpga.csv").open() as file:
        kept = [float(row["command"]) for row in csv.DictReader(file)]
    assert 400 < len(kept) < 5000
    assert f"stopped with {len(kept):,} of 5,000 samples" in done.err
    assert kept == bt.run(Pi(), target="fpga", steps=5000, port=fresh_port(lab))["command"][: len(kept)].tolist()
    result = json.loads((tmp_path / "out/result.json").read_text())
    assert (result["ok"], result["stopped"], result["steps"]) == (False, True, len(kept))


def fresh_port(lab):
    lab.plug("fresh", VirtualBoard(gateware_of(Pi())))
    return "fresh"


def test_samples_are_kept_with_no_out_and_in_python(lab, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def failing():
        bridge = lab.plug("tty", VirtualBoard(gateware_of(Pi())))
        bridge.after[1000] = lambda: setattr(bridge, "board", None)
        return "tty"

    done = cli("hil", PI, "--port", failing(), "--steps", 5000)
    (kept,) = tmp_path.glob("*/fpga.csv")
    assert f"they are in {kept}" in done.err
    done = cli("run", PI, "--target", "fpga", "--port", failing(), "--steps", 5000)
    assert (done.status, done.out.count("\n") > 100) == (3, True)
    with pytest.raises(bt.LinkError) as raised:
        bt.hil(Pi(), port=failing(), steps=5000)
    assert raised.value.partial.steps > 100
    with bt.connect(Pi(), port=failing()) as dut:
        with pytest.raises(bt.LinkError, match="stopped answering"):
            dut.run(steps=5000)
        with pytest.raises(bt.LinkError, match="connect again"):
            dut.run(steps=1)
    assert np.array_equal(dut.trace["command"][:100], raised.value.partial["command"][:100])


class Chatter:
    def send(self, data):
        pass

    def advance(self, cycles):
        return b"login: "


@pytest.mark.parametrize(
    ("board", "words"),
    [
        (None, "no answer from tty"),
        (Chatter(), "not as a bittrue board"),
        (Mirror(Identity(b"another design..")), "runs another design"),
        (Mirror(Identity(), version=2), "speaks link protocol 2, and this bittrue speaks 3; flash it again"),
        (Mirror(Identity(), version=4), "speaks link protocol 4, and this bittrue speaks 3; upgrade bittrue"),
        (Mirror(Identity(INSTRUCTION_SET, float_bits=32, program_words=9)), "loadable core for binary32"),
        (Mirror(Identity(float_bits=64, program_words=9)), "the loadable core of another release"),
    ],
)
def test_the_wrong_thing_on_a_port_is_exit_3(lab, cli, board, words):
    lab.plug("tty", board)
    done = cli("hil", PI, "--port", "tty")
    assert (done.status, done.out) == (3, "")
    assert words in done.err
    assert lab.now < 5


def test_another_host_that_takes_over_is_named(lab):
    lab.plug("tty", VirtualBoard(gateware_of(Pi())))
    with bt.connect(Pi(), port="tty") as dut:
        bt.connect(Pi(), port="tty").close()
        with pytest.raises(bt.LinkError, match="taken over"):
            dut.step(setpoint=0, measured=0)
