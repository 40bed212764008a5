"""Programming and finding boards. Synthesis is left out here: a bitstream is the number of its gateware."""

import pytest
from pi import Pi

import bittrue as bt
from bittrue.boards import building
from bittrue.boards.flow import FAMILIES
from bittrue.host.board.serial_line import CannotOpen
from bittrue.hw.link.frames import Identity
from bittrue.model.ir.floats import BINARY64
from bittrue.sim.board.virtual_board import VirtualBoard, virtual_board
from support.blocks import EXAMPLES, computing, gateware_of
from support.stand_ins import Mirror

PI = f"{EXAMPLES}/pi.py:Pi"
FT2232H = "0403:6010"


@pytest.fixture
def built(monkeypatch):
    orders = []

    def products_of(order):
        orders.append(order)
        name = f"top{FAMILIES[order.chip.family].suffix}"
        facts = building._facts(order, order.gateware(*order.choices[0]), 50.0)
        return building.Products(facts, {name: b"%d" % (len(orders) - 1)}, name)

    monkeypatch.setattr(building, "products_of", products_of)
    return orders


def wire_up(lab, programmer, built, board=None, device="ttyUSB1", returns_as=None):
    """After each programming its port is gone for two seconds, and then runs what was programmed."""
    where = {"usb_id": FT2232H, "location": "1-2:1.1"}
    lab.plug("ttyUSB0", None, usb_id=FT2232H, location="1-2:1.0")
    lab.plug(device, board, **where)
    seen = {"calls": 0, "back_at": None, "device": device}

    def follow():
        if len(programmer.calls) > seen["calls"]:
            seen.update(calls=len(programmer.calls), back_at=lab.now + 2)
            del lab.bridges[seen["device"]]
        if seen["back_at"] and lab.now >= seen["back_at"]:
            order = built[int(programmer.bitstream)]
            seen.update(back_at=None, device=returns_as or device)
            lab.plug(
                seen["device"], virtual_board(order.fmt, order.graph and order.gateware("fast", "balanced")), **where
            )

    lab.before_looking = follow


@pytest.mark.parametrize(
    ("board", "options", "call"),
    [
        ("icebreaker", [], ["ice40_generic", None, "flash"]),
        ("ulx3s", [], ["ulx3s", None, "sram"]),
        ("ulx3s_85f", ["--to-flash"], ["ulx3s", None, "flash"]),
        ("ecpix5", [], ["ecpix5", None, "sram"]),
        ("ecpix5_r03", [], ["ecpix5_r03", None, "sram"]),
        ("tang_nano_9k", ["--to-flash"], ["tangnano9k", None, "flash"]),
    ],
)
def test_the_programmers_arguments(cli, programmer, built, board, options, call):
    done = cli("flash", PI, "--board", board, *options)
    assert (done.status, programmer.calls, programmer.bitstream) == (0, [call], b"0")
    assert done.out.endswith("programmed\n")


def test_a_vendors_bitstream_with_an_awkward_name(cli, programmer, tmp_path):
    assert "needs its vendor's tools" in cli("flash", PI, "--board", "arty_a7").err
    (tmp_path / "-f $x; a.bit").write_bytes(b"made elsewhere")
    assert cli("flash", "--board", "arty_a7", "--bitstream=-f $x; a.bit").status == 0
    assert (programmer.calls, programmer.bitstream) == ([["arty_a7_35t", None, "sram"]], b"made elsewhere")


def test_a_programmer_that_fails_or_is_missing(cli, programmer, built, monkeypatch):
    programmer.fail("unable to open ftdi device: -3 (device not found)")
    done = cli("flash", PI, "--board", "ulx3s")
    assert done.status == 3
    assert "device not found" in done.err and "bittrue doctor --board ulx3s" in done.err
    monkeypatch.setenv("PATH", "")
    done = cli("flash", PI, "--board", "ulx3s")
    assert (done.status, len(built)) == (3, 1)  # it finds out before the build
    assert "apt-get install openfpgaloader" in done.err


def test_hil_builds_programs_waits_finds_and_then_skips_it_all(cli, lab, programmer, built):
    wire_up(lab, programmer, built, returns_as="ttyUSB7")
    lab.plug("modem", None, usb_id="1234:5678")
    done = cli("hil", PI, "--board", "ecpix5")
    assert (done.status, programmer.calls) == (0, [["ecpix5", None, "sram"]])
    assert "on ttyUSB7" in done.out
    assert {"modem", "ttyUSB0"}.isdisjoint(lab.opened)

    done = cli("hil", PI, "--board", "ecpix5")
    assert (done.status, len(programmer.calls), len(built)) == (0, 1, 1)
    assert "needs no programming" in done.err

    assert cli("hil", "estimate_inertia_tensor", "--board", "ecpix5").status == 0
    assert len(programmer.calls) == 2


@pytest.mark.slow
def test_a_loadable_board_is_never_programmed_again(cli, lab, programmer, built):
    wire_up(lab, programmer, built, virtual_board(BINARY64, None))
    for arguments in ([PI], [PI, "--set", "kp=7"], ["atmosphere", "--steps", 5]):
        done = cli("hil", *arguments, "--board", "ecpix5")
        assert (done.status, "loadable core" in done.out) == (0, True)
    assert (programmer.calls, built) == ([], [])
    assert cli("hil", PI, "--board", "ecpix5", "--float", "binary32").status == 0
    assert [(order.graph, order.fmt.name) for order in built] == [(None, "binary32")]


def test_the_handshake_tells_boards_with_one_usb_id_apart(cli, lab, programmer, built):
    lab.plug("a", Mirror(Identity(board="icebreaker")), usb_id=FT2232H, location="1-1:1.1")
    lab.plug("b", None, usb_id=FT2232H, location="1-2:1.1")
    done = cli("hil", PI, "--board", "ecpix5")
    assert (done.status, programmer.calls) == (2, [])
    assert "several USB devices look like ecpix5 (a, b); say which to program with --port" in done.err

    done = cli("hil", PI, "--board", "ecpix5", "--port", "b")
    assert (done.status, programmer.calls) == (3, [["ecpix5", "b", "sram"]])
    assert "was programmed, but does not answer: no answer from b" in done.err

    lab.bridges["b"].board = VirtualBoard(gateware_of(Pi()))
    assert "on b" in cli("hil", PI, "--board", "ecpix5").out


@pytest.mark.parametrize(
    ("command", "port", "words"),
    [("flash", "typo", "no serial port typo"), ("hil", "typo", "cannot open typo"), ("flash", "modem", "1234:5678")],
)
def test_a_wrong_port_programs_nothing(cli, lab, programmer, built, command, port, words):
    lab.plug("a", None, usb_id=FT2232H)
    lab.plug("modem", None, usb_id="1234:5678")
    assert words in cli(command, PI, "--board", "ecpix5", "--port", port).err
    assert (built, programmer.calls) == ([], [])


def test_a_platforms_own_programmer_gets_the_named_file_and_no_other(lab, tmp_path, monkeypatch):
    (tmp_path / "iceprog").write_text(f'#!/bin/sh\ncp "$1" "{tmp_path}/programmed"\n')
    (tmp_path / "iceprog").chmod(0o755)
    monkeypatch.setenv("ICEPROG", str(tmp_path / "iceprog"))
    board = bt.Board("mine", "amaranth_boards.icebreaker:ICEBreakerPlatform")
    for name in ("top.bit", "top.bin"):
        (tmp_path / name).write_text(name)
    with pytest.raises(bt.ToolError, match="cannot program mine"):
        bt.flash(board=board, bitstream=tmp_path / "top.bit")
    bt.flash(board=board, bitstream=tmp_path / "top.bin")
    assert (tmp_path / "programmed").read_text() == "top.bin"


def test_a_board_in_use_is_not_programmed(cli, lab, programmer, built):
    lab.plug("a", None, usb_id=FT2232H)
    lab.bridges["a"] = CannotOpen("cannot open a: another program is using it")
    done = cli("hil", PI, "--board", "ecpix5")
    assert (done.status, programmer.calls) == (3, [])
    assert "another program" in done.err


def test_a_board_with_the_same_ports_and_other_code_is_not_run(lab):
    lab.plug("tty", Mirror(gateware_of(computing(lambda a: a, ())).identity))
    with pytest.raises(bt.LinkError, match="another design"):
        bt.hil(computing(lambda a: 2 * a, ()), port="tty")


@pytest.mark.parametrize(
    ("machine", "suits", "refused"),
    [
        ("fast", [{}, {"machine": "fast"}, {"optimize": "balanced"}], ["small machine", "optimized for 'speed'"]),
        ("small", [{}, {"machine": "small"}, {"optimize": "area"}], ["fast machine", "fast machine"]),
    ],
)
def test_a_board_is_held_to_a_machine_and_a_goal_only_if_they_are_asked_for(lab, machine, suits, refused):
    block = computing(lambda a: a, ())
    lab.plug("tty", Mirror(gateware_of(block, machine).identity))
    assert all(bt.hil(block, port="tty", **asked).ok for asked in suits)
    others = [{"machine": "small" if machine == "fast" else "fast"}, {"optimize": "speed"}]
    for asked, words in zip(others, refused, strict=True):
        with pytest.raises(bt.LinkError, match=f"runs this design, but not .*{words}"):
            bt.hil(block, port="tty", **asked)
