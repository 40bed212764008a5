"""Reading and setting states by name."""

import enum
import pickle

import numpy as np
import pytest

import bittrue as bt


class Gear(enum.Enum):
    LOW = 0
    HIGH = 1


class Mixed(bt.Block):
    u = bt.Input()
    clear = bt.Input(dtype=bool)
    y = bt.Output()
    x = bt.State([0.0, 0.0])
    count = bt.State(0, dtype=np.uint8)
    gear = bt.State(Gear.LOW)

    def parts(self):
        return {"late": bt.Delay(samples=3, initial=0.25)}

    def step(self):
        late = self.late(u=self.u, reset=self.clear).y
        self.y = self.x[0] + late + bt.where(self.gear == Gear.HIGH, 100.0, 0.0) + 0.5 * self.count
        self.x, self.count = [self.x[1], self.u], self.count + 1


GIVEN = {"x[1]": 8.0, "late.past": [1.0, 2.0, 3.0], "count": 254, "gear": "HIGH"}
EXPECTED = [230.0, 237.5, 101.0, 100.5]
REST = {"u": 0.0, "clear": False}
TARGETS = ["reference", "python", "st", *(pytest.param(name, marks=pytest.mark.full) for name in ("c", "fpga"))]


@pytest.mark.parametrize("target", [*TARGETS, pytest.param("verilog", marks=pytest.mark.full)])
def test_a_run_starts_from_states(target):
    trace = bt.run(Mixed(), REST, states=GIVEN, steps=4, target=target)
    assert trace.ok and trace["y"].tolist() == EXPECTED


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("before", [0, 5])
def test_a_connection_sets_states(target, before):
    with bt.connect(Mixed(), target=target) as dut:
        for _ in range(before):
            dut.step(REST)
        dut.set_states(GIVEN, count=1)
        dut.set_states(count=254)
        assert dut.states["gear"] == Gear.HIGH and dut.states["late.past"].tolist() == [1.0, 2.0, 3.0]
        assert [dut.step(REST)["y"] for _ in range(4)] == EXPECTED
        dut.reset()
        assert dut.step(REST)["y"] == 0.25
    assert dut.report().ok


def test_a_run_goes_on_from_the_states_of_another():
    u = np.arange(1.0, 9.0)
    first = pickle.loads(pickle.dumps(bt.run(Mixed(), {"u": u[:2], "clear": False})))
    assert first.states["late.past"].tolist() == [2.0, 1.0, 0.25]
    second = bt.run(Mixed(), {"u": u[2:], "clear": False}, states=first.states)
    assert [*first["y"], *second["y"]] == bt.run(Mixed(), {"u": u, "clear": False})["y"].tolist()


def test_a_parts_reset_restores_what_it_declares():
    trace = bt.run(Mixed(), {"u": 0.0, "clear": [False, True, False]}, states={"late.past": 4.0})
    assert trace["y"].tolist() == [4.0, 0.75, 1.25]


def test_the_check_of_integration_follows_a_state_that_is_set():
    with bt.connect(bt.StateSpace(), target="python") as dut:
        dut.run({"u": 0.0}, steps=3)
        dut.set_states(x=2.0)
        trace = dut.run({"u": 0.0}, steps=11)
    assert trace.ok and trace["y"][-1] == pytest.approx(2 / np.e, rel=1e-5)


@pytest.mark.parametrize(
    ("states", "message"),
    [
        ({"cont": 1}, "unknown state 'cont'; did you mean 'count'"),
        ({"x[2]": 1}, r"there is no x\[2\]"),
        ({"x": [1, 2, 3]}, r"x has shape \(2,\)"),
        ({"count": 256}, "count is uint8, and cannot be 256"),
        ({"gear": "TOP"}, "gear is one of LOW, HIGH"),
        ([1.0], "by name"),
    ],
)
def test_bad_states_are_refused(states, message):
    with pytest.raises(bt.InputError, match=message):
        bt.run(Mixed(), states=states)


def test_the_command_that_repeats_a_run_has_its_states(cli):
    report = bt.verify(bt.UnitDelay(), "step", on="python", states={"last": 2.5})
    assert "--state last=2.5" in report.repeat["command"]
    assert cli("run", "unit_delay", "--state", "last=2.5", "--steps", "1").out.endswith(",2.5\n")


def test_a_state_that_is_set_is_rounded_to_the_format():
    with bt.connect(bt.UnitDelay(), target="python", float="binary32") as dut:
        dut.set_states(last=0.1)
        assert dut.states["last"] == dut.step(u=0.0)["y"] == float(np.float32(0.1))


class Switched(bt.Block):
    u = bt.Input()
    y = bt.Output()

    def step(self):
        chart = bt.Chart(self, "mode")
        off, on = chart.state("OFF", initial=True), chart.state("ON")
        off.to(on, after=1.0)
        chart.step()
        self.y = bt.where(on.active, 3.0 * self.u, 0.0)


def test_a_chart_is_read_set_and_linearized_in_a_state():
    first = bt.run(Switched(), {"u": 1.0}, steps=8)
    second = bt.run(Switched(), {"u": 1.0}, steps=4, states=first.states)
    assert first.states["mode#now"] == "OFF" and second["y"].tolist() == [0.0, 0.0, 3.0, 3.0]
    assert bt.run(Switched(), {"u": 1.0}, steps=1, states={"mode#now": "ON"})["y"].tolist() == [3.0]
    assert [bt.linearize(Switched(), states=given).D.item() for given in (None, {"mode#now": "ON"})] == [0.0, 3.0]
