"""Linear systems, in continuous and in discrete time."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

import bittrue.model.language as bt
from bittrue.base.errors import BlockError
from bittrue.blocks.common import ONE, ZERO, Numbers, check_finite, expanded, numbers, signal, square, weighted_sum


def _polynomial(roots: Sequence[complex], what: str) -> bt.Array:
    """Multiplied out in plain floats, so that every machine gets the same bits."""
    if not np.isfinite(roots).all():
        raise ValueError(f"{what} must be finite")
    upper, lower = (sorted((r.real, abs(r.imag)) for r in roots if side * r.imag > 0) for side in (1, -1))
    if len(upper) != len(lower) or not np.allclose(upper, lower, rtol=1e-12, atol=0):
        raise ValueError(f"complex {what} must come in conjugate pairs")
    product = np.ones(1)
    for root in (root for root in roots if root.imag >= 0):
        factor = (
            [1.0, -2.0 * root.real, root.real * root.real + root.imag * root.imag] if root.imag else [1.0, -root.real]
        )
        product = sum(np.pad(weight * product, (k, len(factor) - 1 - k)) for k, weight in enumerate(factor))  # type: ignore[assignment]
    return product


class _Ratio(bt.Block):
    """A ratio of polynomials, in controllable canonical form: direct form II. Each entry of u has its own states."""

    u = signal()
    y = bt.Output()
    x = bt.State(lambda self: self.start())

    def polynomials(self) -> tuple[Any, Any]:
        raise NotImplementedError

    def start(self) -> bt.Array:
        return np.zeros((max(len(self.coefficients[1]) - 1, 1), *self.u.shape))

    @functools.cached_property
    def coefficients(self) -> tuple[bt.Array, bt.Array]:
        """A row of the numerator for each output, and the denominator, of one length."""
        numerator, denominator = self.polynomials()
        rows, below = np.atleast_2d(numerator), np.trim_zeros(np.array(denominator, float), "f")
        if not len(below) or rows.ndim != 2 or not rows.size:
            raise ValueError("it needs a numerator, and a denominator that is not 0")
        if not np.isfinite(rows).all() or not np.isfinite(below).all():
            raise ValueError("its coefficients must be finite")
        if rows[:, : -len(below)].any():
            raise ValueError("its numerator has a higher order than its denominator, so it cannot be realized")
        rows = rows[:, -len(below) :]
        return np.pad(rows, ((0, 0), (len(below) - rows.shape[1], 0))), below

    def validate(self) -> None:
        _ = self.coefficients

    def publish(self, outputs: list[Any]) -> None:
        whole = [expanded(output, self.x[0]) for output in outputs]
        self.y = whole[0] if len(whole) == 1 else whole

    def stimulus(self) -> bt.Stimulus:
        return {"u": square()}


class _Continuous(_Ratio):
    def step(self) -> None:
        rows, denominator = (side / self.coefficients[1][0] for side in self.coefficients)
        terms = [*self.x[: len(denominator) - 1], self.u]
        self.publish([weighted_sum([*(row[1:] - row[0] * denominator[1:]), row[0]], terms) for row in rows])

    def derivative(self) -> bt.Rates:
        denominator = self.coefficients[1]
        if len(denominator) == 1:
            return {}
        return {"x": [weighted_sum(-denominator[1:] / denominator[0], self.x, self.u), *self.x[:-1]]}


class _Discrete(_Ratio):
    def step(self) -> None:
        rows, denominator = self.coefficients
        past = list(self.x[: len(denominator) - 1])
        newest = weighted_sum(-denominator[1:], past, self.u) / float(denominator[0])
        self.publish([weighted_sum(row, [newest, *past]) for row in rows])
        self.x = [newest, *past[:-1]]


class TransferFunction(_Continuous):
    """A ratio of polynomials in s.

    Coefficients begin with that of the highest power. A `numerator` with several rows gives an output for each. It
    starts at rest, and filters each entry of its input.
    """

    numerator: Numbers = numbers([1.0])
    denominator: Sequence[float] = (1.0, 1.0)

    def polynomials(self) -> tuple[Any, Any]:
        return self.numerator, self.denominator


class _Roots(_Ratio):
    zeros: Sequence[complex] = ()
    poles: Sequence[complex]
    gain: float = 1.0

    def polynomials(self) -> tuple[Any, Any]:
        return self.gain * _polynomial(self.zeros, "zeros"), _polynomial(self.poles, "poles")


class ZeroPole(_Roots, _Continuous):
    """A transfer function in s, given by its zeros, poles and gain.

    Complex ones come in conjugate pairs.
    """

    poles: Sequence[complex] = (-1 + 2j, -1 - 2j)


class _Coefficients(_Discrete):
    numerator: Numbers = numbers([1.0])
    denominator: Sequence[float] = (1.0, -0.5)
    initial: Numbers = ZERO

    def start(self) -> bt.Array:
        start = super().start()
        if self.initial.size not in (1, len(start), start.size):
            raise BlockError(f"initial needs one value, or one for each of {len(start)} states")
        shape = start.shape if self.initial.size == start.size else (-1, *(1,) * len(self.u.shape))
        return np.broadcast_to(self.initial.reshape(shape), start.shape)


class DiscreteFilter(_Coefficients):
    """An FIR or IIR filter: a ratio of polynomials in 1/z.

    Coefficients begin with that of no delay, as in SciPy's `lfilter`. `initial` holds the states of direct form II,
    newest first. It filters each entry of its input.
    """

    def polynomials(self) -> tuple[Any, Any]:
        rows = np.atleast_2d(self.numerator)
        if not self.denominator or not self.denominator[0]:
            raise ValueError("the denominator's first coefficient must not be 0")
        length = max(rows.shape[1], len(self.denominator))
        below = np.pad(self.denominator, (0, length - len(self.denominator)))
        return np.pad(rows, ((0, 0), (0, length - rows.shape[1]))), below


class DiscreteTransferFunction(_Coefficients):
    """A ratio of polynomials in z.

    Coefficients begin with that of the highest power. `initial` holds the states of direct form II, newest first. It
    filters each entry of its input.
    """

    def polynomials(self) -> tuple[Any, Any]:
        return self.numerator, self.denominator


class DiscreteZeroPole(_Roots, _Discrete):
    """A transfer function in z, given by its zeros, poles and gain.

    Complex ones come in conjugate pairs.
    """

    poles: Sequence[complex] = (0.6 + 0.4j, 0.6 - 0.4j)


class _Matrices(bt.Block):
    a: Numbers
    b: Numbers = ONE
    c: Numbers = ONE
    d: Numbers = ZERO
    initial: Numbers = ZERO

    u = bt.Input(shape=lambda self: (self.matrices[1].shape[1],) if self.matrices[1].shape[1] > 1 else ())
    y = bt.Output()
    x = bt.State(lambda self: np.broadcast_to(self.initial.ravel(), len(self.matrices[0])))

    @functools.cached_property
    def matrices(self) -> tuple[bt.Array, bt.Array, bt.Array, bt.Array]:
        a = np.atleast_2d(self.a)
        n = len(a)
        if a.shape != (n, n) or not a.size:
            raise ValueError(f"a must be a square matrix, and has shape {self.a.shape}")
        b = self.b if self.b.ndim == 2 else self.b.reshape((-1, 1) if n > 1 else (1, -1))
        c = self.c if self.c.ndim == 2 else self.c.reshape((1, -1) if n > 1 else (-1, 1))
        if len(b) != n or c.shape[1] != n or not b.size or not c.size:
            raise ValueError(
                f"with {n} states, b has {n} rows and c {n} columns; their shapes are {b.shape}, {c.shape}"
            )
        shape = len(c), b.shape[1]
        if self.d.size == 1 and not self.d.any():
            return a, b, c, np.zeros(shape)
        if self.d.shape != shape and not (self.d.ndim < 2 and self.d.size == max(shape) and 1 in shape):
            raise ValueError(f"d must be 0 or have shape {shape}, and has {self.d.shape}")
        return a, b, c, self.d.reshape(shape)

    def validate(self) -> None:
        check_finite(self, "a", "b", "c", "d", "initial")
        if self.initial.size not in (1, states := len(self.matrices[0])):
            raise ValueError(f"initial needs one value, or one for each of {states} states")

    def times(self, of_state: bt.Array, of_input: bt.Array) -> list[Any]:
        return [weighted_sum(row, [*self.x, *self.u.flatten()]) for row in np.hstack([of_state, of_input])]

    def step(self) -> None:
        outputs = self.times(*self.matrices[2:])
        self.y = outputs[0] if len(outputs) == 1 else outputs

    def stimulus(self) -> bt.Stimulus:
        return {"u": square()} if self.matrices[1].shape[1] == 1 else {}


class StateSpace(_Matrices):
    """The system dx/dt = a x + b u, y = c x + d u.

    One input or output is a scalar, and several are a vector. Entries that are 0 cost nothing.
    """

    a: Numbers = -ONE

    def derivative(self) -> bt.Rates:
        return {"x": self.times(*self.matrices[:2])}


class DiscreteStateSpace(_Matrices):
    """The system x[k+1] = a x[k] + b u[k], y[k] = c x[k] + d u[k].

    One input or output is a scalar, and several are a vector. Entries that are 0 cost nothing.
    """

    a: Numbers = numbers(0.5)

    def step(self) -> None:
        super().step()
        self.x = self.times(*self.matrices[:2])
