"""Programs and state to and from a loadable core."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np

from bittrue.base.errors import InputError
from bittrue.host.board.link import Link
from bittrue.hw.link.frames import ADDRESS_BYTES, WORD_BYTES, Command
from bittrue.hw.schedule.description import word_of
from bittrue.hw.small.assembler import Image, Stored
from bittrue.hw.small.instructions import Memories
from bittrue.hw.words.limbs import LIMB_BITS
from bittrue.hw.words.lowering import limb_values
from bittrue.model.ir.ops import Number, Type
from bittrue.model.passes.snapshot import Snapshot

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
            for key in image.registers.keys() & state.registers.keys():
                kept |= _by_address(image.registers[key], [state.registers[key]])
            for key in image.memories.keys() & state.memories.keys():
                kept |= _by_address(image.memories[key], state.memories[key])
        request = [
            _commands(Command.PUT_CODE, {at: word for at, word in code.items() if self._code.get(at) != word}),
            _commands(Command.PUT_DATA, {at: word for at, word in data.items() if self._data.get(at) != word}),
            bytes([Command.RESET]),
            _commands(Command.PUT_DATA, {at: word_of(value, image.fmt) for at, value in kept.items()}),
        ]
        self._read([0], after=b"".join(request))  # its reply shows that all the rest has been done
        self._code, self._data, self.image = self._code | code, data, image

    def state(self) -> Snapshot:
        """Of what the program holds whole."""
        image = self.image
        assert image
        registers, memories = (
            {name: place for name, place in places.items() if all(place.limbs)}
            for places in (image.registers, image.memories)
        )
        words = self._read(at for place in (*registers.values(), *memories.values()) for at in chain(*place.limbs))
        floats = dict(zip(words, image.fmt.from_words(np.array([*words.values()], np.uint64)).tolist(), strict=True))

        def number(type_: Type, *limbs: int) -> Number:
            if type_.integer:
                return type_.wrap(sum(words[at] % 2**LIMB_BITS << k * LIMB_BITS for k, at in enumerate(limbs)))
            return floats[limbs[0]] if type_ is Type.FLOAT else bool(words[limbs[0]] & 1)

        def numbers(place: Stored) -> tuple[Number, ...]:
            return tuple(number(place.type, *limbs) for limbs in zip(*place.limbs, strict=True))

        return Snapshot(
            {name: numbers(place)[0] for name, place in registers.items()},
            {name: numbers(place) for name, place in memories.items()},
        )

    def _read(self, addresses: Iterable[int], after: bytes = b"") -> dict[int, int]:
        wanted = sorted(addresses)
        request = after + _commands(Command.GET_DATA, dict.fromkeys(wanted))
        reply = b"".join(self._link.exchange([(request, WORD_BYTES * len(wanted))]))
        return dict(zip(wanted, np.frombuffer(reply, "<u8").tolist(), strict=True))


def _by_address(place: Stored, values: Sequence[Number]) -> dict[int, Number]:
    columns = zip(*(limb_values(value, place.type) for value in values), strict=True)
    return {at: limb for pair in zip(place.limbs, columns, strict=False) for at, limb in zip(*pair, strict=False)}


def _commands(command: Command, words: Mapping[int, int | None]) -> bytes:
    out = bytearray()
    for address, word in sorted(words.items()):
        if address - 1 not in words:
            out += bytes([Command.SEEK]) + address.to_bytes(ADDRESS_BYTES, "little")
        out += bytes([command]) + (b"" if word is None else word.to_bytes(WORD_BYTES, "little"))
    return bytes(out)
