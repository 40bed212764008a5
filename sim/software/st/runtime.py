"""What the translated program calls: chiefly the rare cases in which a PLC may stop."""

import math
from array import array
from collections.abc import Sequence

from bittrue.sim.software.st import arithmetic
from bittrue.sim.software.st.arithmetic import DINT_MAX, DINT_MIN
from bittrue.sim.software.st.diagnostics import StError, StWarning
from bittrue.sim.software.st.program import Variable


class Runtime:
    """One for each instance that the user makes, shared by the instances inside it."""

    def __init__(self) -> None:
        self.scan = 0
        self.warnings: dict[int, StWarning] = {}

    def namespace(self) -> dict[str, object]:
        """All the names that translated code uses without defining them."""
        methods = (self.invalid, self.unordered, self.by_zero, self.root, self.saturate, self.divide, self.modulo)
        failures = (self.bad_index, self.bad_shift, self.overflow)
        functions = (*methods, *failures, self.trips, arithmetic.wrap, math.sqrt, abs, int, float, list, range)
        return {function.__name__: function for function in functions} | {
            "__builtins__": {},
            # Storing here and reading back is the quickest way to round to binary32.
            "real": memoryview(array("f", [0.0])),
        }

    def invalid(self, line: int, left: float, operator: str, right: float) -> None:
        """Called for each NaN result. One that merely came from an operand traps nowhere."""
        if left == left and right == right and line not in self.warnings:
            self._warn(line, f"invalid operation: {left} {operator} {right} is NaN")

    def unordered(self, line: int) -> None:
        self._warn(line, "comparison with NaN")

    def by_zero(self, line: int, dividend: float, zero: float) -> float:
        self._warn(line, "division by zero")
        return dividend * math.copysign(math.inf, zero)

    def root(self, line: int, radicand: float) -> float:
        """The square root of a negative number or of NaN."""
        if radicand == radicand:
            self._warn(line, f"invalid operation: SQRT({radicand}) is NaN")
        return math.nan

    def saturate(self, line: int, number: float) -> int:
        self._warn(line, f"TRUNC({number}) is outside the range of DINT")
        return DINT_MAX if number > 0 else DINT_MIN if number < 0 else 0

    def divide(self, line: int, dividend: int, divisor: int) -> int:
        return arithmetic.quotient(dividend, divisor) if self._can_divide(line, divisor) else 0

    def modulo(self, line: int, dividend: int, divisor: int) -> int:
        return arithmetic.remainder(dividend, divisor) if self._can_divide(line, divisor) else 0

    def bad_index(self, line: int, index: int, variable: Variable, dimension: int) -> None:
        raise self._error(line, variable.describe_bad_index(index, variable.bounds[dimension]))

    def bad_shift(self, line: int, count: int, bits: int) -> None:
        raise self._error(line, f"a shift by {count} is not portable; shift {bits} bits by 0 to {bits - 1}")

    def overflow(self, line: int, type_name: str) -> None:
        cause = "some PLCs go on with more bits; assign it to a variable first"
        raise self._error(line, f"an overflow of {type_name} inside an expression is not portable, since {cause}")

    def trips(self, line: int, start: int, stop: int, step: int) -> Sequence[int]:
        if step == 0:
            raise self._error(line, "a loop with BY 0 never ends")
        counts = range(start, stop + (1 if step > 0 else -1), step)
        if counts and not DINT_MIN <= counts[-1] + step <= DINT_MAX:
            raise self._error(
                line, "the loop counter overflows after its last trip, so on a PLC the loop may never end"
            )
        return counts

    def _can_divide(self, line: int, divisor: int) -> bool:
        if divisor == 0:
            self._warn(line, "division by zero")
        return divisor != 0

    def _warn(self, line: int, message: str) -> None:
        if line not in self.warnings:
            self.warnings[line] = StWarning(line, self.scan, message)

    def _error(self, line: int, cause: str) -> StError:
        return StError(line, f"{cause} (in scan {self.scan})")
