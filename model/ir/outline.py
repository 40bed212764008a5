"""The states and transitions of a chart, for drawing it. The graph itself has only their selects."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StateOutline:
    name: str
    parent: str | None
    initial: bool


@dataclass(frozen=True)
class TransitionOutline:
    source: str
    target: str
    label: str  # its guard and its time

    def __str__(self) -> str:
        return f"{self.source} -> {self.target}" + (f" [{self.label}]" if self.label else "")


@dataclass(frozen=True)
class ChartOutline:
    name: str  # with the path of its part
    states: tuple[StateOutline, ...]  # each after its parent
    transitions: tuple[TransitionOutline, ...]  # those of one state in order of priority
