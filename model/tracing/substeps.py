"""Chooses the substeps of a block that is given none, from its modes as it starts."""

import dataclasses
import functools
import math
from collections.abc import Mapping

import numpy as np

from bittrue.model.definition.block import Block, timing_of
from bittrue.model.ir.graph import Integration
from bittrue.model.ir.ports import Array
from bittrue.model.tracing import runge_kutta
from bittrue.model.tracing.linearizing import Linearization, Modes
from bittrue.model.tracing.plan import Plan, SignalType
from bittrue.model.tracing.sample import Derivative, StateCell, States

MOST_SUBSTEPS = 1000
# The worst error of any mode, as a share of its size, over so many samples. Up to the first, no substep is added.
_TOLERATED, _SHORT_RUN = 4e-3, 100
_AIMED_AT, _LONG_RUN = 3e-4, 1000
_LONGEST_STEP = 2.0  # in time constants, which leaves a margin of stability


class DefaultSolver:
    """The choice depends only on the block and dt, so that an export computes what any run of it has shown."""

    def __init__(self, block: Block, dt: float, given: Mapping[str, SignalType] | None = None) -> None:
        """`given` is what the inheriting inputs are fed."""
        self._block, self._dt, self._given = block, dt, given or {}
        self._settled: dict[Integration, Integration] = {}

    @property
    def integrations(self) -> tuple[Integration, ...]:
        """Those that it has met, with the substeps that they take."""
        return tuple(self._settled.values())

    def __call__(self, integration: Integration, rates: Derivative, states: States, memo: StateCell) -> States:
        if integration not in self._settled:
            self._settled[integration] = self._settle(integration)
        return runge_kutta.integrate(self._settled[integration], rates, states, memo)

    @functools.cached_property
    def _linearization(self) -> Linearization:
        return Linearization(Plan(self._block, self._dt).fitted(self._given), self._dt)

    def _settle(self, integration: Integration) -> Integration:
        if not integration.automatic:
            return integration
        modes = self._linearization.starting_modes(integration)
        needed = substeps_for(modes, integration.period, integration.substeps, timing_of(self._block).stop_time)
        # Beyond the limit a run would seem to hang. It says instead that the block is too stiff, if that shows.
        return dataclasses.replace(integration, substeps=needed) if needed <= MOST_SUBSTEPS else integration


def substeps_for(modes: Modes, period: float, least: int, duration: float | None = None) -> int:
    """`least` if that is accurate. More than MOST_SUBSTEPS only if stability needs it."""
    spans, samples = modes * period, (duration or 0.0) / period
    if _worst_error(spans, least, max(samples, _SHORT_RUN)) <= _TOLERATED:
        return least
    substeps = max(least, math.ceil(min(np.abs(spans).max(), 1e18) / _LONGEST_STEP))
    while substeps < MOST_SUBSTEPS and not _worst_error(spans, substeps, max(samples, _LONG_RUN)) <= _AIMED_AT:
        substeps += 1
    return substeps


def is_unstable(modes: Modes, step: float) -> bool:
    """Some mode is too fast for the step, and grows under the method."""
    with np.errstate(all="ignore"):
        return bool(((np.abs(modes * step) > _LONGEST_STEP) & ~(np.abs(_growth(modes * step)) <= 1.0)).any())


def _growth(z: Modes) -> Modes:
    """What one step multiplies a mode by, in place of exp(z)."""
    return 1 + z * (1 + z / 2 * (1 + z / 3 * (1 + z / 4)))


def _worst_error(spans: Modes, substeps: int, samples: float) -> float:
    counts: Array = np.geomspace(1, samples, 30).round()[:, None]
    scale = np.maximum(spans.real, 0.0)  # a mode that grows is measured by its present size
    with np.errstate(all="ignore"):
        ours = np.exp(counts * (substeps * np.log(_growth(spans / substeps)) - scale))
        return float(np.abs(ours - np.exp(counts * (spans - scale))).max())
