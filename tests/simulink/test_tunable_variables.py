"""A model's variables as tunables."""

import pickle

import numpy as np
import pytest

import bittrue as bt
from support.agreement import same_bits
from support.models import FIXED, classic, link, load, subsystem, system

U = np.sin(np.arange(11.0))
SCRIPT = """
Ts = 0.1; m = 2; k = 8; spare = 5; tau = 0.7;
wn = sqrt(k / m);
pole = exp(-Ts / tau);
gains.p = 1.5; gains.i = 0.5 * gains.p;
curve = [0; 1; 4];
"""


@pytest.fixture
def model(tmp_path):
    blocks = system(
        "u>e e>pid pid>plant plant>e:2 plant>lag lag>table table>f f>y",
        u="Inport",
        e=("Sum", {"Inputs": "+-"}),
        pid=link("simulink/Continuous/PID Controller", Controller="PI", P="gains.p", I="gains.i"),
        plant=("TransferFcn", {"Numerator": "wn^2", "Denominator": "[1 wn wn^2]"}),
        lag=subsystem(
            "a>h h>b",
            a="Inport",
            h=("DiscreteFilter", {"Numerator": "1 - pole", "Denominator": "[1 -pole]", "SampleTime": "Ts"}),
            b="Outport",
        ),
        table=("Lookup", {"InputValues": "[-1 0 1]", "Table": "curve"}),
        f=("Fcn", {"Expr": "u * m + offset"}),
        y="Outport",
    )
    own = {"WSDataSource": "MATLAB Code", "WSMATLABCode": "half = 0.25; offset = 2 * half;"}
    (tmp_path / "m.mdl").write_text(classic(blocks, FIXED, **own))
    (tmp_path / "m.m").write_text(SCRIPT)
    return lambda **variables: load(tmp_path / "m.mdl", variables, params=tmp_path / "m.m")[0]


@pytest.mark.full
def test_all_takes_the_variables_that_the_others_follow(model):
    values = {"m": 3.0, "k": 5.0, "pole": 0.5, "curve": [1.0, 0.0, -2.0], "half": 1.0}
    report = bt.verify(model(), {"u": U, **values}, tunable="all", on="python")
    assert report.ok and set(report.tunables) == {*values, "gains.p"}
    assert any("Ts cannot be tunable" in note and "m/lag/h" in note for note in report.warnings)
    assert any("tau cannot be tunable" in note and "tune its result" in note for note in report.warnings)
    assert same_bits(report.traces["python"]["y"], bt.run(model(**values), {"u": U})["y"])


@pytest.mark.full
def test_a_derived_variable_and_a_field_change_in_a_run(model):
    diagram = pickle.loads(pickle.dumps(model()))
    stimulus = {"u": U, "wn": np.linspace(1, 3, 11), "gains.i": "step:start=0.5"}
    report = bt.verify(diagram, stimulus, tunable="wn,gains.i", on="python")
    assert report.ok and not same_bits(report.traces["python"]["y"], bt.run(diagram, {"u": U})["y"])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("spare", "the model does not use it"),
        ("m,wn", "wn cannot be tunable: it follows"),
        ("gain.p", "did you mean 'gains.p'"),
    ],
)
def test_other_names_are_refused(model, name, message):
    with pytest.raises(bt.InputError, match=message):
        bt.run(model(), tunable=name)
