"""Seeded arguments for the math functions, thickest where each is hardest."""

import functools
import itertools
import zlib

import mpmath
import numpy as np

from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.ops import INT_MAX, INT_MIN
from support.math_graphs import arity, float_type

TRIGONOMETRY_REACH = {32: 1e4, 64: 1e7}


class Draw:
    """Each method gives `count` numbers."""

    def __init__(self, fmt: FloatFormat, count: int, seed: str) -> None:
        self.fmt, self.count = fmt, count
        self.digits = fmt.fraction_bits + 1
        self.lowest, self.highest = fmt.min_exponent - fmt.fraction_bits, fmt.max_exponent + 1
        self.rng = np.random.default_rng(zlib.crc32(seed.encode()))

    def between(self, low, high):
        return self.rng.uniform(low, high, self.count)

    def among(self, values):
        return self.rng.choice(np.asarray(values, dtype=np.float64), self.count)

    def signs(self):
        return self.among([-1, 1])

    def octaves(self, low, high):
        """Positive, from 2**low to 2**high."""
        return np.ldexp(self.between(1, 2), self.rng.integers(low, high, self.count))

    def positive(self):
        return self.octaves(self.lowest, self.highest)

    def extreme(self):
        """Subnormal, or close to that or to overflow."""
        low, high = self.octaves(self.lowest, self.fmt.min_exponent + 4), self.octaves(self.highest - 4, self.highest)
        return np.where(self.signs() > 0, low, high)

    def near(self, values):
        """From a tenth away down to the very numbers."""
        return self.among(values) * (1 + self.signs() * self.octaves(-self.digits - 1, -3))


@functools.cache
def closest_to_quarter_turns(fmt: FloatFormat) -> np.ndarray:
    """In each octave, the numbers that come closest to a multiple of pi/2, by continued fractions."""
    reach, found = TRIGONOMETRY_REACH[fmt.width], set()
    with mpmath.workprec(300):
        for octave in range(int(np.log2(reach)) + 1):
            rest, earlier, latest = mpmath.ldexp(mpmath.pi / 2, fmt.fraction_bits - octave), 1, 0
            multiples = set()
            while latest <= 2 ** (octave + 1):
                multiples |= {i * latest + j * earlier for i in range(9) for j in range(-8, 9)}
                earlier, latest = latest, int(rest) * latest + earlier
                rest = 1 / mpmath.frac(rest)
            found |= {float(k * mpmath.pi / 2) for k in multiples if 0 < k * mpmath.pi / 2 < reach}
    return np.array(sorted(found))


def _exp(draw):
    ln2 = np.log(2)
    edges = [draw.lowest * ln2, draw.fmt.min_exponent * ln2, draw.highest * ln2]
    yield draw.between(edges[0] - 3, edges[2] + 3)
    yield draw.between(edges[0] - 1, edges[1] + 1)
    yield draw.between(-2, 2)
    yield draw.near(edges)
    yield draw.near((np.arange(-40, 40) + 0.5) * ln2)
    yield draw.signs() * draw.positive()


def _log(draw):
    yield draw.positive()
    yield draw.extreme()
    yield draw.between(0.4, 2.5)
    yield draw.between(0.9, 1.1)
    yield draw.near([1])
    yield draw.near(np.arange(32, 257) / 128)


def _trigonometry(draw):
    reach = TRIGONOMETRY_REACH[draw.fmt.width]
    yield draw.between(-7, 7)
    yield draw.between(-reach, reach)
    yield draw.signs() * draw.octaves(draw.lowest, 0)
    yield draw.signs() * draw.octaves(-12, int(np.log2(reach)))
    yield np.trunc(draw.between(-reach, reach) / (np.pi / 2)) * (np.pi / 2)
    yield draw.near(np.arange(-16, 17) * np.pi / 4)
    yield np.resize(closest_to_quarter_turns(draw.fmt), draw.count)


def _arcsine(draw):
    yield draw.between(-1, 1)
    yield draw.signs() * draw.octaves(draw.lowest, 0)
    yield draw.signs() * draw.octaves(-draw.digits, 0)
    yield np.clip(draw.signs() * draw.near([0.5, 1]), -1, 1)


def _sigmoid(draw):
    yield draw.between(-1, 1)
    yield draw.between(-25, 25)
    yield draw.signs() * draw.positive()
    yield draw.signs() * draw.octaves(-draw.digits, draw.digits)
    yield draw.signs() * draw.near([0.25, 1 / 3, 0.5, 0.625, 1, 3])


def _pow(draw):
    for x in _log(draw):
        x = x.astype(float_type(draw.fmt)).astype(np.float64)
        yield x, draw.between(draw.lowest - 2, draw.highest + 2) / np.where(x == 1, 1, np.log2(x))
    yield draw.between(0, 100), draw.between(-8, 8)
    yield -draw.octaves(-4, 4), np.rint(draw.between(-40, 40))
    yield -draw.near([1]), draw.signs() * np.rint(draw.octaves(0, draw.digits + 4))
    yield draw.positive(), draw.signs() * draw.positive()


def _points(draw):
    for size in (draw.positive, draw.extreme, lambda: draw.between(0, 4)):
        yield draw.signs() * size(), draw.signs() * size()
    size = draw.positive()
    for ratio in (draw.between(0, 1), draw.near([0.125, 0.25, 1 / 3, 0.5, 0.9]), draw.octaves(-draw.digits, 0)):
        yield draw.signs() * size * ratio, draw.signs() * size
        yield draw.signs() * size, draw.signs() * size * ratio


def _quotients(draw):
    yield from _points(draw)
    for size in (draw.positive(), draw.extreme(), draw.between(0, 10), draw.among([0.1, 1, 3, 2 * np.pi, 360])):
        size = size.astype(float_type(draw.fmt)).astype(np.float64)
        ratios = draw.octaves(-2, draw.digits + 3)
        for ratio in (ratios, np.ceil(ratios), draw.near(2.0 ** (draw.digits + np.arange(-2, 3)))):
            yield draw.signs() * size * ratio, draw.signs() * size
            yield draw.signs() * size, draw.signs() * size / ratio


def _remainders(draw):
    yield from _quotients(draw)

    def edge_mantissas():
        return draw.among([1, 1.5, 2]) + np.ldexp(draw.among(range(-8, 9)), 1 - draw.digits)

    def short_mantissas():
        return draw.among(range(1, 64)) / 32

    def anywhere(mantissas):
        return draw.signs() * np.ldexp(mantissas, draw.rng.integers(draw.lowest, draw.highest, draw.count))

    kinds = (lambda: draw.between(1, 2), edge_mantissas, short_mantissas)
    for dividends, divisors in itertools.product(kinds, repeat=2):
        yield anywhere(dividends()), anywhere(divisors())
    yield draw.signs() * draw.positive(), draw.signs() * draw.extreme()


def _halves(draw):
    yield draw.signs() * draw.positive()
    yield draw.signs() * np.floor(draw.octaves(0, draw.digits + 3)) / 2
    yield draw.near(np.arange(-9, 10) / 2)


_FAMILIES = {
    "exp": _exp,
    "log log10": _log,
    "pow": _pow,
    "sin cos tan": _trigonometry,
    "asin acos": _arcsine,
    "atan tanh": _sigmoid,
    "atan2 hypot": _points,
    "mod": _remainders,
    "floor_divide": _quotients,
    "ceil round sign": _halves,
}
_FAMILY_OF = {name: family for names, family in _FAMILIES.items() for name in names.split()}


def cases(name: str, fmt: FloatFormat, count: int) -> tuple[np.ndarray, ...]:
    """One array for each argument, finite and not zero, with about `count` cases of each kind."""
    with np.errstate(over="ignore"):
        kinds = [np.atleast_2d(kind) for kind in _FAMILY_OF[name](Draw(fmt, count, name))]
        rows = np.hstack(kinds).astype(float_type(fmt))
    return tuple(rows[:, (np.isfinite(rows) & (rows != 0)).all(axis=0)])


def dividends_for(divisor: float, fmt: FloatFormat, count: int) -> np.ndarray:
    """Special values, then numbers from the whole range and around the divisor's multiples."""
    draw = Draw(fmt, count, repr(divisor))
    with np.errstate(all="ignore"):
        ratios = draw.octaves(-2, draw.digits + 3)
        multiples = [ratios, np.ceil(ratios), draw.near(2.0 ** (draw.digits + np.arange(-2, 3)))]
        sizes = [draw.positive(), draw.extreme(), *(divisor * multiple for multiple in multiples)]
        x = np.hstack([*special_cases("sign", fmt), *(draw.signs() * size for size in sizes)]).astype(float_type(fmt))
    return np.where(x == 0, 0, x)


def special_cases(name: str, fmt: FloatFormat) -> tuple[np.ndarray, ...]:
    """Every combination of the numbers at which functions change their behaviour."""
    info = np.finfo(float_type(fmt))
    all_even = 2.0 ** (fmt.fraction_bits + 1)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1 - info.epsneg, 1, 1 + info.eps, 1.5, 2, 2.5, 3, 1000]
    sizes += [all_even - 1, all_even, info.max, np.inf]
    values = [np.nan, *(sign * float(size) for size in sizes for sign in (1, -1))]
    return tuple(np.array(list(itertools.product(values, repeat=arity(name))), float_type(fmt)).T)


def within_reach(name: str, fmt: FloatFormat, arguments: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
    """Without the finite cases that lie beyond the function's documented limit."""
    if name not in ("sin", "cos", "tan"):
        return arguments
    beyond = abs(arguments[0]) > TRIGONOMETRY_REACH[fmt.width]
    return tuple(argument[~(beyond & np.isfinite(arguments[0]))] for argument in arguments)


def integer_cases(count: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    edges = [sign * (2**k + step) for k in (0, 1, 8, 16, 24, 25, 30, 31) for step in (-1, 0, 1) for sign in (1, -1)]
    x, y = rng.integers(INT_MIN, INT_MAX + 1, (2, count))
    y >>= rng.integers(0, 32, count)
    near_multiples = x // np.where(y == 0, 1, y) * y + rng.integers(-2, 3, count)
    pairs = [np.array(list(itertools.product(edges, repeat=2))).T, (x, y), (y, x), (near_multiples, y)]
    return tuple(np.clip(np.hstack(pairs), INT_MIN, INT_MAX).astype(np.int32))
