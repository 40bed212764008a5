"""Random blocks on words, with tunables that change, give the types and the values that plain NumPy gives."""

import random
import re
import textwrap
import warnings

import numpy as np
import pytest

import bittrue as bt
from bittrue.model.tracing.tracer import feedthrough, trace
from support.plain_numpy import PLAIN, block_of

STEPS = 6
PORTS = {"a": np.uint8, "b": np.int16, "c": np.uint32, "d": np.int64, "e": np.uint64, "f": np.int8, "g": np.int32}
HEAD = f"""\
import numpy as np
TABLE = np.array([3, 250, 77, 65535], np.uint16)
class Case(bt.Block):
    gain: int = 3
    taps: object = np.array([1, 200, 7], np.uint8)
    {", ".join(PORTS)} = {", ".join(f"bt.Input(dtype=np.{dtype.__name__})" for dtype in PORTS.values())}
    n, p = bt.Input(dtype=int), bt.Input(shape=3, dtype=np.uint8)
    s, r = bt.State(0xACE1, dtype=np.uint16), bt.State([1, -2, 3], dtype=np.int8)
    y0, y1, y2, y3, y4, y5 = (bt.Output() for _ in range(6))
    def step(self):
"""
# W is a word, V a vector of them, K a Python integer, and T a dtype.
FORMS = {
    "W": [
        *(f"(W {sign} {other})" for sign in "+-*&|^" for other in "WK"), "(K - W)", "(W << K)", "(W >> K)", "(K << W)",
        "(W << (W & 15))", "(W >> (W & 63))", "(W // (W | 1))", "(W % (W | 1))", "(W // (K + 1))", "(W % (K + 1))",
        "(-W)", "(~W)", "abs(W)", "np.sign(W)", "(W ** 3)", "W.astype(T)", "W.astype(T)", "np.where(W < W, W, W)",
        "np.where(W == K, K, W)", "np.minimum(W, W)", "np.maximum(W, K)", "np.clip(W, 3, 100)", "(W + (W >= W))",
        "(W * np.where(W & 1, 100, 3))", "(W + np.int64(100))", "(W ^ np.uint8(200))", "np.bitwise_count(W)",
        "bt.take(TABLE, W & 3)", "V[(W & 1) + 1]", "V.sum()", "V.max()", "(V @ V)", "(W / 3).astype(np.int64)",
        "bt.loop(3, lambda i, t: (t * 5 >> i) ^ t, W)", "np.left_shift(W, np.uint8(3))", "(W + np.argmax(V))",
    ],
    "V": ["(V + W)", "(V * K)", "(V ^ V)", "V[::-1]", "V.astype(T)", "np.cumsum(V)", "(V >> 1)", "bt.array([W, W, W])"],
    "K": ["((K + K) % 100)", "(K // 2)", "(K & K)", "(K ^ 5)", "abs(K - K)"],
}  # fmt: skip


def stimulus(seed):
    rng = np.random.default_rng(seed)

    def words(dtype, *shape):
        bits = rng.integers(0, 2**64, shape, np.uint64)
        return np.where(rng.random(shape) < 0.3, bits % 5 - 2, bits).astype(dtype)

    inputs = {name: words(dtype, STEPS) for name, dtype in PORTS.items()} | {"p": words(np.uint8, STEPS, 3)}
    small = {name: rng.integers(0, 100, STEPS).tolist() for name in ("n", "gain")}
    return inputs | small | {"taps": words(np.uint8, STEPS, 3)}


def by_numpy(source, inputs):
    block, rows = block_of(source, PLAIN), []
    with np.errstate(all="ignore"):
        for k in range(STEPS):
            vars(block).update({name: values[k] for name, values in inputs.items()})
            block.step()
            rows.append([np.array(getattr(block, f"y{j}")) for j in range(6)])
    return [np.array(column) for column in zip(*rows, strict=True)]


def random_source(seed):
    """Each statement is drawn until NumPy takes it, and gives integers."""
    rng, lines, first = random.Random(seed), [], block_of(HEAD + "        pass", PLAIN)
    vars(first).update({name: values[0] for name, values in stimulus(seed).items()})
    values = {"self": first, "np": np, "bt": PLAIN, "TABLE": first.step.__globals__["TABLE"]}
    names = {
        "W": [f"self.{name}" for name in (*PORTS, "s")],
        "V": ["self.p", "self.r", "self.taps"],
        "K": ["self.n", "self.gain", "1", "7", "100"],
        "T": [f"np.{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)],
    }
    while len(lines) < 12:
        kind = rng.choice("WWWWWVVK")
        text = re.sub(
            r"\b[WVKT]\b", lambda found: rng.choice(names[found[0]] + names[found[0]][-2:]), rng.choice(FORMS[kind])
        )
        try:
            with np.errstate(all="ignore"):
                value = eval(text, values)
        except TypeError:  # of a uint64 and a signed word
            continue
        if np.asarray(value).dtype.kind in "iu" and re.search(r"self|x\d", text):
            values[name := f"x{len(lines)}"] = value
            names[kind].append(name)
            lines.append(f"{name} = {text}")
    lines += [f"self.y{j} = {name}" for j, name in enumerate([*names["W"][-5:], f"+{names['V'][-1]}"])]
    lines += [f"self.s, self.r = {names['W'][-1]}.astype(np.uint16), {names['V'][-1]}.astype(np.int8)"]
    return HEAD + textwrap.indent("\n".join(lines), " " * 8)


@pytest.mark.parametrize("seeds", [range(12), pytest.param(range(12, 100), marks=pytest.mark.full)], ids=str)
def test_random_blocks_on_words_give_numpys_result_or_are_not_ok(seeds):
    not_ok = 0
    for seed in seeds:
        source, inputs = random_source(seed), stimulus(seed)
        with warnings.catch_warnings(action="ignore"):
            report = bt.verify(block_of(source, bt), inputs, on=["python"], tunable="gain,taps")
        assert report.exact and report.accurate, f"{report}\n{source}"
        if not report.ok:
            assert re.search("32 bits|loses digits", str(report)), f"{report}\n{source}"
            not_ok += 1
            continue
        for j, expected in enumerate(by_numpy(source, inputs)):
            got = report.traces["python"][f"y{j}"]
            assert got.tolist() == expected.tolist(), f"y{j} of\n{source}"
            if got.dtype.kind == "f":  # of parameters alone: plain integers make a float output, tunable or not
                reads = feedthrough(trace(block_of(source, bt), tunable="gain,taps").graph)[f"y{j}"]
                assert expected.dtype == np.int64 and reads and {*reads} <= {"gain", "taps"}, source
            else:
                assert got.dtype == expected.dtype or (got.dtype, expected.dtype) == (np.int32, np.int64), source
    assert not_ok <= len(seeds) / 4


def test_numpys_integers_reach_an_integer_output_whole():
    class Constants(bt.Block):
        wide, narrow = bt.Output(dtype=np.int64), bt.Output(dtype=int)

        def step(self):
            self.wide, self.narrow = np.array([2**62 + 1, 3]), np.array([2**24 + 1])

    got = bt.run(Constants(), steps=1, float="binary32")
    assert (got["wide"].tolist(), got["narrow"].tolist()) == ([[2**62 + 1, 3]], [[2**24 + 1]])


ON_PARAMETERS = [
    "bt.where(self.k > 1, self.k, 0)", "bt.maximum(self.k, 3)", "bt.clip(self.k, 0, 255)", "np.maximum(self.k, 3)",
    "bt.take([1, self.k], 1)", "~bt.maximum(self.k > 1, False) * 200", "(np.sqrt(self.g) > 0) * 200",
    "np.power(self.n, 1) + 191", "np.isfinite(self.n) * 200",
    # These stay Python's, and so wrap with the word.
    "self.k + 1", "(self.g > 0) * 200", "(2 * self.g % 3 > 0.5) * 200", "(self.n * 0.5 > self.g) * 200",
]  # fmt: skip


@pytest.mark.parametrize("tunable", [None, "k,g"])
def test_what_is_computed_from_parameters_meets_a_word_as_in_numpy(tunable):
    source = f"""\
import numpy as np
class Case(bt.Block):
    k: int = 200
    g: float = 2.0
    a, n, y = bt.Input(dtype=np.uint8), bt.Input(dtype=int), bt.Output()
    def step(self):
        self.y = bt.array([{", ".join(f"(self.a + ({text})).astype(np.int64)" for text in ON_PARAMETERS)}])
"""
    plain = block_of(source, PLAIN)
    plain.a, plain.n = np.uint8(100), 9
    with np.errstate(all="ignore"):
        plain.step()
    trace = bt.run(block_of(source, bt), {"a": [100], "n": [9]}, tunable=tunable)
    assert trace.ok and trace["y"][0].tolist() == plain.y.tolist() == [300] * 5 + [100, 300, 300, 300, 45, 44, 44, 44]


@pytest.mark.parametrize("tunable", [None, "k"])
def test_a_loop_that_starts_from_an_integer_parameter_and_meets_a_word_is_not_ok(tunable):
    class Sum(bt.Block):
        k: int = 200
        a, y = bt.Input(dtype=np.uint8), bt.Output()

        def step(self):
            self.y = bt.loop(3, lambda i, total: total + self.a, self.k)

    with pytest.warns(bt.BittrueWarning, match="held in a float meets a word"):
        assert not bt.run(Sum(), {"a": [100]}, tunable=tunable).ok
