"""Opens a stimulus file of any kind."""

import os
from collections.abc import Collection
from pathlib import Path

from bittrue.base.errors import InputError
from bittrue.host.stimuli.files.arrays import ArrayFile
from bittrue.host.stimuli.files.base import StimulusFile
from bittrue.host.stimuli.files.grids import sheet_grids, text_grids
from bittrue.host.stimuli.files.table import open_table

_WORKBOOKS = (".xlsx", ".xlsm")
_OTHERS = (".xls", ".xlsb", ".ods", ".numbers", ".npy", ".parquet", ".h5", ".json", ".tdms", ".mf4")


def file_and_sheet(given: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """A sheet is named as in `book.xlsx:Run 2`."""
    book, _, sheet = os.fspath(given).rpartition(":")
    return (
        (Path(book), sheet) if book.lower().endswith(_WORKBOOKS) and not os.path.exists(given) else (Path(given), None)
    )


def open_stimulus(given: str | os.PathLike[str], input_names: Collection[str]) -> StimulusFile:
    path, sheet = file_and_sheet(given)
    suffix = path.suffix.lower()
    if suffix in _OTHERS:
        raise InputError(f"{path}: bittrue reads no {suffix} stimulus; save it as CSV, .xlsx, .npz or .mat")
    if suffix in (".npz", ".mat"):
        return ArrayFile(path, input_names)
    return open_table(str(path), sheet_grids(path, sheet) if suffix in _WORKBOOKS else text_grids(path), input_names)
