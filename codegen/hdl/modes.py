"""The members of a block's modes, as named constants."""

from collections.abc import Iterable

from bittrue.base.identifiers import Namer, snake_case
from bittrue.codegen.hdl.netlist.circuit import Constant
from bittrue.hw.tops.hdl_names import is_reserved
from bittrue.model.ir.graph import Graph


def mode_constants(graph: Graph, taken: Iterable[str]) -> list[Constant]:
    """Of its ports and its state, as in PHASE_IDLE. They keep clear of the names `taken`."""
    types = [port.type for port in (*graph.inputs, *graph.outputs)]
    types += [*(register.node.type for register in graph.registers), *(memory.type for memory in graph.memories)]
    namer = Namer(is_reserved)
    namer.take(taken)
    return [
        Constant(namer.claim(f"{snake_case(mode.name)}_{snake_case(name)}".upper()), mode.bits, value % 2**mode.bits)
        for mode in dict.fromkeys(types)
        for name, value in mode.members
    ]
