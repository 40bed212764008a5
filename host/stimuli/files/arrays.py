"""A stimulus in named arrays: NumPy's .npz, or MATLAB's .mat."""

import contextlib
import dataclasses
import functools
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bittrue.base import files
from bittrue.base.errors import InputError
from bittrue.base.spool import Rows
from bittrue.host.stimuli.files.base import MAX_UNPACKED, StimulusFile
from bittrue.host.stimuli.files.headings import Headings
from bittrue.matlab.lexer import MatlabError
from bittrue.matlab.mat_files import read_mat
from bittrue.model.ir.ports import Array, Port

Loaders = dict[str, Callable[[], Any]]


class ArrayFile(StimulusFile):
    def __init__(self, path: Path, input_names: Collection[str]) -> None:
        self._path = path
        with self._reading():
            found = _npz_arrays(path) if path.suffix.lower() == ".npz" else _mat_variables(path, input_names)
        if not found:
            raise InputError(f"{path} is empty")
        self._loaders = list(found.values())
        super().__init__(str(path), Headings(str(path), list(found), input_names, "array"))

    def values(self, names: Mapping[Port, Sequence[str]]) -> dict[Port, Rows]:
        return {port: self._joined(port, own) if own[1:] else self._whole(port, own[0]) for port, own in names.items()}

    def _whole(self, port: Port, name: str) -> Array:
        k = self.headings.find(name, port)
        convert = self._conversion(self.headings.texts[k], self.headings.units[k], port)
        return convert(self._by_sample(self._numbers(k), port, self.headings.texts[k]))

    def _joined(self, port: Port, names: Sequence[str]) -> Array:
        elements = [self._whole(dataclasses.replace(port, shape=()), name) for name in names]
        if len({len(element) for element in elements if element.ndim == 2}) > 1:
            raise InputError(f"{self.name}: the arrays {', '.join(names)} differ in length")
        return np.concatenate(np.broadcast_arrays(*elements), axis=-1)

    def place(self, sample: int, heading: str) -> str:
        return f"{self.name}, array {heading!r}, entry {sample}"

    def _time_values(self, column: int) -> Array:
        values = self._numbers(column)
        if not values.size or values.size not in (*values.shape, 1):
            raise InputError(f"{self.name}: the times {self.headings.texts[column]!r} have shape {values.shape}")
        self.steps = values.size
        return values.ravel()

    def _numbers(self, k: int) -> Array:
        with self._reading():
            values = self._loaders[k]()
        if isinstance(values, MatlabError):
            raise InputError(f"{self.name}: {self.headings.texts[k]!r} cannot be read: {values}")
        if not isinstance(values, np.ndarray) or values.dtype.kind not in "fiub":
            raise InputError(f"{self.name}: {self.headings.texts[k]!r} is not an array of real numbers")
        return values.astype(np.float64)

    def _by_sample(self, values: Array, port: Port, heading: str) -> Array:
        """Samples come first, or else last, as Simulink logs a matrix. Lengths of 1 do not count."""
        own, given = (tuple(n for n in shape if n != 1) for shape in (port.shape, values.shape))
        one_sample = values.shape == (1, *port.shape) and self._path.suffix.lower() == ".npz"
        if given in ((), own) and not one_sample:
            return np.broadcast_to(values.ravel(), port.size)
        if one_sample or (given[1:] == own and (given[:-1] != own or self.steps in (None, given[0]))):
            return values.reshape(-1, port.size)
        if given[:-1] == own:
            return values.reshape(port.size, -1).T
        wanted = ", ".join(map(str, ("samples", *port.shape)))
        raise InputError(f"{self.name}: {heading!r} has shape {values.shape}, and the input needs ({wanted})")

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:  # NumPy raises many kinds for a damaged file
            if isinstance(error, OSError) and error.strerror:
                raise InputError(f"cannot read {self._path}: {error.strerror}") from None
            raise InputError(f"{self._path} is not a readable {self._path.suffix} file: {error}") from None


def _npz_arrays(path: Path) -> Loaders:
    def load(entry: zipfile.ZipInfo) -> Any:
        if entry.file_size > MAX_UNPACKED:
            raise InputError(f"{path}: {entry.filename!r} unpacks to over {MAX_UNPACKED >> 30} GiB; CSV has no limit")
        with zipfile.ZipFile(path) as archive, archive.open(entry) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    with zipfile.ZipFile(path) as archive:
        return {entry.filename.removesuffix(".npy"): functools.partial(load, entry) for entry in archive.infolist()}


def _mat_variables(path: Path, input_names: Collection[str]) -> Loaders:
    """The fields of a struct count too, and so do the labelled signals of Simulink's structure with time."""
    try:
        variables = read_mat(files.read_bytes(path), MAX_UNPACKED, MAX_UNPACKED // 8)
    except MatlabError as error:
        raise InputError(f"{path} {error}") from None
    fields: dict[str, Any] = {}
    for name, struct in variables.items():
        for field, value in _fields(name, struct, input_names) if isinstance(struct, dict) else ():
            fields[field] = MatlabError("it is in several structs; save only one of them") if field in fields else value
    found = fields | {name: value for name, value in variables.items() if not isinstance(value, dict)}
    return {name: functools.partial(found.get, name) for name in found}


def _fields(name: str, struct: dict[str, Any], input_names: Collection[str]) -> Iterator[tuple[str, Array]]:
    signals = struct.pop("signals", [])
    for signal in signals if isinstance(signals, list) else [signals]:
        if isinstance(signal, dict) and "values" in signal:
            label = signal.get("label")
            struct[label if label and isinstance(label, str) and name not in input_names else name] = signal["values"]
    return ((field, value) for field, value in struct.items() if isinstance(value, np.ndarray) and value.size)
