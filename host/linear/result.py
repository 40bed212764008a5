"""A frequency response, as text, JSON and a page."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bittrue.base import files
from bittrue.base.errors import InputError
from bittrue.base.formatting import table, to_json
from bittrue.host.reports.page.bode_page import BODE_MARK, Curve, bode_page
from bittrue.model.ir.ports import Array
from bittrue.model.linear.response import Gains, Margins, Matrices, channel, corners, response

BODE_VERSION = 1


def check_page(path: Path) -> None:
    if path.suffix != ".html":
        raise InputError(f"the page goes in a file such as bode.html, and not in {path}")
    files.check_writable(path, folder=False)
    if (start := files.first_bytes(path)) and BODE_MARK.encode() not in start:
        raise files.not_ours(path)


def _decibels(gains: Any) -> Any:
    with np.errstate(divide="ignore"):
        return 20 * np.log10(np.abs(gains))


def _margins_text(found: Margins) -> str:
    gain = f"{_decibels(found.gain):.2f} dB at {found.gain_hz:.4g} Hz" if found.gain < math.inf else "infinite"
    phase = f"{found.phase:.2f} degrees at {found.phase_hz:.4g} Hz" if found.phase < math.inf else "infinite"
    return f"gain margin {gain}, phase margin {phase}"


@dataclass(frozen=True, repr=False, eq=False)
class Bode:
    """What `bode` returns. Gains are complex, with one for each of `frequencies`.

    Attributes:
        block: Its name.
        input: The one that carried the tones.
        output: The one that was measured.
        target: What ran them.
        amplitude: Of the tones.
        ok: The run was ok, and each measured gain is within tolerance of the sampled model's.
        system: The linear model, as `bt.linearize` gives it.
        sampled_system: Likewise, with `sampled=True`.
        frequencies: In Hz.
        linear: The gains of that model.
        sampled: Those of the block as it runs, with its input held for each sample. A discrete block's are the same.
        measured: Those that the target showed, or NaN if the block is unstable.
        margins: Of `linear` as a loop's gain: `gain`, a factor, at `gain_hz`; and `phase`, in degrees, at `phase_hz`.
        sampled_margins: Those of `sampled`.
        warnings: Why it is not ok, and what else needs a look.
    """

    block: str
    input: str
    output: str
    target: str
    amplitude: float
    ok: bool
    system: Any
    sampled_system: Any
    frequencies: Array
    linear: Gains
    sampled: Gains
    measured: Gains
    margins: Margins
    sampled_margins: Margins
    warnings: tuple[str, ...]

    @property
    def _models(self) -> dict[str, Matrices]:
        found = {"continuous": self.system, "sampled": self.sampled_system}
        kept = list(found)[bool(self.system.dt) :]
        return {name: channel(found[name], self.input, self.output) for name in kept}

    @property
    def _title(self) -> str:
        return f"{self.block}, from {self.input} to {self.output}"

    @property
    def _facts(self) -> str:
        return f"tones of amplitude {self.amplitude:g} on {self.target}, {self.sampled_system.dt:g} s a sample"

    def _margin_texts(self) -> dict[str, str]:
        found = {"continuous": self.margins, "sampled": self.sampled_margins}
        return {name: _margins_text(found[name]) for name in self._models}

    def _rows(self) -> list[list[str]]:
        found = {"continuous": self.linear, "sampled": self.sampled, "measured": self.measured}
        rows = [["Hz"], *([f"{hertz:.4g}"] for hertz in self.frequencies)]
        for name in (*self._models, "measured"):
            cells = [[f"{_decibels(gain):z.3f}", f"{np.angle(gain, deg=True):z.2f}"] for gain in found[name]]
            rows = [row + more for row, more in zip(rows, [[f"{name} dB", "degrees"], *cells], strict=True)]
        return rows

    def __str__(self) -> str:
        margins = [f"{name}: {text}" for name, text in self._margin_texts().items()]
        verdict = "ok: the measured response is the linear model's" if self.ok else "not ok"
        return "\n".join([f"{self._title}: {self._facts}", "", *table(self._rows(), 0), "", *margins, verdict])

    def to_json(self) -> str:
        """What `--json` prints."""
        facts = {name: getattr(self, name) for name in ("ok", "block", "input", "output", "target", "amplitude")}
        facts |= {"dt": self.sampled_system.dt, "continuous": not self.system.dt, "hz": self.frequencies}
        for name in ("linear", "sampled", "measured"):
            facts[name] = {"db": _decibels(getattr(self, name)), "degrees": np.angle(getattr(self, name), deg=True)}
        facts |= {"margins": self.margins._asdict(), "sampled_margins": self.sampled_margins._asdict()}
        return to_json({"version": BODE_VERSION, **facts, "warnings": self.warnings})

    def save(self, path: files.PathLike) -> None:
        """Writes the page.

        Args:
            path: A file whose name ends in .html.
        """
        check_page(Path(path))
        nyquist = 0.5 / self.sampled_system.dt
        marks = [hertz for hertz in (self.margins.gain_hz, self.margins.phase_hz) if 0 < hertz <= nyquist]
        grid = np.geomspace(min([self.frequencies[0], *marks]) / 1.5, 0.999 * nyquist, 500)
        curves = []
        for name, model in self._models.items():
            hertz = np.union1d(grid, [corner for corner in corners(model)[:50] if grid[0] < corner < grid[-1]])
            curves.append(Curve(name, hertz, response(model, hertz).ravel()))
        measured = Curve(f"measured on {self.target}", self.frequencies, self.measured)
        texts = {"title": self._title, "facts": self._facts, "margins": self._margin_texts(), "rows": self._rows()}
        with files.replacing(Path(path)) as file:
            file.write(bode_page(curves, measured, marks, ok=self.ok, warnings=self.warnings, **texts))
