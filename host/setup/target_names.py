"""Lists of targets, as users write them."""

from collections.abc import Collection, Sequence

from bittrue.base.errors import InputError, unknown

_ALSO_KNOWN_AS = {"c++": "cpp", "py": "python", "rs": "rust", "octave": "matlab", "plc": "st", "sv": "systemverilog"}


def target_names(given: str | Sequence[str], known: Collection[str]) -> list[str]:
    """Each once, from names and from texts of names between commas."""
    texts = [given] if isinstance(given, str) else given
    names = [name.strip() for text in texts for name in str(text).split(",") if name.strip()]
    if not names:
        raise InputError(f"no target is named; choose from {', '.join(known)}")
    for name in names:
        if meant := _ALSO_KNOWN_AS.get(name.lower()):
            raise InputError(f"unknown target {name!r}; did you mean {meant!r}?")
        if name not in known:
            raise InputError(unknown("target", name, known))
    return list(dict.fromkeys(names))
