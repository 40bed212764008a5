"""Reading users' files, and writing ours whole or not at all."""

import contextlib
import errno
import hashlib
import io
import os
import re
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, TextIO

from bittrue.base.errors import InputError, ToolError

PathLike = str | os.PathLike[str]

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_NUMBERS = re.compile(rb"[-+0-9.,;:eE\s]{12,}|\x1a")  # they say nothing of the encoding, and drown the few words
_SAMPLE = 1 << 20  # bytes


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def encoding_of(data: bytes, regional: str = "cp932") -> str | None:
    """Unicode, Windows-1252 or `regional`, and None for what is no text. More choices would make worse guesses."""
    import chardet

    words, choices = _NUMBERS.sub(b"\n", data), (*_ENCODINGS, regional)
    return chardet.detect(words, max_bytes=len(words) + 1, include_encodings=choices, compat_names=False)["encoding"]


def read_text(path: Path) -> str:
    with text_opener(path)() as file:
        return file.read()


def text_opener(path: Path) -> Callable[[], TextIO]:
    """Opens the file at each call, with any line ends. A stray byte becomes U+FFFD, which is no digit and no unit."""
    piped = None if os.path.isfile(path) else read_bytes(path)  # a pipe can be read only once

    def open_bytes() -> BinaryIO:
        try:
            return path.open("rb") if piped is None else io.BytesIO(piped)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None

    with open_bytes() as file:
        encoding = encoding_of(file.read(_SAMPLE))
    if not encoding:
        raise InputError(f"{path} is not a text file")
    return lambda: io.TextIOWrapper(open_bytes(), encoding, "replace")


def first_bytes(path: Path) -> bytes:
    """Enough to hold a mark. Empty where there is no file to read."""
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(400)
    return b""


def sha256_of(path: PathLike) -> str | None:
    """None for a pipe, and for what cannot be read."""
    with contextlib.suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def check_writable(path: Path, *, folder: bool) -> None:
    """Finds out before a long run what would go wrong after it."""
    if path.exists() and path.is_dir() != folder:
        raise InputError(f"cannot write {path}: it is {'not ' if folder else ''}a folder")
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if nearest is not path and not nearest.is_dir():
        raise InputError(f"cannot write {path}: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")


def not_ours(path: Path) -> InputError:
    return InputError(f"{path} exists, and bittrue did not write it; move it, or use another folder")


def cannot_write(path: Path, error: OSError) -> InputError | ToolError:
    """A disk that is full or failing is no fault of the input."""
    of_the_disk = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)
    return (ToolError if of_the_disk else InputError)(f"cannot write {path}: {error.strerror}")


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.buffer.write(data)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """The file appears under its name only once it is complete."""
    special = path.exists() and not path.is_file()  # such as /dev/stdout, which must not be replaced
    target = path if special else path.resolve()
    draft = target if special else target.with_name(f".bittrue-{secrets.token_hex(4)}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file
        if not special:
            draft.replace(target)
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        with contextlib.suppress(OSError):
            if not special:
                draft.unlink()
