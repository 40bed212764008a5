"""Programming the board that was named and no other, and hearing from it afterwards."""

import os
import re
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from bittrue.base import files
from bittrue.base.errors import InputError, LinkError, ToolError
from bittrue.base.log import log
from bittrue.boards import programming
from bittrue.boards.board import FTDI_CHANNELS, Board
from bittrue.boards.catalog import BOARDS
from bittrue.boards.programming import BitstreamLoader, Probe
from bittrue.host.board import usb_ports
from bittrue.host.board.link import Link
from bittrue.host.board.serial_line import SerialLine
from bittrue.host.board.usb_ports import UsbPort
from bittrue.hw.link.frames import Identity

_GLANCE = 0.5  # seconds for a port to answer while boards are searched for
REAPPEARING = 10.0  # seconds that a port may be gone after programming
_ACCESS = f"On Linux, {programming.USB_RULES}; on Windows, give its first interface the WinUSB driver, with Zadig"


def greeted(devices: Iterable[str], baud: int, troubles: list[LinkError]) -> Iterator[Link]:
    """Links to the boards that answer. The caller closes each; `troubles` gathers the other ports'."""
    for device in devices:
        try:
            yield Link(SerialLine(device, baud), _GLANCE)
        except LinkError as error:
            troubles.append(error)


def ports_to_greet(board: Board, port: str | None) -> list[str]:
    if port is None:
        return [one.device for one in usb_ports.candidates(board)]
    if (found := _checked_port(board, port)) and _programs(found, board):
        others = [one.device for one in usb_ports.candidates(board) if one.bridge == found.bridge]
        raise InputError(f"{port} drives the programming pins of {board.name}; its link is on {_listed(others)}")
    return [port]


class Flasher:
    """Making one checks all that can be checked before a build. `port` tells the board from others like it."""

    def __init__(self, board: Board, port: str | None, *, to_flash: bool = False) -> None:
        if port and "://" in port:
            raise InputError(f"a board cannot be programmed through {port}; run `bittrue flash` where it is plugged in")
        if to_flash and not board.loader:
            raise InputError(f"{board.name} uses its platform's own programmer; give it a loader= to choose the flash")
        self._board, self._port, self._to_flash = board, port, to_flash
        self._loader = BitstreamLoader(board) if board.loader else None
        self._bridges: set[str] = set()  # that may lead to the board's link
        self._port_is_link = True
        self._select()

    def write(self, name: str, data: bytes) -> None:
        selection = self._select()  # again, since boards may have come and gone during the build
        # A folder of its own, since a platform's programmer picks the file's suffix itself.
        with tempfile.TemporaryDirectory(prefix="bittrue-") as folder:
            files.write_bytes(path := Path(folder, name), data)
            if self._loader:
                self._loader.write(path, selection, to_flash=self._to_flash)
            else:
                programming.write_through_the_platform(self._board, path)

    def read_back(self, written: Identity, baud: int) -> None:
        if self._bridges or self._port:
            self.link(written, baud).close()
        else:
            log.warning("no serial port is known to lead to %s, so its design was not read back", self._board.name)

    def link(self, written: Identity, baud: int) -> Link:
        """To the board that was written, once it says that it runs the new design."""
        deadline = time.monotonic() + REAPPEARING
        while True:
            troubles: list[LinkError] = []
            for link in greeted(self._links(), baud, troubles):
                if link.identity.core == written.core:
                    return link
                link.close()
                troubles.append(LinkError(f"the board on {link.url} runs another design"))
            if time.monotonic() > deadline:
                causes = "; ".join(map(str, troubles)) or "no serial port is known to be its link (--port names one)"
                raise LinkError(f"{self._board.name} does not answer with the design that was written: {causes}")
            time.sleep(0.2)

    def _links(self) -> list[str]:
        """A port may come back under another name."""
        if self._port and self._port_is_link:
            found = usb_ports.named(self._port)
            if not self._bridges or (found and found.bridge in self._bridges):
                return [self._port]
        return [one.device for one in usb_ports.candidates(self._board) if one.bridge in self._bridges]

    def _select(self) -> list[str]:
        """The loader's arguments that name the board's USB device."""
        board, listed = self._board, usb_ports.usb_ports()
        port = _checked_port(board, self._port) if self._port else None
        if self._port and not port and (board.usb_ids or (os.name == "posix" and not os.path.exists(self._port))):
            raise LinkError(f"there is no serial port {self._port} on USB; `bittrue doctor` lists them")
        links = [port] if port else usb_ports.candidates(board)
        self._bridges = {one.bridge for one in links}
        self._port_is_link = not (port and _programs(port, board))
        if not self._loader:
            if len({one.bridge for one in listed if one.usb_id in (board.usb_ids or FTDI_CHANNELS)}) > 1:
                raise InputError(
                    f"several USB devices look like {board.name}, and its platform's own programmer takes the first, "
                    "so nothing was written. Unplug the others, or give the board a loader="
                )
            return []
        probes = [one for one in self._loader.probes() if one.usb_id in board.probe_ids or not board.probe_ids]
        if not board.probe_ids:  # the loader alone knows its cable
            if len(probes) > 1:
                raise InputError(f"{board.name} has no probe_ids to tell its cable by; unplug the other programmers")
            return []
        ports = [one for one in listed if one.usb_id in board.probe_ids]
        if board.uart or not port or port not in ports:
            probe = _only_probe(board, probes, ports, vouched=False)
        else:
            probe = _probe_of(port, board, probes, ports)
        if not board.uart and len(probes) > 1:
            self._bridges = {one.bridge for one in links if _is_same(one, probe)} or self._bridges
        return self._loader.selecting(probe) if len(probes) > 1 else []


def _checked_port(board: Board, port: str) -> UsbPort | None:
    found = usb_ports.named(port)
    if found and board.usb_ids and found.usb_id not in board.usb_ids:
        ids = " or ".join(board.usb_ids)
        raise InputError(f"{port} has the USB id {found.usb_id}, and {board.name} has {ids}; is it another device?")
    return found


def _programs(port: UsbPort, board: Board) -> bool:
    return bool(board.loader) and port.interface == 0 and port.may_program(board)


def _only_probe(board: Board, probes: Sequence[Probe], ports: Sequence[UsbPort], *, vouched: bool) -> Probe:
    """Boards of different makes share USB ids, and the loader takes the first that it meets."""
    if not probes:
        raise ToolError(f"no USB device has the id {' or '.join(board.probe_ids)}. {programming.advice(board)}")
    alike = [probe for probe in probes if not _is_another_make(probe, board)]
    if not alike:
        others = "; ".join(probe.words for probe in probes)
        raise InputError(f"the USB device ({others}) is another board than {board.name}, so nothing was written")
    devices = _listed(port.device for port in ports if not port.may_program(board))
    if len(alike) > 1:
        remedy = "unplug the others" if board.uart else "say which to program with --port"
        raise InputError(f"several USB devices look like {board.name} ({devices}); {remedy}")
    (probe,) = alike
    if not probe.address:
        raise ToolError(f"openFPGALoader may not open the USB device {probe.usb_id}. {_ACCESS}")
    # Any other board is asked for its chip before it is written.
    if board.flash_only and board.usb_name and not vouched and not _mentions(probe, board.usb_name):
        remedy = "describe it with no usb_name" if board.uart else "name its port with --port"
        raise InputError(
            f"the USB device ({probe.words}) does not call itself {board.usb_name}, and its chip cannot be asked, so "
            f"nothing was written. If it is {board.name}, {remedy}"
        )
    return probe


def _probe_of(port: UsbPort, board: Board, probes: Sequence[Probe], ports: Sequence[UsbPort]) -> Probe:
    found = [probe for probe in probes if _is_same(port, probe)]
    # A device that the loader may not open could have the same serial number.
    hidden = any(not probe.address for probe in probes)
    twins = hidden and any(one.bridge != port.bridge and one.serial in (port.serial, "") for one in ports)
    if not probes or (len(probes) == 1 and not (probes[0].address and (port.address or port.serial))):
        found = list(probes)  # there is no other that it could be
    elif len(found) != 1 or (twins and not port.address):
        raise InputError(
            f"cannot tell which of openFPGALoader's USB devices is {port.device}, so nothing was written. "
            f"If it may open that board, unplug the others that have the USB id {port.usb_id}. {_ACCESS}"
        )
    return _only_probe(board, found, ports, vouched=True)


def _is_same(port: UsbPort, probe: Probe) -> bool:
    return port.address == probe.address if port.address else bool(port.serial) and _mentions(probe, port.serial)


def _is_another_make(probe: Probe, board: Board) -> bool:
    """A board of the user's own may be of any make."""
    makes = {one.usb_name for one in BOARDS.values() if one.usb_name and _mentions(probe, one.usb_name)}
    return bool(makes) and board.usb_name not in makes and (board.name in BOARDS or bool(board.usb_name))


def _mentions(probe: Probe, words: str) -> bool:
    """Windows writes a serial number in capitals, and with _ for a space."""
    text, wanted = (re.sub(r"[\W_]+", " ", f" {one} ").lower() for one in (probe.words, words))
    return wanted in text


def _listed(names: Iterable[str]) -> str:
    return ", ".join(names) or "no port that is listed"
