"""How each software target is built and started."""

import os
import shutil
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from bittrue.sim.tools import Tool, built, environment_words, write_files


def _packages(debian: str, elsewhere: str) -> str:
    return f"install it with: apt-get install {debian} (or {elsewhere})"


C_COMPILER = Tool("a C compiler", ("cc", "gcc", "clang"), "CC", _packages("gcc", "xcode-select --install"))
CPP_COMPILER = Tool("a C++ compiler", ("c++", "g++", "clang++"), "CXX", _packages("g++", "xcode-select --install"))
RUSTC = Tool("rustc", ("rustc",), "RUSTC", _packages("rustc", "rustup default stable"))
_JDK = _packages("default-jdk-headless", "brew install openjdk")
JAVAC = Tool("javac", ("javac",), "JAVAC", _JDK, "-version")
JAVA = Tool("java", ("java",), "JAVA", _JDK, "-version")
OCTAVE = Tool("GNU Octave", ("octave-cli",), "OCTAVE", _packages("octave", "brew install octave"))
NEEDS = {"c": [C_COMPILER], "cpp": [CPP_COMPILER], "rust": [RUSTC], "java": [JAVAC, JAVA], "matlab": [OCTAVE]}


class Program(NamedTuple):
    command: list[str]
    how: str


def _compiled(tool: Tool, options: list[str], files: Mapping[str, str], sources: list[str], folder: Path) -> Program:
    compiler = tool.find()
    path = built("program", files, [[*compiler.command, *options, "-o", "program", *sources]], [compiler.version])
    if not os.access(path, os.X_OK):  # as in a cache that was restored from an archive
        path = Path(shutil.copy(path, folder))
        path.chmod(0o700)
    return Program([str(path)], f"compiled by {compiler.version}, with {' '.join(options)}")


def _ending(suffix: str, files: Mapping[str, str]) -> list[str]:
    return [name for name in files if name.endswith(suffix)]


def _c(files: Mapping[str, str], folder: Path) -> Program:
    return _compiled(C_COMPILER, ["-O2", *environment_words("CFLAGS")], files, [*_ending(".c", files), "-lm"], folder)


def _cpp(files: Mapping[str, str], folder: Path) -> Program:
    options = ["-std=c++11", "-O2", *environment_words("CXXFLAGS")]
    return _compiled(CPP_COMPILER, options, files, _ending(".cpp", files), folder)


def _rust(files: Mapping[str, str], folder: Path) -> Program:
    options = ["-Copt-level=2", "-Cstrip=symbols", *environment_words("RUSTFLAGS")]
    return _compiled(RUSTC, options, files, [*files][-1:], folder)


def _java(files: Mapping[str, str], folder: Path) -> Program:
    def pack(scratch: Path) -> None:
        with zipfile.ZipFile(scratch / "program.jar", "w") as jar:
            for path in sorted(scratch.glob("*.class")):
                jar.write(path, path.name)

    javac, java = JAVAC.find(), JAVA.find()
    # The quick compiler alone halves javac's time.
    command = [*javac.command, "-J-XX:TieredStopAtLevel=1", "-cp", ".", *files]
    jar = built("program.jar", files, [command], [javac.version, os.environ.get("JDK_JAVAC_OPTIONS", "")], pack)
    # A JVM writes its own warnings to standard output, and most are about this file of counters.
    start = [*java.command, "-XX:-UsePerfData", "-cp", str(jar), Path([*files][-1]).stem]
    return Program(start, f"compiled by {javac.version}")


def _matlab(files: Mapping[str, str], folder: Path) -> Program:
    octave = OCTAVE.find()
    write_files(files, folder)
    command = [*octave.command, "--norc", "--no-history", "--quiet", [*files][-1]]
    return Program(command, f"run by {octave.version}, and not by MATLAB")


# Each takes the files, of which the last is the main program, and the empty folder that the program will run in.
TOOLCHAINS: dict[str, Callable[[Mapping[str, str], Path], Program]] = {
    "c": _c,
    "cpp": _cpp,
    "rust": _rust,
    "java": _java,
    "matlab": _matlab,
}


def shared_library(files: Mapping[str, str]) -> bytes:
    compiler = C_COMPILER.find()
    options = ["-O2", "-fPIC", "-shared", "-fvisibility=hidden", *environment_words("CFLAGS")]
    command = [*compiler.command, *options, "-o", "library.so", *_ending(".c", files), "-lm"]
    return built("library.so", files, [command], [compiler.version]).read_bytes()
