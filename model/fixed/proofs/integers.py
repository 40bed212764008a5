"""The ranges of the block's own integers."""

from bittrue.model.fixed.equations.sheet import Value
from bittrue.model.fixed.proofs import intervals as iv
from bittrue.model.fixed.words import Interval, down, up
from bittrue.model.ir.ops import Op, Type


def type_range(type_: Type) -> Interval:
    return (0, 1) if type_ is Type.BOOL else (float(type_.low), float(type_.high))


def integer_range(value: Value, args: list[Interval]) -> Interval:
    a, b, whole = args[0], args[-1], type_range(value.type)
    found = whole
    match value.detail:
        case Op.IADD:
            found = iv.plus(a, b)
        case Op.ISUB:
            found = iv.minus(a, b)
        case Op.IMUL:
            found = iv.times(a, b)
        case Op.CAST:
            found = a
        case Op.IAND if a[0] >= 0 or b[0] >= 0:
            found = 0, min(high for low, high in args if low >= 0)
        case Op.SHR if b[0] >= 0:
            found = iv.hull(*((a[0] // 2**n, a[1] // 2**n) for n in iv.clamped(b, (0, 63))))
        case Op.IDIV if b[0] > 0:
            found = iv.times(a, (0.0, 1 / b[0] * (1 + 2.0**-50)))
        case Op.IREM:
            found = iv.common(
                iv.hull(a, iv.ZERO), iv.plus((-iv.peak(b), iv.peak(b)), (1, -1)) if iv.peak(b) > 1 else iv.ZERO
            )
    found = up(found[0], 0), down(found[1], 0)
    return found if iv.within(found, whole) and iv.peak(found) < 2**53 else whole
