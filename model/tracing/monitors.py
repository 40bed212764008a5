"""Checks that the bit-true model makes during a run. Exports and hardware leave them out."""

from collections.abc import Callable
from contextvars import ContextVar

from bittrue.model.ir.graph import Monitor
from bittrue.model.signals import scalars
from bittrue.model.signals.primitives import where
from bittrue.model.signals.signal import Signal, SignalLike, as_signal, data_of
from bittrue.model.tracing.sample import Sample

CURRENT_SAMPLE: ContextVar[Sample | None] = ContextVar("sample", default=None)


def watch(
    level: Signal, limit: float, describe: Callable[[float], str], integration: tuple[str, ...] | None = None
) -> None:
    builder, sample = scalars.active_builder(), CURRENT_SAMPLE.get()
    if builder and sample and not sample.rehearsed:
        if sample.gate.enable is not None:
            level = where(sample.gate.enable, level, 0.0)
        builder.monitors.append(Monitor(scalars.node_of(data_of(level)), limit, describe, integration))


def warn_if(condition: SignalLike, message: str) -> None:
    """Makes a run warn if the condition ever holds. It costs nothing in exports or hardware.

    Args:
        condition: A condition, or an array of which any entry counts.
        message: The text of the warning.
    """
    if scalars.active_builder() and condition is not False:
        watch(as_signal(condition).any().astype(float), 0.0, lambda _: message)
