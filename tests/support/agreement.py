"""Comparisons that need no compiler."""

import numpy as np

from bittrue.host.commands.comparison import compare_legs
from bittrue.host.legs.model_legs import ModelLeg
from bittrue.host.legs.registry import open_leg
from bittrue.host.setup.job import Inputs, prepare
from bittrue.host.setup.options import RunOptions, Tolerance
from bittrue.model.ir.ports import element_ports
from bittrue.model.ir.rows import number_rows
from bittrue.model.passes.tuning import tunable_arguments
from support.program_model import ProgramModel


def same_bits(got, expected):
    got, expected = (np.asarray(side, dtype=np.float64) for side in (got, expected))
    same = (got.view(np.uint64) == expected.view(np.uint64)) | (np.isnan(got) & np.isnan(expected))
    return got.shape == expected.shape and bool(same.all())


def agreed(block, stimulus=None, *, dt=None, steps=None, float="binary64", program=True, optimize=None):
    """Runs the reference, Python, ST and the scheduled program, and returns the report once they agree."""
    traced, samples, _ = prepare(
        block, stimulus, RunOptions({"dt": dt, "steps": steps, "float": float, "format": "float", "optimize": optimize})
    )
    graph = traced.graph
    inputs = Inputs.of(graph, samples[:], through_ports=False)
    report = compare_legs(traced, samples, {name: open_leg(name, traced) for name in ("python", "st")}, Tolerance())
    assert report.exact, str(report)
    if program:
        model = ProgramModel(traced.design.program)
        expected = ModelLeg(traced).run(inputs).values[:, : len(graph.results)]
        for row, wanted in zip(number_rows(graph.inputs, inputs.floats), expected, strict=True):
            words = model.step(
                [model.word(x, port.type) for x, port in zip(row, element_ports(graph.inputs), strict=True)],
                len(tunable_arguments(graph)),
            )
            got = [
                model.number(word, port.type) for word, port in zip(words, element_ports(graph.outputs), strict=True)
            ]
            assert same_bits(got, wanted)
    return report


def outputs(block, stimulus=None, **options):
    return agreed(block, stimulus, **options).traces["python"]
