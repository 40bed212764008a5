"""The virtual board: a real board's gateware, compiled by CXXRTL and driven on its UART pins."""

import ctypes
import weakref
from fractions import Fraction
from pathlib import Path

from bittrue.base.sources import code_digest
from bittrue.boards.catalog import VIRTUAL
from bittrue.boards.chips import LARGE_MEMORIES
from bittrue.hw import gateware as cores
from bittrue.hw.gateware import Gateware
from bittrue.hw.link.uart import MIN_CLOCKS_PER_BIT
from bittrue.hw.link.uart_top import UartTop
from bittrue.model.ir.floats import FloatFormat
from bittrue.sim.board import cxxrtl

_SLICE_CYCLES = 20_000
_SLICE_BYTES = 512
_CLOCK = 1 << 16  # the driver counts time in these parts of a clock cycle


class _Progress(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_uint64) for name in ("taken", "given", "cycles", "idle"))


class VirtualBoard:
    """Simulated time passes only inside `advance`. `baud_error` is how much faster the far end of the line runs."""

    def __init__(
        self, gateware: Gateware, clocks_per_bit: Fraction = Fraction(MIN_CLOCKS_PER_BIT), baud_error: float = 0.0
    ) -> None:
        gateware = gateware.on(VIRTUAL)

        def rtlil() -> str:
            return cxxrtl.to_rtlil(UartTop(gateware.design, gateware.identity, clocks_per_bit))

        driver = Path(__file__).with_suffix(".cc").read_text(encoding="utf-8")
        identity = [repr(gateware), str(clocks_per_bit), code_digest(__name__, "amaranth")]
        library = cxxrtl.load(rtlil, driver, identity=identity)
        library.board_create.restype = ctypes.c_void_p
        self._run = library.board_run
        self._board = ctypes.c_void_p(library.board_create(round(_CLOCK * clocks_per_bit / (1 + baud_error))))
        weakref.finalize(self, library.board_destroy, self._board)
        self._output = ctypes.create_string_buffer(_SLICE_BYTES)
        self._pending = bytearray()
        self.idle = False

    def send(self, data: bytes) -> None:
        self._pending += data
        self.idle = self.idle and not data

    def advance(self, cycles: int = _SLICE_CYCLES) -> bytes:
        """Simulates a short stretch, and returns what the board sent in it."""
        if self.idle:
            return b""
        progress = _Progress()
        offered = bytes(self._pending[:_SLICE_BYTES])
        sizes = ctypes.c_size_t(len(offered)), self._output, ctypes.c_size_t(_SLICE_BYTES)
        self._run(self._board, offered, *sizes, ctypes.c_uint64(cycles), ctypes.byref(progress))
        del self._pending[: progress.taken]
        self.idle = bool(progress.idle) and not self._pending
        return self._output.raw[: progress.given]


def virtual_board(fmt: FloatFormat, gateware: Gateware | None) -> VirtualBoard:
    """With no gateware, a loadable core as large as that of any real board."""
    return VirtualBoard(gateware or cores.loadable(fmt, LARGE_MEMORIES))
