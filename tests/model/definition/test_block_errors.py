import enum
import functools
import math
from typing import Literal

import numpy as np
import pytest
from pi import Pi

import bittrue as bt
from support.blocks import computing


def into_numpy(a):
    matrix = np.eye(2)
    matrix[0, 1] = a[0]
    return matrix


def in_place(a):
    total = np.zeros(2)
    total += a
    return total


def leaking(a):
    inside = []
    bt.loop(3, lambda i, x: inside.append(x * a) or x, a)
    return inside[0] + 1


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda a: 1.0 if a[0] > 0 else 0.0, "bt.where"),
        (lambda a: max(a[0], 1.0), "bt.maximum"),
        (lambda a: math.sin(a[0]), "bt.sin"),
        (lambda a: np.array([a[0], a[1]]), "bt.array"),
        (into_numpy, "bt.eye"),
        (in_place, "bt.zeros"),
        (lambda a: [1.0, 2.0][a[0]], "bt.take"),
        (lambda a: np.arange(3.0)[a[0].astype(int)], "bt.take"),
        (lambda a: a[a > 0], "bt.where"),
        (lambda a: a.__setitem__(0, 1.0), "read-only"),
        (lambda a: a + np.ones(3), r"shapes \(2,\) and \(3,\)"),
        (lambda a: a @ np.ones((3, 3)), "matrix product"),
        (lambda a: a & 1, "brackets"),
        (lambda a: a & 1, "integers, not floats"),
        (lambda a: a >> 1, "integers, not floats"),
        (lambda a: a.astype(np.float16), "dtype is float, int, bool, a word"),
        (lambda a: bt.zeros(2, int).__setitem__(0, a[0]), "this array holds ints"),
        (lambda a: f"{a[0]:.3f}", "bt.Probe"),
        (lambda a: np.linalg.pinv(a), "np.linalg.pinv does not work"),
        (lambda a: np.interp(a, [0, 1], [0, 1], left=0), "np.interp on signals got an unexpected keyword"),
        (lambda a: np.sort(a), "np.sort does not work on signals"),
        (lambda a: a + undefined, "NameError"),  # noqa: F821
        (lambda a: bt.loop(a[0], lambda i, x: x, 0.0), "fixed, whole number"),
        (lambda a: bt.loop(2, lambda i, x: a, 0.0), r"has shape \(\), and was given shape \(2,\)"),
        (leaking, "used outside it"),
        (lambda a: bt.interp(a, [0, 1, 1], [1, 2, 3]), "strictly increasing"),
        (lambda a: bt.interp(a, [0, 1], [1, 2, 3]), "need as many values"),
        (lambda a: bt.interp2(a, a, [0, 1], [0, 1, 2], np.ones((3, 2))), r"shape \(2, 3\)"),
    ],
)
def test_a_mistake_is_explained_at_the_users_line(function, words):
    with pytest.raises(bt.BlockError, match=words) as raised:
        bt.run(computing(function, (2,)))
    assert f"{__file__}, line " in str(raised.value)


def with_step(step, **members):
    ports = {"x": bt.Input(), "y": bt.Output(), "kept": bt.State(0.0), "count": bt.State(0, dtype=int)}
    return type("Faulty", (bt.Block,), {**ports, "step": step, **members})()


def with_part(step):
    return with_step(step, parts=lambda self: {"pi": Pi()})


@pytest.mark.parametrize(
    ("block", "words"),
    [
        (with_step(lambda self: None), "output y is never assigned"),
        (with_step(lambda self: self.x), "returns a value"),
        (with_step(lambda self: self.y), "read before it is assigned"),
        (with_step(lambda self: setattr(self, "x", 1.0)), "x is an input"),
        (with_step(lambda self: setattr(self, "kep", 1.0)), "did you mean 'kept'"),
        (with_step(lambda self: self.kep), "did you mean 'kept'"),
        (with_step(lambda self: setattr(self, "kept", [1, 2])), "state kept has shape"),
        (with_step(lambda self: setattr(self, "count", self.x)), r"astype\(int\)"),
        (with_step(lambda self: setattr(self, "y", None)), "expected a number"),
        (with_step(lambda self: bt.loop(2, lambda i, v: setattr(self, "kept", v), 0.0)), "inside a bt.loop body"),
        (with_step(lambda self: Pi()(setpoint=1, measured=2)), r"parts\(\)"),
        (with_part(lambda self: self.pi(setpoint=1.0)), "needs a value for measured"),
        (with_part(lambda self: self.pi(setpiont=1.0, measured=0.0)), "did you mean 'setpoint'"),
        (with_part(lambda self: [self.pi(setpoint=1, measured=0) for _ in "ab"]), "stepped twice"),
        (with_part(lambda self: bt.loop(2, lambda i, v: self.pi(setpoint=v, measured=0), 0.0)), "pi has state"),
        (with_step(lambda self: setattr(self, "y", 0.0), derivative=lambda self: {"kep": 1}), "did you mean 'kept'"),
        (with_step(lambda self: setattr(self, "y", 0.0), derivative=lambda self: {"count": 1}), "only a float state"),
        (with_step(lambda self: None, z=bt.Input(format="Q0.8")), "port z: Q0.8 has no sign"),
        (with_step(None, z=bt.Input(shape=0)), "shape"),
    ],
)
def test_a_broken_rule_is_named(block, words):
    with pytest.raises(bt.BlockError, match=words):
        bt.run(block)


def outer_array(self):
    total = bt.zeros(1)
    bt.loop(3, lambda i, v: total.__iadd__(self.x)[0], 0.0)
    self.y = total


def assigning_y(value, **members):
    return with_step(lambda self: setattr(self, "y", value(self)), **members)


@pytest.mark.parametrize(
    ("block", "words"),
    [
        (with_step(outer_array), "something else each time"),
        (assigning_y(lambda self: self.x + self.noise.normal(), noise=np.random.default_rng(0)), "each time"),
        (assigning_y(lambda self: self.past.append(self.x) or self.past[-2], past=[0.0]), "in a bt.State"),
        (
            assigning_y(lambda self: self.k.__imul__(2), k=functools.cached_property(lambda _: np.eye(2))),
            "read-only",
        ),
        (
            assigning_y(lambda self: 0, v=bt.State([1, 2]), derivative=lambda s: {"v": s.v.__iadd__(1)}),
            "read-only",
        ),
        (assigning_y(lambda self: 0, v=bt.State([1, 2]), derivative=lambda self: {"v": self.v[0]}), "a single rate"),
        (assigning_y(lambda self: self.line[np.int64(3)], line=bt.DelayLine(3)), "holds 3 entries"),
        (with_part(lambda self: self.pi(self.x)), "given by name"),
        (with_part(lambda self: self.pi.command), "for feedback"),
    ],
)
def test_side_effects_and_other_slips_are_refused(block, words):
    with pytest.raises(bt.BlockError, match=words):
        bt.run(block)


@pytest.mark.parametrize("name", ["derivatives", "__post_init__"])
def test_a_method_that_would_be_ignored_is_refused(name):
    with pytest.raises(bt.BlockError, match="would never be called"):
        with_step(None, **{name: lambda self: None})


def test_likely_slips_warn():
    with pytest.warns(bt.BittrueWarning, match=r"(?s)passes 32 bits and wraps at .*test_block_errors.py, line \d+"):
        bt.run(computing(lambda a: bt.where(a > 0, 50_000, 20_000) ** 2, ()))
    with pytest.warns(bt.BittrueWarning, match="reads the output y, which is held"):
        bt.run(assigning_y(lambda self: self.kept, derivative=lambda self: {"kept": -self.y}))


def test_validate_may_read_dt():
    def validate(self):
        if self.dt > 0.5:
            raise ValueError("dt is too long")

    block = assigning_y(lambda self: self.x, validate=validate)
    assert bt.run(block, dt=0.5).ok
    with pytest.raises(bt.InputError, match="dt is too long"):
        bt.run(block, dt=1)


def test_a_port_cannot_take_the_name_of_a_member():
    with pytest.raises(bt.BlockError, match="cannot be called 'step'"):

        class Hidden(bt.Block):
            step = bt.Input()

            def step(self):  # noqa: F811
                pass

    with pytest.raises(bt.BlockError, match="cannot be called 'dt'"):
        type("Built", (bt.Block,), {"dt": bt.Input()})


def test_two_ports_cannot_share_a_name():
    with pytest.raises(bt.InputError, match="two ports named 'x'"):
        bt.run(with_step(None, z=bt.Input(name="x")))


class Mode(enum.Enum):
    FAST = "fast"
    SLOW = "slow"


class Settings(bt.Block):
    gain: float
    count: int = 2
    mode: Mode = Mode.FAST
    side: Literal["left", "right"] = "left"
    table: bt.Array = np.ones(2)
    taps: list[float] = [1.0]  # noqa: RUF012
    limit: "float | None" = None
    bare = 3.0


def test_parameters_are_converted_copied_and_frozen():
    table = np.array([1, 2])
    block = Settings(gain=3, count=4.0, mode="slow", side="Right", table=table, taps=[1, 2], limit=1)
    table[0] = 9
    assert (block.gain, block.count, block.mode, block.side, block.taps) == (3.0, 4, Mode.SLOW, "right", (1.0, 2.0))
    assert (type(block.gain), type(block.count), type(block.limit)) == (float, int, float)
    assert block.table.tolist() == [1.0, 2.0]
    assert not block.table.flags.writeable
    with pytest.raises(bt.BlockError, match="gain is a parameter"):
        block.gain = 1.0
    assert repr(Pi(kp=3)) == "Pi(kp=3.0)"


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({}, "gain has no default"),
        ({"gain": "big"}, "gain must be a number, not 'big'"),
        ({"gain": 1, "gian": 1}, "did you mean 'gain'"),
        ({"gain": 1, "count": 2.5}, "count must be a whole number"),
        ({"gain": 1, "side": "up"}, "choose from left, right"),
        ({"gain": 1, "table": [[1], [1, 2]]}, "rows have equal lengths"),
        ({"gain": 1, "bare": 1}, "needs a type annotation"),
        ({"gain": 1, "substeps": 0}, "substeps must be"),
    ],
)
def test_bad_parameters_are_refused(given, words):
    with pytest.raises(bt.InputError, match=words):
        Settings(**given)
