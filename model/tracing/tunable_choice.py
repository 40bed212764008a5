"""Finds which of the parameters that were asked for can be tunable, by tracing with them."""

import functools
import itertools
import math
from collections.abc import Callable, Collection, Sequence
from typing import TypeAlias, TypeVar

import numpy as np

from bittrue.base.errors import BlockError, InputError, unknown
from bittrue.model.definition.block import Block
from bittrue.model.evaluation.interpreter import Interpreter
from bittrue.model.ir.graph import Graph, operations_run
from bittrue.model.ir.ops import INT_MAX, INT_MIN, Type
from bittrue.model.ir.ports import element_ports
from bittrue.model.signals.tuned import NotTunable, is_tuned, tunables_in
from bittrue.model.tracing.reference import Reference
from bittrue.model.tracing.tunables import ALL, TIMING, Signals

Tunable: TypeAlias = str | Sequence[str] | frozenset[str] | None
Maker = Callable[[Collection[str], Collection[str]], Signals]  # from the names, and those that `ALL` leaves out
T = TypeVar("T")

_TRIAL_SAMPLES, _TRIAL_OPERATIONS = 6, 300_000
_TYPES = "a tunable is a real float, an integer of 32 bits, a condition, or an array or tuple of them"


def tunable_names(given: Tunable) -> list[str]:
    """Each once, from names and from texts of names between commas. Those of a frozenset are whole names."""
    if isinstance(given, frozenset):
        return sorted(given)
    texts = [given] if isinstance(given, str) else () if given is None else given
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise InputError(f'tunable is "{ALL}" or the names of parameters, as in "kp,ki", and not {given!r}')
    return list(dict.fromkeys(name.strip() for text in texts for name in text.split(",") if name.strip()))


def with_tunables(names: Sequence[str], signals: Maker, attempt: Callable[[Signals], T]) -> tuple[T, dict[str, str]]:
    """What `attempt` gives with all that can be tunable, and for each that `ALL` leaves fixed, the reason."""
    left_fixed: dict[str, str] = {}
    check_without = functools.cache(lambda: attempt(signals((), ())))
    while True:
        tuning = signals(names, left_fixed)
        try:
            result = attempt(tuning)
        except InputError as error:
            failure = error
        else:
            _check_found(names, tuning)
            return result, left_fixed | (_of_other_types(tuning, left_fixed) if ALL in names else {})
        check_without()  # an error that the block has anyway is none of a tunable's
        culprits, failure = _culprits(failure, [port.name for port in tuning.nodes], signals, attempt)
        if not (unnamed := [name for name in culprits if name not in names]):
            raise BlockError(f"{' and '.join(culprits)} cannot be tunable. {failure}") from failure
        left_fixed |= dict.fromkeys(unnamed, str(failure))


def check_at_defaults(block: Block, graph: Graph) -> None:
    """Runs a few samples of a binary64 graph beside the block's own Python, which may tell a signal from a number."""
    samples = min(_TRIAL_OPERATIONS // (operations_run(graph.roots) or 1), _TRIAL_SAMPLES)
    held = [value for port in graph.inputs for value in port.default or ()]
    types = [port.type for port in element_ports(graph.inputs) if not port.tunable]
    model, reference = Interpreter(graph), Reference(block, graph.dt)
    for k in range(samples):
        floats = (math.sin(1.0 + 2.0 * k + n) * (k + 1) for n in itertools.count())
        inputs = [next(floats) if type_ is Type.FLOAT else _trial_value(type_, k) for type_ in types]
        try:
            plain = np.array(reference.step(inputs), float)
        except BlockError:  # these inputs are not meant for it
            return
        tuned = np.array(model.step([*inputs, *held]), float)
        if plain.shape != tuned.shape or not np.allclose(plain, tuned, rtol=1e-6, atol=1e-9, equal_nan=True):
            raise BlockError(
                f"{graph.name} computes something else if it is a signal, and no plain number; "
                "look for a test of its type, such as isinstance() or np.isscalar(), or an int that passes 32 bits"
            )


def _trial_value(type_: Type, sample: int) -> int:
    if type_.members:
        return type_.members[sample % len(type_.members)][1]
    if type_ is Type.BOOL:
        return sample % 3 > 0
    return type_.wrap(max(sample - 2, 0))  # zeros first, since an index that is too large ends the trial


def _culprits(
    failure: InputError, tried: list[str], signals: Maker, attempt: Callable[[Signals], object]
) -> tuple[list[str], InputError]:
    cause: BaseException | None = failure
    while cause and not isinstance(cause, NotTunable):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, NotTunable) and (named := [name for name in cause.names if name in tried]):
        return named, failure
    if not tried:
        raise failure
    good, bad = 0, len(tried)  # so many of the first
    while bad - good > 1:
        middle = (good + bad) // 2
        try:
            attempt(signals(tried[:middle], ()))
            good = middle
        except InputError as error:
            bad, failure = middle, error
    return [tried[good]], failure


def _of_other_types(tuning: Signals, left_fixed: Collection[str]) -> dict[str, str]:
    def is_number(value: object) -> bool:
        if isinstance(value, tuple):
            return any(map(is_number, value))
        if isinstance(value, np.ndarray | np.integer) and value.dtype == np.int64:
            return is_number(tuple(value.ravel().tolist()))
        return isinstance(value, complex) or (type(value) is int and not INT_MIN <= value <= INT_MAX)

    taken = {*left_fixed, *tuning.unused, *(port.name for port in tuning.nodes)}
    others = (name for name in tuning.seen if name not in taken and name.rpartition(".")[2] not in TIMING)
    return {name: _TYPES for name in others if is_number(tuning.seen[name])}


def _check_found(names: Sequence[str], tuning: Signals) -> None:
    found = {port.name for port in tuning.nodes}
    for name in names:
        if name == ALL or name in found:
            continue
        if name not in tuning.seen:
            known = [known for known in tuning.seen if known.rpartition(".")[2] not in TIMING]
            raise InputError(f"tunable names an {unknown('parameter', name, known)}")
        value = tuning.seen[name]
        if name.rpartition(".")[2] in TIMING:
            why = "it decides when and how often the block's code runs"
        elif name in tuning.unused:
            why = "the model does not use it, nor anything that is computed from it"
        elif is_tuned(value):
            why = f"it follows {' and '.join(tunables_in(value))}, which is tunable already"
        else:
            why = f"it is {value!r:.60}, and {_TYPES}"
        raise InputError(f"{name} cannot be tunable: {why}")
