"""The fixed text of each target, which lies in codegen/templates/<target>/."""

from collections.abc import Iterable
from pathlib import Path

import jinja2

from bittrue.codegen.printing.printer import INDENT, wrapped

_NO_LINES = "\0"  # which no user's text holds by the time that it is printed


def _lines(lines: Iterable[str], depth: int = 0) -> str:
    return "\n".join(INDENT * depth + line if line else "" for line in lines) or _NO_LINES


def _cdata(text: str) -> str:
    return f"<![CDATA[{text.replace(']]>', ']]]]><![CDATA[>')}]]>"


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parents[1] / "templates"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.filters |= {"lines": _lines, "wrapped": wrapped, "cdata": _cdata}


def render(template: str, **values: object) -> str:
    return _ENVIRONMENT.get_template(f"{template}.jinja").render(values).replace(f"{_NO_LINES}\n", "")
