"""What a machine gives the tops, the link and the reports. They know nothing else of it.

A design is a frozen dataclass whose repr says all that its gateware is built from, since caches take that as a key.
"""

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


class Design(LinkDesign, Protocol):
    """A core that is fitted to one block's ports, and so can also go under an exported top."""

    @property
    def fmt(self) -> FloatFormat: ...

    @property
    def inputs(self) -> tuple[Port, ...]: ...

    @property
    def outputs(self) -> tuple[Port, ...]: ...

    @property
    def cycles(self) -> int:
        """Of one step."""

    @property
    def reset_cycles(self) -> int:
        """Those that restore the state after a reset."""

    @property
    def direct_inputs(self) -> bool:
        """Whether the engine takes all its inputs at once."""

    @property
    def output_sources(self) -> tuple[int, ...]:
        """For each output element, the one that is written with its value."""

    def engine(self) -> "Component":
        """Runs a step for each `start`, which it takes while `ready`. `done` marks the step's last cycle.

        Words are in the ports' formats, in their low bits. With direct inputs it takes all `words` in the cycle of
        `start`; otherwise `read_word` follows `read` and `read_element` by one cycle. It gives each of
        `output_sources` once, with `write`, `write_element` and `write_word`. `saturated` and `nan` have a bit for
        each output port; they are cleared by `start`, and final in the cycle after `done`.
        """

    def profile(self) -> Profile: ...
