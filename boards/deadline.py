"""The period that a step on a board must fit in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bittrue.base.errors import InputError

if TYPE_CHECKING:  # Amaranth is slow to load
    from bittrue.boards.clocks import ClockSetting
    from bittrue.hw.gateware import Gateware


@dataclass(frozen=True)
class Deadline:
    dt: float
    handling_cycles: int = 0  # in which a sample's words go between the link's buffers and the core
    loaded_cycles: int = 0  # of the block's longest step on a loadable core

    def cycles(self, gateware: "Gateware") -> int:
        """Of the longest step, which is the one after a change of the tunables."""
        longest = self.loaded_cycles if gateware.identity.loadable else gateware.cycles + gateware.tune_cycles
        return self.handling_cycles + longest

    def is_met(self, cycles: int, mhz: float) -> bool:
        return cycles <= self.dt * mhz * 1e6 * (1 + 1e-7)  # a clock is recorded to the hertz

    def clocks(self, gateware: "Gateware", clocks: Sequence["ClockSetting"]) -> list["ClockSetting"]:
        """Those that are fast enough."""
        return [clock for clock in clocks if self.is_met(self.cycles(gateware), clock.mhz)]

    def missed(self, core: str, cycles: int, mhz: float, remedies: Sequence[str]) -> InputError:
        """`mhz` is a clock that the core can be expected to reach."""
        step_us = cycles / mhz
        return InputError(
            f"a step does not fit in dt = {self.dt * 1e6:g} µs: {core} takes {cycles:,} cycles, which is "
            f"{step_us:,.2f} µs at {mhz:g} MHz, and would need {cycles / self.dt / 1e6:,.0f} MHz. "
            f"Try {', or '.join([f'a dt of {step_us * 1.005e-6:.3g} s or more', *remedies])}. "
            "`bittrue hil` and `bittrue flash` take any dt, since they run in lock-step"
        )
