# amaranth: UnusedElaboratable=no
"""Each family's PLL: the clocks that it can make, and its instance."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from amaranth import Const, Instance, Module, Signal, Value
from amaranth.lib import io

from bittrue.boards.chips import ECP5, GOWIN, ICE40, XILINX7, Chip


@dataclass(frozen=True)
class ClockSetting:
    mhz: float
    dividers: Mapping[str, int] = field(default_factory=dict)  # by the vendor's names; none for the bare oscillator


def oscillator_mhz(platform: Any) -> float:
    return float(platform.default_clk_frequency) / 1e6


def clocks(platform: Any, chip: Chip) -> list[ClockSetting]:
    """From the fastest down. Of two at one frequency, the better comes first."""
    source = oscillator_mhz(platform)
    from_a_pin = (platform.default_clk, 0) in platform.resources
    has_pll = chip.family in _SETTINGS and (chip.family != GOWIN or platform.family.startswith(_WITH_RPLL))
    found = list(_SETTINGS[chip.family](source)) if from_a_pin and has_pll else []
    return sorted([*found, ClockSetting(source)], key=lambda clock: -round(clock.mhz, 6))


def _ice40(source: float) -> Iterator[ClockSetting]:
    for reference, feedback, shift in itertools.product(range(1, 17), range(1, 129), range(1, 7)):
        compared = source / reference
        if 10 <= compared <= 133 and 533 <= compared * feedback <= 1066 and 16 <= compared * feedback / 2**shift <= 275:
            filter_range = 1 + sum(compared >= edge for edge in (17, 26, 44, 66, 101))
            dividers = {"DIVR": reference - 1, "DIVF": feedback - 1, "DIVQ": shift, "FILTER_RANGE": filter_range}
            yield ClockSetting(compared * feedback / 2**shift, dividers)


def _ecp5(source: float) -> Iterator[ClockSetting]:
    for reference, feedback in itertools.product(range(1, 41), range(1, 21)):
        mhz = source / reference * feedback
        output = round(600 / mhz)
        if source / reference >= 10 and 400 <= mhz * output <= 800 and mhz <= 400:
            yield ClockSetting(mhz, {"CLKI_DIV": reference, "CLKFB_DIV": feedback, "CLKOP_DIV": output})


def _gowin(source: float) -> Iterator[ClockSetting]:
    for reference, feedback in itertools.product(range(1, 34), range(1, 65)):
        mhz = source / reference * feedback
        # This range of the oscillator suits every chip and speed grade that has this PLL.
        outputs = [output for output in (2, 4, 8, 16, 32, 48, 64, 80, 96, 112, 128) if 500 <= mhz * output <= 960]
        if source / reference >= 3 and outputs:
            yield ClockSetting(mhz, {"IDIV_SEL": reference - 1, "FBDIV_SEL": feedback - 1, "ODIV_SEL": outputs[0]})


def _xilinx7(source: float) -> Iterator[ClockSetting]:
    for reference, feedback, output in itertools.product(range(1, 6), range(2, 65), range(4, 129)):
        if source / reference >= 19 and 800 <= (vco := source / reference * feedback) <= 1600:
            dividers = {"DIVCLK_DIVIDE": reference, "CLKFBOUT_MULT": feedback, "CLKOUT0_DIVIDE": output}
            yield ClockSetting(vco / output, dividers)


_SETTINGS = {ICE40: _ice40, ECP5: _ecp5, GOWIN: _gowin, XILINX7: _xilinx7}
_WITH_RPLL = ("GW1N-1", "GW1N-4", "GW1N-9", "GW1NR-4", "GW1NR-9", "GW1NZ-", "GW2A")


def add_pll(m: Module, platform: Any, chip: Chip, clock: ClockSetting) -> tuple[Value, Value]:
    """The clock, and whether it is steady yet."""
    out, locked = Signal(name="pll_clock"), Signal(name="pll_locked")
    source, port = oscillator_mhz(platform), platform.request(platform.default_clk, dir="-")
    given: dict[str, Any] = {f"p_{name}": value for name, value in clock.dividers.items()}

    def oscillator() -> Value:
        m.submodules.oscillator = buffer = io.Buffer("i", port)
        return buffer.i

    if chip.family == ICE40:
        given |= {"p_FEEDBACK_PATH": "SIMPLE", "i_RESETB": 1, "i_BYPASS": 0, "o_PLLOUTGLOBAL": out, "o_LOCK": locked}
        # The PLL takes over the input buffer of this one pin.
        if (platform.package, port.io.metadata[0].name) == ("SG48", "35"):
            m.submodules.pll = Instance("SB_PLL40_PAD", i_PACKAGEPIN=port.io, **given)
        else:
            m.submodules.pll = Instance("SB_PLL40_CORE", i_REFERENCECLK=oscillator(), **given)
    elif chip.family == ECP5:
        loop_filter = {"ICP_CURRENT": "12", "LPF_RESISTOR": "8", "MFG_ENABLE_FILTEROPAMP": "1", "MFG_GMCREF_SEL": "2"}
        given |= {f"a_{name}": value for name, value in loop_filter.items()}
        given |= {"a_FREQUENCY_PIN_CLKI": f"{source:g}", "a_FREQUENCY_PIN_CLKOP": f"{clock.mhz:g}"}
        given |= {"p_FEEDBK_PATH": "CLKOP", "p_CLKOP_ENABLE": "ENABLED", "p_OUTDIVIDER_MUXA": "DIVA"}
        given |= {"p_CLKOP_CPHASE": clock.dividers["CLKOP_DIV"] // 2, "p_CLKOP_FPHASE": 0}
        given |= {f"i_{name}": 0 for name in ("RST", "STDBY", "PHASESEL0", "PHASESEL1", "PLLWAKESYNC", "ENCLKOP")}
        given |= {f"i_{name}": 1 for name in ("PHASEDIR", "PHASESTEP", "PHASELOADREG")}
        m.submodules.pll = Instance("EHXPLLL", i_CLKI=oscillator(), i_CLKFB=out, o_CLKOP=out, o_LOCK=locked, **given)
    elif chip.family == GOWIN:
        unused = {"RESET": 1, "RESET_P": 1, "CLKFB": 1, "FBDSEL": 6, "IDSEL": 6, "ODSEL": 6, "PSDA": 4, "DUTYDA": 4}
        given |= {f"i_{name}": Const(0, bits) for name, bits in (unused | {"FDLY": 4}).items()}
        given |= {"p_FCLKIN": f"{source:g}", "p_DEVICE": platform.family}
        m.submodules.pll = Instance("rPLL", i_CLKIN=oscillator(), o_CLKOUT=out, o_LOCK=locked, **given)
    else:
        feedback, unbuffered = Signal(name="pll_feedback"), Signal(name="pll_unbuffered")
        given |= {"p_CLKIN1_PERIOD": 1000 / source, "i_RST": 0, "i_PWRDWN": 0, "i_CLKFBIN": feedback}
        given |= {"o_CLKFBOUT": feedback, "o_CLKOUT0": unbuffered, "o_LOCKED": locked}
        m.submodules.pll = Instance("PLLE2_BASE", i_CLKIN1=oscillator(), **given)
        m.submodules.clock_buffer = Instance("BUFG", i_I=unbuffered, o_O=out)
    return out, locked
