"""Programs and state to and from a loadable core."""

from collections.abc import Iterable, Mapping

import numpy as np

from bittrue.base.errors import InputError
from bittrue.host.board.link import Link
from bittrue.hw.link.frames import ADDRESS_BYTES, WORD_BYTES, Command
from bittrue.hw.schedule.description import word_of
from bittrue.hw.small.assembler import Image
from bittrue.hw.small.instructions import Memories
from bittrue.model.ir.arithmetic import wrap
from bittrue.model.ir.ops import Number, Type
from bittrue.model.ir.snapshot import Snapshot

_CONTENTS = {"program_words": "instructions", "data_words": "words of data", "near_words": "registers and constants"}


def check_fits(name: str, image: Image, memories: Memories) -> None:
    short = [
        f"{needed:,} {what}, {needed - room:,} more than the {room:,} that it holds"
        for field, what in _CONTENTS.items()
        if (needed := getattr(image.needs, field)) > (room := getattr(memories, field))
    ]
    if short:
        raise InputError(
            f"{name} does not fit the loadable core: it needs {' and '.join(short)}. Try bt.loop for repeated work, "
            "smaller tables and delay lines, or a core of its own (`bittrue flash`, with no --loadable)"
        )


class Loader:
    """It sends only the words that the core does not hold already."""

    def __init__(self, link: Link) -> None:
        self._link, identity = link, link.identity
        self._memories = Memories(identity.program_words, identity.data_words, identity.near_words)
        self._code: dict[int, int] = {}
        self._data: dict[int, int] = {}  # the part that no program writes
        self.image: Image | None = None

    def load(self, name: str, image: Image, state: Snapshot | None = None) -> None:
        """Starts the image from its initial state, or from `state` where that has a value."""
        check_fits(name, image, self._memories)
        code = dict(enumerate(map(self._memories.encode, image.instructions)))
        data = dict(enumerate(image.data[image.first_constant :], image.first_constant))
        kept: dict[int, Number] = {}
        if state:
            kept |= {image.registers[key][0]: state.registers[key] for key in image.registers if key in state.registers}
            for key, span in image.memories.items():
                kept.update(zip(span, state.memories.get(key, ()), strict=False))
        request = [
            _commands(Command.PUT_CODE, {at: word for at, word in code.items() if self._code.get(at) != word}),
            _commands(Command.PUT_DATA, {at: word for at, word in data.items() if self._data.get(at) != word}),
            bytes([Command.RESET]),
            _commands(Command.PUT_DATA, {at: word_of(value, image.fmt) for at, value in kept.items()}),
        ]
        self._read([0], after=b"".join(request))  # its reply shows that all the rest has been done
        self._code, self._data, self.image = self._code | code, data, image

    def state(self) -> Snapshot:
        image = self.image
        assert image
        addresses = [at for at, _ in image.registers.values()] + [at for span in image.memories.values() for at in span]
        words = self._read(addresses)
        floats = dict(zip(words, image.fmt.from_words(np.array([*words.values()], np.uint64)).tolist(), strict=True))

        def number(at: int, type_: Type) -> Number:
            return floats[at] if type_ is Type.FLOAT else wrap(words[at]) if type_ is Type.INT else bool(words[at] & 1)

        registers = {name: number(*place) for name, place in image.registers.items()}
        return Snapshot(registers, {name: tuple(floats[at] for at in span) for name, span in image.memories.items()})

    def _read(self, addresses: Iterable[int], after: bytes = b"") -> dict[int, int]:
        wanted = sorted(addresses)
        request = after + _commands(Command.GET_DATA, dict.fromkeys(wanted))
        reply = b"".join(self._link.exchange([(request, WORD_BYTES * len(wanted))]))
        return dict(zip(wanted, np.frombuffer(reply, "<u8").tolist(), strict=True))


def _commands(command: Command, words: Mapping[int, int | None]) -> bytes:
    out = bytearray()
    for address, word in sorted(words.items()):
        if address - 1 not in words:
            out += bytes([Command.SEEK]) + address.to_bytes(ADDRESS_BYTES, "little")
        out += bytes([command]) + (b"" if word is None else word.to_bytes(WORD_BYTES, "little"))
    return bytes(out)
