"""Signals to and from pandas and xarray, which are imported only to make their objects."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bittrue.base.errors import InputError
from bittrue.base.extras import import_extra
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import Array, Port, element_names

Signals = dict[str, NDArray[Any]]
_ELEMENT = re.compile(r"(.+?)((?:\[[0-9]+\])+)")


def is_frame(given: object) -> bool:
    """A DataFrame or a Dataset."""
    return any(cls.__name__ in ("DataFrame", "Dataset") for cls in type(given).__mro__) and hasattr(given, "attrs")


def to_pandas(signals: Mapping[str, NDArray[Any]], ports: Sequence[Port]) -> Any:
    pandas = import_extra("pandas", "a trace is to become a DataFrame")
    columns = {}
    for port in ports:
        values = _plain(signals[port.name]).reshape(-1, port.size)
        for name, column in zip(port.columns, values.T, strict=True):
            members = [member for member, _ in port.type.members]
            columns[name] = pandas.Categorical(column, members) if members else column
    frame = pandas.DataFrame(columns).set_index("t")
    frame.attrs["units"] = {port.name: port.unit for port in ports if port.unit}
    return frame


def to_xarray(signals: Mapping[str, NDArray[Any]], ports: Sequence[Port]) -> Any:
    xarray = import_extra("xarray", "a trace is to become a Dataset")
    variables = {}
    for port in ports:
        dimensions = ("t", *(f"{port.name}_{axis}" for axis in range(len(port.shape))))
        unit = "s" if port.name == "t" else port.unit
        variables[port.name] = dimensions, _plain(signals[port.name]), {"units": unit} if unit else {}
    return xarray.Dataset(variables)


def signals_of(frame: Any) -> tuple[Signals, dict[str, str]]:
    """The arrays, each with its samples first, and their units. An index that is no row count is among them."""
    if hasattr(frame, "variables"):
        time = next((name for name in ("t", "time") if name in frame.dims), None)
        variables = (frame.transpose(time, ...) if time else frame).variables
        units = {str(name): str(one.attrs["units"]) for name, one in variables.items() if "units" in one.attrs}
        return {str(name): _plain(one.values) for name, one in variables.items()}, units
    signals, index = {str(name): _plain(column.to_numpy()) for name, column in frame.items()}, frame.index
    if index.dtype.kind in "fmM" or (index.name and index.dtype.kind in "iu"):
        signals = {str(index.name or "t"): _plain(index.to_numpy()), **signals}
    return _with_arrays(signals), dict(frame.attrs.get("units", {}))


def with_seconds(signals: Signals, units: Mapping[str, str]) -> Signals:
    """With any times as `t`, in seconds. Dates count from the first."""
    name = next((name for name in ("t", "time") if name in signals), None)
    if name is None:
        return signals
    times = signals[name] - signals[name][:1] if signals[name].dtype.kind == "M" else signals[name]
    if times.dtype.kind != "m" and units.get(name, "s") != "s":
        raise InputError(f"the times are in {units[name]}; give them in seconds")
    others = {key: values for key, values in signals.items() if key != name}
    return {"t": times / np.timedelta64(1, "s") if times.dtype.kind == "m" else times, **others}


def as_samples(frame: Any) -> tuple[float, int, list[Port], Array]:
    """The period, the number of the first sample, the ports and the rows of cells."""
    given, units = signals_of(frame)
    signals = with_seconds(given, units)
    times = signals.pop("t", np.empty(0))
    if len(times) < 2 or times.dtype.kind not in "fiu" or not times[-1] > times[0]:
        raise InputError("a trace needs two or more rising times, as the index or under the name t or time")
    dt = float(times[1] if times[0] == 0 else f"{(times[-1] - times[0]) / (len(times) - 1):.12g}")
    first = round(times[0] / dt) if dt > 0 else 0
    if not (abs(times - (first + np.arange(len(times))) * dt) <= 1e-3 * dt).all():
        raise InputError("a trace has times at whole multiples of one step, and these are not; resample them first")
    ports, columns = [], [np.empty((len(times), 0))]
    for name, values in signals.items():
        kind, type_ = values.dtype.kind, Type.FLOAT
        if kind not in "fiubU" or values.shape[:1] != times.shape:
            raise InputError(f"{name} must have numbers or names of modes, with one entry for each time")
        if kind == "U":
            names, numbers = np.unique(values, return_inverse=True)
            type_, values = (
                Type.mode(name, zip(names.tolist(), range(len(names)), strict=True)),
                numbers.reshape(values.shape),
            )
        elif kind != "f":
            type_ = Type.BOOL if kind == "b" else Type.word(8 * values.itemsize, kind == "i")
        ports.append(Port(name, values.shape[1:], type_, unit=units.get(name, "")))
        columns.append(ports[-1].cells(np.ascontiguousarray(values)).reshape(len(times), -1))
    return dt, first, ports, np.hstack(columns)


def _plain(values: NDArray[Any]) -> NDArray[Any]:
    """Names of modes as text, and dates with a time zone as dates."""
    if values.dtype != object or not values.size:
        return values
    if hasattr(values.flat[0], "to_datetime64"):
        return np.array([one.to_datetime64() for one in values])
    return values.astype(str) if isinstance(values.flat[0], str) else values


def _with_arrays(columns: Signals) -> Signals:
    """Columns y[0], y[1] and so on become the array y."""
    shapes: dict[str, tuple[int, ...]] = {}
    for match in filter(None, map(_ELEMENT.fullmatch, columns)):
        shapes[match[1]] = max(shapes.get(match[1], ()), tuple(int(k) + 1 for k in re.findall("[0-9]+", match[2])))
    for name, shape in shapes.items():
        elements = element_names(name, shape) if np.prod(shape, dtype=float) <= len(columns) else []
        if elements and name not in columns and columns.keys() >= set(elements):
            columns[name] = np.stack([columns.pop(element) for element in elements], axis=1).reshape(-1, *shape)
    return columns
