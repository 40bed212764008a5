"""pyserial's handler for bittrue:// URLs, each of which names a virtual board in this process."""

import itertools
import time
import weakref
from typing import Any

import serial

from bittrue.sim.board.virtual_board import VirtualBoard

_boards: weakref.WeakValueDictionary[str, VirtualBoard] = weakref.WeakValueDictionary()
_numbers = itertools.count()


def url_of(board: VirtualBoard) -> str:
    """What `serial.serial_for_url` opens the board by, for as long as the board lives."""
    if __package__ not in serial.protocol_handler_packages:
        serial.protocol_handler_packages.append(__package__)
    url = f"bittrue://virtual/{next(_numbers)}"
    _boards[url] = board
    return url


class Serial(serial.SerialBase):
    """The board runs while the host waits to read."""

    def open(self) -> None:
        if self.port is None or self.port not in _boards:
            raise serial.SerialException(f"no virtual board at {self.port}")
        self._board = _boards[self.port]
        self._arrived = bytearray()
        self.is_open = True

    def close(self) -> None:
        self.is_open = False

    @property
    def in_waiting(self) -> int:
        return len(self._arrived)

    def read(self, size: int = 1, /) -> bytes:
        self._require_open()
        deadline = None if self.timeout is None else time.monotonic() + self.timeout
        while len(self._arrived) < size:
            self._arrived += self._board.advance()
            left = 0.1 if deadline is None else deadline - time.monotonic()
            if left <= 0:
                break
            if self._board.idle and len(self._arrived) < size:
                time.sleep(left)
        data = bytes(self._arrived[:size])
        del self._arrived[:size]
        return data

    def write(self, data: Any, /) -> int:
        self._require_open()
        self._board.send(bytes(data))
        return len(data)

    def _reconfigure_port(self) -> None:
        """The simulated line has one rate, whatever the host asks for."""

    def _require_open(self) -> None:
        if not self.is_open:
            raise serial.PortNotOpenError()
