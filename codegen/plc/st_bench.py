"""A function block that checks the exported one, a sample each cycle, so that no watchdog minds."""

import math
from collections.abc import Callable, Iterable

from bittrue.codegen.plc.st_routine import StRoutine, for_loop, if_then
from bittrue.codegen.plc.st_support import Functions, type_name
from bittrue.codegen.plc.st_units import Pou, PouVariable
from bittrue.codegen.printing.module import Module
from bittrue.codegen.printing.printer import bench_header, indented
from bittrue.codegen.printing.vectors import Vectors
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

    def entry(port: Port, prefix: str, type_: Type, values: Iterable[Number]) -> str:
        """The one for this sample and element, in a table of the values."""
        index = "o_sample"
        for axis, length in enumerate(port.shape):
            index = f"({index}) * {length} + v_i{axis}" if axis else f"{index} * {length} + v_i0"
        return routine.entry(Table(prefix + ports[port.name], type_, tuple(values)), index)

    def each_element(some: Iterable[Port], rows: list[list[Number]], use: Callable[..., list[str]]) -> list[str]:
        lines = []
        for port, columns in spans(some):
            counters = [f"v_i{axis}" for axis in range(len(port.shape))]
            routine.variables |= dict.fromkeys(counters, Type.INT)
            element = module.element(f"s_block.{ports[port.name]}", counters)
            body = use(port, element, [value for row in rows for value in row[columns]])
            for counter, length in reversed(list(zip(counters, port.shape, strict=True))):
                body = for_loop(counter, length, body)
            lines += body
        return lines

    def give(port: Port, element: str, values: list[Number]) -> list[str]:
        return [f"{element} := {entry(port, '', port.type, values)};"]

    def check(port: Port, got: str, values: list[Number]) -> list[str]:
        """A PLC may stop at a NaN, so none is made here, and an output is tested for one only where it must be one."""
        nans = list(map(math.isnan, values))
        numbers = (0.0 if is_nan else value for value, is_nan in zip(values, nans, strict=True))
        as_number = if_then(f"NOT ({got} = {entry(port, '', port.type, numbers)})", ["o_done := TRUE;"])
        if not any(nans):
            return as_number
        as_nan = if_then(f"{got} = {got}", ["o_done := TRUE;"])
        expects_nan = entry(port, "nan_", Type.BOOL, nans)
        return [f"IF {expects_nan} THEN", *indented(as_nan), "ELSE", *indented(as_number), "END_IF;"]

    sample = [
        *each_element(graph.inputs, vectors.inputs, give),
        "s_block();",
        *each_element(graph.outputs, vectors.outputs, check),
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
