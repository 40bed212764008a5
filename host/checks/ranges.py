"""Finds values that their ports cannot hold."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from bittrue.host.results.findings import OutOfRange
from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import Array, Flags, Port, spans

_CAUSES = ("saturated", "nan", "range")


class RangeWatch:
    """Takes a run's samples in order, as they are before any conversion."""

    def __init__(self, ports: Sequence[Port], direction: str, fmt: FloatFormat, *, through_ports: bool) -> None:
        self._ports = [
            (port if through_ports or port.raw else dataclasses.replace(port, fixed=None), columns, port.format)
            for port, columns in spans(ports)
        ]
        self._direction, self._fmt = direction, fmt
        self._seen = 0
        self._found: dict[tuple[str, str], OutOfRange] = {}
        self._extremes: dict[str, Array] = {}

    def add(self, rows: Array) -> None:
        for port, columns, format_ in self._ports:
            values = rows[:, columns]
            if port.fixed:
                if (saturated := port.fixed.encode(values)[1]).any():
                    beyond = np.concatenate([values[saturated], self._extremes.get(port.name, [])])
                    self._extremes[port.name] = extremes = np.array([beyond.min(), beyond.max()])
                    wider = str(port.fixed.widened_for(extremes) or "float")
                    self._note(port, "saturated", saturated, values, format_, None if port.raw else wider)
            elif self._direction == "input" and port.type is Type.FLOAT:
                overflows = np.isinf(self._fmt.round(values)) & np.isfinite(values)
                self._note(port, "saturated", overflows, values, self._fmt.name, "binary64")
            if port.range:
                (low, high), numbers = port.range, port.values(values)
                self._note(port, "range", (numbers < low) | (numbers > high), numbers, f"{low:g} to {high:g}", None)
            if port.fixed or (self._direction == "output" and port.real):
                self._note(port, "nan", np.isnan(values), values, format_, None)
        self._seen += len(rows)

    @property
    def problems(self) -> list[OutOfRange]:
        keys = [(port.name, cause) for port, _, _ in self._ports for cause in _CAUSES]
        return [self._found[key] for key in keys if key in self._found]

    def _note(self, port: Port, cause: str, where: Flags, values: Array, format_: str, wider: str | None) -> None:
        if not where.any():
            return
        sample, column = divmod(int(where.argmax()), port.size)
        value = float(values[sample, column])
        first = OutOfRange(port.name, self._direction, cause, self._seen + sample, 0, value, format_, wider)
        known = self._found.get((port.name, cause), first)
        count = known.samples + int(where.any(axis=1).sum())
        self._found[port.name, cause] = dataclasses.replace(known, samples=count, suggested_format=wider)
