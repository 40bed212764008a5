"""The variables of a .mat file."""

import io
import struct
import warnings
import zlib
from typing import Any

import numpy as np

from bittrue.matlab.lexer import MatlabError
from bittrue.matlab.values import MAX_ENTRIES, Value

MAX_UNPACKED = 256 * 2**20
_COMPRESSED = 15


def read_mat(data: bytes, most_bytes: int = MAX_UNPACKED, most_entries: int = MAX_ENTRIES) -> dict[str, Value]:
    """An error stands for a value that cannot be read."""
    import scipy.io  # slow to load

    try:
        _check_unpacked_size(data, most_bytes)
        with warnings.catch_warnings(action="ignore"):  # of the objects, which all get one name
            variables = scipy.io.loadmat(io.BytesIO(data))
        names = [name for name in variables if name[:1].isalpha() and name != "None"]
        return {name: _value(variables[name], most_entries) for name in names}
    except (MatlabError, MemoryError):
        raise
    except NotImplementedError:
        raise MatlabError("is in MATLAB's format 7.3; save it again with save(..., '-v7')") from None
    except Exception as error:  # SciPy raises many kinds for a damaged file
        raise MatlabError(f"is not a readable MATLAB file: {error}") from None


def _check_unpacked_size(data: bytes, most_bytes: int) -> None:
    if data[124:128] not in (b"\0\1IM", b"\1\0MI"):
        return
    order, position, left = "<" if data[126:128] == b"IM" else ">", 128, most_bytes
    while position + 8 <= len(data):
        kind, size = struct.unpack_from(f"{order}II", data, position)
        if kind == _COMPRESSED:
            left -= len(zlib.decompressobj().decompress(data[position + 8 : position + 8 + size], left + 1))
            if left < 0:
                raise MatlabError(f"unpacks to over {most_bytes >> 20} MB")
        position += 8 + size


def _value(stored: Any, most: int) -> Value:
    if np.prod(np.shape(stored), dtype=float) > most:
        return MatlabError(f"it has over {most:,} entries")
    array = stored.toarray() if hasattr(stored, "toarray") else stored
    if type(array) is not np.ndarray:
        return MatlabError("it is a MATLAB object, which only MATLAB can read")
    if array.dtype.names:
        structs = [{name: _value(one[name], most) for name in array.dtype.names} for one in array.ravel("F")]
        return structs[0] if len(structs) == 1 else structs
    if array.dtype.kind == "U":
        return "\n".join(array.ravel())
    if array.dtype == object:
        return [_value(entry, most) for entry in array.ravel("F")]
    return np.atleast_2d(array.astype(complex if array.dtype.kind == "c" else float, copy=False))
