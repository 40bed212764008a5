"""Blocks with corners and jumps."""

import numpy as np

import bittrue.model.language as bt
from bittrue.blocks.arithmetic import Elementwise
from bittrue.blocks.common import (
    ONE,
    ZERO,
    Numbers,
    OptionalNumbers,
    alike,
    check_limits,
    check_order,
    ever,
    expanded,
    fitted,
    limited,
    numbers,
    spread,
    square,
)
from bittrue.matlab.functions import round_away

_HALF = numbers(0.5)


class _Band(Elementwise):
    lower: Numbers = -_HALF
    upper: Numbers = _HALF

    def validate(self) -> None:
        check_limits(self, "lower", "upper")


class Saturation(_Band):
    """The input, held between two limits.

    Args:
        lower: The least output, or -inf.
        upper: The greatest output, or inf.
    """

    def step(self) -> None:
        self.y = limited(self.u, self.lower, self.upper)


class DeadZone(_Band):
    """Zero between two limits, and beyond them the distance from the nearer.

    Args:
        lower: Where the zone begins.
        upper: Where it ends.
    """

    def step(self) -> None:
        u, inside = alike(self.u, limited(self.u, self.lower, self.upper))
        self.y = u - inside


class Relay(Elementwise):
    """Switches between two values, with hysteresis.

    It starts off, and switches only at samples.

    Args:
        on_point: It turns on where the input reaches this.
        off_point: It turns off where the input falls to this.
        on_value: The output while it is on.
        off_value: The output while it is off.
    """

    on_point: Numbers = _HALF
    off_point: Numbers = -_HALF
    on_value: Numbers = ONE
    off_value: Numbers = ZERO

    on = bt.State(lambda self: spread(False, self.u, self.on_point, self.off_point))

    def validate(self) -> None:
        check_order(self, "off_point", "on_point")

    def step(self) -> None:
        u, on_point, off_point = (fitted(value, self.on) for value in (self.u, self.on_point, self.off_point))
        self.on = (u >= on_point) | (self.on & (u > off_point))
        self.y = bt.where(*alike(self.on, self.on_value, self.off_value))


class Quantizer(Elementwise):
    """The nearest multiple of an interval.

    A half goes away from zero.

    Args:
        interval: The distance between two outputs.
    """

    interval: Numbers = _HALF

    def validate(self) -> None:
        if not (np.isfinite(self.interval) & (self.interval > 0)).all():
            raise ValueError("interval must be finite and above 0")

    def step(self) -> None:
        u, interval = alike(self.u, self.interval)
        self.y = interval * round_away(u / interval)


class RateLimiter(Elementwise):
    """Follows the input no faster than two rates allow.

    Args:
        rising: The fastest rise, per second, or inf.
        falling: The fastest fall, per second, as a negative number or -inf.
        initial: The output before the first sample, which makes the block discrete. Without it, the output starts at
            the input, and also moves between samples.
    """

    rising: Numbers = ONE
    falling: Numbers = -ONE
    initial: OptionalNumbers = numbers(None)

    last = bt.State(
        lambda self: spread(0.0 if self.initial is None else self.initial, self.u, self.rising, self.falling)
    )
    started = bt.State(False)

    def validate(self) -> None:
        if not (self.rising >= 0).all() or not (self.falling <= 0).all():
            raise ValueError("rising must not be below 0, nor falling above 0: a fall of 2 a second is falling=-2")

    def after(self, time: bt.Signal | float) -> bt.Signal:
        u: bt.Signal = fitted(self.u, self.last)
        change, value = u - self.last, u
        for rate, side in ((self.falling, -1.0), (self.rising, 1.0)):
            finite = fitted(np.isfinite(rate), self.last)
            if ever(finite.any()):
                most = fitted(np.where(np.isfinite(rate), rate, 0.0), self.last) * time
                value = bt.where((side * change > side * most) & finite, self.last + most, value)
        return value

    def step(self) -> None:
        value = self.after(self.dt)
        if self.initial is None:
            value, self.started = bt.where(self.started, value, fitted(self.u, self.last)), True
        self.last = value
        self.y = self.last

    def between_samples(self, elapsed: bt.Signal) -> None:
        if self.initial is None:
            self.y = expanded(self.after(elapsed), self.last)

    def stimulus(self) -> bt.Stimulus:
        return {"u": square(0.0, 1.5)}


class Backlash(Elementwise):
    """Play in a drive: the output moves only while the input pushes on one side of a gap.

    Args:
        width: The whole gap.
        initial: The output at the start.
    """

    width: Numbers = ONE
    initial: Numbers = ZERO

    last = bt.State(lambda self: spread(self.initial, self.u, self.width))

    def validate(self) -> None:
        if not (self.width >= 0).all():
            raise ValueError("width must not be below 0")

    def pushed(self) -> bt.Signal:
        u, half = fitted(self.u, self.last), fitted(self.width / 2, self.last)
        return bt.where(u < self.last - half, u + half, bt.where(u <= self.last + half, self.last, u - half))

    def step(self) -> None:
        self.y = self.last = self.pushed()

    def between_samples(self, elapsed: bt.Signal) -> None:
        self.y = self.pushed()
