"""Multiplication, of floats and of integers."""

from amaranth import Cat, Const, Module, Mux, Signal, Value

from bittrue.hw.units.actions import Variant
from bittrue.hw.units.fields import Fields, zeros
from bittrue.hw.units.products import multiply
from bittrue.hw.units.rounding import overflows, pack, shift_once
from bittrue.hw.units.shifters import leading_zeros, saturate, shift_right
from bittrue.hw.units.stage import Stage
from bittrue.hw.units.unit import Unit
from bittrue.model.ir.ops import Op


class Multiplier(Unit):
    """`a * b`. The result follows 3 cycles after `start`, which may come every cycle.

    It also divides `a` by a constant, given the halves of its `reciprocal` in two cycles running: the words in `b`,
    and their last bits in `condition`. The first pass has no result.
    """

    OPS = (Op.MUL, Variant.DIV_LOW, Variant.DIV_HIGH)
    RESTS_AT_ZERO = True
    DELAY = 3

    def compute(self, m: Module) -> Value:
        fmt = self.fmt
        precision = fmt.fraction_bits + 1

        stage = Stage(m, "multiply", self.start)
        a, b = Fields(stage, "a", fmt, self.a), Fields(stage, "b", fmt, self.b)
        divides = Variant.DIV_HIGH in self.ops
        factors, carried = (a.significand, b.significand), None
        if divides:
            factors = Cat(a.significand, 0), Cat(self.condition & ~self.doing(Op.MUL), b.significand)
            carried = Signal(precision)
        product = multiply(stage, *factors, 2 * precision + divides, plus=carried)
        high = stage.keep("high", self.doing(Variant.DIV_HIGH))
        # One count is enough: the product of two subnormals is too small to be normalized.
        subnormal = stage.wire("subnormal", Mux(a.leading_bit, b.significand, a.significand))
        short_by = stage.keep("short_by", leading_zeros(stage, "subnormal", subnormal))
        # How far the product may move left before it is subnormal. If negative, it must move right.
        headroom = stage.keep("headroom", a.exponent + b.exponent - fmt.bias)
        sign = stage.keep("sign", a.sign ^ b.sign)
        special = stage.keep("special", a.is_special | b.is_special)
        nan = stage.keep("nan", a.is_nan | b.is_nan | a.is_zero | b.is_zero)  # counts only with a special operand

        low_pass = self.doing(Variant.DIV_LOW)
        stage = Stage(m, stage.name, self.start & ~low_pass).then("add")
        product = stage.wire("product", product)
        if carried is not None:
            carrying = Stage(m, "low", self.start & low_pass).then("carry")
            m.d.comb += carried.eq(carrying.show("upper_half", product[-precision:]))
        product = stage.keep("product", product)
        never_a_tie = stage.keep("never_a_tie", high & ~headroom[-1]) if divides else Const(0)
        deficit = stage.wire("deficit", short_by - headroom)
        # The move is made as a right shift from the furthest left that a count can ask for.
        furthest = (1 << len(short_by)) - 1
        subnormal_distance = saturate(stage.wire("shortfall", furthest - headroom)[:-1], furthest + precision + 2)
        distance = stage.keep("distance", Mux(deficit[-1], ~short_by, subnormal_distance))
        exponent, normal = stage.keep("exponent", headroom + 1 - short_by), stage.keep("normal", deficit[-1])
        sign, special, nan = stage.keep("sign", sign), stage.keep("special", special), stage.keep("nan", nan)

        stage = stage.then("normalize")
        shifted, sticky = shift_right(
            stage, Cat(zeros(furthest + 2 + precision - len(product)), product), distance, precision + 2
        )
        # Only normal operands can overflow, so this need not wait for the shift.
        too_large = overflows(fmt, exponent, product[-1])
        exponent, significand = shift_once(stage, exponent, shifted, allowed=normal)
        truncated = pack(
            stage,
            fmt,
            sign=sign,
            exponent=exponent,
            significand=significand,
            sticky=sticky | never_a_tie,
            special=special | too_large,
            nan=special & nan,
        ).show(stage)

        return truncated.rounded()


class IntegerMultiplier(Unit):
    """`a * b`, wrapping. The result follows 1 cycle after `start`, which may come every cycle."""

    OPS = (Op.IMUL,)
    DELAY = 1

    def compute(self, m: Module) -> Value:
        bits = self.int_bits
        # The low half of a product is the same for signed and unsigned operands.
        return multiply(Stage(m, "multiply", self.start), self.a[:bits], self.b[:bits], bits)
