"""Sources of random numbers."""

import functools
import math
import operator
from collections.abc import Callable

import numpy as np

import bittrue.model.language as bt
from bittrue.blocks.common import (
    ONE,
    ZERO,
    Numbers,
    activation,
    alike,
    check_finite,
    check_order,
    common_shape,
    numbers,
)
from bittrue.model.signals.noise import gaussian, key_of, uniform


class _Noise(bt.Block):
    seed: int = 0
    stream: str = ""

    y = bt.Output()
    count = bt.State(0, dtype=np.uint64)

    def keys(self, shape: tuple[int, ...]) -> list[bytes]:
        """One for each entry of the output."""
        name = self.stream or activation(self).plan.path
        return [key_of(operator.index(self.seed), name, entry) for entry in range(math.prod(shape))]

    def draw(self, distribution: Callable[[bytes, bt.Signal], bt.Signal], shape: tuple[int, ...]) -> bt.Signal:
        drawn = bt.array([distribution(key, self.count) for key in self.keys(shape)]).reshape(shape)
        self.count = self.count + 1
        return drawn


def _check_std(block: "GaussianNoise | BandLimitedNoise") -> None:
    check_finite(block, "std")
    if (block.std < 0).any():
        raise ValueError("std must not be below 0")


class UniformNoise(_Noise):
    """White noise, spread evenly between two values.

    It has a new value in each sample, and the same bits on every target. Each entry of an array, and each part of a
    block, has noise of its own. That depends on the part's name, unless it has a `stream`.

    Args:
        seed: Another seed gives other noise.
        stream: A name. Blocks with the same stream and seed draw the same numbers.
        low: The least value.
        high: The greatest value.
    """

    low: Numbers = numbers(-1.0)
    high: Numbers = ONE

    def validate(self) -> None:
        check_finite(self, "low", "high")
        check_order(self, "low", "high")

    def step(self) -> None:
        low, high = alike(self.low, self.high)
        self.y = bt.minimum(low + (high - low) * self.draw(uniform, common_shape(low, high)), high)


class GaussianNoise(_Noise):
    """White noise with a normal distribution.

    It is seeded as `uniform_noise` is. Its two-sided power spectral density is std^2 dt, so for a density that does not
    depend on the period, give it std = sqrt(density / dt).

    Args:
        seed: Another seed gives other noise.
        stream: A name. Blocks with the same stream and seed draw the same numbers.
        mean: Its mean.
        std: Its standard deviation. No value is further than 6.7 times this from the mean.
    """

    mean: Numbers = ZERO
    std: Numbers = ONE

    def validate(self) -> None:
        check_finite(self, "mean")
        _check_std(self)

    def step(self) -> None:
        mean, std = alike(self.mean, self.std)
        self.y = mean + std * self.draw(gaussian, common_shape(mean, std))


class BandLimitedNoise(_Noise):
    """Gaussian noise whose spectrum is flat up to a frequency, and falls by 40 dB a decade above it.

    It is white noise through a second-order Butterworth filter, which starts as if it had always run. It is seeded as
    `uniform_noise` is.

    Args:
        seed: Another seed gives other noise.
        stream: A name. Blocks with the same stream and seed draw the same numbers.
        std: The standard deviation of the output, whatever the period.
        bandwidth: Where the power has fallen to half, in hertz. It must be below half the sample rate.
    """

    std: Numbers = ONE
    bandwidth: float = 1.0

    band = bt.State(lambda self: np.zeros(common_shape(self.std)))
    low = bt.State(lambda self: np.zeros(common_shape(self.std)))

    def validate(self) -> None:
        _check_std(self)
        if not self.bandwidth > 0:
            raise ValueError(f"bandwidth must be above 0, not {self.bandwidth:g}")
        if self.bandwidth * self.dt >= 0.5:
            raise ValueError(f"bandwidth must be below half the sample rate, {0.5 / self.dt:g} Hz")

    def step(self) -> None:
        # Two trapezoidal integrators in a loop keep their digits at any bandwidth. Each state's variance is gain / √2.
        gain, shape = bt.tan(math.pi * self.dt * self.bandwidth), self.low.shape
        starts = np.reshape([_normal_pair(key) for key in self.keys(shape)], (*shape, 2))
        spread, first = bt.sqrt(gain * math.sqrt(0.5)), self.count == 0
        band, low = (
            state + bt.where(first, spread * starts[..., k], 0.0) for k, state in enumerate((self.band, self.low))
        )
        share = gain / (1.0 + gain * (gain + math.sqrt(2.0)))
        rise = share * (self.draw(gaussian, shape) - (gain + math.sqrt(2.0)) * band - low)
        climb = gain * (band + rise)
        self.band, self.low = band + 2.0 * rise, low + 2.0 * climb
        self.y = alike(self.std)[0] / bt.sqrt(share * (gain + math.sqrt(0.5))) * (low + climb)


@functools.lru_cache(maxsize=1024)
def _normal_pair(key: bytes) -> tuple[float, float]:
    """Twelve of the key's spare bytes add up to a nearly normal number, the same on every machine."""
    return sum(key[8:20]) / 256 - 6 * 255 / 256, sum(key[20:]) / 256 - 6 * 255 / 256
