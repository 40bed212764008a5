"""Prints the cycles that each math function adds to a step when nothing else overlaps it."""

import math

import bittrue as bt
from bittrue.host.setup.job import TracedBlock
from bittrue.host.setup.options import CompileOptions

UNARY = "exp log log10 sin cos tan asin acos atan tanh sqrt floor ceil round sign"
BINARY = "pow atan2 hypot mod"


class Call(bt.Block):
    function: str = ""
    constant: float = 0.0  # unless zero, it stands in for y

    x = bt.Input()
    y = bt.Input()
    result = bt.Output()

    def step(self) -> None:
        arguments = (self.x, self.constant or self.y) if self.function in BINARY.split() else (self.x,)
        self.result = getattr(bt, self.function)(*arguments) if self.function else self.x


def cycles(function: str, float_name: str, constant: float = 0.0) -> int:
    blocks = Call(function=function, constant=constant), Call()
    with_call, without = (
        TracedBlock(block, CompileOptions(float=float_name, format="float")).design for block in blocks
    )
    return with_call.cycles - without.cycles


def row(title: str, function: str, constant: float = 0.0) -> str:
    return f"| {title} | {cycles(function, 'binary32', constant)} | {cycles(function, 'binary64', constant)} |"


if __name__ == "__main__":
    print("| function | cycles, binary32 | cycles, binary64 |\n| --- | --- | --- |")
    for name in f"{UNARY} {BINARY}".split():
        if name == "mod":
            print(row("`mod`, constant divisor 2*pi", name, 2 * math.pi))
        print(row("`mod`, signal divisor" if name == "mod" else f"`{name}`", name))
