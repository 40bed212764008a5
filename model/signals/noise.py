"""Random numbers in 32-bit words, so that every target gives the same ones. Each is a function of a key and a count."""

import hashlib
import math

import numpy as np

from bittrue.model.signals.elementary.logarithm import log
from bittrue.model.signals.elementary.trigonometry import cos
from bittrue.model.signals.primitives import sqrt
from bittrue.model.signals.signal import Signal

_ROUNDS = 13
_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
_PARITY = 0x1BD11BDA


def key_of(*names: object) -> bytes:
    """32 bytes, of which a stream takes the first 8."""
    return hashlib.sha256(ascii(names).encode()).digest()


def random_words(key: bytes, count: Signal) -> tuple[Signal, Signal]:
    """Threefry-2x32 with 13 rounds, by Salmon, Moraes, Dror and Shaw. It needs no multiplier."""
    keys = [int.from_bytes(key[:4], "little"), int.from_bytes(key[4:8], "little")]
    keys.append(_PARITY ^ keys[0] ^ keys[1])
    count = count.astype(np.uint64)
    a, b = count.astype(np.uint32) + keys[0], (count >> 32).astype(np.uint32) + keys[1]
    for turn in range(_ROUNDS):
        a, left = a + b, _ROTATIONS[turn % 8]
        b = ((b << left) | (b >> (32 - left))) ^ a
        if turn % 4 == 3:
            n = turn // 4 + 1
            a, b = a + keys[n % 3], b + (keys[(n + 1) % 3] + n) % 2**32
    return a, b


def _fraction(word: Signal) -> Signal:
    """Above 0, and below 1 but for binary32's rounding."""
    return ((word >> 1).astype(int).astype(float) + 0.5) * 2.0**-31


def uniform(key: bytes, count: Signal) -> Signal:
    return _fraction(random_words(key, count)[0])


def gaussian(key: bytes, count: Signal) -> Signal:
    """By Box and Muller's transform. It reaches 6.66 standard deviations."""
    radius, angle = map(_fraction, random_words(key, count))
    return sqrt(-2.0 * log(radius)) * cos(math.pi * angle)
