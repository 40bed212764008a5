"""Arithmetic on integers of up to 64 bits, as pairs of wrapping 32-bit limbs.

Every integer carries bounds, so that no work is done which they make needless. An upper limb is always built, and is
pruned if nothing reads it. `bits` says how many of a result's low bits matter: the rest may be left wrong, and
`wrapped` sets them right when an operation needs that.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from bittrue.model.ir.builder import Builder
from bittrue.model.ir.graph import Node
from bittrue.model.ir.ops import INT_MAX, INT_MIN, Op, Type

LIMB_BITS = Type.INT.bits
_UINT, _LONG, _ULONG = Type.word(32, signed=False), Type.word(64, signed=True), Type.word(64, signed=False)
_HALF_BITS = LIMB_BITS // 2


def limb_count(type_: Type) -> int:
    return 2 if type_.integer and type_.bits > LIMB_BITS else 1


def limbs_of(number: int) -> tuple[int, int]:
    return Type.INT.wrap(number), Type.INT.wrap(number >> LIMB_BITS)


class Integer(NamedTuple):
    """The one integer from `low` to `high` that has the bits of these limbs."""

    lower: Node
    upper: Node
    low: int
    high: int

    def fits(self, type_: Type) -> bool:
        return _holds(self.low, self.high, type_)

    def limbs(self, type_: Type) -> tuple[Node, ...]:
        """As many as that type has."""
        return (self.lower, self.upper)[: limb_count(type_)]

    @property
    def is_constant(self) -> bool:
        return self.low == self.high


def _holds(low: int, high: int, *types: Type) -> bool:
    return any(type_.low <= low and high <= type_.high for type_ in types)


class LimbArithmetic:
    def __init__(self, builder: Builder) -> None:
        self.builder = builder

    def constant(self, number: int) -> Integer:
        lower, upper = map(self.builder.constant, limbs_of(number))
        return Integer(lower, upper, number, number)

    def held(self, limbs: Sequence[Node], low: int, high: int) -> Integer:
        """From one limb or two, whose value is known to lie within these bounds."""
        return self._result(limbs[0], lambda: limbs[1], low, high)

    def wrapped(self, a: Integer, type_: Type) -> Integer:
        """The value of that type which has the low bits of `a`."""
        if a.fits(type_):
            return a
        if a.is_constant:
            return self.constant(type_.wrap(a.low))
        *below, top = a.limbs(type_)
        spare = -type_.bits % LIMB_BITS
        if type_.signed:
            top = self._do(Op.SHR, self._do(Op.SHL, top, spare), spare)
        else:
            top = self._do(Op.IAND, top, _UINT.high >> spare)
        return self.held([*below, top], type_.low, type_.high)

    def add(self, a: Integer, b: Integer, bits: int = 64) -> Integer:
        lower = self._do(Op.IADD, a.lower, b.lower)

        def upper() -> Node:
            carry = self._do(Op.SELECT, 1, 0, self._below(Op.ILT, lower, b.lower))
            return self._do(Op.IADD, self._do(Op.IADD, a.upper, b.upper), carry)

        return self._result(lower, upper, a.low + b.low, a.high + b.high, bits)

    def subtract(self, a: Integer, b: Integer, bits: int = 64) -> Integer:
        def upper() -> Node:
            borrow = self._do(Op.SELECT, 1, 0, self._below(Op.ILT, a.lower, b.lower))
            return self._do(Op.ISUB, self._do(Op.ISUB, a.upper, b.upper), borrow)

        return self._result(self._do(Op.ISUB, a.lower, b.lower), upper, a.low - b.high, a.high - b.low, bits)

    def multiply(self, a: Integer, b: Integer, bits: int = 64) -> Integer:
        for x, y in ((a, b), (b, a)):
            if y.is_constant and 0 < y.low < 2**bits and y.low.bit_count() == 1:
                return self.shift_left(x, self.constant(y.low.bit_length() - 1), bits)

        def upper() -> Node:
            # A factor that is not an int32 is its lower limb, taken as unsigned, plus what its upper limb adds.
            total = self._upper_product(*(x if x.fits(Type.INT) else self.wrapped(x, _UINT) for x in (a, b)))
            for x, y in ((a, b), (b, a)):
                if not x.fits(Type.INT):
                    total = self._do(Op.IADD, total, self._do(Op.IMUL, x.upper, y.lower))
            return total

        corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
        return self._result(self._do(Op.IMUL, a.lower, b.lower), upper, min(corners), max(corners), bits)

    def bitwise(self, op: Op, a: Integer, b: Integer, bits: int = 64) -> Integer:
        end = 1 << max(~a.low, ~b.low, a.high, b.high, 0).bit_length()
        low, high = -end if min(a.low, b.low) < 0 else 0, end - 1
        if op is Op.IAND and max(a.low, b.low) >= 0:
            low, high = 0, min(x.high for x in (a, b) if x.low >= 0)
        return self._result(self._do(op, a.lower, b.lower), lambda: self._do(op, a.upper, b.upper), low, high, bits)

    def shift_left(self, a: Integer, amount: Integer, bits: int = 64) -> Integer:
        ends, distance, far = self._amount(amount, bits)
        moved = self._do(Op.SHL, a.lower, distance)

        def upper() -> Node:
            crossing = self._crossing(self._logical_right, a.lower, distance)
            return self._do(Op.SELECT, moved, self._do(Op.IOR, self._do(Op.SHL, a.upper, distance), crossing), far)

        low, high = min(a.low << end for end in ends), max(a.high << end for end in ends)
        return self._result(self._do(Op.SELECT, 0, moved, far), upper, low, high, bits)

    def shift_right(self, a: Integer, amount: Integer, bits: int = 64) -> Integer:
        """It reads all of `a`'s bits, and `bits` only bounds the amount."""
        ends, distance, far = self._amount(amount, bits)
        if a.fits(Type.INT):
            moved, near = a.upper, self._do(Op.SHR, a.lower, distance)
        else:
            moved = self._do(Op.SHR, a.upper, distance) if a.fits(_LONG) else self._logical_right(a.upper, distance)
            crossing = self._crossing(lambda limb, by: self._do(Op.SHL, limb, by), a.upper, distance)
            near = self._do(Op.IOR, self._logical_right(a.lower, distance), crossing)

        def upper() -> Node:
            return self._do(Op.SELECT, self._sign(a.upper) if a.low < 0 else 0, moved, far)

        low, high = min(a.low >> end for end in ends), max(a.high >> end for end in ends)
        return self._result(self._do(Op.SELECT, moved, near, far), upper, low, high)

    def select(self, a: Integer, b: Integer, condition: Node, bits: int = 64) -> Integer:
        if condition.op is Op.CONST:
            return a if condition.detail else b
        return self._result(
            self._do(Op.SELECT, a.lower, b.lower, condition),
            lambda: self._do(Op.SELECT, a.upper, b.upper, condition),
            min(a.low, b.low),
            max(a.high, b.high),
            bits,
        )

    def compare(self, op: Op, a: Integer, b: Integer) -> Node:
        """Both fit one type."""
        if a.high < b.low or (op is Op.ILE and a.high == b.low):
            return self.builder.constant(op is not Op.IEQ)
        if a.low > b.high or (op is Op.ILT and a.low == b.high):
            return self.builder.constant(op is Op.INE)
        if a.fits(Type.INT) and b.fits(Type.INT):
            return self._do(op, a.lower, b.lower)
        if op in (Op.IEQ, Op.INE):
            both = self._do(op, a.lower, b.lower), self._do(op, a.upper, b.upper)
            return self._do(Op.AND if op is Op.IEQ else Op.OR, *both)
        signed = a.fits(_LONG) and b.fits(_LONG)
        decided = self._do(Op.ILT, a.upper, b.upper) if signed else self._below(Op.ILT, a.upper, b.upper)
        tied = self._do(Op.AND, self._do(Op.IEQ, a.upper, b.upper), self._below(op, a.lower, b.lower))
        return self._do(Op.OR, decided, tied)

    def _result(self, lower: Node, upper: Callable[[], Node], low: int, high: int, bits: int = 64) -> Integer:
        """Of an operation whose exact result lies from `low` to `high`."""
        if low == high:
            return self.constant(low if _holds(low, high, _ULONG) else _LONG.wrap(low))
        if bits <= LIMB_BITS and not _holds(low, high, Type.INT, _UINT):
            low, high = INT_MIN, INT_MAX
        if _holds(low, high, _UINT):
            return Integer(lower, self.builder.constant(0), low, high)
        if _holds(low, high, Type.INT):
            return Integer(lower, self._sign(lower), low, high)
        if not _holds(low, high, _LONG, _ULONG):
            low, high = _LONG.low, _LONG.high
        return Integer(lower, upper(), low, high)

    def _upper_product(self, a: Integer, b: Integer) -> Node:
        """Of two factors of one limb each, from their halves. Each step's result has one limb too."""
        half, mask = self.constant(_HALF_BITS), self.constant(2**_HALF_BITS - 1)

        def halves(x: Integer) -> tuple[Integer, Integer]:
            if x.fits(Type.word(_HALF_BITS, signed=x.low < 0)):
                return x, self.constant(0)
            return self.bitwise(Op.IAND, x, mask), self.shift_right(x, half)

        (a0, a1), (b0, b1) = halves(a), halves(b)
        first = self.add(self.multiply(a1, b0), self.shift_right(self.multiply(a0, b0), half))
        first_low, first_high = halves(first)
        second = self.add(self.multiply(a0, b1), first_low)
        return self.add(self.add(self.multiply(a1, b1), first_high), self.shift_right(second, half), LIMB_BITS).lower

    def _amount(self, amount: Integer, bits: int) -> tuple[tuple[int, int], Node, Node]:
        """Its bounds, the distance within a limb, and whether it goes a whole limb further."""
        amount = self.wrapped(amount, Type.INT)
        least, most = (min(max(end, 0), bits - 1) for end in (amount.low, amount.high))
        if most < LIMB_BITS:
            return (least, most), amount.lower, self.builder.constant(False)
        last = LIMB_BITS - 1
        return (least, most), self._do(Op.IAND, amount.lower, last), self._do(Op.ILT, last, amount.lower)

    def _crossing(self, shift: Callable[[Node, Node], Node], limb: Node, distance: Node) -> Node:
        """The bits that pass into the other limb: a shift the other way, by 32 - distance, which may be all 32."""
        if distance.op is Op.CONST and distance.detail:
            return shift(limb, self.builder.constant(LIMB_BITS - distance.detail))
        if distance.op is Op.CONST:
            return distance
        return shift(shift(limb, self.builder.constant(1)), self._do(Op.IXOR, distance, LIMB_BITS - 1))

    def _logical_right(self, limb: Node, distance: Node) -> Node:
        copies_of_sign = self._do(Op.SHL, self._do(Op.SHR, INT_MIN, distance), 1)
        return self._do(Op.IAND, self._do(Op.SHR, limb, distance), self._do(Op.IXOR, copies_of_sign, -1))

    def _sign(self, limb: Node) -> Node:
        return self._do(Op.SHR, limb, LIMB_BITS - 1)

    def _below(self, op: Op, a: Node, b: Node) -> Node:
        """Compares limbs as unsigned."""
        return self._do(op, self._do(Op.IXOR, a, INT_MIN), self._do(Op.IXOR, b, INT_MIN))

    def _do(self, op: Op, *args: Node | int) -> Node:
        nodes = (arg if isinstance(arg, Node) else self.builder.constant(Type.INT.wrap(arg)) for arg in args)
        return self.builder.apply(op, *nodes)
