"""The steps from an integer to a float, which the converter and the input ports share."""

from amaranth import Mux, Value

from bittrue.hw.units.fields import special_exponent
from bittrue.hw.units.rounding import NEVER, Truncated, pack
from bittrue.hw.units.shifters import Normalizer
from bittrue.hw.units.stage import Stage
from bittrue.model.ir.floats import FloatFormat


def absolute(word: Value) -> Value:
    """The magnitude of a two's complement word, in as many bits."""
    word = word.as_unsigned()
    return (Mux(word[-1], ~word, word) + word[-1])[: len(word)]


def pack_normalized(stage: Stage, fmt: FloatFormat, sign: Value, top_exponent: Value, shifted: Normalizer) -> Truncated:
    """`top_exponent` is the biased exponent that the word's top bit had before it was shifted."""
    exponent = stage.wire("exponent", top_exponent - shifted.count)
    can_overflow = len(shifted.value) - 1 > fmt.max_exponent
    too_large = shifted.value[-1] & (exponent >= special_exponent(fmt)) if can_overflow else NEVER
    return pack(stage, fmt, sign=sign, exponent=exponent, significand=shifted.value, special=too_large)
