"""Tunables travel only when they change, whole and once, and are no part of the gateware."""

import numpy as np
import pytest
from pi import Pi

import bittrue as bt
from bittrue.host.setup.job import TracedBlock
from bittrue.host.setup.options import CompileOptions
from bittrue.hw.link.frames import Command, HostFrame, HostKind
from bittrue.sim.board.virtual_board import VirtualBoard
from support.lab import garbling


def traced(block, tunable="all"):
    return TracedBlock(block, CompileOptions(tunable=tunable))


def test_they_cost_bytes_only_when_they_change():
    def sent(stimulus, **options):
        report = bt.hil(Pi(), {"setpoint": 1, "measured": 0} | stimulus, steps=300, loadable=True, **options)
        assert report.ok
        return report.legs["fpga"]["bytes_per_sample"]

    fixed = sent({})
    assert sent({}, tunable="all") < fixed + 0.25
    assert sent({"kp": np.linspace(1, 2, 300)}, tunable="all") > fixed + 24


def test_the_gateware_knows_which_inputs_are_tunable_but_not_their_defaults():
    one, other, fewer = traced(Pi()), traced(Pi(kp=3.0, limit=1.0)), traced(Pi(), "kp")
    assert one.design_hash == other.design_hash != fewer.design_hash
    assert repr(one.gateware()) == repr(other.gateware())

    def gain(declared):
        def step(self):
            self.y = self.u * self.k

        fields = {"u": bt.Input(), "k": declared, "y": bt.Output(), "step": step}
        return type("Gain", (bt.Block,), fields | {"__annotations__": {"k": float} if declared == 1.0 else {}})()

    assert traced(gain(1.0)).design_hash != traced(gain(bt.Input(format="float")), None).design_hash


@pytest.mark.full
@pytest.mark.parametrize("machine", ["fast", pytest.param("small", marks=pytest.mark.slow)])
def test_a_noisy_line_and_an_earlier_host_leave_no_wrong_value(lab, machine):
    board = VirtualBoard(traced(Pi()).gateware(machine))
    tuning = bytes([Command.TUNE]) + np.array([50.0, 60.0, 70.0]).tobytes()
    board.send(b"\0" + HostFrame(HostKind.HELLO, 1, 77).encode())
    board.send(HostFrame(HostKind.DATA, 0, 77, data=tuning + tuning[:13]).encode())
    lab.plug("tty", board, noise=garbling(1e-3))
    gains = np.repeat(np.random.default_rng(0).uniform(0, 3, 200), 5)
    report = bt.hil(
        Pi(), {"setpoint": "sine", "measured": 0, "kp": gains, "ki": gains[::-1]}, port="tty", tunable="all"
    )
    assert report.ok
    assert report.legs["fpga"]["retries"] > 5
    assert bt.hil(Pi(kp=0.25), port="tty", tunable="all", steps=20).ok


@pytest.mark.parametrize("loadable", [True, pytest.param(False, marks=pytest.mark.full)])
def test_set_and_reset_between_samples(loadable):
    with bt.connect(Pi(ki=0.0), tunable="all", loadable=loadable) as dut:
        commands = [dut.step(setpoint=1, measured=0)["command"]]
        dut.set(kp=5.0)
        commands.append(dut.step(setpoint=1, measured=0)["command"])
        dut.reset()
        commands.append(dut.step(setpoint=1, measured=0)["command"])
        report = dut.report()
    assert (commands, report.ok, report.legs["fpga"]["loadable"]) == ([2, 5, 5], True, loadable)
