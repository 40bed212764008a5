"""The driver, compiled: against plain memory for its conversions, and against the gateware for all else."""

import ctypes as c
import math
import random
import struct
from fractions import Fraction

import pytest

import bittrue as bt
from bittrue.codegen.driver.c_driver import CDriver
from bittrue.hw.tops.bus.register_map import register_map
from bittrue.model.ir.floats import BINARY32, BINARY64
from bittrue.model.tracing.tracer import trace
from support.bus_blocks import Accumulator, Tally
from support.bus_rig import BIT, Rig
from support.every_port import EveryPort
from support.hdl_tools import run
from support.misra import listed_deviations, misra_findings

OK, FLAGGED, NO_RESULT, BUSY, BAD_VALUE, WRONG_DESIGN, TIMEOUT = range(7)
STRICT = [
    "-Wall",
    "-Wextra",
    "-pedantic",
    "-Wconversion",
    "-Wshadow",
    "-Wcast-qual",
    "-Wdouble-promotion",
    "-Wfloat-equal",
    "-Werror",
]
READER = c.CFUNCTYPE(c.c_uint32, c.c_void_p, c.c_uint32)
WRITER = c.CFUNCTYPE(None, c.c_void_p, c.c_uint32, c.c_uint32)
KINDS = {
    **dict.fromkeys(["narrow", "wide", "plus"], c.c_double),
    "switch": c.c_double * 4,
    "code": c.c_uint16,
    "offset": c.c_int64,
    "gear": c.c_int,
    "on": c.c_bool,
}


class Inputs(c.Structure):
    _fields_ = tuple(KINDS.items())


class Outputs(c.Structure):
    _fields_ = tuple(
        field
        for name, kind in KINDS.items()
        for field in [(name, kind), (f"{name}_saturated", c.c_bool), (f"{name}_nan", c.c_bool)]
    )


class Tunables(c.Structure):
    _fields_ = (("table", c.c_double * 3), ("shift", c.c_int32), ("limit", c.c_double))


def write_driver(folder, block, bus="axi-lite", fmt=BINARY64, tunable="all"):
    graph = trace(block, None, fmt, tunable=tunable).graph
    registers = register_map(graph, bus)
    for name, text in CDriver(graph, registers, "core").files().items():
        (folder / name).write_text(text, encoding="utf-8")
    return registers


class Driver:
    def __init__(self, folder):
        run(folder, "gcc", "-std=c99", *STRICT, "-shared", "-fPIC", "core_driver.c", "-o", "driver.so")
        self.library, self._core = c.CDLL(str(folder / "driver.so")), c.create_string_buffer(64)

    def __call__(self, name, *arguments):
        passed = [c.byref(one) if isinstance(one, c.Structure) else one for one in arguments]
        return getattr(self.library, f"core_driver_{name}")(self._core, *passed)


class InMemory(Driver):
    """The registers are plain memory, which starts as they do."""

    def __init__(self, folder, fmt):
        self.map = write_driver(folder, EveryPort(), fmt=fmt)
        super().__init__(folder)
        self.memory = (c.c_uint32 * self.map.word_count)()
        self.restart()

    def restart(self):
        self.memory[:] = [word for one in self.map.registers for word in one.initial or [5]]
        assert self("open", self.memory) == OK
        return self

    def bytes_of(self, name):
        span = self.map[name].indices
        return memoryview(self.memory).cast("B")[4 * span.start : 4 * span.stop]


class OnGateware(Driver):
    def __init__(self, folder, rig):
        super().__init__(folder)
        self.errors = []

        def access(_, offset, value=None):
            if (answer := rig.run(lambda ctx: rig.transfer(ctx, offset, value))) is None:
                self.errors.append(offset)
            return answer or 0

        self._hooks = READER(access), WRITER(access)
        assert self("open_hooks", *self._hooks, None) == OK


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    return InMemory(tmp_path_factory.mktemp("driver"), BINARY64)


@pytest.fixture
def core(compiled):
    return compiled.restart()


@pytest.mark.parametrize(
    ("port", "bits", "low", "end"), [("narrow", 8, -8, 8), ("wide", 62, -2, 2), ("plus", 4, 0, 2**60)]
)
def test_it_rounds_to_even_and_refuses_what_a_format_cannot_hold(core, port, bits, low, end):
    chosen = random.Random(bits)
    values = [edge + k / 4 * 2.0**-bits for edge in (low, 0, end) for k in range(-7, 8)]
    values += [math.nextafter(edge, toward) for edge in (low, end) for toward in (-math.inf, math.inf)]
    for value in [*values, *(chosen.uniform(-end, end) * 1.2 for _ in range(200)), 1e300, -1e300]:
        before, steps = bytes(core.restart().memory), round(Fraction(value) * 2**bits)
        fits = low * 2**bits <= steps < end * 2**bits
        assert core("set_inputs", Inputs(**{port: value}, on=True)) == (OK if fits else BAD_VALUE), value
        if fits:
            assert int.from_bytes(core.bytes_of(f"IN_{port.upper()}"), "little", signed=low < 0) == steps
        else:
            assert bytes(core.memory) == before


@pytest.mark.parametrize(
    "bad",
    [{"narrow": math.nan}, {"plus": math.inf}, {"code": 4096}, {"offset": 2**39}, {"offset": ~(2**39)}, {"gear": 1}],
)
def test_a_refused_input_changes_nothing(core, bad):
    before = bytes(core.memory)
    assert core("start", Inputs(wide=1.0, **bad)) == core("run", Inputs(wide=1.0, **bad), 99) == BAD_VALUE
    assert bytes(core.memory) == before


def test_every_kind_of_port_comes_back_as_it_went(core):
    values = [-7.5, -2.0, 2.0**59 + 128, (math.inf, -0.0, 5e-324, 1.1), 4095, -(2**39), -1, True]
    assert core("start", Inputs(*values)) == OK
    assert struct.unpack("<4d", core.bytes_of("IN_SWITCH")) == values[3]
    for name, register in zip(KINDS, core.map.registers[-10:], strict=False):
        core.bytes_of(register.name)[:] = core.bytes_of(f"IN_{name.upper()}")
    core.bytes_of("STATUS")[0] = BIT["DONE"]
    assert core("read", out := Outputs()) == OK
    assert [tuple(out.switch) if name == "switch" else getattr(out, name) for name in KINDS] == values

    core.bytes_of("SATURATED")[0], core.bytes_of("NOT_A_NUMBER")[0] = 0b100, 0b1000
    assert core("read", out) == FLAGGED
    flags = [f"{name}_{flag}" for name in KINDS for flag in ("saturated", "nan")]
    assert [flag for flag in flags if getattr(out, flag)] == ["plus_saturated", "switch_nan"]


def test_tunables_have_the_blocks_defaults_and_take_no_nan(core):
    core.library.core_driver_default_tunables(c.byref(tunables := Tunables()))
    assert (tuple(tunables.table), tunables.shift, tunables.limit) == ((0.5, -2.0, 8.0), -3, math.inf)
    assert core("set_tunables", Tunables((1.0, 2.0, 3.0), 4, math.nan)) == BAD_VALUE
    assert core("get_tunables", read := Tunables()) == OK and bytes(read) == bytes(tunables)


@pytest.mark.full
def test_binary32_refuses_what_would_round_to_infinity(tmp_path):
    core, edge = InMemory(tmp_path, BINARY32), 2.0**128 - 2.0**103
    values = (math.nextafter(edge, 0), -math.inf, 0.1, math.nan)
    assert core("set_inputs", Inputs(switch=values)) == OK
    assert bytes(core.bytes_of("IN_SWITCH")) == struct.pack("<4f", *values)
    assert core("set_inputs", Inputs(switch=(-edge, 0, 0, 0))) == BAD_VALUE


@pytest.mark.parametrize("word", range(3))
def test_another_design_is_refused_by_every_call(core, word):
    core.memory[word] ^= 1
    before, given, out = bytes(core.memory), Inputs(), Outputs()
    calls = [("open", core.memory), ("reset",), ("step", given, out), ("run", given, 99), ("set_inputs", given)]
    calls += [("stop",), ("read_newest", out), ("clear", 1), ("enable_interrupts", 1), ("set_tunables", Tunables())]
    assert {core(*call) for call in calls} == {WRONG_DESIGN} and bytes(core.memory) == before
    assert core("open", None) == core("open_hooks", None, None, None) == WRONG_DESIGN


def test_a_core_that_never_finishes_times_out(core):
    assert core("step", Inputs(), Outputs()) == TIMEOUT


def test_it_drives_the_gateware_through_hooks(tmp_path):
    write_driver(tmp_path, Tally())
    core = OnGateware(tmp_path, rig := Rig(Tally(), tunable="all"))
    n, out, status = (c.c_int32 * 1)(100), (c.c_int32 * 4)(), c.c_uint32()
    assert (core("step", n, out), out[0], out[2]) == (OK, 103, 1) and core("read", out) == NO_RESULT
    assert core("set_tunables", (c.c_int32 * 2)(-10, -200)) == OK
    assert (core("step", n, out), out[0], out[2]) == (OK, -110, 2)

    assert core("run", n, rig["MIN_PERIOD"] - 1) == BAD_VALUE
    assert core("enable_interrupts", BIT["MISSED"]) == core("run", n, 200) == OK
    assert core("start", n) == BUSY and core("set_inputs", (c.c_int32 * 1)(300)) == OK
    rig.wait(250)
    assert [(core("read", out), out[0], out[2]) for _ in range(2)] == [(OK, -110, 3), (OK, 90, 4)]
    assert not rig.level(rig.top.irq)
    rig.wait(600)
    assert core("stop") == OK and rig.level(rig.top.irq)
    assert (core("read_newest", out), out[2]) == (OK, 7)
    assert (core("status", c.byref(status)), status.value) == (OK, BIT["MISSED"])
    assert core("clear", BIT["MISSED"]) == core("reset") == OK
    assert (core("step", n, out), out[0], out[2]) == (OK, -110, 1) and not core.errors


@pytest.mark.full
def test_an_overflow_inside_a_fixed_point_core_is_flagged(tmp_path):
    plan = bt.fix(Accumulator(), "sine", atol=1e-2, prove=False)
    bt.export(Accumulator(), "verilog", tmp_path, bus="wishbone", fixed=plan, name="core", steps=1)
    core = OnGateware(tmp_path, rig := Rig(Accumulator(), fixed=plan))
    given, out = (c.c_double * 1)(1.0), (c.c_double * 2)()
    assert (core("step", given, out), out[0], rig["STATUS"]) == (OK, 0.5, 0)
    assert core("run", given, rig["MIN_PERIOD"]) == OK
    rig.wait(200 * rig["MIN_PERIOD"])
    assert core("read_newest", out) == FLAGGED and rig["STATUS"] & BIT["FLAGGED"] and not rig["SATURATED"]


@pytest.mark.full
@pytest.mark.parametrize(
    ("block", "options"),
    [
        (EveryPort(), {"fmt": BINARY32}),
        (EveryPort(), {"bus": "axi-stream"}),
        (bt.Sine(), {"tunable": None}),
    ],
)
def test_it_compiles_with_no_warning_as_c_and_as_cpp(tmp_path, block, options):
    write_driver(tmp_path, block, **options)
    for compiler in (["gcc", "-std=c99", "-O2"], ["clang", "-std=c99"], ["g++", "-xc++", "-std=c++11"]):
        assert run(tmp_path, *compiler, *STRICT, "-c", "core_driver.c") == ""


@pytest.mark.full
@pytest.mark.parametrize("fmt", [BINARY64, pytest.param(BINARY32, marks=pytest.mark.slow)])
def test_the_manual_lists_each_misra_rule_that_it_breaks_and_no_other(tmp_path, fmt):
    write_driver(tmp_path, EveryPort(), fmt=fmt)
    found = misra_findings([tmp_path / "core_driver.c"])
    assert found.keys() == listed_deviations("The driver"), found


class Ranged(bt.Block):
    x = bt.Input(range=(-1.5, 2.0))
    n = bt.Input(dtype=int, range=(0, 9))
    y = bt.Output()

    def step(self):
        self.y = self.x * self.n


@pytest.mark.full
def test_it_refuses_a_value_outside_its_declared_range(tmp_path):
    registers, core = write_driver(tmp_path, Ranged(), tunable=None), Driver(tmp_path)
    memory = (c.c_uint32 * 16)(*registers["MAP"].initial, *registers["ID"].initial)
    assert core("open", memory) == OK
    cases = [(-1.5, 0), (2.0, 9), (-1.51, 0), (2.01, 0), (0.0, -1), (0.0, 10)]
    assert [core("set_inputs", struct.pack("di", *case)) for case in cases] == [OK] * 2 + [BAD_VALUE] * 4
