import json

import numpy as np
import pytest
import scipy.io

import bittrue as bt
from support.blocks import ROOT
from support.plain_turbofan import turbofan

INPUTS = ("throttle", "mach", "altitude")
FULL_POWER = ("--stimulus", "throttle=1", "--stimulus", "mach=0", "--stimulus", "altitude=0")
# Peak thrust of MathWorks' block with its own tables, with one stimulus on all three inputs.
PEAKS = {"impulse": 431.9, "ramp": 6338, "sine": 8951, "table": 5198}


def clipping_tables():
    generator = np.random.default_rng(3)
    return {
        "thrust_table": np.array([[-0.2], [1.3]]) + generator.uniform(-0.05, 0.05, (2, 11)),
        "lag_table": generator.uniform(0.3, 1, 26),
        "tsfc_table": generator.uniform(0.5, 2, (26, 11)),
    }


def assert_matches_plain_python(block, trace):
    samples = zip(*(trace[name].tolist() for name in INPUTS), strict=True)
    thrust, fuel_flow, *places = np.array(list(turbofan(block, samples))).T
    np.testing.assert_allclose(trace["thrust"], thrust, rtol=1e-12)
    np.testing.assert_allclose(trace["fuel_flow"], fuel_flow, rtol=1e-12)
    return places


@pytest.mark.parametrize(
    "block",
    [bt.Turbofan(), pytest.param(bt.Turbofan(units="english", max_thrust=10e3, substeps=20), marks=pytest.mark.slow)],
)
@pytest.mark.full
def test_hil_passes_and_agrees_with_plain_python(block):
    report = bt.hil(block, rtol=1e-6, atol=1e-3)
    assert report.ok
    assert report.warnings == ()
    assert_matches_plain_python(block, report.traces["python"])


@pytest.mark.slow
@pytest.mark.full
def test_hil_passes_in_binary32():
    report = bt.hil(bt.Turbofan(), float="binary32", rtol=1e-4, atol=1e-3)
    assert report.ok
    assert report.warnings == ()


@pytest.mark.slow
@pytest.mark.full
def test_hil_passes_with_every_table_clipped_at_both_ends():
    block = bt.Turbofan(initial_thrust=-9000, **clipping_tables())
    stimulus = {
        "throttle": np.repeat([1.5, -0.5, 0.6], 20),
        "mach": np.tile([-0.2, 0.35, 1.4, 0.8], 15),
        "altitude": np.repeat([-500.0, 15e3, 4e3], 20),
    }
    report = bt.hil(block, stimulus)
    assert report.ok
    for places in (*assert_matches_plain_python(block, report.traces["python"]), *list(stimulus.values())[:2]):
        assert places.min() < 0
        assert places.max() > 1


@pytest.mark.parametrize("kind", PEAKS)
def test_the_default_tables_come_near_the_proprietary_ones_as_the_page_says(kind):
    peak = bt.run(bt.Turbofan(), kind)["thrust"].max()
    assert peak == pytest.approx(PEAKS[kind], rel=0.06)
    row = f"| `{kind}` | {PEAKS[kind]:,} | {peak:,.1f} | {peak / PEAKS[kind] - 1:+.2%} |".replace("%", " %")
    assert row in (ROOT / "docs/blocks/turbofan.md").read_text()


@pytest.mark.full
def test_q16_16_saturates_with_45_kn_and_holds_20_kn(cli):
    done = cli("hil", "turbofan", *FULL_POWER, "--loadable", "--format", "Q16.16")
    assert done.status == 1
    assert "output thrust saturates Q16.16" in done.out
    assert "Q17.15 would hold it" in done.out
    assert (
        cli("hil", "turbofan", *FULL_POWER, "--loadable", "--format", "Q16.16", "--set", "max_thrust=20000").status == 0
    )


def test_a_tiny_time_constant_gets_advice_and_no_nan(cli):
    done = cli("run", "turbofan", "--set", "time_constant=1e-7")
    assert done.status == 1
    assert "too long for the dynamics of Turbofan" in done.err
    assert "substeps=" in done.err
    assert "nan" not in (done.out + done.err).lower()


@pytest.mark.parametrize("suffix", ["toml", "json", "mat"])
def test_tables_load_from_a_file(cli, tmp_path, suffix):
    values = {name: table.tolist() for name, table in clipping_tables().items()} | {"units": "english", "substeps": 3}
    path = tmp_path / f"engine.{suffix}"
    if suffix == "mat":
        scipy.io.savemat(path, values | {"substeps": 3.0})
    else:
        toml = "\n".join(f"{name} = {json.dumps(value)}" for name, value in values.items())
        path.write_text(toml if suffix == "toml" else json.dumps(values))
    done = cli("run", "turbofan", "--params", path, "--json")
    assert json.loads(done.out)["trace"]["fuel_flow"] == bt.run(bt.Turbofan(**values))["fuel_flow"].tolist()


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"max_thrust": 0}, "max_thrust must be above 0"),
        ({"time_constant": -1}, "time_constant must be above 0"),
        ({"substeps": 0.5}, "whole number"),
        ({"units": "imperial"}, "metric, english"),
        ({"tsfc_table": np.ones((11, 26))}, r"shape \(26, 11\)"),
        ({"lag_table": np.zeros(26)}, "above 0"),
    ],
)
def test_refusals(given, words):
    with pytest.raises(bt.InputError, match=words):
        bt.Turbofan(**given)
