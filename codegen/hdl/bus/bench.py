"""The self-checking bench of a bus top: a short bus master, and the script that it plays."""

import enum
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from amaranth.lib.wiring import In

from bittrue.codegen.hdl import verilog, vhdl
from bittrue.codegen.hdl.bench import bench_words
from bittrue.codegen.hdl.text import code, packed
from bittrue.codegen.printing.templating import render
from bittrue.hw.tops.bus import register_map as layout
from bittrue.hw.tops.bus.register_file import copying_cycles
from bittrue.hw.tops.bus.register_map import (
    WORD_BYTES,
    WORD_MASK,
    Kind,
    RegisterMap,
    port_words,
    split,
    words_for,
)
from bittrue.hw.tops.bus.tops import BusTop, StreamTop
from bittrue.hw.tops.parallel_top import patience
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import Array, element_ports, spans

_PACKET = 3  # samples from one TLAST to the next


class Action(enum.IntEnum):
    SAMPLE = 0  # names the sample that the next lines are about
    WRITE = 1
    CHECK = 2  # reads, and compares under the mask
    AWAIT = 3  # reads until it compares equal
    MISS = 4  # reads, and expects an error
    LOAD = 5  # a word of the next beat
    SEND = 6
    RECEIVE = 7
    COMPARE = 8  # a word of the beat that was received


class _Line(NamedTuple):
    action: Action
    place: int = 0
    data: int = 0
    mask: int = WORD_MASK


class BusBench:
    def __init__(self, graph: Graph, top: BusTop, name: str, samples: Array) -> None:
        self._graph, self._top, self._top_name = graph, top, name
        self.name = f"{name}_tb"
        self._given, self._wanted = bench_words(graph, samples)
        self._written = {one.name: list(one.initial or ()) for one in top.registers.registers} if top.registers else {}
        self._script = list(self._lines())

    @property
    def description(self) -> str:
        return (
            f"A self-checking bench for {self._top_name}, which also shows how to connect it. It runs "
            f"{len(self._given)} samples from reset over the bus, and compares every output and flag with the bit-true "
            "model. All NaNs count as equal. It prints PASSED; or each difference and FAILED, and then stops with an "
            "error."
        )

    def text(self, language: str) -> str:
        top, system = self._top, language == "systemverilog"
        members = top.signature.members
        connections = {name: name for name in members}
        if language == "vhdl":
            script = packed(f'x"{"_".join(f"{x:08X}" for x in line)}",' for line in self._script)
            spelling = {"instance": vhdl.instance(self._top_name, "dut", connections), "type_of": vhdl.type_of}
        else:
            numbers = ("_".join(f"{x:x}" if not k else f"{x:08x}" for k, x in enumerate(line)) for line in self._script)
            script = packed(f"script[{k}] = 128'h{number};" for k, number in enumerate(numbers))
            spelling = {"instance": verilog.instance(self._top_name, "dut", connections), "declared": verilog.declared}
            spelling |= {"reg": "logic" if system else "reg", "wire": "logic" if system else "wire"}
        text = render(
            f"hdl/bus_bench.{'vhd' if language == 'vhdl' else 'v'}",
            name=self.name,
            top=top,
            streams=isinstance(top, StreamTop),
            signals=[(name, len(getattr(top, name)), member.flow == In) for name, member in members.items()],
            actions=list(Action),
            script=script,
            length=len(self._script),
            samples=len(self._given),
            patience=patience(top.design) + (copying_cycles(top.registers) if top.registers else 0) + 20,
            words_for=words_for,
            **spelling,
        )
        return code(text.splitlines())

    def _lines(self) -> Iterator[_Line]:
        top, registers = self._top, self._top.registers
        if registers:
            for register in (registers["MAP"], registers["ID"], *registers.of_kind(Kind.TUNABLE)):
                yield from _at(Action.CHECK, register.offset, register.initial or ())
            if registers.word_count * WORD_BYTES < 2**registers.address_bits:
                yield _Line(Action.MISS, registers.word_count * WORD_BYTES)
        for sample in range(len(self._given)):
            yield _Line(Action.SAMPLE, data=sample)
            if registers and (tuning := list(self._changes(registers, sample, Kind.TUNABLE))):
                yield from (*tuning, _Line(Action.WRITE, registers["CONTROL"].offset, layout.COMMIT.mask))
            if isinstance(top, StreamTop):
                yield from self._beats(top, sample)
            elif registers:
                yield from self._step(registers, sample)

    def _changes(self, registers: RegisterMap, sample: int, kind: Kind) -> Iterator[_Line]:
        columns = {port.name: span for port, span in spans(self._graph.inputs)}
        for register, port in registers.ports(kind):
            words = port_words(port, self._given[sample, columns[port.name]].tolist(), self._graph.fmt)
            if words != self._written[register.name]:
                self._written[register.name] = words
                yield from _at(Action.WRITE, register.offset, words)

    def _step(self, registers: RegisterMap, sample: int) -> Iterator[_Line]:
        yield from self._changes(registers, sample, Kind.INPUT)
        yield _Line(Action.WRITE, registers["CONTROL"].offset, layout.START.mask)
        yield _Line(Action.AWAIT, registers["STATUS"].offset, layout.DONE.mask, layout.DONE.mask)
        words, masks, fmt = [], [], self._graph.fmt
        elements, significant = self._wanted.words[sample].tolist(), self._significant(sample)
        for port, columns in spans(self._graph.outputs):
            words += port_words(port, elements[columns], fmt)
            masks += port_words(port, significant[columns], fmt)
        for flags in (self._wanted.saturated[sample], self._wanted.nan[sample]):
            words += split(_number(flags.tolist()), words_for(len(flags)))
        yield from _at(Action.CHECK, registers.of_kind(Kind.RESULT)[0].offset, words, masks)

    def _beats(self, top: StreamTop, sample: int) -> Iterator[_Line]:
        last = sample % _PACKET == _PACKET - 1
        sent = top.taken.pack(self._given[sample].tolist()) | last << top.taken.width
        yield from _at(Action.LOAD, 0, split(sent, words_for(top.taken.width + 1)))
        yield from (_Line(Action.SEND), _Line(Action.RECEIVE))
        beside = [*self._wanted.saturated[sample].tolist(), *self._wanted.nan[sample].tolist(), last]
        wanted = top.given.pack(self._wanted.words[sample].tolist()) | _number(beside) << top.given.width
        mask = top.given.pack(self._significant(sample)) | -1 << top.given.width
        count = words_for(top.given.width + len(beside))
        yield from _at(Action.COMPARE, 0, split(wanted, count), split(mask, count))

    def _significant(self, sample: int) -> list[int]:
        """The bits of each output element that must agree. Of a NaN that is the exponent, and its flag has the rest."""
        fmt, masks = self._graph.fmt, []
        exponent = int(fmt.to_words(np.array([np.inf]))[0])
        for port, word in zip(element_ports(self._graph.outputs), self._wanted.words[sample].tolist(), strict=True):
            is_nan = port.type is Type.FLOAT and not port.fixed and word % 2 ** (fmt.width - 1) > exponent
            masks.append(exponent if is_nan else 2 ** port.width(fmt) - 1)
        return masks


def _number(bits: Sequence[bool]) -> int:
    return sum(bit << k for k, bit in enumerate(bits))


def _at(action: Action, offset: int, words: Sequence[int], masks: Sequence[int] = ()) -> Iterator[_Line]:
    for k, word in enumerate(words):
        yield _Line(action, offset + k * WORD_BYTES, word, masks[k] if k < len(masks) else WORD_MASK)
