"""Finding and running other programs: compilers, simulators, synthesis tools and the boards' loader."""

import contextlib
import functools
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bittrue.base.errors import InputError, MissingTool, OutOfResources, ToolError

_QUOTED = 2000  # characters of a tool's output
_FIRST_ERROR = re.compile(r"^.*\berror(\[\w+\])?:", re.IGNORECASE | re.MULTILINE)
_NO_SPACE = re.compile(r"No space left|quota exceeded|File (size limit exceeded|too large)|not enough space", re.I)
_NO_MEMORY = re.compile(
    r"mmap|failed to map|MemoryError|bad_alloc|(out of|virtual|insufficient) memory|(not|to) (allocate|reserve)", re.I
)
_KILLED = re.compile(r"Killed signal terminated|unable to execute command: Killed|SIGKILL")  # of a tool's own child
_SIGKILL = 9


@dataclass(frozen=True)
class Executable:
    """A tool that was found."""

    name: str
    command: tuple[str, ...]
    version: str

    def run(
        self,
        arguments: Sequence[str],
        folder: Path | None = None,
        watch: Callable[[str], None] = lambda line: None,
        timeout: float | None = None,
    ) -> str:
        """All that it printed. `watch` sees each line as it comes, and may raise to stop the tool."""
        lines = []
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with start(self.name, [*self.command, *arguments], folder, **streams) as process:
            assert process.stdout
            timer = threading.Timer(timeout or 0, process.kill)
            try:
                if timeout:
                    timer.start()
                for line in process.stdout:
                    lines.append(line.decode(errors="replace").rstrip())
                    watch(lines[-1])
                if timer.finished.is_set():
                    raise ToolError(f"{self.name} did not finish in {timeout:g} s")
            except BaseException:
                process.kill()
                raise
            finally:
                timer.cancel()
        said = "\n".join(lines)
        if process.returncode != 0:
            check_resources(self.name, process.returncode, said, folder)
            first = _FIRST_ERROR.search(said[:-_QUOTED])
            quoted = said[first.start() :][:_QUOTED] if first else said[-_QUOTED:] or "It printed nothing."
            command = shlex.join([self.name, *arguments])
            raise ToolError(f"{self.name} failed ({ending(process.returncode)}): {command}\n{quoted}")
        return said


@dataclass(frozen=True)
class Tool:
    """A tool to look for: where its `variable` says, or else on PATH, or else in a Python package."""

    title: str
    programs: tuple[str, ...]
    variable: str | None  # of the environment
    install: str
    version_option: str | None = "--version"  # None if it has no version to ask for
    oldest: tuple[int, ...] = ()
    packaged: Callable[[], Executable | None] = lambda: None

    def find(self) -> Executable:
        if self.variable and (chosen := environment_words(self.variable)):
            if not (found := self._installed(*chosen)):
                raise MissingTool(f"{self.variable} names {shlex.join(chosen)}, which does not run as {self.title}")
            if self._is_recent(found):
                return found
        else:
            found = next(filter(None, map(self._installed, self.programs)), None)
            if usable := found if found and self._is_recent(found) else self.packaged():
                return usable
        state = f"is too old ({found.version})" if found else "was not found"
        raise MissingTool(f"{self.title} {state}; {self.install}")

    def _installed(self, program: str, *options: str) -> Executable | None:
        if not (path := shutil.which(program)):
            return None
        command = (os.path.abspath(path), *options)
        version = (
            _version(command, self.version_option, os.stat(path).st_mtime_ns) if self.version_option else command[0]
        )
        return Executable(Path(program).name, command, version) if version else None

    def _is_recent(self, found: Executable) -> bool:
        return release(found.version) >= self.oldest


def release(version: str) -> tuple[int, ...]:
    """(0, 23) of "Yosys 0.23 (git sha1 7ce5011)"."""
    numbers = re.search(r"\d+(\.\d+)+", version)
    return tuple(map(int, numbers[0].split("."))) if numbers else ()


def environment_words(variable: str) -> list[str]:
    value = os.environ.get(variable, "")
    try:
        if os.path.isfile(value):
            return [value]
        return shlex.split(value.replace("\\", "\\\\") if os.name == "nt" else value)
    except ValueError as error:
        raise InputError(f"cannot read the environment variable {variable}: {error}") from None


def start(title: str, command: Sequence[str], folder: Path | None, **options: Any) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(command, cwd=folder, **options)
    except OSError as error:
        check_resources(title, 1, str(error), folder)
        raise ToolError(f"cannot start {title}: {command[0]}: {error.strerror}") from None


def ending(status: int) -> str:
    """How a process ended, in words."""
    return str(signal.strsignal(-status)) if status < 0 else f"exit status {status}"


def check_resources(name: str, status: int, said: str, folder: Path | None) -> None:
    """Names the cause if a tool failed for want of memory or disk space. Its own words seldom do."""
    if _NO_SPACE.search(f"{said} {ending(status)}") or _is_full(folder):
        places = dict.fromkeys([str(folder.parent) if folder else tempfile.gettempdir(), tempfile.gettempdir()])
        raise OutOfResources(
            f"{name} ran out of disk space in {' or '.join(places)}. "
            "Free some, or name other folders in BITTRUE_CACHE and TMPDIR"
        )
    if status in (-_SIGKILL, 128 + _SIGKILL) or _KILLED.search(said):
        raise OutOfResources(
            f"{name} was killed, most likely by the system for want of memory. "
            "Close other programs, or try a smaller design, as with --float binary32"
        )
    if (cap := _address_space()) and (status < 0 or _NO_MEMORY.search(said)):
        raise OutOfResources(
            f"{name} cannot run with the address space capped at {cap / 2**30:.1f} GiB. WebAssembly and Java reserve "
            "many GiB that they never use: lift the cap with `ulimit -v unlimited`"
        )


def _is_full(folder: Path | None) -> bool:
    with contextlib.suppress(OSError):
        return folder is not None and os.access(folder, os.W_OK) and shutil.disk_usage(folder).free < 1 << 16
    return False


def _address_space() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if cap == resource.RLIM_INFINITY else cap


@functools.cache
def _version(command: tuple[str, ...], option: str, written: int) -> str:
    """Empty for a program that only stands in for the tool, as some systems have. An upgrade changes `written`."""
    try:
        lines = Executable(Path(command[0]).name, command, "").run([option], timeout=60).splitlines()
    except OutOfResources:
        raise
    except ToolError:
        return ""
    return next((line.strip() for line in lines if re.search(r"\d", line) and "Picked up" not in line), "")
