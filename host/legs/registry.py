"""The legs of a run, by name."""

from typing import Any

from bittrue.base.errors import InputError, unknown
from bittrue.host.legs.base import Leg
from bittrue.host.legs.fpga_leg import FpgaLeg
from bittrue.host.legs.hdl_leg import HDLS, HdlLeg
from bittrue.host.legs.model_legs import REFERENCE, ReferenceLeg
from bittrue.host.legs.reopening_leg import ReopeningLeg
from bittrue.host.legs.software_legs import SOFTWARE
from bittrue.host.setup.board_options import BoardOptions
from bittrue.host.setup.job import TracedBlock

FPGA = "fpga"
LEGS = (REFERENCE, *SOFTWARE, *HDLS, FPGA)
HIL_LEGS = ["python", "st", FPGA]


def open_leg(
    name: str,
    traced: TracedBlock,
    *,
    board_options: BoardOptions | None = None,
    seed: int = 0,
    shorten: bool = False,
    plc: str | None = None,
) -> Leg:
    if name not in LEGS:
        raise InputError(unknown("target", str(name), LEGS))
    if name == FPGA:
        return FpgaLeg(traced, board_options or BoardOptions())
    if board_options and board_options != BoardOptions():
        raise InputError(f"a board and its options are for the target fpga, and not for {name}")
    if name in HDLS:
        return HdlLeg(traced, name, seed, shorten)
    if name == REFERENCE:
        return ReferenceLeg(traced)
    software: Any = SOFTWARE[name]
    options = [plc] if name == "st" and plc is not None else []
    return ReopeningLeg(traced, lambda one: software(one, *options))
