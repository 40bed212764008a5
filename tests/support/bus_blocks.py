"""Blocks whose outputs show which inputs and which tunables each step used."""

import bittrue as bt


class Scaler(bt.Block):
    """Words of 64 bits, which could be torn, and narrow ones, which have spare bits."""

    gain: float = 1.7
    offset: float = 0.3

    x = bt.Input(format="float")
    trim = bt.Input(shape=(2,), format="Q4.8")
    y = bt.Output(format="float")
    total = bt.Output(format="Q3.8")
    time = bt.Output(format="float")
    elapsed = bt.State(0.0)

    def step(self):
        self.y = self.gain * self.x + self.offset
        self.total = self.trim[0] + self.trim[1]
        self.time = self.elapsed
        self.elapsed += 0.1


class Tally(bt.Block):
    """Integers only, so that its core is quick to simulate."""

    first: int = 1
    second: int = 2

    n = bt.Input(dtype=int)
    y = bt.Output()
    steps = bt.Output()
    count = bt.State(0, dtype=int)

    def step(self):
        self.count += 1
        self.y = self.n + self.first + self.second
        self.steps = self.count


class Accumulator(bt.Block):
    """Nothing bounds its state, so in fixed point that can overflow."""

    k: float = 0.5
    x = bt.Input(format="Q2.14", range=(-1, 1))
    y = bt.Output()
    total = bt.State(0.0)

    def step(self):
        self.total += self.k * self.x
        self.y = self.total
