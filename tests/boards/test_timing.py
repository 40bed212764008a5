import json

import pytest

import bittrue as bt
from bittrue.boards import synthesis_tools, timing

NO_NETLIST = {"modules": {}}
FLIP_FLOP = "(IOPATH CLK Q (1:2:400) (1:2:500)) (SETUPHOLD (posedge D) (posedge CLK) (1:2:300) (0:0:0))"


def sdf(cells, wires):
    """Two flip-flops `a` and `z` beside the cells. Each wire takes 1 ns."""
    cells = {"a": ("DFF", FLIP_FLOP), "z": ("DFF", FLIP_FLOP)} | cells
    text = '(CELLTYPE "top")\n(INSTANCE )\n'
    text += "".join(f"(INTERCONNECT {wire} (0:0:1000) (0:0:900))\n" for wire in wires)
    return text + "".join(f'(CELLTYPE "{kind}")\n(INSTANCE {name})\n{arcs}\n' for name, (kind, arcs) in cells.items())


@pytest.mark.parametrize(
    ("kind", "arcs", "wires", "nanoseconds"),
    [
        ("MULT18X18", "", ["a/Q x/A0", "x/DOUT3 z/D"], 0.5 + 1 + 9.6 + 1 + 0.3),
        ("DP", "(IOPATH CLKA DOA0 (1:2:3460) (1:2:3460))", ["x/DOB0 z/D"], 4.33 + 1 + 0.3),
        ("DP", "", ["a/Q x/ADB0"], 0.5 + 1 + 0.44),
        ("LUT2", "", ["a/Q x/I1", "x/F z/D"], 0.5 + 1 + 1.1 + 1 + 0.3),
        ("RAM16SDP4", "", ["a/Q x/RAD[0]", "x/DO[1] z/D"], 0.5 + 1 + 0.36 + 1 + 0.3),
        ("ICESTORM_DSP", "(SETUPHOLD (posedge A_0) (posedge CLK) (1:2:100) (0:0:0))", ["a/Q x/A_0"], 0.5 + 1 + 6.51),
    ],
)
def test_a_path_that_nextpnr_leaves_out_is_bounded(kind, arcs, wires, nanoseconds):
    cells = {"x": (kind, arcs), "elsewhere": ("LUT4", "(IOPATH I1 F (1:2:1100) (1:2:1100))")}
    assert timing.fmax_mhz(sdf(cells, wires), NO_NETLIST) == pytest.approx(1000 / nanoseconds)


def test_an_ice40_multiplier_with_no_output_register_is_passed_through():
    text = sdf({"m\\$1_DSP": ("ICESTORM_DSP", "")}, ["a/Q m\\$1_DSP/A_0", "m\\$1_DSP/O_0 z/D"])
    for selected, nanoseconds in [("01", 0.5 + 1 + 6.51), ("11", 0.5 + 1 + 11.24 + 1 + 0.3)]:
        cell = {"type": "SB_MAC16", "parameters": {"TOPOUTPUT_SELECT": selected, "BOTOUTPUT_SELECT": selected}}
        netlist = {"modules": {"top": {"cells": {"m$1": cell}}}}
        assert timing.fmax_mhz(text, netlist) == pytest.approx(1000 / nanoseconds)


def test_a_cell_with_no_arc_and_no_bound_gives_no_clock():
    with pytest.raises(bt.ToolError, match="no delay for the pin A0 of a ALU54D"):
        timing.fmax_mhz(sdf({"x": ("ALU54D", "")}, ["a/Q x/A0", "x/DOUT0 z/D"]), NO_NETLIST)


# A multiplier, a block RAM, a small RAM, a ROM and a carry chain between two pins.
DESIGN = """
module top(input clk, input d, output q);
    reg [31:0] shift, product, sum;
    reg [15:0] large [0:511], read, looked_up;
    reg [3:0] small [0:15], near;
    reg [15:0] rom [0:1023];
    integer k;
    initial for (k = 0; k < 1024; k = k + 1) rom[k] = k * k * 77 >> 3;
    always @(posedge clk) begin
        shift <= {shift, d};
        if (shift[20]) large[shift[8:0]] <= shift[31:16];
        if (shift[21]) small[shift[3:0]] <= shift[7:4];
        read <= large[shift[17:9]];
        near <= small[shift[11:8]];
        looked_up <= rom[shift[9:0]];
        product <= (read ^ looked_up) * (shift[15:0] ^ near);
        sum <= sum + product;
    end
    assign q = sum[31];
endmodule
"""
FLOWS = {
    "nextpnr-ice40": ("synth_ice40 -dsp", "--up5k --package sg48"),
    "nextpnr-ecp5": ("synth_ecp5", "--12k"),
    "nextpnr-himbaechel": (
        "synth_gowin -family gw1n",
        "--device GW1NR-LV9QN88PC6/I5 --vopt family=GW1N-9C --vopt cst=top.cst",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("placer", FLOWS)
def test_it_agrees_with_nextpnr_on_the_arcs_that_nextpnr_has(placer, tmp_path):
    synthesis, device = FLOWS[placer]
    (tmp_path / "top.v").write_text(DESIGN)
    (tmp_path / "top.cst").write_text('IO_LOC "clk" 52;\nIO_LOC "d" 25;\nIO_LOC "q" 26;\n')
    synthesis_tools.find("yosys").run(["-qp", f"read_verilog top.v; {synthesis} -top top -json top.json"], tmp_path)
    outputs = "--json top.json --report report.json --sdf top.sdf --timing-allow-fail"
    synthesis_tools.find(placer).run(f"{device} {outputs}".split(), tmp_path)
    (theirs,) = (clock["achieved"] for clock in json.loads((tmp_path / "report.json").read_text())["fmax"].values())
    delays, netlist = (tmp_path / "top.sdf").read_text(), json.loads((tmp_path / "top.json").read_text())
    assert timing.fmax_mhz(delays, netlist, bounded=False) == pytest.approx(theirs, rel=0.01)
    bounded = timing.fmax_mhz(delays, netlist)
    print(placer, theirs, bounded)
    assert bounded == pytest.approx(theirs, rel=0.01) if placer == "nextpnr-ecp5" else bounded < 0.9 * theirs
