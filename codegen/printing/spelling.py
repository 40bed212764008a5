"""How a language spells types, numbers, comments and the elements of arrays."""

import abc
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

import numpy as np

from bittrue.codegen.printing.fields import Enum, Field
from bittrue.codegen.printing.passes.widening import machine_word
from bittrue.codegen.printing.printer import shortest
from bittrue.model.ir.floats import BINARY32, BINARY64, FloatFormat
from bittrue.model.ir.ops import Number, Type


class Spelling(abc.ABC):
    TYPES: ClassVar[Mapping[str, str]]  # by "binary64", "binary32", "int" and "bool"
    REMARK: ClassVar[str] = "// {}"

    def __init__(self, fmt: FloatFormat) -> None:
        self.fmt = fmt
        self.single = fmt == BINARY32
        self.enums: dict[Type, Enum] = {}
        self.real = self.type_name(Type.FLOAT)

    @abc.abstractmethod
    def comment(self, lines: Sequence[str]) -> list[str]:
        """Users' text, as a comment that nothing in it can end."""

    def remark(self, text: str) -> str:
        """Likewise, for one line of text among statements."""
        return self.REMARK.format(text)

    @abc.abstractmethod
    def special(self, value: float, fmt: FloatFormat) -> str:
        """An infinity or a NaN."""

    def word_for(self, type_: Type) -> Type:
        """The language's own integer type that holds this one."""
        return machine_word(type_)

    @abc.abstractmethod
    def word_name(self, type_: Type) -> str:
        """Of a word that `word_for` gives."""

    def word(self, value: int, type_: Type, digits: str) -> str:
        """The literal of an integer, given its sign and its digits in decimal or hexadecimal."""
        return digits

    def member(self, enum: Enum, value: int) -> str:
        return f"{enum.name}.{enum.members[value]}"

    def type_name(self, type_: Type) -> str:
        if type_ in self.enums:
            return self.enums[type_].name
        if type_.kind == "word":
            return self.word_name(type_)
        return self.TYPES[self.fmt.name if type_ is Type.FLOAT else type_.kind]

    def typed(self, value: Number, type_: Type, *, hexadecimal: bool = False) -> str:
        """The literal of a value of any type."""
        if type_ in self.enums:
            return self.member(self.enums[type_], int(value))
        if type_.integer:
            return self.word(int(value), type_, f"0x{value:X}" if hexadecimal else str(value))
        return self.literal(value)

    def blank(self, type_: Type) -> str:
        """For a place that is written before it is read."""
        return self.typed(type_.members[0][1] if type_ in self.enums else type_.zero, type_)

    def literal(self, value: Number, fmt: FloatFormat | None = None) -> str:
        """Of a float or a Boolean."""
        fmt = fmt or self.fmt
        if not isinstance(value, float):
            return str(value).lower()
        if not math.isfinite(value):
            return self.special(value, fmt)
        return self.narrowed(shortest(value, fmt)) if fmt == BINARY32 else repr(value)

    def narrowed(self, digits: str) -> str:
        """The literal of a binary32 number."""
        return f"{digits}f"

    def literals(self, values: Iterable[Number], type_: Type) -> list[str]:
        return [self.typed(value, type_) for value in values]

    def doubles(self, values: Iterable[float]) -> list[str]:
        return [self.literal(value, BINARY64) for value in values]

    def element(self, name: str, index: Sequence[int | str]) -> str:
        return name + "".join(f"[{i}]" for i in index)

    def elements(self, prefix: str, fields: Iterable[Field]) -> list[str]:
        return [self.element(prefix + f.name, index) for f in fields for index in np.ndindex(f.shape)]

    def nested(self, field: Field, brackets: str = "{}") -> str:
        """The initialiser of a field that has every value."""
        texts = self.literals(field.values.values(), field.type)
        for length in reversed(field.shape):
            texts = [", ".join(texts[k : k + length]).join(brackets) for k in range(0, len(texts), length)]
        return texts[0]
