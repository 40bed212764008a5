"""Reads a stimulus file as a run does, without running anything."""

from pathlib import Path
from typing import NamedTuple

import bittrue as bt
from bittrue.host.setup.job import prepare
from bittrue.host.setup.options import RunOptions


class Read(NamedTuple):
    dt: float
    values: list  # of one input, or a row of all for each sample


def taking(names="u", unit="", shape=()):
    members = {name: bt.Input(unit=unit, shape=shape) for name in names.split()}

    def step(self):
        self.y = getattr(self, names.split()[0])

    return type("Taking", (bt.Block,), {**members, "y": bt.Output(), "step": step})()


def prepared(file, unit="", *, block=None, dt=None, resample=None, **columns):
    """`file` is a path, or text that has a line end. A column is given without its `column:`."""
    if "\n" in str(file):
        Path("in.csv").write_text(file, encoding="utf-8")
        file = "in.csv"
    ports = {name: text if text == "none" else f"column:{text}" for name, text in columns.items()}
    return prepare(block or taking(unit=unit), {"*": file, **ports}, RunOptions({"dt": dt, "resample": resample}))


def read(*arguments, **options):
    samples = prepared(*arguments, **options)[1]
    values = samples[:]
    return Read(samples.dt, (values[:, 0] if values.shape[1] == 1 else values).tolist())
