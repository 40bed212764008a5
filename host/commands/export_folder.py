"""Writes an export whole or not at all, and over nothing but the same block's last export as it was written."""

import contextlib
import dataclasses
import hashlib
import itertools
import json
import re
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from bittrue.base import files
from bittrue.base.errors import InputError
from bittrue.base.formatting import to_json
from bittrue.codegen.printing.printer import MARK, one_line
from bittrue.host.commands.export_origin import Origin

RECORD = ".bittrue-export.json"
_RECORD_VERSION = 1
_MARKED_BYTES = 140  # at the start of a text, and at the end of an archive


class ExportFile(NamedTuple):
    target: str
    data: bytes


class _Entry(NamedTuple):
    """What the record says of a file."""

    sha256: str
    target: str
    origin: Origin


def write_export(folder: Path, made: Mapping[str, ExportFile], origin: Origin) -> list[str]:
    """Returns its notes for the user."""
    record = {name: entry for name, entry in _read_record(folder / RECORD).items() if (folder / name).is_file()}
    changes: dict[Path, bytes | None] = {}
    backups = []
    for name, (_, data) in made.items():
        if (path := folder / name).exists():
            if not path.is_file():
                raise files.not_ours(path)
            if _digest(old := files.read_bytes(path)) != _digest(data):
                _check_replaceable(path, old, record.get(name), origin)
                if name not in record:
                    backups.append(_free_backup(path))
                    changes[backups[-1]] = old
        changes[path] = data
    targets = {file.target for file in made.values()}
    for name, entry in list(record.items()):
        left_over = name not in made and entry.target in targets and entry.origin.is_replaced_by(origin, folder)
        if left_over and _digest(files.read_bytes(folder / name)) == entry.sha256:
            changes[folder / name] = None
            del record[name]
    record |= {name: _Entry(_digest(data), target, origin) for name, (target, data) in made.items()}
    entries = {name: {**one._asdict(), "origin": dataclasses.asdict(one.origin)} for name, one in record.items()}
    changes[folder / RECORD] = f"{to_json({'version': _RECORD_VERSION, 'files': entries})}\n".encode()
    _apply(changes)
    if not backups:
        return []
    kept = ", ".join(path.name for path in backups)
    return [f"{folder} has no record of whether its earlier export was edited, so those files are kept as {kept}"]


def _digest(data: bytes) -> str:
    """Git may change line ends, which is no edit."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()


def _read_record(path: Path) -> dict[str, _Entry]:
    if not path.exists():
        return {}
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
        if (facts := json.loads(files.read_bytes(path)))["version"] == _RECORD_VERSION:
            entries = ((name, one) for name, one in facts["files"].items() if Path(name).name == name)
            return {name: _Entry(one["sha256"], one["target"], Origin(**one["origin"])) for name, one in entries}
    raise InputError(f"{path} is damaged, or is from a later bittrue; delete it, or use another folder")


def _check_replaceable(path: Path, old: bytes, entry: _Entry | None, origin: Origin) -> None:
    """A file with our mark and no entry is from release 0.1, or was copied without the record."""
    if entry:
        if _digest(old) != entry.sha256:
            raise InputError(
                f"{path} exists, and bittrue did not write it as it is now, so it may hold edits; "
                "move or delete it, or use another folder"
            )
        other = None if entry.origin.is_replaced_by(origin, path.parent) else str(entry.origin)
    elif MARK.encode() in (old[-_MARKED_BYTES:] if path.suffix == ".fmu" else old[:_MARKED_BYTES]):
        named = re.search(r" from the block (.*)\. Change the block", old[:1000].decode(errors="replace"))
        other = named[1] if named and named[1] != one_line(origin.name) else None
    else:
        raise files.not_ours(path)
    if other:
        raise InputError(
            f"{path} is the export of another block, {other}; give this one its own --name (name= in Python), "
            "use another folder, or delete that export"
        )


def _free_backup(path: Path) -> Path:
    names = itertools.chain([f"{path.name}.bak"], (f"{path.name}.{k}.bak" for k in itertools.count(2)))
    return next(backup for backup in map(path.with_name, names) if not backup.exists())


def _apply(changes: Mapping[Path, bytes | None]) -> None:
    """None deletes. All is written under other names first, and the renaming is undone if it stops half way."""
    token = secrets.token_hex(4)
    drafts: dict[Path, Path] = {}
    set_aside: list[Path] = []
    try:
        with contextlib.ExitStack() as undo:
            for number, (path, data) in enumerate(changes.items()):
                path = path if data is None else path.resolve()  # a link stays a link
                drafts[path] = draft = path.with_name(f".bittrue-{token}-{number}.tmp")
                undo.callback(draft.unlink, missing_ok=True)
                if data is not None:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    draft.write_bytes(data)
            for path, draft in drafts.items():
                if path.exists():
                    set_aside.append(old := draft.with_suffix(".old"))
                    undo.callback(_restore, old, path)
                    path.replace(old)
                else:
                    undo.callback(path.unlink, missing_ok=True)
                if draft.exists():
                    draft.replace(path)
            undo.pop_all()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; nothing was changed") from None
    for old in set_aside:
        with contextlib.suppress(OSError):  # Windows keeps a file that is open or read-only
            old.unlink()


def _restore(old: Path, path: Path) -> None:
    if old.exists():
        old.replace(path)
