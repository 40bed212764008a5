"""Conversions between floats and whole numbers."""

from collections.abc import Callable

from amaranth import Cat, Const, Module, Mux, Value, signed

from bittrue.hw.units.actions import Action
from bittrue.hw.units.fields import Fields, ones, special_exponent, zeros
from bittrue.hw.units.rounding import NEVER, Truncated, pack
from bittrue.hw.units.shifters import Normalizer, saturate
from bittrue.hw.units.stage import Stage
from bittrue.hw.units.unit import Unit
from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.ops import Op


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


class Converter(Unit):
    """Floor, float to integer and back, and the exponent of a float, all of `a`.

    The result follows 2 cycles after `start`, which may come every cycle.
    """

    OPS = (Op.FLOOR, Op.TO_INT, Op.EXPONENT, Op.TO_FLOAT)  # the slowest last, to pass the fewest multiplexers
    RESTS_AT_ZERO = True
    DELAY = 2

    def compute(self, m: Module) -> Value:
        builders: dict[Action, Callable[[Stage, Fields, Fields], Truncated]] = {
            Op.FLOOR: self._floor,
            Op.TO_INT: self._to_int,
            Op.EXPONENT: self._exponent,
            Op.TO_FLOAT: self._to_float,
        }
        unpack = Stage(m, "unpack", self.start)
        convert = unpack.then("convert")
        a = Fields(unpack, "a", self.fmt, self.a)
        held = Fields(convert, "a", self.fmt, unpack.keep("a", self.a[: self.fmt.width]))

        # Every operation ends in an increment, to round or to negate, so they share one.
        chosen = None
        for op in self.ops:
            answer = builders[op](Stage(m, op.name.lower(), self.start), a, held)
            if chosen is not None:
                wanted = unpack.keep(op.name.lower(), self.doing(op))
                answer = Truncated(Mux(wanted, answer.word, chosen.word), Mux(wanted, answer.round_up, chosen.round_up))
            chosen = answer
        assert chosen is not None
        return chosen.show(convert).rounded()

    # Each operation keeps what it can work out from `a` in the first cycle, and finishes with `held` in the second.

    def _floor(self, stage: Stage, a: Fields, held: Fields) -> Truncated:
        fmt = self.fmt
        power = stage.wire("power", a.exponent_field - fmt.bias)
        below_one = stage.keep("below_one", power[-1])
        distance = saturate(power[:-1], fmt.fraction_bits)
        after_point = stage.keep("after_point", Mux(a.is_special, 0, ones(fmt.fraction_bits) >> distance))

        # Setting the bits after the point and adding one gives the next whole number away from zero.
        away = stage.wire("away", held.sign & (held.fraction & after_point).any())
        whole = Cat(Mux(away, held.fraction | after_point, held.fraction & ~after_point), held.exponent_field)
        zero_or_one = Mux(held.sign & ~held.is_zero, Const(fmt.bias << fmt.fraction_bits, fmt.width - 1), 0)
        return Truncated(Cat(Mux(below_one, zero_or_one, whole), held.sign), away & ~below_one)

    def _to_int(self, stage: Stage, a: Fields, held: Fields) -> Truncated:
        bits = self.int_bits - 1
        distance = stage.wire("distance", bits - 1 + self.fmt.bias - a.exponent)
        huge = stage.keep("huge", distance[-1] | a.is_special)
        negative, nan = stage.keep("negative", a.sign & ~a.is_nan), stage.keep("nan", a.is_nan)
        distance = stage.keep("distance", saturate(distance[:-1], bits))

        aligned = Cat(zeros(bits), held.significand)[-bits:] >> distance
        magnitude = stage.wire("magnitude", Cat(Mux(huge, Mux(nan, 0, ones(bits)), aligned), 0))
        return Truncated(Mux(negative, ~magnitude, magnitude), negative & ~huge)

    def _to_float(self, stage: Stage, a: Fields, held: Fields) -> Truncated:
        word = self.a[: self.int_bits]
        sign = stage.keep("sign", word[-1])
        normalizer = Normalizer(stage.wire("magnitude", absolute(word)))
        normalizer.shift(stage, leave=4)
        normalizer.keep(stage)

        normalizer.shift(stage)
        return pack_normalized(stage, self.fmt, sign, Const(self.int_bits - 1 + self.fmt.bias), normalizer)

    def _exponent(self, stage: Stage, a: Fields, held: Fields) -> Truncated:
        normalizer = Normalizer(stage.wire("significand", a.significand))
        normalizer.shift(stage, leave=1)
        normalizer.keep(stage)
        power = stage.keep("power", a.exponent - self.fmt.bias)
        has_none = stage.keep("has_none", a.is_zero | a.is_special)

        normalizer.shift(stage)
        exponent = Mux(has_none, 0, power - normalizer.count)
        return Truncated((exponent | Const(0, signed(self.int_bits)))[: self.int_bits], NEVER)
