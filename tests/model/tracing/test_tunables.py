"""A tunable that is held at a value gives the bits of the parameter at that value, or is refused with its line."""

import functools
import math

import numpy as np
import pytest

import bittrue as bt
from bittrue.host.setup.block_loading import with_changes
from bittrue.model.evaluation.interpreter import Interpreter
from bittrue.model.ir.floats import BINARY32, BINARY64
from bittrue.model.ir.graph import reachable
from bittrue.model.ir.ops import Op
from bittrue.model.passes.tuning import derived
from bittrue.model.tracing.reference import Reference
from bittrue.model.tracing.tracer import trace
from support.agreement import same_bits

INPUTS = [0.0, 0.3, -1.7, 2.5, 1.0, -0.0, 0.9]


def outputs(block, tunable=None, values=None):
    """Of the bit-true model, once the reference agrees."""
    graph = trace(block, tunable=tunable).graph
    held = [x for p in graph.inputs[1:] for x in np.ravel((values or {}).get(p.name, p.default)).tolist()]
    model, reference = Interpreter(graph), Reference(block, graph.dt, graph.inputs)
    found = [model.step([u, *held]) for u in INPUTS]
    assert same_bits(found, [reference.step([u, *held]) for u in INPUTS])
    return found


def computing(function):
    class Computing(bt.Block):
        k: float = 0.75
        n: int = 2
        taps: tuple[float, ...] = (0.5, 0.25, 2.0)
        table: bt.Array = np.array([[1.0, 4.0, 9.0], [2.0, 0.0, -3.0]])

        u = bt.Input()
        y = bt.Output()

        def step(self):
            self.y = function(self)

    return Computing


@pytest.mark.parametrize(
    "function",
    [
        lambda s: s.u * s.k + s.n - s.k**2 / (s.n + 5),
        lambda s: s.n,
        lambda s: abs(s.u) ** s.k + s.u**s.n,
        lambda s: bt.exp(-s.dt / (s.k + 1)) * s.u + np.sqrt(s.k) + np.exp(s.k * s.u),
        lambda s: sum(tap * s.u for tap in (*s.taps, 1.0) + s.taps),  # noqa: RUF005
        lambda s: s.table @ bt.array([s.u, 1.0, s.k]) + s.table.sum(axis=1),
        lambda s: bt.take(s.table, s.u + 1, axis=1) + bt.take(s.taps, s.n),
        lambda s: bt.interp(s.u, [-1.0, 0.5, 2.0], s.table[0], extrapolate=True),
        lambda s: np.interp(s.u, (-1.0, s.k, 2.25), s.taps),
        lambda s: bt.interp2(s.u, s.u * s.u, [-1.0, s.k], [0.0, 1.0, 3.0], s.table),
        lambda s: bt.loop(3, lambda i, x: x * s.k + bt.take(s.taps, i), s.u),
    ],
)
def test_a_held_tunable_gives_the_bits_of_the_parameter(function):
    block, random = computing(function)(), np.random.default_rng(1)
    assert not trace(block, tunable="all").left_fixed
    for k, n in ((0.0, 0), (1.0, 1), (0.5, 2), (2.0, -1), (1.37, 3)):
        values = {"k": k, "n": n, "taps": random.normal(size=3), "table": random.normal(size=(2, 3)).round()}
        assert same_bits(outputs(block, "all", values), outputs(with_changes(block, values)))


class Smoother(bt.Block):
    tau: float = 0.5
    start: tuple[float, float] = (1.0, -1.0)

    u = bt.Input()
    y = bt.Output()
    x = bt.State(lambda self: [2.0 * self.start[0], 3.0])
    past = bt.DelayLine(2, lambda self: self.start[1])

    @functools.cached_property
    def pole(self):
        return bt.exp(-0.1 / self.tau)

    def step(self):
        self.x = self.pole * self.x + (1.0 - self.pole) * self.u
        self.y = self.x.sum() + self.past[1]
        self.past.push(self.u)


class Cascade(bt.Block):
    speed: float = 2.0
    first: bt.Block = Smoother()

    u = bt.Input()
    y = bt.Output()

    def parts(self):
        tau = bt.loop(3, lambda _, x: 0.5 * (x + 1.0 / (self.speed * x)), 1.0)
        return {"first": self.first, "second": Smoother(tau=tau, start=(self.first.tau, 0.0))}

    def step(self):
        self.y = self.second(u=self.first(u=self.u), reset=self.u > 2) * self.first.pole


def test_tunables_reach_parts_cached_properties_and_initial_states():
    names = [port.name for port in trace(Cascade(), tunable="all").graph.inputs]
    assert names == ["u", "speed", "first.tau", "first.start"]
    values = {"speed": 3.0, "first.tau": 0.2, "first.start": (5.0, 7.0)}
    assert same_bits(outputs(Cascade(), "all", values), outputs(with_changes(Cascade(), values)))


def test_a_name_reaches_a_part_that_no_parameter_holds():
    def chain(gain):
        parts = {"gain": bt.Gain(gain=gain), "sum": bt.Sum(signs="+-"), "lag": bt.Integrator()}
        wires = {"sum": ["u", "lag"], "gain": "sum", "lag": "gain", "y": "lag"}
        return bt.Diagram.of(parts, wires, inputs="u", outputs="y")

    assert same_bits(outputs(chain(1.0), "gain.gain", {"gain.gain": 1.7}), outputs(chain(1.7)))


def test_what_is_derived_is_no_work_of_a_step():
    graph = trace(Cascade(), tunable="speed,first.tau").graph
    retuning = reachable(derived(graph))
    assert {Op.CALL, Op.DIV, Op.LOOP} <= {node.op for node in retuning}
    assert not {Op.CALL, Op.DIV, Op.LOOP} & {node.op for node in set(reachable(graph.roots)) - set(retuning)}
    assert not any(node.op is Op.STATE or node is graph.arguments[0] for node in retuning)
    assert derived(trace(Cascade()).graph) == []


@pytest.mark.parametrize(
    ("name", "function", "why"),
    [
        ("k", lambda s: s.u if s.k > 0 else -s.u, "Python branches on its value"),
        ("k", lambda s: math.exp(s.k) * s.u, "in place of the math module"),
        ("k", lambda s: np.exp(s.k) * s.u, "use bt.exp, which gives the same bits"),
        ("k", lambda s: bt.sqrt(s.k) ** 3 * s.u, "use bt.pow"),
        ("k", lambda s: np.array([s.k, 1.0]) * s.u, "use bt.array"),
        ("k", lambda s: {0.75: s.u}[s.k], "key of a dict"),
        ("n", lambda s: [s.u, s.k, 1.0][s.n], "a length, a count or a position"),
        ("n", lambda s: bt.loop(s.n, lambda _, x: x + s.k, s.u), "a fixed, whole number of trips"),
        ("n", lambda s: bt.array([s.u] * s.n), "the length of a list"),
        ("n", lambda s: bt.array([1.0] * s.n) * s.u, "the length of a list"),
        ("table", lambda s: (s.table @ s.table.T) * s.u, "put an operand in bt.array"),
    ],
)
def test_one_that_python_needs_as_a_number_is_refused_with_its_line(name, function, why):
    block = computing(function)()
    with pytest.raises(bt.BlockError, match=f'(?s)^{name} cannot be tunable.*{why}.*line [0-9]+:.*"{name}", lambda'):
        trace(block, tunable=f"taps,{name}")
    assert list(trace(block, tunable="all").left_fixed) == [name]


@pytest.mark.parametrize(
    ("tunable", "message"),
    [
        ("sped", "unknown parameter 'sped'; did you mean 'speed'"),
        ("second.tua", "did you mean 'second.tau'"),
        ("speed,second.tau", "second.tau cannot be tunable: it follows speed"),
        ("substeps", "it decides when and how often"),
        (3, 'tunable is "all" or the names of parameters'),
    ],
)
def test_bad_names_are_refused(tunable, message):
    with pytest.raises(bt.InputError, match=message):
        trace(Cascade(), tunable=tunable)


@pytest.mark.parametrize("fmt", [BINARY32, BINARY64])
def test_one_whose_type_is_tested_is_refused(fmt):
    block = computing(lambda s: s.u * (s.k if isinstance(s.k, float) else 1.0))()
    assert "isinstance" in trace(block, fmt=fmt, tunable="all").left_fixed["k"]


def test_a_test_of_its_type_is_found_behind_a_word_and_a_long_int64_is_named():
    class Scaled(bt.Block):
        k: float = 2.0
        mask: object = np.int64(2**40)
        u, y = bt.Input(dtype=np.uint8), bt.Output()

        def step(self):
            self.y = self.u * (self.k if isinstance(self.k, float) else 1.0)

    left_fixed = trace(Scaled(), tunable="all").left_fixed
    assert "isinstance" in left_fixed["k"] and "32 bits" in left_fixed["mask"]


def test_an_error_that_the_block_has_anyway_is_blamed_on_no_tunable():
    with pytest.raises(bt.BlockError, match=r"^Computing: .*cannot branch on a signal"):
        trace(computing(lambda s: s.k if s.u else 0.0)(), tunable="all")


def test_breakpoints_that_are_tuned_out_of_order_are_not_ok():
    block = computing(lambda s: np.interp(s.u, (-1.0, s.k, 2.0), s.taps))()
    found = bt.run(block, {"u": 0.0, "k": 3.0}, tunable="k", steps=2)
    assert not found.ok and "tunable breakpoints" in found.warnings[0]
