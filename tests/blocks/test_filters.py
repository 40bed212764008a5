"""Filters of high order and with narrow bands, against SciPy and against 60 digits."""

import mpmath
import numpy as np
import pytest
from scipy import signal

import bittrue as bt
from bittrue.simulink.files.reading import read_document
from support.agreement import agreed, same_bits

U = (1 + np.random.default_rng(0).standard_normal(1200)).astype("f").astype("d")
full = pytest.mark.full


def assert_follows(block, expected, dt=1e-3, tolerances=(1e-8, 3e-4)):
    for float, tolerance in zip(("binary64", "binary32"), tolerances, strict=True):
        got = bt.run(block, {"u": U}, dt=dt, float=float)
        assert got.ok
        assert np.abs(got["y"] - expected).max() < tolerance * np.abs(expected).max()


def exactly(numerator, denominator):
    with mpmath.workdps(60):
        b, a, u = ([mpmath.mpf(float(x)) for x in values] for values in (numerator, denominator, U))
        y = []
        for k in range(len(u)):
            y.append(
                (mpmath.fdot(zip(b, u[k::-1], strict=False)) - mpmath.fdot(zip(a[1:], y[::-1], strict=False))) / a[0]
            )
    return np.array(y, float)


def direct_form_2(numerator, denominator, float=np.float64):
    b, a = np.array(numerator, float), np.array(denominator, float)
    past, y = [float(0)] * (len(a) - 1), []
    for newest in U.astype(float):
        for weight, state in zip(a[1:], past, strict=True):
            newest = newest - weight * state
        total = b[0] * newest
        for weight, state in zip(b[1:], past, strict=True):
            total = total + weight * state
        past = [newest, *past[:-1]]
        y.append(total)
    return y


@pytest.mark.parametrize(
    "design",
    [
        pytest.param(signal.butter(8, 0.004, output="zpk"), id="narrow"),
        pytest.param(signal.cheby1(6, 1, [0.01, 0.6], "stop", output="zpk"), id="wide stop", marks=full),
        pytest.param(signal.butter(2, 0.0005, output="zpk"), id="slow", marks=full),
        pytest.param(signal.butter(30, 0.02, output="zpk"), id="a gain under binary32's range", marks=full),
        pytest.param(signal.butter(5, 0.004, "high", output="zpk"), id="odd", marks=full),
        pytest.param(signal.butter(4, 0.998, "high", output="zpk"), id="near Nyquist", marks=full),
        pytest.param(signal.ellip(9, 0.5, 80, 0.05, output="zpk"), id="elliptic", marks=full),
        pytest.param(([0.9j, -0.9j, 1j, -1j], [0.99, 0.9, -0.5, 0.2], -3.0), id="real poles", marks=full),
    ],
)
def test_roots_and_sections_match_scipy(design):
    zeros, poles, gain = design
    sos = signal.zpk2sos(*design)
    assert_follows(bt.DiscreteZeroPole(zeros=zeros, poles=poles, gain=gain), signal.sosfilt(sos, U))
    assert_follows(bt.SecondOrderSections(sos=-2 * sos), signal.sosfilt(sos, U))


@pytest.mark.parametrize(
    ("numerator", "denominator"),
    [
        pytest.param(*signal.butter(5, 0.004, "high"), id="narrow"),
        pytest.param(*signal.ellip(9, 0.5, 80, 0.05), id="elliptic", marks=full),
        pytest.param([1], np.poly([1] * 4), id="integrators", marks=full),
        pytest.param([1], np.poly([0.875 + 0.25j, 0.875 - 0.25j] * 3).real, id="repeated", marks=full),
        pytest.param(signal.firwin(60, 0.1), signal.butter(4, 0.02)[1], id="long", marks=full),
        pytest.param([0] * 6 + [-2], 3 * signal.butter(4, 0.02)[1], id="late", marks=full),
        pytest.param([1], [1] + [0] * 30 + [-0.999], id="comb", marks=full),
    ],
)
def test_coefficients_match_exact_arithmetic(numerator, denominator):
    assert_follows(bt.DiscreteFilter(numerator=numerator, denominator=denominator), exactly(numerator, denominator))


def test_each_row_of_a_numerator_and_each_entry_of_an_input_is_filtered():
    b, a = signal.butter(4, 0.01)
    rows, u = [b, np.poly([1] * 4)], np.column_stack([U, -U[::-1]])[:100]
    parts = {"f": bt.DiscreteTransferFunction(numerator=rows, denominator=a)}
    got = bt.run(bt.Diagram.of(parts, {"f": "u", "y": "f"}, inputs={"u": bt.Input(shape=2)}, outputs=["y"]), {"u": u})
    assert got["y"] == pytest.approx(np.stack([signal.lfilter(row, a, u, axis=0) for row in rows], 1), abs=1e-8)


@pytest.mark.parametrize(
    "design",
    [
        pytest.param(signal.butter(8, 1e5, analog=True, output="zpk"), id="over binary32's range", marks=full),
        pytest.param(signal.butter(4, [0.98e5, 1e5], "band", analog=True, output="zpk"), id="narrow", marks=full),
        pytest.param(signal.ellip(7, 1, 60, 1e5, analog=True, output="zpk"), id="elliptic", marks=full),
        pytest.param(signal.butter(5, 1e5, "high", analog=True, output="zpk"), id="high", marks=full),
    ],
)
def test_continuous_filters_match_their_partial_fractions(design):
    (zeros, poles, gain), dt = design, 5e-7
    expected = gain * U * (len(zeros) == len(poles))
    for k, pole in enumerate(poles):
        residue, decay = gain * np.prod(pole - zeros) / np.prod(pole - np.delete(poles, k)), np.exp(pole * dt)
        expected = expected + signal.lfilter([0, residue * (decay - 1) / pole], [1, -decay], U).real
    numerator, denominator = signal.zpk2tf(*design)
    assert_follows(bt.ZeroPole(zeros=zeros, poles=poles, gain=gain), expected, dt, (1e-5, 2e-5))
    assert_follows(bt.TransferFunction(numerator=numerator, denominator=denominator), expected, dt, (1e-5, 2e-5))


@pytest.mark.parametrize("float", [np.float64, np.float32])
@pytest.mark.parametrize(("order", "corner", "structure"), [(2, 0.1, "auto"), (4, 0.5, "auto"), (4, 0.02, "direct")])
def test_direct_form_2_keeps_its_bits(order, corner, structure, float):
    b, a = signal.butter(order, corner)
    block = bt.DiscreteFilter(numerator=b, denominator=a, structure=structure)
    assert same_bits(bt.run(block, {"u": U}, float=f"binary{np.finfo(float).bits}")["y"], direct_form_2(b, a, float))


def test_a_simulink_filter_keeps_its_structure(tmp_path):
    b, a = signal.butter(4, 0.02)
    path = bt.export(bt.DiscreteFilter(numerator=b, denominator=a, structure="direct"), "simulink", tmp_path)[0]
    assert same_bits(bt.run(bt.load_simulink(path), {"u": U})["y"], direct_form_2(b, a))


def test_sections_go_to_simulink_as_a_filter_each(tmp_path):
    sos = signal.butter(6, 0.02, output="sos")
    path = bt.export(bt.SecondOrderSections(sos=sos), "simulink", tmp_path)[0]
    assert [box.type for box in read_document(path).root.boxes].count("DiscreteFilter") == 3
    assert bt.run(bt.load_simulink(path), {"u": U})["y"] == pytest.approx(signal.sosfilt(sos, U), abs=1e-11)


def test_sections_in_differences_agree_on_every_leg():
    agreed(bt.SecondOrderSections(sos=signal.butter(3, 0.001, output="sos")), {"u": U[:20]}, float="binary32")


@pytest.mark.parametrize("kind", [bt.DiscreteFilter, bt.DiscreteTransferFunction])
@pytest.mark.parametrize("taps", [[2.0], [0.5, 0.5], signal.firwin(32, 0.2)], ids=len)
def test_a_numerator_alone_is_an_fir(kind, taps):
    assert bt.run(kind(numerator=taps), {"u": U[:50]})["y"] == pytest.approx(np.convolve(taps, U)[:50], abs=1e-14)


def test_a_column_of_taps_is_one_filter():
    got = bt.run(bt.DiscreteFilter(numerator=[[1], [2], [3]], denominator=[2]), {"u": U[:9]})
    assert got["y"] == pytest.approx(np.convolve([0.5, 1, 1.5], U)[:9])


SOS = signal.butter(4, 0.1, output="sos")


@pytest.mark.parametrize(
    ("kind", "parameters", "words"),
    [
        (bt.DiscreteFilter, {"numerator": SOS}, "second_order_sections"),
        (bt.DiscreteFilter, {"numerator": SOS[:1], "denominator": [1]}, "second_order_sections"),
        (bt.DiscreteFilter, {"numerator": 2 * SOS}, "second_order_sections"),
        (bt.DiscreteFilter, {"numerator": signal.butter(3, 0.1)}, r"\(b, a\) as numerator and denominator"),
        (bt.DiscreteTransferFunction, {"numerator": SOS}, "second_order_sections"),
        (bt.DiscreteFilter, dict(zip(("numerator", "denominator"), signal.butter(8, 0.004), strict=True)), '"sos"'),
        (bt.DiscreteFilter, {"numerator": []}, "a list of coefficients"),
        (bt.SecondOrderSections, {"sos": SOS.T}, "a row of 6"),
        (bt.SecondOrderSections, {"sos": [1, 0, 0, 0, 1, 1]}, "first coefficient must not be 0"),
        (bt.DiscreteZeroPole, {"zeros": [1, 2], "poles": [0.5]}, "more zeros than poles"),
        (bt.ZeroPole, {"poles": [1j, -1j, 1j]}, "conjugate pairs"),
        (bt.ZeroPole, {"poles": [-1, -2, -3], "gain": np.nan}, "finite"),
    ],
)
def test_what_would_be_misread_is_refused(kind, parameters, words):
    with pytest.raises(bt.InputError, match=words):
        kind(**parameters)
