"""Programming and finding boards. Synthesis is left out here: a bitstream is the number of its gateware."""

import shutil

import pytest

import bittrue as bt
from bittrue.boards import building
from bittrue.boards.flow import FAMILIES
from bittrue.boards.programming import BitstreamLoader
from bittrue.host.board.serial_line import CannotOpen
from bittrue.hw.link.frames import Identity
from bittrue.model.ir.floats import BINARY64
from bittrue.sim.board.virtual_board import virtual_board
from support.blocks import EXAMPLES, computing, gateware_of
from support.programmer import SYSTEMS
from support.stand_ins import Mirror

PI = f"{EXAMPLES}/pi.py:Pi"
FT2232H = "0403:6010"
SAME = computing(lambda a: a, ())


@pytest.fixture
def built(monkeypatch, lab, programmer):
    """The requests. After each write the board's port is gone for two seconds, and then answers as what was written."""
    requests, gone = Requests(), {}

    def products_of(request):
        requests.append(request)
        name = f"top{FAMILIES[request.chip.family].suffix}"
        facts = building._facts(request, request.gateware(*request.choices[0]), 50.0)
        return building.Products(facts, {name: b"%d" % (len(requests) - 1)}, name)

    def follow():
        for number, (_, port, _) in enumerate(programmer.calls):
            if number not in gone:
                gone[number] = lab.now + 2, lab.bridges.pop(port)
            elif gone[number] and lab.now >= gone[number][0]:
                request, bridge = requests[int(programmer.bitstream)], gone[number][1]
                bridge.board = requests.becomes(request, request.gateware(*request.choices[0])) or bridge.board
                gone[number], back = None, requests.returns_as or port
                lab.bridges[back], lab.listed[back] = bridge, lab.listed.pop(port)
                lab.listed[back].device = back

    monkeypatch.setattr(building, "products_of", products_of)
    lab.before_looking = follow
    yield requests
    assert programmer.programming_ports.isdisjoint(lab.opened)


class Requests(list):
    returns_as = None

    def becomes(self, request, gateware):
        return Mirror(gateware.on(request.board.name).identity)


def simulated(request, gateware):
    return virtual_board(request.fmt, request.graph and gateware)


def flash(board, **options):
    return bt.flash(SAME, board, **options)


@pytest.mark.parametrize(
    ("board", "options", "loader", "memory"),
    [
        ("icebreaker", [], "ice40_generic", "flash"),
        ("ulx3s", [], "ulx3s", "sram"),
        ("ulx3s_85f", ["--to-flash"], "ulx3s", "flash"),
        ("ecpix5", [], "ecpix5", "sram"),
        ("ecpix5_r03", [], "ecpix5_r03", "sram"),
        ("tang_nano_9k", ["--to-flash"], "tangnano9k", "flash"),
    ],
)
@pytest.mark.full
def test_the_programmers_arguments(cli, lab, programmer, built, board, options, loader, memory):
    port = programmer.attach(board.removesuffix("_85f"))
    done = cli("flash", PI, "--board", board, *options)
    assert (done.status, programmer.calls, programmer.bitstream) == (0, [[loader, port, memory]], b"0")
    assert done.out.endswith("programmed\n") and port in lab.opened


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("board", ["icebreaker", pytest.param("ulx3s", marks=pytest.mark.full)])
def test_of_two_like_boards_only_the_one_that_is_named_is_written(lab, programmer, built, system, board):
    programmer.system = system
    programmer.set(version=[0, 10])
    first = programmer.attach(board)
    flash(board)  # one bridge is one board, whatever its ports
    second = programmer.attach(board)
    with pytest.raises(bt.InputError, match=rf"look like {board} \({first}, {second}\); say which .* --port"):
        flash(board)
    lab.opened.clear()
    flash(board, port=second)
    assert ([port for _, port, _ in programmer.calls], set(lab.opened)) == ([first, second], {second})


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("serial", ["FactoryAIOT Pro", ""])
@pytest.mark.full
def test_like_boards_with_one_serial_number_are_told_apart_only_on_linux(programmer, built, system, serial):
    programmer.system = system
    ports = [programmer.attach("tang_nano_9k", serial=serial) for _ in range(2)]
    if system == "linux":
        flash("tang_nano_9k", port=ports[1])
        assert programmer.calls == [["tangnano9k", ports[1], "sram"]]
    else:
        with pytest.raises(bt.InputError, match=r"cannot tell which .* nothing was written"):
            flash("tang_nano_9k", port=ports[1])
        assert (programmer.calls, built) == ([], [])


@pytest.mark.parametrize("system", SYSTEMS)
def test_an_unlike_board_with_the_same_usb_id_is_never_written(programmer, built, system):
    programmer.system = system
    other = programmer.attach("tang_nano_9k")
    for port in (None, other):
        with pytest.raises(bt.InputError, match=r"SIPEED .* is another board than icebreaker"):
            flash("icebreaker", port=port)
    right = programmer.attach("icebreaker")
    flash("icebreaker")
    assert programmer.calls == [["ice40_generic", right, "flash"]]


@pytest.mark.parametrize(
    ("plugged", "named", "words"),
    [
        ("icestick", "icebreaker", "does not call itself iCEBreaker"),
        ("ecpix5", "icebreaker", "does not call itself iCEBreaker"),
        ("ecpix5", "tang_nano_9k", "an FPGA made by Lattice, and tang_nano_9k has"),
        ("icestick", "ecpix5", "no FPGA that answers"),
    ],
)
@pytest.mark.full
def test_a_board_of_no_known_make_must_prove_itself(programmer, built, plugged, named, words):
    programmer.attach(plugged)
    with pytest.raises(bt.BittrueError, match=words):
        flash(named)
    assert programmer.calls == []


@pytest.mark.full
@pytest.mark.parametrize("system", SYSTEMS)
def test_a_board_that_the_loader_may_not_open_is_not_mistaken_for_the_next(programmer, built, system):
    programmer.system = system
    closed = programmer.attach("ecpix5", openable=False)
    with pytest.raises(bt.ToolError, match=r"may not open .* udev .* WinUSB"):
        flash("ecpix5", port=closed)
    other = programmer.attach("ecpix5")
    with pytest.raises(bt.InputError, match="cannot tell which"):
        flash("ecpix5", port=closed)
    flash("ecpix5", port=other)
    assert programmer.calls == [["ecpix5", other, "sram"]]


@pytest.mark.full
def test_a_bridge_with_no_serial_number_on_windows_is_greeted_only_where_it_is_named(programmer, built, caplog):
    programmer.system = "windows"
    port = programmer.attach("ecpix5", serial="")
    with pytest.raises(bt.LinkError, match="name it with --port"):
        bt.hil(SAME, board="ecpix5")
    assert bt.hil(SAME, board="ecpix5", port=port).ok
    flash("ecpix5")
    assert (len(programmer.calls), "its design was not read back" in caplog.text) == (2, True)


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.full
def test_the_programming_port_may_name_a_board_but_is_never_greeted(programmer, built, system):
    programmer.system = system
    link = programmer.attach("icebreaker")
    (port,) = programmer.programming_ports
    with pytest.raises(bt.InputError, match=f"drives the programming pins of icebreaker; its link is on {link}"):
        bt.hil(SAME, board="icebreaker", port=port)
    flash("icebreaker", port=port)
    assert programmer.calls == [["ice40_generic", link, "flash"]]


@pytest.mark.parametrize(
    ("version", "board", "words"),
    [
        ([0, 9], "ecpix5", r"too old \(openFPGALoader v0.9.0\); 0.10 or later"),
        ([0, 11], "ecpix5_r03", "v0.11.0 does not know the board ecpix5_r03"),
        ([0, 13], "ecpix5", "cannot choose a device on USB bus 0"),
    ],
)
def test_an_old_loader_is_found_out_before_the_build(programmer, built, version, board, words):
    programmer.set(version=version)
    port = [programmer.attach(board, bus=0) for _ in range(2)][1]
    with pytest.raises(bt.ToolError, match=words):
        flash(board, port=port)
    assert built == []
    programmer.set(version=[1, 0])
    flash(board, port=port)
    assert programmer.calls == [[board, port, "sram"]]


@pytest.mark.skipif(not shutil.which("openFPGALoader"), reason="needs openFPGALoader")
def test_the_real_loader_tells_its_version_and_its_boards():
    assert BitstreamLoader(bt.BOARDS["icebreaker"]).tool.version.startswith("openFPGALoader v")
    with pytest.raises(bt.ToolError, match="does not know the board ice40"):
        BitstreamLoader(bt.Board("mine", "x:y", loader="ice40"))


@pytest.mark.parametrize(
    ("board", "status", "words"),
    [
        ("icebreaker", 0, "Reset and Wait for CDONE:\nFail"),
        ("icebreaker", 0, "Verification failed at 512\nWait for CDONE DONE"),
        ("tang_nano_9k", 0, "CRC check : FAIL"),
        ("tang_nano_9k", 0, "Parse file DONE"),
        ("ulx3s", 1, "Error: Failed to program FPGA: std::exception"),
    ],
)
def test_a_failed_write_fails_in_the_loaders_words(cli, programmer, built, board, status, words):
    programmer.attach(board)
    programmer.set(failure=[status, words])
    done = cli("flash", PI, "--board", board)
    assert (done.status, done.out, words in done.err) == (3, "", True)


@pytest.mark.parametrize(
    ("before", "words"), [(None, "no answer from"), (Mirror(Identity(b"what it ran then")), "runs another design")]
)
def test_a_write_that_fails_in_silence_is_found_by_reading_back(programmer, built, before, words):
    port = programmer.attach("ecpix5", before)
    programmer.attach("ecpix5", Mirror(gateware_of(SAME).identity))  # whose answer must not count
    built.becomes = lambda *_: None
    with pytest.raises(bt.LinkError, match=f"does not answer with the design that was written: .*{words}"):
        flash("ecpix5", port=port)


def test_a_vendors_bitstream_with_an_awkward_name(cli, programmer, tmp_path):
    port = programmer.attach("arty_a7")
    assert "needs its vendor's tools" in cli("flash", PI, "--board", "arty_a7").err
    (tmp_path / "-f $x; a.bit").write_bytes(b"made elsewhere")
    assert cli("flash", "--board", "arty_a7", "--bitstream=-f $x; a.bit").status == 0
    assert (programmer.calls, programmer.bitstream) == ([["arty_a7_35t", port, "sram"]], b"made elsewhere")
    programmer.set(failure=[0, "ir: 1 isc_done 0 isc_ena 0 init 1 done 0"])
    assert cli("flash", "--board", "arty_a7", "--bitstream=-f $x; a.bit").status == 3


def test_a_board_or_a_loader_that_is_missing(cli, programmer, built, monkeypatch):
    done = cli("flash", PI, "--board", "ulx3s")
    assert done.status == 3
    assert "no USB device has the id 0403:6015" in done.err and "bittrue doctor --board ulx3s" in done.err
    monkeypatch.setenv("PATH", "")
    done = cli("flash", PI, "--board", "ulx3s")
    assert (done.status, built) == (3, [])  # it finds out before the build
    assert "apt-get install openfpgaloader" in done.err


@pytest.mark.full
def test_a_board_behind_a_bridge_of_its_own(lab, programmer, built):
    board = bt.BOARDS["ecpix5"].with_uart(rx="A1", tx="A2", usb_ids=("10c4:ea60",))
    own = programmer.attach("ecpix5")
    lab.plug("bridge", Mirror(gateware_of(SAME).identity), usb_id="10c4:ea60")
    flash(board, port="bridge")
    programmer.attach("ecpix5")
    with pytest.raises(bt.InputError, match="unplug the others"):
        flash(board, port="bridge")
    assert (programmer.calls, lab.opened) == ([["ecpix5", own, "sram"]], ["bridge"])


@pytest.mark.full
def test_hil_builds_programs_waits_finds_and_then_skips_it_all(cli, lab, programmer, built):
    built.becomes, built.returns_as = simulated, "ttyUSB17"
    port = programmer.attach("ecpix5")
    lab.plug("modem", None, usb_id="1234:5678")
    done = cli("hil", PI, "--board", "ecpix5")
    assert (done.status, programmer.calls) == (0, [["ecpix5", port, "sram"]])
    assert "on ttyUSB17" in done.out
    assert "modem" not in lab.opened

    done = cli("hil", PI, "--board", "ecpix5")
    assert (done.status, len(programmer.calls), len(built)) == (0, 1, 1)
    assert "needs no programming" in done.err


def test_hil_programs_the_one_board_that_answers_to_the_name(lab, programmer, built):
    programmer.attach("icestick", Mirror(Identity(board="stick")))
    port = programmer.attach("ecpix5")
    with pytest.raises(bt.InputError, match="several USB devices look like ecpix5"):
        bt.hil(SAME, board="ecpix5")
    lab.bridges[port].board = Mirror(Identity(b"another design..", "ecpix5"))
    assert bt.hil(SAME, board="ecpix5").legs["fpga"]["port"] == port
    assert programmer.calls == [["ecpix5", port, "sram"]]


@pytest.mark.slow
def test_a_loadable_board_is_never_programmed_again(cli, lab, programmer, built):
    built.becomes = simulated
    programmer.attach("ecpix5", virtual_board(BINARY64, None))
    for arguments in ([PI], [PI, "--set", "kp=7"], ["atmosphere", "--steps", 5]):
        done = cli("hil", *arguments, "--board", "ecpix5")
        assert (done.status, "loadable core" in done.out) == (0, True)
    assert (programmer.calls, built) == ([], [])
    assert cli("hil", PI, "--board", "ecpix5", "--float", "binary32").status == 0
    assert [(order.graph, order.fmt.name) for order in built] == [(None, "binary32")]


@pytest.mark.parametrize(
    ("command", "port", "words"),
    [("flash", "COM99", "no serial port COM99"), ("hil", "typo", "cannot open typo"), ("flash", "modem", "1234:5678")],
)
def test_a_wrong_port_programs_nothing(cli, lab, programmer, built, command, port, words):
    programmer.attach("ecpix5")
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
    for number in "12":
        lab.plug(number, None, usb_id=FT2232H, location=f"1-{number}:1.1")
    with pytest.raises(bt.InputError, match="its platform's own programmer takes the first"):
        bt.flash(board=board, bitstream=tmp_path / "top.bin", port="2")


def test_a_board_in_use_is_not_programmed(cli, lab, programmer, built):
    lab.bridges[programmer.attach("ecpix5")] = CannotOpen("cannot open it: another program is using it")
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
