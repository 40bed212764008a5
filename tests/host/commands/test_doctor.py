import json

import pytest
from pi import Pi

from bittrue.codegen.targets import TARGETS
from bittrue.host.commands import doctor
from bittrue.sim.board.virtual_board import VirtualBoard
from support.blocks import gateware_of
from support.lab import garbling


def examine(cli, *arguments):
    done = cli("doctor", "--json", *arguments)
    result = json.loads(done.out)
    assert (done.status, result["version"]) == (0 if result["ok"] else 3, 1)
    assert all(finding["remedy"] for finding in result["findings"] if finding["status"] != "ok")
    return result["ok"], {(finding["topic"], finding["name"]): finding for finding in result["findings"]}


@pytest.fixture
def bench(lab, programmer, monkeypatch, tmp_path):
    """A ULX3S whose device files are ordinary ones, and the set of those that may not be used."""
    denied = set()
    monkeypatch.setattr(doctor, "SerialLine", lab.open)
    monkeypatch.setattr(doctor.os, "access", lambda path, mode: str(path) not in denied)
    bridge = lab.plug("ttyUSB0", VirtualBoard(gateware_of(Pi())), usb_id="0403:6015")
    for name, number in (("busnum", 1), ("devnum", 12)):
        (tmp_path / name).write_text(f"{number}\n")
    lab.listed["ttyUSB0"].usb_device_path = str(tmp_path)
    return bridge, denied


def test_with_no_board_it_tests_the_virtual_one_and_opens_no_port(cli, monkeypatch):
    monkeypatch.setattr("serial.tools.list_ports.comports", list)
    ok, found = examine(cli)
    assert ok
    assert "simulated" in found["link", "virtual"]["detail"]
    assert (found["tools", "yosys"]["status"], found["ports", "boards"]["status"]) == ("ok", "absent")
    assert "remedy: plug the board in" in cli("doctor").out
    assert {found["targets", target]["status"] for target in TARGETS} == {"ok"}
    assert " MB" in found["tools", "cache"]["detail"]


def test_a_missing_toolchain_of_a_target_has_a_remedy_and_is_no_failure(cli, monkeypatch):
    monkeypatch.setattr("serial.tools.list_ports.comports", list)
    monkeypatch.setenv("RUSTC", "no-such-compiler")
    ok, found = examine(cli)
    assert (ok, found["targets", "rust"]["status"]) == (True, "absent")


def test_a_healthy_board(cli, bench):
    ok, found = examine(cli, "--board", "ulx3s")
    assert ok
    assert found["tools", "openFPGALoader"]["detail"] == "openFPGALoader v0.13.0"
    assert found["link", "errors"]["figures"]["lost"] == 0
    assert found["link", "round trip"]["figures"]["median_ms"] > 0


def test_the_two_permissions_each_have_a_remedy(cli, bench):
    bench[1].update(["ttyUSB0", "/dev/bus/usb/001/012"])
    ok, found = examine(cli, "--board", "ulx3s")
    assert not ok
    assert "dialout" in found["ports", "ttyUSB0"]["remedy"]
    assert "udev" in found["ports", "/dev/bus/usb/001/012"]["remedy"]


def test_the_error_rate_is_measured(cli, bench):
    bench[0].noise = garbling(1e-3)
    ok, found = examine(cli, "--port", "ttyUSB0")
    assert not ok
    assert 0.4e-3 < found["link", "errors"]["figures"]["errors_per_byte"] < 2e-3


def test_a_silent_board_and_a_missing_programmer(cli, bench, monkeypatch):
    bench[0].board = None
    monkeypatch.setenv("PATH", "")
    ok, found = examine(cli, "--board", "ulx3s")
    assert not ok
    assert "apt-get" in found["tools", "openFPGALoader"]["remedy"]
    assert "bittrue flash --loadable --board ulx3s" in found["link", "ulx3s"]["remedy"]
