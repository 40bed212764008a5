import csv

import numpy as np
import pytest

import bittrue as bt
from support.agreement import outputs
from support.blocks import ROOT
from support.plain_turbofan import atmosphere

ICAO = ROOT.parent / "shared/data/atmosphere_icao1993.csv"
NAMES = ("temperature", "pressure", "density", "speed_of_sound")
EARTH_RADIUS = 6356766.0

# ICAO Doc 7488 (1993), by geopotential altitude.
PUBLISHED = {
    -5000: (320.650, 1.77687e5, 1.93047, 358.972),
    11000: (216.650, 2.26320e4, 3.63918e-1, 295.069),
    47000: (270.650, 1.10906e2, 1.42752e-3, 329.799),
    80000: (196.650, 8.86272e-1, 1.57004e-5, 281.120),
}


def assert_the_board_matches(table):
    report = bt.hil(bt.Atmosphere(), {"altitude": list(table)}, loadable=True)
    assert report.ok
    for leg in ("python", "fpga"):
        got = np.column_stack([report.traces[leg][name] for name in NAMES])
        np.testing.assert_allclose(got, list(table.values()), rtol=2e-5)


def test_published_values():
    assert_the_board_matches(PUBLISHED)


@pytest.mark.skipif(not ICAO.exists(), reason="the full ICAO table is not part of the project")
def test_the_whole_icao_table():
    table = {}
    for geometric, geopotential, exact, *values in list(csv.reader(ICAO.read_text().splitlines()))[1:]:
        converted = EARTH_RADIUS * float(geometric) / (EARTH_RADIUS + float(geometric))
        table[converted if exact == "geometric" else float(geopotential)] = [float(value) for value in values]
    assert len(table) == 21
    assert_the_board_matches(table)


def test_both_ends_are_extrapolated():
    altitudes = np.arange(-20e3, 171e3, 1e3)
    result = outputs(bt.Atmosphere(), {"altitude": altitudes})
    expected = np.array([atmosphere(altitude) for altitude in altitudes])
    np.testing.assert_allclose(np.column_stack([result["temperature"], result["pressure"]]), expected, rtol=1e-12)
    assert bt.hil(bt.Atmosphere(), {"altitude": altitudes}).ok


def test_a_run_above_170_km_warns():
    assert bt.run(bt.Atmosphere(), {"altitude": [0, 170e3]}).warnings == ()
    with pytest.warns(bt.BittrueWarning, match=r"above 170 km.*first at sample 1"):
        bt.run(bt.Atmosphere(), {"altitude": [0, 171e3]})
    with pytest.warns(bt.BittrueWarning, match="above 170 km"):
        bt.run(bt.Turbofan(units="english"), {"throttle": 0, "mach": 0, "altitude": [570e3]})
