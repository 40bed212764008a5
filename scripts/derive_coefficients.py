"""Derives the math library's constants, and writes them to model/signals/elementary/coefficients.py."""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mpmath import MPContext

mp = MPContext()
mp.prec = 320

Real = Any  # one of mpmath's numbers
TARGET = Path(__file__).resolve().parents[1] / "model" / "signals" / "elementary" / "coefficients.py"
FIT_POINTS = 96

LOG_INTERVALS = 32
ATAN_REACH = mp.mpf(1) / 3
TANH_REACH = 0.625


@dataclass(frozen=True)
class Format:
    width: int
    digits: int
    octaves: int  # no positive number is below 2**-octaves
    quadrant_bits: int  # in the largest multiple of pi/2 that is taken off exactly
    half_pi_pieces: int

    def round(self, value: Real, spare_bits: int = 0) -> Real:
        with mp.workprec(self.digits - spare_bits):
            return +mp.mpf(value)

    def round_logarithm(self, value: Real) -> Real:
        """To a grid so coarse that adding any exponent's multiple of ln 2 is exact."""
        return to_grid(value, self.digits - self.octaves.bit_length())


FORMATS = (Format(32, 24, 149, 13, 5), Format(64, 53, 1074, 23, 4))


@dataclass(frozen=True)
class Constant:
    name: str
    meaning: str
    value: Real | list[Real]
    remark: str = ""


def to_grid(value: Real, fraction_bits: int) -> Real:
    return mp.ldexp(mp.nint(mp.ldexp(value, fraction_bits)), -fraction_bits)


def fit(fmt: Format, samples: list[tuple[Real, Real, Real]], terms: int) -> list[Real]:
    """Weighted least squares, which at Chebyshev's points is close to minimax.

    Coefficients are rounded one at a time, so that the later ones make up for the rounding of the earlier.
    """
    moments = [mp.fsum(weight**2 * x**k for x, _, weight in samples) for k in range(2 * terms - 1)]
    targets = [mp.fsum(weight**2 * x**k * y for x, y, weight in samples) for k in range(terms)]
    fixed: list[Real] = []
    for first in range(terms):
        free = range(first, terms)
        gram = mp.matrix([[moments[i + j] for j in free] for i in free])
        rest = mp.matrix([targets[i] - mp.fdot(fixed, moments[i : i + first]) for i in free])
        fixed.append(fmt.round(mp.lu_solve(gram, rest)[0]))
    return fixed


def polynomial(
    fmt: Format,
    name: str,
    meaning: str,
    interval: tuple[Real, Real],
    exact: Callable[[Real], Real],
    weight: Callable[[Real], Real],
    tolerance: float,
) -> Constant:
    """The shortest polynomial whose error, times `weight`, is within `tolerance` units of 2**-digits."""
    low, high = interval
    angles = [mp.pi * (k + 0.5) / FIT_POINTS for k in range(FIT_POINTS)]
    points = [(low + high) / 2 + (high - low) / 2 * mp.cos(angle) for angle in angles]
    samples = [(x, exact(x), weight(x)) for x in points]
    for terms in range(2, 20):
        coefficients = fit(fmt, samples, terms)
        errors = (w * (mp.fsum(c * x**k for k, c in enumerate(coefficients)) - y) for x, y, w in samples)
        error = mp.ldexp(max(map(abs, errors)), fmt.digits)
        if error <= tolerance:
            return Constant(name, meaning, coefficients, f"adds at most {float(error):.3f} ULP")
    raise ArithmeticError(f"no polynomial is close enough for {name} in binary{fmt.width}")


def odd_series(fmt: Format, name: str, function: Callable[[Real], Real], reach: Real, tolerance: float) -> Constant:
    return polynomial(
        fmt,
        f"{name.upper()}_SERIES",
        f"{name}(r) = r + r^3 P(r^2)",
        (0, reach**2),
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        tolerance,
    )


def heads_and_tails(
    fmt: Format, name: str, meaning: str, values: list[Real], head_of: Callable[[Real], Real]
) -> Iterator[Constant]:
    yield Constant(f"{name}_HEADS", meaning, [head_of(value) for value in values])
    yield Constant(f"{name}_TAILS", "What those heads leave", [fmt.round(value - head_of(value)) for value in values])


def in_two(fmt: Format, name: str, meaning: str, value: Real, head: Real) -> Constant:
    return Constant(name, f"{meaning}, as a head and a tail", [head, fmt.round(value - head)])


def exponentials(fmt: Format) -> Iterator[Constant]:
    yield in_two(fmt, "LN2", "ln 2", mp.ln2, fmt.round_logarithm(mp.ln2))
    yield Constant("LOG2_E", "1 / ln 2", fmt.round(1 / mp.ln2))
    yield polynomial(
        fmt,
        "EXP_SERIES",
        "exp(r) = 1 + r + r^2 P(r)",
        (-0.3467, 0.3467),
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / mp.exp(r),
        0.08,
    )
    yield odd_series(fmt, "tanh", mp.tanh, mp.mpf(TANH_REACH), 0.3)


def logarithms(fmt: Format) -> Iterator[Constant]:
    step = mp.mpf(2) / LOG_INTERVALS
    centres = [2 + k * step for k in range(LOG_INTERVALS + 1)]
    # So short that mantissa * inverse - 1 is exact.
    inverses = [to_grid(1 / centre, LOG_INTERVALS.bit_length() + 1) for centre in centres]
    inverses[-2] = inverses[-1]  # just below x = 1, a table entry would cancel most of the series
    ends = [
        mp.mpf(min(max(centre + side * step / 2, 2), 4)) * inverse - 1
        for centre, inverse in zip(centres, inverses, strict=True)
        for side in (-1, 1)
    ]
    interval = (min(ends), max(ends))
    yield Constant("LOG_INVERSES", "Roughly 1 / m, for m in equal steps from 2 to 4", inverses)
    logs = [-mp.log(2 * inverse) for inverse in inverses]
    yield from heads_and_tails(fmt, "LOG", "-ln(2 inverse)", logs, fmt.round_logarithm)
    yield polynomial(
        fmt, "LOG_SERIES", "ln(1 + r) = r + r^2 P(r)", interval, lambda r: (mp.log1p(r) - r) / r**2, abs, 0.1
    )
    yield polynomial(
        fmt,
        "POW_SERIES",
        "ln(1 + r) = r - r^2 / 2 + r^3 P(r), with the error as the largest power magnifies it",
        interval,
        lambda r: (mp.log1p(r) - r + r**2 / 2) / r**3,
        lambda r: r**2 * fmt.octaves * mp.ln2,
        0.2,
    )
    yield in_two(fmt, "LOG10_E", "1 / ln 10", 1 / mp.ln10, fmt.round(1 / mp.ln10, spare_bits=fmt.digits // 2))


def half_pi_pieces(fmt: Format) -> list[Real]:
    pieces: list[Real] = []
    for k in range(fmt.half_pi_pieces - 1):
        piece = fmt.round(mp.pi / 2 - mp.fsum(pieces), spare_bits=fmt.quadrant_bits)
        # Differences below 1 that stay on this grid are exact.
        pieces.append(to_grid(piece, fmt.digits) if k < 2 else piece)
    return [*pieces, fmt.round(mp.pi / 2 - mp.fsum(pieces))]


def trigonometry(fmt: Format) -> Iterator[Constant]:
    reach = mp.pi / 4 + 0.002  # the quadrant is chosen from a rounded product
    yield Constant("TWO_OVER_PI", "2 / pi", fmt.round(2 / mp.pi))
    yield Constant("HALF_PI_PIECES", "Their sum is pi / 2. All but the last have exact multiples", half_pi_pieces(fmt))
    yield odd_series(fmt, "sin", mp.sin, reach, 0.1)
    yield polynomial(
        fmt,
        "COS_SERIES",
        "cos(r) = 1 - r^2 / 2 + r^4 P(r^2)",
        (0, reach**2),
        lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2,
        lambda z: z**2 / mp.cos(mp.sqrt(z)),
        0.05,
    )
    yield polynomial(
        fmt,
        "COT_SERIES",
        "cot(r) = 1 / r - r P(r^2)",
        (0, reach**2),
        lambda z: (1 - mp.sqrt(z) * mp.cot(mp.sqrt(z))) / z,
        lambda z: mp.sqrt(z) * mp.tan(mp.sqrt(z)),
        0.1,
    )


def inverse_trigonometry(fmt: Format) -> Iterator[Constant]:
    yield in_two(fmt, "HALF_PI", "pi / 2", mp.pi / 2, fmt.round(mp.pi / 2))
    yield odd_series(fmt, "asin", mp.asin, mp.mpf(0.5), 0.2)
    yield odd_series(fmt, "atan", mp.atan, ATAN_REACH, 0.1)
    directions = [(1, 0), (2, 1), (0, 1), (1, 2), (-1, 0), (-2, 1), (0, 1), (-1, 2)]
    angles = [mp.atan2(y, x) for x, y in directions]
    yield from heads_and_tails(fmt, "ATAN", f"The angles of {str(directions)[1:-1]}", angles, fmt.round)


def entry(fmt: Format, constant: Constant) -> list[str]:
    if not isinstance(constant.value, list):
        return [f"    {fmt.width}: {float(constant.value)!r},"]
    numbers = " ".join(f"{float(value)!r}," for value in constant.value)
    lines = textwrap.wrap(numbers, 120, initial_indent=" " * 8, subsequent_indent=" " * 8, break_on_hyphens=False)
    return [f"    {fmt.width}: (" + (f"  # {constant.remark}" if constant.remark else ""), *lines, "    ),"]


def source() -> str:
    lines = [
        '"""Written by scripts/derive_coefficients.py: change that, and run it.',
        "",
        "Keys are the formats' widths. Polynomials start with their constant term.",
        '"""',
        "",
        "# fmt: off",
        f"LOG_INTERVALS = {LOG_INTERVALS}",
        f"TANH_REACH = {TANH_REACH}",
    ]
    for group in (exponentials, logarithms, trigonometry, inverse_trigonometry):
        for versions in zip(*map(group, FORMATS), strict=True):
            first = versions[0]
            kind = "tuple[float, ...]" if isinstance(first.value, list) else "float"
            lines += ["", f"# {first.meaning}", f"{first.name}: dict[int, {kind}] = {{"]
            lines += [line for fmt, version in zip(FORMATS, versions, strict=True) for line in entry(fmt, version)]
            lines.append("}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    TARGET.write_text(source())
