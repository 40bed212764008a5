"""Traces and waves have no room for a mark, so the cache remembers which ones are ours to replace."""

import contextlib
import itertools
from pathlib import Path

from bittrue.base import cache, files
from bittrue.base.errors import InputError

_ROWS_READ = 1000


def remember(path: Path) -> None:
    def make(folder: Path) -> Path:
        (note := folder / "note").touch()
        return note

    if name := _entry(path):
        cache.cached(name, make)


def check_replaceable(path: Path, header: str | None = None) -> None:
    """A file that the cache has forgotten is still ours if it is a trace in our very spelling, with this `header`."""
    if not path.is_file() or not path.stat().st_size or (cache.cache_folder() / str(_entry(path))).exists():
        return
    if header is None or not _is_trace(path, header):
        raise InputError(f"{path} exists, and is not as bittrue wrote it; move it, or name another file")


def _entry(path: Path) -> str | None:
    digest = files.sha256_of(path)
    return digest and f"written-{digest}"


def _is_trace(path: Path, header: str) -> bool:
    with contextlib.suppress(OSError, ValueError), path.open(encoding="utf-8", newline="") as file:
        starts_alike = file.readline().startswith(header)
        rows = [line.removesuffix("\n").split(",") for line in itertools.islice(file, _ROWS_READ)]
        dt = float(rows[1][0]) if len(rows) > 1 else 0.0
        return starts_alike and all(
            row[0] == repr(k * dt) and all(cell == repr(float(cell)) or cell == repr(int(cell)) for cell in row)
            for k, row in enumerate(rows)
        )
    return False
