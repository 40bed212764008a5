"""The link in real time: through pyserial's own ports, and with steps and samples of awkward sizes."""

import os
import signal
import subprocess
import sys

import pytest
from pi import Pi

import bittrue as bt
from bittrue.host.board import link
from bittrue.sim.board.virtual_board import VirtualBoard
from support.blocks import EXAMPLES, computing, gateware_of
from support.serving import on_a_pty, on_a_socket
from support.stand_ins import Mirror


def slow_block():
    return computing(lambda a: bt.loop(600_000, lambda i, x: x * 0.5 + a, a), ())


@pytest.mark.full
def test_a_clean_line_needs_no_retries_even_when_a_step_is_slow(monkeypatch):
    monkeypatch.setattr(link, "PATIENCE", 0.7)
    report = bt.hil(slow_block(), steps=2)
    assert report.ok
    assert report.legs["fpga"]["retries"] == 0


@pytest.mark.full
def test_a_damaged_frame_does_not_end_a_slow_step(monkeypatch):
    monkeypatch.setattr(link, "PATIENCE", 0.7)
    with bt.connect(slow_block()) as dut:
        advance, noise = VirtualBoard.advance, [b"\7\0"]
        monkeypatch.setattr(VirtualBoard, "advance", lambda self: (noise.pop() if noise else b"") + advance(self))
        assert dut.step(a=1.0) == {"y": 2.0}


@pytest.mark.parametrize("loadable", [False, True])
@pytest.mark.full
def test_samples_larger_than_the_boards_buffers(loadable):
    report = bt.hil(computing(lambda a: a[::-1], (300,)), steps=5, format="float", loadable=loadable)
    assert report.ok
    assert report.legs["fpga"]["retries"] == 0


@pytest.mark.parametrize(("port", "words"), [("missing", "cannot open missing"), ("loop://", "not as a bittrue board")])
def test_a_port_without_a_board_is_exit_3(cli, monkeypatch, port, words):
    monkeypatch.setattr(link, "PATIENCE", 0.3)
    done = cli("hil", "estimate_inertia_tensor", "--port", port)
    assert (done.status, done.out) == (3, "")
    assert words in done.err


@pytest.mark.parametrize("scheme", ["socket", "rfc2217"])
def test_a_board_in_a_remote_lab(scheme):
    with on_a_socket(VirtualBoard(gateware_of(Pi())), scheme) as (url, settings):
        report = bt.hil(Pi(), port=url, baud=3_000_000, steps=3000)
    assert report.ok
    assert report.legs["fpga"]["port"] == url
    assert scheme == "socket" or settings.baudrate == 3_000_000


def test_low_latency_is_asked_for(monkeypatch):
    asked = []
    monkeypatch.setattr("serial.Serial.set_low_latency_mode", lambda self, wanted: asked.append(wanted))
    with on_a_pty(VirtualBoard(gateware_of(Pi()))) as device:
        bt.connect(Pi(), port=device).close()
    assert asked == [True]


def test_a_board_that_vanishes_in_a_run(cli, tmp_path):
    class Vanishing(Mirror):
        def _answer(self, epoch, data):
            super()._answer(epoch, data)
            if self._received > 10_000:
                raise OSError

    (tmp_path / "same.py").write_text(SAME)
    board = Vanishing(gateware_of(computing(lambda a: a, ())).identity)
    with on_a_socket(board, "socket") as (url, _):
        done = cli("run", "same.py:Same", "--target", "fpga", "--port", url, "--steps", 9000, "--out", "kept.csv")
    assert done.status == 3
    assert "was the board unplugged?" in done.err
    assert 1000 < len((tmp_path / "kept.csv").read_text().splitlines()) < 2100


SAME = "import bittrue as bt\nfrom support.blocks import computing\nSame = type(computing(lambda a: a, ()))\n"


def test_a_long_run_shows_a_bar_on_a_terminal(monkeypatch):
    ours, terminal = os.openpty()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("bittrue.base.progress._DELAY", 0)
    with open(terminal, "w", encoding="utf-8") as stderr, open(ours, "rb", buffering=0) as screen:
        with monkeypatch.context() as patched:
            patched.setattr(sys, "stderr", stderr)
            bt.run(Pi(), target="fpga", steps=300)
        shown = screen.read(1 << 16).decode(errors="replace")
    assert "fpga" in shown
    assert "/300" in shown


def test_serve_offers_the_board_on_a_pty(cli, tmp_path):
    block = f"{EXAMPLES}/pi.py:Pi"
    command = [sys.executable, "-m", "bittrue", "serve", block]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            device = server.stdout.readline().strip()
            with open(device, "wb") as earlier_host:
                earlier_host.write(b"\5half a fra")
            for _ in range(2):
                done = cli("hil", block, "--port", device, "--steps", 2000)
                assert done.status == 0
                assert f"virtual board (simulated gateware) on {device}" in done.out
            other = cli("hil", block, "--port", device, "--set", "kp=3")
            assert other.status == 3
            assert "runs another design" in other.err

            with bt.connect(Pi(), port=device) as dut:
                with pytest.raises(bt.LinkError, match="another program is using it"):
                    bt.connect(Pi(), port=device)
                dut.step(setpoint=0, measured=0)
                server.send_signal(signal.SIGTERM)
                assert server.wait() == 0
                with pytest.raises(bt.LinkError, match="lost"):
                    dut.step(setpoint=0, measured=0)
        finally:
            server.kill()
