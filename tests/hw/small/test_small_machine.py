"""The small machine in gateware. The loadable core is compiled once, so most blocks run on that."""

import math

import numpy as np
import pytest
from amaranth.sim import Simulator
from pi import Pi

import bittrue as bt
from bittrue.host.setup.job import TracedBlock
from bittrue.host.setup.options import CompileOptions
from bittrue.hw.small.instructions import STEP_ENTRY, Instruction, Memories, Opcode
from bittrue.hw.small.processor import Processor
from support.blocks import computing, dense_inertia
from support.random_blocks import RandomBlock

SLOW = pytest.mark.slow


@pytest.mark.parametrize(
    "seed",
    [
        *range(3),
        *(pytest.param(seed, marks=pytest.mark.full) for seed in range(3, 18)),
        *(pytest.param(seed, marks=SLOW) for seed in range(100, 400)),
    ],
)
def test_random_blocks_on_the_loadable_core(seed):
    block = RandomBlock(seed=seed, size=[10, 30, 80][seed % 3])
    assert bt.hil(block, float=["binary64", "binary32"][seed // 3 % 2], loadable=True, steps=15).exact


@pytest.mark.parametrize("seed", [4, *(pytest.param(seed, marks=SLOW) for seed in range(400, 412))])
@pytest.mark.full
def test_random_blocks_on_a_machine_of_their_own(seed):
    assert bt.hil(RandomBlock(seed=seed), float=["binary32", "binary64"][seed % 2], machine="small").exact


@pytest.mark.parametrize("float_name", ["binary32", "binary64"])
@pytest.mark.parametrize(
    "format_",
    [
        "Q2.0",
        "Q1.7",
        "Q3.6",
        "Q16.16",
        "Q20.13",
        "Q1.63",
        "Q32.32",
        "Q64.0",
        "float",
        "UQ0.8",
        "UQ3.6",
        "UQ16.16",
        "UQ64.0",
    ],
)
def test_every_kind_of_port_rounds_saturates_and_flags(format_, float_name):
    whole, fraction = map(int, format_.partition("Q")[2].split(".")) if format_ != "float" else (4, 4)
    edge, half = 2.0 ** (whole - format_.startswith("Q")), 2.0 ** -(fraction + 1)
    wanted = [0, half, 3 * half, edge, edge - half, edge - 2 * half, edge + half, 1e30, 1e-42, math.inf, math.nan]
    wanted = np.array([*wanted, *np.negative(wanted)])
    given = np.random.default_rng(0).uniform(-edge, edge, len(wanted))
    block, formats = computing(lambda a, b: [a, b], (), ()), {"a": format_, "b": "float", "y": format_}
    assert bt.hil(block, {"a": given, "b": wanted}, format=formats, float=float_name, loadable=True).exact


def test_flags_of_more_ports_than_a_word_holds():
    names = [f"y{k}" for k in range(37)]

    def step(self):
        for k, name in enumerate(names):
            setattr(self, name, bt.where(self.u == k, 1e9, bt.sqrt(abs(self.u - 50 - k) - 0.5)))

    block = type("Many", (bt.Block,), {"u": bt.Input(), "step": step} | {name: bt.Output() for name in names})()
    report = bt.hil(block, {"u": [0, 15, 16, 31, 32, 36, 50, 76, 77, 86, 99]}, loadable=True)
    assert report.exact
    assert len(report.out_of_range) == 10


@pytest.mark.parametrize("block", [dense_inertia(), bt.Turbofan(substeps=2), bt.Atmosphere(), computing(lambda: 1.5)])
def test_the_library_on_the_loadable_core(block):
    assert bt.hil(block, loadable=True, steps=20).ok


@pytest.mark.parametrize("block", [Pi(), computing(lambda a: bt.loop(3, lambda i, x: bt.take([1.5, 2], i) / x, a), ())])
def test_a_step_takes_the_cycles_that_are_promised(block):
    image = TracedBlock(block, CompileOptions(float="binary32")).image
    processor, counts = Processor(image.design()), []

    async def bench(ctx):
        ctx.set(processor.inputs.valid, 1)
        ctx.set(processor.outputs.ready, 1)
        ctx.set(processor.address, STEP_ENTRY)
        ctx.set(processor.start, 1)
        for word in (0, 0x12345, 0x80000000):
            ctx.set(processor.inputs.payload, word)
            await ctx.tick()
            counts.append(0)
            while not ctx.get(processor.ready):
                await ctx.tick()
                counts[-1] += 1

    simulator = Simulator(processor)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    assert counts == [image.cycles] * 3


def test_instructions_are_encoded_as_flashed_boards_expect():
    names = (
        "STOP MOVE LOAD STORE REPEAT RECEIVE SEND SEND_FLOAT IF_SATURATED IF_NAN ROUND TO_INT WIDE_TO_FLOAT TO_FLOAT "
        "FLOOR EXPONENT ADD SUB MUL DIV SQRT IMUL POW2 SELECT LT LE EQ NE ILT ILE IEQ INE AND OR XOR NOT NEG ABS "
        "IADD ISUB IAND IOR IXOR SHL SHR ROUND_UNSIGNED UNSIGNED_TO_FLOAT"
    )
    assert [Opcode[name] for name in names.split()] == list(range(47))
    instruction = Instruction(Opcode.DIV, target=0xABC, a=0x123, b=0x456)
    assert Memories(2048, 16384, 4096).encode(instruction) == 0x123456ABC << 6 | 19
