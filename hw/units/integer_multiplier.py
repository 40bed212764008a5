"""Integer multiplication."""

from amaranth import Module

from bittrue.hw.units.products import multiply
from bittrue.hw.units.stage import Stage
from bittrue.hw.units.unit import Unit
from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.ops import Op


class IntegerMultiplier(Unit):
    """`a * b`, wrapping. The result follows 1 cycle after `start`, which may come every cycle."""

    OPS = (Op.IMUL,)

    @classmethod
    def timing(cls, fmt: FloatFormat) -> tuple[int, int]:
        return 1, 1

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits = self.int_bits
        # The low half of a product is the same for signed and unsigned operands.
        product = multiply(Stage(m, "multiply", self.start), self.a[:bits], self.b[:bits], bits)
        m.d.comb += self.result.eq(product)
        return m
