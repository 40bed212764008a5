"""NumPy's functions, as they work on signals."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bittrue.base.errors import BlockError
from bittrue.model.ir.ops import Type
from bittrue.model.signals import aliases, arrays, bits, elementary, indexing, integers, lookup, primitives, scalars
from bittrue.model.signals.limits import check_shape
from bittrue.model.signals.scalars import Element
from bittrue.model.signals.signal import (
    NUMPY_FUNCTIONS,
    Signal,
    SignalLike,
    as_python_int,
    as_signal,
    data_of,
    elementwise,
    from_objects,
    objects_of,
    operands_of,
    type_of_signal,
)
from bittrue.model.signals.tuned import EXACT_POWERS, Tuned

Implementation = Callable[..., Any]


def power(base: SignalLike, exponent: SignalLike) -> Signal:
    """`base ** exponent`. As in NumPy, a literal 2, 1, -1 or 0.5 is a product, a copy, a division or a root."""
    x = as_signal(base)
    types = type_of_signal(x), type_of_signal(as_signal(exponent))
    if Type.FLOAT not in types and "word" in (type_.kind for type_ in types):
        return _power_of_word(x, exponent)
    if isinstance(exponent, Tuned) and not exponent.shape:  # as whichever literal it holds
        result = elementary.pow(x, exponent)
        for literal in EXACT_POWERS:
            if exponent.dtype.kind == "f" or isinstance(literal, int):
                result = primitives.where(exponent == literal, power(x.astype(float), literal), result)
        return result
    if isinstance(exponent, int | float):
        if exponent in (1, 2):
            x = x if isinstance(exponent, int) else x.astype(float)
            return x * x if exponent == 2 else +x
        if exponent in (-1, 0.5):
            return 1.0 / x if exponent == -1 else primitives.sqrt(x)
    return elementary.pow(x, exponent) if Type.FLOAT in types else integers.mark(elementary.pow(x, exponent))


def _power_of_word(x: Signal, exponent: SignalLike) -> Signal:
    if type(exponent) is not int or exponent < 0:
        raise BlockError("a power of words takes a plain exponent of 0 or more; write 1 << n, or use .astype(float)")
    result = x * 0 + 1
    for digit in f"{exponent:b}":
        result = result * result * x if digit == "1" else result * result
    return result


def _as_integer(rounding: Callable[[Signal], Signal]) -> Implementation:
    """round() and the math module give Python's integers."""

    def whole(x: Signal) -> Signal:
        return integers.mark(rounding(x)) if x.dtype.kind in "fb" else as_python_int(x.astype(int))

    return whole


def _round(x: SignalLike, decimals: int = 0) -> Signal:
    if type_of_signal(as_signal(x)).kind == "word":
        if decimals < 0:
            raise BlockError("np.round of a word to tens or more may wrap in NumPy; use .astype(float) first")
        return +as_signal(x)
    scale = 10.0 ** abs(decimals)
    if decimals > 0:
        return elementary.round(as_signal(x) * scale) / scale
    return elementary.round(as_signal(x) / scale) * scale if decimals else elementary.round(x)


def _reciprocal(x: Signal) -> Signal:
    if x.dtype.kind != "f":
        raise BlockError("np.reciprocal of an integer is a whole number, and mostly 0; write 1.0 / x")
    return 1.0 / x


def _diag(values: Signal, k: int = 0) -> Signal:
    if values.ndim == 2:
        return values.diagonal(k)
    check_shape([values.size + abs(k)] * 2)
    return arrays.array(np.diag(objects_of(values), k), values.dtype)


def _spreading(function: Implementation) -> Implementation:
    """A trial on entries that take no memory gives the shape first."""

    def spread(values: SignalLike, *args: Any, **options: Any) -> Signal:
        check_shape(function(np.empty(as_signal(values).shape, "V0"), *args, **options).shape)
        return from_objects(function(objects_of(values), *args, **options))

    return spread


def _clip(x: SignalLike, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Signal:
    return primitives.clip(x, min if a_min is None else a_min, max if a_max is None else a_max)


def _lift(operation: Callable[..., Element], *, swap: bool = False, dtype: type | None = None) -> Implementation:
    def lifted(*values: SignalLike) -> Signal:
        operands = operands_of(operation, *([as_signal(value).astype(dtype) for value in values] if dtype else values))
        return elementwise(operation, *map(Signal, reversed(operands) if swap else operands))

    return lifted


def _reducer(combine: Callable[..., Any], empty: Element | None = None, dtype: type | None = None) -> Implementation:
    def reduce(values: SignalLike, axis: arrays.Axis = None, *, keepdims: bool = False) -> Signal:
        return arrays.reduce(
            lambda a, b: data_of(combine(Signal(a), Signal(b))), empty, arrays.array(values, dtype), axis, keepdims
        )

    return reduce


def _product(values: SignalLike, axis: arrays.Axis = None, *, keepdims: bool = False) -> Signal:
    return arrays.reduce(scalars.multiply, 1.0, arrays.accumulated(values), axis, keepdims)


def _rearranging(function: Implementation) -> Implementation:
    return lambda values, *args, **options: from_objects(function(objects_of(values), *args, **options))


def _reshaping(function: Implementation) -> Implementation:
    def reshape(values: SignalLike, *args: Any, **options: Any) -> Signal:
        if tracked := aliases.current():
            tracked.reshaped(objects_of(values))
        return from_objects(function(objects_of(values), *args, **options))

    return reshape


def _joining(function: Implementation) -> Implementation:
    def join(parts: Sequence[SignalLike], *args: Any, **options: Any) -> Signal:
        pieces = [objects_of(part) for part in parts]
        check_shape([sum(piece.size for piece in pieces)])
        return arrays.array(function(pieces, *args, **options))

    return join


def _padding(function: Implementation) -> Implementation:
    return lambda values, k=0: arrays.array(function(objects_of(values), k), values.dtype)


def _block(rows: Any) -> Signal:
    def nested(value: Any) -> Any:
        return [nested(item) for item in value] if isinstance(value, list) else objects_of(value)

    return arrays.array(np.block(nested(rows)))


def _polyval(coefficients: SignalLike, x: SignalLike) -> Signal:
    value = functools.reduce(lambda value, c: value * x + c, as_signal(coefficients))
    return value * np.ones(as_signal(x).shape, bool if type_of_signal(value).kind == "word" else float)


def _norm(x: Signal, ord: Any = None, axis: arrays.Axis = None, keepdims: bool = False) -> Signal:
    of_vectors = x.ndim == 1 or isinstance(axis, int)
    if ord in (None, "fro") or (of_vectors and ord == 2):
        return arrays.norm(x, axis, keepdims)
    if of_vectors and ord in (1, math.inf):
        x = x.astype(float) if type_of_signal(x).kind == "word" else x
        return (abs(x).sum if ord == 1 else abs(x).max)(axis, keepdims=keepdims)
    raise BlockError("np.linalg.norm on signals gives a vector's 1, 2 or inf norm, or a matrix's Frobenius norm")


def _select(conditions: Sequence[SignalLike], choices: Sequence[SignalLike], default: Any = None) -> Signal:
    type_ = type_of_signal(as_signal(choices[0]))
    if default is None and type_.kind == "mode" and not type_.counts:
        raise BlockError(f"np.select among the members of {type_} needs a default")
    operands = operands_of(scalars.select, *choices, 0 if default is None else default)
    *options, result = (Signal(data, python=True) for data in operands)
    for condition, choice in reversed(list(zip(conditions, options, strict=True))):
        result = Signal(data_of(primitives.where(condition, choice, result)), python=True)
    return Signal(data_of(result))


def _take(values: SignalLike, indices: SignalLike, axis: int | None = None, mode: str = "raise") -> Signal:
    if mode not in ("raise", "clip"):
        raise BlockError('np.take on signals takes the modes "raise" and "clip"; to wrap an index, use %')
    if not isinstance(indices, Signal):
        return from_objects(np.take(objects_of(values), np.asarray(indices), axis, mode=mode))  # type: ignore[call-overload]
    entries = as_signal(values).flatten() if axis is None else as_signal(values)
    if not entries.ndim:
        raise BlockError("a scalar signal has no entries; declare the port with shape=")
    axis = range(entries.ndim)[axis or 0]
    if mode == "clip":
        return arrays.take(entries, indices, axis)
    picked = arrays.take(entries, arrays.from_the_end(indices, entries.shape[axis]), axis)
    return arrays.in_bounds(picked, indices, entries.shape[axis], entries.ndim - axis - 1)


def _filled(value: float) -> Implementation:
    return lambda like, dtype=None: arrays.array(np.full(like.shape, value), dtype or like.dtype)


_REARRANGING = (
    "transpose swapaxes moveaxis squeeze expand_dims flip fliplr flipud roll diagonal atleast_1d atleast_2d copy delete"
)
_ELEMENTARY = (
    "exp log log10 sin cos tan tanh hypot ceil sign floor_divide mod "
    "arcsin:asin arccos:acos arctan:atan arctan2:atan2 float_power:pow"
)

NUMPY_FUNCTIONS |= {
    **{getattr(np, name): _rearranging(getattr(np, name)) for name in _REARRANGING.split()},
    **{getattr(np, pair.split(":")[0]): getattr(elementary, pair.split(":")[-1]) for pair in _ELEMENTARY.split()},
    **{join: _joining(join) for join in (np.concatenate, np.stack, np.hstack, np.vstack, np.column_stack)},
    **{pad: _padding(pad) for pad in (np.triu, np.tril)},
    **{spread: _spreading(spread) for spread in (np.tile, np.repeat, np.broadcast_to)},
    np.diag: _diag,
    np.reshape: _reshaping(np.reshape),
    np.ravel: _reshaping(np.ravel),
    operator.getitem: indexing.read,
    operator.setitem: indexing.assign,
    np.block: _block,
    np.append: lambda a, b, axis=None: _joining(np.concatenate)([a, b], axis),
    np.shape: lambda x: x.shape,
    np.ndim: lambda x: x.ndim,
    np.size: lambda x: x.size,
    np.zeros_like: _filled(0.0),
    np.ones_like: _filled(1.0),
    np.add: _lift(scalars.add),
    np.subtract: _lift(scalars.subtract),
    np.multiply: _lift(scalars.multiply),
    np.divide: _lift(scalars.divide),
    np.negative: _lift(scalars.negate),
    np.positive: lambda x: +x,
    np.absolute: _lift(scalars.absolute),
    np.fabs: _lift(scalars.absolute, dtype=float),
    np.less: _lift(scalars.less),
    np.less_equal: _lift(scalars.less_equal),
    np.greater: _lift(scalars.less, swap=True),
    np.greater_equal: _lift(scalars.less_equal, swap=True),
    np.equal: _lift(scalars.equal),
    np.not_equal: _lift(scalars.not_equal),
    np.bitwise_and: _lift(bits.both),
    np.bitwise_or: _lift(bits.either),
    np.bitwise_xor: _lift(bits.differ),
    np.invert: _lift(bits.invert),
    np.left_shift: _lift(bits.shift_left),
    np.right_shift: _lift(bits.shift_right),
    np.bitwise_count: _lift(bits.count_ones),
    np.logical_and: _lift(bits.both, dtype=bool),
    np.logical_or: _lift(bits.either, dtype=bool),
    np.logical_xor: _lift(bits.differ, dtype=bool),
    np.logical_not: _lift(bits.invert, dtype=bool),
    np.isnan: lambda x: x != x,
    np.isinf: lambda x: abs(x) == math.inf,
    np.isfinite: lambda x: abs(x) < math.inf,
    np.sqrt: primitives.sqrt,
    np.floor: primitives.floor,
    np.trunc: lambda x: primitives.where(x < 0, elementary.ceil(x), primitives.floor(x)),
    np.minimum: primitives.minimum,
    np.maximum: primitives.maximum,
    np.clip: _clip,
    np.where: primitives.where,
    np.power: power,
    np.square: lambda x: x * x,
    np.reciprocal: _reciprocal,
    np.divmod: lambda x, y: (elementary.floor_divide(x, y), elementary.mod(x, y)),
    np.rint: lambda x: elementary.round(x.astype(float) if type_of_signal(x).kind == "word" else x),
    np.round: _round,
    np.around: _round,
    round: lambda x, decimals=None: _as_integer(_round)(x) if decimals is None else _round(x, decimals),
    math.floor: _as_integer(primitives.floor),
    math.ceil: _as_integer(elementary.ceil),
    math.trunc: _as_integer(np.trunc),
    np.deg2rad: lambda x: x * (math.pi / 180.0),
    np.radians: lambda x: x * (math.pi / 180.0),
    np.rad2deg: lambda x: x * (180.0 / math.pi),
    np.degrees: lambda x: x * (180.0 / math.pi),
    np.sum: lambda x, axis=None, *, keepdims=False: arrays.total(x, axis, keepdims),
    np.mean: lambda x, axis=None, *, keepdims=False: arrays.mean(x, axis, keepdims),
    np.var: lambda x, axis=None, *, ddof=0: arrays.variance(x, axis, ddof),
    np.std: lambda x, axis=None, *, ddof=0: primitives.sqrt(arrays.variance(x, axis, ddof)),
    np.argmax: lambda x: arrays.position_of_best(x, operator.gt),
    np.argmin: lambda x: arrays.position_of_best(x, operator.lt) if x.dtype.kind != "f" else np.argmax(-x),
    np.select: _select,
    np.linalg.det: arrays.determinant,
    np.cumsum: arrays.cumulative_sum,
    np.diff: lambda x: (operator.ne if x.dtype.kind == "b" else operator.sub)(x[..., 1:], x[..., :-1]),
    np.prod: _product,
    np.min: _reducer(primitives.minimum),
    np.amin: _reducer(primitives.minimum),
    np.max: _reducer(primitives.maximum),
    np.amax: _reducer(primitives.maximum),
    np.any: _reducer(Signal.__or__, False, bool),
    np.all: _reducer(Signal.__and__, True, bool),
    np.trace: lambda x: arrays.total(x.diagonal(), -1),
    np.matmul: arrays.matmul,
    np.dot: arrays.dot,
    np.outer: lambda left, right: as_signal(left).reshape(-1, 1) * as_signal(right).flatten(),
    np.cross: arrays.cross,
    np.polyval: _polyval,
    np.take: _take,
    np.interp: lambda x, xp, fp: lookup.interp(x, xp, fp),
    np.linalg.norm: _norm,
    np.linalg.solve: arrays.solve,
    np.linalg.inv: lambda matrix: arrays.solve(matrix, np.eye(len(matrix))),
}
