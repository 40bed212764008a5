"""Reading users' files, and writing ours whole or not at all."""

import codecs
import contextlib
import hashlib
import io
import os
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, TextIO

from bittrue.base.errors import InputError

PathLike = str | os.PathLike[str]


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def read_text(path: Path) -> str:
    with text_opener(path)() as file:
        if "\0" in (text := file.read()):
            raise InputError(f"{path} is not a text file")
    return text


def text_opener(path: Path) -> Callable[[], TextIO]:
    """Opens the file at each call: UTF-8 or UTF-16, or else Windows' Western encoding, with any line ends."""
    piped = None if os.path.isfile(path) else read_bytes(path)  # a pipe can be read only once

    def open_bytes() -> BinaryIO:
        try:
            return path.open("rb") if piped is None else io.BytesIO(piped)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None

    with open_bytes() as file:
        start = file.read(4)
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encodings = ["utf-32"]
    elif start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif b"\0" in start[:2]:
        encodings = ["utf-16-be" if start[0] == 0 else "utf-16-le"]
    else:
        encodings = ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        with contextlib.suppress(UnicodeDecodeError), io.TextIOWrapper(open_bytes(), encoding) as text:
            while text.read(1 << 20):
                pass
            return lambda: io.TextIOWrapper(open_bytes(), encoding)
    raise InputError(f"{path} is not a text file")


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
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with contextlib.suppress(OSError):
            if not special:
                draft.unlink()
