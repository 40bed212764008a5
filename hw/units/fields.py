"""The parts of a float in a word."""

from amaranth import Cat, Const, Value

from bittrue.hw.units.stage import Stage
from bittrue.model.ir.floats import FloatFormat


class Fields:
    """Each property is new logic, so that a unit pays only for those it reads."""

    def __init__(self, stage: Stage, name: str, fmt: FloatFormat, word: Value) -> None:
        self.sign = word[fmt.width - 1]
        self.magnitude = word[: fmt.width - 1]
        self.fraction = word[: fmt.fraction_bits]
        self.exponent_field = word[fmt.fraction_bits : fmt.width - 1]
        self.leading_bit = stage.wire(f"{name}_leading_bit", self.exponent_field.any())

    @property
    def significand(self) -> Value:
        return Cat(self.fraction, self.leading_bit)

    @property
    def exponent(self) -> Value:
        """The biased exponent of the leading bit. Subnormals share that of the smallest normal number."""
        return self.exponent_field | ~self.leading_bit

    @property
    def is_special(self) -> Value:
        """Infinite or NaN."""
        return self.exponent_field.all()

    @property
    def is_nan(self) -> Value:
        return self.is_special & self.fraction.any()

    @property
    def is_zero(self) -> Value:
        return ~(self.leading_bit | self.fraction.any())


def special_exponent(fmt: FloatFormat) -> int:
    """The exponent field of infinities and NaNs."""
    return (1 << fmt.exponent_bits) - 1


def zeros(count: int) -> Value:
    return Const(0, max(count, 0))


def ones(count: int) -> Value:
    return Const((1 << count) - 1, count)
