"""Floating-point addition and subtraction."""

from amaranth import Cat, Module, Mux, Value

from bittrue.hw.units.actions import Variant
from bittrue.hw.units.fields import Fields, ones, special_exponent, zeros
from bittrue.hw.units.rounding import pack
from bittrue.hw.units.shifters import Normalizer, saturate, shift_right, shifts_allowed
from bittrue.hw.units.stage import Stage
from bittrue.hw.units.unit import Unit
from bittrue.model.ir.ops import Op


class Adder(Unit):
    """`a + b` and `a - b`. The result follows 3 cycles after `start`, which may come every cycle."""

    OPS = (Op.ADD, Op.SUB, Variant.SUB_FROM)
    RESTS_AT_ZERO = True
    DELAY = 3

    def compute(self, m: Module) -> Value:
        fmt = self.fmt

        # With the larger magnitude first, no difference is negative, and a NaN is always the first operand.
        stage = Stage(m, "order", self.start)
        a, b = Fields(stage, "a", fmt, self.a), Fields(stage, "b", fmt, self.b)
        a_sign = stage.wire("a_sign", a.sign ^ self.doing(Variant.SUB_FROM))
        b_sign = stage.wire("b_sign", b.sign ^ self.doing(Op.SUB))
        swap = stage.wire("swap", a.magnitude < b.magnitude)
        a_exponent, b_exponent = stage.wire("a_exponent", a.exponent), stage.wire("b_exponent", b.exponent)
        a_lead, b_lead = stage.wire("a_lead", a_exponent - b_exponent), stage.wire("b_lead", b_exponent - a_exponent)
        reach = fmt.fraction_bits + 3  # a significand with its guard and round bits
        fours = (saturate(lead[2:-1], -(-reach // 4)) for lead in (b_lead, a_lead))
        distance = stage.keep("distance", Mux(a_lead[-1], *fours))
        larger = stage.keep("larger", Mux(swap, b.significand, a.significand))
        smaller = stage.wire("smaller", Cat(zeros(2), Mux(swap, a.significand, b.significand)))
        # The lowest two bits of the distance need no carry chain, so this stage has time to shift by them.
        odd = stage.wire("odd", a_exponent[0] ^ b_exponent[0])
        two = stage.wire("two", a_exponent[1] ^ b_exponent[1] ^ (odd & Mux(swap, a_exponent[0], b_exponent[0])))
        smaller, lost = shift_right(stage, shift_right(stage, smaller, odd, reach)[0], two, reach, unit=2)
        smaller, lost = stage.keep("smaller", smaller), stage.keep("lost", lost)
        exponent = stage.keep("exponent", Mux(swap, b_exponent, a_exponent))
        sign = stage.keep("sign", Mux(swap, b_sign, a_sign))
        subtract = stage.keep("subtract", a_sign ^ b_sign)
        special = stage.keep("special", a.is_special | b.is_special)
        both_special = stage.keep("both_special", a.is_special & b.is_special)

        # Guard, round and sticky bits extend the sum. One more bit below them carries in the 1 of a negation.
        stage = stage.then("add")
        aligned, sticky = shift_right(stage, smaller, distance, reach, unit=4)
        addend = Cat(subtract, Cat(sticky | lost, aligned, 0) ^ Mux(subtract, ones(reach + 2), 0))
        total = stage.keep("sum", (Cat(1, zeros(3), larger) + addend)[1:-1])
        nan = stage.keep("nan", (special & larger[:-1].any()) | (both_special & subtract))
        carry_overflows = stage.keep("carry_overflows", exponent == special_exponent(fmt) - 1)
        allowed = stage.keep("allowed", shifts_allowed(saturate(exponent, len(total) - 1), len(total)))
        exponent, sign = stage.keep("exponent", (exponent + 2)[:-1]), stage.keep("sign", sign)
        subtract, special = stage.keep("subtract", subtract), stage.keep("special", special)

        stage = stage.then("normalize")
        normalizer = Normalizer(total, allowed=allowed)
        normalizer.shift(stage)
        any_set, leading_bit = stage.wire("any_set", total.any()), normalizer.value[-1]
        special = stage.wire("is_special", special | (carry_overflows & total[-1]))

        # The exponent is lowered by the same sum that rounds. Without a leading bit it would come to 1, and must be 0.
        def exponent_term(term: Value) -> Value:
            return Mux(any_set & ~special, Cat(term[0] & leading_bit, term[1 : fmt.exponent_bits]), 0)

        lowering = stage.show("lowering", exponent_term(Cat(~normalizer.count, ones(fmt.exponent_bits))))
        truncated = pack(
            stage,
            fmt,
            sign=sign & (any_set | ~subtract),  # x - x is +0
            exponent=exponent_term(exponent),
            significand=Cat(normalizer.value[:-1], 1),
            special=special,
            nan=nan,
        ).show(stage)

        magnitude = truncated.word[:-1] + Cat(truncated.round_up, zeros(fmt.fraction_bits - 1), lowering)
        return Cat(magnitude[:-1], truncated.word[-1])
