"""Samples to and from a board, virtual or real."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bittrue.host.board.link import Link
from bittrue.hw.link.frames import Command
from bittrue.hw.link.layout import flag_bytes
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ports import MAX_WIDTH, Encoded, Port, Words, element_ports


class SampleStream:
    def __init__(self, graph: Graph, link: Link) -> None:
        self._graph, self._link = graph, link
        self._request_bytes = self._bytes_in_use(graph.inputs)
        self._reply_bytes = self._bytes_in_use(graph.outputs)
        spare = [MAX_WIDTH - port.fixed.width if port.fixed else 0 for port in element_ports(graph.inputs)]
        self._spare_bits = np.array(spare, np.int64)
        self._masks = np.array([2 ** port.width(graph.fmt) - 1 for port in element_ports(graph.outputs)], np.uint64)
        self._reply_size = int(self._reply_bytes.sum()) + flag_bytes(graph.outputs)
        self._commands = b""

    def reset(self) -> None:
        """Takes effect before the next sample."""
        self._commands = bytes([Command.RESET])

    def run(self, chunks: Iterable[Words]) -> Iterator[Encoded]:
        """Yields the answers in batches as they arrive. Their flags have a column for each port."""
        arrived = bytearray()
        for data in self._link.exchange(map(self._request, chunks)):
            arrived += data
            if whole := len(arrived) // self._reply_size * self._reply_size:
                yield self._unpack(np.frombuffer(bytes(arrived[:whole]), np.uint8).reshape(-1, self._reply_size))
                del arrived[:whole]

    def _request(self, words: Words) -> tuple[bytes, int]:
        extended = words.view(np.int64) << self._spare_bits >> self._spare_bits
        wide = np.ascontiguousarray(extended, dtype="<i8").view(np.uint8)
        steps = np.insert(wide[:, self._request_bytes], 0, Command.STEP, axis=1)
        request, self._commands = self._commands + steps.tobytes(), b""
        return request, len(words) * self._reply_size

    def _unpack(self, replies: NDArray[np.uint8]) -> Encoded:
        ports, flags_at = len(self._graph.outputs), self._reply_size - flag_bytes(self._graph.outputs)
        wide = np.zeros((len(replies), len(self._reply_bytes)), np.uint8)
        wide[:, self._reply_bytes] = replies[:, :flags_at]
        flags = np.unpackbits(replies[:, flags_at:], axis=1, bitorder="little").astype(bool)
        return Encoded(wide.view("<u8") & self._masks, flags[:, :ports], flags[:, ports : 2 * ports])

    def _bytes_in_use(self, ports: Sequence[Port]) -> NDArray[np.bool_]:
        """Which bytes of a row of 64-bit words travel."""
        sizes = [port.word_bytes(self._graph.fmt) for port in element_ports(ports)]
        return np.array([k < size for size in sizes for k in range(8)], dtype=bool)
