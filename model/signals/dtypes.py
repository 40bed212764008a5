"""What `dtype=` may be, constants of words and modes, and the type that two operands share."""

import enum
import functools
import numbers
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from bittrue.base.errors import BlockError
from bittrue.model.ir.ops import INT_MAX, INT_MIN, MAX_WORD_BITS, Type
from bittrue.model.ir.ports import dtype_of

INT32, INT64, UINT64 = Type.word(32, signed=True), Type.word(64, signed=True), Type.word(64, signed=False)
_NUMPY_WIDTHS = (8, 16, 32, 64)
_RANK = {"bool": 0, "int": 1, "word": 2, "float": 3}
_EXACT = "bittrue"  # the key, in a dtype's metadata, of the type that it stands for


@dataclass(frozen=True, slots=True)
class Sized:
    """A plain value of a word or a mode."""

    value: int
    type: Type


@dataclass(frozen=True)
class _Word:
    bits: int
    signed: ClassVar[bool]

    def __post_init__(self) -> None:
        if not isinstance(self.bits, numbers.Integral) or not 1 <= int(self.bits) <= MAX_WORD_BITS:
            raise BlockError(f"bt.{type(self).__name__} has 1 to {MAX_WORD_BITS} bits, not {self.bits!r}")


class UInt(_Word):
    """The dtype of an unsigned word of any width, which wraps as `np.uint8` does.

    Args:
        bits: Its width, from 1 to 64.
    """

    signed = False


class SInt(_Word):
    """The dtype of a two's complement word of any width, which wraps as `np.int8` does.

    Args:
        bits: Its width, from 1 to 64, with the sign.
    """

    signed = True


DType: TypeAlias = type | UInt | SInt | np.dtype[Any] | Type


def type_of_dtype(dtype: Any) -> Type:
    if isinstance(dtype, Type):
        return dtype
    if isinstance(dtype, _Word):
        return Type.word(dtype.bits, dtype.signed)
    if isinstance(dtype, enum.EnumType):
        return mode_type(dtype)
    if dtype is int or (isinstance(dtype, str) and dtype == "int"):
        return Type.INT
    try:
        found = np.dtype(dtype)
    except (TypeError, ValueError):
        found = np.dtype(object)
    if found.metadata and _EXACT in found.metadata:
        return found.metadata[_EXACT]  # type: ignore[no-any-return]
    if found.kind in "iu":
        return word_of(found)
    if found.char not in "d?":
        kinds = "float, int, bool, a word such as np.uint8 or bt.UInt(12), or an enum"
        raise BlockError(f"dtype is {kinds}, not {dtype!r}")
    return Type.FLOAT if found.kind == "f" else Type.BOOL


def word_of(dtype: np.dtype[Any]) -> Type:
    return Type.word(8 * dtype.itemsize, dtype.kind == "i")


@functools.cache
def numpy_dtype(type_: Type) -> np.dtype[Any]:
    """One that holds its values, and that `type_of_dtype` takes back to the very type."""
    if type_.kind in ("float", "bool") or is_numpy_word(type_):
        return dtype_of(type_)
    return np.dtype(np.dtype(np.int64) if type_ is Type.INT else dtype_of(type_), metadata={_EXACT: type_})


def is_numpy_word(type_: Type) -> bool:
    return type_.kind == "word" and type_.bits in _NUMPY_WIDTHS


def spelled_type(type_: Type) -> str:
    """As a user writes it for `dtype=`."""
    if type_.kind != "word":
        return str(type_)
    return f"np.{type_}" if is_numpy_word(type_) else f"bt.{'S' if type_.signed else 'U'}Int({type_.bits})"


@functools.cache
def mode_type(cls: type[enum.Enum]) -> Type:
    """Members keep their values if all are integers, and else count from 0."""
    if issubclass(cls, enum.Flag):
        raise BlockError(f"{cls.__name__} is a Flag, and a mode has one member at a time; hold flags in a word")
    members = [(member.name, member.value) for member in cls]
    if not members:
        raise BlockError(f"{cls.__name__} has no members")
    if not all(type(value) is int for _, value in members):
        members = [(name, k) for k, (name, _) in enumerate(members)]
    if not all(INT_MIN <= value <= INT_MAX for _, value in members):
        raise BlockError(f"the values of {cls.__name__} must fit 32 bits with a sign")
    return Type.mode(cls.__name__, members, counts=issubclass(cls, int))


def mode_constant(value: Any) -> Sized | None:
    """None for anything but a member of an enum that can be a mode."""
    if not isinstance(value, enum.Enum) or isinstance(value, enum.Flag | float):
        return None
    if isinstance(value, int) and not all(INT_MIN <= member.value <= INT_MAX for member in type(value)):
        return None
    type_ = mode_type(type(value))
    return Sized(dict(type_.members)[value.name], type_)


def as_number(type_: Type) -> Type:
    """The type that it has in arithmetic."""
    if type_.kind != "mode":
        return type_
    if not type_.counts:
        example = f"{type_}.{type_.members[0][0]}"
        raise BlockError(
            f"a {type_} is no number, and meets only its own members; compare it, as in == {example}, "
            "or take its value with .astype(int)"
        )
    return Type.INT


def promoted(a: Type, b: Type) -> Type:
    """By NumPy's rules, with an int as Python's: it takes the type of a word."""
    if a is b:
        return a
    a, b = as_number(a), as_number(b)
    if a.kind != "word" or b.kind != "word":
        return a if _RANK[a.kind] >= _RANK[b.kind] else b
    if a.holds(b) or b.holds(a):
        return a if a.holds(b) else b
    unsigned = b if a.signed else a
    return next((Type.word(bits, signed=True) for bits in _NUMPY_WIDTHS if bits > unsigned.bits), Type.FLOAT)


def widens(source: Type, target: Type) -> bool:
    """Whether it may be assigned without `.astype`. An integer that may not fit is checked."""
    if source is target:
        return True
    if any(type_.kind == "mode" and not type_.counts for type_ in (source, target)):
        return False
    if target.kind == "mode":
        return source.integer and source.kind != "mode"
    return target is Type.FLOAT or source is Type.BOOL or (source.integer and target.integer)
