"""Words, bits and modes. Try: bittrue hil examples/words.py:Crc8"""

import enum
import functools

import numpy as np

import bittrue as bt


class Crc8(bt.Block):
    """The CRC of SMBus over the bytes so far, a bit at a time."""

    polynomial: int = 0x07

    byte = bt.Input(dtype=np.uint8)
    crc = bt.Output()
    remainder = bt.State(0, dtype=np.uint8)

    def step(self) -> None:
        crc = self.remainder ^ self.byte
        for _ in range(8):
            crc = bt.where(crc & 0x80, (crc << 1) ^ self.polynomial, crc << 1)
        self.crc = self.remainder = crc


class Crc32(bt.Block):
    """The CRC of Ethernet and zip over the bytes so far, by a table."""

    byte = bt.Input(dtype=np.uint8)
    crc = bt.Output()
    remainder = bt.State(0xFFFFFFFF, dtype=np.uint32)

    @functools.cached_property
    def table(self) -> np.ndarray:
        entries = np.arange(256, dtype=np.uint32)
        for _ in range(8):
            entries = np.where(entries & 1, (entries >> 1) ^ 0xEDB88320, entries >> 1)
        return entries

    def step(self) -> None:
        self.remainder = bt.take(self.table, (self.remainder ^ self.byte) & 0xFF) ^ (self.remainder >> 8)
        self.crc = ~self.remainder


class Lfsr(bt.Block):
    """A Galois shift register that passes through all 65,535 words but 0."""

    noise = bt.Output()
    register = bt.State(0xACE1, dtype=np.uint16)

    def step(self) -> None:
        self.register = (self.register >> 1) ^ (-(self.register & 1) & 0xB400)
        self.noise = self.register


class Health(enum.Enum):
    GOOD = 0
    CLIPPED = 1
    FAILED = 2


class Adc(bt.Block):
    """Takes apart a converter's frame: an error bit, a channel of 3 bits, and a signed reading of 12."""

    full_scale: float = 2.5

    frame = bt.Input(dtype=np.uint16)
    channel = bt.Output(dtype=bt.UInt(3))
    volts = bt.Output(unit="V")
    health = bt.Output(dtype=Health)

    def step(self) -> None:
        reading = self.frame.astype(bt.SInt(12))
        self.channel = (self.frame >> 12) & 7
        self.volts = reading * (self.full_scale / 2048)
        clipped = (reading == 2047) | (reading == -2048)
        self.health = bt.where(self.frame >> 15, Health.FAILED, bt.where(clipped, Health.CLIPPED, Health.GOOD))
