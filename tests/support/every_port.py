"""A block with a port of each kind."""

import enum

import numpy as np

import bittrue as bt


class Gear(enum.Enum):
    REVERSE = -1
    NEUTRAL = 0
    DRIVE = 2


class EveryPort(bt.Block):
    """Each kind of port, both ways, with text that could break out of */ a comment, --> a page or <b>a file</b>."""

    table: tuple = (0.5, -2.0, 8.0)
    shift: int = -3
    limit: float = np.inf

    narrow = bt.Input(format="Q4.8", unit="m*/s", description="ends a line \\")
    wide = bt.Input(format="Q2.62")
    plus = bt.Input(format="UQ60.4")
    switch = bt.Input(format="float", shape=(2, 2), description="a | b & <c> ??/")
    code = bt.Input(dtype=bt.UInt(12))
    offset = bt.Input(dtype=bt.SInt(40))
    gear = bt.Input(dtype=Gear)
    on = bt.Input(dtype=bool)

    narrow_out = bt.Output(format="Q4.8")
    wide_out = bt.Output(format="Q2.62")
    plus_out = bt.Output(format="UQ60.4")
    θ = bt.Output(format="float")
    code_out = bt.Output()
    offset_out = bt.Output()
    gear_out = bt.Output()
    on_out = bt.Output()

    def step(self):
        self.narrow_out, self.wide_out = self.narrow * self.table[2] + self.shift, self.wide * self.table[0]
        self.plus_out, self.θ = self.plus + self.table[1], bt.minimum(self.switch, self.limit) / self.switch
        self.code_out, self.offset_out, self.gear_out, self.on_out = self.code, self.offset, self.gear, ~self.on
