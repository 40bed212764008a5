import numpy as np
import pytest
from pi import Pi

import bittrue as bt
from bittrue.hw.gateware import loadable
from bittrue.hw.small.instructions import Memories
from bittrue.model.ir.floats import BINARY64
from bittrue.sim.board.virtual_board import VirtualBoard, virtual_board
from support.blocks import computing, gateware_of
from support.lab import garbling
from support.stand_ins import Mirror

WAYS = [{"loadable": True}, {}, *({"target": target} for target in ("reference", "python", "st", "c"))]


class Echo(bt.Block):
    gain: float = 0.5
    length: int = 3
    width: int = 1

    u = bt.Input()
    y = bt.Output()
    past = bt.DelayLine(lambda self: self.length)
    total = bt.State(0.0)
    count = bt.State(0, dtype=int)
    odd = bt.State(False)

    def step(self):
        self.past.push(self.u)
        self.total += self.u
        self.count, self.odd = self.count - 1, ~self.odd
        # With no gain, a program has no use for most of the state.
        rest = self.gain * (self.past[-1] + self.total + self.count + self.odd) if self.gain else 0.0
        self.y = (self.t + rest) * np.ones(self.width)


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_state_outlasts_a_change(way):
    with bt.connect(Pi(), **way) as dut:
        assert dut.step(setpoint=1, measured=0)["command"] == pytest.approx(2 + 0.05)
        dut.set(kp=3.0)
        assert dut.step(setpoint=1, measured=0)["command"] == pytest.approx(3 + 0.1)
        dut.set(ki=2.0)
        dut.set(kp=1.0)
        assert dut.step(setpoint=1, measured=0)["command"] == pytest.approx(1 + 0.3)
        dut.reset()
        assert dut.step(setpoint=1, measured=0)["command"] == pytest.approx(1 + 0.2)
        assert dut.report().ok


@pytest.mark.parametrize("way", WAYS[:1] + WAYS[2:], ids=str)
@pytest.mark.full
def test_every_kind_of_state_is_kept_even_while_it_is_unused(way):
    gains, inputs = [0.5, 0.5, 0.25, 0, 0, 2, 2, 4], np.arange(1.0, 9.0) ** 2
    with bt.connect(Echo(), dt=0.5, **way) as dut:
        for gain, u in zip(gains, inputs, strict=True):
            dut.set(gain=gain)
            dut.step(u=u)
        assert dut.report().ok
    k = np.arange(8)
    expected = 0.5 * k + gains * (np.r_[0, 0, inputs[:-2]] + np.cumsum(inputs) - (k + 1) + (k + 1) % 2)
    assert dut.trace["y"][:, 0].tolist() == expected.tolist()


def test_a_refused_change_changes_nothing():
    with bt.connect(Echo(), dt=0.5, loadable=True) as dut:
        dut.step(u=1)
        for change, words in [
            ({"gane": 1.0}, "did you mean 'gain'"),
            ({"gain": "high"}, "gain"),
            ({"length": 4}, "shape or type of the state past"),
            ({"width": 2}, "change the port y"),
        ]:
            with pytest.raises(bt.InputError, match=words):
                dut.set(**change)
        assert dut.step(u=1)["y"] == 0.5
        dut.reset()
        with pytest.raises(bt.InputError, match=r"does not fit .* words of data, 3,6\d\d more than the 16,384"):
            dut.set(length=20_000)
        dut.set(length=1)
        assert dut.step(u=1)["y"] == 1.0
        assert dut.report().ok


def test_a_board_with_one_block_built_in_says_what_to_flash(lab):
    lab.plug("tty", VirtualBoard(gateware_of(Pi())))
    with bt.connect(Pi(), port="tty") as dut:
        dut.step(setpoint=1, measured=0)
        with pytest.raises(bt.InputError, match="flash --loadable"):
            dut.set(kp=3.0)
        assert dut.step(setpoint=1, measured=0)["command"] == pytest.approx(2.1)


def test_one_loadable_board_takes_block_after_block_over_a_noisy_line(lab):
    lab.plug("tty", virtual_board(BINARY64, None), noise=garbling(1e-3))
    for block in (bt.Atmosphere(), Pi(), Echo(), Pi(kp=5)):
        report = bt.hil(block, port="tty", steps=10)
        assert report.ok
        assert report.legs["fpga"]["loadable"]


def test_a_block_that_does_not_fit_is_told_by_how_much(lab):
    lab.plug("tty", Mirror(loadable(BINARY64, Memories(64, 512, 512)).identity))
    with pytest.raises(bt.InputError, match=r"it needs 1\d\d instructions, \d+ more than the 64 that it holds"):
        bt.connect(computing(lambda a: a * 1.5, (20,)), port="tty")
