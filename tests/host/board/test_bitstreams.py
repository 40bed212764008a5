"""The real tools. The first test builds one bitstream; the slow ones build the rest."""

import json

import pytest

import bittrue as bt
from bittrue.boards.building import products_of
from bittrue.host.board.bitstreams import request_of
from bittrue.host.setup.job import TracedBlock
from bittrue.host.setup.options import BoardOptions, CompileOptions
from support import builds
from support.blocks import computing, dense_inertia
from support.netlist_board import HERTZ, netlist_board
from support.random_blocks import RandomBlock

ICE40_PREAMBLE = bytes.fromhex("7eaa997e")


def netlist_of(block, baud):
    traced = block and TracedBlock(block)
    order = request_of(
        traced, CompileOptions(), BoardOptions.of({"board": "icebreaker", "baud": baud, "loadable": block is None})
    )
    return products_of(order).files["netlist.v"].decode()


@pytest.mark.full
def test_from_a_block_to_a_netlist_that_gives_the_same_words(cli, lab, programmer, tmp_path):
    block, baud = dense_inertia(), 3_000_000
    (tmp_path / "dense.json").write_text(
        json.dumps({name: getattr(block, name).tolist() for name in ("empty_inertia", "full_inertia")})
    )
    arguments = "estimate_inertia_tensor --params dense.json --set empty_mass=1.1 --set full_mass=2.3"
    arguments = [*arguments.split(), "--board", "icebreaker", "--baud", baud]
    done = cli("build", *arguments, "--json")
    assert done.status == 0, done.err
    facts = json.loads(done.out)
    assert facts["fmax_mhz"] >= facts["clock_mhz"] >= 18
    assert (facts["machine"], facts["cycles"]) == ("small", TracedBlock(block).image.cycles)
    assert 2000 < facts["luts"] <= 5280 and 0 < facts["dsps"] <= 8 and 0 < facts["brams"] <= 30
    bitstream = (tmp_path / facts["bitstream"]).read_bytes()
    assert ICE40_PREAMBLE in bitstream[:100] and len(bitstream) > 100_000

    again = cli("build", *arguments)
    assert (again.status, again.err) == (0, "")  # from the cache, and over its own files
    assert "timing met" in again.out and "µs" in again.out

    netlist = netlist_of(block, baud)
    assert "SB_MAC16" in netlist and "SB_RAM40_4K" in netlist
    with netlist_board(netlist, baud, tmp_path, 0.005) as board:
        bridge = lab.bridges[port := programmer.attach("icebreaker", hertz=HERTZ, timer=0)]
        lab.before_looking = lambda: setattr(bridge, "board", board if programmer.calls else None)
        done = cli("hil", *arguments, "--stimulus", "random", "--steps", 3)
        assert done.status == 0, done.out + done.err
        assert (programmer.calls, programmer.bitstream) == ([["ice40_generic", port, "flash"]], bitstream)
        assert board.lights == "00"
        board.send(b"\3no\0")
        board.advance(50_000)
        assert board.lights == "10"


@pytest.mark.slow
@pytest.mark.parametrize(("board", "core"), builds.TABLE)
def test_the_open_boards_meet_timing(board, core, tmp_path):
    result = builds.build(board, core, tmp_path)
    assert result.fmax_mhz >= result.clock_mhz
    assert all(getattr(result, name) <= count for name, count in result.available.items())
    assert result.bitstream.stat().st_size > 100_000


@pytest.mark.slow
def test_the_turbofans_netlist(lab, tmp_path):
    with netlist_board(netlist_of(bt.Turbofan(), 10**6), 10**6, tmp_path, 0.03) as board:
        lab.plug("tty", board, hertz=HERTZ, timer=0)
        assert bt.hil(bt.Turbofan(), {"throttle": [0.7, 1], "mach": 0.4, "altitude": [3e3, 12e3]}, port="tty").ok


@pytest.mark.slow
def test_the_loadable_netlist_with_its_single_port_ram(lab, tmp_path):
    netlist = netlist_of(None, 10**6)
    assert "SB_SPRAM256KA" in netlist
    with netlist_board(netlist, 10**6, tmp_path, 0.1) as board:
        lab.plug("tty", board, hertz=HERTZ, timer=0)
        assert bt.hil(RandomBlock(seed=3, size=10), port="tty", steps=2).exact
        block = computing(lambda a: bt.sqrt(abs(a)) * (a * 1e8).astype(int) * (a * 999).astype(int) / 1e9, ())
        assert bt.hil(block, port="tty", steps=3, format="Q32.32").ok


@pytest.mark.slow
def test_a_design_that_does_not_fit_says_what_ran_out(tmp_path):
    class Long(bt.Block):
        u = bt.Input()
        y = bt.Output()
        past = bt.DelayLine(4000)

        def step(self):
            self.past.push(self.u)
            self.y = self.past[-1]

    with pytest.raises(bt.ToolError, match=r"needs \d+ RAM blocks of 30\. Try --float binary32, smaller tables"):
        bt.build(Long(), "icebreaker", tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_clock_that_fails_timing_gives_no_bitstream(tmp_path):
    with pytest.raises(bt.ToolError, match=r"timing is not met at 99 MHz: the design reaches \d+"):
        bt.build(computing(lambda a: a, ()), "icebreaker", tmp_path, float="binary32", clock_mhz=99)
    assert not list(tmp_path.iterdir())
