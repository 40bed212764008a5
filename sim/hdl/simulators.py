"""The HDL simulators that cocotb runs, and which one takes which language."""

import abc
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from cocotb_tools import runner as runners

from bittrue.base.errors import InputError, MissingTool, unknown
from bittrue.sim.board.compiler import system_compiler

_OLDEST_VERILATOR = (5, 36)  # that cocotb 2 works with


class Simulator(abc.ABC):
    """`waves` is the name of a .vcd or .fst file to write, in the folder that the simulation runs in."""

    TITLE: ClassVar[str]
    PROGRAMS: ClassVar[tuple[str, ...]]
    INSTALL: ClassVar[str]
    SHORT_RUN: ClassVar[int]  # clock cycles of a large core that take some tens of seconds
    WANTS_WRAPPER: ClassVar[bool] = False

    def is_installed(self) -> bool:
        return all(map(shutil.which, self.PROGRAMS))

    @abc.abstractmethod
    def runner(self, waves: str | None) -> runners.Runner: ...

    @abc.abstractmethod
    def build_options(self, waves: str | None) -> dict[str, Any]: ...

    @abc.abstractmethod
    def test_options(self, waves: str | None) -> dict[str, Any]: ...


class _IcarusWritingVcd(runners.Icarus):
    def _test_command(self) -> list[list[str]]:
        return [[*command, "-vcd"] for command in super()._test_command()]  # the last format named counts


class Icarus(Simulator):
    TITLE = "Icarus Verilog"
    PROGRAMS = ("iverilog", "vvp")
    INSTALL = "Icarus Verilog was not found; install it (Debian: apt-get install iverilog)"
    SHORT_RUN = 300_000

    def runner(self, waves: str | None) -> runners.Runner:
        return _IcarusWritingVcd() if _is_vcd(waves) else runners.Icarus()

    def build_options(self, waves: str | None) -> dict[str, Any]:
        return {"waves": bool(waves)}

    def test_options(self, waves: str | None) -> dict[str, Any]:
        return {"waves": True, "plusargs": [f"+dumpfile_path={waves}"]} if waves else {}


class _VerilatorMaking(runners.Verilator):
    def __init__(self, variables: Sequence[str]) -> None:
        super().__init__()
        self._make_variables = variables

    def _build_command(self) -> list[list[str]]:
        *first, make = super()._build_command()
        return [*first, [*make, *self._make_variables]]


class Verilator(Simulator):
    TITLE = "Verilator"
    PROGRAMS = ("verilator", "make")
    INSTALL = (
        "cocotb needs Verilator 5.036 or later, with make and a C++ compiler, and none was found; "
        "install it (conda: conda install -c conda-forge verilator make)"
    )
    SHORT_RUN = 5_000_000
    WANTS_WRAPPER = True

    def is_installed(self) -> bool:
        if not super().is_installed():
            return False
        version = re.search(r"Verilator (\d+)\.(\d+)", self._ask("--version"))
        if version is None or tuple(map(int, version.groups())) < _OLDEST_VERILATOR:
            return False
        return self._has_own_compiler() or system_compiler() is not None

    def runner(self, waves: str | None) -> runners.Runner:
        # cocotb hands this Python's path to the build, where it would break another python3, such as conda's.
        variables = [f"PYTHON3={shlex.quote(sys.executable)}"]
        if not self._has_own_compiler():
            compiler = shlex.join(system_compiler() or ())
            variables += [f"CXX={compiler}", f"LINK={compiler}", "AR=ar"]
        return _VerilatorMaking(variables)

    def _has_own_compiler(self) -> bool:
        """Verilator calls the compiler that it was built with, which may not be on the path."""
        rules = Path(self._ask("--getenv", "VERILATOR_ROOT"), "include", "verilated.mk")
        named = (
            re.search(r"^CXX *= *(\S+)", rules.read_text(errors="replace"), re.MULTILINE) if rules.is_file() else None
        )
        return named is None or shutil.which(named[1]) is not None

    def _ask(self, *question: str) -> str:
        return subprocess.run(["verilator", *question], capture_output=True, text=True, errors="replace").stdout.strip()

    def build_options(self, waves: str | None) -> dict[str, Any]:
        tracing = ["--trace-fst"] if waves and not _is_vcd(waves) else []
        return {"waves": bool(waves), "build_args": ["-Wno-fatal", "--flatten", *tracing]}

    def test_options(self, waves: str | None) -> dict[str, Any]:
        return {"waves": True, "test_args": ["--trace-file", waves]} if waves else {}


class Ghdl(Simulator):
    TITLE = "GHDL"
    PROGRAMS = ("ghdl",)
    INSTALL = "GHDL was not found; install it (Debian: apt-get install ghdl)"
    SHORT_RUN = 150_000

    def runner(self, waves: str | None) -> runners.Runner:
        return runners.Ghdl()

    def build_options(self, waves: str | None) -> dict[str, Any]:
        return {"build_args": ["--std=08"]}

    def test_options(self, waves: str | None) -> dict[str, Any]:
        tracing = [f"--{Path(waves).suffix[1:]}={waves}"] if waves else []
        return {"test_args": ["--std=08"], "plusargs": ["--ieee-asserts=disable", *tracing]}


def _is_vcd(waves: str | None) -> bool:
    return waves is not None and waves.endswith(".vcd")


_SIMULATORS: dict[str, Simulator] = {"icarus": Icarus(), "verilator": Verilator(), "ghdl": Ghdl()}
# In order of preference. Verilator knows no X, so Icarus comes first for one of its two languages.
_ABLE: dict[str, Sequence[str]] = {
    "verilog": ("icarus", "verilator"),
    "systemverilog": ("verilator", "icarus"),
    "vhdl": ("ghdl",),
}


def find_simulator(language: str, wanted: str | None = None) -> Simulator:
    able = _ABLE[language]
    if wanted is not None and wanted not in _SIMULATORS:
        raise InputError(unknown("simulator", str(wanted), _SIMULATORS))
    if wanted is not None and wanted not in able:
        raise InputError(f"{wanted} does not simulate {language}; choose {' or '.join(able)}")
    candidates = [wanted] if wanted else able
    for name in candidates:
        if _SIMULATORS[name].is_installed():
            return _SIMULATORS[name]
    raise MissingTool(_SIMULATORS["icarus" if "icarus" in candidates else candidates[0]].INSTALL)
