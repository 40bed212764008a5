"""A block's linear model, beside the response that a leg shows."""

import contextlib
import math
import numbers
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np

from bittrue.base.errors import BittrueWarning, InputError, unknown
from bittrue.host.commands.runner import run, warn
from bittrue.host.linear.result import Bode
from bittrue.host.linear.tones import Tone
from bittrue.host.setup.fixed_point import plan_named
from bittrue.host.setup.format_advice import is_auto
from bittrue.host.setup.keywords import BodeKeywords, with_options
from bittrue.host.setup.options import DEFAULT_SHARE, FPGA, RunOptions, Tolerance
from bittrue.model.definition.block import Block
from bittrue.model.evaluation.named_states import by_element, by_port
from bittrue.model.ir.ports import Array, Port
from bittrue.model.linear.dynamics import Dynamics
from bittrue.model.linear.response import Gains, Matrices, channel, corners, margins, poles_of, response
from bittrue.model.linear.system import linearize
from bittrue.model.linear.trimming import trim

_TONES = 20
_SLOWEST, _FASTEST = 1 / 2000, 0.4  # by default, in cycles a sample
_AMPLITUDE = 0.05  # of the input's value, or of 1
_GENTLER = 50  # times smaller, in a second try
_MOST_SAMPLES = 20_000_000


class _Measurement(NamedTuple):
    amplitude: float
    gains: Gains
    ok: bool
    notes: list[str]


@with_options
def bode(
    block: Block,
    inputs: Mapping[str, Any] | None = None,
    *,
    input: str | None = None,
    output: str | None = None,
    frequencies: Sequence[float] | Array | None = None,
    amplitude: float | None = None,
    target: str = "python",
    **keywords: Unpack[BodeKeywords],
) -> Bode:
    """Linearizes a block, measures its response to tones on a target, and returns both with the margins, as a `Bode`.

    Without `states`, it first trims the block for its inputs. `atol` and `rtol` bound the error in a tone's output.

    Args:
        block: An instance of a `bt.Block`.
        inputs: The value around which each input is held, by name, where 0 is not meant.
        input: The one that carries the tones, as in "u" or "u[1]". By default the first.
        output: The one that is measured. By default the first.
        frequencies: In Hz. Each moves a little, to fit whole cycles. By default 20, up to 0.4 of the sample rate.
        amplitude: Of the tones. By default 5 % of the input's value, and at least 0.05; or if that is not ok, a
            fiftieth of it.
        target: "reference", "fpga", or a code target, as for `bt.run`. Port formats show only on hardware.
    """
    options = RunOptions(keywords)
    options.check_legs([target])
    dt, fixed, given = options.compile.dt, options.compile.fixed, options.compile.states
    plan = None if fixed is None or is_auto(fixed) else plan_named(fixed)
    dynamics = Dynamics(block, plan.dt if plan and dt is None else dt)
    dt, ports, at = dynamics.dt, list(dynamics.graph.inputs), dynamics.inputs_at(inputs)
    with _noting() as notes:
        states = given or _steady(dynamics, by_port(ports, at))
        system, sampled = (linearize(block, inputs, states=states, dt=dt, sampled=kind) for kind in (None, True))
    input, output = _chosen("input", input, system.input_names), _chosen("output", output, system.output_names)
    linear, running = channel(system, input, output), channel(sampled, input, output)
    ticks, tones = round(sampled.dt / dt), _tones(running, linear, frequencies)
    hertz = np.array([tone.cycles / tone.samples / sampled.dt for tone in tones])
    expected, lengths = response(running, hertz).ravel(), [tone.settling + tone.samples for tone in tones]
    if sum(lengths) * ticks > _MOST_SAMPLES:
        raise InputError(f"these tones take {sum(lengths) * ticks:,} samples; raise the lowest frequency, or dt")
    # A plan holds for one initial state, so the block is given time to get to the trimmed one.
    start, lead = (None, sum(lengths) // 2) if plan and states and not given else (states, 0)
    wave = np.repeat(np.concatenate([np.zeros(lead), *(np.cos(tone.phases) for tone in tones)]), ticks)
    rest: dict[str, Any] = {**keywords, "dt": dt, "states": start, "steps": len(wave)}

    def measure(size: float) -> _Measurement:
        with _noting() as raised:
            trace = run(block, _with_wave(ports, at, input, size * wave), target=target, **rest)
        port = next(port for port in trace._ports if output in port.columns)
        answers = trace[port.name].reshape(len(wave), -1)[lead * ticks :: ticks, port.columns.index(output)] / size
        stretches = np.split(answers, np.cumsum(lengths)[:-1])
        gains = np.array([tone.gain(own, running) for tone, own in zip(tones, stretches, strict=True)])
        wrong = np.flatnonzero(~(np.abs(gains - expected) <= _allowed(options.tolerance, port, size, expected)))
        raised += [_departure(hertz[k], gains[k], expected[k]) for k in wrong[:1]]
        return _Measurement(size, gains, trace.ok and not len(wrong), raised)

    size = _amplitude(amplitude, at[input], next(port for port in ports if input in port.columns))
    if (growth := np.abs(poles_of(running)).max(initial=0.0)) > 2.0 ** (4 / sum(lengths)) + 1e-5:
        doubling = sampled.dt / math.log2(growth)
        note = f"it is unstable, and doubles every {doubling:.3g} s, so nothing is measured; close a loop around it"
        found = _Measurement(size, np.full(len(tones), complex(math.nan)), False, [note])
    elif not (found := measure(size)).ok and amplitude is None and (gentler := measure(size / _GENTLER)).ok:
        found = gentler
    warn(notes := list(dict.fromkeys([*notes, *found.notes])))
    is_simulated = target == FPGA and options.board.board is None and options.board.port is None
    return Bode(
        block=dynamics.graph.name,
        input=input,
        output=output,
        target=f"{FPGA} (virtual board)" if is_simulated else target,
        amplitude=found.amplitude,
        ok=found.ok,
        system=system,
        sampled_system=sampled,
        frequencies=hertz,
        linear=response(linear, hertz).ravel(),
        sampled=expected,
        measured=found.gains,
        margins=(own := margins(linear)),
        sampled_margins=own if linear.dt else margins(running),
        warnings=tuple(notes),
    )


@contextlib.contextmanager
def _noting() -> Iterator[list[str]]:
    """Our warnings become a list, once the block ends."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", BittrueWarning)
        yield notes
    notes += [str(one.message) for one in raised if one.category is BittrueWarning]


def _allowed(tolerance: Tolerance, port: Port, amplitude: float, expected: Gains) -> Any:
    """The error in each gain."""
    if tolerance.given:
        return (tolerance.atol or 0.0) / amplitude + (tolerance.rtol or 0.0) * np.abs(expected)
    atol, rtol = port.tolerance or (0.0, 0.0)
    return np.maximum(atol / amplitude + rtol * np.abs(expected), DEFAULT_SHARE * np.nanmax(np.abs(expected)) + 1e-12)


def _steady(dynamics: Dynamics, inputs: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """None if the block starts so, as a plan for fixed point expects."""
    try:
        states = trim(dynamics.block, inputs, dt=dynamics.dt).states
    except InputError as error:
        warn([f"it is linearized at its initial state, since {str(error).partition('. Fix')[0]}"])
        return None
    start = dynamics.settled(dynamics.inputs_at(inputs), dynamics.initial(), ())
    moved = any(start[name] != value for name, value in by_element(dynamics.states, states, "state").items())
    return states if moved else None


def _chosen(what: str, name: str | None, names: Sequence[str]) -> str:
    if not names:
        raise InputError(f"a frequency response needs a float {what}, and this block has none")
    if name is not None and name not in names:
        raise InputError(unknown(f"float {what}", str(name), names))
    return name or names[0]


def _tones(running: Matrices, linear: Matrices, frequencies: Sequence[float] | Array | None) -> list[Tone]:
    period = running.dt or 1.0
    if frequencies is None:
        slowest = min(max(corners(linear).min(initial=math.inf) * period / 5, _SLOWEST), 0.01)
        frequencies = np.geomspace(slowest, _FASTEST, _TONES) / period
    wanted = np.ravel(frequencies).tolist()
    if not wanted or not all(isinstance(one, numbers.Real) and 0 < float(one) < 0.5 / period for one in wanted):
        raise InputError(f"frequencies must lie above 0 and below half the sample rate, {0.5 / period:g} Hz")
    tones = {Tone.near(one * period, len(running.a)) for one in wanted}
    return sorted(tones, key=lambda tone: tone.cycles / tone.samples)


def _amplitude(given: float | None, value: float, port: Port) -> float:
    if given is None:
        room = min(value - port.range[0], port.range[1] - value) if port.range else math.inf
        if room <= 0:
            raise InputError(
                f"{port.name} has no room in its range to swing around {value:g}; hold it at another value"
            )
        return min(_AMPLITUDE * max(abs(value), 1.0), room / 2)
    if not (isinstance(given, numbers.Real) and 0 < given < math.inf):
        raise InputError(f"the amplitude must be a number above 0, not {given!r}")
    return float(given)


def _with_wave(ports: list[Port], at: dict[str, Any], element: str, wave: Array) -> dict[str, Any]:
    held, port = by_port(ports, at), next(port for port in ports if element in port.columns)
    samples = np.tile(np.ravel(held[port.name]), (len(wave), 1))
    samples[:, port.columns.index(element)] += wave
    return held | {port.name: samples.reshape(len(wave), *port.shape)}


def _departure(hertz: float, measured: complex, expected: complex) -> str:
    texts = (f"{abs(gain):.4g} at {np.angle(gain, deg=True):.1f} degrees" for gain in (measured, expected))
    return (
        f"at {hertz:.4g} Hz the measured gain is {' and the linear one '.join(texts)}; "
        "a smaller amplitude keeps clear of limits and curves, and a larger one of rounding"
    )
