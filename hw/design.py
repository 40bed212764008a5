"""What a machine gives the tops, the link and the reports. They know nothing else of it.

A design is a frozen dataclass whose repr says all that its gateware is built from, since caches take that as a key.
"""

import abc
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from bittrue.hw.schedule.profile import Profile
from bittrue.model.ir.floats import FloatFormat
from bittrue.model.ir.ports import Port

if TYPE_CHECKING:
    from amaranth.lib.wiring import Component


class LinkDesign(Protocol):
    """A core of any machine, to go behind the serial link."""

    def stepper(self) -> "Component":
        """Serves the link's byte streams `requests` and `results`, and says when it is `busy` and `replying`."""


@dataclass(frozen=True)
class Design(LinkDesign):
    """A core that is fitted to one block's ports, and so can also go under an exported top."""

    fmt: FloatFormat
    inputs: tuple[Port, ...]  # the tunables come last
    outputs: tuple[Port, ...]
    cycles: int  # of one step
    tune_cycles: int  # how many more a step takes when it reads the tunables
    reset_cycles: int  # those that restore the state after a reset
    direct_inputs: bool  # whether the engine takes all its inputs at once
    output_sources: tuple[int, ...]  # for each output element, the one that is written with its value

    @property
    def tunables(self) -> tuple[Port, ...]:
        return tuple(port for port in self.inputs if port.tunable)

    @property
    def direct_outputs(self) -> bool:
        """Whether the engine gives all its outputs at once."""
        return False

    @property
    def interval(self) -> int:
        """The fewest cycles from one start to the next. Under `cycles`, steps overlap, and end in their order."""
        return self.cycles

    @property
    def lone_cycles(self) -> int:
        """From one start to the next, if that waits for the outputs. They may come before the state is written."""
        return max(self.cycles, self.interval)

    @property
    def longest_interval(self) -> int:
        """The period that it always keeps. A step with new tunables is longer, and may wait for all earlier ones."""
        return self.lone_cycles + self.tune_cycles if self.tune_cycles else self.interval

    @property
    def in_flight(self) -> int:
        """The most samples that have entered the parallel top, and whose outputs have not been taken."""
        return -(-self.cycles // self.interval)

    @abc.abstractmethod
    def engine(self) -> "Component":
        """Runs a step for each `start`, which it takes while `ready`. `done` marks the step's last cycle.

        Words are in the ports' formats, in their low bits. With direct inputs it takes all `words` in the cycle of
        `start`; otherwise `read_word` follows `read` and `read_element` by one cycle. It gives each of
        `output_sources` once, with `write`, `write_element` and `write_word`. `saturated` and `nan` have a bit for
        each output port; they are cleared by `start`, and final in the cycle after `done`.

        With direct outputs it has `results`, one for each output element, in place of the writes. They and the flags
        hold from the cycle after a `done` through the next `done`. `stall` freezes it, with `ready` and `done` low.

        `tune` is taken with `start`. A step that starts with it, and the first after a reset, reads the tunables'
        elements, and takes `tune_cycles` more. Any other uses what the engine kept. With direct outputs it reads them
        in the cycle of `start`; otherwise at any time from the second cycle after that, until `done`. A top keeps
        them over a reset of the block.
        """

    @abc.abstractmethod
    def profile(self) -> Profile: ...
