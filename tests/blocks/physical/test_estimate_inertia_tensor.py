import numpy as np
import pytest

import bittrue as bt
from support.agreement import outputs, same_bits
from support.blocks import dense_inertia

SAMPLES = 10_000


def stimulus():
    generator = np.random.default_rng(7)
    return {"mass": generator.uniform(0.4, 3.0, SAMPLES), "mass_dot": generator.uniform(-5, 5, SAMPLES)}


def test_the_table_stimulus():
    result = outputs(bt.EstimateInertiaTensor(), "table")
    assert result.steps == 60
    assert result["mass"][::4].tolist() == [-2, 0.5] * 7 + [-2]
    assert np.array_equal(result["inertia"][::4], [0.5 * np.eye(3)] * 15)
    assert np.array_equal(result["inertia_dot"][:8:4], [-np.eye(3), 0.25 * np.eye(3)])


@pytest.mark.parametrize(("kind", "highest"), [("impulse", 0.5), ("ramp", 1.0), ("sine", 0.5), ("step", 0.5)])
def test_the_range_under_each_other_stimulus(kind, highest):
    first = outputs(bt.EstimateInertiaTensor(), kind)["inertia"][:, 0, 0]
    assert (first.min(), first.max()) == (0.5, highest)


@pytest.mark.full
@pytest.mark.parametrize(
    ("dtype", "format"),
    [
        (np.float32, "float"),
        pytest.param(np.float32, "Q16.16", marks=pytest.mark.slow),
        pytest.param(np.float64, "float", marks=pytest.mark.slow),
        pytest.param(np.float64, "Q16.16", marks=pytest.mark.slow),
    ],
)
def test_the_board_gives_the_formula_in_every_word(dtype, format):
    block = dense_inertia()
    report = bt.hil(block, stimulus(), float=f"binary{np.finfo(dtype).bits}", format=format)
    assert report.ok
    board = report.traces["fpga"]
    assert board.steps == SAMPLES

    def at_the_port(values):
        return values if format == "float" else np.rint(values.astype(float) * 65536) / 65536 + 0.0

    mass, mass_dot = (at_the_port(values).astype(dtype)[:, None, None] for values in stimulus().values())
    empty, full, span = block.empty_inertia.astype(dtype), block.full_inertia.astype(dtype), dtype(2.3 - 1.1)
    slope = ((block.full_inertia - block.empty_inertia) / (2.3 - 1.1)).astype(dtype)
    fill = np.clip((mass - dtype(1.1)) / span, 0, 1)
    assert same_bits(board["inertia"], at_the_port((1 - fill) * empty + fill * full))
    assert same_bits(board["inertia_dot"], at_the_port(slope * mass_dot))

    if format == "float":
        by_reciprocal = np.clip((mass - dtype(1.1)) * (1 / span), 0, 1)
        assert not same_bits(board["inertia"], (1 - by_reciprocal) * empty + by_reciprocal * full)
        assert not same_bits(board["inertia"], empty + fill * (full - empty))


def test_tables_may_have_any_equal_shape_and_the_masses_either_order():
    block = bt.EstimateInertiaTensor(empty_mass=3, full_mass=1, empty_inertia=[[1, 2]], full_inertia=[[3, 6]])
    result = outputs(block, {"mass": [2.5], "mass_dot": [1.0]})
    assert result["inertia"].tolist() == [[[1.5, 3.0]]]
    assert result["inertia_dot"].tolist() == [[[-1.0, -2.0]]]


@pytest.mark.parametrize(
    ("given", "words"),
    [({"full_mass": 1}, "must differ"), ({"full_inertia": np.eye(2)}, "same shape"), ({"full_mass": np.nan}, "finite")],
)
def test_refusals(given, words):
    with pytest.raises(bt.InputError, match=words):
        bt.EstimateInertiaTensor(**given)
