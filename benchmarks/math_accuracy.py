"""Prints each math function's worst measured error, and its size, as a Markdown table."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from bittrue.model.ir.floats import FloatFormat
from support.math_cases import cases, within_reach
from support.math_errors import EXACT, ULP_LIMITS, from_numpy, same_bits, worst_error
from support.math_graphs import FORMATS, call, operation_counts, traced


def measure(name: str, fmt: FloatFormat, count: int) -> list[str]:
    arguments = within_reach(name, fmt, cases(name, fmt, count))
    if name in EXACT:
        differing = (~same_bits(call(name, fmt, *arguments), from_numpy(name, *arguments))).sum()
        error = f"{differing:,} differ from NumPy" if differing else "as NumPy"
    else:
        error = f"{worst_error(name, fmt, arguments, sample=10_000).error:.2f}"
    return [error, f"{len(arguments[0]):,}", str(operation_counts(traced(name, fmt)).total())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500_000, help="cases of each kind; a function has 3 to 33 kinds")
    count = parser.parse_args().count
    headings = ["function", *(title for fmt in FORMATS for title in (f"{fmt.name}: ULP", "cases", "operations"))]
    print("|", " | ".join(headings), "|")
    print("|" + " --- |" * len(headings))
    for name in (*ULP_LIMITS, *EXACT):
        cells = [cell for fmt in FORMATS for cell in measure(name, fmt, count)]
        print("|", " | ".join([f"`{name}`", *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
