"""The legs of a run, by name."""

import contextlib
import functools
from collections.abc import Iterable

from bittrue.base.errors import InputError, MissingTool, unknown
from bittrue.host.legs.base import Leg
from bittrue.host.legs.fpga_leg import FpgaLeg
from bittrue.host.legs.hdl_leg import HDLS, HdlLeg
from bittrue.host.legs.model_legs import REFERENCE, ReferenceLeg
from bittrue.host.legs.software_legs import SOFTWARE, ReopeningLeg, software_leg
from bittrue.host.setup.job import TracedBlock
from bittrue.host.setup.options import FPGA, RunOptions

LEGS = (REFERENCE, *SOFTWARE, *HDLS, FPGA)
HIL_LEGS = ["python", "st", FPGA]


def open_leg(name: str, traced: TracedBlock, options: RunOptions | None = None, *, whole: bool = False) -> Leg:
    """Unless `options` give the steps or it must take the `whole` job, a slow leg takes only the first samples."""
    options = options or RunOptions()
    if name not in LEGS:
        raise InputError(unknown("target", str(name), LEGS))
    if name == FPGA:
        return FpgaLeg(traced, options.board)
    if name in HDLS:
        return HdlLeg(traced, name, options.stimulus.seed, shorten=options.stimulus.steps is None and not whole)
    if name == REFERENCE:
        return ReferenceLeg(traced)
    return ReopeningLeg(traced, functools.partial(software_leg, name, options.plc))


def open_legs(
    opened: contextlib.ExitStack,
    names: Iterable[str],
    traced: TracedBlock,
    options: RunOptions,
    *,
    as_exported: bool = False,
) -> tuple[dict[str, Leg], dict[str, str]]:
    """Those that can run, and why each of the others cannot. A comparison adds the reference itself.

    Software runs `as_exported` if its constants are named, which takes another trace.
    """
    legs: dict[str, Leg] = {}
    not_run: dict[str, str] = {}
    for name in (name for name in names if name != REFERENCE):
        try:
            own = traced.with_names if as_exported and name in SOFTWARE else traced
            legs[name] = opened.enter_context(contextlib.closing(open_leg(name, own, options)))
        except MissingTool as missing:
            not_run[name] = str(missing)
    return legs, not_run
