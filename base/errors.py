"""The errors and the warning that bittrue raises on purpose."""

import difflib
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any


class BittrueError(Exception):
    """Base of every error whose message is meant for the user."""

    partial: Any = None  # the Trace of the samples that had arrived, if it ended a run early


class InputError(BittrueError, ValueError):
    """A bad argument, parameter or file. The command line exits with status 2."""


class BlockError(InputError):
    """A block's own code breaks a rule of the block language."""

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        if observe := BLOCK_ERROR_OBSERVER.get():
            observe(self)


# Told of each one as it is made, so that tracing can find those that the user's `except` has caught.
BLOCK_ERROR_OBSERVER: ContextVar[Callable[[BlockError], None] | None] = ContextVar("observer", default=None)


class ToolError(BittrueError):
    """A compiler or simulator is missing, or failed. The command line exits with status 3."""


class MissingTool(ToolError):
    """A toolchain is not installed. The message says how to install it."""


class OutOfResources(ToolError):
    """The machine lacks the memory or the disk space for a tool."""


class LinkError(ToolError):
    """The board, or the serial link to it, failed."""


class BittrueWarning(UserWarning):
    """A run finished, but something about it needs a look."""


def nearest(name: str, known: Iterable[str]) -> str | None:
    by_lower = {candidate.lower(): candidate for candidate in known}
    close = difflib.get_close_matches(name.lower(), by_lower, n=1)
    close = close or [lower for lower in by_lower if len(name) > 2 and name.lower() in lower]
    return by_lower[close[0]] if close else None


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """A sentence about an unknown name, with the nearest known one or else all of them."""
    names = list(known)
    if close := nearest(name, names):
        return f"unknown {what} {name!r}; did you mean {close!r}?"
    return f"unknown {what} {name!r}; " + (f"choose from {', '.join(names)}" if names else "there are none")
