"""A sweep's record on disk: a line of JSON that says which sweep it is, and then one for each finished case."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from bittrue.base import files
from bittrue.base.errors import InputError
from bittrue.base.version import bittrue_version

JOURNAL, JOURNAL_VERSION = "journal.jsonl", 1
_KIND = "bittrue sweep"


class Journal:
    def __init__(self, folder: Path) -> None:
        self._path = folder / JOURNAL
        self.header: dict[str, Any] | None = None
        self.outcomes: dict[int, dict[str, Any]] = {}
        self._torn = False  # the last line has no end
        if self._path.exists():
            self._read()

    def check_is_for(self, sweep: Mapping[str, Any]) -> None:
        assert self.header
        before = self.header["sweep"]
        differences = [f"its {key}" for key in sweep if key in before and before[key] != sweep[key]]
        differences = differences or [
            path for path, sha in self.header["sha256"].items() if files.sha256_of(path) != sha
        ]
        if differences:
            raise self.holds_another(" and ".join(differences[:3]))

    def holds_another(self, difference: str) -> InputError:
        folder = self._path.parent
        return InputError(
            f"{folder} holds another sweep, which differs in {difference}; use another folder, or delete this one"
        )

    def finished(self, *, retry: bool) -> dict[int, str | None]:
        """The cases that need not run, each with the digest of what it ran. Another release judged by other rules."""
        return {
            number: outcome.get("digest")
            for number, outcome in self.outcomes.items()
            if outcome.get("release") == bittrue_version() and ("exact" in outcome or not retry)
        }

    def begin(self, header: Mapping[str, Any]) -> None:
        self.header = {"kind": _KIND, "version": JOURNAL_VERSION, **header}
        files.write_bytes(self._path, _line(self.header))

    def add(self, number: int, outcome: dict[str, Any]) -> None:
        """On the disk when this returns."""
        try:
            with self._path.open("ab") as file:
                file.write(b"\n" * self._torn + _line({"case": number, "release": bittrue_version(), **outcome}))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise files.cannot_write(self._path, error) from None
        self._torn = False
        self.outcomes[number] = outcome

    def _read(self) -> None:
        data = files.read_bytes(self._path)
        header, *records = map(_record, data.split(b"\n"))
        if header.get("kind") != _KIND:
            raise files.not_ours(self._path)
        if header.get("version") != JOURNAL_VERSION:
            raise InputError(
                f"{self._path} has version {header.get('version')}, and this bittrue reads {JOURNAL_VERSION}"
            )
        self.header, self._torn = header, not data.endswith(b"\n")
        self.outcomes = {record.pop("case"): record for record in records if "case" in record}


def _line(record: Mapping[str, Any]) -> bytes:
    return json.dumps(record).encode() + b"\n"


def _record(line: bytes) -> dict[str, Any]:
    """Empty for a line that a kill cut short. Its case counts as not run."""
    with contextlib.suppress(ValueError):
        if isinstance(record := json.loads(line), dict):
            return record
    return {}


@contextlib.contextmanager
def opened(folder: Path) -> Iterator[Journal]:
    """For one sweep at a time. A folder that was made for it goes again if nothing was begun."""
    made = not folder.exists()
    files.check_writable(folder, folder=True)
    lock = filelock.FileLock(folder / f"{JOURNAL}.lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"another sweep is running in {folder}") from None
    except OSError as error:
        raise files.cannot_write(folder, error) from None
    try:
        yield Journal(folder)
    finally:
        lock.release()
        if not (folder / JOURNAL).exists():
            with contextlib.suppress(OSError):
                Path(lock.lock_file).unlink(missing_ok=True)
                if made:
                    folder.rmdir()
