"""The HDL simulators that cocotb runs, and which one takes which language."""

import abc
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from cocotb_tools import runner as runners

from bittrue.base.errors import InputError, MissingTool, unknown
from bittrue.base.tools import Executable, Tool, environment_words
from bittrue.sim.software.compilers import CPP_COMPILER

_GET_ICARUS = "install it (Debian: apt-get install iverilog)"
_GET_VERILATOR = "cocotb needs Verilator 5.036 or later, and make (conda: conda install -c conda-forge verilator make)"


class Simulator(abc.ABC):
    """`waves` is the name of a .vcd or .fst file to write, in the folder that the simulation runs in."""

    TITLE: ClassVar[str]
    TOOLS: ClassVar[tuple[Tool, ...]]  # cocotb looks for them on PATH alone
    SHORT_RUN: ClassVar[int]  # clock cycles of a large core that take some tens of seconds
    WANTS_WRAPPER: ClassVar[bool] = False

    def find(self) -> Executable:
        simulator, *_ = (tool.find() for tool in self.TOOLS)
        return simulator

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
    TOOLS = (Tool(TITLE, ("iverilog",), None, _GET_ICARUS, "-V"), Tool("vvp", ("vvp",), None, _GET_ICARUS, None))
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
    TOOLS = (
        Tool(TITLE, ("verilator",), None, _GET_VERILATOR, oldest=(5, 36)),
        Tool("make", ("make",), None, _GET_VERILATOR, None),
    )
    SHORT_RUN = 5_000_000
    WANTS_WRAPPER = True

    def find(self) -> Executable:
        self._compiler_variables(verilator := super().find())
        return verilator

    def runner(self, waves: str | None) -> runners.Runner:
        # cocotb hands this Python's path to the build, where it would break another python3, such as conda's.
        return _VerilatorMaking([f"PYTHON3={shlex.quote(sys.executable)}", *self._compiler_variables(super().find())])

    def _compiler_variables(self, verilator: Executable) -> list[str]:
        """Verilator calls the compiler that it was built with, which may not be on the path."""
        rules = Path(verilator.run(["--getenv", "VERILATOR_ROOT"]), "include", "verilated.mk")
        own = re.search(r"^CXX *= *(\S+)", rules.read_text(errors="replace") if rules.is_file() else "", re.MULTILINE)
        if not environment_words("CXX") and (own is None or shutil.which(own[1])):
            return []
        compiler = shlex.join(CPP_COMPILER.find().command)
        return [f"CXX={compiler}", f"LINK={compiler}", "AR=ar"]

    def build_options(self, waves: str | None) -> dict[str, Any]:
        tracing = ["--trace-fst"] if waves and not _is_vcd(waves) else []
        return {"waves": bool(waves), "build_args": ["-Wno-fatal", "--flatten", *tracing]}

    def test_options(self, waves: str | None) -> dict[str, Any]:
        return {"waves": True, "test_args": ["--trace-file", waves]} if waves else {}


class Ghdl(Simulator):
    TITLE = "GHDL"
    TOOLS = (Tool(TITLE, ("ghdl",), None, "install it (Debian: apt-get install ghdl)"),)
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
    missing = {}
    for name in [wanted] if wanted else able:
        try:
            _SIMULATORS[name].find()
            return _SIMULATORS[name]
        except MissingTool as error:
            missing[name] = error
    raise missing.get("icarus") or missing[name]
