"""The short forms that options share: `name:a,b` or `name(a, b)`, and lists between commas."""

import re

from bittrue.base.errors import InputError
from bittrue.host.stimuli.waves import Wave

_CALL = re.compile(r"\s*([a-z]+)\s*(?::(.*)|\((.*)\)\s*)?", re.DOTALL)


def split_call(text: str) -> tuple[str, str | None]:
    """The name and the text of its arguments. Text of another form is all name."""
    match = _CALL.fullmatch(text)
    return (match[1], match[3] if match[2] is None else match[2]) if match else (text, None)


def split_list(text: str) -> list[str]:
    """At the commas that stand outside brackets and quotes."""
    items, depth = [""], 0
    for piece in re.findall(r"""(?<![\w\])])"[^"]*"|(?<![\w\])])'[^']*'|.""", text, re.DOTALL):
        depth += (piece in ("(", "[", "{")) - (piece in (")", "]", "}"))
        if piece == "," and depth <= 0:
            items.append("")
        else:
            items[-1] += piece
    return [item.strip() for item in items] if text.strip() else []


def split_sum(text: str) -> list[str]:
    """At each plus that stands before a name, and so not at that of 1e+3 or of offset=+inf."""
    return re.split(r"(?<!=)\+(?=\s*[a-z])", text)


def wave_of(text: str) -> Wave:
    first, *added = map(_term_of, split_sum(text))
    return Wave(first.kind, first.arguments, tuple(added))


def _term_of(text: str) -> Wave:
    kind, written = split_call(text.strip())
    Wave(kind)  # an unknown kind is the first thing to say
    arguments: dict[str, float] = {}
    for item in split_list(written or ""):
        name, _, number = (part.strip() for part in item.partition("="))
        if name in arguments:
            raise InputError(f"{text!r} gives {name} twice")
        try:
            arguments[name] = float(number)
        except ValueError:
            raise InputError(
                f"{item!r} in {text!r} is not NAME=NUMBER; write it as in {kind}:amplitude=2.5,offset=1"
            ) from None
    return Wave(kind, arguments)
