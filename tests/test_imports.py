"""No import runs upward or in a circle, those inside functions and those for typing included."""

import ast
import graphlib
from collections import defaultdict

from support.blocks import LAYERS, ROOT


def imports():
    """Pairs of paths, each as its parts, such as ("model", "ir", "ops")."""
    for path in (path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for package, *parts in ((prefix + alias.name).split(".") for alias in node.names):
                    if package == "bittrue":
                        inside = parts if parts and parts[0] in LAYERS else ["bittrue", *parts]
                        yield path.relative_to(ROOT).with_suffix("").parts, (*inside, "__init__")


def test_no_import_runs_upward():
    assert [(a, b) for a, b in imports() if LAYERS.index(a[0]) < LAYERS.index(b[0])] == []


def test_the_files_and_folders_of_each_folder_import_in_no_circle():
    needs = defaultdict(set)
    for a, b in imports():
        depth = next((k for k, (x, y) in enumerate(zip(a, b, strict=False), 1) if x != y), None)
        if depth:
            needs["/".join(a[:depth])].add("/".join(b[:depth]))
    assert "model/ir/ops" in graphlib.TopologicalSorter(needs).static_order()  # a circle raises CycleError
