"""Blocks that compute a function of their inputs."""

import functools
from collections.abc import Sequence
from typing import Literal

import numpy as np

import bittrue.model.language as bt
from bittrue.base.errors import BlockError
from bittrue.blocks.common import ONE, ZERO, Combining, Numbers, alike, signal, wave, waves
from bittrue.matlab import functions


class Elementwise(bt.Block):
    """The ports of a block with one input of any shape."""

    u = signal()
    y = bt.Output()

    def stimulus(self) -> bt.Stimulus:
        return {"u": wave(2.0)}


class Gain(Elementwise):
    """The input times a constant.

    Args:
        gain: A number, a vector or a matrix.
        multiplication: Entry by entry, or the matrix product `gain @ u` or `u @ gain`.
    """

    gain: Numbers = ONE
    multiplication: Literal["elementwise", "gain@u", "u@gain"] = "elementwise"

    u = signal(shape=lambda self: self.width())

    def width(self) -> tuple[int, ...]:
        if self.multiplication == "elementwise" or self.gain.size == 1:
            return ()
        length = self.gain.shape[-1 if self.multiplication == "gain@u" else 0]
        return (length,) if length > 1 else ()

    def step(self) -> None:
        if self.multiplication == "elementwise":
            gain, u = alike(self.gain, self.u)
            self.y = gain * u
        elif self.u.size == 1 and self.width() and self.gain.ndim > 1:
            raise BlockError(f"a gain of shape {self.gain.shape} needs {self.width()[0]} entries, and is given one")
        else:
            pair = bt.array(self.gain), self.u
            product = functions.matrix_product(*(pair if self.multiplication == "gain@u" else pair[::-1]))
            self.y = product.ravel() if product.shape and not self.u.shape else product

    def stimulus(self) -> bt.Stimulus:
        return {} if self.width() else super().stimulus()


def _check_symbols(name: str, text: str, allowed: str) -> None:
    if not text or set(text) - set(allowed):
        raise ValueError(f"{name} is a {allowed[0]} or {allowed[1]} for each input, as in {allowed!r}, not {text!r}")


class Sum(bt.Block):
    """Adds and subtracts its inputs, left to right.

    With one input, it sums that input's entries.

    Args:
        signs: A + or - for each input.
    """

    signs: str = "++"

    u = bt.Numbered(signal(), lambda self: len(self.signs))
    y = bt.Output()

    def validate(self) -> None:
        _check_symbols("signs", self.signs, "+-")

    def step(self) -> None:
        first, *rest = alike(*self.u) if len(self.signs) > 1 else [self.u[0].T.sum()]
        total = first if self.signs[0] == "+" else -first
        for sign, term in zip(self.signs[1:], rest, strict=True):
            total = total + term if sign == "+" else total - term
        self.y = total

    def stimulus(self) -> bt.Stimulus:
        return waves(len(self.signs))


class Product(bt.Block):
    """Multiplies and divides its inputs, left to right.

    With one input, it multiplies that input's entries.

    Args:
        operations: A * or / for each input.
        matrix: The products are those of matrices, and / takes the inverse.
    """

    operations: str = "**"
    matrix: bool = False

    u = bt.Numbered(signal(), lambda self: len(self.operations))
    y = bt.Output()

    def validate(self) -> None:
        _check_symbols("operations", self.operations, "*/")

    def step(self) -> None:
        if self.matrix:
            pairs = zip(self.operations, self.u, strict=True)
            factors = (factor if operation == "*" else functions.inverse(factor) for operation, factor in pairs)
            self.y = functools.reduce(functions.matrix_product, factors)
            return
        first, *rest = alike(*self.u) if len(self.operations) > 1 else [self.u[0].T.prod()]
        product = first if self.operations[0] == "*" else 1.0 / first
        for operation, factor in zip(self.operations[1:], rest, strict=True):
            product = product * factor if operation == "*" else product / factor
        self.y = product

    def stimulus(self) -> bt.Stimulus:
        return waves(len(self.operations), 2.0 if "/" in self.operations else 0.0)


class DotProduct(bt.Block):
    """The sum of the products of two inputs' entries."""

    u1 = signal(shape=3)
    u2 = signal(shape=3)
    y = bt.Output()

    def step(self) -> None:
        left, right = alike(self.u1, self.u2)
        self.y = (left * right).T.sum()


class Bias(Elementwise):
    """The input plus a constant.

    Args:
        bias: What it adds.
    """

    bias: Numbers = ZERO

    def step(self) -> None:
        u, bias = alike(self.u, self.bias)
        self.y = u + bias


class Abs(Elementwise):
    """The absolute value."""

    def step(self) -> None:
        self.y = abs(self.u)


class Sign(Elementwise):
    """1 above zero, -1 below, and 0 at zero."""

    def step(self) -> None:
        self.y = bt.sign(self.u)


class MinMax(Combining):
    """The least or the greatest of its inputs.

    With one input, it picks among that input's entries. A NaN is passed over unless all are NaN, and the run is not ok.

    Args:
        function: Which of the two it gives.
        inputs: How many inputs it has.
    """

    function: Literal["min", "max"] = "min"
    inputs: int = 2

    def step(self) -> None:
        candidates = alike(*self.u) if self.inputs > 1 else self.u[0].flatten()
        self.y = functools.reduce(functions.EXTREMES[self.function], candidates)


class _Function(Elementwise):
    v = signal("the second argument", when=lambda self: self.function in functions.OF_TWO)

    def step(self) -> None:
        function = (functions.MATH | functions.TRIGONOMETRY)[self.function]
        self.y = function(*alike(self.u, self.v)) if self.function in functions.OF_TWO else function(self.u)

    def stimulus(self) -> bt.Stimulus:
        middle = 1.0 if self.function in functions.MATH else 2.0 if self.function == "acosh" else 0.0
        second = {"v": wave(0.5, 2.0, offset=1.0)} if self.function in functions.OF_TWO else {}
        return {"u": wave(0.9, offset=middle), **second}


class MathFunction(_Function):
    """An exponential, a logarithm, a power, a root or a remainder.

    Args:
        function: `pow`, `signed_pow`, `hypot`, `mod` and `rem` take a second input. `mod` has the sign of v, and `rem`
            that of u. `signed_pow` and `signed_sqrt` mirror a negative u where the plain function gives NaN.
    """

    function: Literal[
        "exp", "log", "log10", "pow10", "square", "sqrt", "signed_sqrt", "reciprocal_sqrt", "reciprocal",
        "pow", "signed_pow", "hypot", "mod", "rem",
    ] = "exp"  # fmt: skip


class Trigonometry(_Function):
    """A trigonometric or hyperbolic function, in radians.

    Args:
        function: `atan2` takes a second input, and is the angle of the point (v, u).
    """

    function: Literal[
        "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"
    ] = "sin"


class Rounding(Elementwise):
    """Rounds to a whole number.

    Args:
        function: `round` takes a half away from zero, and `fix` rounds toward zero.
    """

    function: Literal["floor", "ceil", "round", "fix"] = "floor"

    def step(self) -> None:
        self.y = functions.ROUNDING[self.function](self.u)


class Polynomial(Elementwise):
    """A polynomial of the input, by Horner's rule.

    Args:
        coefficients: That of the highest power first.
    """

    coefficients: Sequence[float] = (1.0, 0.0, -1.0)

    def validate(self) -> None:
        if not self.coefficients:
            raise ValueError("coefficients must not be empty")

    def step(self) -> None:
        value = bt.array(np.broadcast_to(self.coefficients[0], self.u.shape))
        for coefficient in self.coefficients[1:]:
            value = value * self.u + coefficient
        self.y = value
