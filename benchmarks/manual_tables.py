"""The tables in the manual's page of figures that the benchmarks keep up to date."""

import re
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "reference" / "figures.md"


def table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def rewrite(tables, *, save):
    """Prints them. Each replaces the one in the page that has the same first heading."""
    page = PAGE.read_text(encoding="utf-8")
    for text in tables:
        print(text)
        first_heading = re.escape(text[: text.index(" |") + 2])
        page = re.sub(rf"^{first_heading}.*\n(\|.*\n)*", text, page, count=1, flags=re.MULTILINE)
    if save:
        PAGE.write_text(page, encoding="utf-8")
