"""The example aircraft, against the textbook's equations of flight."""

import math

import numpy as np
import pytest
from aircraft import ALTITUDE, MASS, SPEED, Airframe, Handling, cruise, designed

import bittrue as bt

FORCE = 0.5 * 0.909122 * SPEED**2 * 22.0  # for a coefficient of 1, in the standard atmosphere at 3,000 m


@pytest.fixture(scope="module")
def point():
    return cruise()


def test_the_cruise_balances_weight_drag_and_pitching_moment(point):
    alpha, elevator, thrust = point.outputs["angles"][1], point.inputs["surfaces"][1], point.outputs["thrust"]
    lift = 0.15 + 5.2 * alpha + 0.4 * elevator
    assert FORCE * lift + thrust * math.sin(alpha) == pytest.approx(MASS * 9.80665, rel=1e-5)
    assert FORCE * (0.024 + 0.06 * lift**2) == pytest.approx(thrust * math.cos(alpha), rel=1e-5)
    assert 0.7 * alpha + 1.2 * elevator == pytest.approx(0.03)


@pytest.mark.full
def test_the_linear_model_has_the_classical_modes_and_follows_a_small_pulse(point):
    model = bt.linearize(Airframe(), point)
    poles = np.linalg.eigvals(model.A)
    phugoid, dutch_roll, short_period = sorted(poles[poles.imag > 1e-3].imag)
    assert phugoid == pytest.approx(math.sqrt(2) * 9.80665 / SPEED, rel=0.05)  # Lanchester's
    assert dutch_roll == pytest.approx(math.sqrt(0.12 * FORCE * 12.0 / 34250), rel=0.05)
    assert short_period == pytest.approx(math.sqrt(0.7 * FORCE * 1.9 / 23500), rel=0.05)

    pulse = np.outer(np.arange(80) < 10, [1e-4, 1e-4, 1e-4])
    steady, pushed = (
        bt.run(Airframe(), point.inputs | {"surfaces": point.inputs["surfaces"] + own}, states=point.states)["rates"]
        for own in (0 * pulse, pulse)
    )
    linear = model.to_discrete(0.05).output(np.column_stack([np.zeros(80), pulse]), None)[1]
    rates = linear[:, [model.output_names.index(f"rates[{k}]") for k in range(3)]]
    np.testing.assert_allclose(pushed - steady, rates, atol=2e-3 * np.abs(rates).max())


@pytest.mark.parametrize(
    "target", [pytest.param("python", marks=pytest.mark.full), pytest.param("fpga", marks=pytest.mark.slow)]
)
def test_the_flight_meets_its_requirements(target):
    aircraft, states = designed()
    trace = bt.run(aircraft, states=states, require=Handling(), target=target)
    assert trace.ok and len(trace.requirements) == 6
    assert trace["altitude"][-1] == pytest.approx(ALTITUDE + 50, abs=1) and trace["mass"][-1] < MASS - 3


@pytest.mark.full
def test_a_flight_that_starts_out_of_trim_fails():
    trace = bt.run(designed()[0], require=Handling(), steps=40)
    assert not trace.ok and (trace.requirements[0].name, trace.requirements[0].status) == ("starts in trim", "failed")
