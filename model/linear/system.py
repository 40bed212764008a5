"""A block's linear model at an operating point."""

import math
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bittrue.base.errors import BittrueWarning, InputError
from bittrue.model.definition.block import Block
from bittrue.model.evaluation.derivatives import slope_matrix, slopes_of
from bittrue.model.evaluation.named_states import given_states, split
from bittrue.model.ir.graph import reachable
from bittrue.model.ir.ops import Op, Type
from bittrue.model.ir.ports import Array
from bittrue.model.linear.dynamics import INPUT, MOVING, Dynamics, Step, float_names, only_counts, varying
from bittrue.model.linear.trimming import OperatingPoint
from bittrue.model.tracing.starting import starting_from
from bittrue.model.tracing.substeps import DefaultSolver

if TYPE_CHECKING:
    from scipy.signal import StateSpace

_MOST_STATES = 3000
_MOST_TICKS = 10_000


def linearize(
    block: Block,
    inputs: Mapping[str, Any] | OperatingPoint | None = None,
    *,
    states: Mapping[str, Any] | None = None,
    dt: float | None = None,
    sampled: bool | None = None,
) -> "StateSpace":
    """The block's linear model at an operating point, by exact differentiation, as SciPy's `StateSpace`.

    It is continuous if the block is. Otherwise its `dt` is the period in which all the block's rates repeat. Its
    `state_names`, `input_names` and `output_names` list the elements in order; only float ports are among them.

    Args:
        block: An instance of a `bt.Block`.
        inputs: Their values by name, where 0 is not meant; or what `bt.trim` returned, which gives the states too.
        states: Their values by name, as in "part.x" or "x[1]", where the initial ones are not meant.
        dt: Seconds a sample. By default the operating point's, else the block's, else 0.1.
        sampled: True gives the block as it runs, with its inputs held and its own solver. False gives a continuous
            model, without the holds between its parts, and refuses a block with discrete states.
    """
    from scipy.signal import StateSpace

    if isinstance(inputs, OperatingPoint):
        states, dt = {**inputs.states, **(states or {})}, inputs.dt if dt is None else dt
        inputs = inputs.inputs
    dynamics = Dynamics(block, dt)
    dynamics.check_size(_MOST_STATES)
    given, at = given_states(dynamics.states, states), dynamics.inputs_at(inputs)
    state = dynamics.settled(at, dynamics.initial() | given, given)
    dynamics.check_is_constant(at, state, given)
    structure = _Structure(dynamics, dynamics.differentiated(at, state))
    if sampled is False and structure.why_discrete:
        raise InputError(f"{dynamics.graph.name} has no continuous model: {structure.why_discrete}")
    if sampled is None:
        sampled = bool(structure.why_discrete) or structure.holds_in_a_loop()
    names, ticks = structure.kept if sampled else structure.continuous, structure.ticks
    ins, outs = float_names(dynamics.graph.inputs), float_names(dynamics.outputs)
    if sampled and structure.continuous:  # with the substeps of a run that starts here
        dynamics = Dynamics(block, dt, DefaultSolver(starting_from(block, dt, states), dynamics.dt))

    def matrix() -> Array:
        moving = varying(at, ins, INPUT)
        last = first = dynamics.step(moving, varying(state, names))
        for _ in range(ticks - 1):
            last = dynamics.step(moving, last.state)
        changes = last.state if sampled else first.rates
        rows = [*(changes[name] for name in names), *(first.outputs[name] for name in outs)]
        return slope_matrix(rows, [*names, *(INPUT + name for name in ins)])

    rows = [*(f"the {'next value' if sampled else 'rate'} of {name}" for name in names), *outs]
    whole, n = _checked(dynamics, matrix, rows, [*names, *ins]), len(names)
    period = {"dt": dynamics.dt * ticks} if sampled else {}
    system = StateSpace(whole[:n, :n], whole[:n, n:], whole[n:, :n], whole[n:, n:], **period)
    system.state_names, system.input_names, system.output_names = names, ins, outs
    return system


def _checked(dynamics: Dynamics, matrix: Callable[[], Array], rows: Sequence[str], columns: Sequence[str]) -> Array:
    differentiator, title = dynamics.differentiator, dynamics.graph.name
    differentiator.met_a_corner = False
    found, sides = matrix(), []
    for side in (1, -1) if differentiator.met_a_corner else ():
        differentiator.side = side
        sides.append(matrix())
    if sides and np.isfinite(sides).all() and not _differences(*sides):  # the point alone is special, as 0 is for sign
        return sides[0]
    for row, column in np.argwhere(~np.isfinite(found))[:1]:
        raise InputError(f"{title}: {rows[row]} has no finite slope along {columns[column]} here; choose another point")
    for other, (row, column) in [(one, place) for one in sides for place in _differences(found, one)][:1]:
        warnings.warn(
            f"{title} is on a corner, such as a limit: the slope of {rows[row]} along {columns[column]} is taken as "
            f"{found[row, column]:g}, and to one side it is {other[row, column]:g}",
            BittrueWarning,
            stacklevel=3,
        )
    return found


def _differences(a: Array, b: Array) -> list[Any]:
    return list(np.argwhere(np.abs(a - b) > 1e-6 * np.abs(a) + 1e-12 * np.abs(a).max(initial=0.0)))


def _closure(start: Iterable[str], edges: Mapping[str, Iterable[str]]) -> set[str]:
    found, pending = set(), list(start)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += edges.get(name, ())
    return found


class _Structure:
    """Which states matter, and whether the block is continuous, from the slopes of a step in which all parts run."""

    def __init__(self, dynamics: Dynamics, step: Step) -> None:
        self._step, declared = step, float_names(dynamics.states)
        self.continuous = [name for name in declared if name in step.rates]
        reads = {name: {*slopes_of(value), *slopes_of(step.rates.get(name))} for name, value in step.state.items()}
        read_by: dict[str, list[str]] = {}
        for name, sources in reads.items():
            for source in sources:
                read_by.setdefault(source, []).append(name)
        inputs = [INPUT + name for name in float_names(dynamics.graph.inputs)]
        shown = (source for name in float_names(dynamics.outputs) for source in slopes_of(step.outputs[name]))
        driven, seen = _closure([*inputs, *self.continuous], read_by), _closure([*shown, *self.continuous], reads)

        # An array stays whole, so that matrices come back as they were given. A delay line ends at its last tap.
        lines = {split(memory.name)[0] for memory in dynamics.graph.memories}
        dynamic = {name for name in declared if name in seen and not only_counts(name, step.state[name])}
        arrays = {split(name)[0] for name in dynamic} - lines
        self.kept = [name for name in declared if name in step.rates or name in dynamic or split(name)[0] in arrays]
        self.ticks = _ticks(dynamics, driven)
        self._jumps = slope_matrix([step.state[name] for name in self.continuous], [*self.continuous, *inputs])
        discrete = [name for name in self.kept if name not in step.rates and (name in driven or not self.continuous)]
        self.why_discrete = self._why_discrete(discrete)

    def _why_discrete(self, discrete: list[str]) -> str:
        if discrete:
            return f"its state {discrete[0]} is discrete"
        if self.ticks > 1:
            return "a part has a slower sample_time"
        # A limit or a normalization changes nothing the second time.
        jumps, by_inputs = np.split(self._jumps, [len(self.continuous)], axis=1)
        if by_inputs.any() or not np.allclose(jumps @ jumps, jumps, atol=1e-6, equal_nan=True):
            return "step() moves a continuous state"
        return ""

    def holds_in_a_loop(self) -> bool:
        """Whether continuous states feed back through a value that is held for a sample, which moves their poles."""
        from scipy.sparse.csgraph import connected_components

        names = self.continuous
        rates = [self._step.rates[name] for name in names]
        total, moving = slope_matrix(rates, names), slope_matrix(rates, [MOVING + name for name in names])
        jumps = self._jumps[:, : len(names)]
        with np.errstate(invalid="ignore"):
            held = np.abs(total - moving @ jumps) > 1e-9 * (
                np.abs(moving) @ np.abs(jumps) + np.abs(total).max(initial=0) * 1e-6
            )
        if not held.any():
            return False
        _, loop = connected_components(total != 0, connection="strong")
        return bool((held & (loop[:, None] == loop)).any())


def _ticks(dynamics: Dynamics, driven: set[str]) -> int:
    """The samples after which the parts on the signal's path all run together again."""
    updates = [one.update for one in dynamics.graph.registers if one.name in driven and one.node.type is Type.FLOAT]
    gates = reachable(update.args[2] for update in updates if update.op is Op.SELECT)
    phases = (re.fullmatch(r"#phase_(\d+)", node.detail) for node in gates if node.op is Op.STATE)
    ticks = math.lcm(*(int(phase[1]) for phase in phases if phase))
    if ticks > _MOST_TICKS:
        raise InputError(
            f"the sample times in {dynamics.graph.name} repeat only after {ticks:,} samples, and the limit is "
            f"{_MOST_TICKS:,}; linearize its parts one by one"
        )
    return ticks
