"""The values that the tunables of a running block have, from one sample to the next."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bittrue.base.errors import InputError
from bittrue.host.stimuli.stimulus import check_names, one_sample
from bittrue.host.stimuli.tuned_values import TunedValues, default_cells
from bittrue.model.definition.block import Block
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ports import Array, spans
from bittrue.model.ir.rows import named_values


class HeldTunables:
    def __init__(self, block: Block, graph: Graph) -> None:
        self._checks = TunedValues(block, graph)
        self._defaults = {port.name: cells for port, cells in default_cells(graph.inputs).items()}
        self._ports = [port for port in graph.inputs if port.tunable]
        self._inputs = [port for port in graph.inputs if not port.tunable]
        self._row = np.concatenate([np.empty(0), *self._defaults.values()])

    @property
    def cells(self) -> dict[str, Array]:
        return {port.name: self._row[columns] for port, columns in spans(self._ports)}

    @property
    def values(self) -> dict[str, Any]:
        return named_values(self._ports, self._row)

    def set(self, given: Mapping[str, Any]) -> None:
        """All of them, or none."""
        self._row = self._checked(given)

    def keep(self, inputs: Array) -> None:
        """From a sample that has run."""
        self._row = inputs[len(inputs) - len(self._row) :].copy()

    def sample(self, given: Mapping[str, Any]) -> Array:
        """A table of one row, with the present value of each tunable that is not given."""
        if not self._ports:
            return one_sample(self._inputs, given)
        check_names(given, [*self._inputs, *self._ports])
        inputs = one_sample(self._inputs, {name: value for name, value in given.items() if name not in self._defaults})
        return np.hstack([inputs, self._checked({name: given[name] for name in given if name in self._defaults})[None]])

    def block_with(self, given: Mapping[str, Any]) -> Block:
        """Not validated yet, since other parameters are about to change too."""
        return self._checks.block_at(self._with(given))

    def carried_to(self, block: Block, graph: Graph, given: Mapping[str, Any]) -> "HeldTunables":
        """For the block with other parameters. A part's tunable follows its default, if they have changed that."""
        other = HeldTunables(block, graph)
        other._row = self._row.copy()
        for port, columns in spans(self._ports):
            if other._defaults[port.name].tobytes() != self._defaults[port.name].tobytes():
                other._row[columns] = other._defaults[port.name]
        other._row = other._with(given)
        other._checks.check(other._row)
        return other

    def _checked(self, given: Mapping[str, Any]) -> Array:
        row = self._with(given)
        if row.tobytes() != self._row.tobytes():
            self._checks.check(row)
        return row

    def _with(self, given: Mapping[str, Any]) -> Array:
        check_names(given, self._ports)
        row = self._row.copy()
        for port, columns in spans(self._ports) if given else ():
            if port.name in given:
                try:
                    row[columns] = one_sample([port], {port.name: given[port.name]})[0]
                except InputError as error:
                    raise InputError(str(error).replace(f"input {port.name}", f"the tunable {port.name}")) from None
        return row
