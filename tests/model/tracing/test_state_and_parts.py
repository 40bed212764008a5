import dataclasses

import numpy as np
import pytest
from loops import Fir
from pi import Pi

import bittrue as bt
from bittrue.model.evaluation.interpreter import Interpreter
from bittrue.model.ir.floats import BINARY32
from bittrue.model.tracing.tracer import feedthrough, trace
from support.agreement import outputs


class Sum(bt.Block):
    x = bt.Input()
    y = bt.Output()
    total = bt.State(10.0)

    def step(self):
        self.total = self.total + self.x
        self.y = self.total


class Clock(bt.Block):
    now = bt.Output()
    period = bt.Output()

    def step(self):
        self.now, self.period = self.t, self.dt


def test_pi_matches_plain_python_and_can_run_twice():
    errors = np.random.default_rng(0).normal(3, 10, 200)
    integral, expected = 0.0, []
    for error in errors:
        integral = min(max(integral + 9.0 * 0.01 * error, -10.0), 10.0)
        expected.append(2.0 * error + integral)
    block = Pi(ki=9.0)
    for _ in range(2):
        assert outputs(block, {"setpoint": errors, "measured": 0.0}, dt=0.01)["command"].tolist() == expected


def test_each_part_has_its_own_state():
    class Twice(bt.Block):
        x = bt.Input()
        y = bt.Output()

        def parts(self):
            return {"first": Sum(), "second": Sum(), "clock": Clock()}

        def step(self):
            first = self.first(x=self.x)
            now, period = self.clock()
            self.y = [first["y"], self.second({"x": 2 * first}).y, now, period]

    assert outputs(Twice(), {"x": [1, 1]}, dt=0.5)["y"].tolist() == [[11, 32, 0, 0.5], [12, 56, 0.5, 0.5]]


class Gated(bt.Block):
    inner: bt.Block = Sum()

    x = bt.Input()
    on = bt.Input(dtype=bool)
    clear = bt.Input(dtype=bool)
    y = bt.Output()

    def parts(self):
        return {"inner": self.inner}

    def step(self):
        self.y = self.inner(x=self.x, enable=self.on, reset=self.clear)


GATING = {"x": [1, 2, 3, 4, 5, 6, 7], "on": [0, 1, 0, 1, 1, 0, 1], "clear": [0, 0, 0, 0, 1, 1, 0]}


def test_enable_holds_a_part_and_reset_restores_it():
    assert outputs(Gated(), GATING)["y"].tolist() == [0, 12, 12, 16, 15, 0, 17]


def test_gates_reach_a_delay_line():
    assert outputs(Gated(inner=Fir(taps=[1, 10, 100])), GATING)["y"].tolist() == [0, 2, 2, 24, 5, 0, 7]


def test_a_slower_block_holds_its_outputs():
    result = outputs(Clock(sample_time=0.3), dt=0.1, steps=7)
    assert result["now"].tolist() == [0.1 * k for k in (0, 0, 0, 3, 3, 3, 6)]
    assert set(result["period"]) == {0.3}
    slow_part = outputs(Gated(inner=Sum(sample_time=0.2)), {"x": 1, "on": 1, "clear": 0}, steps=5)
    assert slow_part["y"].tolist() == [11, 11, 12, 12, 13]


def test_sample_time_is_the_default_dt_and_zero_or_less_inherits():
    assert bt.run(Clock(sample_time=0.25)).dt == 0.25
    assert bt.run(Clock(sample_time=-1), dt=0.5)["period"][0] == 0.5


@pytest.mark.parametrize("sample_time", [0.05, 0.25, 0.2000001])
def test_any_other_sample_time_is_refused(sample_time):
    with pytest.raises(bt.InputError, match="not a whole multiple"):
        bt.run(Clock(sample_time=sample_time), dt=0.1)


def test_time_goes_on_past_the_last_whole_number_of_binary32():
    graph = trace(Clock(), 1.0, BINARY32).graph
    late = [dataclasses.replace(r, initial=2.0**24 - 1) if r.name == "#ticks" else r for r in graph.registers]
    model = Interpreter(dataclasses.replace(graph, registers=tuple(late)))
    assert [model.step([])[0] - 2**24 for _ in range(10)][1::2] == [0, 2, 4, 6, 8]


def test_ports_keep_their_types_and_probes_stay_out_of_exports(tmp_path):
    class Latch(bt.Block):
        level = bt.Input(shape=2)
        tripped, trips, peak = bt.Output(), bt.Output(), bt.Probe()
        latched, count = bt.State(False), bt.State(0, dtype=int)

        def step(self):
            self.peak = self.level.max()
            self.latched |= self.peak > 1
            self.count += self.peak > 1
            self.tripped, self.trips = self.latched, self.count

    result = outputs(Latch(), {"level": [[0, 1], [3, 2], [0, 0], [0, 5]]})
    assert (result["tripped"].dtype, result["tripped"].tolist()) == (bool, [False, True, True, True])
    assert (result["trips"].dtype, result["trips"].tolist()) == (np.int32, [0, 1, 1, 2])
    assert result["peak"].tolist() == [1, 3, 0, 5]
    assert "o_peak" not in bt.export(Latch(), "st", tmp_path)[0].read_text()


def test_feedthrough_is_found_for_each_output():
    assert feedthrough(trace(bt.Turbofan()).graph) == {"thrust": [], "fuel_flow": ["throttle", "mach", "altitude"]}
    assert feedthrough(trace(bt.EstimateInertiaTensor()).graph) == {"inertia": ["mass"], "inertia_dot": ["mass_dot"]}


def test_a_probe_is_held_while_any_block_around_it_is():
    class Watched(Sum):
        seen = bt.Probe()

        def step(self):
            super().step()
            self.seen = self.x

    class Wrapper(bt.Block):
        x, y = bt.Input(), bt.Output()

        def parts(self):
            return {"block": Watched()}

        def step(self):
            self.y = self.block(x=self.x)

    assert outputs(Wrapper(sample_time=0.3), {"x": [1, 2, 3, 4]}, dt=0.1)["block.seen"].tolist() == [1, 1, 1, 4]
