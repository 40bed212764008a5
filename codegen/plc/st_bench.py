"""A function block that checks the exported one, a sample each cycle, so that no watchdog minds."""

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

    def each_element(some: Iterable[Port], rows: list[list[Number]], use: Callable[..., list[str]]) -> list[str]:
        lines = []
        for port, columns in spans(some):
            table = Table(ports[port.name], port.type, tuple(value for row in rows for value in row[columns]))
            counters, index = [f"v_i{axis}" for axis in range(len(port.shape))], "o_sample"
            for counter, length in zip(counters, port.shape, strict=True):
                index = f"({index} * {length} + {counter})"
                routine.variables[counter] = Type.INT
            element = f"s_block.{ports[port.name]}" + (f"[{', '.join(counters)}]" if counters else "")
            body = use(port, element, routine.entry(table, index[1:-1] if counters else index))
            for counter, length in reversed(list(zip(counters, port.shape, strict=True))):
                body = for_loop(counter, length, body)
            lines += body
        return lines

    def check(port: Port, got: str, expected: str) -> list[str]:
        if port.type is not Type.FLOAT:
            return if_then(f"{got} <> {expected}", ["o_done := TRUE;"])
        routine.variables |= {"v_got": Type.FLOAT, "v_expected": Type.FLOAT}
        differs = "(v_got <> v_expected) AND ((v_got = v_got) OR (v_expected = v_expected))"  # and not both NaN
        return [f"v_got := {got};", f"v_expected := {expected};", *if_then(differs, ["o_done := TRUE;"])]

    sample = [
        *each_element(graph.inputs, vectors.inputs, lambda _, element, value: [f"{element} := {value};"]),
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
    description = bench_header(graph, len(vectors), _USAGE.format(name=name))
    return [*functions.units, Pou(name, None, description, sections, if_then("NOT o_done", sample))]
