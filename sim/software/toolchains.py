"""How each software target is built and started."""

import os
import platform
import shutil
import zipfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from bittrue.base.cache import cached, digest
from bittrue.base.errors import MissingTool
from bittrue.base.tools import Tool, environment_words
from bittrue.sim.software.compilers import C_COMPILER, CPP_COMPILER, LIBRARY, PROGRAM, WINDOWS, Steps, cpp_build


def _packages(debian: str, elsewhere: str) -> str:
    return f"install it with: apt-get install {debian} (or {elsewhere})"


RUSTC = Tool("rustc", ("rustc",), "RUSTC", _packages("rustc", "rustup default stable"))
_JDK = _packages("default-jdk-headless", "brew install openjdk")
JAVAC = Tool("javac", ("javac",), "JAVAC", _JDK, "-version")
JAVA = Tool("java", ("java",), "JAVA", _JDK, "-version")
OCTAVE = Tool("GNU Octave", ("octave-cli",), "OCTAVE", _packages("octave", "brew install octave"))
NEEDS = {"c": [C_COMPILER], "cpp": [CPP_COMPILER], "rust": [RUSTC], "java": [JAVAC, JAVA], "matlab": [OCTAVE]}


class Launch(NamedTuple):
    """The command that starts a built program, and how it was built."""

    command: list[str]
    how: str


def built(
    product: str,
    files: Mapping[str, str],
    steps: Steps,
    facts: Sequence[str] = (),
    finish: Callable[[Path], object] = lambda folder: None,
) -> Path:
    """The file `product`, which the tools make from the files. `facts` are all else that it depends on."""

    def build(folder: Path) -> Path:
        write_files(files, folder)
        for tool, arguments in steps:
            tool.run(arguments, folder)
        finish(folder)
        return folder / product

    key = digest([repr(files), repr(steps), *facts, platform.machine(), platform.system()])
    return cached(f"{key}-{product}", build)


def write_files(files: Mapping[str, str], folder: Path) -> None:
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def _compiled(files: Mapping[str, str], steps: Steps, options: list[str], folder: Path) -> Launch:
    path = built(PROGRAM, files, steps)
    if not os.access(path, os.X_OK):  # as in a cache that was restored from an archive
        path = Path(shutil.copy(path, folder))
        path.chmod(0o700)
    return Launch([str(path)], f"compiled by {steps[0][0].version}, with {' '.join(options)}")


def _ending(suffix: str, files: Mapping[str, str]) -> list[str]:
    return [name for name in files if name.endswith(suffix)]


def _c(files: Mapping[str, str], folder: Path) -> Launch:
    options = ["-O2", *environment_words("CFLAGS")]
    arguments = [*options, "-o", PROGRAM, *_ending(".c", files), "-lm"]
    return _compiled(files, [(C_COMPILER.find(), arguments)], options, folder)


def _cpp(files: Mapping[str, str], folder: Path) -> Launch:
    options = ["-std=c++11", "-O2", *environment_words("CXXFLAGS")]
    return _compiled(*cpp_build(CPP_COMPILER.find(), options, dict(files), PROGRAM), options, folder)


def _rust(files: Mapping[str, str], folder: Path) -> Launch:
    options = ["-Copt-level=2", "-Cstrip=symbols", *environment_words("RUSTFLAGS")]
    return _compiled(files, [(RUSTC.find(), [*options, "-o", PROGRAM, [*files][-1]])], options, folder)


def _java(files: Mapping[str, str], folder: Path) -> Launch:
    def pack(scratch: Path) -> None:
        with zipfile.ZipFile(scratch / "program.jar", "w") as jar:
            for path in sorted(scratch.glob("*.class")):
                jar.write(path, path.name)

    javac, java = JAVAC.find(), JAVA.find()
    # The quick compiler alone halves javac's time.
    arguments = ["-J-XX:TieredStopAtLevel=1", "-cp", ".", *files]
    jar = built("program.jar", files, [(javac, arguments)], [os.environ.get("JDK_JAVAC_OPTIONS", "")], pack)
    # A JVM writes its own warnings to standard output, and most are about this file of counters.
    start = [*java.command, "-XX:-UsePerfData", "-cp", str(jar), Path([*files][-1]).stem]
    return Launch(start, f"compiled by {javac.version}")


def _matlab(files: Mapping[str, str], folder: Path) -> Launch:
    if WINDOWS:  # where nothing makes sure that Octave's standard streams pass bytes unchanged
        raise MissingTool("bittrue cannot drive Octave on Windows; use WSL, or the exported test bench")
    octave = OCTAVE.find()
    write_files(files, folder)
    command = [*octave.command, "--norc", "--no-history", "--quiet", [*files][-1]]
    return Launch(command, f"run by {octave.version}, and not by MATLAB")


# Each takes the files, of which the last is the main program, and the empty folder that the program will run in.
TOOLCHAINS: dict[str, Callable[[Mapping[str, str], Path], Launch]] = {
    "c": _c,
    "cpp": _cpp,
    "rust": _rust,
    "java": _java,
    "matlab": _matlab,
}


def shared_library(files: Mapping[str, str]) -> bytes:
    compiler = C_COMPILER.find()
    options = ["-O2", "-fPIC", "-shared", "-fvisibility=hidden", *environment_words("CFLAGS")]
    arguments = [*options, "-o", LIBRARY, *_ending(".c", files), "-lm"]
    return built(LIBRARY, files, [(compiler, arguments)]).read_bytes()
