"""A mode's values, as users see them."""

import enum
import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bittrue.model.ir.ops import Type


class Member(str):
    """The name of an enum's member. It also equals that member, and its value.

    It is no member itself, so that a trace can be saved, or sent to a process that lacks the user's class.
    """

    value: int

    def __new__(cls, name: str, value: int) -> "Member":
        member = super().__new__(cls, name)
        member.value = value
        return member

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.name, self.value

    @property
    def name(self) -> str:
        return str(self)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, enum.Enum):
            return self.name == other.name
        return self.name == str(other) if isinstance(other, str) else self.value == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__

    def __int__(self) -> int:
        return self.value

    def __float__(self) -> float:
        return float(self.value)


@functools.cache
def _member(type_: Type, value: int) -> Member:
    return Member(next((name for name, own in type_.members if own == value), str(value)), value)


def members_of(type_: Type, values: NDArray[Any]) -> NDArray[Any]:
    """An array of objects. A value that is no member's has its numeral for a name."""
    distinct, positions = np.unique(values, return_inverse=True)
    members = np.fromiter((_member(type_, int(value)) for value in distinct), object)
    return members[positions.ravel()].reshape(values.shape)
