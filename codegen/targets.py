"""The code targets, and the files that each one makes."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from bittrue.codegen.hdl.languages import SUFFIXES
from bittrue.codegen.plc.st import StructuredText
from bittrue.codegen.printing.module import Files, Module
from bittrue.codegen.printing.vectors import Vectors
from bittrue.codegen.software.c import C
from bittrue.codegen.software.cpp import Cpp
from bittrue.codegen.software.java import Java
from bittrue.codegen.software.matlab import Matlab
from bittrue.codegen.software.python import Python
from bittrue.codegen.software.rust import Rust
from bittrue.model.ir.graph import Graph

if TYPE_CHECKING:
    from bittrue.hw.design import Design

MODULES: dict[str, type[Module]] = {
    "python": Python,
    "c": C,
    "cpp": Cpp,
    "rust": Rust,
    "java": Java,
    "matlab": Matlab,
    "st": StructuredText,
}


def _module_files(language: type[Module], graph: Graph, vectors: Vectors) -> Files:
    module = language(graph)
    return module.sources() | module.bench(vectors)


def _hdl_files(language: str, graph: Graph, vectors: Vectors, design: "Design") -> Files:
    from bittrue.codegen.hdl.files import hdl_files  # Amaranth is slow to load

    return hdl_files(graph, language, vectors.samples, design)


# Each takes the graph and the vectors of its test bench; the HDLs also take a core.
TARGETS: dict[str, Callable[..., Files]] = {
    **{name: functools.partial(_module_files, language) for name, language in MODULES.items()},
    **{name: functools.partial(_hdl_files, name) for name in SUFFIXES},
}
