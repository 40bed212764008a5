"""Finding and running other programs: compilers, simulators, synthesis tools and the boards' loader."""

import functools
import os
import re
import shlex
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bittrue.base.errors import InputError, MissingTool, ToolError

_QUOTED = 2000  # characters of a tool's output
_FIRST_ERROR = re.compile(r"^.*\berror(\[\w+\])?:", re.IGNORECASE | re.MULTILINE)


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
        timeout: float = threading.TIMEOUT_MAX,
    ) -> str:
        """All that it printed. `watch` sees each line as it comes, and may raise to stop the tool."""
        lines = []
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with start(self.name, [*self.command, *arguments], folder, **streams) as process:
            assert process.stdout
            timer = threading.Timer(timeout, process.kill)
            try:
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
            first = _FIRST_ERROR.search(said)
            quoted = said[first.start() :][:_QUOTED] if first else said[-_QUOTED:]
            raise ToolError(f"{self.name} failed: {shlex.join([self.name, *arguments])}\n{quoted}".strip())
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
        version = _version(command, self.version_option) if self.version_option else command[0]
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
        return [value] if os.path.isfile(value) else shlex.split(value)
    except ValueError as error:
        raise InputError(f"cannot read the environment variable {variable}: {error}") from None


def start(title: str, command: Sequence[str], folder: Path | None, **options: Any) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(command, cwd=folder, **options)
    except OSError as error:
        raise ToolError(f"cannot start {title}: {command[0]}: {error.strerror}") from None


def ending(status: int) -> str:
    """How a process ended, in words."""
    return str(signal.strsignal(-status)) if status < 0 else f"exit status {status}"


@functools.cache
def _version(command: tuple[str, ...], option: str) -> str:
    """Empty for a program that only stands in for the tool, as some systems have."""
    try:
        lines = Executable(command[0], command, "").run([option], timeout=60).splitlines()
    except ToolError:
        return ""
    return next((line.strip() for line in lines if re.search(r"\d", line) and "Picked up" not in line), "")
