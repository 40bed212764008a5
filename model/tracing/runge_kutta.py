"""The classical fourth-order Runge-Kutta method, with a watch on its stability."""

import functools
import math
from collections.abc import Callable

from bittrue.model.signals import scalars
from bittrue.model.signals.loops import repeated
from bittrue.model.signals.primitives import maximum, minimum, sqrt, where
from bittrue.model.signals.signal import Signal
from bittrue.model.tracing.monitors import watch
from bittrue.model.tracing.sample import StateCell

States = list[Signal]
# Takes the states, and a function that gives the time into the period.
Derivative = Callable[[States, Callable[[], Signal]], States]

# A decaying mode grows under this method once step / time constant passes this.
STABILITY_LIMIT = 2.785
_UNMEASURED = 2.78515625  # stands for an estimate that overflowed: it trips the monitor, and any real one outranks it


def integrate(title: str, rates: Derivative, states: States, period: float, substeps: int, memo: StateCell) -> States:
    """`memo` keeps the last stiffness estimate from one sample to the next."""
    h = period / substeps

    def substep(i: Signal, carried: tuple[Signal, ...]) -> States:
        *x, earlier = carried

        def ahead(step: float, k: States) -> States:
            return rates([x0 + step * slope for x0, slope in zip(x, k, strict=True)], lambda: i * h + step)

        k1 = rates(x, lambda: i * h)
        k2 = ahead(0.5 * h, k1)
        k3 = ahead(0.5 * h, k2)
        k4 = ahead(h, k3)
        if scalars.active_builder():
            cautious, likely = _stiffness(k1, k2, k3)
            # Twice running, since one estimate can be thrown by a kink or by states of very different sizes.
            unstable = minimum(earlier, cautious) > STABILITY_LIMIT
            last_finite = where(likely < math.inf, likely, where(earlier < math.inf, earlier, _UNMEASURED))
            level = where(unstable, last_finite, 0.0)
            watch(level, STABILITY_LIMIT, functools.partial(_advice, title, h, substeps), diverges=True)
            earlier = cautious
        stages = zip(x, k1, k2, k3, k4, strict=True)
        return [*(x0 + (h / 6.0) * (a + 2.0 * b + 2.0 * c + d) for x0, a, b, c, d in stages), earlier]

    *final, memo.value = repeated(
        substeps, substep, (*states, memo.value), trusted=True
    )  # each trip runs `rates` 4 times
    return list(final)


def _stiffness(k1: States, k2: States, k3: States) -> tuple[Signal, Signal]:
    """A low and a likely estimate of the step over the fastest time constant; NaN once the states have overflowed.

    Each difference of slopes is the one before it times h J / 2, where J is the Jacobian.
    """

    def size(values: States) -> Signal:
        return functools.reduce(maximum, (abs(value).max() if value.shape else abs(value) for value in values))

    first = size([b - a for a, b in zip(k1, k2, strict=True)])
    second = size([c - b for b, c in zip(k2, k3, strict=True)])
    over_two_stages = 2.0 * sqrt(second / size(k1))
    return where(first == 0.0, 0.0, minimum(2.0 * second / first, over_two_stages)), over_two_stages


def _advice(title: str, h: float, substeps: int, stiffness: float) -> str:
    message = f"the step of {h:g} s is too long for the dynamics of {title}, and its integration is unstable"
    if stiffness == _UNMEASURED:
        return f"{message}; give that block more substeps"
    needed = substeps * stiffness  # a step of one time constant, which leaves a margin
    unit = 10 ** max(math.floor(math.log10(needed)) - 1, 0)
    return (
        f"{message}: it met a time constant of about {h / stiffness:.2g} s. "
        f"Give that block substeps={math.ceil(needed / unit) * unit} or more, or shorten dt"
    )
