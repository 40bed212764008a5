"""The samples that a page plots.

A long run is cut into buckets. Each keeps its least and greatest value on every leg, with their neighbours, its
extreme errors, and its first sample with each flag. So every point is a true sample, and no spike is lost.
"""

import base64
import dataclasses
import enum
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bittrue.base.spool import Rows, chunk_rows, stretches
from bittrue.host.checks.tolerance import Band, distance
from bittrue.host.legs.model_legs import MODEL, REFERENCE
from bittrue.host.reports.page.guides import guides
from bittrue.host.reports.plot_data import PlotData
from bittrue.host.results.result import Result
from bittrue.host.setup.options import Tolerance
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.ports import Array, Flags, Port, spans
from bittrue.model.ir.rows import as_doubles

MOST_ELEMENTS = 64  # of one port
_FEWEST_BUCKETS, _MOST_BUCKETS = 200, 4000
_POINTS_A_BUCKET = 10  # about
_AROUND_AN_EVENT = 100  # samples on each side, all of which are kept
_MOST_EVENTS = 16


class Flag(enum.IntEnum):
    SATURATED = 1
    MISMATCH = 2
    NOT_FINITE = 4
    INACCURATE = 8


@dataclasses.dataclass
class _Signal:
    """A port's plotted elements, and the samples kept of each."""

    port: Port
    role: str
    elements: list[int]
    first_column: int
    kept: list[list[tuple[NDArray[Any], ...]]] = dataclasses.field(default_factory=list)

    def of(self, rows: NDArray[Any]) -> NDArray[Any]:
        return rows[:, self.first_column + np.array(self.elements)]


class Curves:
    """`budget` is about how many points the page may hold."""

    def __init__(self, report: Result, plot_data: PlotData, budget: int) -> None:
        self._report, self._plot_data = report, plot_data
        band = Band(plot_data.outputs, plot_data.legs[REFERENCE], Tolerance(report.atol, report.rtol))
        self._band, self._inaccurate = band, {c.leg for c in report.comparisons if c.first_inaccurate}
        self._differing = {c.leg for c in report.comparisons if c.differing}
        self._arrays: dict[bytes, int] = {}
        mismatches = [m for c in report.comparisons for m in (c.first_mismatch, c.first_inaccurate) if m]
        self._troubled = {mismatch.element for mismatch in mismatches}
        events = {*(m.sample for m in mismatches), *(p.first_sample for p in report.out_of_range)}
        events |= {one.first_failure for one in report.requirements if one.first_failure is not None}
        self._events = np.array(sorted(events | {cause.sample for cause in report.causes})[:_MOST_EVENTS], np.int64)
        watched = list(self._signals((*plot_data.outputs, *plot_data.probes), plot_data.model, self._role))
        self._watched, self._inputs = watched, list(self._signals(plot_data.inputs, plot_data.given, lambda _: "input"))
        elements = sum(len(signal.elements) for signal in (*watched, *self._inputs))
        buckets = min(max(budget // (_POINTS_A_BUCKET * elements), _FEWEST_BUCKETS), _MOST_BUCKETS)
        size = math.ceil(report.steps / buckets)
        self.bucket = size if size > _POINTS_A_BUCKET and report.steps * elements > budget else 1

    def data(self) -> dict[str, Any]:
        plot_data, steps = self._plot_data, self._report.steps
        width = sum(signal.port.size for signal in (*self._watched, *self._inputs))
        length = self.bucket * max(chunk_rows(width) // self.bucket, 1)
        for start in range(0, steps, length):
            rows = slice(start, min(start + length, steps))
            given, model = plot_data.given[rows], plot_data.model[rows]
            legs = {name: values[rows] for name, values in plot_data.legs.items()}
            outside = [self._band.judged(plot_data.legs[name], rows)[1] for name in self._inaccurate if len(legs[name])]
            for signal in (*self._watched, *self._inputs):
                own = signal.of(given if signal.role == "input" else model)
                answers = {name: signal.of(values) for name, values in legs.items()} if signal.role == "output" else {}
                self._keep(signal, start, own, answers, [signal.of(one) for one in outside] if answers else [])
        ports = [self._plot(signal) for signal in (*self._watched, *self._inputs)]
        drawn = [
            one._asdict() | {"at": self._number(one.at), "curves": list(map(self._number, one.curves))}
            for one in guides(self._report, plot_data)
        ]
        return {
            "steps": steps,
            "dt": self._report.dt,
            "bucket": self.bucket,
            "atol": None if self._report.rtol or self._report.atol == math.inf else self._report.atol,
            "flags": {flag.name.lower(): flag.value for flag in Flag},
            "ports": ports,
            "guides": drawn,
            "arrays": [base64.b64encode(data).decode() for data in self._arrays],
        }

    def _role(self, port: Port) -> str:
        return "probe" if port in self._plot_data.probes else "output"

    def _signals(self, ports: Sequence[Port], values: Rows, role: Callable[[Port], str]) -> Iterator[_Signal]:
        """Of a large array, the elements in trouble, and then those that move most. No tunable at its default."""
        width = sum(port.size for port in ports)
        low, high = np.full(width, np.inf), np.full(width, -np.inf)
        for rows in stretches(len(values) if any(p.size > MOST_ELEMENTS or p.tunable for p in ports) else 0, width):
            chunk = np.nan_to_num(as_doubles(ports, values[rows]), nan=np.inf, posinf=np.inf, neginf=-np.inf)
            low, high = np.minimum(low, chunk.min(axis=0)), np.maximum(high, chunk.max(axis=0))
        swings = np.nan_to_num(distance(high, low))
        for port, columns in spans(ports):
            if port.default and (low[columns] == port.default).all() and (high[columns] == port.default).all():
                continue
            ranks = [
                (name not in self._troubled, -swing) for name, swing in zip(port.columns, swings[columns], strict=True)
            ]
            elements = sorted(sorted(range(port.size), key=ranks.__getitem__)[:MOST_ELEMENTS])
            yield _Signal(port, role(port), elements, columns.start, [[] for _ in elements])

    def _keep(
        self, signal: _Signal, start: int, own: Array, legs: Mapping[str, Array], outside: Sequence[Flags]
    ) -> None:
        """`own` is the model's or the stimulus's. A leg may have fewer samples."""
        flags = self._flags(signal, own, legs, outside)
        if signal.port.wide:  # the flags have told what the nearest doubles cannot
            own = signal.port.values(own).astype(np.float64)
            legs = {name: signal.port.values(values).astype(np.float64) for name, values in legs.items()}
        keep = np.full(own.shape, self.bucket == 1)
        if self.bucket > 1:
            distinct = list({values.tobytes(): values for values in (own, *legs.values()) if len(values)}.values())
            for values in distinct:
                self._mark(keep, values, np.isfinite(values))
                keep[[0, len(values) - 1]] = True
            for flag in Flag:
                if (raised := flags & flag != 0).any():
                    self._mark(keep, raised.astype(np.float64), raised)
            extremes = keep.copy()
            keep[1:] |= extremes[:-1]
            keep[:-1] |= extremes[1:]
            for values in distinct if legs else ():
                with np.errstate(invalid="ignore", over="ignore"):
                    errors = values - legs[REFERENCE][: len(values)]
                self._mark(keep, errors, np.isfinite(errors) & (errors != 0))
            samples = np.arange(start, start + len(own))
            keep[(np.abs(samples[:, None] - self._events) <= _AROUND_AN_EVENT).any(axis=1)] = True
        for k, kept in enumerate(signal.kept):
            rows = np.flatnonzero(keep[:, k])
            columns = [BINARY64.to_words(one[rows[rows < len(one)], k]).astype("<u8") for one in (own, *legs.values())]
            kept.append(((start + rows).astype("<u4"), flags[rows, k], *columns))

    def _mark(self, keep: Flags, values: Array, counts: Flags) -> None:
        """The least and the greatest in each bucket, among the values that count."""
        padding = (0, -len(values) % self.bucket), (0, 0)
        for sign in (1.0, -1.0):
            padded = np.pad(np.where(counts, sign * values, -np.inf), padding, constant_values=-np.inf)
            buckets = padded.reshape(-1, self.bucket, values.shape[1])
            numbers, columns = np.nonzero(buckets.max(axis=1) > -np.inf)
            keep[numbers * self.bucket + buckets.argmax(axis=1)[numbers, columns], columns] = True

    def _flags(
        self, signal: _Signal, own: Array, legs: Mapping[str, Array], outside: Sequence[Flags]
    ) -> NDArray[np.uint8]:
        plot_data, port = self._plot_data, signal.port
        flags = np.zeros(own.shape, np.uint8)

        def flag(which: Flag, where: Flags) -> None:
            flags[: len(where)][where] |= np.uint8(which)

        def words(cells: Array) -> NDArray[Any]:
            return port.values(cells) if port.wide else BINARY64.to_words(cells)

        flag(Flag.NOT_FINITE, ~np.isfinite(own) & port.real)
        converted = own
        if plot_data.through_ports and signal.role != "probe":
            encoded = port.encode(own, plot_data.fmt)
            converted = port.decode(encoded.words, plot_data.fmt, into=BINARY64)
            flag(Flag.SATURATED, encoded.saturated)
        for name, values in legs.items():
            expected = converted if name in plot_data.hardware else own
            flag(Flag.NOT_FINITE, ~np.isfinite(values) & port.real)
            if name != REFERENCE or name in self._differing:  # its inputs are not rounded, as the model's may be
                flag(Flag.MISMATCH, words(values) != words(expected[: len(values)]))
        for where in outside:
            flag(Flag.INACCURATE, where)
        return flags

    def _plot(self, signal: _Signal) -> dict[str, Any]:
        port, names = signal.port, list(self._plot_data.legs) if signal.role == "output" else []
        joined = [[np.concatenate(parts) for parts in zip(*kept, strict=True)] for kept in signal.kept]
        raised = [int(np.bitwise_or.reduce(flags)) for _, flags, *_ in joined]
        sources = list(enumerate(names, start=3))
        if not names or any(flags & Flag.MISMATCH for flags in raised):
            sources.append((2, MODEL if signal.role != "input" else "stimulus"))
        curves: dict[tuple[int, ...], list[str]] = {}  # legs that would hide each other share one
        for position, name in sources:
            curves.setdefault(tuple(self._number(one[position]) for one in joined), []).append(name)
        fixed = port.fixed if self._plot_data.through_ports else None
        columns = port.columns
        return {
            "name": port.name,
            "role": signal.role,
            "unit": port.unit,
            "format": port.format if fixed or port.raw else str(port.type),
            "description": port.description,
            "size": port.size,
            "whole": not port.real,
            "step": fixed.resolution if fixed else None if port.real else 1,
            "limits": [end * fixed.resolution for end in (fixed.word.low, fixed.word.high)] if fixed else [],
            "members": [[value, name] for name, value in port.type.members],
            "elements": [
                {"name": columns[k], "samples": self._number(one[0]), "flags": self._number(one[1]), "raised": flags}
                for k, one, flags in zip(signal.elements, joined, raised, strict=True)
            ],
            "curves": [{"legs": legs, "values": numbers} for numbers, legs in curves.items()],
        }

    def _number(self, values: NDArray[Any]) -> int:
        return self._arrays.setdefault(values.tobytes(), len(self._arrays))
