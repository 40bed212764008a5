"""What goes on a board: a core of any machine, and what the board says of it in the handshake."""

import dataclasses
import hashlib
from dataclasses import dataclass

from bittrue.hw.design import Design, LinkDesign
from bittrue.hw.fast.engine import design_of
from bittrue.hw.link.frames import HASH_BYTES, Identity
from bittrue.hw.link.layout import without_defaults
from bittrue.hw.pipeline.circuit.translation import refusal
from bittrue.hw.pipeline.design import PipelineDesign, pipeline_of
from bittrue.hw.pipeline.fabric import ECP5_FABRIC, Fabric
from bittrue.hw.schedule.goals import BALANCED, FAST, PIPELINE, SMALL
from bittrue.hw.small.assembler import image_of
from bittrue.hw.small.instructions import ENTRIES, OPCODE_BITS, Memories, Opcode
from bittrue.hw.small.processor import SmallDesign
from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.graph import Graph

LOADABLE = "loadable"
_MOST_PIPELINE_LUTS = 20_000  # where the pipeline is only the default: what an ECP5-25F can route
# A loadable core's design hash, so that one is never given a program that it would read otherwise.
INSTRUCTION_SET = hashlib.sha256(repr([*Opcode, OPCODE_BITS, *ENTRIES]).encode()).digest()[:HASH_BYTES]


@dataclass(frozen=True)
class Gateware:
    machine: str
    design: LinkDesign
    identity: Identity
    cycles: int = 0  # of a step
    goal: str | None = None  # the small machine has none
    tune_cycles: int = 0  # how many more a step takes when it reads the tunables

    def on(self, board: str, clock_khz: int = 0) -> "Gateware":
        return dataclasses.replace(self, identity=self.identity._replace(board=board, clock_khz=clock_khz))


def machine_of(design: Design) -> str:
    return PIPELINE if isinstance(design, PipelineDesign) else FAST


def exported(graph: Graph, machine: str | None, goal: str, clock_mhz: float | None = None) -> Design:
    """The core that goes under a top. With no `machine` it is the pipeline, if that fits."""
    if machine == PIPELINE or (machine is None and not refusal(graph)):
        design = pipeline_of(graph, goal, ECP5_FABRIC.at(clock_mhz))
        if machine or design.luts <= _MOST_PIPELINE_LUTS:
            return design
    return design_of(graph, goal)


def dedicated(
    graph: Graph, design_hash: bytes, machine: str, goal: str = BALANCED, fabric: Fabric = ECP5_FABRIC
) -> Gateware:
    design: LinkDesign
    graph = without_defaults(graph)
    if machine == SMALL:
        image = image_of(graph)
        design, cycles, tune_cycles, goal = image.design(), image.cycles, image.tune_cycles, ""
    else:
        design = design_of(graph, goal) if machine == FAST else pipeline_of(graph, goal, fabric)
        cycles, tune_cycles = design.lone_cycles, design.tune_cycles  # the link has one sample under way at a time
    identity = Identity(
        design_hash, machine=machine, goal=goal, float_bits=graph.fmt.width, cycles=min(cycles, 2**32 - 1)
    )
    return Gateware(machine, design, identity, cycles, goal or None, tune_cycles)


def loadable(fmt: FloatFormat, memories: Memories, data_style: str | None = None) -> Gateware:
    identity = Identity(INSTRUCTION_SET, machine=LOADABLE, float_bits=fmt.width, **dataclasses.asdict(memories))
    return Gateware(LOADABLE, SmallDesign(fmt, memories, data_style=data_style), identity)
