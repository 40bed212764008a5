from pathlib import Path

import numpy as np

import bittrue as bt
from bittrue.host.setup.job import TracedBlock
from bittrue.host.setup.options import CompileOptions

ROOT = Path(__file__).parents[2]
# From the bottom: each imports only from those before it.
LAYERS = (
    "base",
    "model",
    "matlab",
    "blocks",
    "anatomy",
    "hw",
    "codegen",
    "simulink",
    "boards",
    "sim",
    "host",
    "bittrue",
)
EXAMPLES = ROOT / "examples"


def computing(function, *shapes, dtype=float, unit=""):
    """A block whose output y is `function` of its inputs a, b and c."""
    names = "abc"[: len(shapes)]

    def step(self):
        self.y = function(*(getattr(self, name) for name in names))

    members = {name: bt.Input(shape=shape, dtype=dtype, unit=unit) for name, shape in zip(names, shapes, strict=True)}
    return type("Computing", (bt.Block,), {**members, "y": bt.Output(), "step": step})()


def dense_inertia():
    empty, full = np.random.default_rng(5).uniform(-2, 3, (2, 3, 3))
    return bt.EstimateInertiaTensor(empty_mass=1.1, full_mass=2.3, empty_inertia=empty, full_inertia=full)


def gateware_of(block, machine=None, float="binary64", format=None):
    return TracedBlock(block, CompileOptions(float=float, format=format)).gateware(machine)


class Lorenz(bt.Block):
    """Chaos, in which one wrong bit soon becomes another path."""

    position = bt.Output(format="float")
    x = bt.State([1.0, 1.0, 1.0])

    def step(self):
        self.position = self.x

    def derivative(self):
        x, y, z = self.x
        return {"x": [10.0 * (y - x), x * (28.0 - z) - y, x * y - 8.0 / 3.0 * z]}


class Mixed(bt.Block):
    """Ports of every type and rank, with state."""

    gain = bt.Input(unit="V/m", description="the <first> & only")
    grid = bt.Input(shape=(2, 3))
    count = bt.Input(dtype=int)
    flags = bt.Input(shape=(2,), dtype=bool)
    cube = bt.Output(unit="V")
    total = bt.Output()
    either = bt.Output()
    so_far = bt.State(7, dtype=int)
    past = bt.DelayLine(4, initial=0.5)

    def step(self):
        self.past.push(self.gain)
        self.so_far = self.so_far + self.count
        self.cube = [self.grid.T * self.gain, self.grid.T / 3.0 + self.past[2]]
        self.total = self.so_far
        self.either = self.flags[0] | ~self.flags[1]
