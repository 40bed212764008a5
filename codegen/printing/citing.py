"""Where a statement comes from, in words that say nothing of the machine that printed it."""

import functools
import re
from pathlib import Path

from bittrue.codegen.printing.printer import one_line
from bittrue.model.ir.graph import SourceLine

_PACKAGE = Path(__file__).resolve().parents[2]
# A node has one of their lines where no line of a block was running, as in a Runge-Kutta step.
_OUR_OWN = [_PACKAGE / folder for folder in ("bittrue", "codegen", "host", "matlab", "model", "simulink")]


def citation(source: SourceLine) -> str:
    name, part = _file_name(source.file), one_line(".".join(getattr(source, "part", ())))
    return (f"{name}:{source.line}" if name else "added by bittrue") + (f", in {part}" if part else "")


def is_our_own(source: SourceLine | None) -> bool:
    return source is not None and _file_name(source.file) is None


@functools.lru_cache(maxsize=256)
def _file_name(file: str) -> str | None:
    if any(map(Path(file).resolve().is_relative_to, _OUR_OWN)):
        return None
    return one_line(re.split(r"[/\\]", file)[-1])
