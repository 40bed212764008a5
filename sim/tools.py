"""Finding the user's compilers, and keeping what they build."""

import functools
import os
import platform
import shlex
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bittrue.base.cache import cached, digest
from bittrue.base.errors import InputError, MissingTool, ToolError


@dataclass(frozen=True)
class Found:
    command: tuple[str, ...]
    version: str


@dataclass(frozen=True)
class Tool:
    title: str
    programs: tuple[str, ...]
    variable: str  # of the environment, which names another program
    install: str
    version_option: str = "--version"

    def find(self) -> Found:
        chosen = environment_words(self.variable)
        for name, *options in [chosen] if chosen else [[program] for program in self.programs]:
            if path := shutil.which(name):
                command = (os.path.abspath(path), *options)
                if version := _version((*command, self.version_option)):
                    return Found(command, version)
        if chosen:
            raise MissingTool(f"{self.variable} names {shlex.join(chosen)}, which does not run as {self.title}")
        raise MissingTool(f"{self.title} was not found; {self.install}")


def environment_words(variable: str) -> list[str]:
    value = os.environ.get(variable, "")
    try:
        return [value] if os.path.isfile(value) else shlex.split(value)
    except ValueError as error:
        raise InputError(f"cannot read the environment variable {variable}: {error}") from None


@functools.cache
def _version(command: tuple[str, ...]) -> str:
    """Empty for a program that only stands in for the tool, as some systems have."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    except OSError:
        return ""
    lines = [line for line in (done.stdout + done.stderr).splitlines() if any(map(str.isdigit, line))]
    return next((line.strip() for line in lines if "Picked up" not in line), "") if done.returncode == 0 else ""


def write_files(files: Mapping[str, str], folder: Path) -> None:
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def run_tool(command: Sequence[str], folder: Path) -> None:
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if done.returncode != 0:
        said = (done.stderr + done.stdout).strip()
        raise ToolError(f"{Path(command[0]).name} failed: {shlex.join(command)}\n{said[:2000]}")


def built(
    product: str,
    files: Mapping[str, str],
    commands: Sequence[Sequence[str]],
    facts: Sequence[str],
    finish: Callable[[Path], object] = lambda folder: None,
) -> Path:
    """The file `product`, which the commands make from the files. `facts` are all else that it depends on."""

    def build(folder: Path) -> Path:
        write_files(files, folder)
        for command in commands:
            run_tool(command, folder)
        finish(folder)
        return folder / product

    key = digest([repr(files), repr(commands), *facts, platform.machine(), platform.system()])
    return cached(f"{key}-{product}", build)
