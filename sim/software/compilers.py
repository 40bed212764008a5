"""The C and C++ compilers: the system's, or else the one in the ziglang package."""

import functools
import importlib.metadata
import sys
from collections.abc import Sequence

from bittrue.base.tools import Executable, Tool

Steps = list[tuple[Executable, list[str]]]

WINDOWS = sys.platform == "win32"
PROGRAM = "program.exe" if WINDOWS else "program"
LIBRARY = "library.dll" if WINDOWS else "library.so"

# Linking with `zig c++` first builds all of libc++, which takes minutes. Our C++ needs only this much of it.
_ZIG_RUNTIME = """
#include <stdlib.h>
void *operator new(size_t size) { return malloc(size); }
void *operator new[](size_t size) { return malloc(size); }
void operator delete(void *memory) noexcept { free(memory); }
void operator delete[](void *memory) noexcept { free(memory); }
void operator delete(void *memory, size_t) noexcept { free(memory); }
void operator delete[](void *memory, size_t) noexcept { free(memory); }
extern "C" void __cxa_pure_virtual() { abort(); }
"""
_WITHOUT_LIBCPP = ["-fno-exceptions", "-fno-rtti", "-D_LIBCPP_VERBOSE_ABORT(...)=__builtin_trap()"]


def _zig(language: str) -> Executable | None:
    try:
        package = importlib.metadata.distribution("ziglang")
    except importlib.metadata.PackageNotFoundError:
        return None
    program = package.locate_file("ziglang/zig.exe" if WINDOWS else "ziglang/zig")
    # By default it would use all that this processor has, and a cache may be shared with another.
    return Executable("zig", (str(program), language, "-mcpu=baseline", "-g0"), f"ziglang {package.version}")


def _compiler(title: str, programs: tuple[str, ...], variable: str, debian: str, language: str) -> Tool:
    install = f"install it with: apt-get install {debian} (or {sys.executable} -m pip install ziglang)"
    # What lies on Windows's PATH is often another program's own compiler, for 32 bits or for Cygwin.
    return Tool(title, () if WINDOWS else programs, variable, install, packaged=functools.partial(_zig, language))


C_COMPILER = _compiler("a C compiler", ("cc", "gcc", "clang"), "CC", "gcc", "cc")
CPP_COMPILER = _compiler("a C++ compiler", ("c++", "g++", "clang++"), "CXX", "g++", "c++")


def is_zig(compiler: Executable) -> bool:
    return compiler.version.startswith("ziglang")


def cpp_build(
    compiler: Executable, options: Sequence[str], files: dict[str, str], product: str
) -> tuple[dict[str, str], Steps]:
    """All the files, and the steps that make a PROGRAM or a LIBRARY of those that end in .cpp."""
    linking = ["-shared", "-o", product] if product == LIBRARY else ["-o", product]
    if not is_zig(compiler):
        if WINDOWS:  # Python does not look for MinGW's own DLLs on PATH
            linking.append("-static")
        return files, [(compiler, [*options, *(name for name in files if name.endswith(".cpp")), *linking])]
    files, linker = files | {"zig-runtime.cpp": _ZIG_RUNTIME}, _zig("cc")
    assert linker
    objects = {name: f"{name}.o" for name in files if name.endswith(".cpp")}
    steps = [(compiler, [*options, *_WITHOUT_LIBCPP, "-c", name, "-o", made]) for name, made in objects.items()]
    return files, [*steps, (linker, ["-O2", *objects.values(), *linking, "-lm"])]
