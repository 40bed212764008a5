"""Which board a run uses, what goes on it, and how it is reached."""

import inspect
import numbers
from dataclasses import dataclass
from typing import TypeAlias

from bittrue.base.errors import InputError, unknown
from bittrue.base.identifiers import ascii_name
from bittrue.boards.board import Board
from bittrue.boards.catalog import BOARDS, VIRTUAL
from bittrue.host.setup.block_loading import import_place
from bittrue.hw.link.frames import BAUD
from bittrue.hw.schedule.goals import BALANCED, SPEED

BoardLike: TypeAlias = str | Board
MACHINES = ("fast", "small")
_LOWEST_BAUD = 1200


@dataclass(frozen=True)
class BoardOptions:
    board: Board | None = None  # None for the virtual board, or for whatever answers on `port`
    port: str | None = None
    baud: int = BAUD
    loadable: bool = False
    machine: str | None = None

    def check_goal(self, optimize: str | None) -> None:
        if optimize in (SPEED, BALANCED) and (self.loadable or self.machine == "small"):
            core = "a loadable core" if self.loadable else "the small machine"
            raise InputError(f"only the fast machine can be optimized for {optimize!r}, and not {core}")


def hookup_of(board: BoardLike, port: str | None, baud: int, loadable: bool, machine: str | None) -> BoardOptions:
    found = find_board(board)
    if not isinstance(baud, numbers.Real) or not _LOWEST_BAUD <= baud < 10**9 or baud != int(baud):
        raise InputError(f"baud must be a whole number from {_LOWEST_BAUD} up, not {baud!r}")
    if found and found.max_baud and baud > found.max_baud:
        raise InputError(f"the serial bridge of {found.name} goes up to {found.max_baud:,} baud, and not {baud:,}")
    if machine is not None and machine not in MACHINES:
        raise InputError(unknown("machine", str(machine), MACHINES))
    if loadable and machine == "fast":
        raise InputError("a loadable core is always the small machine; ask for loadable or for fast")
    return BoardOptions(
        found, None if port is None else str(port), int(baud), bool(loadable), None if loadable else machine
    )


def find_board(given: BoardLike) -> Board | None:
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
