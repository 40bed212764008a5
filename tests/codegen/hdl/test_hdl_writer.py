"""The writers against Amaranth's own simulator, on designs that are nothing like the core."""

import random
import re

import pytest
from amaranth import Assert, ClockDomain, Instance, Module, Print, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

import bittrue as bt
from bittrue.codegen.hdl.files import hdl_text
from bittrue.codegen.hdl.languages import SUFFIXES
from bittrue.codegen.hdl.netlist.hierarchy import circuit_of
from support import hdl_tools
from support.random_circuits import BITS, RandomCircuit

CYCLES = 40
VERILOG = """
module bench;
    reg clk = 0, rst = 0;
    reg [{top}:0] x = 0;
    wire [{top}:0] y;
    circuit dut (.clk(clk), .rst(rst), .x(x), .y(y));
    task cycle(input reset, input [{top}:0] word);
        begin rst = reset; x = word; #1 $display("y=%b", y); clk = 1; #1 clk = 0; #1; end
    endtask
    initial begin #1; {cycles} end
endmodule
"""
VHDL = """
library ieee;
use ieee.std_logic_1164.all;
entity bench is end;
architecture test of bench is
    signal clk, rst : std_logic := '0';
    signal x, y : std_logic_vector({top} downto 0) := (others => '0');
    function image(bits : std_logic_vector) return string is
        variable digits : string(1 to bits'length);
    begin
        for k in digits'range loop digits(k) := std_logic'image(bits(bits'length - k))(2); end loop;
        return digits;
    end;
begin
    dut : entity work.circuit port map (clk => clk, rst => rst, x => x, y => y);
    process
        procedure cycle(reset : std_logic; word : std_logic_vector) is
        begin
            rst <= reset; x <= word; wait for 1 ns; report "y=" & image(y);
            clk <= '1'; wait for 1 ns; clk <= '0'; wait for 1 ns;
        end;
    begin {cycles} wait; end process;
end;
"""


def in_amaranth(component, stimulus):
    m, seen = Module(), []
    m.domains.sync = sync = ClockDomain()
    m.submodules.dut = component

    async def bench(ctx):
        for reset, word in stimulus:
            ctx.set(sync.rst, reset)
            ctx.set(component.x, word)
            seen.append(ctx.get(component.y))
            ctx.set(sync.clk, 1)
            ctx.set(sync.clk, 0)

    simulator = Simulator(m)
    simulator.add_testbench(bench)
    simulator.run()
    return seen


def in_hdl(folder, circuit, language, stimulus):
    files = [f"{name}{SUFFIXES[language]}" for name in ("circuit", "bench")]
    frame, call = (VHDL, "cycle('{}', x\"{:024x}\");") if language == "vhdl" else (VERILOG, "cycle({}, 96'h{:x});")
    (folder / files[0]).write_text(hdl_text(circuit, language))
    (folder / files[1]).write_text(frame.format(top=BITS - 1, cycles="\n".join(call.format(*one) for one in stimulus)))
    status, printed = hdl_tools.simulate(folder, files, "bench")
    assert status == 0, printed[-2000:]
    return [int(word, 2) for word in re.findall(r"y=(\w+)", printed)]


def check(folder, make, seed=0):
    rng = random.Random(seed)
    words = [
        lambda: rng.getrandbits(BITS),
        lambda: rng.getrandbits(BITS) & rng.getrandbits(BITS) & rng.getrandbits(BITS),
    ]
    stimulus = [(int(rng.random() < 0.1), rng.choice(words)()) for _ in range(CYCLES)]
    expected = in_amaranth(make(), stimulus)
    assert len(set(expected)) > CYCLES // 2
    circuit = circuit_of(make(), "circuit")
    for language in SUFFIXES:
        assert in_hdl(folder, circuit, language, stimulus) == expected, language


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 200))])
@pytest.mark.full
def test_random_circuits_act_as_in_amaranths_simulator(tmp_path, seed):
    check(tmp_path, lambda: RandomCircuit(seed), seed)


class Built(wiring.Component):
    x: In(BITS)
    y: Out(BITS)

    def __init__(self, build):
        self._build = build
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        self._build(m, self.x, self.y)
        return m


def test_a_state_machine_a_long_switch_and_checks_that_are_no_circuit(tmp_path):
    def build(m, x, y):
        count = Signal(10)
        with m.FSM():
            for state, following in ("ab", "bc", "ca"):
                with m.State(state), m.If(x[ord(state) - 90]):
                    m.next = following
                    m.d.sync += count.eq(count + ord(state))
        with m.Switch(count ^ x[:10]):
            for k in range(1000):
                with m.Case(k):
                    m.d.comb += y.eq(k * k + 3)
        m.d.sync += Assert(count < 1024)
        with m.If(x.all()):
            m.d.sync += Print("all ones")

    check(tmp_path, lambda: Built(build))


def test_a_vendors_cell_is_refused():
    def build(m, x, y):
        m.submodules.pll = Instance("SB_PLL40_CORE", i_x=x, o_y=y)

    with pytest.raises(bt.InputError, match="pll is a vendor's cell"):
        circuit_of(Built(build), "circuit")
