"""The user's modules are compiled afresh. Python's cached bytecode misses an edit of one size within one second."""

import importlib.machinery
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from types import CodeType, ModuleType


class _Loader(importlib.machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path, target)
        if spec and spec.origin and type(spec.loader) is importlib.machinery.SourceFileLoader:
            place = Path(spec.origin)
            is_installed = {"site-packages", "dist-packages"} & set(place.parts) or name.startswith("bittrue.")
            if not is_installed and not place.is_relative_to(sysconfig.get_path("stdlib")):
                spec.loader = _Loader(name, spec.origin)
        return spec


def import_from_source() -> None:
    """From now on, since a block may import a helper as late as when it is traced."""
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), _Finder)
