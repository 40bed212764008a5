"""Structured Text's functions and function blocks, as data that each file format writes in its own way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bittrue.codegen.printing.printer import indented, wrapped


def harmless(text: str) -> str:
    """With nothing that opens or closes a comment."""
    return text.replace("*)", "* )").replace("(*", "( *")


def comment(lines: Sequence[str]) -> list[str]:
    text = list(map(harmless, lines))
    if len(text) < 2:
        return [f"(* {line} *)" for line in text]
    return [f"(* {text[0]}", *(f"   {line}".rstrip() for line in text[1:]), "*)"]


@dataclass(frozen=True)
class PouVariable:
    name: str
    type: str
    shape: tuple[int, ...] = ()
    initial: Sequence[str] = ()  # nothing, or a literal for each element
    comment: str = ""

    def lines(self) -> list[str]:
        array = f"ARRAY[{', '.join(f'0..{n - 1}' for n in self.shape)}] OF " if self.shape else ""
        start = f"{self.name} : {array}{self.type}"
        note = comment([self.comment] if self.comment else [])
        if self.shape and self.initial:
            return [" ".join([f"{start} := [", *note]), *indented(wrapped(self.initial)), "];"]
        declaration = f"{start} := {self.initial[0]};" if self.initial else f"{start};"
        return [" ".join([declaration, *note])]


@dataclass(frozen=True)
class Pou:
    name: str
    result: str | None  # a function's type
    description: Sequence[str]
    sections: Mapping[str, Sequence[PouVariable]]  # by keyword
    body: Sequence[str]

    @property
    def keyword(self) -> str:
        return "FUNCTION" if self.result else "FUNCTION_BLOCK"

    def declaration(self) -> list[str]:
        lines = [f"{self.keyword} {self.name}" + (f" : {self.result}" if self.result else "")]
        for keyword, variables in self.sections.items():
            if variables:
                lines += [keyword, *indented(line for variable in variables for line in variable.lines()), "END_VAR"]
        return lines


def plain_text(units: Sequence[Pou]) -> str:
    """The last unit is the function block, whose description heads the file."""
    parts = [comment(units[-1].description)]
    for unit in units:
        summary = comment(unit.description) if unit.result else []
        parts.append([*summary, *unit.declaration(), *indented(unit.body), f"END_{unit.keyword}"])
    return "\n\n".join("\n".join(lines) for lines in parts) + "\n"
