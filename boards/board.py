"""The description of a board."""

import dataclasses
import pkgutil
import re
from dataclasses import dataclass
from typing import Any

from bittrue.base.errors import InputError


@dataclass(frozen=True)
class Board:
    """An FPGA board.

    `platform` is an Amaranth platform class, or its name as module:Class. `loader` is the board's name for
    openFPGALoader; without one, the platform's own programmer is used. `usb_ids` are those of its serial bridge, as
    in "0403:6010". `uart` is the FPGA's receive and transmit pins, where they are not the platform's own.
    """

    name: str
    platform: Any
    _: dataclasses.KW_ONLY
    loader: str | None = None
    usb_ids: tuple[str, ...] = ()
    uart: tuple[str, str] | None = None
    max_baud: int | None = None
    flash_only: bool = False  # its FPGA can be programmed only through the flash chip

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,39}", self.name):
            raise InputError(f"a board's name is up to 40 letters, digits and _.-, and not {self.name!r}")
        ids = (self.usb_ids,) if isinstance(self.usb_ids, str) else tuple(self.usb_ids)
        if not all(re.fullmatch(r"[0-9a-fA-F]{4}:[0-9a-fA-F]{4}", str(one)) for one in ids):
            raise InputError(f"a USB id is written as in '0403:6010', and {self.name} has {self.usb_ids!r}")
        object.__setattr__(self, "usb_ids", tuple(one.lower() for one in ids))
        if self.uart is not None:
            pins = () if isinstance(self.uart, str) else tuple(map(str, self.uart))
            if len(set(pins)) != 2 or not all(re.fullmatch(r"[\w:]+", pin, re.ASCII) for pin in pins):
                raise InputError(f"a UART has two pins, as in ('A4', 'pmod_0:1'), and {self.name} has {self.uart!r}")
            object.__setattr__(self, "uart", pins)

    def with_uart(self, *, rx: str, tx: str, usb_ids: tuple[str, ...] = (), max_baud: int | None = None) -> "Board":
        """The same board behind a serial bridge of your own. A pin is the package's, or a connector's: "pmod_0:1"."""
        return dataclasses.replace(self, uart=(rx, tx), usb_ids=usb_ids, max_baud=max_baud)


def new_platform(board: Board) -> Any:
    from amaranth.build import Platform  # Amaranth is slow to load

    try:
        kind = pkgutil.resolve_name(board.platform) if isinstance(board.platform, str) else board.platform
        platform = kind()
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"cannot make the platform of {board.name} from {board.platform!r}: {error}") from None
    if not isinstance(platform, Platform):
        raise InputError(f"the platform of {board.name} must be an Amaranth platform class, not {board.platform!r}")
    return platform
