import numpy as np
import pytest
from scipy import signal, stats

import bittrue as bt
from bittrue.model.signals.noise import random_words

KINDS = [bt.UniformNoise, bt.GaussianNoise, bt.BandLimitedNoise]
TARGETS = "python,c,cpp,rust,java,matlab,st,verilog,systemverilog,vhdl"
COUNT = 2**16


def side_by_side(**parts):
    return bt.Diagram.of(parts, {f"y_{name}": name for name in parts}, outputs=[f"y_{name}" for name in parts])


def long_run(block, dt=0.01, **options):
    return bt.run(block, steps=COUNT, dt=dt, target="c", **options)["y"]


@pytest.mark.parametrize(
    ("count", "key", "expected"),
    [
        (0, 0, [0x9D1C5EC6, 0x8BD50731]),
        (2**64 - 1, 2**64 - 1, [0xFD36D048, 0x2D17272C]),
        (0x85A308D3_243F6A88, 0x03707344_13198A2E, [0xBA3E4725, 0xF27D669E]),
    ],
)
def test_the_generator_gives_the_known_answers_of_random123(count, key, expected):
    class Words(bt.Block):
        u = bt.Input(dtype=np.uint64)
        y = bt.Output()

        def step(self):
            self.y = bt.array(random_words(key.to_bytes(8, "little"), self.u))

    assert bt.run(Words(), {"u": count}, steps=1)["y"].tolist() == [expected]


@pytest.mark.full
@pytest.mark.parametrize(
    ("block", "law"),
    [(bt.UniformNoise(low=2, high=5), stats.uniform(2, 3)), (bt.GaussianNoise(mean=-1, std=3), stats.norm(-1, 3))],
    ids=["uniform", "gaussian"],
)
def test_white_noise_has_its_moments_and_a_flat_spectrum(block, law):
    y = long_run(block)
    assert stats.kstest(y, law.cdf).pvalue > 1e-3
    for order in (1, 2, 3, 4):
        assert stats.ttest_1samp(y**order, law.moment(order)).pvalue > 1e-3
    # The periodogram of white noise is exponential at each frequency, and its running sum is a straight line.
    power = signal.periodogram(y, fs=100)[1][1:-1] / (2 * law.var() * 0.01)
    assert stats.kstest(power, "expon").pvalue > 1e-3
    assert stats.kstest(np.cumsum(power)[:-1] / power.sum(), "uniform").pvalue > 1e-3


@pytest.mark.full
@pytest.mark.parametrize(("bandwidth", "float"), [(5.0, "binary64"), (30.0, "binary32")])
def test_band_limited_noise_has_its_deviation_and_butterworths_spectrum(bandwidth, float):
    y = long_run(bt.BandLimitedNoise(std=2, bandwidth=bandwidth), float=float)
    assert y.std() == pytest.approx(2, rel=0.03)
    assert stats.kstest(y[::40], stats.norm(0, 2).cdf).pvalue > 1e-3
    hertz, power = signal.welch(y, fs=100, nperseg=256, detrend=False)
    gain = abs(signal.freqz(*signal.butter(2, bandwidth, fs=100), hertz, fs=100)[1]) ** 2
    assert power[1:110] == pytest.approx((4 * gain / np.trapezoid(gain, hertz))[1:110], rel=0.2)


@pytest.mark.full
def test_band_limited_noise_has_its_deviation_from_the_first_sample():
    y = bt.run(bt.BandLimitedNoise(std=np.ones(100), bandwidth=0.01), steps=1, target="reference")["y"]
    assert y.std() == pytest.approx(1, abs=0.2)


@pytest.mark.full
def test_two_parts_two_seeds_and_two_entries_are_uncorrelated_at_every_lag():
    block = side_by_side(
        a=bt.UniformNoise(high=[1, 1]),
        b=bt.UniformNoise(),
        c=bt.UniformNoise(seed=1, stream="s"),
        d=bt.UniformNoise(stream="s"),
    )
    got = bt.run(block, steps=4096, target="c")
    streams = [*got["y_a"].T, got["y_b"], got["y_c"], got["y_d"]]
    for k, one in enumerate(streams):
        for other in streams[:k]:
            assert abs(signal.correlate(one, other)).max() < 5.5 * np.sqrt(4096) / 3


@pytest.mark.parametrize("kind", [KINDS[0], *(pytest.param(kind, marks=pytest.mark.full) for kind in KINDS[1:])])
def test_two_parts_give_the_same_noise_only_if_asked_to(kind):
    got = bt.run(side_by_side(a=kind(), b=kind(), c=kind(stream="wind"), d=kind(stream="wind")), steps=5)
    assert not np.isin(got["y_a"], got["y_b"]).any()
    assert got["y_c"].tolist() == got["y_d"].tolist() == bt.run(kind(stream="wind"), steps=5)["y"].tolist()


@pytest.mark.parametrize(
    "float", [pytest.param("binary64", marks=pytest.mark.full), pytest.param("binary32", marks=pytest.mark.slow)]
)
def test_noise_has_the_same_bits_on_ten_targets_and_the_board(float):
    block = side_by_side(**{kind.__name__: kind(seed=7) for kind in KINDS})
    report = bt.verify(block, on=f"{TARGETS},fpga", steps=20, float=float, format="float", loadable=True)
    assert report.ok, str(report)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: bt.UniformNoise(low=2), "low must not be above high"),
        (lambda: bt.GaussianNoise(std=-1), "std must not be below 0"),
        (lambda: bt.run(bt.BandLimitedNoise(bandwidth=5), dt=0.1), "below half the sample rate, 5 Hz"),
    ],
)
def test_parameters_that_make_no_sense_are_refused(make, words):
    with pytest.raises(bt.InputError, match=words):
        make()
