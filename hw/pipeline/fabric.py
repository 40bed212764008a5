"""What the pipeline knows of a chip. It imports no Amaranth."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Fabric:
    """Delays are in nanoseconds, and each includes a typical route to the cell."""

    mhz: float  # the clock for which registers are placed
    multipliers: int
    factor_bits: tuple[int, int]  # of a multiplier's signed operands, the wider first
    register: float  # from the clock to the output, and the setup time
    lut: float
    adder: float  # into and out of a carry chain
    carry: float  # for each bit along it
    multiplier: float
    ram: float  # from the clock to a block RAM's output, beyond `register`

    def at(self, mhz: float | None) -> "Fabric":
        return replace(self, mhz=mhz or self.mhz)


# Its clock is about that of a multiplier between two registers, which nothing else can make faster.
ECP5_FABRIC = Fabric(135, 28, (18, 18), register=0.6, lut=1.1, adder=2.2, carry=0.036, multiplier=6.7, ram=6.6)
ICE40_UP_FABRIC = Fabric(40, 8, (16, 16), register=2.8, lut=3.3, adder=5.5, carry=0.3, multiplier=17.5, ram=3.5)
ICE40_FABRIC = Fabric(80, 0, (16, 16), register=1.1, lut=1.4, adder=2.4, carry=0.13, multiplier=0.0, ram=2.5)
GOWIN_FABRIC = Fabric(50, 20, (18, 18), register=1.0, lut=2.2, adder=3.5, carry=0.06, multiplier=13.0, ram=5.5)
XILINX7_FABRIC = Fabric(135, 90, (25, 18), register=0.6, lut=0.9, adder=1.6, carry=0.03, multiplier=5.8, ram=3.0)
