"""Seeded random blocks, with state, loops, tables, guards, parts and edge values."""

import enum
import math
import operator
import random

import numpy as np

import bittrue as bt

EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, 4.0, 0.1, -2.75, 1e-40, 5e-324, 1e30, 1e308, math.inf, -math.inf, math.nan]
TABLE = np.array([0.3, -1.5, math.inf, 2.0, -0.0, 1e-310, 7.0])
GRID = [[1.0, -2.0, 0.25], [0.0, 3.0, 1e20]]
_LOOP_SIZE, _DEEPEST = 6, 2


class Counter(bt.Block):
    x = bt.Input()
    y = bt.Output()
    total = bt.State(0.5)
    line = bt.DelayLine(3, initial=0.25)

    def step(self):
        self.line.push(self.x)
        self.total = bt.clip(self.total + self.line[2], -9.0, 9.0)
        self.y = self.total


class Gear(enum.Enum):
    BACK = -1
    IDLE = 0
    HIGH = 2


WORDS = [np.uint8, np.int8, np.int16, np.uint16, np.uint32, np.int32, np.int64, np.uint64]
WORDS += [bt.UInt(1), bt.SInt(2), bt.UInt(12), bt.SInt(24), bt.UInt(33), bt.SInt(47), bt.UInt(63)]
_ON_WORDS = [
    getattr(operator, name)
    for name in ["add", "sub", "mul", "floordiv", "mod", "and_", "or_", "xor", "lshift", "rshift"]
]


class RandomWords(bt.Block):
    """Words of many widths, in ports, state, a table, a delay line and loops, with a mode and three tunables."""

    seed: int = 0
    size: int = 20
    gain: float = 1.5
    mask: int = 90
    taps: object = np.array([3, 200, 77], np.uint8)

    a = bt.Input(dtype=lambda self: self.word(0))
    b = bt.Input(dtype=lambda self: self.word(1), shape=2)
    x = bt.Input(format="UQ6.10")
    lever = bt.Input(dtype=Gear)
    y = bt.Numbered(bt.Output(), 4)
    real = bt.Output(format="float")
    level = bt.Output(format="UQ5.7")
    gear = bt.Output()
    held = bt.State(1, dtype=lambda self: self.word(2))
    engaged = bt.State(Gear.IDLE)
    line = bt.DelayLine(3, 1, dtype=lambda self: self.word(3))

    def word(self, k):
        return random.Random(4 * self.seed + k).choice(WORDS)

    def step(self):
        rng = random.Random(self.seed)
        words = [
            self.a,
            *self.b,
            self.held,
            bt.take(self.taps, self.a.astype(bt.UInt(1))),
            self.line[self.held.astype(bt.UInt(1))],
        ]

        def word():
            return rng.choice(words[-3:] if rng.random() < 0.4 else words)

        def like(other):
            bits = rng.choice([rng.getrandbits(64), rng.randrange(70), 2**64 - 1])
            return (bt.array(bits, np.uint64) if rng.random() < 0.3 else word()).astype(other.dtype)

        def combined(x):
            return rng.choice(_ON_WORDS)(x, like(x))

        def looped(x):
            other, function = like(x), rng.choice(_ON_WORDS)
            return bt.loop(
                rng.choice([2, 3, 9]),
                lambda i, value: function(value, other) ^ (x >> (i & 1).astype(bt.UInt(1))).astype(x.dtype),
                x,
            )

        makers = [
            *[lambda: combined(word())] * 8,
            lambda: word().astype(np.int16) * word().astype(rng.choice([np.uint8, bt.UInt(12), np.uint32])),
            lambda: word().astype(rng.choice(WORDS)),
            lambda: rng.choice([operator.neg, operator.invert, abs, np.bitwise_count])(word()),
            lambda: bt.where(rng.choice([operator.lt, operator.le, operator.eq])(word(), word()), x := word(), like(x)),
            lambda: bt.where(self.engaged == rng.choice(list(Gear)), x := word(), ~x),
            lambda: (word() * self.gain - self.x).astype(rng.choice(WORDS)),
            lambda: word().astype(np.uint8) ^ (self.mask * 3 & 0xFF),
            lambda: bt.take(bt.array([rng.getrandbits(64) for _ in range(5)], np.uint64).astype(word().dtype), word()),
            lambda: looped(word()),
        ]
        for _ in range(self.size):
            words.append(rng.choice(makers)())
        self.y = [words[-1], *(word() for _ in range(3))]
        self.real, self.level = word().astype(float), word() * 0.125 + self.x
        self.gear = self.engaged = bt.where(word() < word(), self.lever, self.engaged)
        self.held = word().astype(self.word(2))
        self.line.push(word().astype(self.word(3)))

    def tuning(self, steps):
        """A stimulus in which some of the tunables change, and their names."""
        rng = np.random.default_rng(self.seed)
        values = {
            "gain": rng.normal(0, 3, steps),
            "mask": rng.integers(-99, 99, steps),
            "taps": rng.integers(0, 256, (steps, 3)),
        }
        tuned = {name: column[np.arange(steps) // 5] for name, column in values.items() if rng.random() < 0.6}
        return {"*": "random", **tuned}, list(tuned)


class RandomBlock(bt.Block):
    """Each piece has a label. One that is `cut` draws the same numbers, and gives an input in place of its value."""

    seed: int = 0
    size: int = 30
    library: bool = False  # draws on the whole math library too
    cut: tuple[str, ...] = ()

    x = bt.Input(shape=(3,), format="float")
    n = bt.Input(dtype=int)
    flag = bt.Input(dtype=bool)
    y = bt.Output(format="float")
    fixed = bt.Output(format="Q5.7")
    count = bt.Output()
    alarm = bt.Output()
    memory = bt.State(lambda self: [1.0, -2.0, 0.5, math.inf if self.seed % 5 == 4 else 3.0])
    ticks = bt.State(3, dtype=int)
    latch = bt.State(False)
    line = bt.DelayLine(5)

    def parts(self):
        return {"gated": Counter(), "slow": Counter(sample_time=3 * self.dt)}

    def step(self):
        pool = _Pool(self, self.seed, [*self.x, *self.memory], [self.n, self.ticks], [self.flag, self.latch])
        pool.grow(self.size // 2)
        if pool.chance(0.4):
            pool.add("gated", self.gated(x=pool.float(), enable=pool.bool(), reset=pool.bool()).y)
        if pool.chance(0.3):
            pool.add("slow", self.slow(x=pool.float()).y + self.t)
        for _ in range(pool.rng.choice([1, 1, 2])):
            pool.add("line", self.line[pool.int()])
            self.line.push(pool.float())
        pool.grow(self.size // 2)
        self.y = [pool.unless_cut(f"y{k}", pool.float(), 0.0) for k in range(6)]
        self.fixed = pool.unless_cut("fixed", pool.float(), 0.0)
        self.count, self.alarm = pool.unless_cut("count", pool.int(), 0), pool.unless_cut("alarm", pool.bool(), False)
        old = list(self.memory)
        new = [pool.rng.choice(old) if pool.chance(0.5) else pool.float() for _ in old]
        # A NaN that settled in the state would hide every later difference.
        new = bt.where(np.isfinite(bt.array(new)), new, 1.5) if self.seed % 2 else new
        self.memory = pool.unless_cut("memory", new, old)
        self.ticks = pool.unless_cut("ticks", pool.int(), self.ticks)
        self.latch = pool.unless_cut("latch", pool.bool(), self.latch)

    def labels(self):
        """Of all that may be cut: outputs, state, and then operations, each before those in its loop."""
        ends = [*(f"y{k}" for k in range(6)), "fixed", "count", "alarm", "memory", "ticks", "latch"]
        levels = [[str(k) for k in range(self.size)]]
        for _ in range(_DEEPEST):
            levels.append([f"{outer}.{k}" for outer in levels[-1] for k in range(_LOOP_SIZE)])
        return [*ends, "gated", "slow", "line", *(label for level in levels for label in level)]

    def stimulus(self):
        rng = np.random.default_rng(self.seed)
        x = np.where(rng.random((40, 3)) < 0.1, rng.choice(EDGES, (40, 3)), rng.normal(0, 3, (40, 3)))
        n = np.where(rng.random(40) < 0.1, rng.choice([-(2**31), 2**31 - 1], 40), rng.integers(-3, 8, 40))
        return {"x": x, "n": n, "flag": rng.random(40) < 0.5}


class _Pool:
    def __init__(self, block, seed, floats, ints, bools, path=""):
        self.block, self.rng, self.path, self.made = block, random.Random(seed), path, 0
        self.floats, self.ints, self.bools = list(floats), list(ints), list(bools)

    def unless_cut(self, label, value, otherwise):
        return otherwise if label in self.block.cut else value

    def add(self, label, value, values=None):
        values = values or self.floats
        values.append(self.unless_cut(label, value, values[len(values) % 3 if values is self.floats else 0]))

    def chance(self, probability):
        return self.rng.random() < probability

    def _recent(self, values):
        return self.rng.choice(values[-4:] if self.chance(0.6) else values)

    def float(self):
        return bt.array(self.rng.choice(EDGES)) if self.chance(0.04) else self._recent(self.floats)

    def int(self):
        return bt.array(self.rng.choice([0, 1, -1, 5, -(2**31)])) if self.chance(0.15) else self._recent(self.ints)

    def bool(self):
        return self._recent(self.bools)

    def grow(self, count):
        f, i, b = self.float, self.int, self.bool
        floats = [
            *[lambda: f() + f(), lambda: f() - f(), lambda: f() * f(), lambda: bt.where(b(), f(), f())] * 3,
            lambda: f() / f(),
            lambda: bt.sqrt(abs(f())),
            lambda: -f(),
            lambda: bt.floor(f()),
            lambda: bt.clip(f(), -2.0, 3.0),
            lambda: i() * 0.5,
            lambda: bt.take(TABLE, i()),
            lambda: bt.take([f(), f(), f()], i()),
            lambda: bt.interp(f(), [-1.0, 0.0, 2.5], [3.0, 1.0, 2.0]),
            lambda: self.rng.choice([bt.exp, bt.sin, bt.log, bt.round])(f()),
            *[self._loop] * (2 if self.path.count(".") < _DEEPEST else 0),
        ]
        ints = [lambda: i() + i(), lambda: i() - i(), lambda: i() * i(), lambda: f().astype(int), lambda: b() + b()]
        bools = [lambda: f() < f(), lambda: f() >= f(), lambda: f() == f(), lambda: f() != f(), lambda: i() <= i()]
        bools += [lambda: b() & b(), lambda: b() | ~b(), lambda: b() ^ b(), lambda: bt.where(b(), b(), b())]
        if self.block.library:
            floats += [
                lambda: self.rng.choice([bt.cos, bt.tan, bt.asin, bt.acos, bt.atan, bt.tanh, bt.log10])(f()),
                lambda: self.rng.choice([bt.pow, bt.atan2, bt.hypot, bt.mod])(f(), f()),
                lambda: self.rng.choice([bt.sqrt, bt.ceil, bt.sign])(f()),
                lambda: self.rng.choice([bt.minimum, bt.maximum])(f(), f()),
                lambda: bt.interp2(f(), f(), [0.0, 1.0], [-1.0, 0.5, 4.0], GRID, extrapolate=self.chance(0.5)),
            ]
            ints += [lambda: -i(), lambda: bt.where(b(), i(), i()), lambda: bt.take([7, -(2**31), 0], i())]
            bools += [lambda: i() == i(), lambda: i() != i(), lambda: i() > i(), lambda: b() == b()]
        for _ in range(count):
            values, makers = self.rng.choices(
                [(self.floats, floats), (self.ints, ints), (self.bools, bools)], [5, 1, 2]
            )[0]
            self.add(self.label(), self.rng.choice(makers)(), values)
            self.made += 1

    def label(self):
        return f"{self.path}{self.made}"

    def _loop(self):
        seed = self.rng.random()

        def body(index, carried):
            *floats, whole, truth = carried
            pools = self.floats + floats, [*self.ints, index, whole], [*self.bools, truth]
            inner = _Pool(self.block, seed, *pools, f"{self.label()}.")
            inner.grow(_LOOP_SIZE)
            moved = [inner.rng.choice(floats) if inner.chance(0.4) else inner.float() for _ in floats]
            return *moved, inner.int(), inner.bool()

        start = self.float(), self.float(), self.float(), self.int(), self.bool()
        *floats, whole, truth = bt.loop(self.rng.choice([1, 2, 3, 4]), body, start)
        for value, values in zip(
            (*floats[1:], whole, truth), (self.floats, self.floats, self.ints, self.bools), strict=True
        ):
            self.add(self.label(), value, values)
        return floats[0]
