"""What makes two sweeps the same one, in a form that JSON keeps. Each case's own digest covers the rest."""

import contextlib
import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bittrue.host.results.frames import is_frame, signals_of
from bittrue.host.setup.fixed_point import plan_named
from bittrue.host.setup.format_advice import is_auto
from bittrue.host.setup.invocation import BlockName
from bittrue.host.setup.options import DEFAULTS
from bittrue.host.sweeps.spec import SweepSpec
from bittrue.host.sweeps.variables import Draw
from bittrue.model.definition.block import Block, parameter_values


def identity_of(spec: SweepSpec, draws: Sequence[Draw]) -> dict[str, str]:
    """Where and how fast it runs is no part of it. The files that it reads are checked apart."""
    keywords = {"on": spec.on, **DEFAULTS, **spec.keywords}
    options = {f"--{name}": _text(value) for name, value in keywords.items() if name not in ("port", "baud")}
    if (fixed := keywords["fixed"]) is not None and not is_auto(fixed):
        options["--fixed"] = _digest(plan_named(fixed).to_toml())
    if isinstance(spec.block, BlockName):
        block = {"block": " ".join(spec.block.words())}
    else:
        block = {"block's class or parameters": _digest(_text(spec.block))}
    return {**block, "stimulus": _digest(_text(spec.stimulus)), "cases": _digest(_text(draws)), **options}


def _text(value: Any) -> str:
    if isinstance(value, Block):
        # Journals from before blocks took a solver stay valid.
        given = {name: one for name, one in parameter_values(value).items() if name != "solver" or one is not None}
        return f"{type(value).__name__}{_text(given)}"
    if isinstance(value, np.ndarray) and value.dtype != object:
        return f"{value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    if is_frame(value):
        return _text(signals_of(value))
    if isinstance(value, Mapping):
        return _text([(key, value[key]) for key in value])
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    if hasattr(value, "__code__"):
        with contextlib.suppress(Exception), np.errstate(all="ignore"):  # a stimulus, as a function of time
            return _text(np.asarray(value(np.geomspace(1e-4, 1e4, 200)), np.float64))
    return repr(os.fspath(value)) if isinstance(value, os.PathLike) else re.sub(" at 0x[0-9a-fA-F]+", "", repr(value))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]
