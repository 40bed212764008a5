"""Users' names, made legal and distinct in another language."""

import re
import unicodedata
from collections.abc import Callable, Iterable

_MAX_LENGTH = 48


def ascii_name(text: str) -> str:
    """Letters, digits and single inner underscores, starting with a letter. θ becomes theta."""
    spelled = "".join(map(_spell, unicodedata.normalize("NFKD", text)))
    name = re.sub(r"[^A-Za-z0-9]+", "_", spelled)[:_MAX_LENGTH].strip("_")
    return name if name[:1].isalpha() else f"v{name}"


def _spell(character: str) -> str:
    if character.isascii():
        return character
    if unicodedata.combining(character):
        return ""
    title = unicodedata.name(character, "").split()
    if title[:1] == ["GREEK"]:
        letter = title[-1].replace("LAMDA", "LAMBDA")
        return letter.capitalize() if "CAPITAL" in title else letter.lower()
    return f"_u{ord(character):x}_" if character.isalnum() else "_"


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", ascii_name(name)).lower()


def pascal_case(name: str) -> str:
    return "".join(word[0].upper() + word[1:] for word in ascii_name(name).split("_"))


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


class Namer:
    """Hands out names that differ from each other even where case does not count."""

    def __init__(self, is_reserved: Callable[[str], bool], *, ignore_case: bool = True) -> None:
        self._is_reserved = is_reserved
        self._fold: Callable[[str], str] = str.lower if ignore_case else str
        self._taken: set[str] = set()
        self._next_number: dict[str, int] = {}

    def claim(self, wanted: str, suffixes: tuple[str, ...] = ()) -> str:
        """The name is free with each of the suffixes too, and those are claimed with it."""
        base = name = ascii_name(wanted)
        while any(self._is_reserved(name + end) or self._fold(name + end) in self._taken for end in ("", *suffixes)):
            self._next_number[base] = number = self._next_number.get(base, 0) + 1
            name = f"{base}_{number}"
            if self._is_reserved(name):  # a whole family is, such as C's SIZE_*, and no number leaves it
                name = f"v_{name}"
        self.take(name + end for end in ("", *suffixes))
        return name

    def claim_all(self, names: Iterable[str], prefix: str = "") -> dict[str, str]:
        """Names that are legal as they stand go first, so that none is lost to another's respelling."""
        spelled = dict.fromkeys(names, "")
        for name in sorted(spelled, key=lambda name: ascii_name(name) != name or self._is_reserved(prefix + name)):
            spelled[name] = self.claim(prefix + name)
        return spelled

    def take(self, names: Iterable[str]) -> None:
        self._taken.update(map(self._fold, names))

    def nested(self) -> "Namer":
        """For an inner scope, which hides none of the names claimed so far."""
        inner = Namer(self._is_reserved)
        inner._fold, inner._taken = self._fold, set(self._taken)
        return inner
