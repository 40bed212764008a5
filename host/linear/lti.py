"""SciPy's and python-control's linear systems, as blocks."""

import itertools
import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from bittrue.base.errors import InputError
from bittrue.blocks import linear
from bittrue.blocks.arithmetic import Gain
from bittrue.model.language import Array, Block
from bittrue.model.linear.response import Matrices, response
from bittrue.model.linear.system import linearize

_FRAGILE = 1e-4  # of the peak gain: what rounding the matrices to binary32 may cost before the states are rotated
_TAKES = "a transfer function or state-space system of SciPy or python-control, or second-order sections"


def from_lti(system: Any, *, dt: float | None = None) -> Block:
    """A library block for a linear system. Its ports are `u` and `y`, each a vector if there are several.

    A transfer function is split into sections where its polynomials would lose digits. A state-space system keeps its
    states, unless binary32 could not hold its matrices, as in a companion form of high order. A discrete system's
    period becomes the block's `sample_time`.

    Args:
        system: A `TransferFunction`, `ZerosPolesGain` or `StateSpace` of SciPy or python-control; an array of
            second-order sections; or with `dt`, a tuple (num, den), (zeros, poles, gain) or (a, b, c, d).
        dt: The period of a discrete system that states none, or 0 if a tuple is continuous. Without it, such a system
            runs at the period of the run.
    """
    from scipy import signal

    if dt is not None and not (isinstance(dt, numbers.Real) and 0 <= dt < math.inf):
        raise InputError(f"dt must be a number of seconds, or 0 for a continuous system, not {dt!r}")
    if isinstance(system, np.ndarray | list) and _are_sections(system):
        return linear.SecondOrderSections(sos=np.array(system, float), sample_time=_period(True, dt) or 0.0)
    parts: Sequence[Any]
    if isinstance(system, tuple | list) and 2 <= len(system) <= 4:
        if dt is None:
            raise InputError("a tuple does not say whether it is in s or in z; give dt=0 for s, or else its period")
        parts, own = system, dt
    elif isinstance(system, signal.ZerosPolesGain):
        parts, own = (system.zeros, system.poles, system.gain), system.dt
    elif all(hasattr(system, name) for name in ("A", "B", "C", "D", "dt")):
        parts, own = (system.A, system.B, system.C, system.D), system.dt
    elif isinstance(system, signal.TransferFunction):
        parts, own = (system.num, system.den), system.dt
    elif all(hasattr(system, name) for name in ("num", "den", "dt")):  # python-control's has a pair for each entry
        period = _period(system.dt, dt)
        entries = [list(zip(*row, strict=True)) for row in zip(system.num, system.den, strict=True)]
        return _matrix_of([[_block(entry, period) for entry in row] for row in entries], period)
    else:
        raise InputError(f"from_lti takes {_TAKES}, and not {system!r:.80}")
    return _block(parts, _period(own, dt))


def _are_sections(rows: Any) -> bool:
    """A list may also be the two polynomials of a fifth-order filter."""
    try:
        table = np.atleast_2d(np.asarray(rows, float))
    except (TypeError, ValueError):
        return False
    return table.shape[1:] == (6,) and (isinstance(rows, np.ndarray) or len(table) != 2 or set(table[:, 3]) == {1})


def _period(own: Any, dt: float | None) -> float | None:
    """None for a continuous system, and 0 for a discrete one that inherits its period."""
    if own is True and dt != 0:
        return float(dt or 0.0)
    if own is True or (dt is not None and not math.isclose(own or 0.0, dt, rel_tol=1e-9)):
        stated = "is discrete" if own is True else f"has a period of {own:g} s" if own else "is continuous"
        raise InputError(f"this system {stated}, and dt={dt:g} would not convert it; do that first, or leave dt out")
    return float(own) if own else None


def _block(parts: Any, period: float | None) -> Block:
    timing: dict[str, Any] = {"sample_time": period or 0.0}
    if len(parts) == 3:
        zeros, poles = (tuple(map(complex, np.ravel(roots))) for roots in parts[:2])
        roots = linear.ZeroPole if period is None else linear.DiscreteZeroPole
        return roots(zeros=zeros, poles=poles, gain=_real(parts[2]).item(), **timing)
    if len(parts) == 2:
        ratio = linear.TransferFunction if period is None else linear.DiscreteTransferFunction
        return ratio(numerator=_real(parts[0]), denominator=tuple(_real(parts[1]).ravel().tolist()), **timing)
    a, b, c, d = map(_real, parts)
    if not a.size and d.size == 1:
        return Gain(gain=d.item(), **timing)
    if not a.size:  # the block needs a state, which then takes no part
        a, b, c = np.zeros((1, 1)), np.zeros((1, d.shape[1])), np.zeros((len(d), 1))
    matrices = linear.StateSpace if period is None else linear.DiscreteStateSpace
    a, b, c, d = _conditioned(Matrices(*matrices(a=a, b=b, c=c, d=d).matrices, None if period is None else 1.0))[:4]
    return matrices(a=a, b=b, c=c, d=d, **timing)


def _real(values: Any) -> Array:
    if np.iscomplexobj(values := np.real_if_close(np.asarray(values))):
        raise InputError("a block's coefficients are real, and this system's are complex")
    return np.array(values, float)


def _matrix_of(blocks: list[list[Block]], period: float | None) -> Block:
    """Each entry keeps its own sections, side by side in one state-space system."""
    from scipy.linalg import block_diag

    if len(blocks) == len(blocks[0]) == 1:
        return blocks[0][0]
    rows, columns = np.eye(len(blocks)), np.eye(len(blocks[0]))
    entries = [
        (rows[:, [i]], linearize(one), columns[[j]]) for i, row in enumerate(blocks) for j, one in enumerate(row)
    ]
    poles = [np.linalg.eigvals(entry.A) for _, entry, _ in entries]
    growing = [own[(own.real if period is None else np.abs(own) - 1.0) > 1e-6] for own in poles]
    if any(np.isclose(one[:, None], other, rtol=1e-4).any() for one, other in itertools.combinations(growing, 2)):
        raise InputError(
            "entries of this matrix share an unstable pole, whose copies no feedback might reach; "
            "give a minimal state-space system"
        )
    a = block_diag(*(entry.A for _, entry, _ in entries))
    b = np.vstack([entry.B @ column for _, entry, column in entries])
    c = np.hstack([row @ entry.C for row, entry, _ in entries])
    return _block((a, b, c, sum(row @ entry.D @ column for row, entry, column in entries)), period)


def _conditioned(given: Matrices) -> Matrices:
    """In the real Schur form, each pole is set by one small block of the matrix, and so keeps its digits."""
    from scipy.linalg import matrix_balance, schur

    poles = np.linalg.eigvals(given.a)
    speeds = np.abs(np.angle(poles) if given.dt else poles)
    hertz = np.unique(np.outer(speeds[speeds > 1e-6], [0.5, 0.9, 1.1])) / (2 * np.pi)
    exact = response(given, hertz)

    def error(system: Matrices) -> float:
        with np.errstate(all="ignore"):
            a, b, c, d = (one.astype(np.float32).astype(float) for one in system[:4])
            rounded = Matrices(a, b, c, d, system.dt)
            worst = np.abs(response(rounded, hertz) - exact).max(initial=0.0) / np.abs(exact).max(initial=1e-300)
        return float(np.nan_to_num(worst, nan=math.inf))

    if error(given) <= _FRAGILE:
        return given
    balanced, (scales, _) = matrix_balance(given.a, permute=False, separate=True)
    a, turn = schur(balanced)
    rotated = Matrices(a, turn.T @ (given.b / scales[:, None]), (given.c * scales) @ turn, given.d, given.dt)
    return min(given, rotated, key=error)
