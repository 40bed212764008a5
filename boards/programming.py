"""Putting a bitstream on a board."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from bittrue.base.errors import InputError, MissingTool, ToolError
from bittrue.base.log import log
from bittrue.boards.board import Board, new_platform

LOADER = "openFPGALoader"
INSTALL_LOADER = "Debian and Ubuntu: apt-get install openfpgaloader; macOS: brew install openfpgaloader"
USB_RULES = (
    "install openFPGALoader's udev rules (its packages do), join their group with `sudo usermod -aG plugdev $USER`, "
    "log in again, and plug the board in again"
)
_PATIENCE = 600  # seconds; writing a large flash chip takes minutes


def find_loader() -> str:
    name = os.environ.get("OPENFPGALOADER") or LOADER
    if not (path := shutil.which(name)):
        raise MissingTool(f"{name} programs the boards, and was not found. {INSTALL_LOADER}")
    return path


def check_programmable(board: Board, *, to_flash: bool) -> None:
    """Finds out before a long build what would go wrong after it."""
    if board.loader:
        find_loader()
    elif to_flash:
        raise InputError(f"{board.name} uses its platform's own programmer; give it a loader= to choose the flash")


def program(board: Board, bitstream: Path, *, to_flash: bool = False, device: str | None = None) -> None:
    """`device` is a serial port of the board, which tells it from others like it."""
    if not board.loader:
        return _through_the_platform(board, bitstream)
    to_flash |= board.flash_only
    log.info("programming the %s of %s", "flash" if to_flash else "SRAM", board.name)
    command = [find_loader(), "-b", board.loader, *(["-d", device] if device else []), "-f" if to_flash else "-m"]
    command.append(str(bitstream.absolute()))
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=_PATIENCE
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ToolError(f"cannot program {board.name}: {error}") from error
    if done.returncode != 0:
        said = (done.stdout + done.stderr).strip()[-1000:]
        raise ToolError(
            f"{shlex.join(command)} failed:\n{said}\n"
            f"Is the board plugged in, and may you use its USB device? `bittrue doctor --board {board.name}` checks"
        )


def _through_the_platform(board: Board, bitstream: Path) -> None:
    from amaranth.build.run import LocalBuildProducts

    log.info("programming %s with its platform's own programmer", board.name)
    try:
        new_platform(board).toolchain_program(LocalBuildProducts(str(bitstream.parent)), bitstream.stem)
    except (OSError, NotImplementedError, subprocess.SubprocessError) as error:
        raise ToolError(f"cannot program {board.name}: {error}. With a loader=, openFPGALoader does it") from error
