"""Tables and JSON, as every command writes them."""

import enum
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any


def table(rows: Sequence[Sequence[str]], left: int | None = None) -> list[str]:
    """Columns from `left` on are aligned to the right."""
    widths = [max(len(cell) for cell in column) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if left is None or k < left else cell.rjust(width)
            for k, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def plain(value: Any) -> Any:
    """As lists, numbers and text, which compare and print plainly."""
    if isinstance(value, enum.Enum):
        return value.name
    if hasattr(value, "tolist"):
        return value.tolist()
    return [plain(item) for item in value] if isinstance(value, list | tuple | range) else value


def to_json(facts: Any) -> str:
    """Strict JSON, in which infinities and NaN are text."""

    def strict(value: Any) -> Any:
        if hasattr(value, "tolist"):
            return strict(value.tolist())
        if isinstance(value, Mapping):
            return {str(key): strict(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [strict(item) for item in value]
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value

    return json.dumps(strict(facts), indent=2, default=str)
