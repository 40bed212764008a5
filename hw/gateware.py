"""What goes on a board: a core of any machine, and what the board says of it in the handshake."""

import dataclasses
from dataclasses import dataclass

from bittrue.hw.design import LinkDesign
from bittrue.hw.fast.engine import design_of
from bittrue.hw.link.frames import Identity
from bittrue.hw.schedule.goals import BALANCED
from bittrue.hw.small.assembler import image_of
from bittrue.hw.small.instructions import Memories
from bittrue.hw.small.processor import SmallDesign
from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.graph import Graph

FAST, SMALL, LOADABLE = "fast", "small", "loadable"


@dataclass(frozen=True)
class Gateware:
    machine: str
    design: LinkDesign
    identity: Identity
    cycles: int = 0  # of a step
    goal: str | None = None  # of the fast machine

    def on(self, board: str, clock_khz: int = 0) -> "Gateware":
        return dataclasses.replace(self, identity=self.identity._replace(board=board, clock_khz=clock_khz))


def dedicated(graph: Graph, hashes: Identity, machine: str, goal: str = BALANCED) -> Gateware:
    design: LinkDesign
    if machine == FAST:
        design = design_of(graph, goal)
        cycles = design.cycles
    else:
        image = image_of(graph)
        design, cycles, goal = image.design(), image.cycles, ""
    identity = hashes._replace(machine=machine, goal=goal, float_bits=graph.fmt.width, cycles=min(cycles, 2**32 - 1))
    return Gateware(machine, design, identity, cycles, goal or None)


def loadable(fmt: FloatFormat, memories: Memories, data_style: str | None = None) -> Gateware:
    identity = Identity(machine=LOADABLE, float_bits=fmt.width, **dataclasses.asdict(memories))
    return Gateware(LOADABLE, SmallDesign(fmt, memories, data_style=data_style), identity)
