"""A system that is being exported: its blocks, lines and layout."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bittrue.codegen.printing.printer import one_line
from bittrue.simulink.files.defaults import DEFAULTS
from bittrue.simulink.files.document import Box, Line, Names, System


class Pin(NamedTuple):
    box: Box
    port: str = "1"


def literal(value: Any) -> str:
    """As a parameter's text, which reads back exactly."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "on" if value else "off"
    array = np.asarray(value)
    if array.ndim > 2:
        return f"reshape({literal(array.ravel('F'))}, {literal(array.shape)})"
    if array.ndim:
        return f"[{'; '.join(' '.join(map(literal, row.tolist())) for row in np.atleast_2d(array))}]"
    number = array.item()
    if isinstance(number, complex):
        return literal(number.real) + (f"{number.imag:+}i" if number.imag else "")
    return repr(number + 0).removesuffix(".0") if number else "-0" if np.signbit(number) else "0"


class Drawing:
    def __init__(self) -> None:
        self.system = System()
        self._names = Names()
        self._replacements: dict[Pin, Pin] = {}

    def add(self, kind: str, name: str, *inputs: Pin, **parameters: Any) -> Box:
        """`kind` is a block type, or a library's path. What `parameters` leave out is written too, at its default."""
        link = {"SourceBlock": kind} if "/" in kind else {}
        texts = DEFAULTS.get(kind.rpartition("/")[2], {}) | {key: literal(value) for key, value in parameters.items()}
        box = Box("Reference" if link else kind, self._names.claim(one_line(name)), link | texts)
        self.system.boxes.append(box)
        for k, source in enumerate(inputs):
            self.join(source, Pin(box, str(k + 1)))
        return box

    def through(self, kind: str, name: str, *inputs: Pin, **parameters: Any) -> Pin:
        return Pin(self.add(kind, name, *inputs, **parameters))

    def join(self, source: Pin, destination: Pin) -> None:
        self.system.lines.append(Line(*source, *destination))

    def placeholder(self) -> Pin:
        """Stands for a source that is not drawn yet."""
        return Pin(Box("", ""))

    def replace(self, placeholder: Pin, source: Pin) -> None:
        self._replacements[placeholder] = source

    def finish(self) -> System:
        def real(pin: Pin) -> Pin:
            while pin in self._replacements:
                pin = self._replacements[pin]
            return pin

        self.system.lines = [Line(*real(Pin(*line[:2])), line.destination, line.input) for line in self.system.lines]
        _lay_out(self.system)
        return self.system


def pins(box: Box, count: int) -> list[Pin]:
    return [Pin(box, str(k + 1)) for k in range(count)]


def _lay_out(system: System) -> None:
    """Each block stands one column to the right of the first that feeds it, and the outputs last."""
    readers: dict[Box, list[Box]] = defaultdict(list)
    ports: dict[Box, set[tuple[str, str]]] = defaultdict(set)
    for line in system.lines:
        readers[line.source].append(line.destination)
        ports[line.destination].add(("in", line.input))
        ports[line.source].add(("out", line.output))
    column: dict[Box, int] = {}
    unfed = [box for box in system.boxes if not any(side == "in" for side, _ in ports[box])]
    for starts in (unfed, *([box] for box in system.boxes)):
        wave: Sequence[Box] = [box for box in starts if box not in column]
        depth = 0
        while wave:
            column |= dict.fromkeys(wave, depth)
            wave = list(dict.fromkeys(reader for box in wave for reader in readers[box] if reader not in column))
            depth += 1
    last = max(column.values(), default=0)
    filled: dict[int, int] = defaultdict(lambda: 40)
    for box in system.boxes:
        place = last if box.type == "Outport" else column[box]
        busiest = max(sum(side == wanted for side, _ in ports[box]) for wanted in ("in", "out"))
        width, height = (30, 14) if box.type in ("Inport", "Outport") else (70, min(20 * max(busiest, 2), 400))
        # Simulink's canvas ends at 32,767.
        left, top = 40 + 150 * (place % 200), filled[place % 200] % 32_000
        box.parameters["Position"] = f"[{left}, {top}, {left + width}, {top + height}]"
        filled[place % 200] += height + 40
