"""An oracle that shares nothing with bittrue: a block's source, run by Python on plain NumPy values."""

import functools
import linecache
import textwrap
import types
import warnings

import numpy as np

import bittrue as bt
from bittrue.model.tracing.reference import Reference

STEPS = 9
_HEAD = """\
import array, collections, contextlib, copy, dataclasses, datetime, enum, functools, itertools, logging, math, random
import time
import numpy as np
{setup}
class Case(bt.Block):
    u, v, n = bt.Input(), bt.Input(shape=3), bt.Input(dtype=int)
    y = bt.Output()
    x, w = bt.State([1.0, 2.0, 3.0]), bt.State([0.5, -0.5, 4.0])
    m = bt.State([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]])
    k, c = bt.State(0, dtype=int), bt.State(1)
{members}
    def step(self):
        u, v, n = self.u, self.v, self.n
{step}
"""


def source_of(step, members="", setup=""):
    """`n` is from -3 to 2."""
    return _HEAD.format(setup=setup, members=textwrap.indent(members, " " * 4), step=textwrap.indent(step, " " * 8))


def _state(initial, dtype=None):
    if isinstance(initial, list):
        return np.array(initial, dtype)
    return initial if dtype is None else dtype(initial)


def _loop(trips, body, initial):
    return functools.reduce(lambda value, i: body(i, value), range(trips), initial)


PLAIN = types.SimpleNamespace(
    Block=type("Block", (), {"dt": 0.5}),
    Input=lambda **_: None,
    Output=lambda **_: None,
    State=_state,
    loop=_loop,
    **{name: getattr(np, name) for name in ("array", "zeros", "eye", "where", "clip", "maximum", "sqrt", "take")},
)


def block_of(source, language):
    file = f"<case {hash(source)}>"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    namespace = {"bt": language, "__name__": __name__}
    exec(compile(source, file, "exec"), namespace)
    return namespace["Case"]()


def stimulus():
    rng = np.random.default_rng(0)
    quarters = rng.integers(-12, 13, (STEPS, 4)) / 4
    return {"u": quarters[:, 0], "v": quarters[:, 1:], "n": np.array([2, 0, -1, 1, 1, -3, 2, -2, 0])}


def by_numpy(source):
    block, outputs = block_of(source, PLAIN), []
    with np.errstate(all="ignore"):
        for u, v, n in zip(*stimulus().values(), strict=True):
            block.u, block.v, block.n = u, v.copy(), n
            block.step()
            outputs.append(np.array(block.y, dtype=float))
    return np.array(outputs)


def by_bittrue(source):
    """The outputs, or else the text that refuses the block or makes its run not ok."""
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            trace = bt.run(block_of(source, bt), stimulus(), dt=0.5)
    except bt.BlockError as error:
        return str(error)
    return trace["y"].astype(float) if trace.ok else "not ok: " + "\n".join(str(one.message) for one in caught)


def by_reference(source):
    reference = Reference(block_of(source, bt), 0.5)
    rows = zip(*(column.tolist() for column in stimulus().values()), strict=True)
    return np.array([reference.step([u, *v, n]) for u, v, n in rows], dtype=float)
