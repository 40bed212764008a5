"""How one sample lies in the link's streams, and the hash that names a design."""

from collections.abc import Sequence

from bittrue.hw.link.frames import HASH_BYTES, Identity
from bittrue.model.ir.fingerprint import fingerprint
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ports import Port
from bittrue.model.ir.rewrite import inlined


def flag_bytes(outputs: Sequence[Port]) -> int:
    """After a sample's outputs comes a bit for each port that saturated, and then one for each with a NaN."""
    return -(-2 * len(outputs) // 8)


def hashes_of(graph: Graph) -> Identity:
    """The hash is of what a board computes, and not of how: a better schedule leaves it as it is."""
    return Identity(fingerprint(inlined(graph))[:HASH_BYTES])
