"""Libraries that only an extra installs."""

import importlib
import sys
from typing import Any

from bittrue.base.errors import MissingTool


def import_extra(module: str, why: str, package: str | None = None) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise MissingTool(
            f"{why}, which needs a library: {sys.executable} -m pip install {package or module}"
        ) from None
