"""Describe a block once in Python. Get the same bits from Python, a PLC program and an FPGA."""

from typing import Any

import lazy_loader

# The names of __init__.pyi load on first use, so that the command line starts without NumPy.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from bittrue.base.version import bittrue_version

        return bittrue_version()
    return _load(name)
