"""Built files, kept by the hash of all that went into them."""

import atexit
import contextlib
import errno
import functools
import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import platformdirs
from filelock import FileLock

from bittrue.base.errors import InputError, OutOfResources, ToolError

DEFAULT_MEGABYTES = 1000
_IN_USE = 3600.0  # seconds since its last use, for which a file stays whatever the size
_ABANDONED = 86400.0  # seconds, for a build's folder
_SCRATCH = "building-"


def digest(parts: Iterable[str | bytes]) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return total.hexdigest()[:32]


def cache_folder() -> Path:
    return Path(os.environ.get("BITTRUE_CACHE") or platformdirs.user_cache_path("bittrue")).absolute()


def most_bytes() -> float:
    text = os.environ.get("BITTRUE_CACHE_MB") or str(DEFAULT_MEGABYTES)
    with contextlib.suppress(ValueError):
        if float(text) >= 0:
            return float(text) * 1e6
    raise InputError(f"BITTRUE_CACHE_MB must be a number of megabytes, not {text!r}")


def cached(name: str, build: Callable[[Path], Path]) -> Path:
    """The cache's file `name`. If it is absent or damaged, `build` makes it in the empty folder it is given."""
    path = cache_folder() / name
    if _intact(path):
        with contextlib.suppress(OSError):
            os.utime(_checksum_of(path))  # which dates its last use
        return path
    room = most_bytes()
    if not _replaceable(path):
        path = _private_folder() / name
    try:
        with FileLock(_lock_of(path)):
            if not _intact(path):
                _build(path, build)
                _trim(path.parent, room)
    except OSError as error:
        kind = OutOfResources if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else ToolError
        raise kind(
            f"cannot build in {path.parent}: {error.strerror or error}. BITTRUE_CACHE names another folder"
        ) from error
    return path


def entries(folder: Path) -> list[tuple[float, int, Path]]:
    """Each file's last use and size, the stalest first. A stranger's files in the folder are none of them."""
    found = []
    for checksum in folder.glob("*.sum"):
        with contextlib.suppress(OSError):
            path, facts = checksum.with_suffix(""), checksum.stat()
            if facts.st_size == len(digest([])) and re.search("[0-9a-f]{32}", path.name):
                found.append((facts.st_mtime, path.stat().st_size, path))
    return sorted(found)


def _build(path: Path, build: Callable[[Path], Path]) -> None:
    prefix = f"{_SCRATCH}{digest([path.name])}-"
    for left in path.parent.glob(f"{prefix}*"):  # by a run that was killed, since the lock is ours
        shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=path.parent, ignore_cleanup_errors=True) as scratch:
        built, checksum = build(Path(scratch)), Path(scratch, ".sum")
        checksum.write_text(digest([built.read_bytes()]))
        built.replace(path)
        checksum.replace(_checksum_of(path))


def _trim(folder: Path, room: float) -> None:
    now, kept = time.time(), entries(folder)
    excess = sum(size for _, size, _ in kept) - room
    for used, size, path in kept:
        if excess > 0 and now - used > _IN_USE:
            with contextlib.suppress(OSError):
                path.unlink()
                excess -= size
                _checksum_of(path).unlink()
                _lock_of(path).unlink()
    for scratch in folder.glob(f"{_SCRATCH}{'[0-9a-f]' * 32}-*"):
        with contextlib.suppress(OSError):
            if now - scratch.stat().st_mtime > _ABANDONED:
                shutil.rmtree(scratch)


def _lock_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.lock")


def _checksum_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.sum")


def _intact(path: Path) -> bool:
    try:
        return _checksum_of(path).read_bytes() == digest([path.read_bytes()]).encode()
    except OSError:
        return False


def is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _replaceable(path: Path) -> bool:
    """Not where a folder or another user's file is in the way."""
    there = [one for one in (path, _checksum_of(path), _lock_of(path)) if os.path.lexists(one)]
    return is_writable(path.parent) and all(os.path.isfile(one) and os.access(one, os.W_OK) for one in there)


@functools.cache
def _private_folder() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="bittrue-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
