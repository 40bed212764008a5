"""Finding the inputs and states at which a block is steady."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bittrue.base.errors import InputError
from bittrue.model.definition.block import Block
from bittrue.model.evaluation.derivatives import Dual, combined, slope_matrix, slopes_of, value_of
from bittrue.model.evaluation.named_states import (
    Elements,
    by_element,
    by_port,
    entry_names,
    given_elements,
    given_states,
)
from bittrue.model.ir.ports import Array
from bittrue.model.linear.dynamics import INPUT, Dynamics, float_names, varying

_TOLERANCE = 1e-9  # of the terms that an equation balances
_SMALLEST = 1e-3  # a variable that is smaller counts as this large
_SPREADS = (1.0, 1.0, 1.0, 10.0, 1000.0)  # of the starts that are tried at random, in the sizes of the variables
_MOST_TOLD = 5


@dataclass(frozen=True)
class OperatingPoint:
    """What `trim` returns. `bt.linearize(block, point)` and `bt.run(block, point.inputs, states=point.states)` take it.

    Attributes:
        inputs: The value of every input, by name.
        states: That of every state and delay line.
        outputs: That of every output and probe.
        dt: The seconds a sample for which it was found.
    """

    inputs: dict[str, Any]
    states: dict[str, Any]
    outputs: dict[str, Any]
    dt: float


def trim(
    block: Block,
    inputs: Mapping[str, Any] | None = None,
    *,
    outputs: Mapping[str, Any] | None = None,
    states: Mapping[str, Any] | None = None,
    rates: Mapping[str, Any] | None = None,
    guess: Mapping[str, Any] | None = None,
    dt: float | None = None,
) -> OperatingPoint:
    """Finds float inputs and states at which a block is steady, and returns them as an `OperatingPoint`.

    What is not given is free. A name may be an element's, as in "position[2]", and None in an array leaves that element
    free. If it finds no such point, it raises an `InputError` that names what is left over.

    Args:
        block: An instance of a `bt.Block`.
        inputs: The inputs that are fixed. A free one stays within its declared range.
        outputs: The values that outputs or probes must have.
        states: The states that are fixed, by names such as "part.x".
        rates: How fast states must change, per second, where 0 is not meant. None allows any rate, as for the position
            of a vehicle.
        guess: Where the search starts, for inputs and states. By default at 0, and at the initial state.
        dt: Seconds a sample. By default the block's, else 0.1.
    """
    dynamics = Dynamics(block, dt)
    dynamics.check_size(1_000_000)
    graph = dynamics.graph
    fixed, wanted = given_states(dynamics.states, states), given_elements(graph.outputs, outputs, "output")
    held, speeds = given_elements(graph.inputs, inputs, "input"), by_element(dynamics.states, rates, "state")
    for name in (wanted.keys() - float_names(graph.outputs)) | (speeds.keys() - float_names(dynamics.states)):
        raise InputError(f"{name} is no float, so a trim cannot aim for it")
    guessed = given_elements([*dynamics.states, *graph.inputs], guess, "input or state")
    at, state = dynamics.inputs_at(inputs), dynamics.initial() | fixed
    at |= {name: value for name, value in guessed.items() if name in at and name not in held}
    state |= {name: value for name, value in guessed.items() if name in state and name not in fixed}

    search = _Search(dynamics, wanted, speeds, fixed, held)
    at, state = search.solved(at, state)
    found = dynamics.step(at, state).outputs
    return OperatingPoint(
        by_port(list(graph.inputs), at),
        by_port(dynamics.states, state),
        by_port(list(graph.outputs), {name: value_of(value) for name, value in found.items()}),
        dynamics.dt,
    )


class _Search:
    """One step will do for all rates of a block, since every part runs in the first sample."""

    def __init__(self, dynamics: Dynamics, wanted: Elements, speeds: Elements, fixed: Elements, held: Elements) -> None:
        self._dynamics, self._wanted, self._speeds, self._fixed = dynamics, wanted, speeds, fixed
        graph = dynamics.graph
        # All entries of a steady delay line are equal, and so one variable.
        self._follows = {name: names[0] for names in map(entry_names, graph.memories) for name in names[1:]}
        self._states = [name for name in float_names(dynamics.states) if name not in self._follows]
        self._inputs = float_names(graph.inputs)
        self._free_states = [name for name in self._states if name not in fixed]
        self._free_inputs = [name for name in self._inputs if name not in held]
        self._free = [*self._free_states, *(INPUT + name for name in self._free_inputs)]
        ranges = {name: port.range for port in graph.inputs for name in port.columns if port.range}
        self._ranges = {INPUT + name: ends for name, ends in ranges.items() if name not in held}

    def solved(self, inputs: Elements, state: Elements) -> tuple[Elements, Elements]:
        """A start may have no slope, as behind a limit, or one that leads astray. So it tries others."""
        dynamics, random = self._dynamics, np.random.default_rng(0)
        state = dynamics.settled(inputs, state, self._fixed)
        first, failures = self._vector(inputs, state), []

        def starts() -> Iterator[Array]:
            yield first
            yield self._drifted(first, inputs, state)
            for spread in _SPREADS:
                yield first + spread * random.uniform(-0.5, 1.0, len(first)) * np.maximum(np.abs(first), 1.0)

        for start in starts():
            at, now = self._at(self._descended(start, inputs, state), inputs, state)
            # Flags and modes follow the values that were found.
            if (flags := dynamics.settled(at, now, {*self._fixed, *self._states})) != now:
                state = now = flags
            if not (left := self._left_over(at, now)):
                return self._tidied(first, at, now)
            failures.append((left, at))
        left, at = min(failures, key=lambda failure: len(failure[0]))
        limits = [
            f"; {name} is at the end of its range, {end:g}"
            for name in self._free_inputs
            for end in self._ranges.get(INPUT + name, ())
            if math.isclose(at[name], end, abs_tol=1e-6)
        ]
        more = f"; and {len(left) - _MOST_TOLD} more" if len(left) > _MOST_TOLD else ""
        raise InputError(
            f"the trim of {dynamics.graph.name} did not converge. At its best, {'; '.join(left[:_MOST_TOLD])}{more}"
            f"{''.join(limits)}. Fix fewer values, give a guess, or let a state move with rates={{name: None}}"
        )

    def _tidied(self, first: Array, inputs: Elements, state: Elements) -> tuple[Elements, Elements]:
        """What has no effect, or has all but stayed, goes back to where it began."""
        found = self._vector(inputs, state)
        slopes = slope_matrix([number for number, _ in self._equations(inputs, state).values()], self._free)
        idle = ~slopes.any(axis=0) | (np.abs(found - first) < 1e-20)
        tidy = self._at(np.where(idle, first, found), inputs, state)
        return (inputs, state) if self._left_over(*tidy) else tidy

    def _vector(self, inputs: Elements, state: Elements) -> Array:
        return np.array([*(state[name] for name in self._free_states), *(inputs[name] for name in self._free_inputs)])

    def _at(self, free: Array, inputs: Elements, state: Elements) -> tuple[Elements, Elements]:
        values = iter(free.tolist())
        state = state | {name: next(values) for name in self._free_states}
        return inputs | {name: next(values) for name in self._free_inputs}, self._filled(state)

    def _filled(self, state: Elements) -> Elements:
        return state | {name: state[first] for name, first in self._follows.items() if name not in self._fixed}

    def _equations(self, inputs: Elements, state: Elements) -> dict[str, tuple[Any, float]]:
        """What each quantity is, and what it should be. There are always as many."""
        dynamics = self._dynamics
        state = self._filled(varying(state, self._states))
        step = dynamics.step(varying(inputs, self._inputs, INPUT), state)
        found = {name: (step.outputs[name], value) for name, value in self._wanted.items()}
        for name in self._states:
            if (speed := self._speeds.get(name, 0.0)) is None:
                continue
            after, scale = step.state[name], 1.0 / dynamics.dt
            slopes = combined([(scale, slopes_of(after)), (-scale, {name: 1.0})])
            change = Dual(scale * (value_of(after) - state[name].value), slopes)
            found[f"the rate of {name}"] = step.rates.get(name, change), speed
            found[f"the change that step() makes to {name}"] = change if name in step.rates else 0.0, 0.0
        return found

    def _sizes(self, numbers: list[Any], inputs: Elements, state: Elements, smallest: float) -> Array:
        """Of the terms in each."""
        values = [*(state[name] for name in self._states), *(inputs[name] for name in self._inputs)]
        slopes = slope_matrix(numbers, [*self._states, *(INPUT + name for name in self._inputs)])
        sizes: Array = np.abs(np.nan_to_num(slopes, posinf=0.0, neginf=0.0)) @ np.maximum(np.abs(values), smallest)
        return sizes

    def _left_over(self, inputs: Elements, state: Elements) -> list[str]:
        equations = self._equations(inputs, state)
        sizes = self._sizes([number for number, _ in equations.values()], inputs, state, _SMALLEST)
        return [
            f"{name} is {value_of(number):.6g}, and not {aim:g}"
            for (name, (number, aim)), size in zip(equations.items(), sizes, strict=True)
            if not abs(value_of(number) - aim) <= _TOLERANCE * (size + abs(aim))
        ]

    def _drifted(self, start: Array, inputs: Elements, state: Elements) -> Array:
        """Where the block would go by itself, by implicit steps that grow as long as nothing is unstable."""
        names = [name for name in self._free_states if self._speeds.get(name, 0.0) is not None]
        now, columns, step = start.copy(), list(map(self._free.index, names)), self._dynamics.dt
        last: tuple[Array, Array, Array] | None = None
        for _ in range(100 if names else 0):
            equations = self._equations(*self._at(now, inputs, state))
            pairs = [equations[f"the rate of {name}"] for name in names]
            slopes = slope_matrix([rate for rate, _ in pairs], names)
            errors = np.array([value_of(rate) - aim for rate, aim in pairs])
            if not np.isfinite([*errors, *slopes.flat]).all():
                return start
            # A state that moves at a limited rate has no slope to stop it, and may have passed its goal.
            if last and ((last[1] * errors < 0) & ~slopes.any(axis=1)).any():
                (now, errors, slopes), step = last, step / 4
            last = now.copy(), errors, slopes
            step = 1.0 / max(1.0 / (1.5 * step), 4.0 * np.linalg.eigvals(slopes).real.max())
            now[columns] += np.linalg.lstsq(np.eye(len(names)) / step - slopes, errors)[0]
        return now

    def _descended(self, start: Array, inputs: Elements, state: Elements) -> Array:
        from scipy.optimize import least_squares

        low, high = np.reshape([self._ranges.get(name, (-math.inf, math.inf)) for name in self._free], (-1, 2)).T
        start = np.clip(start, low, high)
        scales = np.maximum(np.abs(start), 1.0)
        last: dict[bytes, tuple[Array, Array, list[Any]]] = {}

        def evaluated(steps: Array) -> tuple[Array, Array, list[Any]]:
            if (key := steps.tobytes()) not in last:
                pairs = self._equations(*self._at(start + scales * steps, inputs, state)).values()
                numbers, errors = [number for number, _ in pairs], [value_of(number) - aim for number, aim in pairs]
                slopes = np.nan_to_num(slope_matrix(numbers, self._free), posinf=0.0, neginf=0.0) * scales
                last.clear()
                last[key] = np.array(errors), slopes, numbers
            return last[key]

        steps = np.zeros(len(start))
        for again in range(3):  # each time with the equations weighed anew
            errors, slopes, numbers = evaluated(steps)
            point = self._at(start + scales * steps, inputs, state)
            if not np.isfinite(errors).all() or not (errors @ slopes).any() or (again and not self._left_over(*point)):
                break
            sizes = self._sizes(numbers, *point, 1.0)
            weights = 1.0 / np.where(sizes > 0, sizes, 1.0)
            with np.errstate(all="ignore"):
                steps = least_squares(
                    lambda x, weights: evaluated(x)[0] * weights,
                    steps,
                    lambda x, weights: evaluated(x)[1] * weights[:, None],
                    ((low - start) / scales, (high - start) / scales),
                    method="dogbox",
                    ftol=1e-14,
                    xtol=1e-15,
                    gtol=None,
                    max_nfev=100,
                    args=(weights,),
                ).x
        found: Array = np.clip(start + scales * steps, low, high)
        return found
