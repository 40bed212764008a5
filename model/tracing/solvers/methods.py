"""Each solver by name: its coefficients, and what it does to a mode."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Modes: TypeAlias = NDArray[np.complex128]


class Row(NamedTuple):
    """Of a Butcher table. Its form sets the order of the operations, which is that of Simulink's generated code."""

    weights: tuple[float, ...]
    divisor: float | None = None  # gives (h / divisor) * (w1 k1 + ...), in place of (h w1) k1 + ...


class Method(NamedTuple):
    title: str
    order: float
    stability_limit: float = math.inf  # a decaying mode grows once step / time constant passes this
    longest_step: float = math.inf  # in time constants, which leaves a margin of stability
    rows: tuple[Row, ...] = ()  # of each stage after the first, and then of the step. A linear method has none

    def growth(self, z: Modes) -> Modes:
        """What one step multiplies a mode by, in place of exp(z)."""
        if not self.rows:
            return np.exp(z) if self is EXACT else (2 + z) / (2 - z)
        series = np.ones_like(z)
        for power in range(len(self.rows), 0, -1):  # with as many stages as its order, it is Taylor's polynomial
            series = 1 + z / power * series
        return series


RK4 = Method(
    "fourth-order Runge-Kutta", 4, 2.785, 2.0, (Row((0.5,)), Row((0, 0.5)), Row((0, 0, 1)), Row((1, 2, 2, 1), 6.0))
)
EXACT = Method("the exact step", math.inf)
METHODS = {
    "euler": Method("Euler's method", 1, 2.0, 1.4, (Row((1,)),)),
    "heun": Method("Heun's method", 2, 2.0, 1.4, (Row((1,)), Row((1, 1), 2.0))),
    "bs3": Method("Bogacki-Shampine", 3, 2.512, 1.7, (Row((0.5,)), Row((0, 0.75)), Row((2 / 9, 1 / 3, 4 / 9)))),
    "rk4": RK4,
    "exact": EXACT,
    "trapezoidal": Method("the trapezoidal rule", 2),
}
