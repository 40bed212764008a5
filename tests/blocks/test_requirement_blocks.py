"""The blocks for what people specify."""

import numpy as np
import pytest

import bittrue as bt

SYSTEMS = [  # numerator, denominator, and the period of a discrete one
    ([1], [0.5, 1], 0),
    ([4], [1, 1.2, 4], 0),
    ([-3], [1, 0.9, 2], 0),
    ([-1, 1], [1, 1, 1], 0),
    ([1, 5, 5], [1, 1.65, 5, 6.5, 2], 0),
    ([2, 1], [1, 1], 0),
    ([8, 18, 32], [1, 6, 14, 24], 0),
    ([0.1], [1, -0.9], 0.1),
    ([0.2, 0.1], [1, -1.4, 0.65], 0.05),
    ([-0.5, 0.2, 0.1], [1, -0.6, 0.3], 0.5),
]


def outcome(block, **inputs):
    [found] = bt.run(block, {name: list(map(int, bits)) for name, bits in inputs.items()}).requirements
    return found.status, found.first_failure


@pytest.mark.full
@pytest.mark.parametrize(("numerator", "denominator", "period"), SYSTEMS)
def test_step_figures_are_those_of_python_control(numerator, denominator, period):
    import control

    system, dt = control.tf(numerator, denominator, period), period or 0.02
    info = control.step_info(system, np.arange(1500) * dt)
    plant = (bt.DiscreteTransferFunction if period else bt.TransferFunction)(
        numerator=numerator, denominator=denominator
    )
    signals = f"(r={float(control.dcgain(system))!r} * u, y=y)"
    limits = {"Overshoot": 200, "RiseTime": 25, "SettlingTime": 29}
    require = [f"bt.{name}(limit={limit}){signals}" for name, limit in limits.items()]
    result = bt.run(
        plant, {"u": 1.0}, dt=dt, steps=1500, require=[*require, f"bt.SteadyError(limit=1, after={1499 * dt}){signals}"]
    )
    *figures, steady = (
        limit - one.margin for limit, one in zip([*limits.values(), 1], result.requirements, strict=True)
    )
    assert result.ok
    assert figures == pytest.approx([info[name] for name in limits], abs=1e-4)
    last = control.step_response(system, np.arange(1500) * dt).outputs[-1]
    assert steady == pytest.approx(abs(last - info["SteadyStateValue"]), abs=1e-6)


@pytest.mark.parametrize(
    ("make", "output", "figures"),
    [
        (bt.Overshoot, "overshoot", (25, 50)),
        (bt.RiseTime, "rise_time", (0.1, 0.2)),
        (bt.SettlingTime, "settling_time", (0.3, 0.4)),
    ],
)
def test_each_step_is_measured_from_the_level_before(make, output, figures):
    steps = {"r": [1] + [5] * 6 + [3] * 6, "y": [1, 1, 3, 6, 5, 5, 5, 5, 4.5, 4, 2, 3, 3]}
    result = bt.run(make(initial=1, limit=figures[1]), steps)
    assert result.ok and result[output][[6, -1]] == pytest.approx(figures)
    assert bt.run(make(initial=1, limit=figures[0]), steps).requirements[0].first_failure == 10 - (make is bt.RiseTime)
    assert bt.run(make(), {"r": 0.0, "y": 1.0}).requirements[0].status == "not tested"


@pytest.mark.parametrize(
    ("trigger", "other", "holds", "responds"),
    [
        ("0000000", "1111111", ("not tested", None), ("not tested", None)),
        ("0100000", "0111100", ("passed", None), ("passed", None)),
        ("0111111", "0111000", ("failed", 4), ("passed", None)),
        ("0100000", "0000100", ("failed", 1), ("passed", None)),
        ("0100000", "0000010", ("failed", 1), ("failed", 4)),
        ("0000010", "0000011", ("not tested", None), ("passed", None)),
        ("0000010", "0000000", ("failed", 5), ("not tested", None)),
        ("1010000", "1111100", ("failed", 5), ("passed", None)),
        ("1010000", "0000100", ("failed", 0), ("failed", 3)),
    ],
)
def test_holding_and_responding(trigger, other, holds, responds):
    assert outcome(bt.Holds(duration=0.3), trigger=trigger, condition=other) == holds
    assert outcome(bt.Responds(within=0.3), trigger=trigger, response=other) == responds


def test_an_envelope_follows_its_times():
    y, t = np.array([9, 9, 1.5, 1.0, 0.9, 0.5, 1.25]), np.arange(7) * 0.1
    result = bt.run(bt.Envelope(times=[0.2, 0.4], lower=-np.inf, upper=[2, 1]), {"y": y})
    [found] = result.requirements
    assert (found.first_failure, found.margin) == (6, pytest.approx((np.interp(t, [0.2, 0.4], [2, 1]) - y)[2:].min()))
    assert list(result["ok"]) == [True] * 6 + [False]
    assert bt.run(bt.Envelope(times=[0.2]), {"y": y}).requirements[0].first_failure == 2


def test_limits_that_make_no_sense_are_refused():
    for make, given in ((bt.Envelope, {"lower": 2}), (bt.Envelope, {"upper": [1, 2]}), (bt.Holds, {"duration": -1})):
        with pytest.raises(bt.InputError):
            make(**given)
