"""All that decides a block's fixed-point form, and the graph that follows from it."""

import functools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from bittrue.model.fixed.equations.sheet import Kind, Sheet, Value
from bittrue.model.fixed.lowering import lowered
from bittrue.model.fixed.proofs import intervals as iv
from bittrue.model.fixed.proofs.ranges import Ranges
from bittrue.model.fixed.value import width_of
from bittrue.model.fixed.words import Interval, Precision, Word, down, up
from bittrue.model.ir.graph import Graph, Refusal
from bittrue.model.ir.ports import MAX_WIDTH, QFormat

PORT_WIDTH = 53  # the host keeps a port's values in doubles


def format_for(box: Interval, fraction_bits: int) -> QFormat:
    """The narrowest that holds the numbers of that precision in the box. Either count of bits may be negative."""
    low, high = (math.ldexp(min(max(end, -1e100), 1e100), fraction_bits) for end in box)
    low, high = math.ceil(low), max(math.floor(high), math.ceil(low))
    return QFormat(width_of(low, high) - fraction_bits, fraction_bits, low < 0)


def range_of(format_: QFormat) -> Interval:
    top = math.ldexp(1.0, format_.integer_bits - format_.signed)
    return -top * format_.signed + 0.0, min(top - format_.resolution, math.nextafter(top, 0.0))


def parse_word(text: object) -> QFormat | None:
    match = re.fullmatch(r"(u?)q(-?[0-9]{1,3})\.(-?[0-9]{1,3})", str(text).strip().lower())
    found = QFormat(int(match[2]), int(match[3]), not match[1]) if match else None
    return found if found and 1 <= found.width <= MAX_WIDTH and abs(found.fraction_bits) < 250 else None


def _for_port(box: Interval, fraction_bits: int) -> QFormat:
    least = format_for(box, fraction_bits)
    return QFormat(max(least.integer_bits, int(least.signed), 2 - fraction_bits), fraction_bits, least.signed)


@dataclass(frozen=True, eq=False)
class Choice:
    sheet: Sheet
    words: Mapping[Value, Word]  # an input's elements all follow the first
    limits: Mapping[Value, Interval]  # of each real input, and of each value that saturates
    ports: Mapping[str, QFormat] = field(default_factory=dict)  # those that are given; the rest follow from the words
    forced: Mapping[Value, QFormat] = field(default_factory=dict)  # words that the user has set

    @functools.cached_property
    def precision(self) -> Precision:
        words = dict(self.words)
        for port, values in (*self.sheet.inputs(), *self.sheet.outputs()):
            if values[0].real:
                given = self.ports.get(port.name)
                bits = given.fraction_bits if given else max(0, *(words[value].fraction_bits for value in values))
                words |= {value: words.get(value, Word())._replace(fraction_bits=bits) for value in values}
        return Precision(self.sheet, words)

    @functools.cached_property
    def ranges(self) -> Ranges:
        """With every rounding. A value that may not fit the word that it is given saturates."""
        limits, bits = dict(self.limits), self.precision.bits
        for port, values in self.sheet.inputs():
            for value in values if values[0].real else ():
                low, high = limits[value]
                if math.frexp(math.nextafter(high, math.inf))[0] != 0.5:  # else it is the top of a word
                    high = up(high, bits[value])
                whole = range_of(self.ports[port.name]) if port.name in self.ports else iv.EVERYTHING
                limits[value] = iv.clamped((down(low, bits[value]), high), whole)
        given = dict(self.forced)
        for port, values in self.sheet.outputs():
            given |= dict.fromkeys(values, self.ports[port.name]) if port.name in self.ports else {}
        while True:
            ranges = Ranges(self.sheet, limits, self.precision)
            tight = [value for value, format_ in given.items() if not iv.within(ranges[value], range_of(format_))]
            if not tight:
                return ranges
            for value in tight:
                limits[value] = iv.clamped(limits.get(value, iv.EVERYTHING), range_of(given.pop(value)))

    @functools.cached_property
    def formats(self) -> dict[str, QFormat]:
        """Of the real ports."""
        found = dict(self.ports)
        for port, values in (*self.sheet.inputs(), *self.sheet.outputs()):
            if values[0].real and port.name not in found:
                box = iv.hull(*(self.ranges[value] for value in values))
                found[port.name] = _for_port(box, self.precision.bits[values[0]])
                if found[port.name].width > PORT_WIDTH:
                    raise Refusal(f"the port {port.name} needs over {PORT_WIDTH} bits", values[0].source)
        return found

    def word(self, value: Value) -> QFormat:
        box = self.ranges.limits.get(value, self.ranges[value])
        return self.forced.get(value) or format_for(iv.common(box, (-1e100, 1e100)), self.precision.bits[value])

    @functools.cached_property
    def quiet(self) -> set[Value]:
        """Outputs that only an error can take past their format. They saturate towards the truth, with no flag."""
        limits = self.ranges.limits
        tight = [value for value in self.sheet.results if value in limits and value not in self.limits]
        real = Ranges(self.sheet, self.limits) if tight else self.ranges
        return {value for value in tight if iv.within(real[value], limits[value])}

    def graph(self, *, checked: bool = False) -> Graph:
        wider = {value: word for value, word in self.forced.items() if value.kind in (Kind.STATE, Kind.MEMORY)}
        return lowered(self.ranges, self.precision, self.formats, wider, self.quiet, checked=checked)
