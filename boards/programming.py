"""openFPGALoader: the USB devices that it sees, and putting a bitstream on one of them."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bittrue.base.errors import MissingTool, ToolError
from bittrue.base.log import log
from bittrue.base.tools import Tool, release
from bittrue.boards.board import Board, new_platform
from bittrue.boards.chips import ECP5, GOWIN, XILINX7, chip_of

_NEWEST = "the OSS CAD Suite (github.com/YosysHQ/oss-cad-suite-build) has the newest, for every system"
LOADER = Tool(
    "openFPGALoader",
    ("openFPGALoader",),
    "OPENFPGALOADER",
    "0.10 or later programs the boards. Debian and Ubuntu: apt-get install openfpgaloader; "
    f"macOS: brew install openfpgaloader; {_NEWEST}",
    "-V",
    oldest=(0, 10),  # that lists devices, and takes one by its address
)
USB_RULES = (
    "install openFPGALoader's udev rules (its packages do), join their group with `sudo usermod -aG plugdev $USER`, "
    "log in again, and plug the board in again"
)
_PATIENCE = 600  # seconds; writing a large flash chip takes minutes
_MAKERS = {ECP5: "lattice", GOWIN: "gowin", XILINX7: "xilinx"}

# For iCE40, Gowin and Xilinx chips it exits with 0 whatever happened, so its words have to be read.
_FAILURE = re.compile(r"\bfail(ed)?\b|\bError: |aborting|init \d done 0", re.IGNORECASE)
_GOWIN_SUCCESS = re.compile(r"(CRC check|SRAM Flash): Success")


@dataclass(frozen=True)
class Probe:
    """A USB device that can program a board. One that the loader may not open has only its id."""

    usb_id: str
    address: tuple[int, int] | None = None  # its bus, and its number there
    words: str = ""  # its maker, serial number and product, which the listing does not keep apart


class BitstreamLoader:
    """Making one finds out before a long build what would go wrong after it."""

    def __init__(self, board: Board) -> None:
        assert board.loader
        self._board, self._name, self.tool = board, board.loader, LOADER.find()
        if not re.search(rf"^{re.escape(self._name)}\s", self._run("--list-boards"), re.MULTILINE):
            raise MissingTool(f"{self.tool.version} does not know the board {self._name}; {_NEWEST}")

    def probes(self) -> list[Probe]:
        listing = self._run("--scan-usb")
        rows = re.findall(r"^0*(-?\d+) +(\d+) +0x(\w{4}):0x(\w{4}) +\S+(.*)", listing, re.MULTILINE)
        found = [Probe(f"{a}:{b}", (int(bus) % 256, int(at)), " ".join(rest.split())) for bus, at, a, b, rest in rows]
        return found + [Probe(f"{a}:{b}") for a, b in re.findall(r"can't open .*0x(\w{4}):0x(\w{4})", listing)]

    def selecting(self, probe: Probe) -> list[str]:
        """The one way to name a device that it obeys for every board and on every system."""
        assert probe.address
        if 0 in probe.address and release(self.tool.version) < (1, 0):
            raise MissingTool(
                f"{self.tool.version} cannot choose a device on USB bus 0, so nothing was written. Unplug the other "
                f"boards, or install 1.0 or later: {_NEWEST}"
            )
        return ["--busdev-num", "{}:{}".format(*probe.address)]

    def write(self, bitstream: Path, selection: Sequence[str], *, to_flash: bool) -> None:
        board, chip = self._board, chip_of(new_platform(self._board))
        target = ["-b", self._name, *selection]
        if chip.family in _MAKERS and board.probe_ids:
            # It picks its method by the chip that it finds, and some of them take any file.
            makers = re.findall(r"manufacturer (\w+)", self._run(*target, "--detect").lower())
            if _MAKERS[chip.family] not in makers:
                found = f"an FPGA made by {makers[0].title()}" if makers else "no FPGA that answers"
                raise ToolError(f"the USB device has {found}, and {board.name} has an {chip.name}; nothing was written")
        to_flash |= board.flash_only
        log.info("programming the %s of %s", "flash" if to_flash else "SRAM", board.name)
        said = self._run(*target, *(["-f", "--verify"] if to_flash else ["-m"]), str(bitstream.absolute()))
        if _FAILURE.search(said) or (chip.name.startswith("GW1N") and not _GOWIN_SUCCESS.search(said)):
            last = [line.rpartition("\r")[2] for line in said.split("\n")[-12:]]
            raise ToolError("\n".join([f"{board.name} was not programmed. {self.tool.version} said:", *last]))

    def _run(self, *arguments: str) -> str:
        try:
            return self.tool.run(arguments, timeout=_PATIENCE)
        except ToolError as error:
            raise ToolError(f"{error}\n{advice(self._board)}") from None


def advice(board: Board) -> str:
    return f"Is the board plugged in, and may you use its USB device? `bittrue doctor --board {board.name}` checks"


def write_through_the_platform(board: Board, bitstream: Path) -> None:
    from amaranth.build.run import LocalBuildProducts

    log.info("programming %s with its platform's own programmer", board.name)
    try:
        new_platform(board).toolchain_program(LocalBuildProducts(str(bitstream.parent)), bitstream.stem)
    except (OSError, NotImplementedError, subprocess.SubprocessError) as error:
        raise ToolError(f"cannot program {board.name}: {error}. With a loader=, openFPGALoader does it") from error
