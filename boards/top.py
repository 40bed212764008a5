# amaranth: UnusedElaboratable=no
"""The gateware on a real board's pins: its clock, reset, UART and LEDs."""

from fractions import Fraction
from typing import Any

from amaranth import Cat, ClockDomain, ClockSignal, Elaboratable, Module, ResetSignal, Signal, Value
from amaranth.build import Attrs, Pins, Resource, Subsignal
from amaranth.lib import cdc, io

from bittrue.base.errors import InputError
from bittrue.boards.board import Board
from bittrue.boards.chips import Chip
from bittrue.boards.clocks import ClockSetting, add_pll
from bittrue.boards.lights import Lights
from bittrue.hw.gateware import Gateware
from bittrue.hw.link.uart_top import UartTop

_SETTLING_BITS = 10  # an iCE40's RAM reads as zero for some microseconds after it is configured


class BoardTop(Elaboratable):
    def __init__(self, board: Board, chip: Chip, gateware: Gateware, clock: ClockSetting, baud: int) -> None:
        self._board, self._chip, self._clock, self._baud = board, chip, clock, baud
        self._gateware = gateware.on(board.name, round(clock.mhz * 1000))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        hertz = self._clock.mhz * 1e6
        if self._clock.dividers:  # otherwise the platform makes the domain from its oscillator
            self._clock_and_reset(m, platform)
        link = UartTop(self._gateware.design, self._gateware.identity, Fraction(hertz) / self._baud)
        m.submodules.link = link
        uart = self._uart(platform)
        m.submodules.rx = rx = io.Buffer("i", uart.rx)
        m.d.comb += link.rx.eq(rx.i)
        _drive(m, "tx", uart.tx, link.tx)

        m.submodules.lights = lights = Lights(hertz)
        m.d.comb += [lights.good_frame.eq(link.traffic), lights.bad_frame.eq(link.error)]
        leds = _leds(platform)
        shown = [[], [lights.activity], [lights.error, lights.activity], [lights.error, lights.traffic, lights.alive]]
        for number, (led, light) in enumerate(zip(leds, shown[len(leds)], strict=True)):
            _drive(m, f"led_{number}", led, light)
        if "ULX3S" in "".join(kind.__name__ for kind in type(platform).__mro__):
            # Its ESP32 may reload the FPGA unless GPIO0 is high. That is pin L2, and from v3.1.6 it is F1, which was
            # the ESP32's enable. The platform pulls both up once they are in use, which suits either revision.
            esp32 = platform.request("esp32", dir="-")
            for name in ("gpio0", "en"):
                m.submodules[f"esp32_{name}"] = pin = io.Buffer("o", getattr(esp32, name))
                m.d.comb += pin.oe.eq(0)
        return m

    def _clock_and_reset(self, m: Module, platform: Any) -> None:
        clock, steady = add_pll(m, platform, self._chip, self._clock)
        if platform.default_rst:
            m.submodules.button = button = io.Buffer("i", platform.request(platform.default_rst, dir="-"))
            steady &= ~button.i
        m.domains.sync = ClockDomain()
        m.domains.settling = ClockDomain(reset_less=True, local=True)
        running, count, resetting = Signal(), Signal(_SETTLING_BITS + 1), Signal(init=1)
        m.submodules.steady = cdc.FFSynchronizer(steady, running, o_domain="settling")
        with m.If(~running):
            m.d.settling += count.eq(0)
        with m.Elif(~count[-1]):
            m.d.settling += count.eq(count + 1)
        m.d.settling += resetting.eq(~count[-1])
        m.d.comb += [Cat(ClockSignal(), ClockSignal("settling")).eq(clock.replicate(2)), ResetSignal().eq(resetting)]

    def _uart(self, platform: Any) -> Any:
        own = platform.resources.get(("uart", 0))
        if not self._board.uart:
            if own is None:
                raise InputError(f"{self._board.name} has no UART of its own; give its pins: with_uart(rx=..., tx=...)")
            return platform.request("uart", dir="-")
        like = own or platform.resources.get((platform.default_clk, 0))
        attrs = Attrs(**{name: value for name, value in (like.attrs if like else {}).items() if name != "GLOBAL"})
        rx, tx = self._board.uart
        pins = Subsignal("rx", Pins(rx, dir="i")), Subsignal("tx", Pins(tx, dir="o"))
        platform.add_resources([Resource("moved_uart", 0, *pins, attrs)])
        return platform.request("moved_uart", dir="-")


def _drive(m: Module, name: str, port: Any, value: Value | int) -> None:
    m.submodules[name] = buffer = io.Buffer("o", port)
    m.d.comb += buffer.o.eq(value)


def _leds(platform: Any) -> list[Any]:
    """Up to three, of which the first is red if the board has a choice."""
    if plain := [number for name, number in platform.resources if name == "led"]:
        return [platform.request("led", number, dir="-") for number in plain[:3]]
    coloured = [platform.request(name, number, dir="-") for name, number in platform.resources if name == "rgb_led"]
    return [getattr(coloured[k % len(coloured)], colour) for k, colour in enumerate("rbg" if coloured else "")]
