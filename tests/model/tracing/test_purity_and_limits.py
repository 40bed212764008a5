import functools
import importlib
import itertools
import math
import tracemalloc

import numpy as np
import pytest
from scipy import interpolate

import bittrue as bt
from bittrue.model.signals import scalars
from bittrue.model.tracing.tracer import trace
from support.blocks import computing


class Passing(bt.Block):
    u, y = bt.Input(), bt.Output()

    def step(self):
        self.y = self.u


class Outer(Passing):
    inner: bt.Block

    def parts(self):
        return {"inner": self.inner}

    def step(self):
        self.y = self.inner(u=self.u)


def wired(block):
    return bt.Diagram.of({"p": block}, {"p": "u", "y": "p"}, inputs="u", outputs="y")


class Gains:
    @functools.cached_property
    def gains(self):
        return itertools.chain([1.0] * 50, itertools.repeat(2.0))


class Mixed(Gains, Passing):
    def step(self):
        self.y = self.u * next(self.gains)


class InRates(Gains, Passing):
    x = bt.State(0.0)

    def step(self):
        self.y = self.x

    def derivative(self):
        return {"x": self.u * next(self.gains) - self.x}


class Borrowing(Outer):
    def step(self):
        self.y = self.u * next(self.inner.gains)


class Catching(Passing):
    def step(self):
        try:
            self.y = math.sqrt(self.u)
        except ValueError:
            self.y = self.u


class Honest(Passing):
    @functools.cached_property
    def spline(self):
        return interpolate.CubicSpline([0.0, 1.0, 2.0], [1.0, 3.0, 5.0])

    def step(self):
        self.y = self.u * round(float(self.spline(0.5)))


PLACES = [lambda block: block, lambda block: Outer(inner=block), wired, lambda block: Outer(inner=wired(block))]


@pytest.mark.parametrize("place", PLACES)
def test_hidden_state_and_caught_refusals_are_found_in_every_place(place):
    for block in (Mixed(), InRates(), Borrowing(inner=Mixed())):
        with pytest.raises(bt.BlockError, match=r"changes gains(.|\n)*next\(self"):
            trace(place(block))
    with pytest.raises(bt.BlockError, match=r"caught this error(.|\n)*math.sqrt"):
        trace(place(Catching()))
    assert bt.run(place(Honest()), {"u": [1.0, 2.0]})["y"].tolist() == [2.0, 4.0]


def test_constant_caches_are_no_state_in_a_block_that_is_tried_out_first():
    settings = {"gain": 2.0}

    @functools.lru_cache(maxsize=8)
    def scale(block, k):
        return float(k)

    class Caching(Passing):
        @functools.cached_property
        def held(self):
            return settings

        def step(self):
            self.y = self.u * self.held["gain"] * scale(self, 1) * scale(self, 3)

    for _ in range(3):
        assert bt.run(wired(Caching()), {"u": [1.0]})["y"].tolist() == [6.0]


def test_a_first_run_that_a_diagram_uses_up_is_noticed():
    first = [True]

    class Starting(Passing):
        def step(self):
            self.y, first[0] = self.u * first[0], False

    with pytest.raises(bt.BlockError, match="changes first"):
        trace(wired(Starting()))


def test_state_in_a_helper_module_is_found(tmp_path, monkeypatch):
    (tmp_path / "counting_helper.py").write_text(
        "calls = 0\ndef late():\n    global calls\n    calls += 1\n    return calls > 9"
    )
    monkeypatch.syspath_prepend(tmp_path)
    helper = importlib.import_module("counting_helper")
    with pytest.raises(bt.BlockError, match=r"changes calls(.|\n)*counting_helper.py, line 4"):
        trace(computing(lambda a: a * helper.late(), ()))


def test_a_file_that_step_reads_is_state(tmp_path):
    (tmp_path / "gains").write_text("1\n" * 20 + "2\n")
    for read in (next, lambda file: file.readline()):
        with (tmp_path / "gains").open() as file, pytest.raises(bt.BlockError, match="changes"):
            trace(computing(lambda a: a * float(read(file)), ()))  # noqa: B023


def test_printing_is_no_state(capsys):
    trace(computing(lambda a: print("traced") or a, ()))
    assert "traced" in capsys.readouterr().out


def looping(trips, inner=1, work=1):
    def body(a):
        def innermost(_, x):
            return functools.reduce(lambda x, _: x * 0.5 + a, range(work), x)

        return bt.loop(trips, lambda _, x: bt.loop(inner, innermost, x), a)

    return computing(body, ())


def declaring(**members):
    return type("Large", (Passing,), members)()


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: looping(2 * 10**9), 2**24),
        (lambda: looping(10**30), 2**24),
        (lambda: looping(5000, 5000), 2**24),
        (lambda: looping(2**24, work=40), 2**30),
        (lambda: bt.Integrator(substeps=10**9), 2**24),
        (lambda: type(bt.Block)("Fine", (bt.Integrator,), {}, max_step=1e-12)(), 2**24),
        (lambda: declaring(line=bt.DelayLine(10**9)), 2**24),
        (lambda: declaring(line=bt.DelayLine(2**24, [0.0, 0.0])), 2**23),
        (lambda: declaring(wide=bt.Input(shape=10**9)), 2**20),
        (
            lambda: declaring(
                wide=bt.Output(shape=(10**5, 10**5)), step=lambda s: setattr(s, "wide", 0) or Passing.step(s)
            ),
            2**20,
        ),
        (lambda: declaring(many=bt.Numbered(bt.Input(), 10**9)), 2**20),
        (lambda: declaring(kept=bt.State(np.broadcast_to(0.0, 10**9))), 2**20),
        (lambda: declaring(kept=bt.State([[0.0] * 2000] * 10**5)), 2**20),
        (lambda: computing(lambda a: bt.zeros((10**5, 10**5)), ()), 2**20),
        (lambda: computing(lambda a: bt.eye(10**5), ()), 2**20),
        (lambda: computing(lambda a: bt.array(range(10**9)), ()), 2**20),
        (lambda: computing(lambda a: np.outer(a, a), (2000,)), 2**20),
        (lambda: computing(lambda a: np.diag(a), (2000,)), 2**20),
        (lambda: computing(lambda a: np.tile(a, 10**7), (2,)), 2**20),
        (lambda: computing(lambda a: np.repeat(a, 10**7), (2,)), 2**20),
        (lambda: computing(lambda a: np.broadcast_to(a, 10**9), ()), 2**20),
        (lambda: computing(lambda a: np.concatenate([a] * 10**4), (2000,)), 2**20),
        (lambda: computing(lambda a: bt.take(a, np.zeros(2000), 1), (2000, 1)), 2**20),
    ],
)
def test_a_block_past_a_limit_is_refused_before_it_takes_memory(make, limit):
    tracemalloc.start()
    try:
        with pytest.raises(bt.InputError, match=f"{limit:,}"):
            trace(make())
        assert tracemalloc.get_traced_memory()[1] < 10e6
    finally:
        tracemalloc.stop()


def test_a_loop_at_the_limit_is_accepted():
    assert trace(looping(2**12, 2**12)).graph.results


def test_a_python_loop_is_stopped_at_the_limit(monkeypatch):
    monkeypatch.setattr(scalars, "MAX_NODES", 1000)
    with pytest.raises(bt.BlockError, match=r"over 1,000 operations.*bt.loop"):
        trace(looping(1, work=2 * 10**9))
