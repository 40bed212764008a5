"""One period of an integration, by its own method or by the one that checks it."""

from bittrue.model.ir.graph import Integration
from bittrue.model.tracing.sample import Derivative, StateCell, States
from bittrue.model.tracing.solvers import linear, runge_kutta
from bittrue.model.tracing.solvers.methods import METHODS


def integrate(integration: Integration, rates: Derivative, states: States, memo: StateCell) -> States:
    if METHODS[integration.solver].rows:
        return runge_kutta.integrate(integration, rates, states, memo)
    return linear.integrate(integration, rates, states)


def integrate_for_checking(integration: Integration, rates: Derivative, states: States) -> States:
    """By the best method of its kind, since a poor one can agree with itself at half the step and still be wrong.

    Its steps are uneven, so that no periodic signal hides between them and those of `integrate`.
    """
    kind = runge_kutta if METHODS[integration.solver].rows else linear
    found: States = kind.integrate_unevenly(integration, rates, states)
    return found
