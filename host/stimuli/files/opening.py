"""Opens a stimulus file of any kind."""

import os
from collections.abc import Callable
from pathlib import Path

from bittrue.base.errors import InputError
from bittrue.host.stimuli.files.arrays import mat_channels, npz_channels
from bittrue.host.stimuli.files.base import StimulusFile, reading
from bittrue.host.stimuli.files.channels import Channel, ChannelFile
from bittrue.host.stimuli.files.grids import sheet_grids, text_grids
from bittrue.host.stimuli.files.headings import Wanted
from bittrue.host.stimuli.files.layout import find_layout
from bittrue.host.stimuli.files.recordings import mdf_channels, tdms_channels, wav_channels
from bittrue.host.stimuli.files.table import TableFile

_WORKBOOKS = (".xlsx", ".xlsm")
_OTHERS = (".xls", ".xlsb", ".ods", ".numbers", ".npy", ".parquet", ".h5", ".json")


def file_and_sheet(given: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """A sheet is named as in `book.xlsx:Run 2`."""
    book, _, sheet = os.fspath(given).rpartition(":")
    return (
        (Path(book), sheet) if book.lower().endswith(_WORKBOOKS) and not os.path.exists(given) else (Path(given), None)
    )


def open_stimulus(given: str | os.PathLike[str], wanted: Wanted) -> StimulusFile:
    path, sheet = file_and_sheet(given)
    suffix = path.suffix.lower()
    binary: dict[str, Callable[[Path], list[Channel]]] = {
        ".npz": npz_channels,
        ".mat": mat_channels,
        ".wav": lambda path: wav_channels(path, wanted.columns),
        ".tdms": tdms_channels,
        ".mf4": mdf_channels,
        ".mdf": mdf_channels,
    }
    if suffix in _OTHERS:
        raise InputError(f"{path}: bittrue reads no {suffix} stimulus; save it as CSV, .xlsx, {', '.join(binary)}")
    if suffix in binary:
        with reading(path):
            channels = binary[suffix](path)
        return ChannelFile(path, channels, wanted)
    grids = sheet_grids(path, sheet) if suffix in _WORKBOOKS else text_grids(path)
    return TableFile(find_layout(str(path), grids, wanted), wanted)
