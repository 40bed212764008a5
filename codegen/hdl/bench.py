"""The self-checking test bench, in plain HDL, with its samples and the bit-true model's answers written in."""

import numpy as np

from bittrue.codegen.hdl import verilog, vhdl
from bittrue.codegen.hdl.interface import Interface
from bittrue.codegen.hdl.text import code, packed
from bittrue.codegen.printing.templating import render
from bittrue.codegen.printing.vectors import Vectors
from bittrue.hw.tops.parallel_top import default_words
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ports import Array, Encoded, Words
from bittrue.model.ir.rows import cell_rows, decode_rows, encode_rows

_CYCLES = 30_000  # a few seconds in Icarus or GHDL
_WORDS = 20_000
_FEWEST_SAMPLES = 2  # so that the state counts


def brief_length(top: Interface) -> int:
    """The most samples of a bench that compiles and runs in seconds."""
    words = len(top.graph.arguments) + len(top.graph.results) + 2 * len(top.outputs)
    return max(min(_CYCLES // top.latency, _WORDS // words), _FEWEST_SAMPLES)


def bench_words(graph: Graph, samples: Array) -> tuple[Words, Encoded]:
    """The words that go into a top, and those that must come out."""
    given = encode_rows(graph.inputs, samples, graph.fmt).words
    answers = Vectors(graph, decode_rows(graph.inputs, given, graph.fmt, into=graph.fmt)).outputs
    return given, encode_rows(graph.outputs, cell_rows(graph.outputs, answers), graph.fmt)


def _retuned(top: Interface, given: Words) -> Words:
    defaults = np.concatenate([default_words(bus.port, top.graph.fmt) for bus in top.inputs if bus.port.tunable])
    rows = np.vstack([defaults, given[:, -len(defaults) :]])
    return np.array((rows[1:] != rows[:-1]).any(axis=1), np.uint64)


class Bench:
    """It has two tables of words, with a row for each sample: the inputs' elements; each output's, and its flags.

    With tunables, a last column of the first says whether they differ from the sample before, or from their defaults.
    """

    def __init__(self, top: Interface, samples: Array) -> None:
        self._top = top
        self.name = f"{top.name}_tb"
        self._given, wanted = bench_words(top.graph, samples)
        if top.strobes:
            self._given = np.column_stack([self._given, _retuned(top, self._given)])
        self._wanted = np.hstack([wanted.words, wanted.saturated, wanted.nan]).astype(np.uint64)

    @property
    def description(self) -> str:
        return (
            f"A self-checking bench for {self._top.name}. It runs {len(self._given)} samples from reset, and compares "
            "every output, every flag and the latency with the bit-true model. All NaNs count as equal. "
            "It prints PASSED; or each difference and FAILED, and then stops with an error."
        )

    def verilog(self, *, system: bool) -> str:
        def table(name: str, rows: list[list[int]]) -> list[str]:
            cells = (
                [f"{name}[{k * len(row) + n}] = 64'h{x:x};" for n, x in enumerate(row)] for k, row in enumerate(rows)
            )
            return [line for row in cells for line in packed(row)]

        return self._render(
            "bench.v",
            given=table("given", self._given.tolist()),
            wanted=table("wanted", self._wanted.tolist()),
            instance=verilog.instance(self._top.name, "dut", self._top.prefixed_names()),
            declared=verilog.declared,
            reg="logic" if system else "reg",
            wire="logic" if system else "wire",
        )

    def vhdl(self) -> str:
        def table(rows: list[list[int]]) -> list[str]:
            return [line for row in rows for line in packed(f"{vhdl.literal(x, 64)}," for x in row)]

        return self._render(
            "bench.vhd",
            given=table(self._given.tolist()),
            wanted=table(self._wanted.tolist()),
            instance=vhdl.instance(self._top.name, "dut", self._top.prefixed_names()),
            type_of=vhdl.type_of,
        )

    def _render(self, template: str, **values: object) -> str:
        fmt = self._top.graph.fmt
        text = render(
            f"hdl/{template}",
            name=self.name,
            top=self._top,
            samples=len(self._given),
            inputs=self._given.shape[1],
            outputs=len(self._top.graph.results),
            sign_bit=fmt.width - 1,
            infinity=f"{int(fmt.to_words(np.array([np.inf]))[0]):x}",
            **values,
        )
        return code(text.splitlines())
