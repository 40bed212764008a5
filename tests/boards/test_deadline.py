"""A build for a period. The tools are left out, but for what `Router` says that they reach."""

import json
import re

import pytest
from pi import Pi

import bittrue as bt
from bittrue.boards import building
from bittrue.boards.flow import DoesNotFit, Routed
from bittrue.host.board.build_report import deadline_of
from bittrue.host.setup.job import TracedBlock
from bittrue.host.setup.options import CompileOptions
from bittrue.hw.link import layout
from bittrue.hw.tops.bus.tops import timing_registers
from bittrue.model.ir.floats import BINARY64
from bittrue.sim.board.virtual_board import virtual_board
from support.blocks import EXAMPLES, computing

PI = f"{EXAMPLES}/pi.py:Pi"


@pytest.fixture
def tools(monkeypatch, tmp_path):
    """Each machine reaches the MHz that is set here, or does not fit. `tried` has each pass."""

    class Router:
        tools, log_name = (), "log"

        def __init__(self):
            self.reaches, self.tried = {"fast": 80.0, "small": 70.0, "loadable": 70.0}, []

        def route(self, gateware, clock, baud, folder):
            self.tried.append((gateware.machine, gateware.goal, clock.mhz))
            if not self.reaches[gateware.machine]:
                raise DoesNotFit({"dsps": (30, 28)})
            return Routed(self.reaches[gateware.machine], {}, {})

        def pack(self, folder):
            for name in ("top.bit", "netlist.v", "log"):
                (folder / name).write_text(name)
            return folder / "top.bit"

    monkeypatch.setenv("BITTRUE_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(building, "OpenFlow", lambda *_: router)
    return (router := Router())


def cycles_on_a_board(block, dt, machine="fast", **options):
    traced = TracedBlock(block, CompileOptions(dt=dt, **options))
    return deadline_of(traced).cycles(traced.gateware(machine))


def test_a_step_that_no_clock_fits_is_refused_before_synthesis_with_a_dt_that_fits(tools):
    fir = bt.DiscreteFilter(numerator=[0.01 * k for k in range(1, 33)], denominator=[1])
    options = {"float": "binary32", "format": "Q1.15"}
    with pytest.raises(bt.InputError, match=r"does not fit in dt = 1 µs: the small machine .* at 21 MHz") as refusal:
        bt.build(fir, "icebreaker", "out", dt=1e-6, **options)
    assert tools.tried == []
    made = bt.build(fir, "icebreaker", "out", dt=float(re.search(r"a dt of (\S+) s", str(refusal.value))[1]), **options)
    assert (made.on_time, made.clock_mhz) == (True, 21)
    assert 0.95 * made.dt < made.step_us * 1e-6 <= made.dt


def test_only_a_dt_that_was_given_binds(tools):
    class Hasty(Pi, default_dt=1e-9):
        pass

    slow = computing(lambda a: bt.loop(10**7, lambda i, x: x * 0.5 + a, a), ())
    made = bt.build(slow, "ulx3s")
    assert (made.step_us > 1e5, made.dt, made.on_time) == (True, None, None)
    for block, options in [(Hasty(), {}), (Pi(sample_time=1e-9), {}), (Pi(), {"dt": 1e-9, "loadable": True})]:
        with pytest.raises(bt.InputError, match="does not fit in dt"):
            bt.build(block, "ulx3s", **options)
    for board, options in [("arty_a7", {}), ("virtual", {"core_only": True})]:
        with pytest.raises(bt.InputError, match="does not fit in dt"):
            bt.build(Hasty(), board, **options)


def test_the_clock_is_raised_to_fit_and_never_lowered_out_of_it(tools):
    dt = cycles_on_a_board(Pi(), 1e-6, "small") / 66e6
    tools.reaches["small"] = 78.0
    made = bt.build(Pi(), "ulx3s", dt=dt, machine="small")
    assert (made.on_time, made.clock_mhz) == (True, 75)  # and not the usual 62.5
    tools.reaches["small"] = 64.0
    with pytest.raises(bt.InputError, match=r"does not fit in dt.*--machine fast"):
        bt.build(Pi(kp=3.0), "ulx3s", "other", dt=dt, machine="small")


class Decay(bt.Block):
    """Its step is short, and the work on its tunable is long."""

    tau: float = 1.0
    u = bt.Input()
    y = bt.Output()

    def step(self):
        self.y = bt.loop(200, lambda i, x: x / (1.0 + self.tau), 1.0) * self.u


@pytest.mark.parametrize("core", [{"machine": "fast"}, {"machine": "small"}, {"loadable": True}])
def test_the_step_after_a_change_of_the_tunables_must_fit_too(tools, core):
    made = bt.build(Decay(), "ulx3s", dt=1.0, tunable="tau", **core)
    assert made.longest_interval > made.cycles + 200 and "after tuning:" in repr(made)
    with pytest.raises(bt.InputError, match="does not fit in dt"):
        bt.build(Decay(), "ulx3s", dt=0.5 * made.longest_interval / 80e6, tunable="tau", **core)


def test_a_core_by_itself_is_held_to_the_least_period_of_its_bus(tools):
    design = TracedBlock(Decay(), CompileOptions(tunable="tau")).design
    least = timing_registers(design)["MIN_PERIOD"]
    with pytest.raises(bt.InputError, match=f"after a change of its tunables, takes {least:,} cycles"):
        bt.build(Decay(), core_only=True, bus="axi-lite", dt=2 * design.cycles / 400e6, tunable="tau")


def test_it_never_falls_back_to_a_machine_that_is_late(tools):
    tools.reaches["fast"] = None
    assert bt.build(Pi(), "ulx3s", dt=1e-3).machine == "small"
    tools.tried.clear()
    with pytest.raises(bt.ToolError, match="does not fit the LFE5U-12F"):
        bt.build(Pi(), "ulx3s", dt=cycles_on_a_board(Pi(), 1e-6, "small") / 410e6)
    assert {machine for machine, *_ in tools.tried} == {"fast"}


def test_the_command_fails_and_a_lock_step_run_goes_on_and_says_so(cli, tools, programmer, monkeypatch):
    done = cli("build", PI, "--board", "ulx3s", "--dt", 1e-8)
    assert (done.status, done.out, "does not fit in dt" in done.err) == (2, "", True)
    record = json.loads(cli("build", PI, "--board", "ulx3s", "--dt", 1e-5, "--json").out)
    assert (record["dt"], record["on_time"], round(record["link_us"])) == (1e-5, True, 96)
    programmer.attach("ulx3s")
    monkeypatch.setattr("bittrue.host.board.flashing.Flasher.read_back", lambda *_: None)
    done = cli("flash", PI, "--board", "ulx3s", "--dt", 1e-8)
    assert (done.status, "for lock-step runs only" in done.out, "times real time" in done.out) == (0, True, True)


@pytest.mark.full
@pytest.mark.parametrize("pace", ["line", "core"])
def test_the_time_of_a_sample_is_what_the_simulated_board_takes(lab, pace):
    trips, steps, hertz = (0, 300, 4e6) if pace == "line" else (400, 60, 4e6)
    block = computing(lambda a: bt.loop(trips, lambda i, x: x * 0.5 + a, a) if trips else a, (12,) if not trips else ())
    traced = TracedBlock(block, CompileOptions(dt=1.0))
    lab.plug("tty", virtual_board(BINARY64, None), hertz=hertz, timer=0)
    took = []
    for count in (steps, 2 * steps):  # their difference leaves out the greeting and the program
        began = lab.now
        bt.run(block, target="fpga", port="tty", steps=count)
        took.append(lab.now - began)
    core = (traced.image.cycles + layout.handling_cycles(traced.graph)) / hertz
    line = layout.line_seconds(traced.graph, 10**6)
    assert (line > core) == (pace == "line")
    assert (took[1] - took[0]) / steps == pytest.approx(max(line, core), rel=0.03)
