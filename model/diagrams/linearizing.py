"""How fast a diagram's continuous dynamics are as it starts."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bittrue.model.definition.block import Block
from bittrue.model.ir.ports import Array
from bittrue.model.signals import scalars
from bittrue.model.signals.loops import conformed
from bittrue.model.signals.signal import Signal, as_signal
from bittrue.model.signals.user_code import pointing_at_the_user
from bittrue.model.tracing import runge_kutta
from bittrue.model.tracing.activation import run_sample
from bittrue.model.tracing.plan import Plan
from bittrue.model.tracing.reference import Reference
from bittrue.model.tracing.sample import Sample

_DIRECTIONS = 40  # at most; the fastest modes show first


def examine(diagram: Block, dt: float, *, linearize: bool = True) -> tuple[bool, float]:
    """Whether it has continuous states, and the greatest size of an eigenvalue, in 1/s, with its inputs at 0."""
    with pointing_at_the_user(type(diagram).__name__):
        plan, sample, fastest = Plan(diagram, dt), Sample(dt, Reference(diagram, dt)), [0.0]

    def solver(title: str, rates: runge_kutta.Derivative, start: list[Signal], *_: Any) -> list[Signal]:
        ends = np.cumsum([state.size for state in start])[:-1]

        def slopes(x: Array) -> Array:
            states = [as_signal(own.reshape(state.shape)) for own, state in zip(np.split(x, ends), start, strict=True)]
            return _flat(rates(states, lambda: Signal(0.0)))

        if linearize:
            with np.errstate(all="ignore"):
                fastest.append(_spectral_radius(slopes, _flat(start)))
        return start

    sample.solver = solver
    with scalars.building(None):
        run_sample(plan, sample, {name: conformed(False, p.shape, p.type, name) for name, p in plan.inputs.items()})
    return sample.continuous, max(fastest)


def _flat(signals: list[Signal]) -> Array:
    return np.concatenate([np.asarray(signal, float).ravel() for signal in signals])


def _spectral_radius(slopes: Callable[[Array], Array], x: Array) -> float:
    """By Arnoldi's iteration, on differences."""
    base, nudge = slopes(x), 1e-6 * (1.0 + np.abs(x).max())

    def along(direction: Array) -> Array:
        # A jump, as of a switch, looks the steeper the closer one looks. It is no time constant.
        near, far = ((slopes(x + size * direction) - base) / size for size in (nudge, 8 * nudge))
        return np.where(np.isclose(near, far, rtol=0.3), far, 0.0)

    count = min(len(x), _DIRECTIONS)
    start = 1.5 + np.sin(np.arange(len(x)))
    basis, projected = [start / np.linalg.norm(start)], np.zeros((count + 1, count))
    for k in range(count):
        image = along(basis[k])
        size = np.linalg.norm(image)
        for row in [*range(k + 1)] * 2:  # twice, against rounding
            projected[row, k] += (share := basis[row] @ image)
            image = image - share * basis[row]
        projected[k + 1, k] = np.linalg.norm(image)
        if not projected[k + 1, k] > 1e-8 * size:
            break
        basis.append(image / projected[k + 1, k])
    square = projected[: k + 1, : k + 1]
    return float(np.abs(np.linalg.eigvals(square)).max()) if np.isfinite(square).all() else 0.0
