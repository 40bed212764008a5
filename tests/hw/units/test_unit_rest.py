"""What the units do with no work: hold still, and show known values from power-up."""

import subprocess

import pytest
from amaranth.hdl import Fragment
from amaranth.sim import Simulator

from bittrue.codegen.hdl.files import hdl_text
from bittrue.codegen.hdl.netlist.hierarchy import circuit_of
from bittrue.hw.units.adder import Adder
from bittrue.hw.units.converter import Converter
from bittrue.hw.units.divider import Divider
from bittrue.hw.units.fixed import FromFixed, ToFixed
from bittrue.hw.units.multiplier import IntegerMultiplier, Multiplier
from bittrue.hw.units.simple import SimpleUnit
from bittrue.model.ir.floats import BINARY32

PIPELINED = (Adder, Multiplier, Divider, Converter, IntegerMultiplier)


def registers(fragment):
    for statement in fragment.statements.get("sync", ()):
        yield from statement._lhs_signals()
    for child, *_ in fragment.subfragments:
        yield from registers(child)


@pytest.mark.parametrize("kind", PIPELINED)
def test_no_register_moves_once_the_result_is_out(kind):
    unit, (delay, _) = kind(BINARY32), kind.timing(BINARY32)
    fragment = Fragment.get(unit, None)
    watched = list(registers(fragment))
    assert watched

    async def bench(ctx):
        for code in range(len(unit.ops)):
            for port, value in [(unit.op, code), (unit.a, 0x4049_0FDB), (unit.b, 0x402D_F854), (unit.start, 1)]:
                ctx.set(port, value)
            await ctx.tick()
            ctx.set(unit.start, 0)
            await ctx.tick().repeat(delay + 1)
            settled = [ctx.get(register) for register in watched]
            for junk in range(1, 9):
                for port in (unit.op, unit.a, unit.b):
                    ctx.set(port, junk * 0x1F35_79BD)
                await ctx.tick()
                assert [ctx.get(register) for register in watched] == settled

    simulator = Simulator(fragment)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()


def test_icarus_shows_no_unknown_bit_from_power_up(tmp_path):
    designs = [*(kind(BINARY32) for kind in (*PIPELINED, SimpleUnit)), FromFixed(BINARY32, 32), ToFixed(BINARY32, 32)]
    sources, instances, outputs = [], [], []
    for design in designs:
        name = type(design).__name__
        sources.append(hdl_text(circuit_of(design, name), "verilog"))
        ports = [] if isinstance(design, SimpleUnit) else [".clk(clk)", ".rst(1'b0)"]
        for port, member in design.signature.members.items():
            if member.flow.name == "In":
                ports.append(f".{port}(stimulus[{len(getattr(design, port)) - 1}:0])")
            else:
                outputs.append(f"{name}_0.{port}")
        instances.append(f"{name} {name}_0({', '.join(ports)});")
    bench = f"""
        module bench;
            reg clk = 0;
            reg [31:0] stimulus = 0;
            {" ".join(instances)}
            initial repeat (60) begin
                #1 $display("%b", {{{", ".join(outputs)}}});
                clk = 1;
                #1 clk = 0;
                stimulus = $random;
            end
        endmodule
    """
    (tmp_path / "bench.v").write_text("".join(sources) + bench)

    subprocess.run(["iverilog", "-g2012", "-o", "bench", "bench.v"], cwd=tmp_path, check=True)
    shown = subprocess.run(["vvp", "bench"], cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    assert len(shown.split()) == 60
    assert set(shown) == set("01\n")
