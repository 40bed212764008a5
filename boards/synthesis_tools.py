"""The synthesis tools: native ones on PATH, or else those that pip installs."""

import functools
import importlib.metadata
import sys

from bittrue.base.tools import Executable, Tool

_INSTALL = "install bittrue's boards extra (in its checkout: pip install '.[boards]')"
_OLDEST = {"yosys": (0, 40)}  # that reads what Amaranth writes
_RUN_SCRIPT = (
    "import importlib.metadata as m, sys; (e,) = m.entry_points(group='console_scripts', name=sys.argv.pop(1)); "
    "sys.argv[0] = e.name; sys.exit(e.load()())"
)


def find(name: str) -> Executable:
    """As in Amaranth, a variable such as YOSYS or NEXTPNR_ICE40 names the program to use."""
    variable, packaged = name.upper().replace("-", "_"), functools.partial(_packaged, name)
    version_option = "-V" if name.startswith(("yosys", "nextpnr")) else None
    return Tool(name, (name,), variable, _INSTALL, version_option, _OLDEST.get(name, ()), packaged).find()


def _packaged(name: str) -> Executable | None:
    for script in (f"yowasp-{name}", f"yowasp-{name}-gowin", name):
        for entry in importlib.metadata.entry_points(group="console_scripts", name=script):
            version = f"{entry.dist.name} {entry.dist.version}" if entry.dist else script
            return Executable(name, (sys.executable, "-P", "-c", _RUN_SCRIPT, script), version)
    return None
