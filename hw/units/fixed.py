"""Conversion between floats and the fixed-point words of ports."""

from typing import ClassVar

from amaranth import Cat, Const, Module, Mux, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from bittrue.hw.units.converter import absolute, pack_normalized
from bittrue.hw.units.fields import Fields, ones, zeros
from bittrue.hw.units.rounding import Truncated, rounds_up
from bittrue.hw.units.shifters import Normalizer, saturate, shift_right
from bittrue.hw.units.stage import Stage
from bittrue.model.ir.floats import FloatFormat


class FromFixed(wiring.Component):
    """`word * 2**-fraction_bits` as a float, rounded to nearest, ties to even.

    It takes a word and its format every cycle, and `result` follows `DELAY` cycles later.
    """

    DELAY: ClassVar[int] = 2

    def __init__(self, fmt: FloatFormat, width: int) -> None:
        self.fmt = fmt
        self.width = width
        super().__init__({"word": In(signed(width)), "fraction_bits": In(range(width)), "result": Out(fmt.width)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        fmt, width = self.fmt, self.width

        stage = Stage(m, "negate")
        sign = stage.keep("sign", self.word[-1])
        magnitude = stage.keep("magnitude", absolute(self.word))
        highest = width - 1 + fmt.bias
        top_exponent = stage.keep("exponent", (highest - self.fraction_bits)[: highest.bit_length()])

        stage = stage.then("normalize")
        can_underflow = 1 - width < fmt.min_exponent
        normalizer = Normalizer(magnitude, (top_exponent - 1).as_unsigned() if can_underflow else None)
        normalizer.shift(stage)
        truncated = pack_normalized(stage, fmt, sign, top_exponent, normalizer).keep(stage)

        m.d.comb += self.result.eq(truncated.rounded())
        return m


class ToFixed(wiring.Component):
    """`value * 2**fraction_bits`, rounded to nearest, ties to even, and then saturated to `total_bits`.

    `word` is sign-extended. A NaN gives 0 and sets `nan`, not `saturated`. With `unsigned` it also saturates below
    zero; `total_bits` still counts a sign.
    It takes a value and its format every cycle, and the outputs follow `DELAY` cycles later.
    """

    DELAY: ClassVar[int] = 3

    def __init__(self, fmt: FloatFormat, width: int, *, any_unsigned: bool = False) -> None:
        self.fmt = fmt
        self.width = width
        self._any_unsigned = any_unsigned
        super().__init__(
            {
                "value": In(fmt.width),
                "fraction_bits": In(range(width)),
                "total_bits": In(range(width + 1)),
                **({"unsigned": In(1)} if any_unsigned else {}),
                "word": Out(signed(width)),
                "saturated": Out(1),
                "nan": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        fmt, width = self.fmt, self.width

        # The significand starts with its leading bit at the top of the word, and moves right from there.
        stage = Stage(m, "unpack")
        value = Fields(stage, "value", fmt, self.value)
        distance = stage.wire("distance", width - 1 + fmt.bias - self.fraction_bits - value.exponent)
        huge = stage.keep("huge", distance[-1] | value.is_special)
        distance = stage.keep("distance", saturate(distance[:-1], width + 1))
        significand = stage.keep("significand", value.significand)
        sign, nan = stage.keep("sign", value.sign), stage.keep("nan", value.is_nan)
        unused_bits = stage.keep("unused_bits", (width - self.total_bits)[: len(self.fraction_bits)])
        below_zero = stage.keep("below_zero", self.unsigned & value.sign if self._any_unsigned else Const(0))

        stage = stage.then("align")
        significand = Cat(zeros(width + 1 - len(significand)), significand)
        aligned, sticky = shift_right(stage, significand[-width - 1 :], distance, width + 1)
        round_up = rounds_up(aligned[1], aligned[0], sticky | significand[: -width - 1].any())
        # -(n + r) is ~n + (1 - r), so one increment both rounds and negates.
        magnitude = Cat(aligned[1:], zeros(2))
        truncated = Truncated(Mux(sign, ~magnitude, magnitude), round_up ^ sign).keep(stage)
        sign, nan, huge = stage.keep("sign", sign), stage.keep("nan", nan), stage.keep("huge", huge)
        unused_bits, below_zero = stage.keep("unused_bits", unused_bits), stage.keep("below_zero", below_zero)

        stage = stage.then("round")
        rounded = stage.keep("rounded", truncated.rounded())
        highest = stage.keep("highest", ones(width - 1) >> unused_bits)
        sign, nan, huge = stage.keep("sign", sign), stage.keep("nan", nan), stage.keep("huge", huge)
        below_zero = stage.keep("below_zero", below_zero)

        stage = stage.then("saturate")
        excess = Mux(rounded[-1], ~rounded, rounded) & ~Cat(highest, zeros(3))
        m.d.comb += [
            self.nan.eq(nan),
            self.saturated.eq(~nan & (huge | excess.any() | (below_zero & rounded[-1]))),
            self.word.eq(Mux(nan | below_zero, 0, Mux(self.saturated, Mux(sign, Cat(~highest, 1), highest), rounded))),
        ]
        return m
