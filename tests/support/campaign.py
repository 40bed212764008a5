"""Runs random blocks on real toolchains, and shrinks one that the legs disagree on."""

import tempfile
from pathlib import Path

import numpy as np

import bittrue as bt
from bittrue.model.ir.fingerprint import fingerprint
from bittrue.model.ir.floats import float_format
from bittrue.model.tracing.tracer import trace
from support.random_blocks import RandomBlock

BUNDLED = 6
_OUTPUTS = ("y", "fixed", "count", "alarm")


class Bundle(bt.Block):
    """Random blocks side by side, which start each compiler once between them."""

    seeds: tuple[int, ...] = ()

    x = bt.Input(shape=lambda self: (len(self.seeds), 3), format="float")
    n = bt.Input(shape=lambda self: (len(self.seeds),), dtype=int)
    flag = bt.Input(shape=lambda self: (len(self.seeds),), dtype=bool)
    y = bt.Output(format="float")
    fixed = bt.Output(format="Q5.7")
    count = bt.Output()
    alarm = bt.Output()

    def parts(self):
        return {f"seed{seed}": member(seed) for seed in self.seeds}

    def step(self):
        parts = [getattr(self, f"seed{seed}") for seed in self.seeds]
        results = [part(x=self.x[k], n=self.n[k], flag=self.flag[k]) for k, part in enumerate(parts)]
        for name in _OUTPUTS:
            setattr(self, name, [result[name] for result in results])

    def stimulus(self):
        each = [member(seed).stimulus() for seed in self.seeds]
        return {name: np.stack([one[name] for one in each], axis=1) for name in each[0]}


def member(seed, cut=()):
    return RandomBlock(seed=seed, size=[10, 30, 60][seed % 3], library=seed % 4 > 1, cut=cut)


def bundles(seeds):
    """Each bundle's seeds, with its float format."""
    groups = [tuple(seeds[start : start + BUNDLED]) for start in range(0, len(seeds), BUNDLED)]
    return [(group, ["binary64", "binary32"][group[0] // BUNDLED % 2]) for group in groups]


def failure(block, legs, float_name):
    """The legs that go wrong, and how; or None."""
    try:
        report = bt.verify(block, on=legs, float=float_name, steps=40)
    except bt.ToolError as error:
        return legs, str(error)
    wrong = {comparison.leg for comparison in report.comparisons if comparison.differing}
    return (sorted(wrong)[:1], str(report)) if wrong else None


def shrunk(seed, legs, float_name):
    """The block with as much cut as leaves it failing. It cuts runs of pieces, and halves a run that mends it."""
    outcomes = {}

    def fails(cut):
        block = member(seed, tuple(cut))
        key = fingerprint(trace(block, fmt=float_format(float_name)).graph)
        if key not in outcomes:
            outcomes[key] = failure(block, legs, float_name) is not None
        return outcomes[key]

    def cut_from(cut, labels):
        if fails(cut + labels):
            return cut + labels
        half = len(labels) // 2
        return cut_from(cut_from(cut, labels[:half]), labels[half:]) if half else cut

    labels, cut = member(seed).labels(), []
    while len(more := cut_from(cut, [label for label in labels if label not in cut])) > len(cut):
        cut = more
    return [label for label in labels if label not in cut], member(seed, tuple(cut))


def disagreement(seeds, legs, float_name):
    """None if the legs agree on all these blocks, and else an account of the smallest failure found."""
    if not (whole := failure(Bundle(seeds=seeds), legs, float_name)):
        return None
    for seed in seeds:
        if alone := failure(member(seed), whole[0], float_name):
            kept, block = shrunk(seed, alone[0], float_name)
            with tempfile.TemporaryDirectory() as folder:
                source = Path(bt.export(block, "python", folder, float=float_name)[0]).read_text()
            code = source[source.index("class RandomBlock") :]
            return f"seed {seed} in {float_name}, cut to {kept}:\n\n{code}\n{failure(block, alone[0], float_name)[1]}"
    return f"seeds {seeds} fail only side by side, in {float_name}:\n\n{whole[1]}"
