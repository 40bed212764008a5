"""The options that the public functions share, in groups that check themselves."""

import dataclasses
import inspect
import math
import numbers
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from bittrue.base.errors import InputError, unknown
from bittrue.base.identifiers import ascii_name
from bittrue.boards.board import Board
from bittrue.boards.catalog import BOARDS, VIRTUAL
from bittrue.host.results.frames import is_frame
from bittrue.host.setup.block_loading import import_place
from bittrue.host.stimuli.expectations import Allowed, Expected
from bittrue.hw.link.frames import BAUD
from bittrue.hw.schedule.goals import BALANCED, MACHINES, SMALL, SPEED, goal_of
from bittrue.model.definition.block import Block
from bittrue.model.definition.faults import Faults, faults_of
from bittrue.model.ir.floats import BINARY64, FloatFormat, float_format
from bittrue.model.tracing.tracer import EVERY_PORT
from bittrue.model.tracing.tunable_choice import Tunable, tunable_names

if TYPE_CHECKING:
    from bittrue.model.fixed.plan import Plan

BoardLike: TypeAlias = str | Board
Formats: TypeAlias = str | Mapping[str, str] | None
Fixed: TypeAlias = "Plan | str | os.PathLike[str] | None"
_Required: TypeAlias = str | os.PathLike[str] | Block | type[Block]
Require: TypeAlias = _Required | Sequence[_Required] | None
Seconds: TypeAlias = float  # where a field called `float` hides the type
Megahertz: TypeAlias = float

FPGA = "fpga"
DEFAULT_SHARE = 0.01  # of an output's peak: the tolerance, if none is given
_LOWEST_BAUD = 1200
_ALSO_KNOWN_AS = {"c++": "cpp", "py": "python", "rs": "rust", "octave": "matlab", "plc": "st", "sv": "systemverilog"}


def _option(default: Any, text: str) -> Any:
    """`text` goes into the docstring of each function that takes the option."""
    return dataclasses.field(default=default, metadata={"text": text})


@dataclass(frozen=True)
class _Group:
    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """From those of the keywords that are its own."""
        return cls(**{one.name: keywords[one.name] for one in dataclasses.fields(cls) if one.name in keywords})


@dataclass(frozen=True)
class CompileOptions(_Group):
    """What decides the graph and the core that a block becomes."""

    dt: Seconds | None = _option(None, "Seconds a sample. By default the stimulus's, else the block's, else 0.1.")
    float: str = _option("binary64", 'The float format that the block computes in: "binary64" or "binary32".')
    format: Formats = _option(
        None,
        'The format of all float ports, or a dict of formats by port: "Qm.n", "float", or "auto" to choose from the '
        "run. By default the one that the port declares, else Q16.16. It applies to hardware only.",
    )
    optimize: str | None = _option(None, 'What the core is fitted for: "speed", "balanced" (the default) or "area".')
    machine: str | None = _option(
        None,
        'The kind of core: "fast", "pipeline" for integers and fixed point, or on a board, "small". By default the '
        "pipeline in fixed point, and else the fast machine, if it fits.",
    )
    clock_mhz: Megahertz | None = _option(
        None,
        "The clock of a board's core, and the one for which a pipeline's registers are placed. By default one that "
        "meets timing on the board, and with no board, 135.",
    )
    tunable: Tunable = _option(
        None,
        'Parameters that can change while the block runs: "all", or names such as "kp,ki" and "part.kp". Each becomes '
        "an input that holds its default.",
    )
    fixed: Fixed = _option(
        None,
        'Computes in fixed point: a plan from `bt.fix`, the path of its file, or "auto" to make one for this run. '
        "Its tolerance is the run's, unless `atol` or `rtol` is given.",
    )
    faults: Faults = _option(
        None,
        'Ports to force over a span of time, as in "sensor.y:stuck@2" or "u:offset=0.5@1..3": such text, a `bt.Fault`, '
        "or a list of them.",
    )
    seed: int = 0  # of their noise; it is the stimulus's too
    states: Mapping[str, Any] | None = _option(
        None, 'Starts the run with these states, by names such as "part.x" or "x[1]", as a trim or a trace gives them.'
    )
    require: Require = _option(
        None,
        'A requirement, or a list of them: an expression on the ports, such as "y < 1.1", or a block whose inputs are '
        'ports of this one, as an instance or as "file.py:Class".',
    )
    coverage: bool = _option(False, "Also counts the states, transitions and sides of each `where` that come about.")

    def __post_init__(self) -> None:
        if self.format is not None and not isinstance(self.format, str | Mapping):
            raise InputError(f"format is one port format or a dict of them by port, and not {self.format!r}")
        tunable_names(self.tunable)
        vars(self)["faults"] = faults_of(self.faults)
        requirements_of(self.require)
        if self.fixed is not None and self.fmt != BINARY64:
            raise InputError(f"a block in fixed point has no floats, and so cannot be in {self.float}")
        goal_of(self.optimize)
        if self.machine is not None and self.machine not in MACHINES:
            raise InputError(unknown("machine", str(self.machine), MACHINES))
        if (mhz := self.clock_mhz) is not None and not (isinstance(mhz, numbers.Real) and 0 < mhz < math.inf):
            raise InputError(f"the clock must be a number of MHz above 0, not {mhz!r}")
        float_format(self.float)

    @property
    def fmt(self) -> FloatFormat:
        return float_format(self.float)

    @property
    def formats(self) -> Mapping[str, str]:
        return {EVERY_PORT: self.format} if isinstance(self.format, str) else self.format or {}


@dataclass(frozen=True)
class StimulusOptions(_Group):
    """How a stimulus becomes samples."""

    steps: int | None = _option(None, "Samples to run. By default the stimulus's, else the block's stop time, else 60.")
    resample: str | None = _option(None, 'Puts a stimulus with its own times on steps of `dt`: "hold" or "linear".')
    seed: int = _option(0, "Seeds random stimuli, the noise of faults, and the stalls of HDL handshakes.")


@dataclass(frozen=True)
class BoardOptions(_Group):
    """Which board a run uses, what goes on it, and how it is reached. No `board` is the virtual one, or `port`'s."""

    board: Board | None = _option(None, 'A name in `bt.BOARDS`, a `bt.Board`, "file.py:NAME", or "virtual".')
    port: str | None = _option(None, "The board's serial device or URL. By default it is found by its USB id.")
    baud: int = _option(BAUD, "The rate of the serial link.")
    loadable: bool = _option(False, "Uses a general core, which takes any block over the link with no new build.")

    def __post_init__(self) -> None:
        board, baud = self.board, self.baud
        if not isinstance(baud, numbers.Real) or not _LOWEST_BAUD <= baud < 10**9 or baud != int(baud):
            raise InputError(f"baud must be a whole number from {_LOWEST_BAUD} up, not {baud!r}")
        if board and board.max_baud and baud > board.max_baud:
            raise InputError(f"the serial bridge of {board.name} goes up to {board.max_baud:,} baud, and not {baud:,}")
        port = None if self.port is None else str(self.port)
        vars(self).update(port=port, baud=int(baud), loadable=bool(self.loadable))

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        return super().of({**keywords, "board": _find_board(keywords.get("board", VIRTUAL))})

    def check_machine(self, machine: str | None) -> None:
        if self.loadable and machine not in (None, SMALL):
            raise InputError(f"a loadable core is always the small machine; ask for loadable or for {machine}")

    def check_goal(self, options: CompileOptions) -> None:
        if (optimize := options.optimize) in (SPEED, BALANCED) and (self.loadable or options.machine == SMALL):
            core = "a loadable core" if self.loadable else "the small machine"
            raise InputError(f"only the fast machine can be optimized for {optimize!r}, and not {core}")


@dataclass(frozen=True)
class PlcOptions(_Group):
    """What runs the Structured Text."""

    plc: str | None = _option(None, '"matiec" runs the Structured Text through your own matiec, and no interpreter.')


@dataclass(frozen=True)
class Tolerance(_Group):
    """How far an output may be from the reference."""

    atol: float | None = _option(
        None,
        "How far an output may be from the block's in binary64. With neither this nor `rtol`, it is 1 % of the "
        "output's peak. `math.inf` suits a chaotic model.",
    )
    rtol: float | None = _option(None, "Adds this share of the true value at each sample to `atol`.")

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not (isinstance(value, numbers.Real) and float(value) >= 0):
                raise InputError(f"{name} must be a number of 0 or more, not {value!r}")
        if self.rtol == math.inf:
            raise InputError("rtol must be finite; atol may be inf")

    @property
    def given(self) -> bool:
        return self.atol is not None or self.rtol is not None


@dataclass(frozen=True)
class ExpectOptions(_Group):
    """What the outputs should be."""

    expected: Expected = _option(
        None,
        "A recording that the outputs must follow: a file, a DataFrame, a Dataset, a trace, or a dict with its times "
        'as "t". A dict with no times has a value to hold, or one for each sample, to be met exactly by default.',
    )
    expect_tol: Allowed = _option(
        None,
        'How far outputs may be from `expected`: a number, a share of the peak such as "2%", or a dict of them by '
        "name. By default `atol` and `rtol`, or else 1 % of the recording's peak.",
    )
    time_tol: Seconds | None = _option(None, "Seconds by which outputs may be earlier or later than `expected`.")


_GROUPS = (ExpectOptions, BoardOptions, PlcOptions, CompileOptions, StimulusOptions, Tolerance)
FIELDS = {one.name: one for group in _GROUPS for one in dataclasses.fields(group)}
DEFAULTS = {name: one.default for name, one in FIELDS.items()} | {"board": VIRTUAL}


class RunOptions:
    """All the groups, from flat keywords. `changed` has those that are no default, as they were written."""

    def __init__(self, keywords: Mapping[str, Any] = DEFAULTS) -> None:
        self.board = BoardOptions.of(keywords)
        self.plc = PlcOptions.of(keywords).plc
        self.compile = CompileOptions.of(keywords)
        self.board.check_machine(self.compile.machine)
        self.stimulus = StimulusOptions.of(keywords)
        self.tolerance = Tolerance.of(keywords)
        self.expect = ExpectOptions.of(keywords)
        self.changed = changed_keywords(keywords)

    def check_legs(self, names: Collection[str]) -> None:
        if self.plc is not None and "st" not in names:
            raise InputError(f"a PLC compiler is for the target st, and not for {', '.join(names)}")
        if (self.board != BoardOptions() or self.compile.machine == SMALL) and FPGA not in names:
            raise InputError(f"a board and its options are for the target fpga, and not for {', '.join(names)}")


def changed_keywords(keywords: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, usual in DEFAULTS.items()
        if is_frame(value := keywords.get(name, usual)) or value not in (usual, {}, (), [])
    }


def requirements_of(given: Require) -> list[str | os.PathLike[str] | Block]:
    entries: list[Any] = list(given) if isinstance(given, list | tuple) else [] if given is None else [given]
    entries = [one() if inspect.isclass(one) and issubclass(one, Block) else one for one in entries]
    for entry in entries:
        if not isinstance(entry, str | os.PathLike | Block):
            raise InputError(f'a requirement is a text such as "y < 1.1", or a block, and not {entry!r:.60}')
    return entries


def target_names(given: str | Sequence[str], known: Collection[str]) -> list[str]:
    """Each once, from names and from texts of names between commas."""
    texts = [given] if isinstance(given, str) else given
    names = [name.strip() for text in texts for name in str(text).split(",") if name.strip()]
    if not names:
        raise InputError(f"no target is named; choose from {', '.join(known)}")
    for name in names:
        if meant := _ALSO_KNOWN_AS.get(name.lower()):
            raise InputError(f"unknown target {name!r}; did you mean {meant!r}?")
        if name not in known:
            raise InputError(unknown("target", name, known))
    return list(dict.fromkeys(names))


def _find_board(given: BoardLike) -> Board | None:
    """A name from the catalog, or file.py:NAME or module:NAME of a Board or an Amaranth platform class."""
    if isinstance(given, Board):
        return given
    if not isinstance(given, str):
        raise InputError(f"a board is a name or a bt.Board, and not {given!r}")
    if given == VIRTUAL or given in BOARDS:
        return BOARDS.get(given)
    place, _, name = given.rpartition(":")
    if not place:
        raise InputError(f"{unknown('board', given, [VIRTUAL, *BOARDS])} (your own is written file.py:NAME)")
    members = vars(import_place(place))
    if isinstance(found := members.get(name), Board):
        return found
    if inspect.isclass(found):
        return Board(ascii_name(name).removesuffix("Platform").strip("_").lower()[:40] or "board", found)
    boards = [key for key, value in members.items() if isinstance(value, Board) or key.endswith("Platform")]
    raise InputError(f"{place}: {unknown('board', name, boards)}")
