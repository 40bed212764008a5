"""The shared unit's arithmetic: one shifter, one adder and one narrow multiplier, which take turns."""

import functools
import operator
from collections.abc import Callable, Iterable

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed

from bittrue.hw.small.instructions import ROUNDINGS, Opcode
from bittrue.hw.small.recipes import DIGIT_BITS, MicroOp, digits, quotient_bits
from bittrue.hw.units.fields import Fields, ones, special_exponent, zeros
from bittrue.hw.units.rounding import Truncated, pack, rounds_up
from bittrue.hw.units.shifters import Normalizer, saturate, shift_right
from bittrue.hw.units.stage import Stage
from bittrue.model.ir.floats import FloatFormat

Choice = tuple[Value, Value]


def one_of(choices: Iterable[Choice]) -> Value:
    """The value whose condition holds, or zero. It is smaller than a chain of multiplexers."""
    return functools.reduce(operator.or_, (Mux(condition, value, 0) for condition, value in choices))


class Datapath:
    """`x` has a carry bit on top, and its lowest bit is sticky. `exponent` is that of the bit under the carry.

    `at(step)` and `doing(opcodes...)` are constant zero for what the unit lacks, so that synthesis removes it.
    """

    def __init__(
        self,
        m: Module,
        fmt: FloatFormat,
        operands: tuple[Value, Value],
        bits: tuple[int, int],
        at: Callable[[MicroOp], Value],
        doing: Callable[..., Value],
    ) -> None:
        self._m, self._fmt, self._at, self._doing = m, fmt, at, doing
        self._a_word, self._b_word = operands
        self._int_bits, self._wide_bits = bits
        self._precision = fmt.fraction_bits + 1
        self._width = width = max(self._precision + 4, self._wide_bits + 3)
        self._stage = stage = Stage(m, "now")
        self._x, self._y = (Signal(width, name=name, reset_less=True) for name in "xy")
        self._exponent = Signal(signed((3 * fmt.bias + 4 * width).bit_length() + 1), name="exponent", reset_less=True)
        self._distance = Signal(width.bit_length(), name="distance", reset_less=True)
        self._leftward, self._swap, self._sign, self._subtract, self._special, self._huge = (
            Signal(name=name, reset_less=True) for name in ("leftward", "swap", "sign", "subtract", "special", "huge")
        )
        self.nan, self.saturated = (Signal(name=name, reset_less=True) for name in ("is_nan", "is_saturated"))
        self.bits_left = Signal(range(quotient_bits(fmt)), name="bits_left", reset_less=True)  # after this RECUR
        self._next_x: list[Choice] = []
        self._next_y: list[Choice] = []

        a, b = (word[: fmt.width] for word in operands)
        self._a, self._b = Fields(stage, "a", fmt, a), Fields(stage, "b", fmt, b)
        self._chosen = Fields(stage, "chosen", fmt, stage.wire("chosen", Mux(self._swap, a, b)))
        self._other = Fields(stage, "other", fmt, stage.wire("other", Mux(self._swap, b, a)))
        self._x_any = stage.wire("x_any", self._x.any())
        self._load()
        self._classify()
        self._shift()
        self._add()
        self._multiply()
        self._make_whole()
        for register, choices in ((self._x, self._next_x), (self._y, self._next_y)):
            with m.If(Cat(condition for condition, _ in choices).any()):
                m.d.sync += register.eq(one_of(choices))

    def begin(self, start: Value) -> None:
        with self._m.If(start):
            self._m.d.sync += self._swap.eq(~self._doing(Opcode.DIV))

    def as_float(self) -> Truncated:
        fmt, x = self._fmt, self._x
        cancelled = self._doing(Opcode.ADD, Opcode.SUB) & self._subtract & ~self._x_any  # x - x is +0
        special = self._special | (x[-1] & (self._exponent >= special_exponent(fmt) - 1))
        sign, exponent = self._sign & ~cancelled, self._exponent + 1
        return pack(self._stage, fmt, sign=sign, exponent=exponent, significand=x, special=special, nan=self.nan)

    def as_integer(self) -> Value:
        """Zero but in the cycle of INTEGER. Two wires choose among the four cases, so that each bit is one LUT."""
        wire, highest = self._stage.wire, self._b_word[: self._wide_bits]
        given = self._at(MicroOp.INTEGER) & ~self.nan & ~(self._doing(Opcode.ROUND_UNSIGNED) & self._sign)
        limited, other = wire("limited", given & self.saturated), wire("other", given & (self._sign | ~self.saturated))
        return Mux(limited, Mux(other, ~highest, highest), Mux(other, self._x[2 : 2 + self._wide_bits], 0))

    def as_power(self) -> Value:
        power = Mux(self._x[-1] & ~self._special, self._exponent + (1 - self._fmt.bias), 0)
        return (power | Const(0, signed(self._int_bits)))[: self._int_bits]

    def _placed(self, operand: Fields) -> Value:
        return Cat(zeros(self._width - 1 - self._precision), operand.significand)

    def _load(self) -> None:
        m, at, doing, bias = self._m, self._at, self._doing, self._fmt.bias
        wire, exponent = self._stage.wire, self._exponent
        self._next_x.append((at(MicroOp.LOAD), self._placed(self._chosen)))
        self._next_y += [(at(MicroOp.LOAD_OTHER), self._placed(self._other)), (at(MicroOp.TAKE), self._x)]
        with m.If(at(MicroOp.ORDER)):
            m.d.sync += self._swap.eq(self._a.magnitude < self._b.magnitude)
        with m.If(at(MicroOp.TAKE) & doing(Opcode.DIV)):
            m.d.sync += self._swap.eq(1)

        # A sum aligns with the other operand, and a whole number with its lowest bit at x[2].
        adding, own = doing(Opcode.ADD, Opcode.SUB), wire("own_exponent", self._chosen.exponent)
        mark = wire("mark", Mux(adding, self._other.exponent, bias + self._width - 4))
        gap = wire("gap", mark - own)
        aligns = doing(Opcode.ADD, Opcode.SUB, Opcode.FLOOR, Opcode.TO_INT, *ROUNDINGS) & ~gap[-1]
        with m.If(at(MicroOp.LOAD)):
            m.d.sync += [
                self._distance.eq(Mux(gap[-1], 0, saturate(gap[:-1], self._width))),
                self._leftward.eq(0),
                self._huge.eq(gap[-1]),
                exponent.eq(Mux(doing(Opcode.DIV) & self._swap, own - exponent + (bias - 1), Mux(aligns, mark, own))),
            ]

        narrow, wide = (self._a_word[:bits] for bits in (self._int_bits, self._wide_bits))
        wide = Cat(wide, wide[-1] & ~doing(Opcode.UNSIGNED_TO_FLOAT))
        integer = Mux(doing(Opcode.WIDE_TO_FLOAT, Opcode.UNSIGNED_TO_FLOAT), wide.as_signed(), narrow.as_signed())
        integer = wire("integer", integer | Const(0, signed(self._width)))
        self._next_x.append((at(MicroOp.LOAD_INTEGER), integer.as_unsigned()))
        self._next_y.append((at(MicroOp.LOAD_INTEGER) | at(MicroOp.CLEAR), Const(0)))
        with m.If(at(MicroOp.LOAD_INTEGER)):
            m.d.sync += [exponent.eq(bias + self._width - 2), self._special.eq(0), self.nan.eq(0)]
            m.d.sync += [self._sign.eq(integer[-1]), self._subtract.eq(integer[-1])]

    def _classify(self) -> None:
        a, b, doing = self._a, self._b, self._doing
        adding, dividing = doing(Opcode.ADD, Opcode.SUB), doing(Opcode.DIV)
        scaling = doing(Opcode.MUL, Opcode.DIV)
        b_sign = b.sign ^ doing(Opcode.SUB)
        undefined = one_of(
            [
                (adding | scaling, b.is_nan),
                (adding, a.is_special & b.is_special & (a.sign ^ b_sign)),
                (doing(Opcode.MUL), (a.is_special & b.is_zero) | (a.is_zero & b.is_special)),
                (dividing, (a.is_special & b.is_special) | (a.is_zero & b.is_zero)),
                (doing(Opcode.SQRT), a.sign & ~a.is_zero),
            ]
        )
        nan = self._stage.wire("nan", a.is_nan | undefined)
        with self._m.If(self._at(MicroOp.LOAD)):
            self._m.d.sync += [
                self.nan.eq(nan),
                self._special.eq(nan | a.is_special | Mux(dividing, b.is_zero, (adding | scaling) & b.is_special)),
                self._sign.eq(Mux(adding & self._swap, b_sign, a.sign ^ (scaling & b.sign))),
                self._subtract.eq(adding & (a.sign ^ b_sign)),
            ]

    def _shift(self) -> None:
        m, at, stage, exponent = self._m, self._at, self._stage, self._exponent
        normalizer = Normalizer(self._x)
        normalizer.shift(Stage(m, "count"))
        too_low, room = at(MicroOp.LIMIT) & exponent[-1], saturate(exponent[:-1], self._width)
        allowed = Mux(at(MicroOp.LIMIT) & (room < normalizer.count), room, normalizer.count)
        with m.If(at(MicroOp.COUNT)):
            excess = saturate(stage.wire("excess", -exponent)[:-1], self._width)
            m.d.sync += [self._distance.eq(Mux(too_low, excess, allowed)), self._leftward.eq(~too_low)]
        with m.If(at(MicroOp.EVEN)):
            m.d.sync += [self._distance.eq(~exponent[0]), self._leftward.eq(0)]
            m.d.sync += exponent.eq((exponent + (self._fmt.bias - 1)).shift_right(1))

        with m.If(at(MicroOp.LOAD_INTEGER) & self._doing(Opcode.SHL, Opcode.SHR)):
            m.d.sync += [self._distance.eq(2), self._leftward.eq(1)]
        with m.If(at(MicroOp.AIM)):
            m.d.sync += self._distance.eq(self._b_word[: (self._int_bits - 1).bit_length()])
            m.d.sync += [self._leftward.eq(self._doing(Opcode.SHL)), self.saturated.eq(0)]

        # One shifter goes both ways, with the word mirrored on either side of it.
        mirrored = stage.wire("mirrored", Mux(self._leftward, self._x[::-1], self._x))
        shifted, lost = shift_right(stage, mirrored, self._distance, self._width, fill=self._fill())
        self._next_x += [
            (at(MicroOp.SHIFT) & self._leftward, shifted[::-1]),
            (at(MicroOp.SHIFT) & ~self._leftward, shifted | lost),
        ]
        with m.If(at(MicroOp.SHIFT) & self._leftward):
            m.d.sync += exponent.eq(exponent - self._distance)

    def _fill(self) -> Value | None:
        """What enters a right shift from the top, unless `x` has room for all the copies of an integer's sign."""
        arithmetic = self._doing(Opcode.SHR)
        if isinstance(arithmetic, Const) or self._width > 2 * self._int_bits:
            return None
        return self._stage.wire("fill", arithmetic & self._sign & ~self._leftward)

    def _add(self) -> None:
        """SUM gives y + x or y - x. RECUR is division or square root without restoring: `subtract` is the last bit."""
        m, at, x, y, subtract = self._m, self._at, self._x, self._y, self._subtract
        above, exact = Signal(name="above", reset_less=True), Signal(name="exact", reset_less=True)
        quotient = Signal(quotient_bits(self._fmt), name="quotient", reset_less=True)

        # A root is divided by twice itself so far, followed by 01 to subtract or 11 to add. Its newest bit joins y a
        # cycle late, which keeps that off the end of the carry chain.
        rooting, place = self._doing(Opcode.SQRT), Signal(len(quotient), name="place")
        m.d.sync += place.eq(Cat(place[1:], at(MicroOp.BEGIN) & rooting))
        trial = Cat(zeros(self._width - 1 - len(place)), place)
        newest = self._stage.wire("newest", Mux(subtract, trial[:-1].shift_left(2), 0))
        operand = self._stage.wire("operand", y | trial | Mux(subtract, newest, trial.shift_left(1)))
        self._next_y += [(at(MicroOp.BEGIN) & rooting, Const(0)), (at(MicroOp.RECUR), y | newest)]

        addend = Cat(subtract & at(MicroOp.RECUR), Mux(subtract, ~operand, operand), subtract)
        total = self._stage.wire("total", (Cat(1, x, above) + addend)[1:-1])
        self._next_x += [
            (at(MicroOp.SUM), Mux(subtract, ~total[:-1], total[:-1])),
            (at(MicroOp.RECUR), Cat(0, total[:-2])),
        ]
        with m.If(at(MicroOp.BEGIN)):
            m.d.sync += [subtract.eq(1), above.eq(0), exact.eq(0), self.bits_left.eq(len(quotient) - 1)]
        with m.If(at(MicroOp.RECUR)):
            m.d.sync += [subtract.eq(~total[-1]), above.eq(total[-2]), quotient.eq(Cat(~total[-1], quotient))]
            m.d.sync += [exact.eq(exact | ~(self._x_any | above)), self.bits_left.eq(self.bits_left - 1)]

        collected = Cat(~exact, zeros(self._width - 1 - len(quotient)), quotient)
        vanishes = self._doing(Opcode.DIV) & self._b.is_special
        self._next_x.append((at(MicroOp.COLLECT), Mux(vanishes, 0, collected)))

    def _multiply(self) -> None:
        m, at, x, count = self._m, self._at, self._x, digits(self._fmt)
        stage = Stage(m, "digit", at(MicroOp.DIGIT))
        number = Signal(range(count), name="digit_number")
        with m.If(stage.valid):
            m.d.sync += number.eq(Mux(number == count - 1, 0, number + 1))
        padded = Cat(zeros(count * DIGIT_BITS - self._precision), self._other.significand)
        digit = stage.keep("digit", padded.word_select(number, DIGIT_BITS))
        with m.If(at(MicroOp.TAKE) & self._doing(Opcode.MUL)):
            m.d.sync += self._exponent.eq(self._exponent + self._other.exponent + (1 - self._fmt.bias))

        stage = stage.then("multiply")
        multiplicand = self._y[-self._precision :]
        pieces = [
            stage.keep(f"piece_{k}", multiplicand[k * DIGIT_BITS : (k + 1) * DIGIT_BITS] * digit) for k in range(count)
        ]
        stage = stage.then("gather")
        even, odd = Cat(pieces[::2]), Cat(pieces[1::2])
        partial = stage.keep("partial", Cat(even[:DIGIT_BITS], even[DIGIT_BITS:] + odd)[: self._precision + DIGIT_BITS])

        stage = stage.then("accumulate")
        below = self._width - self._precision
        total = stage.wire("total", Cat(x[:below], x[below:] + partial))
        self._next_x += [(at(MicroOp.TAKE), Const(0)), (stage.valid, total[DIGIT_BITS:-1] | total[:DIGIT_BITS].any())]

    def _make_whole(self) -> None:
        m, at, doing, x = self._m, self._at, self._doing, self._x
        increment = one_of(
            [(doing(Opcode.FLOOR), self._sign & x[:2].any()), (doing(*ROUNDINGS), rounds_up(x[2], x[1], x[0]))]
        )
        self._next_y.append((at(MicroOp.HALF_STEP), Cat(zeros(2), increment)))
        with m.If(at(MicroOp.HALF_STEP)):
            m.d.sync += x[:2].eq(0)
        with m.If(at(MicroOp.CLEAR)):
            m.d.sync += self._subtract.eq(self._sign)
        with m.If(at(MicroOp.CHECK)):
            unused = Cat(~self._b_word[: self._wide_bits], ones(self._width - 2 - self._wide_bits))
            beyond = (Mux(x[-1], ~x[2:], x[2:]) & unused).any() | (doing(Opcode.ROUND_UNSIGNED) & x[-1])
            m.d.sync += self.saturated.eq(~self.nan & (self._huge | self._special | beyond))
