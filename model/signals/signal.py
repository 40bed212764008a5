"""The value that a block computes with: a scalar or an array that behaves like NumPy's."""

import math
import numbers
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bittrue.base.errors import BlockError
from bittrue.model.ir.graph import Node
from bittrue.model.ir.ops import INT_MAX, INT_MIN, Type
from bittrue.model.ir.ports import DTYPES
from bittrue.model.signals import aliases, scalars
from bittrue.model.signals.broadcasting import broadcast
from bittrue.model.signals.limits import check_shape
from bittrue.model.signals.scalars import Element

Plain: TypeAlias = "float | np.number[Any] | np.bool_ | NDArray[Any]"
SignalLike: TypeAlias = "Signal | Plain | Sequence[SignalLike]"
Data: TypeAlias = Any  # an Element, or an ndarray of them that has at least one axis

# What each of NumPy's functions does on signals. numpy_names fills it, and the package imports that first.
NUMPY_FUNCTIONS: dict[Any, Callable[..., Any]] = {}


class _NoAttribute(BlockError, AttributeError):
    pass


class _Unhashable(BlockError, TypeError):
    pass


def _operator(operation: Callable[..., Element], *, swap: bool = False) -> Callable[["Signal", SignalLike], "Signal"]:
    is_sum, on_floats = operation in (scalars.add, scalars.subtract), scalars.ON_PLAIN_FLOATS.get(operation)

    def method(self: "Signal", other: SignalLike) -> "Signal":
        a, b = self._data, other._data if type(other) is Signal else other
        if on_floats and type(a) is float and type(b) is float:  # most of the reference's work
            return Signal(on_floats(b, a) if swap else on_floats(a, b))
        b = data_of(other)
        if is_sum and type(other) is int and abs(other) >= 2**53 and type_of_signal(self) is not Type.FLOAT:
            raise BlockError(f"{other} has too many digits to be added to an integer; write it as a float")
        if swap:
            a, b = b, a
        if type(a) is np.ndarray or type(b) is np.ndarray:
            return Signal(broadcast(operation, [a, b]))
        return Signal(operation(a, b))

    return method


def _in_place(operation: Callable[..., "Signal"]) -> Callable[["Signal", SignalLike], "Signal"]:
    def method(self: "Signal", other: SignalLike) -> "Signal":
        if type(self._data) is not np.ndarray:
            return operation(self, other)
        self[...] = operation(self, other)
        return self

    return method


def _no_bits(*_: Any) -> "Signal":
    raise BlockError(scalars.NO_BITS)


def _like(function: Callable[..., Any], *, swap: bool = False) -> Callable[..., "Signal"]:
    def method(self: "Signal", *args: Any, **options: Any) -> "Signal":
        return _numpy(function, (*args, self) if swap else (self, *args), options)  # type: ignore[no-any-return]

    return method


def spelled(function: Callable[..., Any]) -> str:
    package = "np.linalg" if "linalg" in getattr(function, "__module__", "") else "np"
    return f"{package}.{function.__name__}"


def _numpy(function: Callable[..., Any], args: Sequence[Any], options: dict[str, Any]) -> Any:
    if function not in NUMPY_FUNCTIONS:
        raise BlockError(f"{spelled(function)} does not work on signals; write it with the functions that do")
    out = options.pop("out", None)
    out = out[0] if isinstance(out, tuple) else out
    if out is not None and not isinstance(out, Signal):
        raise BlockError("a NumPy array cannot take signals in place; start from bt.zeros, bt.eye or bt.array")
    try:
        result = NUMPY_FUNCTIONS[function](*args, **options)
    except TypeError as error:
        if isinstance(error, BlockError):
            raise
        raise BlockError(f"{spelled(function)} on signals {str(error).rpartition('() ')[2]}") from error
    if out is None:
        return result
    out[...] = result
    return out


class Signal:
    """A value inside a block: a float, an integer or a condition, or an array of them.

    It has the operators and usual methods of a NumPy array. Ports, state and `bt.array` make signals.
    """

    __slots__ = ("_data",)
    stands_for_numbers = False  # it is made of tunables and plain numbers alone

    def __init__(self, data: Data) -> None:
        self._data = data

    @property
    def shape(self) -> tuple[int, ...]:
        return self._data.shape if type(self._data) is np.ndarray else ()

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return self._data.size if type(self._data) is np.ndarray else 1

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(DTYPES[type_of_signal(self)])

    @property
    def T(self) -> "Signal":
        return self.transpose()

    def transpose(self, *axes: Any) -> "Signal":
        return from_objects(objects_of(self).transpose(*axes))

    def reshape(self, *shape: Any, **options: Any) -> "Signal":
        if tracked := aliases.current():
            tracked.reshaped(objects_of(self))
        return from_objects(objects_of(self).reshape(*shape, **options))

    def copy(self, order: Any = "C") -> "Signal":
        return Signal(self._data.copy(order)) if type(self._data) is np.ndarray else Signal(self._data)

    def flatten(self, order: Any = "C") -> "Signal":
        return Signal(objects_of(self).flatten(order))

    def astype(self, dtype: Any, *, copy: bool = True) -> "Signal":
        """To int: toward zero and saturating, with NaN as 0. To bool: whether it differs from 0."""
        target = type_of_dtype(dtype)
        if not copy and target is type_of_signal(self):
            return self
        return elementwise(lambda element: scalars.convert(element, target), self)

    ravel = _like(np.ravel)
    sum = _like(np.sum)
    prod = _like(np.prod)
    mean = _like(np.mean)
    var = _like(np.var)
    std = _like(np.std)
    argmin = _like(np.argmin)
    argmax = _like(np.argmax)
    min = _like(np.min)
    max = _like(np.max)
    any = _like(np.any)
    all = _like(np.all)
    dot = _like(np.dot)
    clip = _like(np.clip)
    trace = _like(np.trace)
    diagonal = _like(np.diagonal)

    __add__ = _operator(scalars.add)
    __radd__ = _operator(scalars.add, swap=True)
    __sub__ = _operator(scalars.subtract)
    __rsub__ = _operator(scalars.subtract, swap=True)
    __mul__ = _operator(scalars.multiply)
    __rmul__ = _operator(scalars.multiply, swap=True)
    __truediv__ = _operator(scalars.divide)
    __rtruediv__ = _operator(scalars.divide, swap=True)
    __lt__ = _operator(scalars.less)
    __le__ = _operator(scalars.less_equal)
    __gt__ = _operator(scalars.less, swap=True)
    __ge__ = _operator(scalars.less_equal, swap=True)
    __eq__ = _operator(scalars.equal)  # type: ignore[assignment]
    __ne__ = _operator(scalars.not_equal)  # type: ignore[assignment]
    __and__ = _operator(scalars.both)
    __rand__ = _operator(scalars.both, swap=True)
    __or__ = _operator(scalars.either)
    __ror__ = _operator(scalars.either, swap=True)
    __xor__ = _operator(scalars.differ)
    __rxor__ = _operator(scalars.differ, swap=True)
    __pow__ = _like(np.power)
    __rpow__ = _like(np.power, swap=True)
    __mod__ = _like(np.mod)
    __rmod__ = _like(np.mod, swap=True)
    __floordiv__ = _like(np.floor_divide)
    __rfloordiv__ = _like(np.floor_divide, swap=True)
    __matmul__ = _like(np.matmul)
    __rmatmul__ = _like(np.matmul, swap=True)
    __divmod__ = _like(np.divmod)
    __rdivmod__ = _like(np.divmod, swap=True)
    __trunc__ = _like(math.trunc)
    __round__ = _like(round)
    __floor__ = _like(math.floor)
    __ceil__ = _like(math.ceil)
    __iadd__ = _in_place(__add__)
    __isub__ = _in_place(__sub__)
    __imul__ = _in_place(__mul__)
    __itruediv__ = _in_place(__truediv__)
    __ifloordiv__ = _in_place(__floordiv__)
    __imod__ = _in_place(__mod__)
    __ipow__ = _in_place(__pow__)
    __imatmul__ = _in_place(__matmul__)
    __iand__ = _in_place(__and__)
    __ior__ = _in_place(__or__)
    __ixor__ = _in_place(__xor__)
    __lshift__ = __rshift__ = __rlshift__ = __rrshift__ = _no_bits

    def __copy__(self) -> "Signal":
        return self.copy("K")

    def __deepcopy__(self, memo: Any) -> "Signal":
        return self.copy("K")

    def __format__(self, spec: str) -> str:
        advice = "a signal has no value to print while the block is traced; assign it to a bt.Probe() to see it"
        return format(self._known(advice).item(), spec) if spec else repr(self)

    def __neg__(self) -> "Signal":
        return elementwise(scalars.negate, self)

    def __pos__(self) -> "Signal":
        return self.copy("K")

    def __abs__(self) -> "Signal":
        return elementwise(scalars.absolute, self)

    def __invert__(self) -> "Signal":
        return elementwise(scalars.invert, self)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a scalar signal has no length or entries; declare the port with shape=")
        return self.shape[0]

    def __iter__(self) -> Iterator["Signal"]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: Any) -> "Signal":
        if holds_signal(key):
            return _numpy(operator.getitem, (self, key), {})  # type: ignore[no-any-return]
        return from_objects(objects_of(self)[key])

    def __setitem__(self, key: Any, value: SignalLike) -> None:
        _numpy(operator.setitem, (self, key, value), {})

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if not name.startswith("_") and (hasattr(np.ndarray, name) or hasattr(np.float64, name)):
                raise _NoAttribute(f"a signal has no .{name}; write it with the functions that work on signals")
            raise AttributeError(f"a signal has no attribute {name!r}")

    def __hash__(self) -> int:
        raise _Unhashable("a signal cannot be a key of a dict or a set; use bt.take, bt.where or np.select")

    def __bool__(self) -> bool:
        return bool(
            self._known(
                "`if`, `while`, `and`, `or`, `not`, min() and max() cannot branch on a signal. Write "
                "bt.where(condition, if_true, if_false), join conditions with & | ~, or use bt.minimum and bt.maximum"
            )
        )

    def __float__(self) -> float:
        return float(
            self._known(
                "a signal is not a plain number, so float(), the math module and NumPy's arrays cannot take it. "
                "Use bt.sqrt, bt.sin and the like, and hold signals in bt.array, bt.zeros or bt.eye"
            )
        )

    def __index__(self) -> int:
        return self._known(
            "a signal cannot be a Python integer. Index with bt.take(values, index), convert with .astype(int), "
            "and give range() and bt.loop a fixed count"
        ).__index__()

    def __int__(self) -> int:
        return int(self._known("int() cannot take a signal; use .astype(int)"))

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        advice = (
            "NumPy's arrays cannot hold signals or be indexed by them. Build arrays with bt.array([...]), "
            "bt.zeros or bt.eye, and index with bt.take(values, index)"
        )
        array = np.asarray(self._known(advice), dtype=dtype)
        array.flags.writeable = bool(copy)  # it is a copy, so a write would not reach the signal
        return array

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        if method != "__call__":
            raise BlockError(f"np.{ufunc.__name__}.{method} does not work on signals")
        return _numpy(ufunc, args, options)

    def __array_function__(self, function: Any, types: Any, args: Sequence[Any], options: dict[str, Any]) -> Any:
        return _numpy(function, args, options)

    def __repr__(self) -> str:
        return f"Signal({objects_of(self).tolist()!r})"

    def _known(self, advice: str) -> NDArray[Any]:
        elements = elements_of(self)
        if any(type(element) is Node for element in elements):
            raise BlockError(advice)
        return np.array(elements, dtype=self.dtype).reshape(self.shape)


def type_of_dtype(dtype: Any) -> Type:
    try:
        return {"float64": Type.FLOAT, "int32": Type.INT, "int64": Type.INT, "bool": Type.BOOL}[np.dtype(dtype).name]
    except (KeyError, TypeError):
        raise BlockError(f"dtype is float, int or bool, not {dtype!r}") from None


def data_of(value: Any) -> Data:
    if type(value) is Signal:
        return value._data
    if type(value) in (float, bool, Node):
        return value
    if isinstance(value, Signal):
        return value._data
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value) if INT_MIN <= int(value) <= INT_MAX else float(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, np.matrix):
        raise BlockError("np.matrix gives * another meaning; use an ndarray, and @ for products")
    if isinstance(value, np.ndarray):
        check_shape(value.shape)
        if value.dtype.kind == "f" and value.ndim:
            return np.asarray(value, dtype=np.float64).astype(object)
        return _of_one_type([data_of(item) for item in value.flat], value.shape)
    if isinstance(value, list | tuple | range):
        rows = []
        for item in value:
            rows.append(Signal(data_of(item)))
            check_shape((len(value), rows[-1].size))
        shapes = list(dict.fromkeys(row.shape for row in rows)) or [()]
        if len(shapes) > 1:
            raise BlockError(f"the entries of an array need one shape, and these have {shapes[0]} and {shapes[1]}")
        return _of_one_type([element for row in rows for element in elements_of(row)], (len(rows), *shapes[0]))
    raise BlockError(f"expected a number, an array or a signal, and got {value!r}")


def _of_one_type(elements: list[Element], shape: tuple[int, ...]) -> Data:
    type_ = scalars.common_type(elements)
    return shaped([scalars.convert(element, type_) for element in elements], shape)._data


def read_only(signal: Signal) -> Signal:
    if signal.shape:
        signal._data.flags.writeable = False
    return signal


def as_signal(value: SignalLike) -> Signal:
    return value if type(value) is Signal else Signal(data_of(value))


def elements_of(value: SignalLike) -> list[Element]:
    data = data_of(value)
    return list(data.flat) if type(data) is np.ndarray else [data]


def type_of_signal(signal: Signal) -> Type:
    return scalars.common_type(elements_of(signal))


def shaped(elements: Iterable[Element], shape: tuple[int, ...]) -> Signal:
    return Signal(np.fromiter(elements, dtype=object).reshape(shape) if shape else next(iter(elements)))


def objects_of(value: SignalLike) -> NDArray[Any]:
    """The elements as an ndarray, for NumPy to rearrange."""
    return np.asarray(data_of(value), dtype=object)


def from_objects(data: Data) -> Signal:
    return Signal(data[()] if type(data) is np.ndarray and not data.ndim else data)


def elementwise(operation: Callable[..., Element], *values: SignalLike) -> Signal:
    operands = [data_of(value) for value in values]
    for operand in operands:
        if type(operand) is np.ndarray:
            return Signal(broadcast(operation, operands))
    return Signal(operation(*operands))


def holds_signal(value: Any) -> bool:
    return isinstance(value, Signal) or (isinstance(value, list | tuple) and any(map(holds_signal, value)))


def holds_true_signal(value: Any) -> bool:
    """One that would be a signal even if no parameter were tunable."""
    if isinstance(value, Signal):
        return not value.stands_for_numbers
    return isinstance(value, list | tuple) and any(map(holds_true_signal, value))


def _signals_in(value: Any) -> list[Signal]:
    if isinstance(value, list | tuple):
        return [signal for item in value for signal in _signals_in(item)]
    return [value] if isinstance(value, Signal) else []


def like_arguments(result: Signal, *arguments: Any) -> Any:
    """A signal if any argument was one, and else a plain number or ndarray."""
    for argument in arguments:
        if type(argument) is Signal or holds_true_signal(argument):
            return result
    if holds_signal(arguments):
        return type(_signals_in(arguments)[0])(result._data)
    if Node in map(type, elements_of(result)):  # a check has failed on these numbers
        return result
    return np.array(result) if result.shape else result._data
