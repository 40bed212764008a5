"""Words and tunables in the gateware of each machine, through the link, against the bit-true model."""

import contextlib
import dataclasses
import functools
import zlib

import numpy as np
import pytest
from pi import Pi

import bittrue as bt
from bittrue.host.legs.fpga_leg import FpgaLeg
from bittrue.host.setup.job import Change, Inputs, TracedBlock
from bittrue.host.setup.options import BoardOptions, CompileOptions
from bittrue.model.evaluation.interpreter import Interpreter
from bittrue.model.ir.floats import BINARY32, BINARY64
from bittrue.model.ir.ports import QFormat
from bittrue.model.ir.rows import cell_rows, number_rows
from support.word_graphs import random_graph, random_rows

FULL, SLOW = pytest.mark.full, pytest.mark.slow


def traced_as(graph, machine=None):
    return TracedBlock(Pi(), CompileOptions(float=graph.fmt.name, machine=machine)).with_graph(graph)


def answers(leg, graph, rows):
    outputs = leg.run(Inputs.of(graph, cell_rows(graph.inputs, rows), through_ports=True))
    assert not outputs.encoded.saturated.any()
    return list(number_rows(graph.outputs, outputs.values))


def check(graph, options, seed, machine=None):
    rows = random_rows(graph, 12, seed)
    with contextlib.closing(FpgaLeg(traced_as(graph, machine), options)) as leg:
        for some in (rows[:6], rows[5:]):  # the tunables are not sent again after the reset
            model = Interpreter(graph)
            assert answers(leg, graph, some) == [list(model.step(row)) for row in some]
            leg.reset()


def with_raw_ports(graph):
    """As in a graph that is lowered to fixed point."""

    def raw(port):
        fixed = (
            port.type.kind == "word" and 2 <= port.type.bits <= 53 and QFormat(port.type.bits - 1, 1, port.type.signed)
        )
        return dataclasses.replace(port, fixed=fixed or None)

    return dataclasses.replace(graph, inputs=(*map(raw, graph.inputs),), outputs=(*map(raw, graph.outputs),))


@pytest.mark.full
@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(seed, marks=SLOW) for seed in range(4, 200))])
def test_the_loadable_core(seed):
    graph = random_graph(seed, [BINARY32, BINARY64][seed % 2], size=10, tunables=seed % 3)
    check(with_raw_ports(graph) if seed // 2 % 2 else graph, BoardOptions(loadable=True), seed)


@pytest.mark.parametrize("machine", ["fast", "small"])
@pytest.mark.parametrize("seed", [pytest.param(seed, marks=SLOW if seed > 2 else FULL) for seed in range(2, 14)])
def test_a_core_of_their_own(seed, machine):
    graph = random_graph(seed, [BINARY32, BINARY64][seed % 2], size=8, tunables=seed % 3)
    check(with_raw_ports(graph) if seed // 2 % 2 else graph, BoardOptions(), seed, machine)


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=SLOW) for seed in range(2, 30))])
def test_state_and_tunables_pass_into_a_new_program(seed):
    graph = random_graph(seed, size=8, tunables=1)
    rows, model, traced = random_rows(graph, 6, seed), Interpreter(graph), traced_as(graph)
    other = traced_as(dataclasses.replace(graph, results=graph.results[::-1], outputs=graph.outputs))
    with contextlib.closing(FpgaLeg(traced, BoardOptions(loadable=True))) as leg:
        assert answers(leg, graph, rows[:3]) == [list(model.step(row)) for row in rows[:3]]
        leg.change(Change(3, other, model.snapshot()))
        leg.change(Change(3, traced, model.snapshot()))
        assert answers(leg, graph, rows[2:]) == [list(model.step(row)) for row in rows[2:]]


@pytest.mark.parametrize("float_name", ["binary32", pytest.param("binary64", marks=SLOW)])
@FULL
def test_unsigned_and_signed_ports_share_the_fast_machines_converters(float_name):
    formats = {"a": "UQ0.8", "b": "UQ64.0", "c": "Q4.4", "p": "UQ4.4", "q": "UQ32.32", "r": "Q8.8"}

    class Ports(bt.Block):
        a, b, c, x = bt.Input(), bt.Input(), bt.Input(), bt.Input(format="float")
        p, q, r, y = bt.Output(), bt.Output(), bt.Output(), bt.Output(format="float")

        def step(self):
            self.p = self.q = self.r = self.x
            self.y = [self.a, self.b, self.c]

    x = np.array([-0.01, -1 / 32, -0.04, -1e30, 15.95, 15.97, 2.0**32 - 512, 2.0**32, np.inf, np.nan, 200.0])
    stimulus = {"a": np.linspace(0, 0.99, 11), "b": np.linspace(0, 1.8e19, 11), "c": np.linspace(-8, 7, 11), "x": x}
    report = bt.simulate(Ports(), stimulus, format=formats, float=float_name)
    assert report.exact
    assert report.traces["verilog"]["p"].tolist() == [0, 0, 0, 0, *[15.9375] * 5, 0, 15.9375]


class Crc(bt.Block):
    """Bit by bit, least significant first."""

    byte = bt.Input(dtype=np.uint8)
    check = bt.Output()
    crc = bt.State(0xFFFFFFFF, dtype=np.uint32)

    def step(self):
        crc = self.crc ^ self.byte
        for _ in range(8):
            crc = bt.where(crc & 1 != 0, (crc >> 1) ^ 0xEDB88320, crc >> 1)
        self.crc, self.check = crc, ~crc


@pytest.mark.parametrize("leg", ["fpga", pytest.param("vhdl", marks=FULL)])
def test_a_crc_is_zlibs(leg):
    stimulus = {"byte": np.frombuffer(message := b"123456789", np.uint8)}
    report = bt.hil(Crc(), stimulus, loadable=True) if leg == "fpga" else bt.simulate(Crc(), stimulus, hdl=leg)
    assert report.ok
    assert report.traces[leg]["check"][-1] == zlib.crc32(message)


class Mixture(bt.Block):
    """Wide words, converted ports, floats and tunables, through one read path and one write path."""

    gain: float = 1.5

    level, stamp, code = bt.Input(format="UQ4.12"), bt.Input(dtype=np.uint64), bt.Input(dtype=bt.SInt(12))
    scaled, plain, later = bt.Output(format="Q8.8"), bt.Output(format="float"), bt.Output()

    def step(self):
        self.scaled = self.plain = self.level * self.gain
        self.later = self.stamp + self.code.astype(np.uint64)


@pytest.mark.parametrize("float_name", ["binary32", "binary64"])
@pytest.mark.parametrize("leg", ["fpga", pytest.param("verilog", marks=FULL)])
def test_every_kind_of_port_in_one_block(leg, float_name):
    stamps, codes = np.array([2**64 - 1, 2**32, 2**63 + 5], np.uint64), np.array([1, -1, -2048])
    stimulus = {"level": [0.25, 15.5, 8], "stamp": stamps, "code": codes, "gain": [2, 2, -3]}
    run = functools.partial(bt.hil, loadable=True) if leg == "fpga" else bt.simulate
    report = run(Mixture(), stimulus, float=float_name, tunable="gain")
    assert report.ok
    assert report.traces[leg]["later"].tolist() == (stamps + codes.astype(np.uint64)).tolist()
    assert report.traces[leg]["scaled"].tolist() == [0.5, 31, -24]


@FULL
def test_a_block_in_fixed_point_on_both_machines():
    stimulus = {"setpoint": np.sin(np.arange(30.0)), "measured": 0.25, "kp": np.repeat([2.0, 0.5, 3.0], 10)}
    options = {"dt": 0.01, "tunable": "kp"}
    plan = bt.fix(Pi(), stimulus, atol=1e-3, ranges={"setpoint": (-1, 1), "measured": (-1, 1), "kp": (0, 4)}, **options)
    assert bt.simulate(Pi(), stimulus, fixed=plan, machine="fast", **options).ok
    assert bt.hil(Pi(), stimulus, fixed=plan, loadable=True, **options).ok
