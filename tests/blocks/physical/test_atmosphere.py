import numpy as np
import pytest

import bittrue as bt
from support.agreement import outputs
from support.plain_turbofan import atmosphere

NAMES = ("temperature", "pressure", "density", "speed_of_sound")
EARTH_RADIUS = 6356766.0

# From ICAO Doc 7488 (1993), as the package `ambiance` quotes it. Altitudes are in metres.
BY_GEOPOTENTIAL_ALTITUDE = {
    -5000: (320.650, 1.77687e5, 1.93047, 358.972),
    0: (288.15, 1.01325e5, 1.225, 340.294),
    11000: (216.650, 2.26320e4, 3.63918e-1, 295.069),
    20000: (216.650, 5.47487e3, 8.80345e-2, 295.069),
    32000: (228.650, 8.68014e2, 1.32249e-2, 303.131),
    41000: (253.850, 2.42394e2, 3.32646e-3, 319.399),
    47000: (270.650, 1.10906e2, 1.42752e-3, 329.799),
    50000: (270.650, 7.59443e1, 9.77519e-4, 329.799),
    51000: (270.650, 6.69384e1, 8.61600e-4, 329.799),
    61000: (242.650, 1.76605e1, 2.53548e-4, 312.274),
    71000: (214.650, 3.95639e0, 6.42105e-5, 293.704),
    75000: (206.650, 2.06790e0, 3.48604e-5, 288.179),
    80000: (196.650, 8.86272e-1, 1.57004e-5, 281.120),
}
BY_GEOMETRIC_ALTITUDE = {
    -5000: (320.676, 1.77762e5, 1.93113, 358.986),
    -2500: (304.406, 1.35205e5, 1.54731, 349.761),
    1000: (281.651, 8.98763e4, 1.11166, 336.435),
    2000: (275.154, 7.95014e4, 1.00655, 332.532),
    11000: (216.774, 2.26999e4, 3.64801e-1, 295.154),
    15000: (216.650, 1.21118e4, 1.94755e-1, 295.069),
    20000: (216.650, 5.52929e3, 8.89097e-2, 295.069),
    25000: (221.552, 2.54921e3, 4.00837e-2, 298.389),
}


def test_the_board_matches_the_icao_table():
    table = {EARTH_RADIUS * z / (EARTH_RADIUS + z): row for z, row in BY_GEOMETRIC_ALTITUDE.items()}
    table |= BY_GEOPOTENTIAL_ALTITUDE
    assert len(table) == 21
    report = bt.hil(bt.Atmosphere(), {"altitude": list(table)}, loadable=True)
    assert report.ok
    for leg in ("python", "fpga"):
        got = np.column_stack([report.traces[leg][name] for name in NAMES])
        np.testing.assert_allclose(got, list(table.values()), rtol=2e-5)


@pytest.mark.full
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
