"""Seeded random blocks that have a fixed-point form, and a watch on the ranges that a plan says are proved."""

import random
from unittest import mock

import numpy as np

import bittrue as bt
from bittrue.host.setup.job import TracedBlock
from bittrue.host.setup.options import CompileOptions
from bittrue.model.evaluation.evaluator import evaluator
from bittrue.model.fixed import lowering
from bittrue.model.fixed.applying import choice_of
from bittrue.model.fixed.equations.regrouping import sheet_of
from bittrue.model.ir.ops import Op
from bittrue.model.ir.rows import number_rows


class Resonator(bt.Block):
    x = bt.Input()
    y = bt.Output()
    s = bt.State([0.25, 0.0])

    def step(self):
        self.s = [0.8 * self.s[0] - 0.5 * self.s[1] + 0.3 * self.x, 0.5 * self.s[0] + 0.8 * self.s[1]]
        self.y = self.s[1]


class Tame(bt.Block):
    """With `jumps` it also compares and rounds, so that no error is proved."""

    seed: int = 0
    size: int = 10
    jumps: bool = False

    u = bt.Input(shape=2, range=(-2, 3))
    v = bt.Input(format="Q2.14")
    on = bt.Input(dtype=bool)
    n = bt.Input(dtype=int, range=(0, 6))
    y = bt.Output()
    z = bt.Output()
    memory = bt.State([0.1, 0.0, -1.0])
    line = bt.DelayLine(lambda self: (5, 40)[self.seed % 2], initial=0.3)

    def parts(self):
        return {"gated": Resonator(), "slow": Resonator(sample_time=3 * self.dt)}

    def step(self):
        rng, pool = random.Random(self.seed), [*self.u, self.v, *self.memory]

        def f():
            return rng.choice(pool[-3:] if rng.random() < 0.6 else pool)

        def k():
            return rng.choice([rng.uniform(-2, 2), rng.uniform(-2, 2), 0.5, -1.0, 3.0])

        def looped():
            start, drive = f(), f()
            return bt.loop(rng.choice([3, 150]), lambda i, x: 0.5 * x + 0.2 * bt.sin(x) + 0.3 * drive, start)

        makers = [
            *[lambda: k() * f() + k() * f() + k(), lambda: f() - f()] * 3,
            lambda: 0.3 * f() * f(),
            lambda: bt.clip(f(), -1.1, 0.7),
            lambda: rng.choice([bt.minimum, bt.maximum])(f(), f()),
            lambda: abs(f()),
            lambda: bt.where(self.on, f(), f()),
            lambda: bt.where(self.on, k(), k()) * f(),
            lambda: f() / (1.5 + abs(f())),
            lambda: bt.sqrt(abs(f()) + 0.1),
            lambda: rng.choice([bt.sin, bt.tanh, bt.atan])(f()),
            lambda: bt.take([0.3, -1.7, 2.0, 0.01, 0.9, 1.0, -0.2], self.n) * f(),
            lambda: self.line[rng.choice([1, 4, self.n % 5])],
            lambda: 0.1 * self.n + f(),
            looped,
        ]
        if self.jumps:
            makers += [
                lambda: bt.interp(f(), [-1.3, -0.2, 0.1, 0.4, 2.5], [3.0, 1.0, 2.0, 2.5, -1.0]),
                lambda: bt.interp(f(), np.linspace(-0.7, 1.1, 7), [0.0, 1.0, 0.5, 0.4, 0.7, 2.0, 1.0]),
                lambda: (lambda x: bt.where(x > 0.3, 1 / bt.where(x > 0.3, x, 1.0), x / 0.09))(f()),
                lambda: (lambda x: bt.where(x > 0.2, bt.log(x * 5), x - 0.2))(f()),
                lambda: bt.floor(self.v * 3) * 0.25,
            ]
        for step in range(self.size):
            pool.append(rng.choice(makers)())
            if step == 2:
                pool.append(self.gated(x=f(), enable=self.on).y if rng.random() < 0.5 else self.slow(x=f()).y)
        self.line.push(bt.clip(f(), -2.0, 2.0))
        self.y, self.z = pool[-1] + 0.1 * pool[-2], f() + 0.2 * self.memory[1]
        leaky, held, summed = self.memory
        summed = summed + 0.01 * self.v if self.seed % 3 == 0 else 0.5 * summed + 0.3 * bt.tanh(f())
        self.memory = [0.9 * leaky + 0.05 * self.u[0], bt.where(self.on, 0.7 * held + 0.1 * self.v, held), summed]

    def stimulus(self):
        return stimulus_of(self.seed, 300)


def stimulus_of(seed, count):
    """Noise, and then steps."""
    rng, k = np.random.default_rng(seed), np.arange(count)
    at = np.where(k < count // 2, k, k // 20 * 20)
    u, v = rng.uniform(-2, 3, (count, 2))[at], np.round(rng.uniform(-2, 1.99, count) * 2**14)[at] / 2**14
    return {"u": u, "v": v, "on": rng.random(count) < 0.6, "n": rng.integers(0, 7, count)}


def reached(block, plan, cells):
    """Runs the lowered block, and gives the extremes of each value before it is narrowed to its range, by name."""
    sheet = sheet_of(TracedBlock(block, CompileOptions(dt=plan.dt)).equations)
    choice, before, guarded = choice_of(plan, sheet), {}, lowering._Lowering._guarded

    def noting(self, value, x):
        before[value] = guarded(self, value, x)
        return before[value]

    with mock.patch.object(lowering._Lowering, "_guarded", noting), mock.patch.object(lowering, "pruned", lambda g: g):
        graph = choice.graph()
    watched = {value: x for value, x in before.items() if value.real and not x.node.loops and x.node.op is not Op.CONST}
    memories = {memory: [0] * memory.length for memory in graph.memories}
    leaves = [*graph.arguments, *(register.node for register in graph.registers)]
    run = evaluator(leaves, [*graph.roots, *(x.node for x in watched.values())], graph.fmt, memories)
    state, rows, first = [register.initial for register in graph.registers], [], len(graph.results)
    for row in number_rows(graph.inputs, cells):
        values = run([*row, *state])
        state, written = values[first : first + len(state)], iter(values[first + len(state) :])
        for write in graph.writes:
            index = next(written)
            memories[write.memory][index] = next(written)
        rows.append(list(written))
    words = np.array(rows, float).reshape(len(rows), -1)
    return {
        v.name: (one.min() * x.step, one.max() * x.step) for (v, x), one in zip(watched.items(), words.T, strict=True)
    }


def past_their_ranges(block, plan, cells):
    found = reached(block, plan, cells)
    ranges = {name: entry.range for name, entry in plan.values.items() if name in found}
    return [name for name, (low, high) in ranges.items() if not low <= found[name][0] <= found[name][1] <= high]
