"""The legs that execute emitted source code."""

import functools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bittrue.base.errors import InputError, unknown
from bittrue.codegen.plc.st import StructuredText
from bittrue.codegen.printing.vectors import InputRows, output_cells, row_length
from bittrue.codegen.software.python import Arguments, Python
from bittrue.codegen.targets import MODULES
from bittrue.host.legs.base import Leg, LegOutputs
from bittrue.host.setup.job import Change, Inputs, TracedBlock
from bittrue.model.ir.ops import Number
from bittrue.model.passes.snapshot import resumed
from bittrue.sim.software.driven import Driven
from bittrue.sim.software.matiec import matiec_program
from bittrue.sim.software.toolchains import TOOLCHAINS, Launch

SOFTWARE = ("python", *TOOLCHAINS, "st")


class PythonLeg(Leg):
    def __init__(self, traced: TracedBlock) -> None:
        super().__init__(traced)
        namespace: dict[str, Any] = {"__name__": "generated"}
        module = Python(self._graph)
        exec(compile(module.source(), f"<{self._graph.name} in Python>", "exec"), namespace)
        self._instance = namespace[module.class_name]()
        self._arguments = Arguments(module)

    def run(self, inputs: Inputs) -> LegOutputs:
        return self._each_sample(self._step, inputs.floats)

    def reset(self) -> None:
        self._instance.reset()

    def _step(self, row: list[Any]) -> list[Number]:
        changes, arguments = self._arguments(row)
        if changes:
            self._instance.tune(**changes)
        outputs = self._instance.step(*arguments)
        flat: list[Any] = []
        for port in self._graph.outputs:
            elements = [outputs[port.name]]
            for _ in port.shape:
                elements = [element for inner in elements for element in inner]
            flat += elements
        return flat


class StLeg(Leg):
    def __init__(self, traced: TracedBlock) -> None:
        from bittrue.sim.software.st.machine import compile_st  # its parser is slow to load

        super().__init__(traced)
        module = StructuredText(self._graph)
        self._text = module.source()
        self._instance = compile_st(self._text).instantiate(module.class_name)
        self._has_reset, self._resets = bool(module.reset_input), False

    def run(self, inputs: Inputs) -> LegOutputs:
        return self._each_sample(self._scan, inputs.floats)

    def reset(self) -> None:
        self._resets = True

    def _scan(self, row: list[Number]) -> list[Number]:
        resets, self._resets = self._resets, False
        return self._instance.scan([*row, resets] if self._has_reset else row)

    def warnings(self) -> list[str]:
        lines = self._text.split("\n")
        found = [f"st: {warning}: {lines[warning.line - 1].strip()}" for warning in self._instance.warnings]
        return found[:3] + ([f"st: {len(found) - 3} more lines would stop a PLC"] if len(found) > 3 else [])


class ProcessLeg(Leg):
    """`build` makes the program, given the folder that it will run in."""

    def __init__(self, traced: TracedBlock, title: str, build: Callable[[Path], Launch]) -> None:
        super().__init__(traced)
        self._rows = InputRows(self._graph)
        self._folder = tempfile.TemporaryDirectory(prefix="bittrue-")
        try:
            command, self._how = build(folder := Path(self._folder.name))
            self._driven = Driven(f"the {title} program", command, folder, row_length(self._graph.outputs))
        except BaseException:
            self._folder.cleanup()
            raise

    def run(self, inputs: Inputs) -> LegOutputs:
        return LegOutputs(output_cells(self._graph.outputs, self._driven.run(self._rows(inputs.floats))))

    def reset(self) -> None:
        self._driven.reset()

    def facts(self) -> dict[str, Any]:
        return {"how": self._how}

    def close(self) -> None:
        self._driven.close()
        self._folder.cleanup()


class ReopeningLeg(Leg):
    """At each change it opens the leg anew, on code that starts from the state which the change brings."""

    def __init__(self, traced: TracedBlock, open_leg: Callable[[TracedBlock], Leg]) -> None:
        super().__init__(traced)
        self._open, self._opened_for = open_leg, traced
        self._leg = open_leg(traced)
        self._earlier_warnings: list[str] = []

    def run(self, inputs: Inputs) -> LegOutputs:
        return self._leg.run(inputs)

    def change(self, change: Change) -> None:
        traced, filling = change.traced, 0
        if change.start is None and traced is self._opened_for:
            return self._leg.reset()
        if change.start is not None:
            graph, filling = resumed(traced.graph, change.start)
            traced = traced.with_graph(graph)
        leg = self._open(traced)
        if filling:
            leg.run(Inputs.of(traced.graph, np.zeros((filling, len(traced.graph.arguments))), through_ports=False))
        self._earlier_warnings = self.warnings()
        self._leg.close()
        self._leg, self._traced, self._opened_for = leg, change.traced, traced

    def warnings(self) -> list[str]:
        return list(dict.fromkeys([*self._earlier_warnings, *self._leg.warnings()]))

    def facts(self) -> dict[str, Any]:
        return self._leg.facts()

    def close(self) -> None:
        self._leg.close()


def software_leg(target: str, plc: str | None, traced: TracedBlock) -> Leg:
    """`plc` names a compiler for the Structured Text, which is otherwise interpreted."""
    if target == "python":
        return PythonLeg(traced)
    if target in TOOLCHAINS:
        module = MODULES[target](traced.graph)
        return ProcessLeg(traced, target, functools.partial(TOOLCHAINS[target], module.sources() | module.driver()))
    if plc is None:
        return StLeg(traced)
    if plc != "matiec":
        raise InputError(unknown("PLC compiler", str(plc), ["matiec"]))
    st = StructuredText(traced.graph)
    return ProcessLeg(traced, plc, lambda _: matiec_program(st.source(), st.driver()["driver.c"]))
