"""How one sample lies in the link's streams, and the hash that names a design."""

import dataclasses
import hashlib
from collections.abc import Sequence

from bittrue.hw.link.frames import BOARD_HEADER, CRC_BYTES, HASH_BYTES, MAX_DATA
from bittrue.model.ir.fingerprint import fingerprint
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ports import Port
from bittrue.model.passes.rewrite import inlined


def flag_bytes(outputs: Sequence[Port]) -> int:
    """After a sample's outputs comes a bit for each port that saturated, and then one for each with a NaN."""
    return -(-2 * len(outputs) // 8)


def sample_bytes(graph: Graph) -> tuple[int, int]:
    """Of a step's request, and of its reply. The tunables travel apart."""
    sampled = [port for port in graph.inputs if not port.tunable]
    given, got = (sum(port.word_bytes(graph.fmt) * port.size for port in side) for side in (sampled, graph.outputs))
    return 1 + given, got + flag_bytes(graph.outputs)


def handling_cycles(graph: Graph) -> int:
    """At most what a board spends, beside the step, on moving a sample between the link's buffers and the core."""
    return 4 + 2 * sum(sample_bytes(graph))


def line_seconds(graph: Graph, baud: int) -> float:
    """What a sample takes on the serial line at best: in its busier direction, in full frames."""
    framed = MAX_DATA + BOARD_HEADER.size + CRC_BYTES + 2  # with COBS's byte and the delimiter
    return max(sample_bytes(graph)) * framed / MAX_DATA * 10 / baud


def without_defaults(graph: Graph) -> Graph:
    """A host sends the tunables before its first sample, so their defaults are no part of a board's gateware."""
    inputs = (dataclasses.replace(port, default=()) if port.tunable else port for port in graph.inputs)
    return dataclasses.replace(graph, inputs=tuple(inputs))


def design_hash(graph: Graph) -> bytes:
    """Of what a board computes, and not of how: a better schedule leaves it as it is."""
    digest = fingerprint(inlined(without_defaults(graph)))
    if tunables := sum(port.tunable for port in graph.inputs):  # they travel apart from plain inputs
        digest = hashlib.sha256(digest + str(tunables).encode()).digest()
    return digest[:HASH_BYTES]
