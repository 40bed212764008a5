"""Integrators, in continuous and in discrete time."""

from typing import Literal

import numpy as np

import bittrue.model.language as bt
from bittrue.blocks.common import (
    INFINITY,
    ONE,
    UNSEEN,
    ZERO,
    Numbers,
    Reset,
    check_limits,
    ever,
    expanded,
    fitted,
    limited,
    resetting,
    signal,
    spread,
    square,
)

Method = Literal["forward", "backward", "trapezoidal"]
# The share of a sample's increment that is in its own output.
SHARES = {"forward": 0.0, "backward": 1.0, "trapezoidal": 0.5}


def stopped_at(rate: bt.Signal, x: bt.Signal, lower: bt.Array, upper: bt.Array) -> bt.Signal:
    """No rate outward at a limit."""
    for limit, side in ((lower, -1.0), (upper, 1.0)):
        if ever(np.isfinite(limit).any()):
            rate = bt.where((side * x >= side * fitted(limit, x)) & (side * rate > 0), 0.0, rate)
    return rate


class _Integrator(bt.Block):
    initial: Numbers = ZERO
    lower: Numbers = -INFINITY
    upper: Numbers = INFINITY
    reset_on: Reset = "none"
    external_initial: bool = False
    show_state: bool = False

    u = signal()
    reset = signal(when=lambda self: self.reset_on != "none")
    x0 = signal("the initial value", when=lambda self: self.external_initial)
    y = bt.Output()
    state = bt.Output(description="before any reset", when=lambda self: self.show_state)
    x = bt.State(lambda self: spread(self.initial, *self.widening()))
    memory = bt.State(lambda self: spread(UNSEEN, self.reset) if self.reset_on != "none" else UNSEEN)
    started = bt.State(False)

    def widening(self) -> list[bt.Signal | bt.Array]:
        values: list[bt.Signal | bt.Array] = [self.u, self.lower, self.upper]
        if self.external_initial:
            values.append(self.x0)
        if self.reset_on != "none":
            values.append(self.reset)
        return values

    def validate(self) -> None:
        check_limits(self, "lower", "upper")

    def within(self, value: bt.Signal) -> bt.Signal:
        return limited(value, fitted(self.lower, self.x), fitted(self.upper, self.x))

    def restart(self, *, discrete: bool) -> bt.Signal:
        """Gives the state its initial value where that is due, and says where."""
        if self.show_state:
            self.state = self.within(self.x)
        due = bt.array(False)
        if self.reset_on != "none":
            due, self.memory = resetting(self.reset_on, self.memory, fitted(self.reset, self.memory), discrete=discrete)
            due = fitted(due, self.x)
        initial = fitted(self.x0 if self.external_initial else self.initial, self.x)
        first, self.started = ~self.started, True
        self.x = bt.where(due | first if self.external_initial else due, initial, self.x)
        return due | first

    def stimulus(self) -> bt.Stimulus:
        return {"u": square(-1.0, 1.0)}


class Integrator(_Integrator):
    """The integral of the input, between limits.

    At a limit it stops, and leaves as soon as the input turns.

    Args:
        initial: The value at the start and after a reset.
        lower: The least value.
        upper: The greatest value.
        reset_on: Adds the input `reset`, which restores the initial value at an edge, `while` it is not 0, or at
            `level`, which is one sample longer.
        external_initial: Adds the input `x0`, in place of `initial`.
        show_state: Adds the output `state`, which may feed `reset` and `x0`.
    """

    def step(self) -> None:
        self.restart(discrete=False)
        self.y = self.x = self.within(self.x)

    def between_samples(self, elapsed: bt.Signal) -> None:
        self.y = self.within(self.x)
        if self.show_state:
            self.state = self.y

    def derivative(self) -> bt.Rates:
        rate = stopped_at(expanded(self.u, self.x), self.x, self.lower, self.upper)
        if self.reset_on in ("level", "while"):
            rate = bt.where(fitted(self.reset, self.x) != 0, 0.0, rate)
        return {"x": rate}


class DiscreteIntegrator(_Integrator):
    """The running sum of `gain` times the input times the period, between limits.

    The edges of `reset` are those of `reset > 0`.

    Args:
        initial: The value at the start and after a reset.
        lower: The least value.
        upper: The greatest value.
        reset_on: Adds the input `reset`, which restores the initial value at an edge, `while` it is not 0, or at
            `level`, which is one sample longer.
        external_initial: Adds the input `x0`, in place of `initial`.
        show_state: Adds the output `state`, which may feed `reset` and `x0`.
        gain: It scales the input.
        method: Forward Euler, backward Euler or the trapezoidal rule.
        accumulate: The period counts as 1.
        initial_is: Whether `initial` is the state before the first input is added, or the first output.
    """

    gain: Numbers = ONE
    method: Method = "forward"
    accumulate: bool = False
    initial_is: Literal["state", "output"] = "state"

    def widening(self) -> list[bt.Signal | bt.Array]:
        return [*super().widening(), self.gain]

    def step(self) -> None:
        fresh, share = self.restart(discrete=True), SHARES[self.method]
        scale, u = fitted(self.gain if self.accumulate else self.gain * self.dt, self.x), fitted(self.u, self.x)
        output = self.within(self.x) + share * scale * u if share else self.x  # it may start outside its limits
        self.y = self.within(bt.where(fresh, self.x, output) if self.initial_is == "output" else output)
        self.x = self.y if share == 1.0 else self.within(self.y + (1.0 - share) * scale * u)
