"""The channels of NumPy's .npz and of MATLAB's .mat."""

import functools
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bittrue.base.errors import InputError
from bittrue.host.stimuli import units
from bittrue.host.stimuli.files.base import MAX_UNPACKED
from bittrue.host.stimuli.files.channels import Channel
from bittrue.matlab.lexer import MatlabError
from bittrue.matlab.mat_files import read_mat_file
from bittrue.model.ir.ports import Array


def npz_channels(path: Path) -> list[Channel]:
    def load(entry: zipfile.ZipInfo) -> Any:
        if entry.file_size > MAX_UNPACKED:
            raise InputError(f"{path}: {entry.filename!r} unpacks to over {MAX_UNPACKED >> 30} GiB; CSV has no limit")
        with zipfile.ZipFile(path) as archive, archive.open(entry) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    with zipfile.ZipFile(path) as archive:
        entries = archive.infolist()
    return [Channel(entry.filename.removesuffix(".npy"), functools.partial(load, entry)) for entry in entries]


def mat_channels(path: Path) -> list[Channel]:
    """The fields of a struct count too, at any depth, and so do the signals that Simulink logs."""
    try:
        return list(_fields(read_mat_file(path, MAX_UNPACKED, MAX_UNPACKED // 8), ""))
    except MatlabError as error:
        raise InputError(f"{path} {error}") from None


def _fields(struct: Mapping[str, Any], group: str) -> Iterator[Channel]:
    for name, value in struct.items():
        if isinstance(value, dict):
            signals = _signals(value)
            yield from _logged(name, value, signals, group)
            yield from _fields(
                {key: one for key, one in value.items() if key != "signals" or not signals}, f"{group}{name}."
            )
        elif not group or isinstance(value, MatlabError) or (isinstance(value, np.ndarray) and value.size):
            unit = struct.get("time_unit", "") if name == "time" else ""
            yield Channel(name, functools.partial(struct.get, name), group, unit if isinstance(unit, str) else "")


def _signals(struct: Mapping[str, Any]) -> list[dict[str, Any]]:
    signals = struct.get("signals", [])
    return [
        one
        for one in (signals if isinstance(signals, list) else [signals])
        if isinstance(one, dict) and "values" in one
    ]


def _logged(name: str, struct: Mapping[str, Any], signals: list[dict[str, Any]], group: str) -> Iterator[Channel]:
    """A signal goes by its label. If it is the only one it also has its struct's name, and else its place there."""
    time = struct.get("time")
    times = functools.partial(_seconds, struct) if isinstance(time, np.ndarray) and time.size else None
    for k, signal in enumerate(signals):
        label, unit = (text if isinstance(text := signal.get(key), str) else "" for key in ("label", "unit"))
        load = functools.partial(signal.get, "values")
        yield Channel(name if len(signals) == 1 else f"{name}.signals[{k}]", load, group, unit, times)
        if label and (label != name or len(signals) > 1):
            yield Channel(label, load, f"{group}{name}.", unit, times)


def _seconds(struct: Mapping[str, Any]) -> Array:
    return units.conversion(struct.get("time_unit") or "s", "s")(struct["time"].astype(float))
