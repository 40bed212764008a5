"""Applies an operation on elements to whole arrays of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bittrue.base.errors import BlockError
from bittrue.model.ir.ops import Type
from bittrue.model.signals import bits, scalars
from bittrue.model.signals.limits import check_shape

ADDED_CONDITIONS = "NumPy's sum of two arrays of conditions is their `or`; write | for that, or .astype(int) to count"


def broadcast(operation: Callable[..., scalars.Element], operands: list[Any]) -> NDArray[Any]:
    """At least one operand is an array."""
    arrays = [np.asarray(operand, dtype=object) for operand in operands]
    try:
        together = np.broadcast(*arrays)
    except ValueError:
        raise BlockError(f"shapes {' and '.join(str(a.shape) for a in arrays)} do not broadcast together") from None
    check_shape(together.shape)
    if operation in (scalars.add, scalars.multiply) and all(map(_holds_conditions, arrays)):
        if operation is scalars.add:
            raise BlockError(ADDED_CONDITIONS)
        operation = bits.both
    result = np.fromiter([operation(*elements) for elements in together], dtype=object).reshape(together.shape)
    if result.ndim < 2 or not result.size or all(array.flags.c_contiguous for array in arrays):
        return result
    # NumPy lays a result out as its operands are, and that decides whether ravel() gives a view or a copy.
    laid_out: NDArray[Any] = np.nditer([*arrays, None], ["refs_ok"], op_dtypes=object).operands[-1]  # type: ignore[arg-type]
    laid_out[...] = result
    return laid_out


def _holds_conditions(array: NDArray[Any]) -> bool:
    return scalars.common_type(array.flat[:1]) is Type.BOOL
