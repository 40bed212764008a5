"""PID controllers."""

from typing import Any, Literal

import numpy as np

import bittrue.model.language as bt
from bittrue.blocks.common import (
    INFINITY,
    ONE,
    UNSEEN,
    ZERO,
    Numbers,
    Reset,
    check_finite,
    check_order,
    expanded,
    fitted,
    limited,
    numbers,
    resetting,
    signal,
    spread,
    square,
)
from bittrue.blocks.integrators import SHARES, Method, stopped_at

_ARRAYS = ("kp", "ki", "kd", "n", "kb", "lower", "upper", "integral_lower", "integral_upper")


class _Controller(bt.Block):
    kp: Numbers = ONE
    ki: Numbers = ONE
    kd: Numbers = ZERO
    n: Numbers = numbers(100.0)
    form: Literal["parallel", "ideal"] = "parallel"
    lower: Numbers = -INFINITY
    upper: Numbers = INFINITY
    anti_windup: Literal["none", "clamping", "back_calculation"] = "none"
    kb: Numbers = ONE
    integral_lower: Numbers = -INFINITY
    integral_upper: Numbers = INFINITY
    initial_integral: Numbers = ZERO
    initial_filter: Numbers = ZERO
    reset_on: Reset = "none"

    u = signal("the error")
    reset = bt.Input(when=lambda self: self.reset_on != "none")
    y = bt.Output()
    integral = bt.State(lambda self: self.start(self.initial_integral))
    filtered = bt.State(lambda self: self.start(self.initial_filter))
    memory = bt.State(UNSEEN)

    def start(self, value: bt.Array) -> bt.Array:
        others = [getattr(self, name) for name in _ARRAYS]
        return spread(value, self.u, self.initial_integral, self.initial_filter, *others)

    def validate(self) -> None:
        check_finite(self, "kp", "ki", "kd", "n", "kb")
        check_order(self, "lower", "upper")
        check_order(self, "integral_lower", "integral_upper")

    def of(self, value: Any) -> Any:
        return fitted(value, self.integral)

    def bounded(self, integral: bt.Signal) -> bt.Signal:
        return limited(integral, self.of(self.integral_lower), self.of(self.integral_upper))

    def restart(self, *, discrete: bool) -> None:
        if self.reset_on != "none":
            due, self.memory = resetting(self.reset_on, self.memory, self.reset, discrete=discrete)
            self.integral = bt.where(due, self.of(self.initial_integral), self.integral)
            self.filtered = bt.where(due, self.of(self.initial_filter), self.filtered)

    def command(self, integral: bt.Signal, slope: bt.Signal) -> tuple[bt.Signal, bt.Signal]:
        """The output, and the rate of the integral after anti-windup."""
        error, kp, ideal = self.of(self.u), self.of(self.kp), self.form == "ideal"
        wanted = integral
        if ideal:
            wanted = error + wanted
        elif self.kp.any():
            wanted = kp * error + wanted
        if self.kd.any():
            wanted = wanted + slope
        if ideal:
            wanted = kp * wanted
        output, rate = limited(wanted, self.of(self.lower), self.of(self.upper)), self.of(self.ki) * error
        if self.anti_windup == "back_calculation":
            rate = rate + self.of(self.kb) * (output - wanted)
        elif self.anti_windup == "clamping":
            push = np.sign(kp) * rate if ideal else rate
            rate = bt.where(((wanted > output) & (push > 0)) | ((wanted < output) & (push < 0)), 0.0, rate)
        return output, expanded(rate, self.integral)

    def stimulus(self) -> bt.Stimulus:
        return {"u": square(-0.5, 0.5)}


class PID(_Controller):
    """A PID controller in continuous time, with a filtered derivative, output limits and anti-windup.

    The parallel form is kp + ki / s + kd n s / (s + n), and the ideal form is kp (1 + ki / s + kd n s / (s + n)).
    While the output is limited, `clamping` stops the integral from driving it further out, and `back_calculation`
    feeds `kb` times the excess back. `reset_on` is as in `integrator`. With `kd`, the integration's step must be under
    2.7 / n: give it `substeps`.
    """

    def slope(self) -> bt.Signal:
        return (self.of(self.kd) * self.of(self.u) - self.filtered) * self.of(self.n)  # type: ignore[no-any-return]

    def step(self) -> None:
        self.restart(discrete=False)
        self.integral = self.bounded(self.integral)
        self.y = self.command(self.integral, self.slope())[0]

    def between_samples(self, elapsed: bt.Signal) -> None:
        self.y = self.command(self.bounded(self.integral), self.slope())[0]

    def derivative(self) -> bt.Rates:
        rate = self.command(self.bounded(self.integral), self.slope())[1]
        rates = {"integral": stopped_at(rate, self.integral, self.integral_lower, self.integral_upper)}
        if self.kd.any():
            rates["filtered"] = self.slope()
        if self.reset_on in ("level", "while"):
            return {name: bt.where(self.reset != 0, 0.0, rate) for name, rate in rates.items()}
        return rates


class DiscretePID(_Controller):
    """A PID controller in discrete time, with a filtered derivative, output limits and anti-windup.

    It is `pid` with each 1 / s replaced as `integrator_method` and `filter_method` say: by T / (z - 1) forward, by
    T z / (z - 1) backward, or trapezoidally. A forward filter needs n T under 2. With `filter_method="none"`, the
    derivative is kd (z - 1) / (T z), and `initial_filter` is kd / T times the error before the first sample.
    """

    integrator_method: Method = "forward"
    filter_method: Literal["forward", "backward", "trapezoidal", "none"] = "forward"

    def slope(self) -> bt.Signal:
        scaled = self.of(self.kd) * self.of(self.u)
        if self.filter_method == "none":
            slope, self.filtered = scaled / self.dt - self.filtered, scaled / self.dt
        else:
            slope = (scaled - self.filtered) * self.of(self.n / (1.0 + SHARES[self.filter_method] * self.dt * self.n))
            self.filtered = self.filtered + self.dt * slope
        return slope  # type: ignore[no-any-return]

    def step(self) -> None:
        self.restart(discrete=True)
        slope, now = self.slope(), SHARES[self.integrator_method] * self.dt
        integral = self.integral + now * self.of(self.ki) * self.of(self.u) if now else self.integral
        self.y, rate = self.command(self.bounded(integral), slope)
        self.integral = self.bounded(self.integral + self.dt * rate)
