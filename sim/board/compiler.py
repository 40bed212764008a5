"""Finding a C++ compiler, and building a shared library with it. Run as a module, it exits 0 if there is one."""

import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from bittrue.base.errors import ToolError

_FLAGS = [
    "-std=c++14",
    "-O2",
    "-fPIC",
    "-fno-exceptions",
    "-fno-rtti",
    "-fvisibility=hidden",
    "-DNDEBUG",
    "-w",
]

# GCC 12's mod/ref analysis has been seen to drop a store from a CXXRTL model. Peeling unrolls its wide words.
_GCC_FLAGS = ["-fno-ipa-modref", "-fpeel-loops"]

# Linking with `zig c++` first builds all of libc++, which takes minutes. A model needs only this much of it.
_ZIG_RUNTIME = """
#include <cstdlib>
void *operator new(size_t size) { return malloc(size); }
void *operator new[](size_t size) { return malloc(size); }
void operator delete(void *memory) noexcept { free(memory); }
void operator delete[](void *memory) noexcept { free(memory); }
void operator delete(void *memory, size_t) noexcept { free(memory); }
void operator delete[](void *memory, size_t) noexcept { free(memory); }
extern "C" void __cxa_pure_virtual() { abort(); }
#ifdef __linux__
extern "C" void verbose_abort() __asm__("_ZNSt3__122__libcpp_verbose_abortEPKcz");
extern "C" void verbose_abort() { abort(); }
#endif
"""


def system_compiler() -> list[str] | None:
    for candidate in (os.environ.get("CXX", ""), "c++", "g++", "clang++"):
        command = shlex.split(candidate)
        if command and shutil.which(command[0]):
            return command
    return None


def has_zig() -> bool:
    return importlib.util.find_spec("ziglang") is not None


def require_compiler() -> None:
    if not system_compiler() and not has_zig():
        raise ToolError(
            "the virtual board needs a C++ compiler, and none was found. Install g++ or clang++ "
            f"(Debian: apt-get install g++), or bittrue's ziglang extra: {sys.executable} -m pip install ziglang"
        )


def build_library(source: str, include: Path, folder: Path) -> Path:
    require_compiler()
    flags = [*_FLAGS, f"-I{include}"]
    if compiler := system_compiler():
        trial = [*compiler, "-Werror", *_GCC_FLAGS, "-fsyntax-only", "-x", "c++", "-"]
        flags += _GCC_FLAGS if subprocess.run(trial, input=b"", capture_output=True).returncode == 0 else []
        commands = [[*compiler, *flags, "-shared", "model.cc", "-o", "model.so"]]
    else:
        source += _ZIG_RUNTIME
        zig = [sys.executable, "-P", "-m", "ziglang"]
        commands = [
            [*zig, "c++", *flags, "-g0", "-c", "model.cc", "-o", "model.o"],
            [*zig, "cc", "-shared", "model.o", "-o", "model.so"],
        ]
    (folder / "model.cc").write_text(source, encoding="utf-8")
    for command in commands:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode != 0:
            raise ToolError(f"the C++ compiler failed: {shlex.join(command)}\n{done.stderr.strip()[-2000:]}")
    return folder / "model.so"


if __name__ == "__main__":
    sys.exit(0 if system_compiler() or has_zig() else 1)
