"""How a sample lies in a beat of AXI4-Stream."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bittrue.hw.tops.bus.register_map import extended, is_signed
from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.ports import Port


class Lane(NamedTuple):
    """A port's elements, row by row from bit `low` up. Each takes whole bytes, and lies in their low bits."""

    port: Port
    low: int
    width: int  # of an element
    pitch: int


@dataclass(frozen=True)
class Beat:
    lanes: tuple[Lane, ...]
    width: int  # of TDATA. With no ports it is one byte that means nothing

    @classmethod
    def of(cls, ports: Sequence[Port], fmt: FloatFormat) -> "Beat":
        """The tunables are no part of it."""
        lanes, low = [], 0
        for port in ports:
            if not port.tunable:
                lanes.append(Lane(port, low, port.width(fmt), 8 * port.word_bytes(fmt)))
                low += port.size * lanes[-1].pitch
        return cls(tuple(lanes), max(low, 8))

    def pack(self, elements: Sequence[int]) -> int:
        """From the words of its ports' elements. Signed ones fill their bytes with their sign."""
        data, words = 0, iter(elements)
        for port, low, width, pitch in self.lanes:
            for k in range(port.size):
                data |= extended(next(words), width, pitch, signed=is_signed(port)) << (low + k * pitch)
        return data
