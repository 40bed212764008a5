"""Putting a bitstream on a board."""

import subprocess
from pathlib import Path

from bittrue.base.errors import InputError, ToolError
from bittrue.base.log import log
from bittrue.base.tools import Tool
from bittrue.boards.board import Board, new_platform

LOADER = Tool(
    "openFPGALoader",
    ("openFPGALoader",),
    "OPENFPGALOADER",
    "it programs the boards. Debian and Ubuntu: apt-get install openfpgaloader; macOS: brew install openfpgaloader",
    "-V",
)
USB_RULES = (
    "install openFPGALoader's udev rules (its packages do), join their group with `sudo usermod -aG plugdev $USER`, "
    "log in again, and plug the board in again"
)
_PATIENCE = 600  # seconds; writing a large flash chip takes minutes


def check_programmable(board: Board, *, to_flash: bool) -> None:
    """Finds out before a long build what would go wrong after it."""
    if board.loader:
        LOADER.find()
    elif to_flash:
        raise InputError(f"{board.name} uses its platform's own programmer; give it a loader= to choose the flash")


def program(board: Board, bitstream: Path, *, to_flash: bool = False, device: str | None = None) -> None:
    """`device` is a serial port of the board, which tells it from others like it."""
    if not board.loader:
        return _through_the_platform(board, bitstream)
    to_flash |= board.flash_only
    log.info("programming the %s of %s", "flash" if to_flash else "SRAM", board.name)
    loader = LOADER.find()
    arguments = ["-b", board.loader, *(["-d", device] if device else []), "-f" if to_flash else "-m"]
    try:
        loader.run([*arguments, str(bitstream.absolute())], timeout=_PATIENCE)
    except ToolError as error:
        raise ToolError(
            f"{error}\n"
            f"Is the board plugged in, and may you use its USB device? `bittrue doctor --board {board.name}` checks"
        ) from None


def _through_the_platform(board: Board, bitstream: Path) -> None:
    from amaranth.build.run import LocalBuildProducts

    log.info("programming %s with its platform's own programmer", board.name)
    try:
        new_platform(board).toolchain_program(LocalBuildProducts(str(bitstream.parent)), bitstream.stem)
    except (OSError, NotImplementedError, subprocess.SubprocessError) as error:
        raise ToolError(f"cannot program {board.name}: {error}. With a loader=, openFPGALoader does it") from error
