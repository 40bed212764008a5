"""The synthesis tools: native ones on PATH, or else those that pip installs."""

import functools
import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bittrue.base.errors import MissingTool, ToolError

INSTALL = "install bittrue's boards extra (in its checkout: pip install '.[boards]')"

_OLDEST_YOSYS = (0, 40)  # that reads what Amaranth writes
_RUN_SCRIPT = (
    "import importlib.metadata as m, sys; (e,) = m.entry_points(group='console_scripts', name=sys.argv.pop(1)); "
    "sys.argv[0] = e.name; sys.exit(e.load()())"
)


@dataclass(frozen=True)
class Tool:
    name: str
    command: tuple[str, ...]
    version: str

    def run(self, arguments: Sequence[str], folder: Path, watch: Callable[[str], None] = lambda line: None) -> None:
        """`watch` sees each line as it is printed, and may raise to stop the tool. The lines go to <name>.log."""
        lines = []
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
        try:
            with subprocess.Popen([*self.command, *arguments], cwd=folder, **output) as process:  # type: ignore[call-overload]
                try:
                    for line in process.stdout:
                        lines.append(line.decode(errors="replace").rstrip())
                        watch(lines[-1])
                except BaseException:
                    process.kill()
                    raise
        except OSError as error:
            raise ToolError(f"cannot run {self.name}: {error}") from error
        (folder / f"{self.name}.log").write_text("\n".join(lines), encoding="utf-8")
        if process.returncode != 0:
            errors = [line for line in lines if "error" in line.lower()] or lines
            raise ToolError("\n".join([f"{self.name} ({self.version}) failed:", *errors[-8:]]))


def find(name: str) -> Tool:
    """As in Amaranth, a variable such as YOSYS or NEXTPNR_ICE40 names the program to use."""
    variable = name.upper().replace("-", "_")
    if chosen := os.environ.get(variable):
        if not (path := shutil.which(chosen)):
            raise MissingTool(f"{variable} names {chosen}, and there is no such program")
        return _native(name, os.path.abspath(path))
    native = _native(name, os.path.abspath(path)) if (path := shutil.which(name)) else None
    if native and (name != "yosys" or _numbers(native.version) >= _OLDEST_YOSYS):
        return native
    for script in (f"yowasp-{name}", f"yowasp-{name}-gowin", name):
        for entry in importlib.metadata.entry_points(group="console_scripts", name=script):
            version = f"{entry.dist.name} {entry.dist.version}" if entry.dist else script
            return Tool(name, (sys.executable, "-P", "-c", _RUN_SCRIPT, script), version)
    raise MissingTool(f"{name} {f'is too old ({native.version})' if native else 'was not found'}: {INSTALL}")


@functools.cache
def _native(name: str, path: str) -> Tool:
    if not name.startswith(("yosys", "nextpnr")):  # the packers have no version to ask for
        return Tool(name, (path,), path)
    try:
        done = subprocess.run([path, "-V"], capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise ToolError(f"cannot run {path}: {error}") from error
    return Tool(name, (path,), (done.stdout + done.stderr).strip().rpartition("\n")[2])


def _numbers(version: str) -> tuple[int, ...]:
    match = re.search(r"(\d+)\.(\d+)", version)
    return tuple(map(int, match.groups())) if match else ()
