"""A block written in MATLAB's language."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

import bittrue.model.language as bt
from bittrue.base.errors import BlockError
from bittrue.blocks.common import signal, waves
from bittrue.matlab import values
from bittrue.matlab.interpreter import Frame, bounded, free_names
from bittrue.matlab.lexer import MatlabError
from bittrue.matlab.parser import FunctionDefinition, Tree, assigned_in, parse_program


def _is_setting_up(statement: Tree) -> bool:
    return statement.kind == "if" and statement.children[0].root == "isempty"


class MatlabFunction(bt.Block):
    """A function in the arithmetic subset of MATLAB's language, traced like any block.

    Its `persistent` variables are state. An `if` may test a signal, and loops are unrolled. A vector comes in as a
    column.

    Args:
        code: Its first function is the block. The arguments are u1, u2 and so on, and the results y1, y2 and so on.
        constants: Values by name. An argument that is named here is no input.
        flatten: A result that is a row or a column goes out as a vector.
    """

    code: str = "function y = f(u)\nif u > 0\n    y = u^2;\nelse\n    y = u / 4;\nend"
    constants: Mapping[str, Any] | None = None
    flatten: bool = True

    u = bt.Numbered(signal(), lambda self: len(self.arguments))
    y = bt.Numbered(bt.Output(), lambda self: len(self.main.outputs))
    kept = bt.State(lambda self: np.zeros(self.kept_size()), when=lambda self: bool(self.main.persistent))
    started = bt.State(False, when=lambda self: bool(self.main.persistent))

    @property
    def functions(self) -> dict[str, FunctionDefinition]:
        return parse_program(self.code).functions

    @property
    def main(self) -> FunctionDefinition:
        return next(iter(self.functions.values()))

    @property
    def arguments(self) -> list[str]:
        return [name for name in self.main.inputs if name not in (self.constants or {})]

    def validate(self) -> None:
        with self.located():
            if not self.functions or parse_program(self.code).script.children or not self.main.outputs:
                raise MatlabError("the code must be a function that has a result")
            if unknown := [name for name in free_names(self.functions) if name not in (self.constants or {})]:
                raise MatlabError(f"it uses {', '.join(unknown)}, which bittrue does not have")
            for helper in list(self.functions.values())[1:]:
                later = helper.body._replace(children=tuple(s for s in helper.body.children if not _is_setting_up(s)))
                if changing := set(helper.persistent) & set(assigned_in(later)):
                    raise MatlabError(
                        f"only the first function can keep state, and {helper.name} keeps {min(changing)}"
                    )

    @contextlib.contextmanager
    def located(self) -> Iterator[None]:
        try:
            with bounded():
                yield
        except MatlabError as error:
            place = f" (line {error.line} of its code)" if error.line else ""
            raise BlockError(f"{error}{place}") from None

    def call(self, inputs: Sequence[bt.Signal], kept: Mapping[str, values.Value]) -> tuple[list[Any], dict[str, Any]]:
        """The results, and the persistent variables that it leaves."""
        constants = {name: values.from_python(value) for name, value in (self.constants or {}).items()}
        given = constants | dict(zip(self.arguments, map(values.from_signal, inputs), strict=True))
        frame = Frame(constants, self.functions)
        frame.kept = dict(kept)
        with self.located():
            results = frame.call(self.main, [given[name] for name in self.main.inputs], len(self.main.outputs))
            left = {name: frame.value(Tree("name", name, (), 0)) for name in self.main.persistent}
            if not all(values.numeric(value).size for value in (*results, *left.values())):
                raise MatlabError("a result or a persistent variable is empty")
            if any(value.dtype.kind == "c" for value in results):
                raise MatlabError("a result is complex")
        return results, left

    def kept_size(self) -> int:
        try:
            return sum(value.size for value in self.call([bt.zeros(u.shape) for u in self.u], {})[1].values())
        except BlockError:
            return 1  # the inputs' shapes may not be known yet; if they are, step() meets the same error

    def step(self) -> None:
        results, left = self.call(self.u, {})
        outputs = list(map(values.to_signal, results))
        if left:
            entries = iter(self.kept)
            kept = {name: values.packed([next(entries) for _ in v.flat], v.shape) for name, v in left.items()}
            later_results, later = self.call(self.u, kept)
            if [v.shape for v in (*results, *left.values())] != [v.shape for v in (*later_results, *later.values())]:
                raise BlockError("a result or a persistent variable changes its size after the first sample")
            pairs = zip(later_results, outputs, strict=True)
            outputs = [bt.where(self.started, values.to_signal(result), first) for result, first in pairs]
            sides = ([entry for value in side.values() for entry in value.flat] for side in (later, left))
            self.kept, self.started = bt.where(self.started, *map(bt.array, sides)), True
        self.y = [
            y.reshape(()) if y.size == 1 else y.ravel() if self.flatten and y.size == max(y.shape) else y
            for y in outputs
        ]

    def stimulus(self) -> bt.Stimulus:
        return waves(len(self.arguments))
