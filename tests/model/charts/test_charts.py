import enum
import re

import numpy as np
import pytest

import bittrue as bt
from support.random_charts import RandomChart, buttons, plainly


def charted(body, **members):
    """A block whose step makes a chart, and gives it to `body`. It has the input go and the output mode."""

    def step(self):
        chart = bt.Chart(self, "mode")
        after = body(self, chart)
        self.mode = chart.step()
        if after:
            after()

    return type("Charted", (bt.Block,), {"go": bt.Input(dtype=bool), "mode": bt.Output(), "step": step, **members})()


def both_ways(block, stimulus, **options):
    """The trace, which the block's own Python and its graph agree on."""
    traced, direct = (bt.run(block, stimulus, target=target, **options) for target in ("python", "reference"))
    assert traced.ok
    for name in ("mode", "y") if hasattr(type(block), "y") else ("mode",):
        assert traced[name].tolist() == direct[name].tolist()
    return traced


@pytest.mark.parametrize("seed", [*range(8), *(pytest.param(k, marks=pytest.mark.full) for k in range(8, 80))])
def test_a_random_chart_does_what_a_plain_state_machine_does(seed):
    rows = buttons(seed, 120)
    expected, _ = plainly(seed, rows)
    for target, count in (("python", 120), ("reference", 30)):
        trace = bt.run(RandomChart(seed=seed), {"button": rows[:count]}, target=target)
        assert list(zip(trace["mode"], trace["last"], trace["digest"], strict=True)) == expected[:count]


def blinking(self, chart):
    off, on = chart.state("Off", initial=True), chart.state("On")
    off.to(on, after=getattr(self, "delay", 0.3))
    on.to(off, when=self.go)


@pytest.mark.parametrize(("seconds", "dt", "samples"), [(0.3, 0.1, 3), (0.25, 0.1, 3), (0.07, 0.01, 7), (0.0, 0.1, 1)])
@pytest.mark.parametrize("options", [{}, {"tunable": "delay"}, {"tunable": "delay", "float": "binary32"}])
def test_a_time_is_rounded_up_to_whole_samples(seconds, dt, samples, options):
    block = charted(blinking, delay=seconds, __annotations__={"delay": float})
    assert both_ways(block, {"go": False}, dt=dt, steps=9, **options)["mode"].tolist().index("On") == samples


def test_an_output_that_actions_assign_holds_unless_step_gives_it_a_value_first():
    def body(self, chart):
        self.pulse = False
        off, on = chart.state("Off", initial=True), chart.state("On", entry={"y": [1.0, 2.0], "pulse": True})
        off.to(on, when=self.go)
        on.to(off, after=0.2, action={"y": [3.0, 4.0]})

    trace = both_ways(charted(body, y=bt.Output(), pulse=bt.Output()), {"go": [1, 0, 1, 0, 0, 0]})
    assert trace["y"][:, 1].tolist() == [0, 0, 2, 2, 4, 4]
    assert trace["pulse"].tolist() == [False, False, True, False, False, False]


def test_an_action_changes_an_array_only_when_it_runs():
    def body(self, chart):
        def count(k):
            self.counts[k] += 1

        off = chart.state("Off", initial=True, during=lambda: count(0))
        off.to(chart.state("On", during=lambda: count(1)), when=self.go)
        return lambda: setattr(self, "y", self.counts.copy())

    block = charted(body, y=bt.Output(), counts=bt.State([0.0, 0.0]))
    assert both_ways(block, {"go": [0, 0, 1, 0, 0]})["y"].tolist() == [[0, 0], [1, 0], [1, 0], [1, 1], [1, 2]]


def test_a_part_in_an_action_runs_only_then():
    def body(self, chart):
        def control():
            self.y = self.total(u=1.0, reset=on.samples == 1)

        off, on = chart.state("Off", initial=True), chart.state("On", during=control, exit={"y": -1.0})
        off.to(on, when=self.go)
        on.to(off, when=~self.go)

    block = charted(body, y=bt.Output(), parts=lambda self: {"total": bt.DiscreteIntegrator()})
    trace = both_ways(block, {"go": [0, 1, 1, 1, 1, 0, 1, 1, 1]}, dt=1.0)
    assert trace["y"].tolist() == [0, 0, 0, 1, 2, -1, -1, 0, 1]


def test_a_chart_in_an_action_runs_only_then_and_goes_on_where_it_was():
    def body(self, chart):
        def blink():
            lamp = bt.Chart(self, "lamp")
            lamp.state("Dark", initial=True, entry={"y": 1.0}).to("Lit", after=0.2)
            lamp.state("Lit", entry={"y": 2.0})
            lamp.step()

        chart.state("On", initial=True, during=blink).to("Off", when=~self.go)
        chart.state("Off").to("On", when=self.go)

    trace = both_ways(charted(body, y=bt.Output()), {"go": [1, 1, 1, 0, 0, 1, 1, 1]})
    assert trace["y"].tolist() == [0, 1, 1, 1, 1, 1, 2, 2]


class Mode(enum.Enum):
    OFF, ON, SPARE = 5, 2, 9


def test_a_chart_in_a_part_is_held_reset_and_named_in_the_trace():
    def body(self, chart):
        chart.state(Mode.OFF, initial=True).to(Mode.ON, after=0.2)
        chart.state(Mode.ON)

    class Outer(bt.Block):
        hold, again = bt.Input(dtype=bool), bt.Input(dtype=bool)
        mode = bt.Output()

        def parts(self):
            return {"inner": charted(body)}

        def step(self):
            self.mode = self.inner(go=True, enable=~self.hold, reset=self.again).mode == Mode.ON

    trace = both_ways(Outer(), {"hold": [0, 1, 1, 0, 0, 0, 0, 0], "again": [0, 0, 0, 0, 0, 1, 0, 0]})
    assert trace["inner.mode"].tolist() == ["OFF", "OFF", "OFF", "OFF", "ON", "OFF", "OFF", "ON"]
    assert trace["mode"].tolist() == [name == "ON" for name in trace["inner.mode"]]


def test_a_chart_in_a_diagrams_loop():
    def thermostat(self, chart):
        cold, hot = chart.state("Cold", initial=True), chart.state("Hot")
        cold.to(hot, when=self.x > 0.25)
        hot.to(cold, when=self.x < 0.05)
        return lambda: setattr(self, "y", bt.where(cold.active, 1.0, -1.0))

    class Room(bt.Diagram):
        go = bt.Input(dtype=bool)
        mode, y = bt.Output(), bt.Output()

        def parts(self):
            return {"control": charted(thermostat, x=bt.Input(), y=bt.Output()), "air": bt.Integrator()}

        def wires(self):
            return {"control.go": "go", "control.x": "air", "air": "control.y", "y": "air", "mode": "control.mode"}

    trace = both_ways(Room(), {"go": False}, steps=8)
    np.testing.assert_allclose(trace["y"], [0, 0.1, 0.2, 0.3, 0.2, 0.1, 0, 0.1], atol=1e-12)


def changes_a_variable(self, chart):
    level = 0.0

    def rise():
        nonlocal level
        level = self.go + 1.0  # here

    chart.state("A", initial=True, during=rise)


def unknown_target(self, chart):
    chart.state("Idle", initial=True).to("Runing", when=self.go)  # here
    chart.state("Running")


def unreachable(self, chart):
    idle = chart.state("Idle", initial=True)
    chart.state("Lost").to(idle)  # here


def no_inner_initial(self, chart):
    on = chart.state("On", initial=True)  # here
    on.state("Slow")


def two_initials(self, chart):
    chart.state("A", initial=True)
    chart.state("B", initial=True)  # here


def one_name_twice(self, chart):
    chart.state("A", initial=True).state("A", initial=True)  # here


def shadowed(self, chart):
    a = chart.state("A", initial=True)
    a.to(a)
    a.to(a, when=self.go)  # here


def unknown_output(self, chart):
    chart.state("A", initial=True, entry={"mod": 1.0})  # here


def negative_time(self, chart):
    chart.state("A", initial=True).to("A", after=-1.0)  # here


def array_guard(self, chart):
    chart.state("A", initial=True).to("A", when=[self.go, self.go])  # here


def forgotten(self, chart):
    chart.state("A", initial=True)
    bt.Chart(self, "other").state("B", initial=True)  # here


def stepped_in_an_action(self, chart):
    inner = bt.Chart(self, "inner")
    inner.state("B", initial=True)
    chart.state("A", initial=True, during=lambda: inner.step())  # here


def pushes(self, chart):
    chart.state("A", initial=True, during=lambda: self.line.push(1.0))  # here


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (unknown_target, "unknown state 'Runing'; did you mean 'Running'?"),
        (unreachable, "state Lost can never be reached"),
        (no_inner_initial, "On has no initial state"),
        (two_initials, "A and B are both initial states of the chart mode"),
        (one_name_twice, "has two states named A"),
        (shadowed, "this transition is never taken"),
        (unknown_output, "unknown output or state 'mod'"),
        (negative_time, "after must be from 0 to"),
        (array_guard, "when takes a single value"),
        (forgotten, "this chart is never stepped"),
        (stepped_in_an_action, "must be made in that action too"),
        (pushes, "cannot push to line"),
        (changes_a_variable, "a chart's action changes level"),
    ],
)
def test_a_mistake_is_refused_with_its_line(body, words):
    with pytest.raises(bt.BlockError, match=f"(?s){re.escape(words)}.*test_charts.py, line .*# here"):
        bt.run(charted(body, line=bt.DelayLine(2)), {"go": [True]})


def test_a_chart_needs_an_initial_state():
    with pytest.raises(bt.BlockError, match=r"(?s)the chart mode has no initial state.*bt\.Chart\("):
        bt.run(charted(lambda self, chart: chart.state("A") and None), {"go": [True]})
