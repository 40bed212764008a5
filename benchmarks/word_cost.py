"""Prints the manual's table of the cycles that a step on words takes, from its inputs to its output."""

import numpy as np

import bittrue as bt
from bittrue.host.setup.job import TracedBlock


def computing(expression, dtype):
    class Operation(bt.Block):
        a, b = bt.Input(dtype=dtype), bt.Input(dtype=dtype)
        y = bt.Output()

        def step(self):
            self.y = expression(self.a, self.b)

    return Operation()


def cycles(block):
    traced = TracedBlock(block)
    return f"{traced.design.cycles:,}; {traced.image.cycles:,}"


DTYPES = ("uint8", "uint16", "int32", "int64")
EXPRESSIONS = {
    "a ^ b": lambda a, b: a ^ b,
    "a + b": lambda a, b: a + b,
    "a * b": lambda a, b: a * b,
    "a >> 3": lambda a, _: a >> 3,
    "a // 10": lambda a, _: a // 10,
    "a // b": lambda a, b: a // b,
}

print(f"| fast; small | {' | '.join(f'`{dtype}`' for dtype in DTYPES)} |\n{'| --- ' * 5}|")
for text, expression in EXPRESSIONS.items():
    print(f"| `{text}` | {' | '.join(cycles(computing(expression, getattr(np, dtype))) for dtype in DTYPES)} |")
