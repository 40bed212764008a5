import numpy as np
import pytest

import bittrue as bt
from support.agreement import outputs


def summed(position, size, density):
    """The textbook sums, about the origin and then moved."""
    masses = density * size.prod(axis=1)
    center, tensor = masses @ position / masses.sum(), np.zeros((3, 3))
    for mass, point, sides in zip([*masses, -masses.sum()], [*position, center], [*size, np.zeros(3)], strict=True):
        tensor += mass * (point @ point * np.eye(3) - np.outer(point, point) + np.diag(sides @ sides - sides**2) / 12)
    return masses.sum(), center, tensor


def cells(count, offset=0.0):
    generator = np.random.default_rng(3)
    position, size = generator.normal(offset, 0.05, (count, 3)), generator.uniform(0.01, 0.02, (count, 3))
    return {"position": position, "size": size, "density": generator.uniform(400, 1800, count)}


def test_running_sums_start_again_at_a_reset():
    given = cells(30)
    trace = outputs(bt.MassProperties(), given | {"reset": np.arange(30) == 12})
    for k in range(30):
        wanted = summed(*(column[0 if k < 12 else 12 : k + 1] for column in given.values()))
        for name, value in zip(("mass", "center", "inertia"), wanted, strict=True):
            np.testing.assert_allclose(trace[name][k], value, rtol=1e-9, atol=1e-18)


def test_zero_mass_gives_a_zero_centre():
    given = cells(5) | {"density": [0, 0, 900, 0, 0], "reset": [False, False, False, False, True]}
    trace = outputs(bt.MassProperties(), given)
    assert not any(trace[name][[0, 1, 4]].any() for name in ("mass", "center", "inertia"))
    assert trace["center"][2].tolist() == trace["center"][3].tolist() == given["position"][2].tolist()


def test_binary32_holds_a_small_body_far_from_the_origin():
    given = cells(500, offset=5.0)
    trace = bt.run(bt.MassProperties(), given | {"reset": False}, float="binary32")
    tensor = summed(*given.values())[2]
    assert abs(trace["inertia"][-1] - tensor).max() < 1e-4 * tensor.max()


@pytest.mark.parametrize("float_name", ["binary64", pytest.param("binary32", marks=pytest.mark.slow)])
@pytest.mark.full
def test_all_ten_targets(float_name):
    report = bt.verify(bt.MassProperties(), steps=8, float=float_name)
    assert (report.ok, len(report.legs), report.not_run) == (True, 11, {})
