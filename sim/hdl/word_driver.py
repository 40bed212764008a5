"""Drives the exported top's buses and handshakes under cocotb, a word at a time."""

import random
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import First, RisingEdge, Timer

from bittrue.base.errors import InputError, ToolError
from bittrue.hw.tops.hdl_names import FLAGS, TUNE, bus_names
from bittrue.model.ir.ports import Encoded, Port, Words

if TYPE_CHECKING:
    from bittrue.hw.design import Design

CLOCK_NS = 10
_LONGEST_STALL = 100  # cycles


class TopPort(NamedTuple):
    name: str
    width: int  # of one element
    size: int
    default: int | None = None  # a tunable's bits


class TopPorts(NamedTuple):
    inputs: list[TopPort]
    outputs: list[TopPort]
    patience: int  # cycles within which the top must answer, even just after a reset

    @classmethod
    def of(cls, design: "Design", prefix: str = "") -> "TopPorts":
        # The simulator's own Python need not load Amaranth.
        from bittrue.hw.tops.parallel_top import default_bits, patience

        names = bus_names(design.inputs, design.outputs)

        def bus(port: Port) -> TopPort:
            default = default_bits(port, design.fmt) if port.tunable else None
            return TopPort(prefix + names[port.name], port.width(design.fmt), port.size, default)

        return cls([*map(bus, design.inputs)], [*map(bus, design.outputs)], patience(design))


class WordDriver:
    """An X on an output, an output that moves while it waits, and a handshake that never comes are errors.

    It loads the tunables when they change. Unless the top is `untouched` since power-up, it does so at first too.
    """

    def __init__(self, dut: Any, ports: TopPorts, *, stall: float, seed: int, untouched: bool = False) -> None:
        if not 0 <= stall < 1:
            raise InputError(f"stall is a chance from 0 up to, but not including, 1; not {stall!r}")
        for bus in (*ports.inputs, *ports.outputs):
            if not hasattr(dut, bus.name) or len(getattr(dut, bus.name)) != bus.width * bus.size:
                raise InputError(
                    f"the design has no bus {bus.name} of {bus.width * bus.size} bits; was it exported so?"
                )
        self._tunables = [bus for bus in ports.inputs if bus.default is not None]
        if self._tunables and not hasattr(dut, TUNE):
            raise InputError(f"the design has no {TUNE} input; was it exported with these tunables?")
        self._tuned = {bus: bus.default for bus in self._tunables if untouched}
        self._dut = dut
        self._ports = ports
        self._stall = stall
        self._period = 0.0  # of the clock, in simulator steps; a reset measures it
        self._random = random.Random(seed)

    async def start(self) -> None:
        Clock(self._dut.clk, CLOCK_NS, unit="ns", impl="gpi").start(start_high=False)
        await self.reset()

    async def reset(self) -> None:
        dut = self._dut
        dut.rst.value, dut.in_valid.value, dut.out_ready.value = 1, 0, 0
        self._scramble()
        await RisingEdge(dut.clk)
        began = get_sim_time()
        await RisingEdge(dut.clk)
        self._period = get_sim_time() - began
        dut.rst.value = 0

    async def run(self, words: Words) -> Encoded:
        if not self._period:
            raise InputError("await start() or reset() before the first step")
        feeding = cocotb.start_soon(self._feed(words))
        rows = [await self._collect() for _ in range(len(words))]
        await feeding
        flags = np.array([row[1] for row in rows], dtype=bool)
        return Encoded(np.array([row[0] for row in rows], dtype=np.uint64), flags[:, 0], flags[:, 1])

    async def _feed(self, words: Words) -> None:
        dut = self._dut
        for row in words.tolist():
            elements = iter(row)
            bits = {bus: sum(next(elements) << (k * bus.width) for k in range(bus.size)) for bus in self._ports.inputs}
            tunables = {bus: bits.pop(bus) for bus in self._tunables}
            await self._dawdle()
            if tunables != self._tuned:
                self._tuned = dict(tunables)
                self._drive(tunables)
                getattr(dut, TUNE).value = 1
                if self._random.random() < self._stall:  # ahead of its sample, and perhaps during the one before
                    await RisingEdge(dut.clk)
                    self._scramble()
                    await self._dawdle()
            self._drive(bits)
            dut.in_valid.value = 1
            await RisingEdge(dut.clk)
            while not self._read("in_ready"):
                await RisingEdge(dut.in_ready)
                await RisingEdge(dut.clk)
            dut.in_valid.value = 0
            self._scramble()

    async def _collect(self) -> tuple[list[int], list[list[int]]]:
        dut = self._dut
        eager = self._random.random() >= self._stall
        dut.out_ready.value = int(eager)
        await RisingEdge(dut.clk)
        while not self._read("out_valid"):
            valid = RisingEdge(dut.out_valid)
            if await First(valid, Timer((self._ports.patience + _LONGEST_STALL) * self._period, "step")) is not valid:
                raise ToolError(f"out_valid did not rise within {self._ports.patience} cycles")
            await RisingEdge(dut.clk)
        outputs = self._outputs()
        if not eager:
            await self._dawdle()
            dut.out_ready.value = 1
            await RisingEdge(dut.clk)
            if not self._read("out_valid") or self._outputs() != outputs:
                raise ToolError("the outputs changed before out_ready was high")
        dut.out_ready.value = 0
        return outputs

    def _outputs(self) -> tuple[list[int], list[list[int]]]:
        buses = self._ports.outputs
        words = [(self._read(b.name) >> (k * b.width)) % (1 << b.width) for b in buses for k in range(b.size)]
        return words, [[self._read(f"{bus.name}_{flag}") for bus in buses] for flag in FLAGS]

    def _read(self, name: str) -> int:
        value = getattr(self._dut, name).value
        if not value.is_resolvable:
            raise ToolError(f"{name} is {value}, which has undefined bits")
        return int(value)

    async def _dawdle(self) -> None:
        for _ in range(_LONGEST_STALL):
            if self._random.random() >= self._stall:
                break
            await RisingEdge(self._dut.clk)

    def _scramble(self) -> None:
        """Inputs mean nothing while in_valid is low, nor tunables while tune is, and the top must not read them."""
        self._drive({bus: self._random.getrandbits(bus.width * bus.size) for bus in self._ports.inputs})
        if self._tunables:
            getattr(self._dut, TUNE).value = 0

    def _drive(self, bits: Mapping[TopPort, int]) -> None:
        for bus, value in bits.items():
            getattr(self._dut, bus.name).value = value
