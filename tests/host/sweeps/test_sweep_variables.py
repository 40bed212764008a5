import numpy as np
import pytest
import scipy.stats

import bittrue as bt
from bittrue.host.sweeps.variables import draws_of, variable_of


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1, 2.5,-3", [1, 2.5, -3]),
        ("metric,english", ["metric", "english"]),
        ("[1 0; 0 1],[[2, 0], [0, 2]]", [[[1, 0], [0, 1]], [[2, 0], [0, 2]]]),
        ("step,sine(amplitude=2,offset=1),'a,b.csv'", ["step", "sine(amplitude=2,offset=1)", "a,b.csv"]),
        ("1:4", [1, 2, 3, 4]),
        ("0:0.1:0.35", [0, 0.1, 0.2, 0.3]),
        ("linspace:0,0.3,4", [0, 0.1, 0.2, 0.3]),
        ("geomspace(0.01, 10, 4)", [0.01, 0.1, 1, 10]),
    ],
)
def test_lists(text, values):
    assert [np.asarray(value).tolist() for value in variable_of("x", text).values] == values


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("1,,2", "empty value"),
        ("1:5:5", "has 1 values; for a count of them, write linspace"),
        ("uniform:3,1", "must be uniform:LOW,HIGH"),
        ("normal:1", "must be normal:MEAN,DEVIATION"),
        ("linspace:0,1,1e9", "a count from 2 to"),
        ("uniform:0,1", "with --cases"),
        ([], "no values"),
        (3.0, "a list of values"),
        (range(10**12), "the limit is 100,000"),
    ],
)
def test_bad_values_are_refused(given, words):
    with pytest.raises(bt.InputError, match=words):
        draws_of([variable_of("x", given)], None, 0)


@pytest.mark.parametrize(
    ("text", "distribution"),
    [
        ("uniform:1e6,1000000.5", scipy.stats.uniform(1e6, 0.5)),
        ("loguniform:1e-9,10", scipy.stats.loguniform(1e-9, 10)),
        ("normal:-2,0.1", scipy.stats.norm(-2, 0.1)),
    ],
)
def test_distributions(text, distribution):
    drawn = [draw.values["x"] for draw in draws_of([variable_of("x", text)], 3000, 1)]
    assert scipy.stats.kstest(drawn, distribution.cdf).pvalue > 0.01


def test_a_draw_hangs_only_on_its_seed_case_and_name():
    x, y = variable_of("x", "uniform:0,1"), variable_of("y", "integers:1,3")
    many = draws_of([y, x], 100, 7)
    assert [draw.values["x"] for draw in draws_of([x], 10, 7)] == [draw.values["x"] for draw in many[:10]]
    assert ({draw.values["y"] for draw in many}, len({draw.seed for draw in many})) == ({1, 2, 3}, 100)
    assert draws_of([x], 1, 8)[0].values != draws_of([x], 1, 7)[0].values


@pytest.mark.full
def test_a_tunable_is_varied_by_its_default_or_its_stimulus_and_is_no_measure():
    options = {"tunable": "gain", "on": "python", "workers": 1}
    for name in ("gain", "stimulus.gain"):
        sweep = bt.sweep(bt.Gain(), {name: [2.0, 3.0]}, {"u": [1.0, 2.0]}, **options)
        assert [dict(case.measures) for case in sweep.cases] == [
            {"y.min": gain, "y.max": 2 * gain, "y.final": 2 * gain} for gain in (2.0, 3.0)
        ]
    with pytest.raises(bt.InputError, match="the stimulus sets the tunable gain, so its default cannot be varied"):
        bt.sweep(bt.Gain(), {"gain": [2.0, 3.0]}, {"u": [1.0, 2.0], "gain": 5.0}, **options)
