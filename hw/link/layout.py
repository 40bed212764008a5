"""How one sample lies in the link's streams, and the hash that names a design."""

from collections.abc import Sequence

from bittrue.hw.link.frames import BOARD_HEADER, CRC_BYTES, HASH_BYTES, MAX_DATA
from bittrue.model.ir.fingerprint import fingerprint
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ports import Port
from bittrue.model.ir.rewrite import inlined


def flag_bytes(outputs: Sequence[Port]) -> int:
    """After a sample's outputs comes a bit for each port that saturated, and then one for each with a NaN."""
    return -(-2 * len(outputs) // 8)


def sample_bytes(graph: Graph) -> tuple[int, int]:
    """Of a step's request, and of its reply."""
    given, got = (
        sum(port.word_bytes(graph.fmt) * port.size for port in side) for side in (graph.inputs, graph.outputs)
    )
    return 1 + given, got + flag_bytes(graph.outputs)


def handling_cycles(graph: Graph) -> int:
    """At most what a board spends, beside the step, on moving a sample between the link's buffers and the core."""
    return 4 + 2 * sum(sample_bytes(graph))


def line_seconds(graph: Graph, baud: int) -> float:
    """What a sample takes on the serial line at best: in its busier direction, in full frames."""
    framed = MAX_DATA + BOARD_HEADER.size + CRC_BYTES + 2  # with COBS's byte and the delimiter
    return max(sample_bytes(graph)) * framed / MAX_DATA * 10 / baud


def design_hash(graph: Graph) -> bytes:
    """Of what a board computes, and not of how: a better schedule leaves it as it is."""
    return fingerprint(inlined(graph))[:HASH_BYTES]
