"""An Amaranth design and a C++ driver, compiled together and loaded into this process."""

import ctypes
import platform
from collections.abc import Callable, Iterable
from pathlib import Path

from bittrue.base import cache
from bittrue.base.errors import ToolError
from bittrue.codegen.hdl import yosys
from bittrue.sim.board import compiler, idle_logic


def load(rtlil: Callable[[], str], driver: str, *, identity: Iterable[str | bytes]) -> ctypes.CDLL:
    """`identity` must fix all that `rtlil` returns, since a cached design is not elaborated again.

    The driver follows the generated code in one file, and sees the top module `top` as `cxxrtl_design::p_top`.
    """

    def build(folder: Path) -> Path:
        compiler.require_compiler()
        source = f"{idle_logic.guarded(yosys.rtlil_to_cxxrtl(rtlil()))}\n{driver}"
        return compiler.build_library(source, yosys.cxxrtl_headers(), folder)

    recipe = [Path(str(module.__file__)).read_bytes() for module in (yosys, idle_logic, compiler)]
    key = cache.digest([*identity, driver, *recipe, platform.system(), platform.machine()])
    try:
        return ctypes.CDLL(str(cache.cached(f"cxxrtl-{key}.so", build)))
    except OSError as error:
        raise ToolError(f"cannot build or load the simulation: {error}. BITTRUE_CACHE chooses its folder") from error
