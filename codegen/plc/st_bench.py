"""A function block that checks the exported one, a sample each cycle, so that no watchdog minds."""

import functools
import math
from collections.abc import Callable, Iterable

from bittrue.codegen.plc.st_routine import StRoutine, each_element, if_then
from bittrue.codegen.plc.st_support import Functions, type_name
from bittrue.codegen.plc.st_units import Pou, PouVariable
from bittrue.codegen.printing.module import Module
from bittrue.codegen.printing.printer import bench_header, indented
from bittrue.codegen.printing.vectors import Vectors, defaults
from bittrue.model.ir.graph import Table
from bittrue.model.ir.ops import Number, Type
from bittrue.model.ir.ports import Port, spans

_USAGE = """\
Declare an instance of {name}, and call it in every cycle until o_done. Then o_passed gives the verdict,
and o_sample the sample that differed. Structured Text cannot read the sign of a zero, so that is not compared."""


def bench_units(module: Module, vectors: Vectors) -> list[Pou]:
    graph, name, ports = module.graph, f"{module.class_name}_Test", module.ports
    functions = Functions(f"{graph.name[:24]}_Test", graph.fmt)
    routine = StRoutine(module, {}, functions)

    def entry(port: Port, counters: list[str], prefix: str, type_: Type, values: Iterable[Number]) -> str:
        """The one for this sample and element, in a table of the values."""
        index = "o_sample"
        for axis, (counter, length) in enumerate(zip(counters, port.shape, strict=True)):
            index = f"{f'({index})' if axis else index} * {length} + {counter}"
        return routine.entry(Table(prefix + ports[port.name], module.held_in(type_), tuple(values)), index)

    def each_port(some: Iterable[Port], rows: list[list[Number]], use: Callable[..., list[str]]) -> list[str]:
        lines = []
        for port, columns in spans(some):
            values = [value for row in rows for value in row[columns]]
            if not port.tunable or repr(values) != repr(defaults(port, graph.fmt) * len(rows)):
                lines += each_element(routine, port.shape, functools.partial(use, port, values))
        return lines

    def element(port: Port, counters: list[str]) -> str:
        return module.element(f"s_block.{ports[port.name]}", counters)

    def give(port: Port, values: list[Number], counters: list[str]) -> list[str]:
        return [f"{element(port, counters)} := {entry(port, counters, '', port.type, values)};"]

    def check(port: Port, values: list[Number], counters: list[str]) -> list[str]:
        """A PLC may stop at a NaN, so none is made here, and an output is tested for one only where it must be one."""
        got, nans = element(port, counters), list(map(math.isnan, values))
        numbers = (0.0 if is_nan else value for value, is_nan in zip(values, nans, strict=True))
        as_number = if_then(f"NOT ({got} = {entry(port, counters, '', port.type, numbers)})", ["o_done := TRUE;"])
        if not any(nans):
            return as_number
        as_nan = if_then(f"{got} = {got}", ["o_done := TRUE;"])
        expects_nan = entry(port, counters, "nan_", Type.BOOL, nans)
        return [f"IF {expects_nan} THEN", *indented(as_nan), "ELSE", *indented(as_number), "END_IF;"]

    sample = [
        *each_port(graph.inputs, vectors.inputs, give),
        "s_block();",
        *each_port(graph.outputs, vectors.outputs, check),
        "IF NOT o_done THEN",
        *indented(["o_sample := o_sample + 1;", f"o_passed := o_sample = {len(vectors)};", "o_done := o_passed;"]),
        "END_IF;",
    ]
    verdicts = {"o_done": Type.BOOL, "o_passed": Type.BOOL, "o_sample": Type.INT}
    sections = {
        "VAR_OUTPUT": [PouVariable(verdict, type_name(type_, graph.fmt)) for verdict, type_ in verdicts.items()],
        "VAR CONSTANT": routine.constants,
        "VAR": [PouVariable("s_block", module.class_name)],
        "VAR_TEMP": routine.temporaries(),
    }
    usage = _USAGE.format(name=name)
    if any(math.isnan(value) for row in vectors.rows() for value in row):
        usage += "\nThe samples hold NaN, so turn the task's floating-point exceptions off."
    description = bench_header(graph, len(vectors), usage)
    return [*functions.units, Pou(name, None, description, sections, if_then("NOT o_done", sample))]
