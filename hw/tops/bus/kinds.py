"""The buses. This module loads quickly, which Amaranth does not."""

from bittrue.base.errors import InputError, unknown

AXI_LITE, WISHBONE, AXI_STREAM = "axi-lite", "wishbone", "axi-stream"
TITLES = {AXI_LITE: "AXI4-Lite", WISHBONE: "Wishbone B4", AXI_STREAM: "AXI4-Stream"}
BUSES = tuple(TITLES)


def check_bus(bus: str | None) -> None:
    if bus is not None and bus not in BUSES:
        raise InputError(unknown("bus", str(bus), BUSES))
