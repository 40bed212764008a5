"""The serial ports that may lead to a board, and the USB devices that they belong to."""

import contextlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from serial.tools.list_ports_common import ListPortInfo

from bittrue.boards.board import FTDI_CHANNELS, Board


@dataclass(frozen=True)
class UsbPort:
    device: str
    usb_id: str
    bridge: str  # the same for all ports of one USB device, where the system lets that be known
    interface: int | None
    serial: str
    description: str
    address: tuple[int, int] | None  # its bus and its number there, on Linux

    def may_program(self, board: Board) -> bool:
        """Whether its pins may be the FPGA's JTAG or SPI pins, which a greeting must not drive."""
        return not board.uart and FTDI_CHANNELS.get(self.usb_id, 1) > 1 and not self.interface


def usb_ports() -> list[UsbPort]:
    from serial.tools import list_ports  # which loads system libraries that a run on the virtual board can do without

    listed = [port for port in list_ports.comports() if port.vid is not None and port.pid is not None]
    listed.sort(key=lambda port: (len(port.device), port.device))
    return [_described(port, listed) for port in listed]


def candidates(board: Board) -> list[UsbPort]:
    """The ports that may be the board's link."""
    return [port for port in usb_ports() if port.usb_id in board.usb_ids and not port.may_program(board)]


def named(device: str) -> UsbPort | None:
    """By any of its names: a link to it, macOS's other device file, or Windows's long form."""

    def plain(name: str) -> str:
        name = name.removeprefix("\\\\.\\")
        return name.upper() if re.fullmatch(r"(?i)COM\d+", name) else os.path.realpath(name).replace("/tty.", "/cu.")

    return next((port for port in usb_ports() if plain(port.device) == plain(device)), None)


def _described(port: ListPortInfo, listed: Sequence[ListPortInfo]) -> UsbPort:
    usb_id, serial, interface = f"{port.vid:04x}:{port.pid:04x}", port.serial_number or "", None
    if place := re.fullmatch(r"(.+):\w+\.(\d+)", port.location or ""):  # Linux, and Windows's own driver
        bridge, interface = place[1], int(place[2])
    elif port.location:  # macOS gives no interface, but names a device's ports in their order
        bridge, siblings = port.location, [one.device for one in listed if one.location == port.location]
        if len(siblings) == FTDI_CHANNELS.get(usb_id):
            interface = siblings.index(port.device)
    elif usb_id in FTDI_CHANNELS and re.fullmatch(r".+[A-D]", serial):  # FTDI's Windows driver adds the channel
        bridge, serial, interface = serial[:-1], serial[:-1], "ABCD".index(serial[-1])
    else:  # for a device with no serial number, that driver gives a digit that means nothing
        bridge, serial = port.device, ""
    return UsbPort(port.device, usb_id, bridge, interface, serial, port.description or "", _address(port))


def _address(port: ListPortInfo) -> tuple[int, int] | None:
    if folder := getattr(port, "usb_device_path", None):
        with contextlib.suppress(OSError, ValueError):
            return int(Path(folder, "busnum").read_text()), int(Path(folder, "devnum").read_text())
    return None
