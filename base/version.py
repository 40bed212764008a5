"""The installed release."""

import functools
import importlib.metadata


@functools.cache
def bittrue_version() -> str:
    return importlib.metadata.version("bittrue")
