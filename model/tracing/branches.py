"""Code that counts only where a condition holds. Every branch runs, and selects then join what they assigned."""

from collections.abc import Callable, Iterable

from bittrue.model.signals.primitives import where
from bittrue.model.signals.signal import Signal, as_python_int, is_python_int
from bittrue.model.tracing.sample import Gate, Sample, StateCell, both

Branch = Callable[[], None]
_Values = dict[StateCell | str, Signal]  # of states, and of outputs by name


class Branches:
    def __init__(
        self,
        sample: Sample,
        cells: list[StateCell],
        ports: dict[str, Signal],
        outputs: list[str],
        last_value: Callable[[str, Signal], Signal],
    ) -> None:
        """`last_value` gives an output that a branch leaves unassigned. It takes the value from another branch."""
        self.cells = cells  # that branches may assign
        self.depth = 0
        self._sample, self._ports, self._last_value, self._outputs = sample, ports, last_value, outputs

    def first_of(self, cases: Iterable[tuple[Signal, Branch]], otherwise: Branch) -> None:
        """Like `if`, `elif` and `else`. Each case is drawn where those before it have failed."""
        sample, outer = self._sample, self._sample.gate
        taken = []
        self.depth += 1
        for condition, branch in cases:
            before, reached = self._values(), sample.gate.enable
            self._restore(_own_arrays(before))
            sample.gate = Gate(both(reached, condition), outer.reset)
            branch()
            taken.append((condition, self._values()))
            self._restore(before)
            sample.gate = Gate(both(reached, ~condition), outer.reset)
        self._restore(_own_arrays(self._values()))
        otherwise()
        self.depth -= 1
        sample.gate, joined = outer, self._values()
        for condition, values in reversed(taken):
            joined = {key: self._joined(key, condition, values, joined) for key in values | joined}
        self._restore(joined)

    def _values(self) -> _Values:
        values: _Values = {cell: cell.value for cell in self.cells}
        return values | {name: self._ports[name] for name in self._outputs if name in self._ports}

    def _restore(self, values: _Values) -> None:
        for cell in self.cells:
            cell.value = values[cell]
        for name in self._outputs:
            if name in values:
                self._ports[name] = values[name]
            else:
                self._ports.pop(name, None)

    def _joined(self, key: StateCell | str, condition: Signal, if_true: _Values, if_false: _Values) -> Signal:
        a, b = if_true.get(key), if_false.get(key)
        if a is None or b is None:
            assert isinstance(key, str)
            last = self._last_value(key, (if_true | if_false)[key])
            a, b = last if a is None else a, last if b is None else b
        return a if a is b else as_python_int(where(condition, a, b), is_python_int(a) and is_python_int(b))


def _own_arrays(values: _Values) -> _Values:
    """A branch may change an array in place."""
    return {key: value.copy() if value.shape else value for key, value in values.items()}
