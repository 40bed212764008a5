"""Building Structured Text with the user's own matiec, the compiler of Beremiz and OpenPLC."""

import os
from pathlib import Path

from bittrue.base.errors import MissingTool, ToolError
from bittrue.base.tools import Executable, Tool
from bittrue.sim.software.compilers import C_COMPILER, CPP_COMPILER, PROGRAM
from bittrue.sim.software.toolchains import Launch, built

IEC2C = Tool(
    "matiec's iec2c",
    ("iec2c",),
    "IEC2C",
    "build it from the matiec project's sources, and put it on PATH or name it in IEC2C",
    "-v",
)
# matiec's C leaves it to the compiler whether operations fuse, and what an integer overflow does.
_OPTIONS = ["-O1", "-ffp-contract=off", "-fwrapv", "-w"]


def matiec_program(source: str, driver: str) -> Launch:
    iec2c = IEC2C.find()
    program = Path(iec2c.command[0]).resolve()
    library = _folder_of("ieclib.txt", program)
    headers = _folder_of("iec_std_lib.h", program)
    compiler, main = _compiler_for(headers)
    steps = [
        (iec2c, ["-I", str(library), "-T", ".", "block.st"]),
        (compiler, [*_OPTIONS, "-I", str(headers), main, "-o", PROGRAM, "-lm"]),
    ]
    path = built(PROGRAM, {"block.st": source, main: driver}, steps, [str(program.stat().st_mtime_ns)])
    return Launch([str(path)], f"compiled by {iec2c.version} and {compiler.version}; no PLC ran it")


def _compiler_for(headers: Path) -> tuple[Executable, str]:
    """With the driver's file name. Beremiz's headers compile only as C, and OpenPLC's only as C++."""
    compiler = C_COMPILER.find()
    try:
        compiler.run(["-w", "-fsyntax-only", "-x", "c", "iec_std_lib.h"], headers)
    except ToolError:
        return CPP_COMPILER.find(), "driver.cpp"
    return compiler, "driver.c"


def _folder_of(name: str, program: Path) -> Path:
    """In matiec's own tree, in OpenPLC's, or where `make install` puts it."""
    chosen, home = os.environ.get("MATIEC_LIB"), program.parent
    roots = [Path(chosen).absolute()] if chosen else [home / "lib", home.parent / "lib", home.parent / "share/matiec"]
    folders = [root / inner for root in roots for inner in (".", "C", "matiec", "matiec/C", "../core/lib")]
    for folder in folders:
        if (folder / name).is_file():
            return folder
    raise MissingTool(f"matiec's {name} is not under {roots[0]}; name matiec's lib folder in MATIEC_LIB")
