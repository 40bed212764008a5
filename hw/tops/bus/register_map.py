"""The register map: the one value from which the gateware, the C driver, the page and the SVD file are made."""

import enum
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bittrue.base.identifiers import Namer, ascii_name
from bittrue.hw.link.layout import design_hash
from bittrue.hw.tops.bus.kinds import AXI_STREAM
from bittrue.hw.tops.parallel_top import default_words
from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import Port, element_names

VERSION = 1
SIGNATURE = 0x4254_0000 | VERSION  # "BT"
WORD_BITS, WORD_BYTES = 32, 4
WORD_MASK = 2**WORD_BITS - 1
_LEAST_ADDRESS_BITS = 12  # interconnects hand out pages of 4 KiB, and no register must have an alias in one


class Kind(enum.Enum):
    CONSTANT = enum.auto()
    CONTROL = enum.auto()
    STATUS = enum.auto()
    SETTING = enum.auto()
    INPUT = enum.auto()
    TUNABLE = enum.auto()
    RESULT = enum.auto()

    @property
    def writable(self) -> bool:
        return self not in (Kind.CONSTANT, Kind.RESULT)


class Bit(NamedTuple):
    name: str
    position: int
    description: str

    @property
    def mask(self) -> int:
        return 1 << self.position


START = Bit("START", 0, "Applies the inputs, drops unread results and runs one step. Refused while BUSY.")
APPLY = Bit("APPLY", 1, "Applies all the inputs at once, for the steps that start from now on.")
COMMIT = Bit("COMMIT", 2, "Applies all the tunables at once, for the steps that start from now on.")
RUN = Bit("RUN", 3, "As START, and then starts a step every PERIOD clocks. Refused while BUSY.")
STOP = Bit("STOP", 4, "Ends RUN. Steps that have begun still finish.")
RESET = Bit("RESET", 5, "Resets the block and the registers, but keeps the committed tunables. Overrides other bits.")
COMMANDS = (START, APPLY, COMMIT, RUN, STOP, RESET)

DONE = Bit("DONE", 0, "The outputs and flags hold one step's result, and stand still until this is cleared.")
OVERRUN = Bit("OVERRUN", 1, "A step could not start when its period was due, or a START or RUN was refused.")
MISSED = Bit("MISSED", 2, "A queued result was replaced by a newer one.")
FLAGGED = Bit("FLAGGED", 3, "In some step, read or not, an output was NaN, or it or a fixed-point word saturated.")
EVENTS = (DONE, OVERRUN, MISSED, FLAGGED)  # these latch until a 1 is written to them, and can interrupt

BUSY = Bit("BUSY", 8, "A step is waiting or under way, or the core is RUNNING.")
RUNNING = Bit("RUNNING", 9, "Steps start by the period.")
QUEUED = Bit("QUEUED", 10, "A newer result waits. It moves to the outputs when DONE is cleared, and sets DONE again.")
STATES = (BUSY, RUNNING, QUEUED)


class Word(NamedTuple):
    """32 bits of a register, at an address of their own."""

    name: str
    offset: int
    label: str  # which element and half it holds, if the register has several words


@dataclass(frozen=True)
class Register:
    """Elements of one width, row by row. Each takes whole words, the low one first, and lies in their low bits."""

    name: str
    kind: Kind
    offset: int  # in bytes
    description: str
    width: int = WORD_BITS
    shape: tuple[int, ...] = ()
    size: int = 1
    bits: tuple[Bit, ...] = ()
    port: Port | None = None
    initial: tuple[int, ...] | None = None  # its words at power-on; None where they depend on the machine

    @property
    def element_words(self) -> int:
        return words_for(self.width)

    @property
    def indices(self) -> range:
        """Its addresses, counted in words."""
        first = self.offset // WORD_BYTES
        return range(first, first + self.size * self.element_words)

    @property
    def signed(self) -> bool:
        return self.port is not None and is_signed(self.port)

    def words(self) -> Iterator[Word]:
        offset = self.offset
        halves = [("", "")] if self.element_words == 1 else [("_LO", "low word"), ("_HI", "high word")]
        for index in element_names("", self.shape):
            for suffix, half in halves:
                name = self.name + index.replace("[", "_").replace("]", "") + suffix
                yield Word(name, offset, ", ".join(filter(None, [index, half])))
                offset += WORD_BYTES


@dataclass(frozen=True)
class RegisterMap:
    """The registers leave no gaps, and come in the order of their kinds, but for the constants."""

    fmt: FloatFormat
    id: int  # 64 bits, of what the block computes and of this map, and not of the machine
    registers: tuple[Register, ...]
    version: int = VERSION

    def __getitem__(self, name: str) -> Register:
        return next(register for register in self.registers if register.name == name)

    def of_kind(self, *kinds: Kind) -> list[Register]:
        return [register for register in self.registers if register.kind in kinds]

    def ports(self, kind: Kind) -> list[tuple[Register, Port]]:
        return [(register, register.port) for register in self.of_kind(kind) if register.port]

    def span(self, *kinds: Kind) -> range:
        """The word addresses from the first register of these kinds to the last."""
        chosen = self.of_kind(*kinds)
        return range(chosen[0].indices.start, chosen[-1].indices.stop) if chosen else range(0)

    @property
    def steps(self) -> bool:
        """Whether samples pass through the registers. Beside a stream, these only set the tunables."""
        return bool(self.of_kind(Kind.STATUS))

    @property
    def word_count(self) -> int:
        return self.registers[-1].indices.stop

    @property
    def address_bits(self) -> int:
        return max((self.word_count * WORD_BYTES - 1).bit_length(), _LEAST_ADDRESS_BITS)


def words_for(bits: int) -> int:
    return -(-bits // WORD_BITS)


def is_signed(port: Port) -> bool:
    """Whether its word is two's complement."""
    return port.fixed.signed if port.fixed else port.type is not Type.FLOAT and port.type.signed


def extended(word: int, width: int, bits: int, *, signed: bool) -> int:
    """A word of `width` bits in `bits` of them."""
    return (word - (1 << width if signed and word >> (width - 1) else 0)) % (1 << bits)


def split(number: int, count: int) -> list[int]:
    return [number >> (WORD_BITS * k) & WORD_MASK for k in range(count)]


def port_words(port: Port, elements: Sequence[int], fmt: FloatFormat) -> list[int]:
    """A register's words, for its elements' own."""
    width, count = port.width(fmt), words_for(port.width(fmt))
    whole = (extended(element, width, count * WORD_BITS, signed=is_signed(port)) for element in elements)
    return [word for one in whole for word in split(one, count)]


def register_map(graph: Graph, bus: str) -> RegisterMap | None:
    """None for a stream with no tunables, which has no registers."""
    tunables = [port for port in graph.inputs if port.tunable]
    if bus == AXI_STREAM and not tunables:
        return None
    identity, layout = _identity(graph, streams=bus == AXI_STREAM), _Layout(graph.fmt)
    layout.add("MAP", Kind.CONSTANT, "0x4254 in the high half, and this map's version in the low.", (SIGNATURE,))
    layout.add(
        "ID", Kind.CONSTANT, "A hash of what the block computes, and of its ports.", split(identity, 2), width=64
    )
    if bus == AXI_STREAM:
        layout.add("CONTROL", Kind.CONTROL, "Write a 1 to give a command. It reads as 0.", bits=(COMMIT,))
        layout.add_ports("TUNE", Kind.TUNABLE, tunables)
        return RegisterMap(graph.fmt, identity, tuple(layout.registers))
    layout.add("CONTROL", Kind.CONTROL, "Write a 1 to give a command. It reads as 0.", bits=COMMANDS)
    layout.add("STATUS", Kind.STATUS, "Bits 0 to 3 latch; write a 1 to clear one.", bits=(*EVENTS, *STATES))
    layout.add("TIMEOUT", Kind.CONSTANT, "Clocks within which DONE follows START, even just after a reset.", None)
    layout.add("MIN_PERIOD", Kind.CONSTANT, "The least PERIOD that never overruns, even as tunables change.", None)
    enables = tuple(bit._replace(description=f"irq is high while {bit.name} is set.") for bit in EVENTS)
    layout.add("IRQ_ENABLE", Kind.SETTING, "Which bits of STATUS interrupt.", bits=enables, width=len(EVENTS))
    layout.add("PERIOD", Kind.SETTING, "Clocks from one step to the next, as of the next RUN. 0 stands for 2^32.")
    layout.add_ports("IN", Kind.INPUT, [port for port in graph.inputs if not port.tunable])
    layout.add_ports("TUNE", Kind.TUNABLE, tunables)
    layout.add_ports("OUT", Kind.RESULT, graph.outputs)
    layout.add_flags("SATURATED", "saturated")
    layout.add_flags("NOT_A_NUMBER", "was NaN")
    return RegisterMap(graph.fmt, identity, tuple(layout.registers))


def _identity(graph: Graph, *, streams: bool) -> int:
    ports = [(p.name, p.unit, p.type.members, p.default, p.range) for p in (*graph.inputs, *graph.outputs)]
    facts = repr([VERSION, streams, design_hash(graph).hex(), graph.dt, ports])
    return int.from_bytes(hashlib.sha256(facts.encode()).digest()[:8], "little")


class _Layout:
    def __init__(self, fmt: FloatFormat) -> None:
        self._fmt = fmt
        self._namer = Namer(lambda name: False)
        self.registers: list[Register] = []

    @property
    def _end(self) -> int:
        return self.registers[-1].indices.stop * WORD_BYTES if self.registers else 0

    def add(
        self,
        name: str,
        kind: Kind,
        description: str,
        initial: Sequence[int] | None = (0,),
        *,
        width: int = WORD_BITS,
        bits: tuple[Bit, ...] = (),
    ) -> None:
        words = None if initial is None else tuple(initial)
        self.registers.append(Register(name, kind, self._end, description, width, bits=bits, initial=words))

    def add_ports(self, prefix: str, kind: Kind, ports: Sequence[Port]) -> None:
        for port in ports:
            elements = default_words(port, self._fmt).tolist() if port.tunable else [0] * port.size
            facts = (kind, self._end, port.description, port.width(self._fmt), port.shape, port.size)
            suffixes = tuple(word.name for word in Register("", *facts).words())
            name = self._namer.claim(f"{prefix}_{ascii_name(port.name)}".upper(), suffixes).upper()
            initial = tuple(port_words(port, elements, self._fmt))
            self.registers.append(Register(name, *facts, port=port, initial=initial))

    def add_flags(self, name: str, event: str) -> None:
        outputs = [register for register in self.registers if register.kind is Kind.RESULT and register.port]
        for number, first in enumerate(range(0, len(outputs), WORD_BITS)):
            some = enumerate(outputs[first : first + WORD_BITS])
            bits = tuple(Bit(one.name, k, f"An element of {one.name} {event}.") for k, one in some)
            description = f"A bit for each output that {event} in this result."
            self.add(f"{name}_{number}" if number else name, Kind.RESULT, description, width=len(bits), bits=bits)
