"""Samples to and from a board, virtual or real."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bittrue.host.board.link import Link
from bittrue.hw.link.frames import Command
from bittrue.hw.link.layout import flag_bytes, sample_bytes
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ports import MAX_WIDTH, Encoded, Port, Words, element_ports


class SampleStream:
    """It sends the tunables before its first sample, whatever the board holds, and then only when they change."""

    def __init__(self, graph: Graph, link: Link) -> None:
        self._graph, self._link = graph, link
        self._request_bytes = self._bytes_in_use(graph.inputs)
        self._sampled = sum(port.size for port in graph.inputs if not port.tunable)
        self._step_size = sample_bytes(graph)[0]
        self._tuned: Words | None = None  # the last that were sent
        self._reply_bytes = self._bytes_in_use(graph.outputs)
        formats = (port.fixed for port in element_ports(graph.inputs))
        spare = [MAX_WIDTH - fixed.width if fixed and fixed.signed else 0 for fixed in formats]
        self._spare_bits = np.array(spare, np.int64)
        self._masks = np.array([2 ** port.width(graph.fmt) - 1 for port in element_ports(graph.outputs)], np.uint64)
        self._reply_size = int(self._reply_bytes.sum()) + flag_bytes(graph.outputs)
        self._commands = b""

    def reset(self) -> None:
        """Takes effect before the next sample."""
        self._commands = bytes([Command.RESET])

    def begin_again(self) -> None:
        """For a new program, which knows nothing of the tunables."""
        self._tuned = None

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
        rows = np.insert(wide[:, self._request_bytes], 0, Command.STEP, axis=1)
        if self._sampled < words.shape[1] and len(words):
            rows = self._with_tuning(rows, words[:, self._sampled :])
        request, self._commands = self._commands + rows.tobytes(), b""
        return request, len(words) * self._reply_size

    def _with_tuning(self, rows: NDArray[np.uint8], tunables: Words) -> NDArray[np.uint8]:
        """The bytes of each step, after a request of its own for the tunables if they differ from the last."""
        changed = np.ones(len(rows), bool)
        changed[1:] = (tunables[1:] != tunables[:-1]).any(axis=1)
        changed[0] = self._tuned is None or (tunables[0] != self._tuned).any()
        self._tuned = tunables[-1].copy()
        steps, tunings = rows[:, : self._step_size], np.insert(rows[:, self._step_size :], 0, Command.TUNE, axis=1)
        sent = np.hstack([np.broadcast_to(changed[:, None], tunings.shape), np.ones(steps.shape, bool)])
        return np.extract(sent, np.hstack([tunings, steps]))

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
