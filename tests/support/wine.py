"""Windows's own Python under Wine, with stand-ins for the two things that Wine 8 lacks.

It has no bcryptprimitives.dll, which wasmtime asks for random bytes. And zig.exe cannot lock its cache there, so a
relay takes its place, and has the same release of Zig on Linux compile for Windows with the same arguments.
"""

import contextlib
import os
import re
import subprocess
import sys
import threading

from support.blocks import ROOT

HOME = ROOT / "build" / "wine"
PYTHON = HOME / "python" / "python.exe"
_PACKAGES = PYTHON.parent / "Lib" / "site-packages"
_ZIG = HOME / "zig" / "ziglang" / "zig"
_FOR_WINDOWS = ("-target", "x86_64-windows-gnu")

_RANDOM_BYTES = """
#include <stddef.h>
unsigned char SystemFunction036(void *bytes, unsigned long size);
__declspec(dllexport) int ProcessPrng(void *bytes, size_t size) { return SystemFunction036(bytes, size); }
"""
_RELAY = r"""
#include <direct.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

int main(int count, char **words) {
    char *folder = _getcwd(NULL, 0);
    _chdir(getenv("RELAY"));
    FILE *file = fopen("draft", "wb");
    fputs(folder, file);
    for (int k = 1; k < count; k++) fprintf(file, "\n%s", words[k]);
    fclose(file);
    rename("draft", "request");
    while (!(file = fopen("reply", "rb"))) Sleep(50);
    int status = fgetc(file);
    for (int byte; (byte = fgetc(file)) != EOF;) putchar(byte);
    fclose(file);
    remove("reply");
    return status;
}
"""


def run(*command, cwd=HOME, environment=None):
    """Through pipes, since Wine's Python cannot use a file or /dev/null as a standard stream."""
    done = subprocess.run(command, cwd=cwd, env=environment, input="", capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@contextlib.contextmanager
def windows_python(wheel, folder):
    """Has pip install the wheel there, and gives a function that runs `python ARGUMENTS` in the folder."""
    environment = {name: value for name, value in os.environ.items() if name not in ("CC", "CXX", "PYTHONPATH")}
    environment |= {"WINEPREFIX": str(HOME / "prefix"), "WINEDEBUG": "-all"}
    environment |= {"BITTRUE_CACHE": f"Z:{folder}/cache", "RELAY": f"Z:{folder}"}
    environment["WINEDLLOVERRIDES"] = "ucrtbase=n,b;winedbg.exe=d"  # Wine's own C library lacks what NumPy calls

    def python(*arguments):
        return run("wine", PYTHON, *arguments, cwd=folder, environment=environment)

    HOME.mkdir(parents=True, exist_ok=True)
    run("sh", ROOT / "scripts" / "system-packages.sh", "wine")
    if not PYTHON.exists():
        run("micromamba", "create", "-yp", PYTHON.parent, "--platform=win-64", "-c", "conda-forge", "python=3.11")
        run("wine", "winecfg", "-v", "win10", environment=environment)
        python("-m", "ensurepip")
    python("-m", "pip", "install", "--no-compile", "--force-reinstall", "--no-deps", f"Z:{wheel}")
    python("-m", "pip", "install", "--no-compile", f"Z:{wheel}")

    (record,) = _PACKAGES.glob("ziglang-*.dist-info")
    if not (HOME / "zig" / record.name).exists():
        release = record.stem.replace("-", "==")
        run(sys.executable, "-m", "pip", "install", "--upgrade", "--target", HOME / "zig", release)
    library = HOME / "prefix/drive_c/windows/system32/bcryptprimitives.dll"
    for source, made, options in (
        (_RANDOM_BYTES, library, ["-shared", "-ladvapi32"]),
        (_RELAY, _PACKAGES / "ziglang" / "zig.exe", []),
    ):
        (HOME / "stand-in.c").write_text(source)
        run(_ZIG, "cc", *_FOR_WINDOWS, "-O2", "-g0", "stand-in.c", *options, "-o", made)

    ended = threading.Event()
    (relay := threading.Thread(target=_relay, args=[folder, ended])).start()
    try:
        yield python
    finally:
        ended.set()
        relay.join()


def _relay(folder, ended):
    while not ended.wait(0.05):
        if (request := folder / "request").exists():
            where, language, *arguments = re.sub("(?i)Z:", "", request.read_text()).replace("\\", "/").split("\n")
            request.unlink()
            done = subprocess.run([_ZIG, language, *_FOR_WINDOWS, *arguments], cwd=where, capture_output=True)
            (folder / "answer").write_bytes(bytes([done.returncode % 256]) + done.stdout + done.stderr)
            (folder / "answer").rename(folder / "reply")
