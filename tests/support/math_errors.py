"""Measures the math functions' errors, in units in the last place of the true value."""

from typing import NamedTuple

import mpmath
import numpy as np

from bittrue.model.ir.floats import BINARY32, FloatFormat
from support.math_graphs import call

ULP_LIMITS = dict.fromkeys(["exp", "log", "sin", "cos", "log10"], 1.0)
ULP_LIMITS |= dict.fromkeys(["pow", "tan", "asin", "acos", "atan", "atan2", "tanh", "hypot"], 2.0)
EXACT = ("ceil", "round", "sign", "mod", "floor_divide")


class Worst(NamedTuple):
    error: float
    arguments: tuple[float, ...]


def from_numpy(name: str, *arguments: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return getattr(np, name)(*arguments)


def same_bits(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return ((a == b) & (np.signbit(a) == np.signbit(b))) | ((a != a) & (b != b))


def estimated_errors(name: str, fmt: FloatFormat, results: np.ndarray, *arguments: np.ndarray) -> np.ndarray:
    """Against NumPy in a wider type. Infinity counts as the power of two after the largest number."""
    wide = np.float64 if fmt == BINARY32 else np.longdouble
    with np.errstate(all="ignore"):
        top = np.ldexp(wide(1), fmt.max_exponent + 1)
        true = np.clip(from_numpy(name, *(argument.astype(wide) for argument in arguments)), -top, top)
        exponent = np.clip(np.where(true == 0, fmt.min_exponent, np.frexp(true)[1] - 1), fmt.min_exponent, fmt.bias)
        errors = np.ldexp(np.abs(np.clip(results.astype(wide), -top, top) - true), fmt.fraction_bits - exponent)
    return np.nan_to_num(errors.astype(np.float64), nan=np.inf)


def true_error(name: str, fmt: FloatFormat, result: float, *arguments: float) -> float:
    """Against mpmath."""
    if result != result:
        return np.inf
    with mpmath.workprec(160):
        top = mpmath.ldexp(1, fmt.max_exponent + 1)
        true = getattr(mpmath, "power" if name == "pow" else name)(*map(mpmath.mpf, arguments))
        true, result = (max(-top, min(top, value)) for value in (true, mpmath.mpf(result)))
        if abs(true) < mpmath.ldexp(1, 2 * fmt.min_exponent):
            true = mpmath.mpf(0)
        exponent = max(fmt.min_exponent, min(mpmath.frexp(true)[1] - 1, fmt.bias)) if true else fmt.min_exponent
        return float(mpmath.ldexp(abs(result - true), fmt.fraction_bits - exponent))


def worst_error(name: str, fmt: FloatFormat, arguments: tuple[np.ndarray, ...], sample: int = 1000) -> Worst:
    """NumPy screens every case. mpmath then judges the worst of them, and an even sample of all."""
    results = call(name, fmt, *arguments)
    suspects = np.argsort(estimated_errors(name, fmt, results, *arguments))[-sample // 10 :]
    judged = {*suspects, *range(0, len(results), max(1, len(results) // sample))}
    rows = ((float(results[k]), tuple(float(argument[k]) for argument in arguments)) for k in judged)
    return max(Worst(true_error(name, fmt, result, *row), row) for result, row in rows)
