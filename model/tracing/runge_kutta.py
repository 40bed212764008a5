"""The classical fourth-order Runge-Kutta method, with a watch on its stability."""

import functools
import math
from collections.abc import Callable

from bittrue.model.ir.graph import Integration
from bittrue.model.signals import scalars
from bittrue.model.signals.loops import repeated
from bittrue.model.signals.primitives import maximum, minimum, sqrt, where
from bittrue.model.signals.signal import Signal
from bittrue.model.tracing.monitors import watch
from bittrue.model.tracing.sample import Derivative, StateCell, States

# A decaying mode grows under this method once step / time constant passes this.
STABILITY_LIMIT = 2.785
_SUSPICIOUS = 1.9  # where limits bound the stages, they show no more than 2
_UNMEASURED = 2.78515625  # stands for an estimate that overflowed: it trips the monitor, and any real one outranks it
_SKEW = math.sqrt(0.08)


def integrate(integration: Integration, rates: Derivative, states: States, memo: StateCell) -> States:
    """`memo` keeps a sample's greatest stiffness estimate for the next."""
    h = integration.period / integration.substeps

    def substep(i: Signal, carried: tuple[Signal, ...]) -> States:
        *x, peak = carried
        slopes = _slopes(rates, x, h, lambda: i * h)
        if scalars.active_builder():
            cautious, likely = _stiffness(*slopes[:3])
            earlier = maximum(memo.value, peak)
            # Twice, since one estimate can be thrown by a kink or by states of very different sizes.
            unstable = minimum(earlier, cautious) > _SUSPICIOUS
            last_finite = where(likely < math.inf, likely, where(earlier < math.inf, earlier, _UNMEASURED))
            level = where(unstable, last_finite, 0.0)
            watch(level, _SUSPICIOUS, functools.partial(_from_stages, integration), integration.path)
            peak = maximum(peak, cautious)
        return [*_moved(x, h, slopes), peak]

    # Trusted, since each trip runs `rates` 4 times anyway.
    *final, memo.value = repeated(integration.substeps, substep, (*states, 0.0), trusted=True)
    return list(final)


def integrate_unevenly(integration: Integration, rates: Derivative, states: States) -> States:
    """For checking `integrate`. Its steps grow through the period, so that no periodic signal hides between both."""
    count = integration.substeps
    mean = integration.period / count

    def substep(_: Signal, carried: tuple[Signal, ...]) -> States:
        *x, start, h = carried
        return [*_moved(x, h, _slopes(rates, x, h, lambda: start)), start + h, h + mean * 2 * _SKEW / count]

    first = mean * (1 - _SKEW * (count - 1) / count)
    return list(repeated(count, substep, (*states, 0.0, first), trusted=True)[:-2])


def _slopes(rates: Derivative, x: States, h: Signal | float, start: Callable[[], Signal]) -> list[States]:
    def ahead(step: Signal | float, k: States) -> States:
        return rates([x0 + step * slope for x0, slope in zip(x, k, strict=True)], lambda: start() + step)

    k1 = rates(x, start)
    k2 = ahead(0.5 * h, k1)
    k3 = ahead(0.5 * h, k2)
    return [k1, k2, k3, ahead(h, k3)]


def _moved(x: States, h: Signal | float, slopes: list[States]) -> States:
    return [x0 + (h / 6.0) * (a + 2.0 * b + 2.0 * c + d) for x0, a, b, c, d in zip(x, *slopes, strict=True)]


def _stiffness(k1: States, k2: States, k3: States) -> tuple[Signal, Signal]:
    """A low and a likely estimate of the step over the fastest time constant; NaN once the states have overflowed.

    Each difference of slopes is the one before it times h J / 2, where J is the Jacobian. Rounding, or a Jacobian
    whose entries dwarf its eigenvalues, can throw both, so a run takes them only as a reason to look closer.
    """

    def size(values: States) -> Signal:
        return functools.reduce(maximum, (abs(value).max() if value.shape else abs(value) for value in values))

    first = size([b - a for a, b in zip(k1, k2, strict=True)])
    second = size([c - b for b, c in zip(k2, k3, strict=True)])
    over_two_stages = 2.0 * sqrt(second / size(k1))
    return where(first == 0.0, 0.0, minimum(2.0 * second / first, over_two_stages)), over_two_stages


def _from_stages(integration: Integration, stiffness: float) -> str:
    if stiffness <= _UNMEASURED:
        return f"{_too_long(integration)}; give that block more substeps"
    # A step of one time constant leaves a margin.
    return instability(integration, integration.step / stiffness, integration.substeps * stiffness)


def instability(integration: Integration, time_constant: float, substeps: float) -> str:
    unit = 10 ** max(math.floor(math.log10(substeps)) - 1, 0)
    return (
        f"{_too_long(integration)}: it met a time constant of about {time_constant:.2g} s. "
        f"Give that block substeps={math.ceil(substeps / unit) * unit} or more, or shorten dt"
    )


def _too_long(integration: Integration) -> str:
    dynamics = f"the dynamics of {integration.title}"
    return f"the step of {integration.step:g} s is too long for {dynamics}, and its integration is unstable"
