"""The serial ports that may lead to a board."""

import re
from dataclasses import dataclass

from serial.tools import list_ports

from bittrue.boards.board import Board
from bittrue.boards.catalog import PROGRAMMING_BRIDGES


@dataclass(frozen=True)
class UsbPort:
    device: str
    usb_id: str
    bridge: str  # the same for all ports of one USB device
    interface: int | None
    description: str
    usb_folder: str | None  # in Linux's sysfs


def usb_ports() -> list[UsbPort]:
    found = []
    for port in sorted(list_ports.comports(), key=lambda port: port.device):
        if port.vid is not None and port.pid is not None:
            place = re.fullmatch(r"(.+):\w+\.(\d+)", port.location or "")
            bridge = place[1] if place else port.location or port.serial_number or port.device
            folder = getattr(port, "usb_device_path", None)
            usb_id, interface = f"{port.vid:04x}:{port.pid:04x}", int(place[2]) if place else None
            found.append(UsbPort(port.device, usb_id, bridge, interface, port.description or "", folder))
    return found


def candidates(board: Board) -> list[UsbPort]:
    """Ports with the board's USB id, but not one that drives its programming pins."""
    ports = [port for port in usb_ports() if port.usb_id in board.usb_ids]
    return [port for port in ports if board.uart or port.usb_id not in PROGRAMMING_BRIDGES or port.interface != 0]
