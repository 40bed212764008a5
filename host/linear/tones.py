"""A sweep of steady tones, and the gain that an output shows for each."""

import math
from typing import NamedTuple

import numpy as np

from bittrue.model.ir.ports import Array
from bittrue.model.linear.response import Matrices

_LEAST_SAMPLES = 200
_CYCLES = 2


class Tone(NamedTuple):
    cycles: int
    samples: int  # in which it makes that many, and is measured
    settling: int  # samples before those

    @classmethod
    def near(cls, per_sample: float, states: int) -> "Tone":
        """Whole cycles leave an integrator where it was."""
        cycles = max(_CYCLES, math.ceil(per_sample * max(_LEAST_SAMPLES, 4 * states)))
        samples = max(round(cycles / per_sample), 2 * cycles + 1)
        return cls(cycles, samples, round(math.ceil(cycles / 2) * samples / cycles))

    @property
    def phases(self) -> Array:
        return 2 * np.pi * self.cycles / self.samples * np.arange(self.settling + self.samples, dtype=np.float64)

    def gain(self, outputs: Array, system: Matrices) -> complex:
        """For an input of the cosine of `phases`.

        A slow mode need not have died away: the system's free motions are fitted beside the tone, in any size.
        """
        rows, row = np.empty((len(outputs), len(system.a))), system.c[0]
        for k in range(len(outputs)):
            rows[k], row = row, row @ system.a
        sizes = np.linalg.norm(rows, axis=0)
        shapes, weights, _ = np.linalg.svd(rows[self.settling :, sizes > 0] / sizes[sizes > 0], full_matrices=False)
        phases = self.phases[self.settling :]
        basis = np.column_stack([np.cos(phases), -np.sin(phases), np.ones(self.samples), shapes[:, weights > 1e-9]])
        measured = outputs[self.settling :]
        if not np.isfinite(measured).all():
            return complex(math.nan, math.nan)
        real, imaginary, *_ = np.linalg.lstsq(basis, measured - measured.mean(), rcond=1e-9)[0]
        return complex(real, imaginary)
