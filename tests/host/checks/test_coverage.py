import json

import numpy as np
import pytest

import bittrue as bt
from bittrue.host.results.coverage import coverage_from
from bittrue.model.tracing import marks
from support.browser import chromium
from support.random_charts import RandomChart, buttons, plainly, random_chart


class Nested(bt.Block):
    gain: float = 2.0

    a, b = bt.Input(), bt.Input()
    y = bt.Output()

    def step(self):
        inner = bt.where(self.b > 0, 1.0, 2.0)
        same = np.where(self.b > 5, 7.0, 7.0) + bt.where(self.gain > 1, 0.0, 1.0) + bt.clip(self.a, -9, 9)
        self.y = bt.where(self.a > 0, inner, same)


def counts(coverage):
    return {(one.owner, one.name, one.side): one.samples for one in coverage.outcomes}


def test_a_side_counts_only_under_guards_that_were_taken():
    coverage = bt.run(Nested(), {"a": [1, 1, -1], "b": [1, 9, -1]}, coverage=True).coverage
    assert counts(coverage) == {
        ("", "b > 0", True): 2,
        ("", "b > 0", False): 0,
        ("", "b > 5", True): 0,
        ("", "b > 5", False): 1,
        ("", "a > 0", True): 2,
        ("", "a > 0", False): 1,
    }
    line = Nested.step.__code__.co_firstlineno + 1
    assert f"missed  test_coverage.py:{line}  where b > 0 is false" in str(coverage)


def test_parts_loops_and_rates_are_covered():
    class Outer(bt.Block):
        on = bt.Input(dtype=bool)
        y = bt.Output()
        x = bt.State(0.0)

        def parts(self):
            return {"used": Nested(), "idle": Nested()}

        def step(self):
            total = bt.loop(3, lambda k, value: bt.where(k > 1, value + 1.0, bt.where(k > 1, 5.0, value)), self.x)
            self.y = total + self.used(a=self.t, b=1.0).y + self.idle(a=self.t, b=self.t, enable=self.on).y

        def derivative(self):
            return {"x": bt.where(self.x < 0.12, 1.0, 0.5)}

    coverage = bt.run(Outer(), {"on": False}, steps=4, atol=1.0, coverage=True).coverage
    assert [one.samples for one in coverage.outcomes if one.name == "k > 1"] == [0, 4, 4, 4]
    assert {one.samples for one in coverage.outcomes if one.owner == "idle"} == {0}
    found = counts(coverage)
    assert (found["used", "a > 0", True], found["", "x < 0.12", True], found["", "x < 0.12", False]) == (3, 2, 3)


@pytest.mark.parametrize("seed", [0, 1, 2, *(pytest.param(k, marks=pytest.mark.full) for k in range(3, 25))])
def test_a_charts_coverage_is_what_a_plain_state_machine_does(seed):
    rows = buttons(seed, 25)
    outputs, taken = plainly(seed, rows)
    parents, _, ways = random_chart(seed)
    outcomes = bt.run(RandomChart(seed=seed), {"button": rows}, coverage=True).coverage.outcomes
    active = {one.name: one.samples for one in outcomes if one.kind == "state"}
    for name in parents:
        inside = sum(active[child] for child in parents if parents[child] == name)
        assert active[name] == inside + sum(mode == name for mode, *_ in outputs)
    wanted = [(name, k) in taken for name in parents for k in range(len(ways[name]))]
    assert [one.samples > 0 for one in outcomes if one.kind == "transition"] == wanted


def test_a_run_that_does_not_ask_marks_nothing(monkeypatch):
    monkeypatch.setattr(marks, "marked", None)
    assert bt.verify(Nested(), on="python").coverage is None and bt.run(RandomChart(), steps=3).coverage is None


@pytest.mark.full
def test_in_fixed_point_it_is_that_of_the_float_block():
    stimulus = {"a": [1, 1, -1], "b": [1, 9, -1]}
    fixed, floating = (bt.run(Nested(), stimulus, coverage=True, fixed=plan).coverage for plan in ("auto", None))
    assert fixed == floating


@pytest.mark.full
def test_a_sweep_adds_up_its_cases(tmp_path):
    vary, options = {"stimulus.a": [1, -1], "stimulus.b": [-1, 1]}, {"on": "python", "steps": 3, "workers": 1}
    sweep = bt.sweep(Nested(), vary, coverage=True, out=tmp_path, **options)
    assert [str(one) for one in sweep.coverage.missed] == ["where b > 5 is true"]
    assert counts(sweep.coverage)["", "a > 0", True] == 6 and "5 of 6 sides of where" in str(sweep)
    saved = json.loads((tmp_path / "sweep.json").read_text())["coverage"]["outcomes"]
    assert [one["samples"] for one in saved] == [one.samples for one in sweep.coverage.outcomes]
    assert "where b &gt; 5 is true" in (tmp_path / "coverage.html").read_text()
    assert bt.sweep(Nested(), vary, coverage=True, out=tmp_path, **options).coverage == sweep.coverage


@pytest.mark.full
def test_the_page_draws_each_state_and_transition_and_what_was_missed(tmp_path):
    report = bt.verify(RandomChart(), steps=2, on="python", coverage=True)
    report.save(tmp_path)
    assert coverage_from(json.loads((tmp_path / "result.json").read_text())["coverage"]) == report.coverage
    with chromium() as browser:
        page = browser.new_page()
        page.goto((tmp_path / "report.html").as_uri())
        for kind in ("state", "transition"):
            covered, count = report.coverage.totals[f"{kind}s"]
            assert page.locator(f"#charts .{kind}").count() == count
            assert page.locator(f"#charts .{kind}.missed").count() == count - covered > 0
        boxes = [text.bounding_box() for text in page.locator("#charts svg text").all()]
        tops = sorted(box["y"] for box in boxes)
        assert min(np.diff(tops)) >= max(box["height"] for box in boxes)  # no two texts overlap


def test_the_page_draws_a_chart_with_no_coverage_too(tmp_path):
    bt.verify(RandomChart(), steps=2, on="python").save(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert page.count('<g class="state">') == len(random_chart(0)[0]) and 'id="coverage"' not in page
