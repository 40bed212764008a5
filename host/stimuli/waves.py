"""Generated stimuli."""

import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bittrue.base.errors import InputError, unknown
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import Array, Port, QFormat

DEFAULT_STEPS = 60
RANDOM = "random"
_RANDOM_SPAN = 4.0
_EDGE = 1e-9  # a sample whose time is rounded to just before an edge is on it

_TABLE = np.array([-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0])
_SCALE = ("amplitude", "offset")

# With the arguments that each takes beside its scale.
KINDS = {
    "step": ("start",),
    "impulse": ("start",),
    "ramp": ("start",),
    "sine": ("frequency", "phase"),
    "square": ("frequency", "duty"),
    "chirp": ("frequency", "to", "duration"),
    "table": (),
    RANDOM: (),
    "noise": (),
}
ARGUMENTS = frozenset(_SCALE).union(*KINDS.values())


@dataclass(frozen=True)
class Wave:
    """`offset + amplitude * shape`. Times are in seconds, and frequencies in hertz."""

    kind: str
    arguments: Mapping[str, float] = field(default_factory=dict)
    added: tuple["Wave", ...] = ()

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(unknown("stimulus", self.kind, KINDS))
        known = (*_SCALE, *KINDS[self.kind])
        for name, value in self.arguments.items():
            if name not in known:
                raise InputError(f"{self.kind} has an {unknown('argument', name, known)}")
            low, high = (0.0, 1.0) if name == "duty" else (-math.inf if name in (*_SCALE, "phase") else 0.0, math.inf)
            if not (math.isfinite(value) and low <= value <= high) or (name, value) == ("duration", 0.0):
                raise InputError(f"the {name} of {self.kind} cannot be {value:g}")

    def __str__(self) -> str:
        arguments = ",".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return "+".join([f"{self.kind}:{arguments}" if arguments else self.kind, *map(str, self.added)])

    @property
    def terms(self) -> list["Wave"]:
        """The waves whose sum it is."""
        return [Wave(self.kind, self.arguments), *self.added]

    def with_argument(self, name: str, value: float) -> "Wave":
        """In the first of its terms that takes it."""
        terms = self.terms
        k = next((k for k, term in enumerate(terms) if name in (*_SCALE, *KINDS[term.kind])), 0)
        terms[k] = Wave(terms[k].kind, {**terms[k].arguments, name: value})
        return Wave(terms[0].kind, terms[0].arguments, tuple(terms[1:]))

    @property
    def highest_frequency(self) -> float:
        """Of those that were asked for."""
        return max(term.arguments.get(name, 0.0) for term in self.terms for name in ("frequency", "to"))

    def generate(self, port: Port, samples: range, steps: int, dt: float, seed: int) -> Array:
        """A row for each of these samples of a run of `steps`. A bool port is true where the wave is above 0."""
        if self == Wave(RANDOM) and port.discrete and not port.range:
            return _any_values(port, samples, seed)
        values = self._values(port, samples, steps, dt, seed)
        for k, term in enumerate(self.added, 1):  # each with random numbers of its own
            values = values + term._values(port, samples, steps, dt, int(seed) + (k << 64))
        values = np.broadcast_to(values, (len(samples), port.size))
        if port.type is Type.BOOL:
            return np.where(values > 0, 1.0, 0.0)
        if port.type.members:
            return _members_at(port, np.rint(values))
        if not port.real:  # it saturates, as an ADC does
            words = QFormat(port.type.bits, 0, port.type.signed).encode(values)[0]
            return port.decode(words, BINARY64, into=BINARY64)
        return values

    def _values(self, port: Port, samples: range, steps: int, dt: float, seed: int) -> Array:
        amplitude = self.arguments.get("amplitude")
        if self.kind == RANDOM:
            low, high = _random_range(port.fixed) if amplitude is None else (-amplitude, amplitude)
            low, high = port.range if port.range and not self.arguments else (low, high)
            values: Array = low + (high - low) * _uniform(port, samples, seed, 1)[0]
        else:
            values = self._shape(port, samples, steps, dt, seed) * (1.0 if amplitude is None else amplitude)
        return values + self.arguments.get("offset", 0.0)

    def _shape(self, port: Port, samples: range, steps: int, dt: float, seed: int) -> Array:
        given = self.arguments.get
        k = np.arange(samples.start, samples.stop)[:, None]
        t = k * dt
        shape: Array
        match self.kind:
            case "step":
                shape = np.where(t >= given("start", 1.0) - _EDGE * min(dt, 1.0), 1.0, 0.0)
            case "impulse":
                shape = np.where(k == np.rint(given("start", 5 * dt) / dt), 1.0, 0.0)
            case "ramp":
                shape = np.maximum(t - given("start", 0.0), 0.0)
            case "sine":
                shape = np.sin(math.tau * given("frequency", 1 / math.pi) * t + given("phase", 0.0))
            case "square":
                shape = np.where((given("frequency", 0.5) * t + _EDGE) % 1.0 < given("duty", 0.5), 1.0, -1.0)
            case "chirp":
                first, last, duration = given("frequency", 0.0), given("to", 0.1 / dt), given("duration", steps * dt)
                rising = np.minimum(t, duration)
                turns = (first + (last - first) * rising / (2.0 * duration)) * rising + last * (t - rising)
                shape = np.sin(math.tau * turns)
            case "table":
                shape = _TABLE[k % len(_TABLE)]
            case _:  # Box and Muller's transform, since NumPy's own normal numbers cannot start at a given sample
                radius, angle = _uniform(port, samples, seed, 2)
                shape = np.sqrt(-2.0 * np.log1p(-radius)) * np.cos(math.tau * angle)
        return shape


def _random_range(fixed: QFormat | None) -> tuple[float, float]:
    if not fixed:
        return -_RANDOM_SPAN, _RANDOM_SPAN
    high = min(_RANDOM_SPAN, fixed.word.high * fixed.resolution)
    return -high if fixed.signed else 0.0, high


def _members_at(port: Port, positions: Array) -> Array:
    values = np.array([value for _, value in port.type.members], np.float64)
    return values[np.clip(positions, 0, len(values) - 1).astype(np.intp)]


def _any_values(port: Port, samples: range, seed: int) -> Array:
    """Each value of a word, or each member of a mode, is as likely as any other."""
    if port.type.members:
        return _members_at(port, np.floor(len(port.type.members) * _uniform(port, samples, seed, 1)[0]))
    words = _bits(port, samples, seed, 1).random_raw((len(samples), port.size))
    return port.decode(words, BINARY64, into=BINARY64)


def _bits(port: Port, samples: range, seed: int, each: int) -> np.random.PCG64:
    """Seeded by name, so that the other ports do not change them."""
    return np.random.PCG64([seed, zlib.crc32(port.name.encode())]).advance(samples.start * port.size * each)


def _uniform(port: Port, samples: range, seed: int, each: int) -> Array:
    """`each` tables of numbers from 0 to 1."""
    numbers = np.random.Generator(_bits(port, samples, seed, each)).random((len(samples), port.size, each))
    return np.moveaxis(numbers, 2, 0)
