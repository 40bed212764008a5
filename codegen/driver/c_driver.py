"""The C driver: C99 in engineering units, with no allocation and no library."""

import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from bittrue.base.identifiers import Namer, snake_case, words
from bittrue.codegen.printing.printer import header_line, indented, one_line
from bittrue.codegen.printing.templating import render
from bittrue.codegen.software import c_names
from bittrue.codegen.software.braces import block_comment
from bittrue.hw.tops.bus.register_map import SIGNATURE, WORD_BITS, WORD_BYTES, Kind, RegisterMap, split
from bittrue.hw.tops.hdl_names import FLAGS
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import Port

_OWN_NAMES = words(
    """h dt map id_low id_high ok flagged no_result busy bad_value wrong_design timeout result inputs outputs tunables
    reader writer open open_hooks reset set_inputs start step read read_newest run stop status clear enable_interrupts
    default_tunables get_tunables set_tunables"""
)
_OWN_FAMILIES = ("reg_", "control_", "status_")
# Each helper of the template, with the ones that it calls.
_CALLS = {
    "put_fixed": "require put_bits",
    "put_signed": "require put_bits",
    "put_unsigned": "require put_bits",
    "put_binary32": "require put_bits",
    "put_binary64": "put_bits",
    "take_signed": "take_bits",
    "take_binary32": "take_bits",
    "take_binary64": "take_bits",
}


class Group(NamedTuple):
    """Registers that move together, and the struct that stands for them."""

    members: list[str]
    first: str  # the macro of its first address
    length: int  # in words
    encoding: list[str]
    decoding: list[str]
    alarms: list[str]  # members that are true when the outputs cannot be trusted


class CDriver:
    def __init__(self, graph: Graph, registers: RegisterMap, top: str) -> None:
        self._graph, self._map, self._top = graph, registers, top
        self.name = f"{top}_driver"
        self._macro = self.name.upper()
        self._helpers: set[str] = set()
        self._globals = Namer(lambda name: name.lower() in _OWN_NAMES or name.lower().startswith(_OWN_FAMILIES))
        self._modes: dict[Type, tuple[str, dict[str, int]]] = {}

    def files(self) -> dict[str, str]:
        registers = self._map
        groups = {"inputs": Kind.INPUT, "tunables": Kind.TUNABLE, "outputs": Kind.RESULT}
        values = {name: self._group(kind) for name, kind in groups.items()}
        defaults = [word for register in registers.of_kind(Kind.TUNABLE) for word in register.initial or ()]
        facts = {
            "p": self.name,
            "P": self._macro,
            "map": registers,
            "dt": self._graph.dt,
            "signature": SIGNATURE,
            "id": split(registers.id, 2),
            "span": WORD_BYTES * registers.word_count,
            "defaults": [f"0x{word:08X}U" for word in defaults],
            "modes": list(self._modes.values()),
            "helpers": self._helpers,
            "opening": block_comment(self._opening()),
            "first_line": block_comment([header_line(self._graph)]),
        }
        return {f"{self.name}.{end}": render(f"driver/driver.{end}", **facts, **values) for end in "hc"}

    def _opening(self) -> list[str]:
        then = "call {0}_step() once a sample, or {0}_run() once" if self._map.steps else "call {0}_set_tunables()"
        usage = (
            f"The driver of the core {self._top}, whose registers are in {self._top}_registers.md. Call "
            f"{self.name}_open() with its address, and then {then.format(self.name)}. Values are in engineering units. "
            "A call that refuses a value changes nothing. Calls for one core must not interrupt each other."
        )
        return [header_line(self._graph), "", *textwrap.wrap(usage, 110)]

    def _group(self, kind: Kind) -> Group | None:
        registers = self._map.ports(kind)
        if not registers:
            return None
        flags = tuple(f"_{flag}" for flag in FLAGS) if kind is Kind.RESULT else ()
        namer, names, members = Namer(self._is_reserved, ignore_case=False), [], []
        encoding: list[str] = []
        decoding: list[str] = []
        for _, port in registers:
            names.append(name := namer.claim(port.name, flags))
            span = f"{port.range[0]!r} to {port.range[1]!r}" if port.range else ""
            about = one_line(", ".join(filter(None, [port.unit, port.format, span, port.description])))
            shape = "".join(f"[{n}]" for n in port.shape)
            members.append(f"{self._type(port)} {name}{shape}; {block_comment([about])[0]}")
            members += [f"bool {name}{flag};" for flag in flags]
            if kind is not Kind.RESULT:
                encoding += _each_element(port, name, self._encoded)
            if kind is not Kind.INPUT:
                decoding += _each_element(port, name, self._decoded)
        for flag in flags:
            for k, name in enumerate(names):
                decoding += [] if k % WORD_BITS else [f"flags = {self._call('take_bits', f'{WORD_BITS}U')};"]
                decoding.append(f"values->{name}{flag} = (flags & 0x{1 << k % WORD_BITS:X}U) != 0U;")
        first = f"{self._macro}_REG_{registers[0][0].name}"
        alarms = [name for name, (_, port) in zip(names, registers, strict=True) if port.alarm]
        return Group(members, first, len(self._map.span(kind)), encoding, decoding, alarms)

    def _is_reserved(self, name: str) -> bool:
        system = name in c_names.KEYWORDS | c_names.MACROS or c_names.FAMILIES.fullmatch(name)
        return bool(system) or name.startswith((self._macro, self.name))

    def _type(self, port: Port) -> str:
        if port.fixed or port.type is Type.FLOAT:
            return "double"
        if port.type is Type.BOOL:
            return "bool"
        if port.type.members and Type.INT.holds(port.type):
            return self._mode(port.type)[0]
        return f"{port.dtype.name}_t"

    def _mode(self, mode: Type) -> tuple[str, dict[str, int]]:
        if mode not in self._modes:
            name = self._globals.claim(snake_case(mode.name))
            members = {self._globals.claim(f"{name}_{member}").upper(): value for member, value in mode.members}
            self._modes[mode] = f"{self.name}_{name}", {f"{self._macro}_{k}": value for k, value in members.items()}
        return self._modes[mode]

    def _call(self, helper: str, *arguments: str) -> str:
        self._helpers |= {helper, *_CALLS.get(helper, "").split()}
        return f"{helper}({', '.join(['&stream', *arguments])})"

    def _encoded(self, port: Port, value: str) -> Iterator[str]:
        width = f"{port.width(self._map.fmt)}U"
        for relation, end in zip(("<", ">"), port.range or (), strict=False):
            if math.isfinite(end):
                yield self._call("require", f"!((double){value} {relation} {float(end)!r})")
        if fixed := port.fixed:
            limits = _unsigned(-fixed.word.low), _unsigned(fixed.word.high)
            yield self._call("put_fixed", value, repr(2.0**fixed.fraction_bits), *limits, width)
        elif port.type is Type.FLOAT:
            if port.tunable:
                yield self._call("require", f"({value} <= 0.0) || ({value} > 0.0)")  # which NaN is not
            yield self._call(f"put_{self._map.fmt.name}", value)
        elif port.type is Type.BOOL:
            yield self._call("put_bits", f"{value} ? 1U : 0U", width)
        else:
            if port.type.members:
                allowed = [f"(int64_t){value} == {number}" for _, number in port.type.members]
                yield self._call("require", " || ".join(f"({one})" for one in allowed))
            sign = "signed" if port.type.signed else "unsigned"
            yield self._call(f"put_{sign}", f"({'' if port.type.signed else 'u'}int64_t){value}", width)

    def _decoded(self, port: Port, value: str) -> Iterator[str]:
        if port.type is Type.FLOAT and not port.fixed:
            yield f"{value} = {self._call(f'take_{self._map.fmt.name}')}"
            return
        word = port.fixed.word if port.fixed else port.type
        bits = self._call("take_signed" if word.signed else "take_bits", f"{word.bits}U")
        if port.fixed:
            yield f"{value} = (double){bits} * {port.fixed.resolution!r}"
        else:
            yield f"{value} = {bits} != 0U" if port.type is Type.BOOL else f"{value} = ({self._type(port)}){bits}"


def _unsigned(number: int) -> str:
    return f"0x{number:X}U{'LL' if number >> WORD_BITS else ''}"


def _each_element(port: Port, name: str, statements: Callable[[Port, str], Iterator[str]]) -> Sequence[str]:
    element = f"values->{name}" + "".join(f"[i{axis}]" for axis in range(len(port.shape)))
    lines = [f"{statement};" for statement in statements(port, element)]
    for axis, length in reversed(list(enumerate(port.shape))):
        lines = [f"for (uint32_t i{axis} = 0U; i{axis} < {length}U; i{axis}++) {{", *indented(lines), "}"]
    return lines
