"""AXI4-Lite and Wishbone, each as a front to the register file. The names are those that vendors' tools look for."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from bittrue.hw.tops.bus.register_file import bits_named
from bittrue.hw.tops.bus.register_map import WORD_BITS, WORD_BYTES

_OKAY, _SLVERR = 0b00, 0b10


def axi_lite_members(address_bits: int) -> dict[str, wiring.Member]:
    members = {
        "awaddr": In(address_bits),
        "awprot": In(3),
        "awvalid": In(1),
        "awready": Out(1),
        "wdata": In(WORD_BITS),
        "wstrb": In(WORD_BYTES),
        "wvalid": In(1),
        "wready": Out(1),
        "bresp": Out(2),
        "bvalid": Out(1),
        "bready": In(1),
        "araddr": In(address_bits),
        "arprot": In(3),
        "arvalid": In(1),
        "arready": Out(1),
        "rdata": Out(WORD_BITS),
        "rresp": Out(2),
        "rvalid": Out(1),
        "rready": In(1),
    }
    return {f"s_axi_{name}": member for name, member in members.items()}


def serve_axi_lite(m: Module, top: Any, port: Any) -> None:
    """One transfer at a time. Reads and writes take turns when both wait, and no output follows an input directly.

    A master may hold back one answer until it has another, so a read's data have a register of their own.
    """
    writing, asking, waiting = bits_named("writing asking waiting")
    can_write = top.s_axi_awvalid & top.s_axi_wvalid & ~top.s_axi_bvalid
    can_read = top.s_axi_arvalid & ~top.s_axi_rvalid
    m.d.comb += [port.valid.eq(asking), port.write.eq(writing)]
    m.d.comb += port.address.eq(Mux(writing, top.s_axi_awaddr, top.s_axi_araddr)[2:])
    m.d.comb += [port.write_data.eq(top.s_axi_wdata), port.strobes.eq(top.s_axi_wstrb)]
    m.d.comb += [ready.eq(port.done & writing) for ready in (top.s_axi_awready, top.s_axi_wready)]
    m.d.comb += top.s_axi_arready.eq(port.done & ~writing)

    with m.If(~asking & ~waiting & (can_write | can_read)):
        m.d.sync += [asking.eq(1), writing.eq(can_write & ~(can_read & writing))]
    with m.If(asking & port.ready):
        m.d.sync += [asking.eq(0), waiting.eq(1)]
    with m.If(top.s_axi_bready):
        m.d.sync += top.s_axi_bvalid.eq(0)
    with m.If(top.s_axi_rready):
        m.d.sync += top.s_axi_rvalid.eq(0)
    with m.If(port.done):
        response = Mux(port.error, _SLVERR, _OKAY)
        m.d.sync += waiting.eq(0)
        with m.If(writing):
            m.d.sync += [top.s_axi_bvalid.eq(1), top.s_axi_bresp.eq(response)]
        with m.Else():
            m.d.sync += [top.s_axi_rvalid.eq(1), top.s_axi_rresp.eq(response), top.s_axi_rdata.eq(port.read_data)]


def wishbone_members(address_bits: int) -> dict[str, wiring.Member]:
    members = {
        "cyc_i": In(1),
        "stb_i": In(1),
        "we_i": In(1),
        "adr_i": In(address_bits),
        "sel_i": In(WORD_BYTES),
        "dat_i": In(WORD_BITS),
        "dat_o": Out(WORD_BITS),
        "ack_o": Out(1),
        "err_o": Out(1),
    }
    return {f"wb_{name}": member for name, member in members.items()}


def serve_wishbone(m: Module, top: Any, port: Any) -> None:
    """Classic cycles. One that the master gives up is done whole or not at all, and its answer goes to no other."""
    asking, awaited = top.wb_cyc_i & top.wb_stb_i, Signal(name="awaited")
    m.d.comb += [port.valid.eq(asking), port.write.eq(top.wb_we_i), port.address.eq(top.wb_adr_i[2:])]
    m.d.comb += [port.write_data.eq(top.wb_dat_i), port.strobes.eq(top.wb_sel_i), top.wb_dat_o.eq(port.read_data)]
    with m.If(asking & (awaited | port.ready) & ~port.done):
        m.d.sync += awaited.eq(1)
    with m.Else():
        m.d.sync += awaited.eq(0)
    answered = asking & awaited & port.done
    m.d.comb += [top.wb_ack_o.eq(answered & ~port.error), top.wb_err_o.eq(answered & port.error)]
