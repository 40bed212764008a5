"""A ROM that can say what its words are for."""

from collections.abc import Callable, Mapping, Sequence

from amaranth.lib import memory

Remarks = Callable[[], Sequence[Sequence[str]]]  # lines of plain text for each word


class Rom(memory.Memory):
    """The HDL printers write its remarks as comments. Nothing else asks for them."""

    def __init__(self, width: int, words: Sequence[int], attrs: Mapping[str, str], remarks: Remarks) -> None:
        super().__init__(shape=width, depth=len(words), init=words, attrs=attrs)
        self.remarks = remarks
