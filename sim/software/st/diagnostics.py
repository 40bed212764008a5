"""What the machine says about a program."""

from typing import NamedTuple

from bittrue.base.errors import ToolError


class StError(ToolError):
    """The text is not portable Structured Text, or it failed as it ran."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(line, cause)
        self.line = line
        self.cause = cause

    def __str__(self) -> str:
        return f"Structured Text line {self.line}: {self.cause}"


class StWarning(NamedTuple):
    """The first time that a line did something on which a PLC may stop. Lines count from 1, scans from 0."""

    line: int
    scan: int
    message: str

    def __str__(self) -> str:
        return f"Structured Text line {self.line}, scan {self.scan}: {self.message}; a PLC may stop here"
