"""How one sample lies in the link's streams, and the hashes that name a design."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from bittrue.hw.link.frames import HASH_BYTES, Identity
from bittrue.model.ir.fingerprint import fingerprint
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ports import Port
from bittrue.model.ir.rewrite import inlined


def flag_bytes(outputs: Sequence[Port]) -> int:
    """After a sample's outputs comes a bit for each port that saturated, and then one for each with a NaN."""
    return -(-2 * len(outputs) // 8)


def hashes_of(graph: Graph, parameters: Mapping[str, Any]) -> Identity:
    """The design's hash is of what a board computes, and not of how: a better schedule leaves it as it is.

    The interface's is of what outlasts a better graph too, and so must never be computed in another way.
    """
    ports = [[[port.name, port.shape, port.format] for port in side] for side in (graph.inputs, graph.outputs)]
    facts = [graph.name, graph.fmt.name, graph.dt, ports, sorted(parameters.items())]
    text = json.dumps(facts, skipkeys=True, default=lambda value: value.tolist() if hasattr(value, "tolist") else None)
    interface = hashlib.sha256(text.encode()).digest()
    return Identity(fingerprint(inlined(graph))[:HASH_BYTES], interface_hash=interface[:HASH_BYTES])
