"""What a block declares in its class body: inputs, outputs, probes and state."""

import copy
from collections.abc import Callable, Iterable
from typing import Any, Protocol, Self, TypeAlias, TypeVar, overload

from bittrue.base.errors import BlockError
from bittrue.model.signals.dtypes import DType
from bittrue.model.signals.limits import check_shape
from bittrue.model.signals.signal import Signal, SignalLike
from bittrue.model.signals.tuned import structural

T = TypeVar("T")
# Given outright, or as a function of the block, so that it can read parameters.
Setting: TypeAlias = T | Callable[[Any], T]
Shape: TypeAlias = int | tuple[int, ...]


class History(Protocol):
    """A delay line, as a block's code sees it."""

    def __len__(self) -> int: ...
    def __getitem__(self, ago: "SignalLike | slice") -> Signal: ...
    def push(self, value: SignalLike) -> None: ...


class RunningBlock(Protocol):
    """Holds the values of a block's declarations during one sample."""

    def read(self, name: str) -> Signal: ...
    def write(self, declaration: "Declaration", value: SignalLike) -> None: ...
    def history(self, name: str) -> History: ...
    def time(self) -> Signal: ...


def activation_of(block: object, what: str) -> RunningBlock:
    activation: RunningBlock | None = vars(block).get("_activation")
    if activation is None:
        if "_step_part" in vars(block):
            raise BlockError(f"a part's {what} is what calling it returns; for feedback, keep that in a bt.State")
        raise _no_value(what)
    return activation


def _no_value(what: str) -> BlockError:
    return BlockError(f"{what} has a value only inside step() and derivative(); run the block with bt.run")


class _ShapeOnly(Signal):
    """An inheriting input while a run is prepared, when initial values may need its shape."""

    def __init__(self, name: str, shape: tuple[int, ...]) -> None:
        self._name, self._shape = name, shape

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def _data(self) -> Any:
        raise _no_value(self._name)


def _read(block: object, attribute: str) -> Signal:
    members = vars(block)
    if "_activation" not in members and "_step_part" not in members and attribute in members.get("_shapes", ()):
        return _ShapeOnly(attribute, members["_shapes"][attribute])
    return activation_of(block, attribute).read(attribute)


class Declaration:
    attribute = ""

    def __set_name__(self, owner: type, name: str) -> None:
        self.attribute = name


class _SignalDeclaration(Declaration):
    @overload
    def __get__(self, block: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, block: object, owner: type | None = None) -> Signal: ...
    def __get__(self, block: object, owner: type | None = None) -> "Self | Signal":
        return self if block is None else _read(block, self.attribute)

    def __set__(self, block: object, value: SignalLike) -> None:
        activation_of(block, self.attribute).write(self, value)


class PortDeclaration(_SignalDeclaration):
    def __init__(
        self,
        *,
        shape: Setting[Shape] | None = None,
        dtype: Setting[DType] | None = None,
        format: Setting[str | None] = None,
        unit: Setting[str] = "",
        name: str | None = None,
        description: str = "",
        when: Setting[bool] = True,
        inherit: bool = False,
        range: Setting[tuple[float, float] | None] = None,
    ) -> None:
        self.range = range
        self.shape = shape
        self.dtype = dtype
        self.format = format
        self.unit = unit
        self.description = description
        self.when = when
        self.inherit = inherit
        self._name = name

    @property
    def name(self) -> str:
        return self.attribute if self._name is None else self._name

    def renamed(self, attribute: str, name: str | None = None) -> Self:
        other = copy.copy(self)
        other.attribute, other._name = attribute, name
        return other


class Input(PortDeclaration):
    """An input port.

    `shape`, `dtype`, `format`, `range`, `unit` and `when` may be functions of the block, as in `lambda self: self.n`.

    Args:
        shape: A length, or a tuple of them. A scalar by default.
        dtype: float (the default), int, bool, a word such as np.uint8 or bt.UInt(12), or an enum.
        format: A float port's word in hardware: "Qm.n", "UQm.n" or "float". Q16.16 by default.
        unit: A label, as in "rad/s". Columns of stimulus files are converted to it.
        name: The port's name, where that is not the attribute's.
        description: A comment for generated code and reports.
        when: The port exists only if this holds.
        inherit: As a part's input, take the shape that it is given, and the type too unless `dtype` is set.
        range: The least and greatest value that it can have, as `(low, high)`. A run with an input outside it is not
            ok, and fixed-point words are sized for it. By default, all that its format holds.
    """


class Output(PortDeclaration):
    """An output port, which `step` assigns in every sample.

    `shape`, `dtype`, `format`, `unit` and `when` may be functions of the block, as in `lambda self: self.n`.

    Args:
        shape: A length, or a tuple of them. By default, the shape assigned to it.
        dtype: float, int, bool, a word or an enum. By default, the type assigned to it.
        format: A float port's word in hardware: "Qm.n", "UQm.n" or "float". Q16.16 by default.
        unit: A label, as in "rad/s". Columns of stimulus files are converted to it.
        name: The port's name, where that is not the attribute's.
        description: A comment for generated code and reports.
        when: The port exists only if this holds.
        inherit: Has no effect on an output.
        range: Only an input takes one.
    """


class Probe(Output):
    """An output for debugging, with the arguments of `Output`. Traces show it; exports and hardware leave it out."""


class Numbered(Declaration):
    """Several like ports: `u = bt.Numbered(bt.Input(), 3)` declares u1, u2 and u3.

    The attribute reads as a list of signals, and outputs are assigned as one.

    Args:
        port: An `Input` or `Output` to copy.
        count: The number of ports, or a function of the block that gives it.
    """

    def __init__(self, port: PortDeclaration, count: Setting[int]) -> None:
        self.port = port
        self.count = count

    def attributes(self, block: object) -> list[str]:
        count = structural(self.count, block)
        check_shape([count], self.attribute)
        return [f"{self.attribute}{k + 1}" for k in range(count)]

    @overload
    def __get__(self, block: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, block: object, owner: type | None = None) -> list[Signal]: ...
    def __get__(self, block: object, owner: type | None = None) -> "Self | list[Signal]":
        return self if block is None else [_read(block, attribute) for attribute in self.attributes(block)]

    def __set__(self, block: object, values: Iterable[SignalLike]) -> None:
        attributes, values = self.attributes(block), list(values)
        if len(values) != len(attributes):
            raise BlockError(f"{self.attribute} is {len(attributes)} ports, and was given {len(values)} values")
        for attribute, value in zip(attributes, values, strict=True):
            activation_of(block, attribute).write(self.port.renamed(attribute), value)


class State(_SignalDeclaration):
    """A value kept from one sample to the next.

    Args:
        initial: Its value at the start and after a reset, or a function of the block that gives it. It sets the shape.
        dtype: float, int, bool, a word or an enum. By default that of `initial`, but float for a plain integer.
        when: The state exists only if this holds. It may be a function of the block.
    """

    def __init__(
        self, initial: Setting[SignalLike] = 0.0, *, dtype: Setting[DType] | None = None, when: Setting[bool] = True
    ) -> None:
        self.when = when
        self.initial = initial
        self.dtype = dtype


class DelayLine(Declaration):
    """The last values pushed, kept in RAM: `line.push(x)` adds one, and `line[k]` is from k pushes ago.

    Args:
        length: The number of entries, or a function of the block that gives it.
        initial: What an entry reads as until it is pushed, or a function of the block. It sets an entry's shape.
        dtype: float, int, a word or an enum. By default float, unless `initial` is a word or an enum's member.
    """

    def __init__(
        self, length: Setting[int], initial: Setting[SignalLike] = 0.0, *, dtype: Setting[DType] | None = None
    ) -> None:
        self.length = length
        self.dtype = dtype
        self.initial = initial

    @overload
    def __get__(self, block: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, block: object, owner: type | None = None) -> History: ...
    def __get__(self, block: object, owner: type | None = None) -> "Self | History":
        return self if block is None else activation_of(block, self.attribute).history(self.attribute)

    def __set__(self, block: object, value: Any) -> None:
        raise BlockError(f"{self.attribute} is a delay line; add to it with self.{self.attribute}.push(value)")
