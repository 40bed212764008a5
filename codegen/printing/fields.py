"""What a block declares, under the names that it has in a target."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bittrue.model.ir.graph import Register
from bittrue.model.ir.ops import Number, Type

Index = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Field:
    """A port, a tunable, a state or a constant. Elements that `values` lacks are zero."""

    name: str
    type: Type  # the one that holds it in the target
    shape: Index = ()
    comment: str = ""
    values: Mapping[Index, Number] = field(default_factory=dict)
    halved: bool = False  # a bench or a driver has two numbers for each element

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Enum(NamedTuple):
    name: str
    members: Mapping[int, str]  # by value


def state_arrays(registers: Iterable[Register]) -> list[tuple[str, dict[Index, Register]]]:
    """The elements of each state, which the graph holds apart, under the state's name."""
    found: dict[tuple[str, Type, int], dict[Index, Register]] = {}
    for register in registers:
        name = re.sub(r"(\[\d+\])+$", "", register.name)
        index = tuple(map(int, re.findall(r"\d+", register.name[len(name) :])))
        found.setdefault((name, register.node.type, len(index)), {})[index] = register
    return [(name, group) for (name, _, _), group in found.items()]


def extent(indices: Iterable[Index]) -> Index:
    return tuple(max(axis) + 1 for axis in zip(*indices, strict=True))
